"""IPPools, for both kinds of claim."""

import pytest

from tenure.controllers.capi import ipam as capi
from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.metal3.models.pools import IPAddress, IPClaim, IPPool
from tenure.testing import eventually
from tests.support import bare_metal
from tests.support.bare_metal import ip_pool
from tests.support.command import tenure
from tests.support.metal3 import CAPI, LABELS, PAUSED, hold, ip_claim, manifest, status
from tests.support.objects import (
    annotate,
    as_restored,
    remove_by_force,
    set_finalizers,
    wait_for_event,
    wait_for_reason,
    wait_until_gone,
)


@pytest.fixture
def serving(start):
    """Timers are stretched past the tests' patience, so that only a wake-up can bring a reconcile in time."""
    return start(time_scale=1.2)


def capi_claim(name, group="ipam.metal3.io", **metadata):
    named = {"apiGroup": group, "kind": "IPPool", "name": "p"}
    return manifest(f"ipam.{CAPI}/v1beta2", "IPAddressClaim", name, {"poolRef": named}, **metadata)


def given(kube):
    """The addresses by claim, with `capi:` before the names of Cluster API's claims."""
    pairs = [(each["spec"]["claim"]["name"], each) for each in kube.list(IPAddress)]
    pairs += [(f"capi:{each['spec']['claimRef']['name']}", each) for each in kube.list(capi.IPAddress)]
    assert len(dict(pairs)) == len(pairs)
    return {name: each["spec"]["address"] for name, each in pairs}


def address_of(kube, name):
    named = eventually(lambda: status(kube, IPClaim, name).get("address"))
    return kube.get(IPAddress, named["name"])["spec"]["address"]


def fails_with(kube, name, text):
    eventually(lambda: text in status(kube, IPClaim, name).get("errorMessage", ""))


def test_both_kinds_of_claim_draw_from_one_pool_and_no_address_is_given_twice(kube, start):
    kube.install_crds("metal3")
    entries = [
        {"start": "10.1.0.253", "end": "10.1.1.2", "gateway": "10.1.1.1", "dnsServers": ["10.1.0.53"]},
        {"subnet": "fd00::/64", "prefix": 64},
    ]
    kube.create(ip_pool(pools=entries), capi_claim("theirs", group="example.com"))
    kube.create(*(make(f"c{i}", labels=LABELS) for i in range(12) for make in (ip_claim, capi_claim)))
    start()
    addresses = eventually(lambda: found if len(found := given(kube)) == 24 else None)
    ipv6 = {f"fd00::{i:x}" for i in range(1, 22)}
    assert set(addresses.values()) == {"10.1.0.253", "10.1.0.254", "10.1.1.2", *ipv6}
    claim = wait_for_reason(kube, capi.IPAddressClaim, "c0", "AddressAllocated")
    name = "p-" + addresses["capi:c0"].replace(".", "-").replace(":", "-")
    metadata = kube.get(capi.IPAddress, claim["status"]["addressRef"]["name"])["metadata"]
    assert (metadata["name"], metadata["labels"], metadata["finalizers"]) == (
        name,
        LABELS,
        ["ipam.metal3.io/ipaddress"],
    )
    assert sorted(each["kind"] for each in metadata["ownerReferences"]) == ["IPAddressClaim", "IPPool"]
    first = (kube.get(IPAddress, "p-10-1-0-253") or kube.get(capi.IPAddress, "p-10-1-0-253"))["spec"]
    assert (first["prefix"], first["gateway"]) == (24, "10.1.1.1")
    eventually(lambda: len(status(kube, IPPool, "p").get("indexes", ())) == 12)
    assert "finalizers" not in kube.get(capi.IPAddressClaim, "theirs")["metadata"]


def test_a_failed_claim_holds_up_no_other_and_gets_the_address_that_its_last_user_lets_go(kube, serving):
    kube.create(
        ip_pool(end="10.1.0.10"), ip_claim("outside", annotations={"ipAddress": "10.9.0.1"}), ip_claim("a")
    )
    assert address_of(kube, "a") == "10.1.0.10"
    fails_with(kube, "outside", "is not in IPPool")
    kube.create(capi_claim("b"))
    wait_for_reason(kube, capi.IPAddressClaim, "b", "PoolExhausted", "Exhausted IP Pools")
    hold(kube, IPClaim, "a")
    kube.delete(IPClaim, "a")
    wait_for_event(kube, "a", "the address stays while the claim has the finalizer test/hold")
    assert given(kube) == {"a": "10.1.0.10"}
    set_finalizers(kube, IPClaim, "a", ["ipclaim.ipam.metal3.io"])
    eventually(lambda: given(kube) == {"capi:b": "10.1.0.10"})


def test_a_pre_allocated_address_goes_only_to_its_claim_and_only_once_it_is_free(kube, serving):
    kube.create(
        ip_pool(start="fd00::1", end="fd00::9", preAllocations={"pinned": "fd00:0::0001"}), ip_claim("a")
    )
    assert address_of(kube, "a") == "fd00::2"
    kube.create(ip_claim("greedy", annotations={"ipAddress": "fd00::1"}), ip_claim("pinned"))
    fails_with(kube, "greedy", "is pre-allocated to another claim")
    assert address_of(kube, "pinned") == "fd00::1"
    kube.patch(IPPool, "p", {"spec": {"preAllocations": {"late": "fd00::2", "unused": "fd00::9"}}})
    kube.create(ip_claim("late"))
    fails_with(kube, "late", "fd00::2 is held by another claim")
    kube.delete(IPClaim, "a")
    assert address_of(kube, "late") == "fd00::2"

    kube.delete(IPPool, "p")
    wait_for_event(kube, "p", "waiting for IPAddress")
    kube.create(ip_claim("new"))
    fails_with(kube, "new", "is being deleted")
    kube.delete(IPClaim, "late"), kube.delete(IPClaim, "pinned")
    wait_until_gone(kube, IPPool)


