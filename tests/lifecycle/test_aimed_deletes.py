"""Rule 3: only a delete that is aimed at the object, or at its namespace, is a wish to destroy."""

import pytest

from tenure import ConfigMap, Meta, Namespace, Owned, Secret, Wait, controller
from tenure.lifecycle.settings import Settings
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.objects import annotate, as_restored, finalizers, wait_until_gone
from tests.support.volumes import (
    CRDS,
    POLICY,
    Volumes,
    another_kind,
    delete_crd,
    operator,
    volume,
    with_password,
)
from tests.support.widgets import Widget


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets, **settings: run_controllers(*targets or [operator()], time_scale=0.01, **settings)


@pytest.fixture
def disks(shop):
    return another_kind(shop)


@pytest.mark.parametrize("may_read_the_crd", [True, False])
def test_deleting_the_crd_destroys_nothing_and_the_same_names_take_everything_back(
    disks, proxy, may_read_the_crd
):
    target, names = operator(kind=disks.kind), [f"d{i}" for i in range(20)]
    if not may_read_the_crd:
        refusal = proxy.answer("GET", "/customresourcedefinitions/", 403, times=None)
    disks.kube.install_crds(target)
    with Running([target], proxy.kubeconfig, Settings(namespace=disks.kube.namespace, time_scale=0.01)):
        for name in names:
            disks.create(name)
        disks.wait_until_consistent(20)
        ids = {name: disks.get(name)["status"]["id"] for name in names}
        delete_crd(disks)
        assert disks.store.deleted == [] and (may_read_the_crd or refusal.hits)
        assert sorted(disks.tombstones().values()) == sorted(("uninstalled", id) for id in ids.values())
        disks.kube.install_crds(target)
        assert {name: disks.ready(name) for name in names} == ids
        disks.delete_all()
        disks.wait_until_clean()


def test_deleting_the_crd_keeps_the_password_for_the_object_that_comes_back(disks, start):
    target = operator(with_password, disks.kind)
    start(target)
    disks.ready()
    data = disks.kube.get(Secret, "password")["data"]
    delete_crd(disks)
    assert "ownerReferences" not in disks.kube.get(Secret, "password")["metadata"]
    disks.kube.install_crds(target)
    disks.ready()
    assert disks.kube.get(Secret, "password")["data"] == data
    disks.delete()
    assert (disks.store.things, disks.kube.get(Secret, "password")) == ({}, None)


def test_closed_gate_does_not_hold_a_deleted_crd_and_nothing_goes_past_it(disks, start):
    async def closed(disk, ctx):
        raise Wait("InUse", "for ever")

    async def describe(disk, ctx):
        await ctx.owns(ConfigMap(metadata=Meta(name="disposable")))
        return await volume(disk, ctx)

    start(operator(describe, disks.kind, owns=[ConfigMap], gate=closed))
    id = disks.ready()
    delete_crd(disks)
    assert list(disks.store.things) == [id]
    assert "ownerReferences" not in disks.kube.get(ConfigMap, "disposable")["metadata"]


def test_deleting_the_crd_of_an_owner_destroys_nothing(shop, disks, start):
    # Like another project's controller, this one puts no finalizer on its child.
    @controller(disks.kind, owns=[Owned(Widget, stateful=False)])
    async def parent(disk, ctx):
        await ctx.owns(Widget(metadata=Meta(name="w")))

    with start(parent):
        owner = disks.create()
        disks.says("Ready")
    start()
    id = shop.says("Ready")["status"]["id"]
    disks.kube.patch(disks.kind, "w", {"metadata": {"finalizers": ["example.com/slow"]}})
    assert shop.get()["metadata"]["ownerReferences"][0]["uid"] == owner["metadata"]["uid"]
    shop.kube.request("DELETE", f"{CRDS}/{disks.kind.__kind__.crd_name}")
    eventually(lambda: "deletionTimestamp" in disks.get()["metadata"])
    shop.delete()  # As the owner's controller would, if it were another project's.
    assert list(shop.tombstones().values()) == [("uninstalled", id)] and shop.store.deleted == []
    disks.kube.patch(disks.kind, "w", {"metadata": {"finalizers": None}})


def test_deleting_the_namespace_deletes_the_volume(shop, start):
    start(operator(with_password))
    shop.ready()
    shop.kube.delete(Namespace, shop.kube.namespace)
    shop.wait_until_clean()


@pytest.mark.parametrize(
    ("function", "watched"), [(volume, True), (with_password, True), (with_password, False)]
)
def test_orphan_cascade_retains_the_volume(shop, start, function, watched):
    running = start(operator(function))
    id = shop.ready()
    if not watched:
        running.stop()
    shop.kube.delete(Widget, "w", propagation="Orphan")
    if not watched:
        eventually(lambda: "orphan" not in finalizers(shop.get()))
        start(operator(function))
    wait_until_gone(shop.kube, Widget)
    assert list(shop.tombstones().values()) == [("orphaned", id)] and shop.store.deleted == []
    assert function is volume or shop.kube.get(Secret, "password")


