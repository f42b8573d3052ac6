"""Host records, their names, and claims that the Cluster API Infoblox provider served."""

import re

import pytest

from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam.claims import PROTECT_ADDRESS, RELEASE_ADDRESS
from tenure.controllers.ipam.hostnames import HOSTNAME
from tenure.controllers.ipam.infoblox.models import InfobloxInstance, InfobloxIPPool
from tenure.testing import eventually
from tenure.testing.conformance.bench import Bench
from tenure.testing.kube import Kube
from tests.support.machines import owners_to_machine
from tests.support.objects import as_restored, wait_for_event
from tests.support.planned_claims import plan_a_new_claim_and_a_deletion, plan_claims
from tests.support.planning import actions
from tests.support.wapi import addresses_of

LAN, LAN6, ZONE = "192.0.2.0/24", "2001:db8::/64", "example.com"


@pytest.fixture
def grid(infoblox):
    infoblox.add_network(LAN)
    infoblox.add_network(LAN6)
    infoblox.grid.zones.add(("default", ZONE))
    infoblox.apply_login()
    infoblox.apply_pool("pool", [{"cidr": LAN}])
    infoblox.apply_pool("zoned", [{"cidr": LAN}], dnsZone=ZONE)
    infoblox.apply_pool("zoned6", [{"cidr": LAN6}], dnsZone=ZONE)
    return infoblox.grid


def served_upstream(bench, name, address, pool="pool", hostname=None):
    annotations = {HOSTNAME: hostname} if hostname else {}
    claim = bench.claim(name, pool, finalizers=[RELEASE_ADDRESS], annotations=annotations)
    spec = {"claimRef": {"name": name}, "poolRef": claim["spec"]["poolRef"], "address": address, "prefix": 24}
    metadata = {"name": name, "finalizers": [PROTECT_ADDRESS]}
    bench.kube.create(
        {"apiVersion": claim["apiVersion"], "kind": "IPAddress", "metadata": metadata, "spec": spec}
    )


def test_record_is_named_after_the_claim_and_stays_out_of_dns(bench, grid):
    bench.start()
    held = bench.faults.hang(writes_only=True, times=1)
    bench.claim("web")
    eventually(lambda: held.struck)
    assert bench.object(IPAddressClaim, "web")["metadata"]["annotations"][HOSTNAME] == "web"
    held.lift()
    assert bench.served("web")["address"] == "192.0.2.1"
    assert grid.host("web")["configure_for_dns"] is False
    assert grid.host("web")["comment"].endswith("=192.0.2.1")


def test_claims_of_one_machine_share_its_record_and_each_releases_its_own(bench, grid, kube):
    chain = owners_to_machine(kube, "node-1", 5)
    for name, pool in [("a", "zoned"), ("b", "zoned"), ("c", "zoned6")]:
        bench.claim(name, pool, ownerReferences=chain)
    bench.start()
    a, b, c = (bench.served(name)["address"] for name in "abc")
    assert ({a, b}, c) == ({"192.0.2.1", "192.0.2.2"}, "2001:db8::1")
    record = grid.host("node-1.example.com")
    assert (record["configure_for_dns"], record["view"]) == (True, "default")
    record["comment"] = f"rack 4 {record['comment']}"
    record["ipv6addrs"][0]["duid"] = "00:01"
    bench.release("a")
    record = grid.host("node-1.example.com")
    assert addresses_of(record) == [b, c]
    assert record["comment"].startswith("rack 4 ") and record["ipv6addrs"][0]["duid"] == "00:01"
    bench.release("b")
    bench.release("c")
    assert grid.hosts == {}


def test_claim_without_a_usable_name_says_so_and_can_be_deleted(bench, grid, kube):
    bench.claim("ownerless", "zoned")
    bench.claim("remote", "zoned", ownerReferences=owners_to_machine(kube, "node-1", 6))
    bench.claim("elsewhere", "zoned", annotations={HOSTNAME: "a.notexample.com"})
    bench.start()
    bench.claim_is("ownerless", "AllocationFailed", "no Machine", HOSTNAME)
    bench.claim_is("remote", "AllocationFailed", "within 5 steps")
    bench.claim_is("elsewhere", "AllocationFailed", "not a name in zone example.com")
    for name in ("ownerless", "remote", "elsewhere"):
        bench.release(name)
    assert bench.faults.writes == []


