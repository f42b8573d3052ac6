"""Rule 4: the ledger is untrusted input, losses are kept on record, and our delays are not the object's."""

import asyncio
import json
import tracemalloc
from datetime import datetime, timedelta

import pytest
from structlog.testing import capture_logs

from tenure import (
    Absent,
    ConfigMap,
    Driver,
    Meta,
    Model,
    Namespace,
    Owned,
    Paused,
    Present,
    Secret,
    Tagged,
    Throttled,
    controller,
)
from tenure.lifecycle.ledger.annotation import parse_ledger
from tenure.lifecycle.running import runner
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.gadgets import Gadget, gadget
from tests.support.objects import (
    annotate,
    as_restored,
    condition,
    event_notes,
    finalizers,
    remove_by_force,
    set_finalizers,
    wait_for_reason,
    wait_until_gone,
)
from tests.support.volumes import around, operator, volume
from tests.support.widgets import TaggedThings, Widget, WidgetStatus, site_of

LEDGER, BLOCK_MOVE = "tenure.dev/ledger", "clusterctl.cluster.x-k8s.io/block-move"


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets, **settings: run_controllers(
        *targets or [operator()], **{"time_scale": 0.01, **settings}
    )


def forge(shop, change):
    ledger = shop.ledger()
    change(ledger)
    annotate(shop.kube, Widget, "w", {LEDGER: json.dumps(ledger | {"revision": ledger["revision"] + 1})})


@pytest.mark.parametrize(
    "state", [{"is": "bound", "origin": "created"}, {"is": "observed"}, {"is": "adopting"}]
)
def test_forged_holder_and_id_give_no_read_of_anothers_resource(shop, start, state):
    async def publish(widget, ctx):
        status = await volume(widget, ctx)
        await ctx.owns(ConfigMap(metadata=Meta(name=widget.name), data={"read": status.id}))

    def point_at_theirs(ledger):
        ledger["holder"] = {"installation": "aaaaaaaaaa", "uid": "another"}
        ledger["entries"][0]["state"] = state | {"id": theirs}

    with start(operator(publish, owns=[ConfigMap])):
        shop.create("stranger")
        shop.create()
        shop.says("Ready", name="stranger")
        shop.says("Ready")
    theirs = shop.states("stranger")[0]["id"]
    forge(shop, point_at_theirs)
    start(operator(publish, owns=[ConfigMap]))
    eventually(lambda: condition(shop.get())["reason"] in ("NotFound", "HeldElsewhere"))
    assert shop.kube.get(ConfigMap, "w")["data"]["read"] != theirs


@pytest.mark.parametrize("forgery", ["a guard", "an entry's guard", "an unreadable ledger"])
def test_forged_ledger_holds_no_secret_of_another_namespace(shop, start, forgery):
    async def pause(widget, ctx):
        if LEDGER in widget.metadata.annotations and widget.namespace == tenant.kube.namespace:
            raise Paused("so that nothing tidies the ledger")

    tenant, theirs = shop.next_door(), ["", "Secret", shop.kube.namespace, "login"]
    start(operator(pause=pause, **around(shop)), namespace="")
    shop.ready()
    tenant.ready()
    if forgery == "an unreadable ledger":
        annotate(tenant.kube, Widget, "w", {LEDGER: json.dumps(theirs)})
    else:
        forge(
            tenant,
            lambda ledger: (ledger if forgery == "a guard" else ledger["entries"][0]).update(guards=[theirs]),
        )
    shop.kube.delete(Secret, "login")
    shop.delete()
    wait_until_gone(shop.kube, Secret, "login")


