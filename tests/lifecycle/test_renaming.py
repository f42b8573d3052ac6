"""`tenure.dev/moved-from`: an object of another name takes the resources, with their rights."""

import json

import pytest

from tenure import Meta, Named, Owned, Present, Secret, Unmarked, controller, from_json
from tenure.kinds.core import PersistentVolumeClaim
from tenure.testing import eventually
from tests.support.objects import annotate, wait_until_gone
from tests.support.volumes import POLICY, Volumes, another_kind, around, operator, password, volume
from tests.support.widgets import WINDOW, Site, Widget, WidgetStatus, site_of, widgets

FROM, TO = "tenure.dev/moved-from", "tenure.dev/moved-to"
LEDGER = "tenure.dev/ledger"


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets, **settings: run_controllers(*targets, **{"time_scale": 0.01, **settings})


def successor(shop, name="new", of="w", **spec):
    shop.create(name, metadata={"annotations": {FROM: of}}, **spec)


def rename(shop, old="w", new="new", **spec):
    successor(shop, new, old, **spec)
    shop.delete(old)


def id_of(shop, name="new"):
    return shop.says("Ready", name=name)["status"]["id"]


async def with_own_password(widget, ctx):
    await ctx.owns(Secret(metadata=Meta(name=f"{widget.name}-login"), data=password().data))
    return await volume(widget, ctx)


def using(driver):
    async def describe(widget, ctx):
        return WidgetStatus(id=(await ctx.external("main", driver, site_of(widget), 1))["id"])

    return controller(Widget, drivers=[driver])(describe)


class WithoutMark(Volumes):
    mark = Volumes.__base__.mark


class NamedAfterItsObject(Volumes):
    identity = Named(settles_within=WINDOW)

    def keys(self, at):
        return {"marker": at.marker, "name": at.owner.name}

    async def find(self, at):
        things = await self.call(at, "GET", "/things", params={"name": at.owner.name})
        return [Present(each["id"], each, marker=each["marker"]) for each in things]


class WithoutMarker(Volumes):
    identity = Unmarked(settles_within=WINDOW)

    def keys(self, at):
        return {"name": "fixed"}

    async def find(self, at):
        things = await self.call(at, "GET", "/things", params={"name": "fixed"})
        return [Present(each["id"], each, marker=None) for each in things]


@pytest.mark.parametrize("order", ["create first", "protected delete first", "delete just before"])
def test_successor_takes_the_volume_and_its_password_with_the_right_to_delete_them(shop, start, order):
    # Three seconds would be too little for a test on a busy machine.
    start(operator(with_own_password), successor_within=2000 if order == "delete just before" else 3)
    id = shop.ready(metadata={"annotations": {POLICY: "protect"}} if "protected" in order else {})
    secret, marker = shop.kube.get(Secret, "w-login")["data"], shop.store.things[id]["marker"]
    if order == "create first":
        successor(shop)
        shop.says("AwaitingMove", "once it is deleted", name="new")
    shop.kube.delete(Widget, "w")
    if "protected" in order:
        shop.says("DeletionProtected")
    if order != "create first":
        successor(shop)
    assert id_of(shop) == id
    wait_until_gone(shop.kube, Widget, "w")
    assert shop.kube.get(Secret, "new-login")["data"] == secret
    wait_until_gone(shop.kube, Secret, "w-login")
    assert shop.store.created == [id] and shop.store.things[id]["marker"] != marker
    assert "carried" not in shop.ledger("new")["entries"][0]
    assert shop.get("new")["metadata"]["annotations"].get(POLICY) == (
        "protect" if "protected" in order else None
    )
    if order != "delete just before":
        annotate(shop.kube, Widget, "new", {POLICY: None})
        shop.delete("new")
        assert shop.store.things == {} and shop.kube.get(Secret, "new-login") is None


@pytest.mark.parametrize("driver", [WithoutMark, WithoutMarker])
def test_resource_that_cannot_be_marked_is_renamed_twice_and_then_deleted(shop, start, driver):
    start(using(driver))
    id = shop.ready()
    rename(shop)
    assert id_of(shop) == id
    rename(shop, "new", "newer")
    assert id_of(shop, "newer") == id
    shop.delete("newer")
    assert shop.store.created == shop.store.deleted == [id]


