"""`tenure check-move`, on the CRDs of `tenure crds ipam`."""

import json

import pytest

from tenure.local import ControlPlane
from tenure.testing.kube import Kube
from tests.support.clinic import crd
from tests.support.command import tenure
from tests.support.installed import objects_in
from tests.support.metal3 import cluster, ip_address_claim, manifest, owner, pool
from tests.support.staging import deploy

KNOWN = "clusterctl.cluster.x-k8s.io"


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane(controller_manager=False) as plane:
        yield plane


def test_what_a_move_would_lose_is_named_until_it_is_fixed(control_plane):
    def risks():
        result = tenure("check-move", "-o", "json", "--kubeconfig", control_plane.kubeconfig)
        found = json.loads(result.stdout)["risks"]
        assert result.returncode == bool(found)
        return found

    def label(kind, name, key, value=""):
        kube.patch(kind, name, {"metadata": {"labels": {key: value}}})

    kube = Kube(control_plane, "default")
    kube.install_crds(*objects_in(tenure("crds", "ipam", "--with-dependencies").stdout))
    for name in ("clusters", "ipaddressclaims.ipam", "ipaddresses.ipam"):  # As `clusterctl init` does.
        label("CustomResourceDefinition", f"{name}.cluster.x-k8s.io", KNOWN)
    of_cluster, lan = [owner(kube.create(cluster()))], kube.create(pool())
    for name, owners in (("owned", of_cluster), ("lonely", [])):
        claim = kube.create(ip_address_claim(name, ownerReferences=owners, finalizers=["example.com/hold"]))
        spec = {"address": "10.0.0.10", "prefix": 8, "claimRef": {"name": name}, **claim["spec"]}
        kube.create(
            manifest(claim["apiVersion"], "IPAddress", name, spec, ownerReferences=[owner(claim), owner(lan)])
        )
    login = {"name": "login", "finalizers": ["in-use.tenure.dev/a"]}
    kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": login})
    assert risks() == [
        "IPAddress default/lonely would stay while InClusterIPPool lan moves; "
        f"give its owner IPAddressClaim lonely the label {KNOWN}/move=",
        f"Secret default/login is in use and would stay behind; give it the label {KNOWN}/move=",
    ]
    label("IPAddressClaim", "lonely", f"{KNOWN}/move")
    label("Secret", "login", f"{KNOWN}/move")
    assert risks() == []

    kube.install_crds(crd(KNOWN, "Provider"))
    entry = {"apiVersion": f"{KNOWN}/v1", "kind": "Provider", "providerName": "in-cluster"}
    kube.create(entry | {"metadata": {"name": "ipam-in-cluster"}})
    [stale] = risks()
    assert stale.endswith("clusterctl delete --ipam in-cluster")
    deploy(kube, "manager", meta={"labels": {"cluster.x-k8s.io/provider": "ipam-in-cluster"}})
    assert risks() == []
    kube.patch("Deployment", "manager", {"spec": {"replicas": 0}})
    assert risks() == [stale]

    kube.delete("IPAddressClaim", "owned")
    label("CustomResourceDefinition", "inclusterippools.ipam.cluster.x-k8s.io", KNOWN, None)
    found = "\n".join(risks())
    assert "IPAddressClaim default/owned is being deleted, and would arrive as a live object" in found
    assert "every InClusterIPPool would stay behind; run: kubectl label crd inclusterippools." in found
