"""Rule 1: everything holds data until its author says otherwise."""

import json

import pytest

from tenure import ConfigMap, Meta, Owned, Secret, controller, note_of
from tenure.targets import bundled_targets, load_targets
from tenure.testing import eventually
from tests.support.gadgets import Gadget, GadgetSpec, gadget
from tests.support.objects import annotate, as_restored, finalizers, wait_for_reason, wait_until_gone
from tests.support.store import Store
from tests.support.volumes import Volumes, around, operator, password, volume, with_password
from tests.support.widgets import Widget, WidgetStatus

RETAIN = {"tenure.dev/deletion-policy": "retain"}


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets, **settings: run_controllers(*targets or [operator()], time_scale=0.01, **settings)


def untouched(shop, id):
    return (shop.store.created, shop.store.deleted) == ([id], [])


def test_plain_delete_of_the_maker_deletes_its_resource_and_its_password(shop, start):
    start(operator(with_password))
    id = shop.ready()
    shop.delete()
    assert (shop.store.deleted, shop.kube.get(Secret, "password"), shop.tombstones()) == ([id], None, {})


def test_early_return_keeps_the_volume_and_the_password(shop, start):
    async def describe(widget, ctx):
        if not await ctx.get(ConfigMap, "settings"):
            return None
        return await with_password(widget, ctx)

    start(operator(describe, reads=[ConfigMap]))
    shop.kube.create(ConfigMap(metadata=Meta(name="settings")))
    id, secret = shop.ready(), shop.kube.get(Secret, "password")
    shop.kube.delete(ConfigMap, "settings")
    shop.says("SlotKept", f"main ({id})")
    shop.kube.create(ConfigMap(metadata=Meta(name="settings")))
    shop.says("Ready")
    assert untouched(shop, id) and shop.kube.get(Secret, "password") == secret


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize("stateful", [True, False])
def test_forgotten_await_deletes_nothing_and_is_named(shop, start, monkeypatch, stateful):
    async def careless(widget, ctx):
        ctx.owns(password())

    monkeypatch.setattr(Volumes, "stateful", stateful)
    with start(operator(with_password)):
        id = shop.ready()
    start(operator(careless))
    shop.says("NotAwaited", "ctx.owns")
    assert untouched(shop, id) and shop.kube.get(Secret, "password")


def test_version_that_renames_a_slot_keeps_the_volume_and_is_not_ready_on_the_empty_one(shop, start):
    with start():
        id = shop.ready()
    start(operator(lambda widget, ctx: volume(widget, ctx, "data")))
    shop.says("SlotKept", f"main ({id})")
    assert shop.store.deleted == []


@pytest.mark.parametrize(
    "owned", [Owned(Gadget), Owned(Gadget, stateful=False)], ids=["default", "disposable"]
)
def test_custom_resource_as_a_child_is_pruned_only_if_declared_disposable(shop, start, owned):
    async def describe(widget, ctx):
        if widget.spec.size == 1:
            await ctx.owns(Gadget(metadata=Meta(name="database"), spec=GadgetSpec(size=1)))

    start(operator(describe, owns=[owned]))
    shop.create()
    shop.says("Ready")
    shop.change(size=2)
    if owned.stateful is None:
        shop.says("ChildKept", "Gadget/database")
        shop.kube.delete(Gadget, "database")
    wait_until_gone(shop.kube, Gadget)
    shop.says("Ready")


async def renamed(widget, ctx):
    ctx.rename("main", "data")
    return await volume(widget, ctx, "data")


def test_rollback_after_a_rename_takes_the_volume_back_and_can_be_rolled_forward(shop, start):
    with start():
        id = shop.ready()
    for size, version in enumerate([renamed, volume, renamed, volume], 2):
        shop.change(size=size)
        with start(operator(version)):
            eventually(lambda size=size: shop.says("Ready")["status"]["observedGeneration"] == size)
        assert shop.get()["status"]["id"] == id and untouched(shop, id)
    start()
    shop.delete()
    assert shop.store.things == {}


def test_former_name_that_is_used_again_does_not_swap_the_volumes(shop, start):
    async def both(widget, ctx):
        await volume(widget, ctx, "main")
        await volume(widget, ctx, "data")

    with start():
        id = shop.ready()
    with start(operator(renamed)):
        eventually(lambda: shop.ledger()["entries"][0]["slot"] == "data")
    start(operator(both))
    shop.says("SlotTaken", "former name")
    assert untouched(shop, id)


def test_restored_backup_of_a_retained_object_takes_its_volume_back_and_keeps_it_again(shop, start):
    start()
    id, backup = shop.ready(), shop.export()
    annotate(shop.kube, Widget, "w", RETAIN)
    for _ in range(2):
        shop.delete()
        shop.kube.create(backup)
        assert shop.says("Ready")["status"]["id"] == id
        shop.create("adopter", adopt=id)
        shop.says("HeldByAnother", name="adopter")
        shop.delete("adopter")
    assert untouched(shop, id)
    annotate(shop.kube, Widget, "w", {"tenure.dev/deletion-policy": "delete"})
    shop.delete()
    assert shop.store.things == {}


def test_restored_backup_whose_retained_volume_has_gone_does_not_start_empty(shop, start):
    start()
    id, backup = shop.ready(), shop.export()
    annotate(shop.kube, Widget, "w", RETAIN)
    shop.delete()
    del shop.store.things[id]
    shop.kube.create(backup)
    shop.says("HadResource", id)
    assert shop.store.things == {}