def test_equal_claim_names_in_two_namespaces_get_addresses_of_their_own(
    bench, grid, infoblox, control_plane, run_controllers
):
    other = Bench(infoblox, Kube(control_plane, f"{bench.kube.namespace}-2"), run_controllers)
    other.kube.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": other.kube.namespace}})
    pool = bench.object(InfobloxIPPool, "pool")
    other.kube.create(pool | {"metadata": {"name": "pool"}})
    bench.start()
    other.start(namespace=other.kube.namespace)
    assert [bench.allocate("web"), other.allocate("web")] == ["192.0.2.1", "192.0.2.2"]
    bench.release("web")
    bench.holds(LAN, "192.0.2.2")


def test_strangers_record_is_left_alone_until_its_comment_gives_the_claim_an_address(bench, grid):
    record = grid.add_host("web", "192.0.2.9", "192.0.2.10")
    bench.start()
    bench.claim("web")
    message = bench.claim_is("web", "AllocationFailed", "host record web exists")["message"]
    assert bench.faults.writes == []
    record["comment"] = re.search(r"tenure:\w+=", message)[0] + "192.0.2.10"
    bench.wake("web")
    assert bench.served("web")["address"] == "192.0.2.10"
    bench.release("web")
    bench.holds(LAN, "192.0.2.9")


def test_record_with_a_full_comment_takes_no_unmarked_address(bench, grid):
    bench.start()
    first = bench.allocate("a")
    grid.host("a")["comment"] += " " + "x" * 200
    bench.claim("b", annotations={HOSTNAME: "a"})
    bench.claim_is("b", "AllocationFailed", "no room")
    bench.release("b")
    bench.holds(LAN, first)


def test_change_that_may_still_land_keeps_other_claims_off_the_record(bench, grid):
    bench.start()
    bench.allocate("a")
    bench.faults.answer(504, "gateway timeout", writes_only=True, times=1)
    bench.claim("b", annotations={HOSTNAME: "a"})
    bench.claim_is("b", None, "may still take effect")
    writes = bench.faults.writes
    bench.kube.delete(IPAddressClaim, "a")
    bench.claim("c", annotations={HOSTNAME: "a"})
    bench.claim_is("a", "RecordBusy")
    bench.claim_is("c", "AllocationFailed", "got no answer")
    bench.release("c")
    assert bench.faults.writes == writes
    assert bench.allocate("d") == "192.0.2.2"


def test_release_finds_a_renamed_record_in_the_view_that_was_recorded(bench, grid, infoblox):
    bench.start()
    bench.allocate("a")
    grid.change(grid.host("a")["_ref"], {"name": "renamed"})
    grid.add_network(LAN, "lab")
    infoblox.apply_pool("pool", [{"cidr": LAN}], networkView="lab")
    bench.allocate("b")
    bench.release("a")
    assert (grid.addresses("default"), grid.addresses("lab")) == ([], ["192.0.2.1"])


def test_release_follows_the_mark_into_a_renamed_view_and_spares_another_views_record(bench, grid, infoblox):
    grid.add_network(LAN, "lab")
    infoblox.apply_pool("pool", [{"cidr": LAN}], networkView="lab")
    grid.add_host("a", "192.0.2.1")
    bench.start()
    assert [bench.allocate("a"), bench.allocate("b")] == ["192.0.2.1", "192.0.2.2"]
    grid.rename_view("lab", "staging")
    bench.release("a")
    assert (grid.addresses("staging"), grid.addresses("default")) == (["192.0.2.2"], ["192.0.2.1"])
    grid.remove_address("192.0.2.2")
    bench.stop()
    bench.start(time_scale=0.01)
    bench.claim_is("b", "AllocationFailed", "does not show whether 192.0.2.2 is free")


def test_another_installation_that_takes_a_claim_over_replaces_its_mark(bench, grid):
    bench.start(installation="old")
    bench.allocate("a")
    bench.stop()
    old, claim = grid.host("a")["comment"], bench.object(IPAddressClaim, "a")
    bench.remove_by_force(IPAddressClaim, "a")
    bench.kube.create(as_restored(claim, "annotations", "finalizers"))
    bench.start(installation="new", take_over=True)
    eventually(lambda: grid.host("a")["comment"] != old)
    assert re.fullmatch(r"tenure:\w+=192\.0\.2\.1", grid.host("a")["comment"])
    bench.release("a")
    assert grid.hosts == {}


