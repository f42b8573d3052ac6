"""Nothing is deleted without a warrant: caught errors, copies, renames, late edits, gates and users."""

import asyncio
import contextlib

import pytest
from structlog.testing import capture_logs

from tenure import ConfigMap, Meta, Model, Resource, Status, Wait, controller, resource
from tenure.testing import eventually
from tests.support.gadgets import Gadget, NarrowGadget, gadget
from tests.support.objects import annotate, as_restored, finalizers, wait_for_reason, wait_until_gone
from tests.support.widgets import TaggedThings, Widget, WidgetStatus, site_of, widget_controller, widgets


class Databases(TaggedThings):
    stateful = True


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets: run_controllers(*targets or [widgets], time_scale=0.01)


def slots(shop):
    return [entry["slot"] for entry in shop.ledger()["entries"]]


def with_slots(driver=TaggedThings, before=lambda widget, ctx: None, **options):
    @controller(Widget, drivers=[driver], owns=[ConfigMap], **options)
    async def describe(widget, ctx):
        before(widget, ctx)
        ids = [
            (await ctx.external(s, driver, site_of(widget), widget.spec.size))["id"]
            for s in widget.spec.steps
        ]
        return WidgetStatus(id=ids[0] if ids else None)

    return describe


@pytest.mark.parametrize("how", ["except", "timeout", "background task"])
def test_error_that_the_function_hides_deletes_nothing_and_shows(shop, start, how):
    tasks = []

    @controller(Widget, drivers=[TaggedThings], owns=[ConfigMap])
    async def careless(widget, ctx):
        async def everything():
            await ctx.external("first", TaggedThings, site_of(widget), widget.spec.size)
            await ctx.external("second", TaggedThings, site_of(widget), widget.spec.size)
            await ctx.owns(ConfigMap(metadata=Meta(name="child")))

        if widget.spec.size == 1:
            await everything()
        elif how == "background task":
            tasks.append(asyncio.create_task(everything()))
            await asyncio.wait(tasks[-1:], timeout=0.1)
            asyncio.get_running_loop().call_soon(tasks[-1].cancel)
        else:
            with contextlib.suppress(Exception):
                await asyncio.wait_for(everything(), 0.1 if how == "timeout" else None)

    start(careless)
    shop.create()
    shop.says("Ready")
    fault = shop.store.faults.answer(503, "down") if how == "except" else shop.store.faults.hang()
    shop.change(size=2)
    if how == "background task":
        shop.says("NotAwaited", "ctx.external")
    else:
        shop.says("NotPruned", "kept second, ConfigMap/child")
    assert fault.struck
    shop.change(size=1)
    fault.lift()
    shop.says("Ready")
    assert (shop.store.deleted, len(shop.store.created)) == ([], 2)


def test_dropped_slot_is_deleted_with_an_event_and_a_logged_warrant(shop, start):
    start()
    shop.ready(steps=("main", "old"))
    with capture_logs() as logs:
        shop.change(steps=["main"])
        shop.warns("SlotDropped: old is no longer asked for; deleting thing-002")
        eventually(lambda: slots(shop) == ["main"])
        shop.delete()
    assert [(e["id"], e["warrant"]) for e in logs if e["event"] == "deleted"] == [
        ("thing-002", "SlotDropped"),
        ("thing-001", "OwnerDeleted"),
    ]


def test_stateful_resource_survives_omission_until_it_is_dropped_by_a_call(shop, start):
    start(with_slots(Databases, lambda widget, ctx: widget.spec.size == 2 and ctx.drop("old")))
    shop.ready(steps=("main", "old"))
    shop.change(steps=["main"])
    shop.warns("SlotKept: old (thing-002) is no longer asked for")
    assert (slots(shop), shop.store.deleted) == (["main", "old"], [])
    shop.change(size=2)
    eventually(lambda: shop.store.deleted == ["thing-002"])


def test_omitted_stateful_resource_and_kept_slot_go_with_their_object(shop, start):
    with start(with_slots()):
        shop.ready(steps=("main", "old"))
    shop.change(steps=["main"], size=2)
    with start(with_slots(before=lambda widget, ctx: ctx.keep("old"))):
        eventually(lambda: shop.says("Ready")["status"]["observedGeneration"] == 2)
        assert shop.store.deleted == []
        shop.delete()
    start(with_slots(Databases))
    shop.ready(steps=("main", "old"))
    shop.change(steps=[])
    shop.says("SlotKept", "main (")
    shop.delete()
    assert shop.store.things == {}


