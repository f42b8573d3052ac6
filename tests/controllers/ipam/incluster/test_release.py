"""A claim is released on every deletion path."""

import itertools

import pytest

from tenure import Namespace
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam.claims import PROTECT_ADDRESS, RELEASE_ADDRESS
from tenure.testing import eventually
from tests.support.objects import (
    annotate,
    finalizers,
    remove_by_force,
    set_finalizers,
    wait_for_event,
    wait_until_gone,
)

OTHER = "example.com/hold"
KINDS = {"claim": (IPAddressClaim, "a"), "address": (IPAddress, "a"), "pool": ("InClusterIPPool", "lan")}


@pytest.mark.parametrize("propagation", ["Background", "Foreground", "Orphan"])
@pytest.mark.parametrize("order", list(itertools.permutations(KINDS)), ids="-".join)
def test_nothing_is_left_whatever_the_order_of_deletion(net, start, order, propagation):
    start()
    net.pool()
    net.served()
    for name in order:
        net.kube.delete(*KINDS[name], propagation=propagation)
    for kind, _ in KINDS.values():
        wait_until_gone(net.kube, kind)


@pytest.mark.parametrize("how", ["orphaned", "retained", "retained by its namespace"])
def test_claim_that_is_not_meant_to_release_its_address_leaves_it_to_a_later_one(net, start, how):
    def set_policy(policy):
        annotate(net.kube, Namespace, net.kube.namespace, {"tenure.dev/deletion-policy": policy})

    set_policy("retain" if "namespace" in how else None)
    start()
    net.pool()
    address = net.served(annotations={"tenure.dev/deletion-policy": "retain"} if how == "retained" else {})
    net.kube.delete(IPAddressClaim, "a", propagation="Orphan" if how == "orphaned" else "Background")
    wait_until_gone(net.kube, IPAddressClaim)
    assert net.served("other") != address
    assert net.served() == address
    set_policy(None)
    net.release()


def test_nothing_is_left_when_the_namespace_is_deleted(net, start):
    start()
    net.pool(addressReuseGracePeriodSeconds=3600)
    net.cluster()
    net.served(cluster="c")
    net.kube.delete(Namespace, net.kube.namespace)
    for kind, _ in KINDS.values():
        wait_until_gone(net.kube, kind)


@pytest.mark.parametrize(
    "gone",
    [["Cluster.cluster.x-k8s.io"], ["InClusterIPPool"], ["Cluster.cluster.x-k8s.io", "InClusterIPPool"]],
    ids="-".join,
)
def test_claim_is_released_after_its_cluster_or_pool_is_gone(net, start, gone):
    net.pool(), net.cluster("lan")
    with start():
        net.served(cluster="lan")
    for kind in gone:
        remove_by_force(net.kube, kind, "lan")
    start()
    net.release()


@pytest.mark.parametrize("plural", ["inclusterippools", "clusters"])
def test_failure_to_read_pool_or_cluster_keeps_the_claim_and_shows_the_real_cause(net, start, proxy, plural):
    net.pool(), net.cluster()
    with start():
        net.served(cluster="c")
    refusal = proxy.answer("GET|WATCH", f"/{plural}$", 403, times=None)
    start(proxy.kubeconfig)
    net.kube.delete(IPAddressClaim, "a")
    net.says("ReleaseFailed", f"cannot read {plural}")
    net.says("ReleaseFailed", "403")
    assert finalizers(net.kube.get(IPAddress, "a")) == [PROTECT_ADDRESS]
    refusal.release()
    net.release()


def test_nothing_is_allocated_to_a_claim_deleted_before_its_finalizer_is_stored(net, start, proxy):
    running = start(proxy.kubeconfig)
    net.pool()
    patch = proxy.hold("PATCH", "/ipaddressclaims/a$")
    net.claim()
    eventually(lambda: patch.hits)
    net.kube.delete(IPAddressClaim, "a")
    patch.release()
    net.let_passes_run(running)
    assert proxy.writes("/ipaddresses") == []


def test_terminating_claim_held_by_another_gets_no_finalizer_and_its_address_is_cleaned_up(net, start, proxy):
    net.pool()
    net.claim(finalizers=[OTHER])
    net.bare_address("a", "10.0.0.10", finalizers=[PROTECT_ADDRESS])
    net.kube.delete(IPAddressClaim, "a")
    running = start(proxy.kubeconfig)
    wait_until_gone(net.kube, IPAddress)
    eventually(lambda: running.manager.idle)
    assert proxy.writes("/ipaddressclaims") == []


