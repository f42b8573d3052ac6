"""Guards and ledgers of several controllers, and guards that could stay for ever or be missing."""

import json

import pytest

from tenure import ConfigMap, Meta, Model, Resource, Status, Wait, controller, resource
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.gadgets import Gadget, gadget
from tests.support.objects import annotate, finalizers, set_finalizers, wait_for_event, wait_for_reason
from tests.support.widgets import NamedThings, TaggedThings, Widget, site_of

LEDGER = "tenure.dev/ledger"


@resource("one.tenure.dev/v1", kind="Database")
class OneDatabase(Resource):
    status: Status = Status()


@resource("two.tenure.dev/v1", kind="Database")
class TwoDatabase(Resource):
    status: Status = Status()


class Nothing(Model):
    pass


@resource("guards.tenure.dev/v1", namespaced=False)
class Region(Resource):
    spec: Nothing = Nothing()


async def uses_config(obj, ctx):
    await ctx.uses(ConfigMap, "config")


def test_operators_whose_kinds_share_a_name_keep_their_own_guards(kube, run_controllers):
    kube.create(ConfigMap(metadata=Meta(name="config")))
    for model in (OneDatabase, TwoDatabase):
        run_controllers(controller(model, uses=[ConfigMap])(uses_config), time_scale=0.01)
        kube.create(model(metadata=Meta(name="db")))
        wait_for_reason(kube, model, "db", "Ready")
    assert len(finalizers(kube.get(ConfigMap, "config"))) == 2
    kube.delete(OneDatabase, "db")
    eventually(lambda: len(finalizers(kube.get(ConfigMap, "config"))) == 1)
    assert "database_two.tenure.dev" in finalizers(kube.get(ConfigMap, "config"))[0]


def test_two_controllers_on_one_kind_each_keep_their_own_ledger_and_children(shop, run_controllers):
    async def gate(widget, ctx):
        if widget.spec.size == 2:
            raise Wait("Draining", "not yet")

    def one(name, driver, **options):
        @controller(
            Widget,
            name=name,
            drivers=[driver],
            owns=[ConfigMap],
            report=lambda outcome: outcome.stored,
            **options,
        )
        async def describe(widget, ctx):
            await ctx.external("main", driver, site_of(widget), widget.spec.size)
            await ctx.owns(ConfigMap(metadata=Meta(name=name)))

        return run_controllers(describe, time_scale=0.01)

    one("first", TaggedThings, gate=gate)
    one("second", NamedThings)
    shop.create()
    children = eventually(lambda: len(found := shop.kube.list(ConfigMap)) == 2 and found)
    shop.change(size=2)
    eventually(lambda: [thing["size"] for thing in shop.store.things.values()] == [2, 2])
    assert len({thing["marker"] for thing in shop.store.things.values()}) == 2
    assert shop.kube.list(ConfigMap) == children
    shop.kube.delete(Widget, "w")
    eventually(lambda: finalizers(shop.get()) == ["tenure.dev/first"])
    assert (shop.kube.list(ConfigMap), len(shop.store.things)) == (children[:1], 1)
    shop.change(size=3)
    shop.delete()
    assert (shop.store.things, len(shop.store.created)) == ({}, 2)


@pytest.mark.parametrize("deleting", [False, True])
@pytest.mark.parametrize("allowed", [True, False])
def test_guard_on_a_kind_that_a_new_version_no_longer_uses_is_lifted_or_reported(
    kube, run_controllers, control_plane, gadgets, deleting, allowed
):
    kube.create(ConfigMap(metadata=Meta(name="config")), gadget("g"))
    with run_controllers(controller(Gadget, uses=[ConfigMap])(uses_config)):
        wait_for_reason(kube, Gadget, "g", "Ready")
    if deleting:
        kube.delete(Gadget, "g")

    @controller(Gadget)
    async def newer(gadget, ctx):
        pass

    kubeconfig = control_plane.kubeconfig if allowed else kube.kubeconfig_for([newer])
    with Running([newer], kubeconfig, Settings(namespace=kube.namespace)):
        if allowed:
            eventually(lambda: not finalizers(kube.get(ConfigMap, "config")))
        else:
            wait_for_event(kube, "g", "cannot lift the guard on ConfigMap")


def test_ledger_of_a_newer_release_keeps_its_guard_on_a_cluster_scoped_object(kube, run_controllers, gadgets):
    @controller(Gadget, uses=[Region])
    async def user(gadget, ctx):
        await ctx.uses(Region, kube.namespace)

    with run_controllers(user):
        kube.create(Region(metadata=Meta(name=kube.namespace)), gadget("g"))
        ledger = json.loads(wait_for_reason(kube, Gadget, "g", "Ready")["metadata"]["annotations"][LEDGER])
    annotate(kube, Gadget, "g", {LEDGER: json.dumps({"version": 99})})
    kube.delete(Region, kube.namespace)
    run_controllers(user, time_scale=0.01)
    events = f"/api/v1/namespaces/default/events?fieldSelector=involvedObject.name={kube.namespace}"
    eventually(lambda: [event["reason"] for event in kube.request("GET", events)["items"]] == ["InUse"])
    annotate(kube, Gadget, "g", {LEDGER: json.dumps(ledger)})
    kube.delete(Gadget, "g")
    eventually(lambda: kube.get(Region, kube.namespace) is None)


def test_cycle_of_uses_finishes_deleting_but_only_once_nothing_else_uses_it(shop, run_controllers):
    @controller(Widget, drivers=[TaggedThings], uses=[Widget])
    async def linked(widget, ctx):
        await ctx.uses(Widget, widget.spec.adopt, status=False)
        await ctx.external("main", TaggedThings, site_of(widget), 1)

    run_controllers(linked, time_scale=0.01)
    for name, used in {"a": "b", "b": "c", "c": "a", "outsider": "c"}.items():
        shop.create(name, adopt=used)
    eventually(lambda: len(shop.store.things) == 4)
    for name in "abc":
        shop.kube.delete(Widget, name)
    for name in "abc":
        shop.says("InUse", name=name)
        wait_for_event(shop.kube, name, "InUse: waiting for Widget")
    assert shop.store.deleted == []
    shop.kube.delete(Widget, "outsider")
    shop.wait_until_clean()


def test_dependency_that_is_deleted_before_its_guard_is_placed_is_not_used(shop, proxy):
    @controller(Widget, drivers=[TaggedThings], uses=[ConfigMap])
    async def describe(widget, ctx):
        await ctx.uses(ConfigMap, "config")
        await ctx.external("main", TaggedThings, site_of(widget), 1)

    shop.kube.create(ConfigMap(metadata=Meta(name="config")))
    set_finalizers(shop.kube, ConfigMap, "config", ["example.com/slow"])
    guard = proxy.hang("PATCH", "/configmaps/config$")
    with Running([describe], proxy.kubeconfig, Settings(namespace=shop.kube.namespace, time_scale=0.01)):
        shop.create()
        eventually(lambda: guard.struck)
        shop.kube.delete(ConfigMap, "config")
        guard.lift()
        shop.says("DependencyDeleting")
        shop.change(size=2)
        eventually(lambda: shop.says("DependencyDeleting")["status"]["observedGeneration"] == 2)
    assert shop.store.created == []
    assert finalizers(shop.kube.get(ConfigMap, "config")) == ["example.com/slow"]
