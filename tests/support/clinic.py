"""Staging stuck objects, and asking the doctor about them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from typer.testing import CliRunner

from tenure.cli.app import app
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.local import ControlPlane
from tenure.testing import eventually
from tests.support.objects import remove_by_force

HOLD = "example.com/hold"


def manifest(kind, name, finalizers=(), api="v1", meta=None, **fields):
    metadata = {"name": name, "finalizers": list(finalizers), **(meta or {})}
    return {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}


def pod(name, finalizers=(), meta=None, **spec):
    return manifest(
        "Pod", name, finalizers, meta=meta, spec={"containers": [{"name": "c", "image": "c"}], **spec}
    )


def owned_by(owner, blocking=True):
    reference = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "blockOwnerDeletion": blocking}
    return {"ownerReferences": [reference | {key: owner["metadata"][key] for key in ("name", "uid")}]}


def crd(group, kind, versions=("v1",), **spec):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = [{"name": v, "served": True, "storage": v == versions[0], "schema": schema} for v in versions]
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    spec = {"group": group, "scope": "Namespaced", "names": names, "versions": served, **spec}
    return manifest(
        "CustomResourceDefinition", f"{names['plural']}.{group}", api="apiextensions.k8s.io/v1", spec=spec
    )


def invoke(*arguments, input=None):
    """Runs a command in this process. A TenureError becomes the result's `exception`."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(CliRunner().invoke, app, [*map(str, arguments)], input=input).result()


def report_of(result):
    assert result.stdout.startswith("{"), (result.output, result.exception)
    return json.loads(result.stdout)


def roots_of(report):
    return sorted((root["cause"], root["subject"]) for root in report["roots"])


def names(report):
    return [f"{obj['kind']}/{obj['name']}" for obj in report["objects"]]


class Clinic:
    def __init__(self, plane, kube):
        self.kube, self.namespace, self.kubeconfig = kube, kube.namespace, plane.kubeconfig

    def run(self, *arguments, input=None):
        return invoke(*arguments, "--kubeconfig", self.kubeconfig, input=input)

    def json(self, *arguments):
        return report_of(self.run(*arguments, "-o", "json"))

    def why(self, argument, *flags):
        return self.json("why", argument, "-n", self.namespace, *flags)

    def text(self, argument, *flags):
        result = self.run("why", argument, "-n", self.namespace, *flags)
        assert result.stdout, result.exception
        return result.stdout

    def finds(self, argument, *roots, flags=()):
        """Waits until these are exactly the roots, each as (cause, subject). Returns the report."""

        def check():
            report = self.why(argument, *flags)
            assert roots_of(report) == sorted(roots), report
            return report

        return eventually(check)

    def terminating(self, obj, **options):
        stored = self.kube.create(obj)
        kind = f"{obj['kind']}.{obj['apiVersion'].rpartition('/')[0]}"
        self.kube.delete(kind, obj["metadata"]["name"], **options)
        return stored

    def sweep(self, *arguments):
        """In the test's namespace, with short windows."""
        return self.json("sweep", *arguments, "-n", self.namespace, "--time-scale", 0.01)


def verdicts_of(report):
    return {resource["id"]: resource["verdict"] for resource in report["resources"]}


class OwnCluster:
    """For tests of `sweep`, which what other tests leave in any namespace would put in doubt."""

    @pytest.fixture(scope="class")
    @staticmethod
    def control_plane():
        with ControlPlane() as plane:
            yield plane

    @pytest.fixture
    def clinic(self, control_plane, kube):
        return Clinic(control_plane, kube)


def sweep_a_forced_claim(bench, clinic):
    """The same story for each address provider."""
    cidr, addresses = bench.serve()
    bench.backend.take(addresses[-1])
    kept = [bench.allocate(name) for name in ("a", "b")]
    bench.allocate("forced")
    bench.stop()
    remove_by_force(bench.kube, IPAddressClaim, "forced")
    remove_by_force(bench.kube, IPAddress, "forced")
    report = clinic.sweep(bench.backend.target)
    assert (len(report["resources"]), report["inUse"], len(bench.backend.addresses(cidr))) == (1, 2, 4)
    eventually(
        lambda: clinic.sweep(bench.backend.target, "--never-moved", "--delete", "--yes")["resources"] == []
    )
    bench.holds(cidr, *kept, addresses[-1])
