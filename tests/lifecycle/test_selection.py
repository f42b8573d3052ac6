"""Instances that serve only some objects, and objects that wait for a dependency to be ready."""

import pytest

from tenure import ConfigMap, Meta, Model, Resource, Secret, Status, Wait, controller, resource
from tenure.lifecycle.settings import Settings, lease_name
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.objects import event_notes, finalizers, wait_for_event, wait_for_reason, wait_until_gone
from tests.support.widgets import Widget, widgets

FAST = {"time_scale": 0.02}


class PlankSpec(Model):
    sound: bool = True


@resource("selection.tenure.dev/v1")
class Plank(Resource):
    spec: PlankSpec = PlankSpec()
    status: Status = Status()


@resource("selection.tenure.dev/v1")
class Shelf(Resource):
    status: Status = Status()


@controller(Plank, hold=True)
async def planks(plank, ctx):
    if not plank.spec.sound:
        raise Wait("Rotten", "it is rotten")


def label(kube, kind, name, **labels):
    kube.patch(kind, name, {"metadata": {"labels": labels}})


def test_object_outside_the_selector_keeps_its_resource_and_its_login(shop, kube, run_controllers):
    run_controllers(widgets, selector="tier=a", **FAST)
    shop.create("other", metadata={"labels": {"tier": "b"}})
    id = shop.ready(metadata={"labels": {"tier": "a"}})
    label(kube, Widget, "w", tier="b")
    wait_for_event(kube, "w", "Unselected: its labels no longer match --selector=tier=a")
    kube.delete(Widget, "w")

    # The last served user of the login goes, and then the login is deleted.
    shop.ready("served", metadata={"labels": {"tier": "a"}})
    shop.delete("served")
    kube.delete(Secret, "login")
    wait_for_event(kube, "login", "InUse: waiting for Widget")
    assert (list(shop.store.things), shop.tombstones()) == ([id], {})
    assert finalizers(shop.get()) and not finalizers(shop.get("other"))
    kube.delete(Widget, "other")

    run_controllers(widgets, selector="tier notin (a)", **FAST)
    shop.wait_until_clean()
    wait_until_gone(kube, Secret, "login")


def test_objects_that_change_instance_all_the_time_end_with_one_resource_each(shop, kube, run_controllers):
    for selector in ("canary", "!canary"):
        run_controllers(widgets, selector=selector, **FAST)
    names = [f"w{number}" for number in range(6)]
    for name in names:
        shop.create(name)
        label(kube, Widget, name, canary="")
    for value in (None, "", None):
        for name in names:
            label(kube, Widget, name, canary=value)
    shop.wait_until_consistent(len(names))
    assert shop.store.deleted == []
    shop.delete_all()
    shop.wait_until_clean()
    eventually(lambda: not finalizers(kube.get(Secret, "login")))


def test_a_guard_that_one_instance_is_about_to_lift_stays_for_a_new_user_in_another(
    shop, kube, proxy, run_controllers
):
    with Running([widgets], proxy.kubeconfig, Settings(namespace=kube.namespace, selector="first")):
        shop.ready("a", metadata={"labels": {"first": ""}})
        annotating = proxy.hold_reply("PATCH", "/secrets/login$")
        shop.delete("a")
        eventually(lambda: annotating.hits and annotating.hits[0].status)
        lifting = proxy.hang("PATCH", "/secrets/login$")
        annotating.release()
        eventually(lambda: lifting.hits)
        assert lifting.hits[0].body["metadata"]["finalizers"] == []
        shop.create("b")
        run_controllers(widgets, selector="!first")
        shop.says("Ready", name="b")
        lifting.release()
        assert eventually(lambda: lifting.hits[0].status) == 409
        assert finalizers(kube.get(Secret, "login"))


def test_child_that_the_process_reconciles_is_served_with_its_owner(kube, run_controllers):
    @controller(Shelf, owns=[Plank, ConfigMap])
    async def shelves(shelf, ctx):
        await ctx.owns(ConfigMap(metadata=Meta(name=shelf.name)))
        await ctx.owns(Plank(metadata=Meta(name=shelf.name)))

    run_controllers(shelves, planks, selector="tier=a", **FAST)
    kube.create(Shelf(metadata=Meta(name="s", labels={"tier": "a", "team": "x"})))
    assert wait_for_reason(kube, Plank, "s", "Ready")["metadata"]["labels"] == {"tier": "a"}
    assert "labels" not in kube.get(ConfigMap, "s")["metadata"]
    kube.delete(Shelf, "s")
    wait_until_gone(kube, Shelf)


def test_each_selector_has_a_lease_of_its_own_and_a_wrong_one_is_refused():
    names = {lease_name("t", Settings(selector=selector)) for selector in ("", "a", "!a")}
    assert len(names | {lease_name("t", Settings(watch_filter="a"))}) == 4 and "t" in names
    with pytest.raises(ValueError, match="not part of a label selector"):
        Settings(selector="a=(")


def test_user_waits_for_a_ready_dependency_and_keeps_one_that_is_deleted(kube, run_controllers):
    @controller(Shelf, uses=[Plank])
    async def shelves(shelf, ctx):
        plank = await ctx.uses(Plank, "p", ready=True)
        assert plank.spec.sound
        ctx.event("Seen", f"deleting={plank.deleting}")

    run_controllers(shelves, planks, **FAST)
    kube.create(Plank(metadata=Meta(name="p"), spec=PlankSpec(sound=False)), Shelf(metadata=Meta(name="s")))
    wait_for_reason(kube, Shelf, "s", "DependencyNotReady", "is not ready (Rotten)")
    assert finalizers(kube.get(Plank, "p")) == ["tenure.dev/plank"]

    for sound, reason in ((True, "Ready"), (False, "DependencyNotReady"), (True, "Ready")):
        kube.patch(Plank, "p", {"spec": {"sound": sound}})
        wait_for_reason(kube, Shelf, "s", reason)
        assert len(finalizers(kube.get(Plank, "p"))) == 2
    kube.delete(Plank, "p")
    wait_for_event(kube, "s", "deleting=True")
    wait_for_reason(kube, Shelf, "s", "Ready")
    assert not [note for note in event_notes(kube, "s") if "AssertionError" in note]
    kube.delete(Shelf, "s")
    wait_until_gone(kube, Plank)
