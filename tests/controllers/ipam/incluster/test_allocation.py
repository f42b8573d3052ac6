"""Which address a claim gets, and what pool and claim then say."""

import pytest

from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.testing import eventually
from tests.support.objects import condition, finalizers, wait_for_event, wait_until_gone


def test_address_has_upstreams_shape_from_the_request_that_creates_it(net, start, proxy):
    start(proxy.kubeconfig)
    pool = net.pool(gateway="10.0.0.1")
    claim = net.claim(labels={"other": "label"}, annotations={"other": "note"})
    assert net.address_of() == "10.0.0.10"
    [request] = proxy.writes("/ipaddresses")
    assert request.body["spec"] == {
        "claimRef": {"name": "a"},
        "poolRef": claim["spec"]["poolRef"],
        "address": "10.0.0.10",
        "prefix": 24,
        "gateway": "10.0.0.1",
    }
    assert request.body["metadata"] == {
        "name": "a",
        "namespace": net.kube.namespace,
        "finalizers": ["ipam.cluster.x-k8s.io/ProtectAddress"],
        "ownerReferences": [
            {
                "apiVersion": owner["apiVersion"],
                "kind": owner["kind"],
                "name": owner["metadata"]["name"],
                "uid": owner["metadata"]["uid"],
                "controller": owner is claim,
                "blockOwnerDeletion": True,
            }
            for owner in (claim, pool)
        ],
    }
    claim = net.kube.get(IPAddressClaim, "a")
    assert finalizers(claim) == ["ipam.cluster.x-k8s.io/ReleaseAddress"]
    assert condition(claim)["status"] == "True"


def test_claim_takes_six_writes_from_creation_to_deletion(net, start, proxy):
    start(proxy.kubeconfig)
    net.pool()
    net.wait_for_counts(10, 0, 10)
    net.served()
    net.release()
    assert len(proxy.writes("/ipaddress|/events")) == 6


def test_settled_objects_cause_no_write_after_a_restart(net, start, proxy):
    with start():
        net.pool(addresses=["10.0.0.10"])
        net.served()
        net.claim("b")
        net.says("PoolExhausted", name="b")
        net.wait_for_counts(1, 1, 0)
    running = start(proxy.kubeconfig)
    eventually(lambda: running.manager.idle)
    assert proxy.writes(f"/namespaces/{net.kube.namespace}/") == []


def test_lowest_free_address_is_given_so_gaps_are_refilled(net, start):
    start()
    net.pool(
        addresses=["10.0.0.8/30", "10.0.0.0-10.0.0.3"], gateway="10.0.0.1", excludedAddresses=["10.0.0.3"]
    )
    assert [net.served(name) for name in "abc"] == ["10.0.0.2", "10.0.0.8", "10.0.0.9"]
    net.release("b")
    assert net.served("d") == "10.0.0.8"
    net.wait_for_counts(5, 3, 2)


@pytest.mark.parametrize("kind", ["InClusterIPPool", "GlobalInClusterIPPool"])
def test_whole_of_ipv6_is_a_pool_like_any_other(net, start, kind):
    start()
    name = net.kube.namespace
    net.pool(name, kind, addresses=["::/0"], prefix=0)
    assert net.served(pool=name, kind=kind) == "::1"
    spec = net.kube.get(IPAddress, "a")["spec"]
    assert spec["prefix"] == 0 and "gateway" not in spec
    net.wait_for_counts(2**63 - 1, 1, 2**63 - 2, name=name, kind=kind)


@pytest.mark.parametrize("kind", ["InClusterPrefixPool", "GlobalInClusterPrefixPool"])
def test_prefix_pool_gives_blocks_that_overlap_nothing(net, start, kind):
    name = net.kube.namespace
    net.pool(name, kind, prefixes=["fd00::/61"], excludedPrefixes=["fd00::5"], gateway="fd00:0:0:1::1")
    net.bare_address("wide", "fd00:0:0:3::9", name, kind, prefix=63)
    start()
    assert [net.served(claim, pool=name, kind=kind) for claim in "ab"] == ["fd00:0:0:1::", "fd00:0:0:4::"]
    assert net.kube.get(IPAddress, "b")["spec"]["prefix"] == 64
    net.wait_for_counts(7, 3, 5, 1, name=name, kind=kind)


def test_claim_waits_for_a_missing_pool_and_is_served_when_it_appears(net, start):
    start()
    net.claim()
    assert condition(net.says("PoolNotReady", "lan does not exist"))["status"] == "False"
    net.pool()
    assert net.address_of() == "10.0.0.10"