def test_prefix_that_someone_delegated_on_a_record_outlives_its_claims(bench, grid):
    bench.start()
    bench.allocate("a")
    prefix = {"ipv6prefix": "2001:db8:1::", "ipv6prefix_bits": 64}
    grid.change(grid.host("a")["_ref"], {"ipv6addrs": [prefix]})
    bench.allocate("b", annotations={HOSTNAME: "a"})
    bench.release("a")
    bench.release("b")
    assert (grid.addresses(), grid.host("a")["ipv6addrs"]) == ([], [prefix | {"host": "a"}])


def test_write_that_is_only_queued_is_reported_and_not_repeated(bench, grid, infoblox):
    infoblox.wapi.queued = []
    bench.start()
    bench.claim("a")
    # The next reconcile replaces the cause in the condition at once, so only the event keeps it.
    wait_for_event(bench.kube, "a", "approval workflows")
    bench.claim_is("a", "AllocationFailed", "may still take effect")
    infoblox.wapi.queued, queued = None, infoblox.wapi.queued
    bench.allocate("witness")
    assert (queued, grid.host("a")) == (["POST"], None)


def test_password_is_sent_once_a_session_and_a_wrong_one_is_not_hammered(bench, grid, infoblox):
    wapi = infoblox.wapi
    bench.start()
    bench.allocate("a")
    before = wapi.logins
    bench.allocate("b")
    assert wapi.logins == before
    wapi.sessions.clear()
    bench.release("b")
    assert wapi.logins > before

    wapi.password, before = "rotated", wapi.logins
    wapi.sessions.clear()
    for _ in range(20):
        bench.wake("a")
        bench.claim_is("a", "AllocationFailed", "401")
    assert wapi.logins - before < 5
    infoblox.apply_secret(username=wapi.username, password="rotated")
    bench.served("a")


def test_release_waits_for_a_missing_secret_or_instance_and_refuses_another_grid(
    bench, grid, infoblox, new_backend
):
    bench.start()
    bench.allocate("a")
    bench.kube.delete("Secret", infoblox.name)
    bench.kube.delete(IPAddressClaim, "a")
    bench.claim_is("a", None, f"Secret {bench.kube.namespace}/{infoblox.name}", "does not exist")
    bench.kube.delete(InfobloxInstance, infoblox.name)
    bench.claim_is("a", None, f"InfobloxInstance {infoblox.name} does not exist")
    infoblox.apply_login()
    infoblox.apply_instance(port=str(new_backend().wapi.port))
    bench.claim_is("a", "AccountChanged")
    infoblox.apply_instance()
    bench.gone("a")
    assert grid.hosts == {}


def test_claim_follows_a_grid_to_a_new_address_once_its_ledger_says_so(bench, grid, infoblox, new_backend):
    bench.start()
    bench.allocate("a")
    moved = new_backend()
    moved.wapi.grid = grid
    moved.apply_login()
    infoblox.apply_instance(**bench.object(InfobloxInstance, moved.name)["spec"])
    bench.claim_is("a", "AllocationFailed", "is in account")
    ledger = bench.object(IPAddressClaim, "a")["metadata"]["annotations"]["tenure.dev/ledger"]
    ledger = ledger.replace(f"127.0.0.1:{infoblox.wapi.port}", f"127.0.0.1:{moved.wapi.port}")
    bench.kube.patch(IPAddressClaim, "a", {"metadata": {"annotations": {"tenure.dev/ledger": ledger}}})
    bench.served("a")
    bench.release("a")
    assert grid.hosts == {}


def test_upstream_claims_keep_their_addresses_and_release_only_those(bench, grid):
    grid.add_host("node-1.example.com", "192.0.2.7", "192.0.2.8", "192.0.2.9", configure_for_dns=True)
    served_upstream(bench, "a", "192.0.2.7", "zoned", "node-1.example.com")
    served_upstream(bench, "nameless", "192.0.2.8", "zoned")
    bench.start()
    assert [bench.served(name)["address"] for name in ("a", "nameless")] == ["192.0.2.7", "192.0.2.8"]
    assert grid.host("node-1.example.com")["comment"].count("tenure:") == 2
    bench.release("a")
    bench.release("nameless")
    bench.holds(LAN, "192.0.2.9")


