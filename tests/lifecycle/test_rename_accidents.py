"""Renames that are rolled back, misspelt, or made with a foreground cascade."""

import pytest

from tenure import ConfigMap, Meta, Owned, Secret, controller
from tenure.testing import eventually
from tests.support.objects import annotate, set_finalizers, wait_until_gone
from tests.support.volumes import PASSWORDS, POLICY, another_kind, around, operator, password, volume
from tests.support.widgets import Widget, WidgetStatus

FROM, TO = "tenure.dev/moved-from", "tenure.dev/moved-to"


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets, **settings: run_controllers(*targets, time_scale=0.01, **settings)


def create(shop, name, notes):
    shop.create(name, metadata={"annotations": notes})


def id_of(shop, name):
    return shop.says("Ready", name=name)["status"]["id"]


def rename(shop, old, new):
    create(shop, new, {FROM: old})
    shop.delete(old)
    return id_of(shop, new)


def login(name):
    return Secret(metadata=Meta(name=f"{name}-login"), data=password().data)


async def with_own_password(widget, ctx):
    await ctx.owns(login(widget.name))
    return await volume(widget, ctx)


@pytest.mark.parametrize(
    ("names", "back", "notes"),
    [(["new"], "w", {}), (["new", "newer"], "w", {}), (["new", "newer"], "new", {FROM: "w"})],
    ids=["one rename", "both renames", "the second rename"],
)
def test_rollback_takes_the_volume_and_its_password_back(shop, start, names, back, notes):
    start(operator(with_own_password))
    id, secret = shop.ready(), shop.kube.get(Secret, "w-login")["data"]
    for old, new in zip(["w", *names], names, strict=False):
        rename(shop, old, new)
    create(shop, back, notes)
    shop.says("AwaitingMove", names[-1], name=back)
    shop.delete(names[-1])
    assert id_of(shop, back) == id and shop.kube.get(Secret, f"{back}-login")["data"] == secret
    shop.delete(back)
    assert shop.store.created == shop.store.deleted == [id]


def test_webhook_admits_the_rollback_of_a_protected_object(shop, start):
    start(operator(), webhooks=True)
    id = shop.ready(metadata={"annotations": {POLICY: "protect"}})
    rename(shop, "w", "new")
    shop.create()
    shop.delete("new")
    assert id_of(shop, "w") == id
    assert rename(shop, "w", "new") == id


def test_reverting_moved_to_gives_the_volume_back_to_the_object_that_is_still_there(shop, start):
    start(operator(with_own_password))
    id = shop.ready(metadata={"annotations": {TO: "new"}})
    create(shop, "new", {FROM: "w"})
    id_of(shop, "new"), shop.says("MovedAway")
    annotate(shop.kube, Widget, "w", {TO: None})
    shop.delete("new")
    assert list(shop.store.things) == [id] and id_of(shop, "w") == id


def test_move_to_another_namespace_that_is_rolled_back_deletes_nothing(shop, start):
    start(operator(**around(shop)), namespace="")
    there = shop.next_door()
    id = shop.ready(metadata={"annotations": {TO: f"{there.kube.namespace}/new"}})
    create(there, "new", {FROM: f"{shop.kube.namespace}/w"})
    id_of(there, "new"), shop.delete(), shop.ready()
    there.kube.delete(Widget, "new")
    there.says("MoveBlocked", "rolled back", name="new")
    assert id in shop.store.things
    annotate(there.kube, Widget, "new", {FROM: None})
    wait_until_gone(there.kube, Widget)


@pytest.mark.parametrize("mistake", [{FROM: "ww"}, {FROM: "elsewhere/w"}, {TO: "w"}], ids=str)
def test_wrong_name_or_direction_in_a_rename_deletes_nothing(shop, start, mistake):
    start(operator())
    id = shop.ready()
    create(shop, "new", mistake)
    shop.kube.delete(Widget, "w")
    shop.says("AwaitingMove", "may be meant")
    assert id in shop.store.things
    if FROM in mistake:
        annotate(shop.kube, Widget, "new", {FROM: "w"})
        assert id_of(shop, "new") == id
    else:
        annotate(shop.kube, Widget, "new", {TO: None})
    wait_until_gone(shop.kube, Widget, "w")