def test_export_applied_in_another_namespace_starts_empty_only_on_a_persons_word(shop, start):
    start(operator(**around(shop)), namespace="")
    id, other = shop.ready(), shop.next_door()
    export = shop.export()
    other.kube.create({**export, "metadata": {**export["metadata"], "namespace": other.kube.namespace}})
    other.says("HadResource", id)
    assert untouched(shop, id)
    other.answer("HadResource", "none")
    assert other.says("Ready")["status"]["id"] != id
    other.delete()
    assert list(shop.store.things) == [id]


def test_vanished_volume_is_not_made_again(shop, start):
    start()
    del shop.store.things[shop.ready()]
    shop.change(size=2)
    shop.says("Vanished")
    assert shop.store.things == {}


@pytest.mark.parametrize("stateful", [True, False])
def test_renamed_secret_replaces_nothing_and_one_for_another_server_is_refused(
    shop, start, monkeypatch, stateful
):
    monkeypatch.setattr(Volumes, "stateful", stateful)
    start(operator(lambda widget, ctx: volume(widget, ctx, replace=True)))
    id = shop.ready()
    shop.log_in(name="renamed")
    shop.change(login="renamed")
    eventually(lambda: not finalizers(shop.kube.get(Secret, "login")))
    with Store().serving() as elsewhere:
        shop.log_in(name="elsewhere", url=elsewhere.url)
        shop.change(login="elsewhere")
        shop.says("SiteChanged", "the new credentials do not show")
        assert untouched(shop, id) and elsewhere.things == {}
        shop.delete()
    assert shop.store.things == {}


@pytest.mark.parametrize(("answer", "formats"), [("done", 1), ("run", 2)])
def test_step_whose_record_was_lost_waits_for_a_person(shop, start, answer, formats):
    formatted = []

    async def describe(widget, ctx):
        status = await volume(widget, ctx)

        async def format():
            formatted.append(status.id)

        await ctx.once("format", status.id, format)
        return status

    with start(operator(describe)):
        shop.ready()
    shop.replace(as_restored(shop.get()))
    with start(operator(describe)):
        shop.says("StepUnknown", "format")
    start(operator(describe))
    assert len(formatted) == 1
    shop.answer("StepUnknown", answer)
    shop.says("Ready")
    assert len(formatted) == formats


@controller(Gadget, uses=[Widget])
async def user(gadget, ctx):
    await ctx.uses(Widget, "w")


def use(shop):
    shop.kube.create(gadget("g"))
    wait_for_reason(shop.kube, Gadget, "g", "Ready")
    eventually(lambda: finalizers(shop.kube.get(Secret, "password")))


def test_foreground_cascade_leaves_the_password_until_the_last_user_has_gone(shop, start):
    start(operator(with_password), user)
    shop.ready()
    use(shop)
    shop.kube.delete(Widget, "w", propagation="Foreground")
    shop.says("InUse")
    eventually(lambda: "deletionTimestamp" in shop.kube.get(Secret, "password")["metadata"])
    assert shop.kube.get(Secret, "password")["data"] and shop.store.deleted == []
    shop.kube.delete(Gadget, "g")
    shop.wait_until_clean()
    assert shop.kube.get(Secret, "password") is None


def test_person_can_still_delete_a_held_password_to_have_a_new_one(shop, start):
    start(operator(with_password), user)
    shop.ready()
    use(shop)
    before = shop.kube.get(Secret, "password")["data"]
    shop.kube.delete(Secret, "password")
    eventually(lambda: (shop.kube.get(Secret, "password") or {}).get("data", before) != before)


def test_clone_is_not_deleted_as_the_double_of_an_unanswered_create(shop, start):
    start()
    unanswered = shop.store.faults.answer(504, "timeout", writes_only=True, times=1)
    clone = shop.clone(shop.ready())
    shop.change(size=2)
    shop.warns("may come from a create of ours")
    shop.delete()
    assert unanswered.struck and list(shop.store.things) == [clone]
    assert list(shop.tombstones().values()) == [("copy", clone)]


def test_note_replaces_its_annotation_and_survives_a_replace(shop, start):
    async def describe(widget, ctx):
        await volume(widget, ctx)
        ctx.amend(notes={"example.com/first": note_of(widget, "example.com/first") or "forgotten"})
        return WidgetStatus(id=note_of(widget, "example.com/first"))

    start(operator(describe))
    assert shop.ready(metadata={"annotations": {"example.com/first": "old"}}) == "old"
    assert "example.com/first" not in shop.get()["metadata"]["annotations"]
    shop.replace({**as_restored(shop.get()), "spec": {"size": 2}})
    eventually(lambda: shop.says("Ready")["status"]["observedGeneration"] == 2)
    assert shop.get()["status"]["id"] == "old", json.dumps(shop.ledger())


def test_each_bundled_driver_states_whether_it_is_stateful():
    from tenure.controllers.aws.connection.options import Options
    from tenure.controllers.aws.target import build

    controllers = [*load_targets(bundled_targets()), *build(Options(services=("all",)))]
    drivers = {d if isinstance(d, type) else type(d) for each in controllers for d in each.drivers}
    assert len(drivers) > 35
    assert [driver.name for driver in drivers if "stateful" not in vars(driver)] == []
