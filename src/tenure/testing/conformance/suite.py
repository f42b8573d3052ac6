"""The conformance tests. Timers run at full length unless a test says otherwise, so no poll hides a fault."""

from __future__ import annotations

import json
from collections.abc import Callable

import pytest

from tenure.clusterctl import BLOCK_MOVE
from tenure.controllers.capi.cluster import PAUSED, Cluster
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.lifecycle.ledger.annotation import LEDGER
from tenure.testing.background import Running
from tenure.testing.conformance.bench import Backend, Bench
from tenure.testing.kube import Kube
from tenure.testing.waiting import eventually

_FAST = 0.02


class ProviderConformance:
    """Subclass it as `Test...`, beside a fixture `new_backend`: a function that gives a new `Backend`."""

    @pytest.fixture
    def bench(
        self, new_backend: Callable[[], Backend], kube: Kube, run_controllers: Callable[..., Running]
    ) -> Bench:
        """A new backend, with a client and a way to run its provider in the test's namespace."""
        return Bench(new_backend(), kube, run_controllers)

    @pytest.mark.parametrize("version", [4, 6])
    def test_claim_gets_an_address_that_is_not_the_gateway_and_gives_it_back(
        self, bench: Bench, version: int
    ) -> None:
        cidr, (first, gateway, third, *_) = bench.network(version=version)
        bench.backend.apply_login()
        bench.backend.apply_pool("pool", [{"cidr": cidr, "gateway": gateway}])
        bench.start()
        assert [bench.allocate("a"), bench.allocate("b")] == [first, third]
        spec = bench.served("b")
        assert (spec["prefix"], spec["gateway"]) == (int(cidr.partition("/")[2]), gateway)
        bench.release("a")
        bench.holds(cidr, third)
        bench.release("b")
        bench.holds(cidr)

    def test_claims_made_at_once_share_nothing_and_the_last_waits_for_a_release(self, bench: Bench) -> None:
        cidr, (gateway, stranger, *free) = bench.network()
        bench.backend.take(stranger)
        bench.backend.apply_login()
        bench.backend.apply_pool("pool", [{"cidr": cidr, "gateway": gateway}])
        for name in "abcd":
            bench.claim(name)
        bench.start()
        given = [bench.served(name)["address"] for name in "abcd"]
        assert sorted(given) == sorted(free)
        bench.claim("late")
        bench.claim_is("late", "PoolExhausted")
        bench.release("a")
        assert bench.served("late")["address"] == given[0]
        bench.holds(cidr, stranger, *free)

    def test_claim_stays_in_the_second_subnet_when_the_first_gains_room(self, bench: Bench) -> None:
        (small, taken), (large, (spare, *_)) = bench.network(2), bench.network()
        for address in taken:
            bench.backend.take(address)
        bench.backend.apply_login()
        bench.backend.apply_pool("pool", [{"cidr": small}, {"cidr": large}])
        bench.start()
        assert bench.allocate("a") == spare
        assert bench.served("a")["prefix"] == 29
        bench.backend.free(taken[0])
        writes = bench.faults.writes
        _reconsider(bench, "a")
        assert bench.faults.writes == writes
        bench.holds(small, taken[1])

    def test_error_in_the_first_subnet_is_not_taken_for_a_full_one(self, bench: Bench) -> None:
        (first, (expected, *_)), (second, _) = bench.network(), bench.network()
        bench.backend.apply_login()
        bench.backend.apply_pool("pool", [{"cidr": first}, {"cidr": second}])
        fault = bench.faults.answer(503, "busy", writes_only=True, times=1)
        bench.start(time_scale=_FAST)
        assert (bench.allocate("a"), fault.struck) == (expected, 1)
        bench.holds(second)

    def test_release_needs_neither_the_pool_nor_the_cluster(self, bench: Bench) -> None:
        cidr, _ = bench.serve()
        cluster = {"apiVersion": Cluster.__kind__.api_version, "kind": "Cluster", "metadata": {"name": "c"}}
        bench.kube.create({**cluster, "spec": {"paused": False}})
        bench.claim("a", cluster="c")
        bench.served("a")
        bench.kube.delete(Cluster, "c")
        bench.remove_by_force(bench.backend.pool_kind, "pool")
        bench.release("a")
        bench.holds(cidr)

    def test_release_goes_by_what_was_recorded_after_the_pool_has_changed(self, bench: Bench) -> None:
        old, _ = bench.serve()
        address = bench.allocate("a")
        new, (first, *_) = bench.network()
        bench.backend.apply_pool("pool", [{"cidr": new}])
        _reconsider(bench, "a")
        assert (bench.served("a")["address"], bench.allocate("b")) == (address, first)
        bench.release("a")
        bench.holds(old)

    @pytest.mark.parametrize(
        ("status", "writes_only"), [(500, True), (401, False), (404, False), (404, True)]
    )
    def test_failed_release_keeps_the_claim_and_shows_the_answer(
        self, bench: Bench, status: int, writes_only: bool
    ) -> None:
        cidr, _ = bench.serve()
        address = bench.allocate("a")
        fault = bench.faults.answer(status, "<h1>the front end says no</h1>", writes_only=writes_only)
        bench.kube.delete(IPAddressClaim, "a")
        assert bench.claim_is("a", None, str(status), "the front end says no")["status"] == "False"
        assert bench.object(IPAddress, "a")["spec"]["address"] == address
        bench.holds(cidr, address)
        fault.lift()
        bench.gone("a")
        bench.holds(cidr)

    def test_wrong_credentials_hold_up_a_release_but_not_a_claim_that_has_nothing(self, bench: Bench) -> None:
        cidr, _ = bench.serve()
        bench.allocate("a")
        bench.backend.apply_login(valid=False)
        assert bench.pool_is("AuthenticationFailed")["status"] == "False"
        bench.claim("b")
        bench.claim_is("b", "PoolNotReady")
        bench.release("b")
        bench.kube.delete(IPAddressClaim, "a")
        bench.claim_is("a", "ReleaseFailed")
        shown = [bench.kube.list(kind) for kind in (IPAddressClaim, bench.backend.pool_kind)]
        assert bench.backend.secret not in json.dumps([shown, bench.kube.list("events")])
        bench.backend.apply_login()
        bench.gone("a")
        bench.holds(cidr)

    def test_claim_waits_out_missing_credentials_an_outage_and_a_pause(self, bench: Bench) -> None:
        cidr, (first, *_) = bench.network()
        bench.backend.apply_pool("pool", [{"cidr": cidr}])
        bench.start()
        bench.pool_is("AuthenticationFailed", "does not exist")
        bench.claim("a")
        bench.claim_is("a", "PoolNotReady", "does not exist")
        outage = bench.faults.answer(503, "down for a moment")
        bench.backend.apply_login()
        assert "NotFound" not in bench.pool_is(None, "503", "down for a moment")["reason"]
        bench.kube.patch(bench.backend.pool_kind, "pool", {"metadata": {"annotations": {PAUSED: ""}}})
        bench.claim_is("a", "PoolNotReady", "paused")
        outage.lift()
        bench.kube.patch(bench.backend.pool_kind, "pool", {"metadata": {"annotations": {PAUSED: None}}})
        assert bench.served("a")["address"] == first

    def test_address_freed_by_hand_is_taken_again(self, bench: Bench) -> None:
        cidr, (first, second, *_) = bench.serve(time_scale=_FAST)
        bench.backend.take(first)
        assert bench.allocate("a") == second
        bench.backend.free(first)
        bench.backend.free(second)
        bench.wake("a")
        eventually(lambda: bench.backend.addresses(cidr) == [second])
        bench.release("a")
        bench.holds(cidr)

    def test_address_lost_to_a_stranger_is_reported_and_left_to_them(self, bench: Bench) -> None:
        cidr, _ = bench.serve()
        address = bench.allocate("a")
        bench.stop()
        bench.backend.free(address)
        bench.backend.take(address)
        bench.start(time_scale=_FAST)
        bench.claim_is("a", "AllocationFailed", address)
        bench.release("a")
        bench.holds(cidr, address)

    def test_lost_reply_takes_no_second_address(self, bench: Bench) -> None:
        cidr, (first, *_) = bench.serve()
        fault = bench.faults.lose_reply()
        assert (bench.allocate("a"), fault.struck) == (first, 1)
        bench.holds(cidr, first)

    @pytest.mark.parametrize("deleted", [False, True])
    def test_allocation_that_lands_after_a_restart_is_found(self, bench: Bench, deleted: bool) -> None:
        cidr, (first, *_) = bench.serve()
        late = bench.faults.hang(writes_only=True, times=1)
        bench.claim("a")
        eventually(lambda: late.struck)
        bench.stop()
        if deleted:
            bench.kube.delete(IPAddressClaim, "a")
        bench.start()
        bench.claim_is("a", None, "may still take effect")
        late.lift()
        eventually(lambda: late.finished)
        if not deleted:
            assert bench.served("a")["address"] == first
            bench.holds(cidr, first)
            bench.kube.delete(IPAddressClaim, "a")
        bench.gone("a")
        bench.holds(cidr)

    def test_hung_backend_times_out_and_holds_up_no_other(
        self, bench: Bench, new_backend: Callable[[], Backend]
    ) -> None:
        cidr, addresses = bench.serve(workers=1)
        other = new_backend()
        other.add_network("10.255.0.0/29")
        other.apply_login()
        other.apply_pool("other", [{"cidr": "10.255.0.0/29"}])
        hang = bench.faults.hang()
        # One after the other, their timeouts would outlast the wait for the other backend's claim.
        for name in "abcd":
            bench.claim(name)
        eventually(lambda: hang.struck)
        assert bench.allocate("elsewhere", "other") == "10.255.0.1"
        bench.stop()
        bench.start(time_scale=_FAST)
        bench.claim_is("a", None, "answer within")
        bench.stop()
        hang.lift()
        bench.start()
        assert sorted(bench.served(name)["address"] for name in "abcd") == sorted(addresses[:4])
        bench.holds(cidr, *addresses[:4])

    def test_claim_that_has_lost_its_ledger_finds_its_address_again(self, bench: Bench) -> None:
        cidr, _ = bench.serve()
        address = bench.allocate("a")
        bench.kube.patch(IPAddressClaim, "a", {"metadata": {"annotations": {LEDGER: None}}})
        eventually(lambda: LEDGER in bench.object(IPAddressClaim, "a")["metadata"].get("annotations", ()))
        bench.holds(cidr, address)
        bench.release("a")
        bench.holds(cidr)

    def test_copy_of_a_claim_neither_shares_nor_frees_its_address(self, bench: Bench) -> None:
        cidr, (first, second, *_) = bench.serve()
        bench.allocate("a")
        original = bench.object(IPAddressClaim, "a")["metadata"]
        assert (
            bench.allocate("b", annotations=original["annotations"], finalizers=original["finalizers"])
            == second
        )
        bench.release("b")
        bench.holds(cidr, first)

    def test_moved_claim_keeps_its_address_and_releases_it_from_its_new_cluster(self, bench: Bench) -> None:
        cidr, _ = bench.serve()
        address = bench.allocate("a")
        held = bench.served("a")
        # clusterctl pauses first, and copies an object only once it no longer blocks the move.
        bench.kube.patch(IPAddressClaim, "a", {"metadata": {"annotations": {PAUSED: ""}}})
        eventually(lambda: BLOCK_MOVE not in bench.object(IPAddressClaim, "a")["metadata"]["annotations"])
        claim = bench.object(IPAddressClaim, "a")["metadata"]
        del claim["annotations"][PAUSED]
        moving = {"metadata": {"annotations": {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}}}
        for kind in (IPAddress, IPAddressClaim):
            bench.kube.patch(kind, "a", moving)
            bench.remove_by_force(kind, "a")
        bench.stop()
        bench.holds(cidr, address)
        bench.claim("a", annotations=claim["annotations"], finalizers=claim["finalizers"])
        header = {"apiVersion": IPAddress.__kind__.api_version, "kind": "IPAddress"}
        bench.kube.create({**header, "metadata": {"name": "a"}, "spec": held})
        bench.start(installation="another-cluster")
        assert bench.served("a") == held
        bench.holds(cidr, address)
        bench.release("a")
        bench.holds(cidr)

    def test_address_of_a_claim_removed_by_force_is_released_before_its_pool_goes(self, bench: Bench) -> None:
        cidr, _ = bench.serve()
        address = bench.allocate("a")
        bench.kube.delete(bench.backend.pool_kind, "pool")
        bench.pool_is("InUse", "IPAddressClaim")
        bench.stop()
        bench.remove_by_force(IPAddressClaim, "a")
        bench.start()
        bench.pool_is("InUse", f"IPAddress {bench.kube.namespace}/a")
        bench.holds(cidr, address)
        bench.kube.delete(IPAddress, "a")
        eventually(lambda: bench.kube.get(bench.backend.pool_kind, "pool") is None)
        bench.gone("a")
        bench.holds(cidr)


def _reconsider(bench: Bench, name: str) -> None:
    """Returns once a new process has been through a whole reconcile of the claim."""
    bench.stop()
    bench.kube.patch(IPAddressClaim, name, {"status": {"conditions": None}}, status=True)
    bench.start()
    bench.served(name)