def test_vanished_stateful_resource_is_reported_and_made_again_only_when_a_person_says_so(shop, start):
    start(with_slots(Databases))
    del shop.store.things[shop.ready()]
    shop.change(size=2)
    message = shop.says("Vanished", "thing-001 has gone")["status"]["conditions"][0]["message"]
    assert shop.store.created == ["thing-001"]
    key, _, answer = message.split()[-1].partition("=")
    annotate(shop.kube, Widget, "w", {key: answer})
    del shop.store.things[shop.says("Ready")["status"]["id"]]
    shop.change(size=3)
    shop.says("Vanished", "thing-002 has gone")


@pytest.mark.parametrize("ledger", ["kept", "lost"])
def test_renamed_slot_keeps_its_resource(shop, start, ledger):
    with start(with_slots()):
        id = shop.ready(steps=("old",))
    if ledger == "lost":
        shop.replace(as_restored(shop.get()))
    shop.change(steps=["new"], size=2)
    with start(with_slots(before=lambda widget, ctx: ctx.rename("old", "new"))):
        eventually(lambda: shop.store.things[id]["size"] == 2)
    assert (slots(shop), shop.store.created) == (["new"], [id])
    # A later version may use the old name for something else.
    shop.change(steps=["new", "old"])
    start(with_slots())
    eventually(lambda: len(shop.store.things) == 2)
    shop.delete()
    assert shop.store.things == {}


@pytest.mark.parametrize("policy", ["delete", "retain"])
def test_clone_is_reported_and_left_at_teardown_and_by_a_later_object(shop, start, policy):
    start()
    id = shop.ready(policy=policy)
    clone = shop.clone(id, "thing-000")
    shop.change(size=2)
    shop.warns(f"CopyFound: main: {clone} has our marker")
    shop.delete()
    assert shop.ready() not in (id, clone)
    shop.delete()
    assert set(shop.store.things) == ({clone} if policy == "delete" else {id, clone})
    assert shop.store.things[clone]["size"] == 1


def test_clone_that_is_first_seen_during_teardown_is_left(shop, start):
    with start():
        clone = shop.clone(shop.ready(), "thing-000")
    start()
    shop.delete()
    assert list(shop.store.things) == [clone]
    assert list(shop.tombstones().values()) == [("copy", clone)]


def test_without_a_ledger_a_person_says_which_of_two_is_in_use(shop, start):
    with start():
        id = shop.ready()
    clone = shop.clone(id, "thing-000")
    shop.replace(as_restored(shop.get()))
    start()
    message = shop.says("Ambiguous", f"{clone}, {id}")["status"]["conditions"][0]["message"]
    key, _, answer = message.split()[-1].partition("=")
    annotate(shop.kube, Widget, "w", {key: answer.replace("ID", id)})
    assert shop.says("Ready")["status"]["id"] == id
    shop.delete()
    assert list(shop.store.things) == [clone]


def test_clone_does_not_take_the_place_of_a_resource_that_has_vanished(shop, start):
    with start():
        id = shop.ready()
    clone = shop.clone(id)
    del shop.store.things[id]
    start()
    shop.says("Ambiguous", "may be somebody's copy")
    shop.delete()
    assert list(shop.store.things) == [clone]


@pytest.mark.parametrize(("before", "after"), [("delete", "retain"), ("retain", "delete")])
def test_policy_is_what_the_object_states_when_it_is_deleted(shop, start, before, after):
    stated = with_slots(policy=lambda widget: widget.spec.policy)
    with start(stated):
        id = shop.ready(policy=before)
    assert shop.ledger()["entries"][0]["policy"] == before
    shop.change(policy=after)
    shop.kube.delete(Widget, "w")
    start(stated)
    shop.delete()
    assert list(shop.store.things) == ([id] if after == "retain" else [])


class StrictSpec(Model):
    size: str


@resource("widgets.tenure.dev/v1", kind="Widget", foreign=True)
class StrictWidget(Resource):
    spec: StrictSpec
    status: Status = Status()


async def reads_the_spec(widget, ctx):
    assert widget.spec.size