def test_user_in_another_namespace_holds_an_object_only_if_its_controller_asked_for_it(shop, start):
    @controller(Gadget, uses=[Widget], **around(shop))
    async def user(gadget, ctx):
        await ctx.uses(Widget, "w", namespace=shop.kube.namespace)

    honest = shop.next_door()
    forger = honest.next_door()
    start(operator(**around(shop)), user, namespace="")
    shop.ready()
    honest.kube.create(gadget("g"))
    ledger = wait_for_reason(honest.kube, Gadget, "g", "Ready")["metadata"]["annotations"][LEDGER]
    shop.kube.delete(Widget, "w")
    shop.says("InUse")
    forger.kube.create(gadget("g", {"annotations": {LEDGER: ledger}}, spare=True))
    wait_for_reason(forger.kube, Gadget, "g", "InvalidSpec")
    assert shop.store.deleted == []
    honest.kube.delete(Gadget, "g")
    shop.wait_until_clean()
    assert shop.kube.namespace + '"' in forger.kube.get(Gadget, "g")["metadata"]["annotations"][LEDGER]


def test_like_takes_memory_in_proportion_to_the_text(shop, start):
    start()
    shop.ready()
    ledger = shop.ledger()
    [first] = ledger["entries"]
    first["site"]["padding"] = list(range(15_000))
    small = {"marker": first["marker"], "policy": "delete", "state": {"is": "vacant"}, "like": 0}
    ledger["entries"] += [{"slot": str(i), **small} for i in range(500)]
    text = json.dumps(ledger, separators=(",", ":"))
    tracemalloc.start()
    try:
        assert len(parse_ledger(text).entries) == 501
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30 * len(text)
    annotate(shop.kube, Widget, "w", {LEDGER: text})
    eventually(lambda: len(shop.ledger()["entries"]) == 1)


@pytest.mark.parametrize("watched", [True, False])
def test_dependency_whose_guard_was_dropped_keeps_its_resource_for_its_user(shop, start, watched):
    @controller(Gadget, uses=[Widget])
    async def user(gadget, ctx):
        await ctx.uses(Widget, "w")

    running = start(operator(), user)
    shop.ready()
    shop.kube.create(gadget("g"))
    wait_for_reason(shop.kube, Gadget, "g", "Ready")
    # From now on the user's own reconciles do not get as far as putting the guard back.
    shop.kube.patch(Gadget, "g", {"spec": {"spare": True}})
    wait_for_reason(shop.kube, Gadget, "g", "InvalidSpec")
    if watched:
        shop.replace(as_restored(shop.get()))
        eventually(lambda: len(finalizers(shop.get())) == 2)
    else:
        running.stop()
        set_finalizers(shop.kube, Widget, "w", ["tenure.dev/widget"])
    shop.kube.delete(Widget, "w")
    if not watched:
        start(operator(), user)
    shop.says("InUse")
    assert shop.store.deleted == []
    shop.kube.delete(Gadget, "g")
    shop.wait_until_clean()


class Zones(Model):
    name: str = "a"
    zones: tuple[str, ...] = ()


@pytest.fixture
def disks():
    class Disks(Driver[Zones, None, None]):
        identity = Tagged(settles_within=0)

        async def find(self, at):
            return Present(at.marker, None, marker=at.marker) if at.marker in self.made else Absent()

        async def create(self, at, want):
            self.made.append(at.marker)
            return at.marker

        async def delete(self, at, found):
            self.made.remove(at.marker)

    Disks.made = []
    return Disks


@pytest.mark.parametrize(
    ("site", "policy", "reason"),
    [(Zones(), "Retain", "InvalidPolicy"), (Zones(name=1), "delete", "InvalidSite")],
)
def test_value_that_no_ledger_can_hold_is_refused_before_anything_is_made(
    shop, start, disks, site, policy, reason
):
    start(
        operator(lambda widget, ctx: ctx.external("main", disks, site, None, policy=policy), drivers=[disks])
    )
    shop.create()
    shop.says(reason)
    shop.delete()
    assert disks.made == []


def test_ledger_that_could_not_be_read_back_is_not_written(shop, start, disks):
    async def account(self, at):
        return 1234

    disks.account = account
    start(operator(lambda widget, ctx: ctx.external("main", disks, Zones(), None), drivers=[disks]))
    shop.create()
    shop.says("InvalidRecord", "account")
    shop.delete()
    assert disks.made == []


