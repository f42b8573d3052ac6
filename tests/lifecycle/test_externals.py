"""The life of an external resource: identities, waits, drift and ordered teardown."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tenure import ConfigMap, Present, Secret, controller
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.gadgets import Gadget, gadget
from tests.support.objects import (
    annotate,
    condition,
    event_notes,
    finalizers,
    set_finalizers,
    wait_for_event,
    wait_until_gone,
)
from tests.support.store import Store
from tests.support.widgets import NamedThings, TaggedThings, Widget, widgets


@pytest.fixture
def start(shop, run_controllers):
    return lambda time_scale=0.01, **settings: run_controllers(widgets, time_scale=time_scale, **settings)


def test_finalizer_ledger_and_guard_are_stored_before_the_create_is_sent(shop, start):
    start(time_scale=1)
    create = shop.store.faults.hang(writes_only=True)
    shop.create()
    eventually(lambda: create.struck)
    [entry] = shop.ledger()["entries"]
    assert finalizers(shop.get()) == ["tenure.dev/widget"]
    assert (entry["state"]["attempt"]["pending"], entry["account"]) == (1, "acme")
    assert finalizers(shop.kube.get(Secret, "login"))[0].startswith("in-use.tenure.dev/widget")
    create.lift()


def test_nothing_is_created_while_the_ledger_cannot_be_stored(shop, proxy):
    refusal = proxy.answer("PATCH", "/widgets/w$", 500, times=None)
    with Running([widgets], proxy.kubeconfig, Settings(namespace=shop.kube.namespace, time_scale=0.01)):
        shop.create()
        eventually(lambda: len(refusal.hits) > 4)
        assert shop.store.faults.writes == []
        refusal.release()
        shop.wait_until_consistent(1)


def test_settled_object_causes_no_write_even_after_a_restart(shop, proxy):
    settings = Settings(namespace=shop.kube.namespace, time_scale=0.001)
    with Running([widgets], proxy.kubeconfig, settings):
        shop.ready(steps=("child:a", "main", "child:b", "second"))
    writes, requests = len(proxy.writes()), len(shop.store.faults.requests)
    with Running([widgets], proxy.kubeconfig, settings):
        eventually(lambda: len(shop.store.faults.requests) >= requests + 12)
    assert proxy.writes()[writes:] == []
    assert len(shop.store.faults.writes) == 2


@pytest.mark.parametrize("stateful", [False, True])
def test_writes_to_an_object_over_its_life_and_a_restart(shop, proxy, monkeypatch, stateful):
    monkeypatch.setattr(TaggedThings, "stateful", stateful)
    settings = Settings(namespace=shop.kube.namespace)
    with Running([widgets], proxy.kubeconfig, settings):
        shop.ready()
    requests = len(shop.store.faults.requests)
    with Running([widgets], proxy.kubeconfig, settings) as running:
        eventually(lambda: len(shop.store.faults.requests) > requests and running.manager.idle)
        assert 'tenure_open_create_attempts{controller="widget"} 0.0' in running.manager.metrics().decode()
        shop.kube.delete(Widget, "w")
        wait_until_gone(shop.kube, Widget, "w")
    assert sum("/widgets/w" in str(write) for write in proxy.writes()) == 4
    shop.wait_until_consistent(0)


@pytest.mark.parametrize("stateful", [False, True])
def test_id_is_stored_by_the_next_slots_write_or_before_the_status(shop, proxy, monkeypatch, stateful):
    monkeypatch.setattr(TaggedThings, "stateful", stateful)
    with Running([widgets], proxy.kubeconfig, Settings(namespace=shop.kube.namespace)):
        shop.ready(steps=("main", "second"))
    assert [write.path.rpartition("/")[2] for write in proxy.writes("/widgets/w")] == [
        "w",
        "w",
        "w",
        "status",
    ]
    assert {state["id"] for state in shop.states()} == set(shop.store.things)


def test_id_that_lost_the_race_for_its_write_still_tells_the_resource_from_a_clone(shop, proxy):
    reply = shop.store.faults.hold_reply(times=1)
    with Running([widgets], proxy.kubeconfig, Settings(namespace=shop.kube.namespace)):
        shop.create()
        [ours] = eventually(lambda: list(shop.store.things))
        assert "id" not in shop.states()[0]
        clone = shop.clone(ours, "a-clone")
        shop.kube.delete(Widget, "w")
        reply.lift()
        wait_until_gone(shop.kube, Widget, "w")
    assert list(shop.store.things) == [clone]


def test_restart_serves_changed_and_deleting_objects_at_once_and_the_rest_at_a_bounded_rate(shop, start):
    with start():
        ids = {name: shop.ready(name) for name in ("a", "b", "c", "y", "z")}
    shop.change("y", size=2)
    shop.kube.delete(Widget, "z")
    for name in "abc":
        shop.store.things[ids[name]]["size"] = 9
    start(time_scale=1, startup_rate=0.001)
    shop.ready("new")
    wait_until_gone(shop.kube, Widget, "z")
    eventually(lambda: shop.store.things[ids["y"]]["size"] == 2)
    assert [shop.store.things[ids[name]]["size"] for name in "abc"].count(9) >= 2
    shop.change("c", size=3)
    eventually(lambda: shop.store.things[ids["c"]]["size"] == 3)


@pytest.mark.parametrize("identity", ["tagged", "named", "idempotent"])
def test_lost_reply_makes_no_second_resource(shop, start, identity):
    start(time_scale=1)
    shop.store.faults.lose_reply()
    shop.ready(identity=identity)
    shop.wait_until_consistent(1)
    assert len(shop.store.created) == 1


@pytest.mark.parametrize(("identity", "sent_again_at_once"), [("tagged", 0), ("named", 1), ("idempotent", 1)])
def test_window_is_waited_out_only_where_a_second_create_could_duplicate(
    shop, start, identity, sent_again_at_once
):
    start(time_scale=1)
    shop.store.faults.answer(504, "timeout", writes_only=True, times=1)
    shop.create(identity=identity)
    shop.says("Ready" if sent_again_at_once else "OutcomeUnknown")
    assert len(shop.store.faults.writes) == 1 + sent_again_at_once


def test_wait_for_an_unanswered_create_shows_its_error_also_during_deletion(shop, start):
    start(time_scale=1)
    shop.store.faults.answer(504, "the disks are full", writes_only=True, times=1)
    shop.create()
    shop.says("OutcomeUnknown", "the disks are full")
    shop.kube.delete(Widget, "w")
    eventually(lambda: shop.kube.get(Widget, "w")["status"]["observedGeneration"] == 2)
    shop.says("OutcomeUnknown", "the disks are full")


def test_create_that_never_landed_is_sent_again_after_the_window(shop, start):
    start()
    shop.store.faults.answer(504, "timeout", writes_only=True, times=1)
    shop.ready()
    shop.wait_until_consistent(1)


def test_create_that_lands_after_its_window_is_deleted_as_a_duplicate(shop, start):
    start()
    late = shop.store.faults.answer(504, "timeout", writes_only=True, times=1)
    id = shop.ready()
    assert late.struck
    marker = shop.store.things[id]["marker"]
    double = shop.store.add(marker=marker)
    shop.change(size=2)
    eventually(lambda: shop.store.deleted == [double])
    shop.wait_until_consistent(1)
    # One unanswered create explains one double.
    copy = shop.store.add(marker=marker)
    shop.change(size=3)
    wait_for_event(shop.kube, "w", f"{copy} has our marker")
    assert shop.store.deleted == [double]


@pytest.mark.parametrize("landed", [False, True])
def test_unfindable_create_of_unknown_outcome_asks_a_person(shop, start, landed):
    start()
    if landed:
        shop.store.faults.lose_reply()
    else:
        shop.store.faults.answer(504, "timeout", writes_only=True, times=1)
    shop.create(identity="unfindable")
    message = condition(shop.says("OutcomeUnknown", "annotate"))["message"]
    assert len(shop.store.faults.writes) == 1
    key, token = re.search(r"(tenure.dev/outcome)=(\w+)=ID", message).groups()
    annotate(shop.kube, Widget, "w", {key: f"{token}={shop.store.created[0] if landed else 'none'}"})
    shop.wait_until_consistent(1)
    assert len(shop.store.created) == 1


def test_new_resource_that_reads_do_not_show_yet_is_neither_made_again_nor_forgotten(shop, start):
    start(time_scale=1)
    shop.store.unseen.add("thing-001")
    shop.create()
    assert shop.says("NotVisibleYet")["status"]["id"] == "thing-001"
    shop.kube.delete(Widget, "w")
    eventually(lambda: shop.says("NotVisibleYet")["status"]["observedGeneration"] == 2)
    shop.store.unseen.clear()
    shop.wait_until_clean()


def test_pending_resource_is_a_named_wait_that_shows_its_id_and_is_deleted_once(shop, start):
    start()
    shop.store.slow = True
    shop.create()
    id = shop.says("Busy", "is creating")["status"]["id"]
    shop.store.settle()
    shop.says("Ready")
    shop.store.slow = True
    shop.kube.delete(Widget, "w")
    shop.says("Busy", f"{id} is deleting")
    shop.store.settle()
    shop.wait_until_clean()
    assert shop.store.deleted == [id]


def test_drift_is_fixed_and_a_vanished_resource_made_again_with_a_warning(shop, start):
    start(time_scale=0.001)
    id = shop.ready(size=3)
    shop.store.things[id]["size"] = 7
    eventually(lambda: shop.store.things[id]["size"] == 3)
    del shop.store.things[id]
    eventually(lambda: len(shop.store.created) == 2)
    wait_for_event(shop.kube, "w", f"{id} has gone from the provider")
    shop.wait_until_consistent(1)


def test_teardown_goes_in_reverse_order_across_resources_and_children(shop, start):
    start()
    shop.ready(steps=("child:first", "network", "child:middle", "balancer"))
    network, balancer = shop.store.created
    set_finalizers(shop.kube, ConfigMap, "middle", ["example.com/hold"])
    shop.kube.delete(Widget, "w")
    shop.says("ChildDeleting", "example.com/hold")
    assert shop.store.deleted == [balancer]
    shop.store.locked = True
    set_finalizers(shop.kube, ConfigMap, "middle", None)
    shop.says("Failed", network)
    assert "deletionTimestamp" not in shop.kube.get(ConfigMap, "first")["metadata"]
    shop.store.locked = False
    shop.wait_until_clean()
    assert shop.kube.get(ConfigMap, "first") is None


def test_slot_is_torn_down_only_when_a_completed_pass_no_longer_asks_for_it(shop, start):
    start()
    shop.ready(steps=("main", "old"))
    old = shop.store.created[1]
    shop.store.full = True
    shop.change(steps=["main", "new"])
    shop.says("Refused")
    assert shop.store.deleted == []
    shop.store.full = False
    eventually(lambda: [entry["slot"] for entry in shop.ledger()["entries"]] == ["main", "new"])
    assert shop.store.deleted == [old]


def test_missing_secret_is_a_wait_that_its_appearance_ends(shop, start):
    start(time_scale=10)
    shop.create(login="later")
    assert not finalizers(shop.says("DependencyMissing", "later"))
    shop.log_in(name="later")
    shop.says("Ready")


def test_secret_that_a_provider_echoes_reaches_no_status_event_or_log(shop, tenure_run):
    process = tenure_run("tests.support.widgets")
    shop.log_in("wrong-but-secret")
    shop.create()
    widget = shop.says("Failed", "401: [redacted] is no token")
    notes = eventually(lambda: event_notes(shop.kube, "w"))
    assert "401" in process.log.read_text()
    assert "wrong-but-secret" not in f"{widget} {notes} {process.log.read_text()}"


def test_hung_backend_times_out_and_stops_no_other(shop, start):
    start(workers=2)
    with Store().serving() as hung:
        hung.faults.hang()
        shop.log_in(name="hung", url=hung.url)
        for i in range(20):
            shop.create(f"stalled-{i}", login="hung", region="south")
        shop.ready()
        shop.says("Failed", "no answer within", name="stalled-0")
        shop.delete_all()
        wait_until_gone(shop.kube, Widget)


def test_calls_to_one_backend_are_bounded(shop, start):
    for i in range(20):
        shop.create(f"w{i}")
    with Store().serving() as other:
        shop.log_in(name="other", url=other.url)
        hang = shop.store.faults.hang()
        start(time_scale=1)
        eventually(lambda: hang.struck >= 16)
        shop.ready(login="other", region="south")
        assert hang.struck == 16
        hang.lift()


def test_slot_asked_for_twice_says_what_to_do(shop, start):
    start()
    shop.create(steps=("main", "main"))
    shop.says("Failed", "asked for twice in one reconcile")


def test_create_waits_until_a_slow_recording_has_been_dated_again(shop, proxy):
    slow = proxy.hold("PATCH", "/widgets/w$")
    with Running([widgets], proxy.kubeconfig, Settings(namespace=shop.kube.namespace, time_scale=0.01)):
        create = shop.store.faults.hang(writes_only=True)
        shop.create()
        eventually(lambda: slow.hits)
        too_late = datetime.now(UTC) + timedelta(seconds=0.6)
        eventually(lambda: datetime.now(UTC) > too_late)
        slow.release()
        eventually(lambda: create.struck)
        [entry] = shop.ledger()["entries"]
        assert datetime.fromisoformat(entry["state"]["attempt"]["at"]) > too_late + timedelta(seconds=1)
        assert entry["state"]["attempt"]["pending"] == 1
        create.lift()
        shop.wait_until_consistent(1)


def test_resource_stays_until_the_last_user_of_its_object_has_gone(shop, run_controllers, gadgets):
    @controller(Gadget, uses=[Widget])
    async def user(gadget, ctx):
        await ctx.uses(Widget, "w")

    run_controllers(widgets, user, time_scale=0.01)
    id = shop.ready()
    shop.kube.create(gadget("g"))
    eventually(lambda: len(finalizers(shop.get())) == 2)
    shop.kube.delete(Widget, "w")
    shop.says("InUse", "in-use.tenure.dev/gadget")
    assert list(shop.store.things) == [id]
    shop.kube.delete(Gadget, "g")
    shop.wait_until_clean()


@pytest.mark.parametrize("lost", [False, True])
def test_create_that_shows_its_resource_is_read_back_only_after_a_lost_one(shop, start, monkeypatch, lost):
    calls, create, find = [], NamedThings.create, NamedThings.find

    async def showing(self, at, want):
        id = await create(self, at, want)
        calls.append("create")
        return Present(id, shop.store.things[id], marker=at.marker)

    async def counted(self, at):
        calls.append("find")
        return await find(self, at)

    def differences(self, at, want, found):
        calls.append("update")
        return []

    monkeypatch.setattr(NamedThings, "differences", differences)
    monkeypatch.setattr(NamedThings, "create", showing)
    monkeypatch.setattr(NamedThings, "find", counted)
    start(time_scale=1)
    if lost:
        shop.store.faults.answer(504, "timeout", writes_only=True, times=1)
    shop.ready(identity="named")
    assert calls[calls.index("create") + 1] == ("find" if lost else "update")
    shop.wait_until_consistent(1)