@pytest.mark.parametrize("hook", ["gate", "pause", "policy"])
def test_hook_that_cannot_run_on_an_undecodable_object_withholds_the_warrant(shop, start, hook):
    with start():
        id = shop.ready()
    shop.kube.delete(Widget, "w")
    start(controller(StrictWidget, drivers=[TaggedThings], **{hook: reads_the_spec})(reads_the_spec))
    shop.says("Undecodable", f"its {hook} hook cannot run")
    annotate(shop.kube, Widget, "w", {"tenure.dev/deletion-policy": "retain"})
    wait_until_gone(shop.kube, Widget)
    assert list(shop.store.things) == [id]


@pytest.mark.parametrize("where", ["function", "gate"])
def test_list_that_lacks_an_undecodable_object_gets_nothing_deleted(shop, start, gadgets, where):
    async def gate(widget, ctx):
        if await ctx.list(NarrowGadget):
            raise Wait("InUse", "gadgets are left")

    @controller(Widget, drivers=[TaggedThings], reads=[NarrowGadget], gate=gate if where == "gate" else None)
    async def one_for_each(widget, ctx):
        for each in await ctx.list(NarrowGadget):
            await ctx.external(each.name, TaggedThings, site_of(widget), 1)

    start(one_for_each)
    shop.kube.create(gadget("g"))
    shop.create()
    eventually(lambda: shop.store.things)
    if where == "gate":
        shop.kube.delete(Widget, "w")
    shop.kube.patch(Gadget, "g", {"spec": {"target": "no number"}})
    shop.says("NotPruned" if where == "function" else "Undecodable", "a list lacks Gadget")
    assert shop.store.deleted == []


def test_second_resource_is_no_double_while_retain_is_annotated(shop, start):
    start()
    shop.store.faults.answer(504, "timeout", writes_only=True, times=1)
    shop.clone(shop.ready(metadata={"annotations": {"tenure.dev/deletion-policy": "retain"}}))
    shop.change(size=2)
    shop.warns("our marker")
    assert shop.store.deleted == []


def test_gate_holds_a_dropped_slot_too(shop, start):
    async def gate(widget, ctx):
        if widget.spec.size == 1:
            raise Wait("Draining", "traffic still flows")

    start(widget_controller(gate=gate))
    shop.ready(steps=("main", "old"))
    shop.change(steps=["main"])
    shop.says("Draining")
    assert shop.store.deleted == []
    shop.change(size=2)
    eventually(lambda: shop.store.deleted == ["thing-002"])


@controller(Gadget, uses=[Widget])
async def user(gadget, ctx):
    await ctx.uses(Widget, "w")


@pytest.mark.parametrize("steps", [("child:c",), ("main", "child:c")], ids=str)
def test_children_stay_while_their_owner_is_in_use(shop, start, steps):
    start(widgets, user)
    shop.create(steps=steps)
    shop.kube.create(gadget("g"))
    eventually(lambda: len(finalizers(shop.says("Ready"))) == 2)
    shop.kube.delete(Widget, "w")
    shop.says("InUse")
    assert "deletionTimestamp" not in shop.kube.get(ConfigMap, "c")["metadata"]
    shop.kube.delete(Gadget, "g")
    shop.wait_until_clean()
    assert shop.kube.get(ConfigMap, "c") is None


def test_dropped_slot_stays_while_its_object_is_in_use(shop, start):
    start(widgets, user)
    shop.ready(steps=("main", "old"))
    shop.kube.create(gadget("g"))
    wait_for_reason(shop.kube, Gadget, "g", "Ready")
    shop.change(steps=["main"])
    shop.says("InUse")
    assert shop.store.deleted == []
    shop.kube.delete(Gadget, "g")
    eventually(lambda: shop.store.deleted == ["thing-002"])


def test_child_that_uses_its_owner_does_not_hold_it_for_ever(shop, start):
    @controller(Widget, drivers=[TaggedThings], owns=[Gadget])
    async def owner(widget, ctx):
        await ctx.external("main", TaggedThings, site_of(widget), 1)
        await ctx.owns(Gadget(metadata=Meta(name="g"), spec=Gadget.__kind__.field_types["spec"](size=1)))

    start(owner, user)
    shop.create()
    eventually(lambda: len(finalizers(shop.get())) == 2)
    shop.delete()
    assert shop.store.things == {}