def test_upstream_claims_that_were_already_deleting_finish(bench, grid):
    grid.add_host("served", "192.0.2.7")
    grid.add_host("never-served", "192.0.2.8")
    served_upstream(bench, "served", "192.0.2.7", hostname="served")
    served_upstream(bench, "released", "192.0.2.9", hostname="released")
    bench.claim("never-served", finalizers=[RELEASE_ADDRESS], annotations={HOSTNAME: "never-served"})
    bench.claim("poolless", "nosuch", finalizers=[RELEASE_ADDRESS])
    names = ["served", "released", "never-served", "poolless"]
    for name in names:
        bench.kube.delete(IPAddressClaim, name)
    bench.start()
    for name in names:
        bench.gone(name)
    bench.holds(LAN, "192.0.2.8")
    eventually(lambda: any("host record never-served" in e["message"] for e in bench.kube.list("events")))


def test_upstream_claim_whose_pool_is_gone_waits_for_it(bench, grid, infoblox):
    grid.add_host("a", "192.0.2.7")
    served_upstream(bench, "a", "192.0.2.7", "lost", "a")
    bench.kube.delete(IPAddressClaim, "a")
    bench.start()
    bench.claim_is("a", "PoolNotReady", "lost does not exist")
    infoblox.apply_pool("lost", [{"cidr": LAN6}])
    bench.gone("a")
    assert grid.hosts == {}


def test_upstream_claim_restored_without_its_finalizer_keeps_its_address(bench, grid):
    grid.add_host("a", "192.0.2.7")
    served_upstream(bench, "a", "192.0.2.7")
    for kind in (IPAddressClaim, IPAddress):
        bench.kube.patch(kind, "a", {"metadata": {"finalizers": None}})
    bench.start()
    assert bench.served("a")["address"] == "192.0.2.7"
    bench.release("a")
    assert grid.hosts == {}


def test_address_that_upstream_gave_to_two_claims_has_one_owner(bench, grid):
    grid.add_host("shared", "192.0.2.7")
    served_upstream(bench, "a", "192.0.2.7", hostname="shared")
    bench.start()
    bench.served("a")
    bench.stop()
    served_upstream(bench, "b", "192.0.2.7", hostname="shared")
    bench.start()
    bench.claim_is("b", "AllocationFailed", "192.0.2.7")
    bench.release("b")
    bench.holds(LAN, "192.0.2.7")


def test_upstream_address_now_on_a_strangers_record_is_not_taken_over(bench, grid):
    grid.add_host("printer", "192.0.2.7")
    served_upstream(bench, "a", "192.0.2.7", hostname="a")
    bench.kube.delete(IPAddressClaim, "a")
    bench.start()
    bench.claim_is("a", None, "is on host record printer")
    assert bench.faults.writes == []
    bench.kube.patch(
        IPAddressClaim, "a", {"metadata": {"annotations": {"tenure.dev/deletion-policy": "retain"}}}
    )
    bench.gone("a")
    bench.holds(LAN, "192.0.2.7")


def test_command_survives_a_kill_between_the_allocation_and_its_record(bench, grid, kube, tenure_run):
    kube.install_crds("ipam")
    process = tenure_run("ipam")
    held = bench.faults.hold_reply()
    bench.claim("a")
    eventually(lambda: grid.hosts)
    process.kill()
    held.lift()
    kube.delete(IPAddressClaim, "a")
    process.start()
    bench.gone("a")
    assert grid.hosts == {}
    assert bench.backend.secret not in process.log.read_text()


def test_a_new_claim_and_a_deletion_go_as_planned(bench, proxy):
    plan_a_new_claim_and_a_deletion(bench, proxy)


def test_a_switch_from_upstream_goes_as_planned(bench, grid, proxy):
    grid.add_host("a", "192.0.2.7")
    grid.add_host("going", "192.0.2.8")
    served_upstream(bench, "a", "192.0.2.7", hostname="a")
    served_upstream(bench, "going", "192.0.2.8", hostname="going")
    bench.kube.delete(IPAddressClaim, "going")
    plan = plan_claims(bench, proxy)
    assert plan.unknown == []
    assert [each for each in actions(plan) if "192" in each] == [
        "adopt address 192.0.2.7",
        "adopt address 192.0.2.8",
        "delete address 192.0.2.8",
    ]
    bench.start()
    assert bench.served("a")["address"] == "192.0.2.7" and "tenure:" in grid.host("a")["comment"]
    bench.gone("going")
    bench.holds(LAN, "192.0.2.7")
