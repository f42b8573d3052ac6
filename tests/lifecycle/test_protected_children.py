"""Protection, where a stateful child could go by another way than its owner's teardown."""

import asyncio
import threading

import pytest

from tenure import Meta, Secret, controller, from_json
from tenure.kinds.core import PersistentVolumeClaim
from tenure.testing import eventually
from tests.support.objects import annotate, finalizers, wait_until_gone
from tests.support.volumes import (
    PASSWORDS,
    POLICY,
    Volumes,
    another_kind,
    around,
    operator,
    password,
    with_password,
)
from tests.support.widgets import Widget, WidgetStatus, site_of

PROTECT = {"annotations": {POLICY: "protect"}}
SPEC = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets, **settings: run_controllers(*targets, time_scale=0.01, **settings)


def claim():
    return from_json({"metadata": {"name": "data"}, "spec": SPEC}, PersistentVolumeClaim)


def is_living(obj):
    return obj is not None and "deletionTimestamp" not in obj["metadata"]


@pytest.mark.parametrize("webhooks", [False, True])
def test_deleted_namespace_takes_no_password_from_a_protected_object(shop, start, webhooks):
    start(operator(with_password, **around(shop)), namespace="", webhooks=webhooks)
    id, there = shop.ready(metadata=PROTECT), shop.next_door()
    data = shop.kube.get(Secret, "password")["data"]
    shop.kube.delete("Namespace", shop.kube.namespace)
    # Kubernetes empties a namespace kind by kind, in no fixed order.
    shop.kube.delete(Secret, "password")
    shop.says("DeletionProtected")
    assert shop.kube.get(Secret, "password")["data"] == data
    annotate(shop.kube, Widget, "w", {"tenure.dev/moved-to": f"{there.kube.namespace}/w"})
    there.create(metadata={"annotations": {"tenure.dev/moved-from": f"{shop.kube.namespace}/w"}})
    assert there.says("Ready")["status"]["id"] == id and there.kube.get(Secret, "password")["data"] == data


def test_protected_child_holds_up_the_whole_teardown_of_its_owner(shop, start):
    parts = another_kind(shop, "Part")

    @controller(Widget, owns=[parts.kind, PASSWORDS])
    async def parent(widget, ctx):
        await ctx.owns(password())
        await ctx.owns(parts.kind(metadata=Meta(name="w")))

    start(parent, operator(kind=parts.kind))
    shop.create(), parts.says("Ready")
    annotate(shop.kube, parts.kind, "w", {POLICY: "protect"})
    eventually(lambda: POLICY in parts.ledger().get("retains", ()))
    shop.kube.delete(Widget, "w")
    shop.says("DeletionProtected", "Part")
    assert is_living(shop.kube.get(Secret, "password")) and is_living(parts.get())
    annotate(shop.kube, parts.kind, "w", {POLICY: None})
    shop.wait_until_clean()


@pytest.mark.parametrize("policy", ["protect", "retain"])
def test_policy_on_a_child_that_no_controller_serves_is_followed(shop, start, policy):
    @controller(Widget, owns=[PersistentVolumeClaim])
    async def describe(widget, ctx):
        await ctx.owns(claim())

    start(describe)
    shop.create(), shop.says("Ready")
    annotate(shop.kube, PersistentVolumeClaim, "data", {POLICY: policy})
    shop.kube.delete(Widget, "w")
    shop.says("DeletionProtected", "data") if policy == "protect" else wait_until_gone(shop.kube, Widget)
    kept = shop.kube.get(PersistentVolumeClaim, "data")
    assert is_living(kept) and ("ownerReferences" in kept["metadata"]) == (policy == "protect")


def test_protected_object_keeps_a_claim_that_its_controller_discards(shop, start):
    @controller(Widget, owns=[PersistentVolumeClaim])
    async def describe(widget, ctx):
        if widget.spec.size == 1:
            await ctx.owns(claim())
        for each in await ctx.children(PersistentVolumeClaim) if widget.spec.size > 1 else ():
            await ctx.discard(each)

    start(describe)
    shop.create(metadata=PROTECT), shop.says("Ready")
    shop.change(size=2)
    shop.says("DeletionProtected", "data")
    assert is_living(shop.kube.get(PersistentVolumeClaim, "data"))
    annotate(shop.kube, Widget, "w", {POLICY: None})
    eventually(lambda: not is_living(shop.kube.get(PersistentVolumeClaim, "data")))


@pytest.mark.parametrize(
    ("notes", "reason"),
    [({POLICY: "protect"}, "DeletionProtected"), ({"tenure.dev/paused": "true"}, "Paused")],
)
def test_annotation_stops_a_teardown_that_is_under_way(shop, start, notes, reason):
    began, go_on = threading.Event(), threading.Event()

    class Slow(Volumes):
        async def delete(self, at, found):
            began.set()
            await asyncio.to_thread(go_on.wait, 30)
            await super().delete(at, found)

    @controller(Widget, drivers=[Slow])
    async def describe(widget, ctx):
        first = await ctx.external("main", Slow, site_of(widget), 1)
        await ctx.external("logs", Slow, site_of(widget), 1)
        return WidgetStatus(id=first["id"])

    start(describe)
    id = shop.ready()
    shop.kube.delete(Widget, "w")
    assert began.wait(30)
    annotate(shop.kube, Widget, "w", notes)
    go_on.set()
    shop.says(reason)
    assert list(shop.store.things) == [id] and finalizers(shop.get())


@pytest.mark.parametrize("notes", [{"tenure.dev/paused": "true"}, {"tenure.dev/drift": "report"}], ids=str)
def test_instruction_that_a_namespace_cannot_give_deletes_nothing(shop, start, notes):
    start(operator())
    id = shop.ready()
    annotate(shop.kube, "Namespace", shop.kube.namespace, notes)
    shop.kube.delete(Widget, "w")
    shop.says("InvalidAnnotation", "each object")
    assert id in shop.store.things