def test_list_in_a_sites_tuple_field_makes_one_resource(shop, start, disks):
    async def describe(widget, ctx):
        await ctx.external("main", disks, Zones(zones=["a"]), None, replace=True)

    start(operator(describe, drivers=[disks]))
    shop.create()
    for size in (2, 3, 4):
        shop.change(size=size)
        eventually(lambda size=size: shop.says("Ready")["status"]["observedGeneration"] == size)
    assert len(disks.made) == 1


def test_forced_finalizer_leaves_a_tombstone_and_the_same_name_gets_its_volume_back(shop, start):
    start()
    id, shop.store.locked = shop.ready(), True
    shop.kube.delete(Widget, "w")
    shop.says("Failed", "403")
    set_finalizers(shop.kube, Widget, "w", None)
    shop.warns("TeardownSkipped")
    assert list(shop.tombstones().values()) == [("forced", id)]
    assert shop.ready() == id


def test_lost_ledger_stays_on_record_in_the_new_one_and_in_a_tombstone(shop, start):
    with start():
        shop.ready()
    shop.replace(as_restored(shop.get()))
    start()
    eventually(lambda: finalizers(shop.get()) and shop.states()[0]["is"] == "bound" and shop.ledger()["loss"])
    shop.delete()
    stored = [
        json.loads(each["data"]["tombstone"])
        for each in shop.kube.list(ConfigMap, namespace="tenure-tombstones")
    ]
    assert sorted(each["why"] for each in stored if each["owner"][2] == shop.kube.namespace) == [
        "lost",
        "retained",
    ]


def test_remote_child_whose_owner_went_unseen_is_marked_until_the_owner_is_back(shop, start):
    async def describe(widget, ctx):
        await ctx.owns(ConfigMap(metadata=Meta(name="shared", namespace=other.kube.namespace)))

    def mark():
        return other.kube.get(ConfigMap, "shared")["metadata"]["annotations"].get("tenure.dev/owner-missing")

    other, remote = shop.next_door(), operator(describe, owns=[Owned(ConfigMap, anywhere=True)])
    with start(remote):
        shop.create()
        shop.says("Ready")
    remove_by_force(shop.kube, Widget, "w")
    start(remote)
    assert f"Widget {shop.kube.namespace}/w has gone" in eventually(mark)
    other.warns("OwnerMissing", "shared")
    shop.create()
    eventually(lambda: not mark())


async def pause(widget, ctx):
    if "paused" in widget.metadata.annotations:
        raise Paused("its Cluster is paused")


def test_paused_object_in_a_terminating_namespace_says_what_it_waits_for(shop, start):
    start(operator(pause=pause))
    shop.ready()
    annotate(shop.kube, Widget, "w", {"paused": ""})
    shop.kube.delete(Namespace, shop.kube.namespace)
    shop.says("Paused", "its Cluster is paused")
    annotate(shop.kube, Widget, "w", {"paused": None})
    shop.wait_until_clean()


