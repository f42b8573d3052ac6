"""OpenStackClusters in a test's namespace, and the project that they log in to."""

import json
import time

from tenure.testing import eventually
from tests.support.objects import condition

KIND = "OpenStackCluster"
FINALIZER = "openstackcluster.infrastructure.cluster.x-k8s.io"
PATIENCE = 180

MANAGED = {"managedSubnets": [{"cidr": "10.6.0.0/24"}]}
FIXED = {"apiServer": {"enableFloatingIP": False, "fixedIP": "10.6.0.10"}}
ISOLATED = MANAGED | FIXED | {"enableExternalNetwork": False}
BALANCED = MANAGED | {"apiServer": {"managedLoadBalancer": {}}}


def soon(check):
    """The lab answers one request at a time, so a test that asks too often holds up what it waits for."""

    def unhurried():
        began, found = time.monotonic(), None
        try:
            found = check()
            return found
        finally:
            if not found:
                time.sleep(min(4 * (time.monotonic() - began), 3))

    return eventually(unhurried, PATIENCE)


def manifest(name="web", metadata=None, **spec):
    return {
        "apiVersion": "infrastructure.cluster.x-k8s.io/v1beta2",
        "kind": KIND,
        "metadata": {"name": name, **(metadata or {})},
        "spec": {"identityRef": {"name": "openstack", "cloudName": "lab"}, **spec},
    }


def secret(clouds_yaml, name="openstack", **more):
    data = {"clouds.yaml": clouds_yaml, **more}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}


def capi_cluster(name="web"):
    body = {"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster"}
    return body | {"metadata": {"name": name}, "spec": {"paused": False}}


class Objects:
    """The objects of one kind."""

    kind = ""

    def __init__(self, kube):
        self.kube = kube

    def get(self, name="web"):
        return self.kube.get(self.kind, name)

    def change(self, name="web", **spec):
        return self.kube.patch(self.kind, name, {"spec": spec})

    def annotate(self, annotations, name="web"):
        self.kube.patch(self.kind, name, {"metadata": {"annotations": annotations}})

    def slots(self, name="web"):
        ledger = json.loads(self.get(name)["metadata"]["annotations"]["tenure.dev/ledger"])
        return {entry["slot"]: entry | entry["state"] for entry in ledger["entries"]}

    def says(self, reason, *texts, name="web", type="Ready"):
        """Waits for a condition of the current generation, and returns the object."""

        def check():
            obj = self.get(name)
            assert obj, f"{name} has gone"
            found = next((c for c in obj.get("status", {}).get("conditions", ()) if c["type"] == type), {})
            assert found.get("reason") == reason, (found, condition(obj))
            assert found.get("observedGeneration") == obj["metadata"]["generation"]
            assert all(text in found["message"] for text in texts), found
            return obj

        return soon(check)

    def ready(self, name="web"):
        return self.says("Ready", name=name)

    def delete(self, name="web"):
        self.kube.delete(self.kind, name)

    def gone(self, name="web"):
        def check():
            assert not (obj := self.get(name)), condition(obj)
            return True

        soon(check)

    def remove(self, name="web"):
        self.delete(name)
        self.gone(name)


class Clusters(Objects):
    kind = KIND

    def create(self, name="web", metadata=None, **spec):
        """An OpenStackCluster, owned by a new Cluster of the same name."""
        made = self.kube.apply(capi_cluster(name))
        owner = {
            "apiVersion": made["apiVersion"],
            "kind": "Cluster",
            "name": name,
            "uid": made["metadata"]["uid"],
        }
        return self.kube.create(manifest(name, {"ownerReferences": [owner], **(metadata or {})}, **spec))

    def path(self, name="web"):
        group = "/apis/infrastructure.cluster.x-k8s.io/v1beta2"
        return f"{group}/namespaces/{self.kube.namespace}/openstackclusters/{name}"