def test_full_pool_is_reported_and_a_release_or_a_wider_spec_serves_those_waiting(net, start):
    start()
    net.pool(addresses=["10.0.0.10"])
    net.served()
    net.claim("b")
    net.says("PoolExhausted", name="b")
    net.release()
    assert net.address_of("b") == "10.0.0.10"
    net.claim("c")
    net.says("PoolExhausted", name="c")
    net.kube.patch("InClusterIPPool", "lan", {"spec": {"addresses": ["10.0.0.10-10.0.0.11"]}})
    assert net.address_of("c") == "10.0.0.11"


def test_addresses_outside_the_range_are_kept_and_do_not_lower_the_free_count(net, start):
    start()
    net.pool()
    net.served("a"), net.served("b")
    net.bare_address("junk", "no address")
    net.kube.patch("InClusterIPPool", "lan", {"spec": {"addresses": ["10.0.0.50"], "gateway": "10.0.0.10"}})
    net.wait_for_counts(1, 3, 1, 3)
    assert (net.address_of("a"), net.served("c")) == ("10.0.0.10", "10.0.0.50")
    net.claim("d")
    net.says("PoolExhausted", name="d")
    net.release("c")
    assert net.address_of("d") == "10.0.0.50"


def test_pool_with_addresses_out_of_range_can_be_paused_and_gets_its_finalizer(net, start):
    net.pool()
    net.bare_address("a", "192.0.2.1")
    net.kube.patch("InClusterIPPool", "lan", {"metadata": {"annotations": {"cluster.x-k8s.io/paused": ""}}})
    start()
    net.wait_for_counts(10, 1, 10, 1)
    assert finalizers(net.kube.get("InClusterIPPool", "lan")) == ["ipam.cluster.x-k8s.io/ProtectPool"]


def test_invalid_pool_is_reported_on_its_claims_and_harms_no_other(net, start):
    start()
    net.pool("bad", addresses=["10.0.0.1", "10.0.0.9-3"])
    net.pool()
    net.claim("b", pool="bad")
    net.says("PoolNotReady", 'spec.addresses[1]: "10.0.0.9-3" is not a range', name="b")
    wait_for_event(net.kube, "bad", "InvalidSpec")
    assert net.served() == "10.0.0.10"
    net.release("b")
    net.kube.delete("InClusterIPPool", "bad")
    wait_until_gone(net.kube, "InClusterIPPool", "bad")


def test_served_claim_stays_ready_when_its_pool_turns_invalid(net, start):
    start()
    net.pool()
    net.served()
    net.kube.patch("InClusterIPPool", "lan", {"spec": {"gateway": "nowhere"}})
    assert condition(net.says("AddressAllocated", "spec.gateway"))["status"] == "True"


def test_overlapping_pools_each_allocate_on_their_own(net, start):
    start()
    net.pool(), net.pool("twin")
    assert net.served("a") == net.served("b", pool="twin")


def test_terminating_pool_serves_no_new_claim_and_goes_with_its_last_address(net, start):
    start()
    net.pool()
    net.served()
    net.kube.delete("InClusterIPPool", "lan")
    wait_for_event(net.kube, "lan", f"waiting for IPAddress {net.kube.namespace}/a")
    net.claim("b")
    net.says("PoolNotReady", "is being deleted", name="b")
    assert net.address_of() == "10.0.0.10"
    net.release()
    wait_until_gone(net.kube, "InClusterIPPool")


def test_address_of_the_claims_name_from_another_pool_is_never_touched(net, start):
    theirs = net.bare_address("a", "10.9.9.9", pool="other")
    start()
    net.pool()
    net.claim()
    assert "addressRef" not in net.says("AllocationFailed", "InClusterIPPool other")["status"]
    net.kube.delete(IPAddressClaim, "a")
    wait_until_gone(net.kube, IPAddressClaim)
    assert net.kube.get(IPAddress, "a") == theirs


def test_gateway_keeps_its_zone_and_the_spec_gains_no_field(net, start):
    start()
    spec = {"addresses": ["fd00::5"], "prefix": 64, "gateway": "fe80::1%eth0"}
    assert net.pool(**spec)["spec"] == spec
    assert net.served() == "fd00::5"
    assert net.kube.get(IPAddress, "a")["spec"]["gateway"] == "fe80::1%eth0"
