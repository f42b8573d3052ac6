"""Restores from a backup, and `clusterctl move`."""

import pytest

from tenure.controllers.capi.cluster import CLUSTER_NAME, PAUSED
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam.claims import PROTECT_ADDRESS
from tenure.testing import eventually
from tests.support.objects import annotate, finalizers, remove_by_force, wait_until_gone

MOVE = "clusterctl.cluster.x-k8s.io/delete-for-move"


def owners(obj):
    return [(o["kind"], o["uid"], o.get("controller")) for o in obj["metadata"].get("ownerReferences", ())]


def reference(owner, **changes):
    metadata = {key: owner["metadata"][key] for key in ("name", "uid")}
    return {"apiVersion": owner["apiVersion"], "kind": owner["kind"], **metadata, **changes}


def move_away(net, kind, name):
    old = net.kube.get(kind, name)["metadata"].get("annotations", {})
    annotate(net.kube, kind, name, {**dict.fromkeys(old), MOVE: ""})
    remove_by_force(net.kube, kind, name)


def test_address_restored_with_bare_metadata_is_kept_and_regains_finalizer_and_owners(net, start):
    pool, _ = net.pool(), net.cluster()
    claim = net.claim(labels={CLUSTER_NAME: "c"})
    net.bare_address("a", "10.0.0.17")
    start()
    assert net.address_of() == "10.0.0.17"
    address = net.kube.get(IPAddress, "a")
    assert finalizers(address) == [PROTECT_ADDRESS]
    assert address["metadata"]["labels"] == {CLUSTER_NAME: "c"}
    assert owners(address) == [
        ("IPAddressClaim", claim["metadata"]["uid"], True),
        ("InClusterIPPool", pool["metadata"]["uid"], False),
    ]
    net.wait_for_counts(10, 1, 9)


def test_old_owners_are_replaced_and_unrelated_metadata_stays(net, start):
    pool, claim, other = net.pool(), net.claim(), net.cluster()
    references = [reference(other), reference(pool, uid="old", apiVersion="ipam.cluster.x-k8s.io/v1alpha1")]
    net.bare_address("a", "10.0.0.17", ownerReferences=references, labels={"a": "b"}, finalizers=["a.io/b"])
    start()
    net.address_of()
    address = net.kube.get(IPAddress, "a")
    assert {uid for _, uid, _ in owners(address)} == {o["metadata"]["uid"] for o in (pool, claim, other)}
    assert (address["metadata"]["labels"], finalizers(address)) == ({"a": "b"}, ["a.io/b", PROTECT_ADDRESS])


def test_claim_does_not_unseat_another_controller_of_its_address(net, start):
    net.pool(), net.claim()
    net.bare_address("a", "10.0.0.17", ownerReferences=[reference(net.cluster(), controller=True)])
    start()
    net.address_of()
    assert [kind for kind, _, _ in owners(net.kube.get(IPAddress, "a"))] == ["Cluster", "InClusterIPPool"]


@pytest.mark.parametrize("held_by", ["paused Cluster", "missing Cluster", "paused pool"])
def test_claim_that_arrives_before_its_address_keeps_that_address(net, start, held_by):
    if held_by != "missing Cluster":
        net.cluster(paused=held_by == "paused Cluster")
    net.pool(metadata={"annotations": {PAUSED: ""} if held_by == "paused pool" else {}})
    running = start()
    net.claim(cluster="c")
    net.let_passes_run(running)
    net.bare_address("a", "10.0.0.17")
    net.cluster()
    annotate(net.kube, "InClusterIPPool", "lan", {PAUSED: None})
    assert net.address_of() == "10.0.0.17"


def test_move_of_a_claim_that_names_no_cluster_recreates_nothing_even_after_a_restart(net, start, proxy):
    net.pool()
    with start(proxy.kubeconfig):
        net.served()
        move_away(net, IPAddress, "a")
        net.says("AllocationFailed", "moved to another cluster")
    running = start(proxy.kubeconfig)
    net.let_passes_run(running)
    move_away(net, IPAddressClaim, "a")
    move_away(net, "InClusterIPPool", "lan")
    for kind in (IPAddress, IPAddressClaim, "InClusterIPPool"):
        wait_until_gone(net.kube, kind)
    assert len(proxy.seen("POST", "/ipaddresses$")) == 1


def test_claim_deleted_for_a_move_leaves_its_address_alone(net, start):
    start(time_scale=0.01)
    net.pool()
    net.served()
    annotate(net.kube, IPAddressClaim, "a", {MOVE: ""})
    net.kube.delete(IPAddressClaim, "a")
    wait_until_gone(net.kube, IPAddressClaim)
    assert finalizers(net.kube.get(IPAddress, "a")) == [PROTECT_ADDRESS]


def test_lost_status_is_rebuilt(net, start):
    start()
    net.pool()
    net.served()
    net.wait_for_counts(10, 1, 9)
    for kind, name in ((IPAddressClaim, "a"), ("InClusterIPPool", "lan")):
        net.kube.patch(kind, name, {"status": None}, status=True)
        eventually(lambda kind=kind, name=name: net.kube.get(kind, name).get("status"))
    assert net.address_of() == "10.0.0.10"
    net.wait_for_counts(10, 1, 9)
