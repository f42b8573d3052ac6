"""The ledger through ordinary operations: replaced manifests, old exports, restores, takeovers and moves."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest

from tenure import ConfigMap, Driver, Model, Paused, Secret, SecretRef, controller
from tenure.lifecycle.running import runner
from tenure.lifecycle.settings import Settings
from tenure.local import ControlPlane
from tenure.testing import eventually
from tenure.testing.background import Running
from tenure.testing.kube import Kube
from tests.support.objects import annotate, as_restored, event_notes, finalizers, remove_by_force
from tests.support.widgets import TaggedThings, Widget, widget_controller, widgets

LEDGER = "tenure.dev/ledger"
BLOCK_MOVE = "clusterctl.cluster.x-k8s.io/block-move"
IN_A_CLUSTER = {"labels": {"cluster.x-k8s.io/cluster-name": "c"}}


@pytest.fixture
def start(shop, run_controllers):
    return lambda controller=widgets, **settings: run_controllers(controller, time_scale=0.01, **settings)


@pytest.fixture(scope="module")
def second_plane():
    with ControlPlane(controller_manager=False) as plane:
        yield plane


@pytest.fixture
def other(shop, second_plane):
    """The same namespace and provider account in another cluster."""
    kube = Kube(second_plane, shop.kube.namespace)
    kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": kube.namespace}})
    kube.install_crds(widgets)
    other = type(shop)(kube, shop.store)
    other.log_in()
    other.start = lambda controller=widgets, **settings: Running(
        [controller], second_plane.kubeconfig, Settings(namespace=kube.namespace, time_scale=0.01, **settings)
    )
    return other


def export(shop):
    return as_restored(shop.get(), "annotations", "finalizers", "labels")


@pytest.mark.parametrize("served_first", [False, True])
def test_restore_drill_reads_changes_nothing_and_releases_nothing(shop, start, other, served_first):
    start()
    shop.ready(steps=("main", "second", "child:c"))
    backup, writes = export(shop), len(shop.store.faults.writes)
    backup["spec"] |= {"size": 5, "steps": ["main", "child:c"]}
    other.kube.create(backup)
    if not served_first:
        other.kube.delete(Widget, "w")
    with other.start():
        if served_first:
            assert other.says("HeldElsewhere", "tenure.dev/take-over=")["status"]["id"] == "thing-001"
            other.change(steps=["main", "third"])
            eventually(lambda: other.says("HeldElsewhere")["status"]["observedGeneration"] == 2)
        other.delete()
    assert len(shop.store.faults.writes) == writes
    assert (len(shop.store.things), other.tombstones()) == (2, {})


@pytest.mark.parametrize("by", ["annotation", "flag"])
def test_takeover_marks_again_so_that_the_old_cluster_stands_down(shop, start, other, by):
    with start():
        id = shop.ready()
    old_marker = shop.store.things[id]["marker"]
    other.kube.create(export(shop))
    with other.start(take_over=by == "flag"):
        if by == "annotation":
            message = other.says("HeldElsewhere")["status"]["conditions"][0]["message"]
            annotate(other.kube, Widget, "w", dict([message.split()[-1].split("=")]))
        assert other.says("Ready")["status"]["id"] == id
        assert shop.store.things[id]["marker"] == other.ledger()["entries"][0]["marker"] != old_marker
        start()
        shop.says("NotOurs")
        shop.delete()
        assert list(shop.store.things) == [id]
        other.delete()
    assert (shop.store.things, shop.store.created) == ({}, [id])


@pytest.mark.parametrize("mark", ["missing", "without effect"])
def test_takeover_works_where_the_marker_cannot_be_changed(shop, start, other, monkeypatch, mark):
    async def ignore(self, at, found):
        pass

    monkeypatch.setattr(TaggedThings, "mark", Driver.mark if mark == "missing" else ignore)
    with start():
        id = shop.ready()
    other.kube.create(export(shop))
    with other.start(take_over=True):
        assert other.says("Ready")["status"]["id"] == id
        other.delete()
    assert (shop.store.things, shop.store.created) == ({}, [id])


def test_the_old_installations_name_takes_over_without_a_provider_write(shop, start, other):
    with start(installation="production"):
        id = shop.ready()
    other.kube.create(export(shop))
    with other.start(installation="production", take_over=True):
        assert other.says("Ready")["status"]["id"] == id
        assert len(shop.store.faults.writes) == 1
        other.delete()
    assert shop.store.things == {}


async def pause(widget, ctx):
    if "paused" in widget.metadata.annotations:
        raise Paused("its Cluster is paused")


def move(source, target):
    """What clusterctl does to one object."""
    assert BLOCK_MOVE in source.get()["metadata"]["annotations"]
    annotate(source.kube, Widget, "w", {"paused": ""})
    eventually(lambda: BLOCK_MOVE not in source.get()["metadata"]["annotations"])
    target.kube.create(export(source))
    stones = len(source.tombstones())
    wiped = dict.fromkeys(source.get()["metadata"]["annotations"])
    annotate(source.kube, Widget, "w", wiped | {"clusterctl.cluster.x-k8s.io/delete-for-move": ""})
    remove_by_force(source.kube, Widget, "w")
    eventually(lambda: len(source.tombstones()) > stones)
    annotate(target.kube, Widget, "w", {"paused": None})
    return target.says("Ready")["status"]["id"]


def test_move_there_and_back_needs_no_extra_step_and_a_backup_from_before_is_a_copy(shop, start, other):
    movable = widget_controller(pause=pause)
    start(movable)
    id = shop.ready(metadata=IN_A_CLUSTER)
    with other.start(movable):
        assert move(shop, other) == move(other, shop) == id
        backup = export(shop)
        assert move(shop, other) == id
        shop.kube.create(backup)
        shop.says("HeldElsewhere")
        shop.delete()
        assert len(shop.store.faults.writes) == 1
        other.delete()
    assert shop.store.things == {}


@pytest.mark.parametrize("hours", [-2, 2])
def test_backup_of_a_paused_object_is_no_move_unless_the_copy_is_made_soon_after(shop, start, other, hours):
    start(widget_controller(pause=pause))
    shop.ready(metadata=IN_A_CLUSTER)
    annotate(shop.kube, Widget, "w", {"paused": ""})
    ledger = eventually(lambda: "handover" in shop.ledger() and shop.ledger())
    backup = export(shop)
    ledger["handover"] = (datetime.now(UTC) - timedelta(hours=hours)).isoformat()
    backup["metadata"]["annotations"] = {LEDGER: json.dumps(ledger)}
    other.kube.create(backup)
    with other.start():
        other.says("HeldElsewhere")
    annotate(shop.kube, Widget, "w", {"paused": None})
    eventually(
        lambda: "handover" not in shop.ledger() and BLOCK_MOVE in shop.get()["metadata"]["annotations"]
    )


@pytest.mark.parametrize("watched", ["all along", "from before the delete", "from after the delete"])
def test_old_export_of_a_retained_resource_deletes_the_live_one_and_not_that(shop, start, watched):
    running = start()
    retained = shop.ready()
    old = export(shop)
    annotate(shop.kube, Widget, "w", {"tenure.dev/deletion-policy": "retain"})
    shop.delete()
    live = shop.ready()
    if watched != "all along":
        running.stop()
    shop.replace(old)
    if watched == "from after the delete":
        shop.kube.delete(Widget, "w")
    if watched != "all along":
        start()
    if watched == "from before the delete":
        eventually(lambda: shop.states()[0].get("id") == live)
    shop.delete()
    assert (list(shop.store.things), shop.store.created) == ([retained], [retained, live])


@pytest.mark.parametrize("manifest", ["plain", "older export"])
def test_manifest_with_a_slot_fewer_forgets_nothing(shop, start, manifest):
    start()
    shop.ready()
    before = export(shop) if manifest == "older export" else as_restored(shop.get())
    shop.change(steps=["main", "second"])
    eventually(
        lambda: len(shop.store.things) == 2 and shop.says("Ready")["status"]["observedGeneration"] == 2
    )
    shop.replace(before)
    shop.warns("LedgerRestored")
    eventually(lambda: list(shop.store.things) == ["thing-001"])


def test_manifest_with_another_site_forgets_nothing(shop, start):
    start()
    shop.ready()
    shop.replace({**as_restored(shop.get()), "spec": {"region": "south"}})
    shop.says("SiteChanged")
    shop.delete()
    assert (shop.store.things, len(shop.store.created)) == ({}, 1)


@pytest.mark.parametrize("watched", [True, False])
def test_replace_during_an_outage_and_then_a_delete_leaks_nothing(shop, start, watched):
    running = start()
    shop.ready()
    if not watched:
        running.stop()
    outage = shop.store.faults.answer(503, "down")
    shop.replace(as_restored(shop.get()))
    if not watched:
        start()
    shop.says("Failed", "503")
    eventually(lambda: finalizers(shop.get()))
    assert finalizers(shop.kube.get(Secret, "login"))
    shop.kube.delete(Widget, "w")
    outage.lift()
    shop.wait_until_clean()


@pytest.mark.parametrize("manifest", ["plain", "older export"])
def test_loss_that_no_controller_saw_is_warned_of_once(shop, start, manifest):
    with start():
        shop.ready()
        before = export(shop) if manifest == "older export" else as_restored(shop.get())
        shop.change(steps=["main", "second"])
        eventually(lambda: shop.says("Ready")["status"]["observedGeneration"] == 2)
    shop.replace(before)
    with start() as running:
        shop.warns("may have forgotten")
        eventually(lambda: running.manager.idle)

    def losses():
        return [note for note in event_notes(shop.kube, "w") if note.startswith("LedgerLost")]

    warnings = losses()
    shop.change(size=2)
    with start():
        eventually(lambda: shop.store.things["thing-001"]["size"] == 2)
    assert losses() == warnings != []


@pytest.mark.parametrize("watched", [True, False])
def test_removing_a_tombstone_strands_no_live_resource(shop, start, watched):
    running = start()
    retained = shop.ready(policy="retain")
    shop.delete()
    live = shop.ready()
    del shop.store.things[retained]
    [name] = shop.tombstones()
    shop.kube.delete(ConfigMap, name, namespace="tenure-tombstones")
    if not watched:
        running.stop()
    shop.replace({**as_restored(shop.get()), "spec": {"size": 2}})
    if not watched:
        start()
    eventually(lambda: shop.store.things[live]["size"] == 2)
    shop.delete()
    assert (shop.store.things, shop.store.created) == ({}, [retained, live])


def test_export_of_an_earlier_object_that_no_controller_saw_applied_is_warned_of(shop, start):
    with start():
        shop.ready()
        old = export(shop)
        shop.delete()
        shop.ready(steps=("main", "extra"))
    shop.replace(old)
    start()
    shop.warns("may have forgotten")


def test_answer_about_an_unfindable_slot_counts_after_a_lost_ledger(shop, start):
    with start():
        del shop.store.things[shop.ready(identity="unfindable")]
    annotate(shop.kube, Widget, "w", {LEDGER: None})
    start()
    message = shop.says("OutcomeUnknown", "annotate")["status"]["conditions"][0]["message"]
    annotate(shop.kube, Widget, "w", {"tenure.dev/outcome": re.search(r"=(\w+)=ID", message)[1] + "=none"})
    shop.wait_until_consistent(1)


def test_new_leader_does_not_restore_a_ledger_that_the_last_one_removed_long_ago(
    shop, control_plane, monkeypatch
):
    monkeypatch.setattr(runner, "_LEADER_GONE_WITHIN", 0)
    settings = Settings(namespace=shop.kube.namespace, lease="widgets", lease_namespace=shop.kube.namespace)
    with Running([widgets], control_plane.kubeconfig, settings) as leader:
        shop.ready()
        with Running([widgets], control_plane.kubeconfig, settings) as standby:
            shop.change(steps=[])
            eventually(lambda: not finalizers(shop.get()))
            leader.stop()
            shop.change(size=2)
            eventually(
                lambda: shop.says("Ready")["status"]["observedGeneration"] == 3 and standby.manager.idle
            )
    assert not [note for note in event_notes(shop.kube, "w") if "Ledger" in note]


def test_default_of_a_site_field_is_recorded_so_that_a_new_default_moves_nothing(shop, start):
    deleted_in = []

    def version(default):
        class Site(Model):
            login: SecretRef
            region: str = default

        class Things(Driver[Site, int, dict]):
            identity, keys, call = TaggedThings.identity, TaggedThings.keys, TaggedThings.call
            find, create = TaggedThings.find, TaggedThings.create

            async def delete(self, at, found):
                deleted_in.append(at.site.region)
                await TaggedThings.delete(self, at, found)

        @controller(Widget, drivers=[Things])
        async def describe(widget, ctx):
            await ctx.external("main", Things, Site(login=SecretRef(name="login")), 1)

        return describe

    with start(version("north")):
        shop.create()
        shop.says("Ready")
    start(version("south"))
    shop.says("SiteChanged", "north")
    shop.delete()
    assert deleted_in == ["north"]
