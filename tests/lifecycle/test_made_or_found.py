"""Rule 2: the right to destroy comes from having made the resource."""

import json
import re

import pytest

from tenure import Absent, Adopt, ConfigMap, Driver, Meta, Model, Owned, Present, Unmarked
from tenure.lifecycle.settings import Settings
from tenure.local import ControlPlane
from tenure.testing import eventually
from tenure.testing.background import Running
from tenure.testing.kube import Kube
from tests.support.objects import annotate, as_restored, finalizers, remove_by_force
from tests.support.planning import actions, plan_for, reasons
from tests.support.shop import Shop
from tests.support.volumes import Volumes, around, operator, volume
from tests.support.widgets import Widget

LEDGER, POLICY = "tenure.dev/ledger", "tenure.dev/deletion-policy"


@pytest.fixture
def start(shop, run_controllers):
    return lambda *targets, **settings: run_controllers(*targets or [operator()], time_scale=0.01, **settings)


@pytest.mark.parametrize(
    "annotations", [{}, {POLICY: "delete"}, {"services.k8s.aws/deletion-policy": "delete"}]
)
def test_adopted_volume_is_retained_unless_a_person_says_delete(shop, start, annotations):
    start()
    id = shop.ready(adopt=shop.store.add(), metadata={"annotations": annotations})
    shop.delete()
    if annotations:
        assert shop.store.things == {}
    else:
        assert list(shop.tombstones().values()) == [("retained", id)] and list(shop.store.things) == [id]
        shop.warns("did not make it")


def test_delete_annotation_overrides_no_retain(shop, start):
    start(operator(lambda widget, ctx: volume(widget, ctx, policy="retain")))
    id = shop.ready(metadata={"annotations": {POLICY: "delete"}})
    shop.delete()
    assert list(shop.store.things) == [id]


def test_drop_retains_a_volume_that_was_only_found(shop, start):
    async def describe(widget, ctx):
        return await volume(widget, ctx) if widget.spec.size == 1 else ctx.drop("main")

    start(operator(describe))
    id = shop.ready(adopt=shop.store.add())
    shop.change(size=2)
    eventually(lambda: list(shop.tombstones().values()) == [("retained", id)])
    assert shop.store.deleted == []


def test_volume_that_only_its_marker_shows_to_be_ours_is_retained(shop, start):
    with start():
        id = shop.ready()
    shop.replace(as_restored(shop.get()))
    start()
    eventually(lambda: finalizers(shop.get()) and shop.states()[0].get("origin") == "recognised")
    shop.delete()
    assert list(shop.tombstones().values()) == [("retained", id)] and shop.store.deleted == []


def test_restore_into_the_same_cluster_keeps_the_right_to_delete(shop, start):
    with start():
        id, backup = shop.ready(), shop.export()
    remove_by_force(shop.kube, Widget, "w")
    shop.kube.create(backup)
    start()
    assert shop.says("Ready")["status"]["id"] == id
    shop.delete()
    assert shop.store.deleted == [id]


@pytest.mark.parametrize("how", ["the same manifest", "a trial restore"])
def test_second_object_does_not_adopt_a_live_objects_volume(shop, start, how):
    start(operator(**around(shop)), namespace="")
    id, other = shop.store.add(), shop.next_door()
    shop.ready(adopt=id, metadata={"annotations": {POLICY: "delete"}})
    marker, manifest = shop.store.things[id]["marker"], shop.export()
    manifest["metadata"]["namespace"] = other.kube.namespace
    if how == "the same manifest":
        manifest["metadata"] |= {"annotations": {POLICY: "delete"}, "finalizers": []}
    other.kube.create(manifest)
    other.says("HeldByAnother", f"belongs to Widget {shop.kube.namespace}/w")
    other.delete()
    assert shop.store.things[id]["marker"] == marker


def test_plan_names_the_holder_in_place_of_an_adoption(shop, start, proxy):
    with start():
        id = shop.ready()
    second = {**as_restored(shop.get()), "metadata": {"name": "second"}, "spec": {"adopt": id}}
    plan = plan_for(proxy, shop.kube.namespace, operator(), apply=[second])
    assert (actions(plan), reasons(plan), plan.is_safe) == ([], ["HeldByAnother"], False)


@pytest.mark.parametrize("how", ["retained", "marker quoted"])
def test_adoption_takes_a_volume_that_was_let_go_or_whose_marker_a_person_quotes(shop, start, how):
    start()
    id = shop.ready("first")
    if how == "retained":
        annotate(shop.kube, Widget, "first", {POLICY: "retain"})
        shop.delete("first")
    shop.create(adopt=id)
    if how == "marker quoted":
        shop.answer("HeldByAnother")
    assert shop.says("Ready")["status"]["id"] == id
    shop.delete("first")
    assert list(shop.store.things) == [id]