def test_resource_with_its_former_marker_is_found_after_the_ledger_is_lost(shop, start):
    with start(using(WithoutMark)):
        id = shop.ready()
        rename(shop)
        id_of(shop)
    shop.replace({**shop.get("new"), "metadata": {"name": "new"}}, "new")
    start(using(WithoutMark))
    eventually(
        lambda: (
            LEDGER in shop.get("new")["metadata"].get("annotations", {})
            and shop.states("new")[0].get("id") == id
        )
    )
    assert shop.store.created == [id]


def test_forged_former_marker_gives_no_resource(shop, start):
    start(using(WithoutMark))
    theirs, _ = shop.ready("victim"), shop.ready()
    ledger = shop.ledger()
    ledger["entries"][0] |= {"carried": shop.store.things[theirs]["marker"]}
    ledger["entries"][0]["state"]["id"] = theirs
    annotate(shop.kube, Widget, "w", {LEDGER: json.dumps(ledger | {"revision": ledger["revision"] + 1})})
    shop.says("MoveUnproven")
    shop.kube.delete(Widget, "w")
    annotate(shop.kube, Widget, "w", {POLICY: "retain"})
    wait_until_gone(shop.kube, Widget, "w")
    shop.ready()
    assert id_of(shop, "w") != theirs and theirs in shop.store.things


def test_resource_that_is_named_after_its_object_blocks_and_can_be_moved_back(shop, start):
    start(using(NamedAfterItsObject))
    id = shop.ready()
    rename(shop)
    shop.says("NeverSeen", "move it back", name="new")
    rename(shop, "new", "w")
    assert id_of(shop, "w") == id and shop.store.created == [id]


def test_site_that_changes_with_the_name_is_not_replaced_by_an_empty_one(shop, start):
    async def describe(widget, ctx):
        site = Site(region=widget.name, login=site_of(widget).login)
        return WidgetStatus(id=(await ctx.external("main", Volumes, site, 1, replace=True))["id"])

    start(operator(describe))
    id = shop.ready()
    rename(shop)
    shop.says("SiteChanged", "move it back", name="new")
    assert shop.store.created == [id]


def test_successor_of_nothing_does_not_start_empty(shop, start):
    start(operator())
    successor(shop)
    shop.says("AwaitingMove", "does not exist", name="new")
    assert not shop.store.created
    annotate(shop.kube, Widget, "new", {FROM: None})
    id_of(shop)


def test_old_name_is_free_once_the_annotation_has_gone_which_takes_nothing_a_second_time(shop, start):
    start(operator())
    first = shop.ready()
    rename(shop)
    id_of(shop)
    shop.create()
    shop.says("AwaitingMove", "To start empty")
    annotate(shop.kube, Widget, "new", {FROM: None})
    second = id_of(shop, "w")
    annotate(shop.kube, Widget, "new", {FROM: "w"})
    shop.delete()
    assert first != second and list(shop.store.things) == [first] == [id_of(shop)]


@pytest.mark.parametrize("mistake", ["misspelt key", "kind in the value", "two successors", "own resources"])
def test_old_object_keeps_its_volume_while_the_rename_is_wrong(shop, start, mistake):
    start(operator())
    id = shop.ready()
    if mistake == "own resources":
        shop.ready("new")
        annotate(shop.kube, Widget, "new", {FROM: "w"})
    elif mistake == "two successors":
        successor(shop), successor(shop, "other")
    else:
        notes = {"tenure.dev/move-from": "w"} if mistake == "misspelt key" else {FROM: "Widget/w"}
        shop.create("new", metadata={"annotations": notes})
    shop.kube.delete(Widget, "w")
    shop.says("MoveBlocked" if mistake in ("own resources", "two successors") else "AwaitingMove")
    assert id in shop.store.things


def test_another_namespace_gets_nothing_until_the_old_object_names_it(shop, start):
    start(operator(with_own_password, **around(shop)), namespace="")
    id, there = shop.ready(), shop.next_door()
    secret = shop.kube.get(Secret, "w-login")["data"]
    successor(there, of=f"{shop.kube.namespace}/w")
    there.says("AwaitingMove", f"{TO}={there.kube.namespace}/new", name="new")
    annotate(shop.kube, Widget, "w", {TO: f"{there.kube.namespace}/new"})
    assert id_of(there) == id and there.kube.get(Secret, "new-login")["data"] == secret
    shop.says("MovedAway")
    shop.delete()
    assert shop.store.created == list(shop.store.things) == [id]
    there.delete("new")
    assert not shop.store.things