def test_address_of_a_claim_removed_by_force_is_let_go_only_once_it_is_terminating(net, start):
    net.pool()
    with start():
        net.served()
    remove_by_force(net.kube, IPAddressClaim, "a")
    net.let_passes_run(start())
    assert finalizers(net.kube.get(IPAddress, "a")) == [PROTECT_ADDRESS]
    net.kube.delete(IPAddress, "a")
    wait_until_gone(net.kube, IPAddress)


def test_address_is_not_let_go_because_the_cache_has_yet_to_see_its_claim(net, start, proxy):
    start(proxy.kubeconfig)
    proxy.hold_events("/ipaddressclaims$")
    net.pool(), net.claim()
    net.bare_address("a", "10.0.0.15", finalizers=[PROTECT_ADDRESS])
    net.kube.delete(IPAddress, "a")
    wait_for_event(net.kube, "a", "InUse")
    assert net.address_of() == "10.0.0.15"


@pytest.mark.parametrize("deleting", [False, True])
def test_finalizer_that_another_controller_adds_at_the_same_moment_is_kept(net, start, proxy, deleting):
    start(proxy.kubeconfig)
    net.pool()
    if deleting:
        net.served(finalizers=[OTHER, "example.com/leaving"])
    patch = proxy.hold("PATCH", "/ipaddressclaims/a$")
    net.kube.delete(IPAddressClaim, "a") if deleting else net.claim()
    eventually(lambda: patch.hits)
    set_finalizers(net.kube, IPAddressClaim, "a", [OTHER, RELEASE_ADDRESS] if deleting else [OTHER])
    patch.release()
    expected = [OTHER] if deleting else [OTHER, RELEASE_ADDRESS]
    eventually(lambda: finalizers(net.kube.get(IPAddressClaim, "a")) == expected)


def test_deleted_address_of_a_living_claim_stays_until_the_claim_goes(net, start):
    start()
    net.pool()
    net.served()
    net.kube.delete(IPAddress, "a")
    wait_for_event(net.kube, "a", "waiting for IPAddressClaim")
    assert (net.address_of(), net.served("b")) == ("10.0.0.10", "10.0.0.11")
    net.release()


def test_address_removed_by_force_is_allocated_anew(net, start):
    start()
    net.pool()
    net.served()
    before = net.kube.get(IPAddress, "a")["metadata"]["uid"]
    remove_by_force(net.kube, IPAddress, "a")
    assert eventually(lambda: net.kube.get(IPAddress, "a"))["metadata"]["uid"] != before


def test_claim_names_the_foreign_finalizer_that_holds_its_address(net, start):
    start()
    net.pool()
    net.served()
    set_finalizers(net.kube, IPAddress, "a", [PROTECT_ADDRESS, OTHER])
    net.kube.delete(IPAddressClaim, "a")
    net.says("ChildDeleting", OTHER)
    set_finalizers(net.kube, IPAddress, "a", None)
    net.release()


def test_address_stays_used_during_the_grace_period_and_the_pools_current_value_applies(net, start):
    net.pool(addressReuseGracePeriodSeconds=3600)
    with start():
        net.served()
        net.kube.delete(IPAddressClaim, "a")
        net.says("ReuseGracePeriod")
    start()
    assert net.served("b") == "10.0.0.11"
    net.wait_for_counts(10, 2, 8)
    net.kube.patch("InClusterIPPool", "lan", {"spec": {"addressReuseGracePeriodSeconds": 2}})
    net.release("b")
    wait_until_gone(net.kube, IPAddressClaim)


def test_claim_without_an_address_sits_out_no_grace_period(net, start):
    start()
    net.pool(addresses=["10.0.0.0"], addressReuseGracePeriodSeconds=3600)
    net.claim()
    net.says("PoolExhausted")
    net.release()


def test_paused_pool_delays_allocation_and_release(net, start):
    start()
    net.pool()
    net.served()
    annotate(net.kube, "InClusterIPPool", "lan", {"cluster.x-k8s.io/paused": "false"})
    net.claim("b")
    net.says("PoolNotReady", "is paused", name="b")
    net.kube.delete(IPAddressClaim, "a")
    net.says("PoolPaused")
    annotate(net.kube, "InClusterIPPool", "lan", {"cluster.x-k8s.io/paused": None})
    net.release()
    assert net.address_of("b")
