"""An installation on a local control plane. There are no nodes, so the tests run its pods' commands."""

import io
import json
import os

from tenure.kube.files.manifests import parse_manifests
from tenure.kube.schema.crd import crd_for
from tenure.targets import kinds_of, load_targets
from tenure.testing.kube import Kube
from tests.support.command import ControllerProcess, tenure
from tests.support.environments import free_ports


def manifests(*arguments):
    result = tenure("manifests", *arguments)
    assert result.returncode == 0, result.stderr
    return objects_in(result.stdout)


def objects_in(text):
    return [document.body for document in parse_manifests(io.BytesIO(text.encode()), "output")]


class Installed:
    """Applies what `tenure manifests` prints, with a Service that leads to this machine."""

    def __init__(self, plane, folder, target, *flags):
        self.kube, self.port, self.replicas = Kube(plane, "system"), free_ports(1)[0], []
        self._folder, self._plane = folder, plane
        self.apply(target, *flags)

    def apply(self, target, *flags):
        """Replicas that start from now on run this release."""
        plane, folder = self._plane, self._folder
        objects = manifests(target, *flags, "--image=tenure:test", "--namespace=system")
        objects = json.loads(json.dumps(objects).replace('"port": 443', f'"port": {self.port}'))
        by_kind = {obj["kind"]: obj for obj in objects}
        by_kind["Service"]["spec"] = {"type": "ExternalName", "externalName": "localhost"}
        stand_ins = [crd_for(kind) for kind in kinds_of(load_targets([target])) if kind.origin == "foreign"]
        self.kube.install_crds(
            *stand_ins, *(obj for obj in objects if obj["kind"] == "CustomResourceDefinition")
        )
        self.kube.apply(*(obj for obj in objects if obj["kind"] != "CustomResourceDefinition"))
        pod = by_kind["Deployment"]["spec"]["template"]["spec"]
        self.name, self._arguments = pod["serviceAccountName"], pod["containers"][0]["args"]
        path = f"/api/v1/namespaces/system/serviceaccounts/{self.name}/token"
        token = self.kube.request("POST", path, {"spec": {}})["status"]["token"]
        self._kubeconfig = plane.write_kubeconfig(folder / "kubeconfig", token=token, namespace="system")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for replica in self.replicas:
            replica.child.kill()

    def start(self, *flags, env=None):
        """A replica, under the ServiceAccount. The Service leads to it unless a flag gives another port."""
        local = [
            "--kubeconfig",
            self._kubeconfig,
            "--metrics-bind-address=0",
            "--health-probe-bind-address=0",
        ]
        local += [f"--webhook-port={self.port}"] if "--webhook-port=9443" in self._arguments else []
        assert self._arguments[0] == "run"
        replica = ControllerProcess(
            [*self._arguments[1:], *local, *flags],
            log=self._folder / f"replica-{len(self.replicas)}.log",
            env={**os.environ, "NAMESPACE": "system", **(env or {})},
        )
        self.replicas.append(replica)
        replica.start()
        return replica

    def denials(self):
        return [line for r in self.replicas for line in r.log.read_text().splitlines() if "forbidden" in line]