class Name(Model):
    name: str


@pytest.fixture
def databases(shop):
    class Databases(Driver[Name, None, None]):
        identity = Unmarked(settles_within=0)

        async def find(self, at):
            return Present(at.site.name, None, marker=None) if at.site.name in self.known else Absent()

        async def create(self, at, want):
            self.known.add(at.site.name)
            return at.site.name

        async def delete(self, at, found):
            self.known.remove(at.site.name)

    async def describe(widget, ctx):
        await ctx.external(
            "main", Databases, Name(name="db"), None, adopt=Adopt() if widget.spec.adopt else None
        )

    Databases.known, Databases.target = set(), operator(describe, drivers=[Databases])
    return Databases


def test_ledger_is_the_holder_of_a_resource_without_a_marker(shop, start, databases):
    start(databases.target)
    shop.create("first")
    shop.says("Ready", name="first")
    shop.create(adopt="yes")
    shop.says("HeldByAnother", "/first")
    shop.answer("HeldByAnother")
    shop.says("Ready")
    shop.delete("first")
    assert databases.known == {"db"}


def test_loser_of_a_takeover_makes_nothing_until_the_winner_has_gone_and_then_deletes_what_it_made(
    shop, start, databases
):
    start(databases.target)
    shop.create("first")
    shop.says("Ready", name="first")
    shop.create(adopt="yes", metadata={"annotations": {POLICY: "delete"}})
    shop.answer("HeldByAnother")
    shop.says("Ready")
    databases.known.clear()
    annotate(shop.kube, shop.kind, "first", {"example.com/poke": "1"})
    token = re.search(r"outcome=(\w+=none)", json.dumps(shop.says("Vanished", name="first")["status"]))[1]
    annotate(shop.kube, shop.kind, "first", {"tenure.dev/outcome": token})
    shop.says("NotOurs", "has taken db over", name="first")
    assert databases.known == set()
    shop.delete()
    shop.says("Ready", name="first")
    assert databases.known == {"db"}
    shop.delete("first")
    assert databases.known == set()


@pytest.fixture(scope="module")
def second_plane():
    with ControlPlane(controller_manager=False) as plane:
        yield plane


def as_format_1(backup):
    ledger = json.loads(backup["metadata"]["annotations"][LEDGER])
    [entry] = ledger["entries"]
    entry |= {key: value for key, value in entry.pop("state").items() if key != "is"}
    old = {"version": 1, "finalizer": ledger["finalizer"], "entries": [entry]}
    backup["metadata"]["annotations"][LEDGER] = json.dumps(old)


@pytest.mark.parametrize("stateful", [True, False])
@pytest.mark.parametrize(("installation", "format"), [("production", 3), ("production", 1), ("", 1)])
def test_cleaning_up_a_drill_destroys_nothing(
    shop, start, second_plane, monkeypatch, installation, format, stateful
):
    monkeypatch.setattr(Volumes, "stateful", stateful)
    with start(installation=installation):
        id, backup = shop.ready(), shop.export()
    if format == 1:
        as_format_1(backup)
    drill = Shop(Kube(second_plane, shop.kube.namespace), shop.store)
    drill.kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": shop.kube.namespace}})
    drill.kube.install_crds(operator())
    drill.log_in()
    drill.kube.create(backup)
    settings = Settings(namespace=shop.kube.namespace, time_scale=0.01, installation=installation)
    with Running([operator()], second_plane.kubeconfig, settings):
        assert drill.says("HeldElsewhere")["status"]["id"] == id
        drill.delete()
    assert len(shop.store.faults.writes) == 1


@pytest.mark.parametrize("made_by", ["this release", "an earlier release"])
def test_persons_copy_of_a_remote_child_is_never_deleted(shop, start, made_by):
    async def describe(widget, ctx):
        await ctx.owns(ConfigMap(metadata=Meta(name="shared", namespace=second.kube.namespace)))

    second = shop.next_door()
    third, remote = second.next_door(), operator(describe, owns=[Owned(ConfigMap, anywhere=True)])
    with start(remote):
        shop.create()
        shop.says("Ready")
    if made_by == "an earlier release":
        annotate(second.kube, ConfigMap, "shared", {"tenure.dev/made-as": None})
    copy = as_restored(second.kube.get(ConfigMap, "shared"), "annotations")
    copy["metadata"]["namespace"] = third.kube.namespace
    third.kube.request(
        "POST", f"/api/v1/namespaces/{third.kube.namespace}/configmaps?fieldManager=kubectl", copy
    )
    shop.kube.delete(Widget, "w")
    start(remote)
    shop.delete()
    assert second.kube.get(ConfigMap, "shared") is None and third.kube.get(ConfigMap, "shared")
