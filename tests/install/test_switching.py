"""The steps in docs/switching, on objects shaped as the upstream in-cluster provider leaves them."""

import subprocess

import pytest

from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.local import ControlPlane
from tests.support.command import tenure
from tests.support.installed import Installed, objects_in
from tests.support.objects import finalizers, wait_for_reason, wait_until_gone

GROUP = "ipam.cluster.x-k8s.io"
POOL_REF = {"apiGroup": GROUP, "kind": "InClusterIPPool", "name": "lan"}


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane() as plane:
        yield plane


def create(kube, version, kind, name, finalizer, spec, **metadata):
    metadata |= {"name": name, "finalizers": [f"{GROUP}/{finalizer}"]}
    return kube.create({"apiVersion": f"{GROUP}/{version}", "kind": kind, "metadata": metadata, "spec": spec})


def served_by_upstream(kube, pool, name, address):
    claim = create(kube, "v1beta2", "IPAddressClaim", name, "ReleaseAddress", {"poolRef": POOL_REF})
    owners = [
        {key: owner[key] for key in ("apiVersion", "kind")}
        | {key: owner["metadata"][key] for key in ("name", "uid")}
        | {"controller": owner is claim, "blockOwnerDeletion": True}
        for owner in (claim, pool)
    ]
    spec = {"claimRef": {"name": name}, "poolRef": POOL_REF, "address": address, "prefix": 24}
    kube.patch(IPAddressClaim, name, {"status": {"addressRef": {"name": name}}}, status=True)
    return create(kube, "v1beta2", "IPAddress", name, "ProtectAddress", spec, ownerReferences=owners)


def test_switching_to_tenure_and_back_changes_no_address_and_leaves_nothing_of_ours(
    control_plane, kube, tmp_path
):
    kube.install_crds("ipam")
    spec = {"addresses": ["10.0.0.10-10.0.0.19"], "prefix": 24}
    pool = create(kube, "v1alpha2", "InClusterIPPool", "lan", "ProtectPool", spec)
    kept = served_by_upstream(kube, pool, "kept", "10.0.0.15")
    served_by_upstream(kube, pool, "stuck", "10.0.0.16")
    kube.delete(IPAddressClaim, "stuck")

    with Installed(control_plane, tmp_path, "ipam") as installed:
        installed.start()
        claim = wait_for_reason(kube, IPAddressClaim, "kept", "AddressAllocated")
        wait_until_gone(kube, IPAddressClaim, "stuck")
    assert installed.denials() == []

    kube.delete("ValidatingWebhookConfiguration", installed.name)
    assert tenure("unguard", "ipam", "--kubeconfig", control_plane.kubeconfig).returncode == 0
    crds = objects_in(tenure("crds", "ipam").stdout)
    replace = [
        control_plane.kubectl,
        "--kubeconfig",
        control_plane.kubeconfig,
        "--cache-dir",
        tmp_path,
        "replace",
        "-f",
        "-",
    ]
    subprocess.run(replace, input=tenure("crds", "ipam").stdout.encode(), check=True)
    assert {
        kube.get("CustomResourceDefinition", crd["metadata"]["name"])["spec"]["conversion"]["strategy"]
        for crd in crds
    } == {"None"}
    assert kube.list(IPAddress) == [kept]
    assert (finalizers(claim), claim["metadata"].get("annotations")) == ([f"{GROUP}/ReleaseAddress"], None)