def test_rename_that_waits_for_its_own_predecessor_holds_no_other_object_up(shop, start):
    start(operator())
    id, _ = shop.ready(), shop.ready("other")
    create(shop, "new", {FROM: "w"})
    shop.delete("other")
    assert list(shop.store.things) == [id]


@pytest.mark.parametrize("policy", ["protect", "retain"])
def test_policy_of_the_old_namespace_goes_with_the_resources(shop, start, policy):
    start(operator(**around(shop)), namespace="")
    there = shop.next_door()
    annotate(shop.kube, "Namespace", shop.kube.namespace, {POLICY: policy})
    shop.ready(metadata={"annotations": {TO: f"{there.kube.namespace}/new"}})
    create(there, "new", {FROM: f"{shop.kube.namespace}/w"})
    assert there.says("Ready", name="new")["metadata"]["annotations"].get(POLICY) == policy


def test_child_with_a_volume_is_renamed_after_a_foreground_cascade_and_its_old_name_goes(shop, start):
    parts = another_kind(shop, "Part")

    @controller(Widget, owns=[Owned(parts.kind), PASSWORDS])
    async def parent(widget, ctx):
        await ctx.owns(login(widget.name))
        part = await ctx.owns(parts.kind(metadata=Meta(name=f"{widget.name}-disk")))
        return WidgetStatus(id=part.status.id)

    start(parent, operator(kind=parts.kind))
    create(shop, "w", {POLICY: "protect"})
    id, secret = id_of(parts, "w-disk"), shop.kube.get(Secret, "w-login")["data"]
    shop.kube.delete(Widget, "w", propagation="Foreground")
    parts.says("InUse", name="w-disk")
    create(shop, "new", {FROM: "w"})
    assert id_of(parts, "new-disk") == id and shop.kube.get(Secret, "new-login")["data"] == secret
    wait_until_gone(shop.kube, parts.kind, "w-disk")
    wait_until_gone(shop.kube, Widget, "w")


def test_successor_does_not_make_again_a_stateful_child_that_teardown_had_deleted(shop, start):
    async def describe(widget, ctx):
        status = await volume(widget, ctx)
        await ctx.owns(login(widget.name))
        await ctx.owns(ConfigMap(metadata=Meta(name="slow")))
        return status

    start(operator(describe, owns=[PASSWORDS, ConfigMap]))
    id = shop.ready()
    set_finalizers(shop.kube, ConfigMap, "slow", ["example.com/slow"])
    shop.kube.delete(Widget, "w")
    shop.says("ChildDeleting")
    create(shop, "new", {FROM: "w"})
    eventually(lambda: "tenure.dev/ledger" in shop.get("new")["metadata"]["annotations"])
    set_finalizers(shop.kube, ConfigMap, "slow", None)
    message = shop.says("HadResource", "w-login", name="new")["status"]["conditions"][0]["message"]
    assert shop.kube.get(Secret, "new-login") is None
    annotate(shop.kube, Widget, "new", dict([message.rpartition(" ")[2].split("=", 1)]))
    assert id_of(shop, "new") == id


def test_what_a_user_of_the_former_name_retains_keeps_the_successors_volume(shop, start):
    queues = another_kind(shop)

    async def queue(obj, ctx):
        await ctx.uses(Widget, "w")
        return await volume(obj, ctx)

    start(operator(), operator(queue, kind=queues.kind, uses=[Widget]))
    id = shop.ready()
    queues.ready(metadata={"annotations": {POLICY: "retain"}})
    create(shop, "new", {FROM: "w"})
    shop.kube.delete(Widget, "w")
    id_of(shop, "new"), queues.delete(), shop.delete("new")
    assert id in shop.store.things