def test_successor_whose_clock_is_ahead_still_waits_for_a_create_under_way(shop, start, monkeypatch):
    class Ahead(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(minutes=2)

    create = shop.store.faults.hang(writes_only=True, times=1)
    with start(time_scale=0.2, drain_seconds=0):
        shop.create()
        eventually(lambda: create.struck)
    shop.kube.delete(Widget, "w")
    monkeypatch.setattr(runner, "datetime", Ahead)
    start(time_scale=0.2)
    shop.says("OutcomeUnknown")
    create.lift()
    eventually(lambda: shop.store.created)
    shop.wait_until_clean()


def test_restart_beside_a_slow_provider_leaves_waiting_objects_ready(shop, start, disks, proxy):
    async def slow(self, at):
        await asyncio.sleep(0.3)
        return await find(self, at)

    find, target = (
        disks.find,
        operator(lambda widget, ctx: ctx.external("main", disks, Zones(), None), drivers=[disks]),
    )
    with start(target):
        for i in range(12):
            shop.create(f"w{i}")
        eventually(
            lambda: [condition(each).get("reason") for each in shop.kube.list(Widget)] == ["Ready"] * 12
        )
    disks.find, disks.concurrency, disks.timeout = slow, 1, 2
    with Running([target], proxy.kubeconfig, Settings(namespace=shop.kube.namespace)) as running:
        [results] = [each.results for each in running.manager._runners]
        eventually(lambda: results["success"] >= 12)
        assert results["requeue_after"]
    assert proxy.writes("/widgets") == []


def test_password_of_a_child_that_is_being_created_reaches_no_event_or_log(shop, start):
    async def describe(widget, ctx):
        await ctx.owns(Secret(metadata=Meta(name="password"), data={"password": b"correct-horse"}))
        raise RuntimeError("cannot log in with correct-horse")

    start(operator(describe))
    with capture_logs() as logs:
        shop.create()
        shop.warns("cannot log in with [redacted]")
    assert "correct-horse" not in f"{logs} {event_notes(shop.kube, 'w')} {shop.get()}"


def test_two_controllers_with_pause_hooks_keep_a_move_blocked_until_both_have_handed_over(shop, proxy):
    async def nothing(widget, ctx):
        await ctx.owns(ConfigMap(metadata=Meta(name="c")))

    async def late(widget, ctx):
        if "late" in widget.metadata.annotations:
            raise Paused("now this one too")

    async def quiet(widget, ctx):
        await volume(widget, ctx, "second")

    targets = [
        operator(pause=pause),
        operator(nothing, name="idle", pause=pause, owns=[ConfigMap]),
        operator(quiet, name="late", pause=late),
    ]
    with Running(targets, proxy.kubeconfig, Settings(namespace=shop.kube.namespace)) as running:
        shop.create(metadata={"labels": {"cluster.x-k8s.io/cluster-name": "c"}})
        eventually(lambda: shop.get()["metadata"].get("annotations", {}).get(BLOCK_MOVE, "").count(",") == 1)
        annotate(shop.kube, Widget, "w", {"paused": ""})
        eventually(
            lambda: "," not in shop.get()["metadata"]["annotations"][BLOCK_MOVE] and running.manager.idle
        )
        annotate(shop.kube, Widget, "w", {"late": ""})
        eventually(lambda: BLOCK_MOVE not in shop.get()["metadata"]["annotations"] and running.manager.idle)


def test_throttle_pauses_only_its_own_driver_and_account(shop, start):
    class Limited(TaggedThings):
        async def find(self, at):
            if at.owner.name == "greedy":
                raise Throttled("slow down", seconds=600)
            return await super().find(at)

    async def describe(widget, ctx):
        driver = TaggedThings if widget.name == "other-driver" else Limited
        return WidgetStatus(id=(await ctx.external("main", driver, site_of(widget), 1))["id"])

    start(operator(describe, drivers=[Limited, TaggedThings]), time_scale=1)
    shop.log_in("token-of-globex", name="globex")
    shop.create("greedy")
    shop.says("Throttled", name="greedy")
    shop.create("same")
    shop.says("Throttled", name="same")
    assert shop.ready("other-driver") and shop.ready("other-account", login="globex")


def test_config_map_that_looks_like_a_pod_gains_no_key(shop, start):
    async def describe(widget, ctx):
        data = {"containers": str(widget.spec.size), "serviceAccountName": "a"}
        await ctx.owns(ConfigMap(metadata=Meta(name="c"), data=data))

    start(operator(describe, owns=[ConfigMap]))
    shop.create()
    shop.says("Ready")
    shop.change(size=2)
    eventually(lambda: shop.kube.get(ConfigMap, "c")["data"]["containers"] == "2")
    assert sorted(shop.kube.get(ConfigMap, "c")["data"]) == ["containers", "serviceAccountName"]