async def by_spec(widget, ctx):
    await ctx.need(ConfigMap, "settings")
    await with_password(widget, ctx)
    return await volume(widget, ctx, "second", policy=widget.spec.policy)


async def only_when_retained(widget, ctx):
    await with_password(widget, ctx)
    return await volume(
        widget, ctx, "second", **({"policy": "retain"} if widget.spec.policy == "retain" else {})
    )


@pytest.mark.parametrize("function", [by_spec, only_when_retained])
@pytest.mark.parametrize(("before", "after"), [("delete", "retain"), ("retain", "delete")])
def test_policy_of_a_spec_that_was_never_reconciled_is_found_without_effects(
    shop, start, function, before, after
):
    shop.kube.create(ConfigMap(metadata=Meta(name="settings")))
    with start(operator(function, reads=[ConfigMap])):
        id = shop.ready(policy=before)
    shop.kube.delete(Secret, "password")
    shop.change(policy=after, size=5)
    shop.kube.delete(Widget, "w")
    start(operator(function, reads=[ConfigMap]))
    wait_until_gone(shop.kube, Widget)
    assert list(shop.store.things) == ([id] if after == "retain" else [])
    assert [method for method, _ in shop.store.faults.writes[2:]] == ["DELETE"] * (2 - len(shop.store.things))


def test_outage_while_the_policy_is_worked_out_does_not_settle_it(shop, start):
    with start(operator(only_when_retained)):
        id = shop.ready()
    shop.change(policy="retain")
    shop.kube.delete(Widget, "w")
    outage = shop.store.faults.answer(503, "down", times=1)
    start(operator(only_when_retained))
    wait_until_gone(shop.kube, Widget)
    assert outage.struck and list(shop.store.things) == [id]


@pytest.mark.parametrize("edited", [True, False])
def test_policy_that_cannot_be_worked_out_waits_for_a_person_only_after_an_edit(shop, start, edited):
    shop.kube.create(ConfigMap(metadata=Meta(name="settings")))
    with start(operator(by_spec, reads=[ConfigMap])):
        shop.ready()
    if edited:
        shop.change(policy="retain")
    shop.kube.delete(ConfigMap, "settings")
    shop.kube.delete(Widget, "w")
    start(operator(by_spec, reads=[ConfigMap]))
    if edited:
        shop.says("PolicyUnknown")
        assert shop.store.deleted == []
        annotate(shop.kube, Widget, "w", {POLICY: "delete"})
    shop.wait_until_clean()


@pytest.mark.parametrize("key", [POLICY, "services.k8s.aws/deletion-policy"])
def test_retain_survives_a_replace_and_can_still_be_removed(shop, start, key):
    start()
    shop.ready(metadata={"annotations": {key: "retain"}})
    shop.replace(as_restored(shop.get()))
    shop.warns(f"has been restored, with {key}")
    assert shop.get()["metadata"]["annotations"][key] == "retain"
    annotate(shop.kube, Widget, "w", {key: None})
    shop.delete()
    assert shop.store.things == {}


@pytest.mark.parametrize("watched", [True, False])
def test_export_from_before_a_retain_does_not_undo_it(shop, start, watched):
    running = start()
    id, old = shop.ready(), shop.export()
    annotate(shop.kube, Widget, "w", {POLICY: "retain"})
    eventually(lambda: "retains" in shop.ledger())
    if not watched:
        running.stop()
    shop.replace(old)
    if watched:
        shop.warns("LedgerRestored")
    shop.kube.delete(Widget, "w")
    if not watched:
        start()
    shop.delete()
    assert list(shop.store.things) == [id]


def test_retain_keeps_the_generated_password_with_the_volume(shop, start):
    start(operator(with_password))
    shop.ready(metadata={"annotations": {POLICY: "retain"}})
    shop.delete()
    assert "ownerReferences" not in shop.kube.get(Secret, "password")["metadata"]


@pytest.mark.parametrize("policy", ["retain", "delete"])
def test_dependency_of_a_retained_resource_is_retained_too(shop, disks, start, monkeypatch, policy):
    async def queue(disk, ctx):
        await ctx.uses(Widget, "w")
        return await volume(disk, ctx, policy=policy)

    monkeypatch.setattr(Volumes, "stateful", False)
    start(operator(), operator(queue, disks.kind, uses=[Widget]))
    ids = [shop.ready(), disks.ready("queue")]
    shop.kube.delete(Widget, "w")
    disks.delete("queue")
    wait_until_gone(shop.kube, Widget)
    assert list(shop.store.things) == (ids if policy == "retain" else [])
    if policy == "retain":
        shop.warns(f"retained-for asks, for Disk {shop.kube.namespace}/queue")