def test_another_namespace_cannot_hold_a_deletion_up(shop, start):
    start(operator(**around(shop)), namespace="")
    shop.ready()
    there = shop.next_door()
    successor(there, of=f"{shop.kube.namespace}/w")
    there.says("AwaitingMove", name="new")
    shop.delete()
    there.delete("new")
    assert not shop.store.things


def test_found_resource_stays_found_and_a_finished_step_is_not_repeated(shop, start):
    formatted = []

    async def describe(widget, ctx):
        status = await volume(widget, ctx)

        async def format():
            formatted.append(widget.name)

        await ctx.once("format", 1, format)
        return status

    start(operator(describe))
    id = shop.ready(adopt=shop.store.add())
    rename(shop, adopt=id)
    assert id_of(shop) == id
    shop.delete("new")
    assert formatted == ["w"] and id in shop.store.things


def test_volume_that_teardown_had_deleted_is_not_replaced_by_an_empty_one(shop, start):
    async def describe(widget, ctx):
        await ctx.owns(Secret(metadata=Meta(name="first"), data={}))
        return await volume(widget, ctx)

    start(operator(describe, owns=[Secret]))
    id = shop.ready()
    shop.kube.patch(Secret, "first", {"metadata": {"finalizers": ["example.com/slow"]}})
    shop.kube.delete(Widget, "w")
    shop.says("ChildDeleting")
    successor(shop)
    eventually(lambda: LEDGER in shop.get("new")["metadata"]["annotations"])
    shop.kube.patch(Secret, "first", {"metadata": {"finalizers": None}})
    shop.says("HadResource", id, name="new")
    assert shop.store.created == [id]


def test_claim_that_is_named_after_its_owner_is_not_made_again_empty(shop, start):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}

    @controller(Widget, owns=[PersistentVolumeClaim])
    async def describe(widget, ctx):
        await ctx.owns(
            from_json({"metadata": {"name": f"{widget.name}-data"}, "spec": spec}, PersistentVolumeClaim)
        )
        return WidgetStatus(id="-")

    start(describe)
    shop.ready()
    rename(shop)
    shop.says("MoveBlocked", "would start empty", name="new")
    rename(shop, "new", "w")
    shop.says("Ready")
    [claim] = shop.kube.list(PersistentVolumeClaim)
    assert claim["metadata"]["name"] == "w-data" and "deletionTimestamp" not in claim["metadata"]


def test_child_that_has_a_volume_of_its_own_is_renamed_with_its_owner(shop, start):
    parts = another_kind(shop, "Part")

    @controller(Widget, owns=[Owned(parts.kind)])
    async def parent(widget, ctx):
        part = await ctx.owns(parts.kind(metadata=Meta(name=f"{widget.name}-disk")))
        return WidgetStatus(id=part.status.id)

    start(parent, operator(kind=parts.kind))
    shop.create()
    id = id_of(parts, "w-disk")
    rename(shop)
    assert id_of(parts, "new-disk") == id
    wait_until_gone(shop.kube, parts.kind, "w-disk")
    shop.delete("new")
    assert shop.store.created == shop.store.deleted == [id]


def test_disposable_children_go_over_and_those_not_asked_for_are_pruned(shop, start):
    start(widgets)
    id = shop.ready(steps=("child:same", "child:old", "main"))
    uid = shop.kube.get("ConfigMap", "same")["metadata"]["uid"]
    rename(shop, steps=("child:same", "main"))
    assert id_of(shop) == id
    [child] = [each for each in shop.kube.list("ConfigMap") if each["metadata"]["name"] in ("same", "old")]
    assert child["metadata"]["uid"] == uid and child["metadata"]["ownerReferences"][0]["name"] == "new"


def test_successor_is_not_torn_down_under_the_users_of_its_former_name(shop, start):
    users = another_kind(shop)

    @controller(users.kind, uses=[Widget])
    async def user(obj, ctx):
        await ctx.uses(Widget, "w")

    start(operator(), user)
    id = shop.ready()
    users.create(), users.says("Ready")
    successor(shop)
    shop.kube.delete(Widget, "w")
    id_of(shop)
    shop.kube.delete(Widget, "new")
    shop.says("InUse", "former name", name="new")
    assert id in shop.store.things
    users.delete()
    shop.wait_until_clean()