def test_two_pools_with_one_name_prefix_do_not_fight_over_a_name(kube, serving):
    kube.create(ip_pool(), ip_pool("q", namePrefix="p"), ip_claim("a"))
    assert address_of(kube, "a") == "10.1.0.10"
    kube.create(ip_claim("b") | {"spec": {"pool": {"name": "q"}}})
    assert address_of(kube, "b") == "10.1.0.11"


def test_a_pool_waits_for_its_cluster_is_owned_by_it_and_pauses_with_it(kube, serving):
    kube.create(ip_pool(clusterName="c"), ip_claim("a"))
    fails_with(kube, "a", "names Cluster c, which does not exist")
    uid = kube.create(bare_metal.cluster())["metadata"]["uid"]
    assert address_of(kube, "a") == "10.1.0.10"
    owners = eventually(lambda: kube.get(IPPool, "p")["metadata"].get("ownerReferences"))
    assert (
        [each["uid"] for each in owners],
        LABELS.items() <= kube.get(IPPool, "p")["metadata"]["labels"].items(),
    ) == ([uid], True)
    kube.patch(Cluster, "c", {"spec": {"paused": True}})
    kube.create(ip_claim("b"))
    eventually(lambda: serving.manager.idle)
    kube.delete(IPClaim, "a")
    wait_for_event(kube, "a", "has spec.paused")
    annotate(kube, IPClaim, "b", {PAUSED: ""})
    assert given(kube) == {"a": "10.1.0.10"}
    kube.patch(Cluster, "c", {"spec": {"paused": False}})
    wait_until_gone(kube, IPClaim, "a")
    assert given(kube) == {}


def test_a_forced_claims_address_is_released_and_a_restored_or_forced_address_is_not_given_away(kube, start):
    with start():
        kube.create(ip_pool())
        for name in ("forced", "restored", "bereft"):
            kube.create(ip_claim(name))
            address_of(kube, name)
    address, claim = kube.get(IPAddress, "p-10-1-0-11"), kube.get(IPClaim, "restored")
    for model, name in (
        (IPClaim, "forced"),
        (IPClaim, "restored"),
        (IPAddress, "p-10-1-0-11"),
        (IPAddress, "p-10-1-0-12"),
    ):
        remove_by_force(kube, model, name)
    kube.create(as_restored(address, "finalizers"), *(ip_claim(f"a{i}") for i in range(3)))
    start()
    eventually(lambda: given(kube).keys() == {"restored", "bereft", "a0", "a1", "a2"})
    kube.create(as_restored(claim))
    assert (address_of(kube, "restored"), address_of(kube, "bereft")) == ("10.1.0.11", "10.1.0.12")
    assert len(set(given(kube).values())) == 5


@pytest.mark.parametrize("how", ["orphaned", "retained"])
def test_a_claim_that_is_not_meant_to_release_its_address_leaves_it_to_a_later_one(kube, start, how):
    notes = {"tenure.dev/deletion-policy": "retain"} if how == "retained" else {}
    with start():
        kube.create(ip_pool(), ip_claim("a", annotations=notes), capi_claim("b", annotations=notes))
        before = eventually(lambda: found if len(found := given(kube)) == 2 else None)
        for model, name in ((IPClaim, "a"), (capi.IPAddressClaim, "b")):
            kube.delete(model, name, propagation="Orphan" if how == "orphaned" else "Background")
            wait_until_gone(kube, model, name)
    controllers = start()
    kube.create(ip_claim("other"))
    assert address_of(kube, "other") == "10.1.0.12"
    eventually(lambda: controllers.manager.idle)
    assert given(kube) == before | {"other": "10.1.0.12"}
    kube.create(ip_claim("a"))
    assert address_of(kube, "a") == before["a"]
    kube.delete(IPClaim, "a")
    eventually(lambda: "a" not in given(kube))


def test_an_address_stays_while_its_claim_is_being_undeleted(kube, serving, proxy):
    kube.create(ip_pool(), ip_claim("a", annotations={"tenure.dev/deletion-policy": "protect"}))
    address_of(kube, "a")
    before = kube.get(IPAddress, "p-10-1-0-10")["metadata"]
    kube.delete(IPClaim, "a")
    wait_for_event(kube, "a", "nothing is deleted")
    command = "undelete", "ipclaim.ipam.metal3.io/a", "--yes", "--kubeconfig", proxy.kubeconfig
    outage = proxy.answer("POST", r"/ipclaims\?fieldManager=\w+$", 400, times=None)
    assert tenure(*command).returncode == 1
    wait_until_gone(kube, IPClaim, "a")
    kube.create(ip_claim("other"))
    assert address_of(kube, "other") == "10.1.0.11"
    eventually(lambda: serving.manager.idle)
    outage.lift()
    assert tenure(*command).returncode == 0
    address_of(kube, "a")
    after = kube.get(IPAddress, "p-10-1-0-10")["metadata"]
    assert (after["uid"], "deletionTimestamp" in after, after.get("annotations")) == (
        before["uid"],
        False,
        None,
    )
