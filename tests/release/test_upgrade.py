"""Objects that each release made, served by this one: no provider write, and then a clean teardown."""

import io
import json
import subprocess
import tarfile
from pathlib import Path

import pytest

from tenure import Secret
from tenure.controllers.capi.ipam import IPAddress
from tenure.explorer.scenario import fill
from tenure.testing import eventually
from tenure.testing.faults import Faults
from tests.scenarios import infoblox, netbox
from tests.support import metal3
from tests.support.aws import SimulatedAws
from tests.support.objects import annotate, condition, finalizers, set_finalizers
from tests.support.openstack import clusters
from tests.support.openstack.lab import shared_lab
from tests.support.wapi import Wapi

pytestmark = pytest.mark.tools

FORMATS = {"6dbaed3": 1, "ee84236": 2}
LEDGER = "tenure.dev/ledger"
A_USER = "in-use.tenure.dev/another"
IPAM = "tenure.controllers.ipam"
NAMES = ("living", "deleting", "retained")


@pytest.fixture(scope="module", params=FORMATS)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def released(release, tmp_path_factory):
    """The environment in which `tenure` is the release, from this repository's history."""
    folder, root = tmp_path_factory.mktemp("release"), Path(__file__).parents[2]
    if subprocess.run(["git", "cat-file", "-e", release], cwd=root, capture_output=True).returncode:
        pytest.skip(f"this checkout's history lacks {release}")
    archive = subprocess.run(["git", "archive", release, "src"], cwd=root, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return {"PYTHONPATH": str(folder / "src")}


@pytest.fixture
def upgrade(kube, release, released, tenure_run):
    def wait(check):
        return eventually(check, timeout=180)

    def ledger(kind, name):
        return json.loads(kube.get(kind, name)["metadata"]["annotations"][LEDGER])

    def run(arguments, kind, make, resources, writes, env=None, expected=list):
        """`make(name)` creates an object, and `resources()` gives the IDs at the provider."""
        kube.install_crds(arguments[0])
        old, owned = tenure_run(*arguments, env=released | (env or {})), {}
        for name in NAMES:
            before = set(resources())
            make(name)
            wait(lambda name=name: condition(kube.get(kind, name)).get("status") == "True")
            owned[name] = set(resources()) - before
        assert all(owned.values()) and ledger(kind, "living")["version"] == FORMATS[release]
        annotate(kube, kind, "retained", {"tenure.dev/deletion-policy": "retain"})
        set_finalizers(kube, kind, "deleting", [*finalizers(kube.get(kind, "deleting")), A_USER])
        kube.delete(kind, "deleting")
        wait(lambda: "its users" in json.dumps(kube.get(kind, "deleting")["status"]))
        assert old.stop() == 0
        before, everything = len(writes()), set(resources())

        new = tenure_run(*arguments, env=env)
        wait(lambda: [ledger(kind, name)["version"] for name in NAMES] == [3, 3, 3])
        # Stopping waits for the reconciles that have begun, and those go through every slot.
        assert new.stop() == 0
        assert '"level":"error"' not in new.log.read_text()
        assert [condition(kube.get(kind, name))["status"] for name in ("living", "retained")] == ["True"] * 2
        assert sorted(writes()[before:]) == expected()

        new.start()
        left = [name for name in finalizers(kube.get(kind, "deleting")) if name != A_USER]
        set_finalizers(kube, kind, "deleting", left)
        kube.delete(kind, "living")
        kube.delete(kind, "retained")
        wait(lambda: kube.list(kind) == [])
        assert set(resources()) == everything - owned["living"] - owned["deleting"]

    return run


def make_claim(kube, *pool):
    def make(name):
        spec = {"poolRef": {"apiGroup": pool[1], "kind": pool[0], "name": "lan"}}
        header = {"apiVersion": "ipam.cluster.x-k8s.io/v1beta2", "kind": "IPAddressClaim"}
        kube.create({**header, "metadata": {"name": name}, "spec": spec})

    return make


@pytest.mark.parametrize("kind", ["Bucket", "VPC"])
def test_aws(kube, upgrade, kind):
    def make(name):
        group, spec = ("s3", {"name": name}) if kind == "Bucket" else ("ec2", {"cidrBlocks": ["10.0.0.0/16"]})
        header = {"apiVersion": f"{group}.services.k8s.aws/v1alpha1", "kind": kind}
        kube.create({**header, "metadata": {"name": name}, "spec": spec})

    with SimulatedAws() as aws:
        aws.reset()
        upgrade(["aws", *aws.flags], kind, make, aws.inventory, lambda: aws.writes, aws.environment)


def test_infoblox(kube, upgrade, tmp_path):
    with Wapi(tmp_path).running() as wapi:
        wapi.password = "for-every-plan"
        wapi.grid.add_network("10.0.0.0/28")
        variables = {
            "namespace": kube.namespace,
            "provider_port": f'"{wapi.port}"',
            "provider_ca": str(wapi.ca_path),
        }
        kube.install_crds("ipam")
        kube.apply(*(fill(text, variables) for text in (infoblox.LOGIN, infoblox.INSTANCE, infoblox.POOL)))
        make = make_claim(kube, "InfobloxIPPool", "ipam.cluster.x-k8s.io")
        upgrade(["ipam"], "IPAddressClaim", make, wapi.grid.hosts.copy, lambda: wapi.faults.writes)
        kube.delete("InfobloxInstance", kube.namespace)


@pytest.mark.netbox
def test_netbox(kube, release, upgrade):
    server, faults = netbox.started_netbox(), Faults()
    network = f"100.63.{FORMATS[release]}"
    server.call("POST", "ipam/prefixes/", {"prefix": f"{network}.0/24"})

    def addresses():
        return [
            each["id"] for each in server.call("GET", f"ipam/ip-addresses/?parent={network}.0/24")["results"]
        ]

    with faults.relay(server.url) as port:
        variables = {"provider": f"http://127.0.0.1:{port}", "token": server.token, "network": network}
        kube.install_crds("ipam")
        kube.apply(fill(netbox.MANIFESTS, variables))
        make = make_claim(kube, "NetBoxIPPool", "ipam.tenure.dev")
        upgrade([f"{IPAM}.netbox.controllers"], "IPAddressClaim", make, addresses, lambda: faults.writes)
    eventually(lambda: not finalizers(kube.get(Secret, "netbox")))


def test_openstack(kube, upgrade):
    project = shared_lab().project()

    def make(name):
        spec = clusters.BALANCED | {"managedSecurityGroups": {}} if name == "living" else clusters.ISOLATED
        cluster = clusters.manifest(name, {"annotations": {"tenure.dev/cluster": name}}, **spec)
        kube.apply(clusters.secret(project.clouds_yaml()), clusters.capi_cluster(name), cluster)

    def untagging():
        """Earlier releases also had the marker in a tag, on which upstream fails. See the changelog."""
        groups = [each for each in project.own("security_groups") if each["name"] != "default"]
        assert [each["tags"] for each in groups] == [[], []]
        return sorted(("PUT", f"/v2.0/security-groups/{each['id']}/tags") for each in groups)

    arguments = ["openstack", "--time-scale=0.2"]
    upgrade(arguments, clusters.KIND, make, project.everything, project.writes, expected=untagging)
    eventually(lambda: not finalizers(kube.get(Secret, "openstack")))


def test_metal3_and_in_cluster_addresses(kube, released, tenure_run):
    """These have no provider, so what must not change are the addresses and the rendered Secrets."""

    def held():
        secrets = {each["metadata"]["name"]: each["data"] for each in kube.list(Secret)}
        return secrets, {each["metadata"]["uid"]: each["spec"]["address"] for each in kube.list(IPAddress)}

    kube.install_crds("metal3", "ipam")
    old = tenure_run("metal3", "ipam", env=released)
    kube.create(
        metal3.cluster(), metal3.pool(), metal3.template(), *metal3.machine("a"), *metal3.machine("b")
    )
    for index, name in enumerate("ab"):
        kube.create(metal3.claim(name))
        metal3.is_ready(kube, f"t-{index}")
    assert old.stop() == 0
    before = held()
    kube.delete("Metal3DataClaim", "b")
    tenure_run("metal3", "ipam")
    eventually(lambda: len(kube.list(IPAddress)) == 1 and len(kube.list(Secret)) * 2 == len(before[0]))
    assert all(now.items() <= then.items() for now, then in zip(held(), before, strict=True))
    kube.delete("Metal3DataClaim", "a")
    eventually(lambda: held() == ({}, {}) and not kube.list("Metal3Data"))
