"""What `tenure sweep` offers to delete when objects have come back, or were renamed or protected."""

import secrets

import pytest

from tenure import Wait, controller
from tenure.cleanup.sweep import Sweeper
from tenure.leaks.records import Records
from tenure.leaks.survey import Options
from tenure.testing import eventually
from tests.support.objects import annotate, remove_by_force
from tests.support.shop import Shop
from tests.support.volumes import POLICY, Volumes, another_kind
from tests.support.widgets import TaggedThings, WidgetStatus, site_of

SITE = {"region": "north", "login": {"name": "login"}}


class Listed(Volumes):
    marked, backend = TaggedThings.marked, TaggedThings.backend
    mark = Volumes.__base__.mark


class OfOneKind(Sweeper):
    """Other tests' objects have the same IDs, and some of their kinds cannot be listed."""

    async def _records_elsewhere(self):
        return Records()


@pytest.fixture
def shop(kube, store, run_controllers, client):
    shop, installation = another_kind(Shop(kube, store)), secrets.token_hex(8)
    shop.log_in()

    @controller(shop.kind, drivers=[Listed])
    async def disks(disk, ctx):
        if disk.spec.size == 0:
            raise Wait("NotYet", "something that it needs is not back yet")
        found = await ctx.external(kube.namespace[-20:], Listed, site_of(disk), 1)
        return WidgetStatus(id=found["id"])

    async def verdicts():
        for thing in store.things.values():
            thing["created"] = "2020-01-01T00:00:00+00:00"
        where = {"namespace": kube.namespace, "sites": [(kube.namespace, SITE)]}
        options = Options(installation=installation, never_moved=True, **where)
        survey = await OfOneKind(client, [disks], options).survey()
        return {each.listed.found.id: each.verdict for each in survey.leftovers}

    shop.start = lambda: run_controllers(disks, time_scale=0.01, installation=installation)
    shop.verdicts = verdicts
    return shop


@pytest.mark.parametrize(
    ("notes", "size", "reason"),
    [
        ({"tenure.dev/paused": "true"}, 1, "Paused"),
        ({"tenure.dev/drift": "report"}, 1, "Ready"),
        ({"tenure.dev/moved-from": "old"}, 1, "AwaitingMove"),
        ({POLICY: "protect"}, 0, "NotYet"),
        ({}, 0, "NotYet"),
    ],
    ids=str,
)
async def test_leaked_volume_is_not_offered_once_its_object_is_back_from_git(shop, notes, size, reason):
    with shop.start():
        id = shop.ready()
    remove_by_force(shop.kube, shop.kind, "w")
    assert await shop.verdicts() == {id: "leaked"}
    shop.start()
    shop.create(metadata={"annotations": notes}, size=size)
    shop.says(reason)
    assert await shop.verdicts() == ({} if reason == "Ready" else {id: "unknown"})
    shop.kube.patch(shop.kind, "w", {"metadata": {"annotations": dict.fromkeys(notes)}, "spec": {"size": 2}})
    assert shop.says("Ready")["status"]["id"] == id


async def test_leaked_volume_comes_back_from_a_backup_with_its_rights(shop):
    with shop.start():
        id, backup = shop.ready(), shop.export()
    remove_by_force(shop.kube, shop.kind, "w")
    shop.kube.create(backup)
    assert await shop.verdicts() == {}
    shop.start()
    shop.says("Ready"), shop.delete()
    assert shop.store.deleted == [id]


@pytest.mark.parametrize("end", ["leaked", "retained"])
async def test_volume_that_still_has_its_first_marker_is_judged_by_its_last_name(shop, end):
    with shop.start():
        id = shop.ready()
        for old, new in ("w", "new"), ("new", "newer"):
            shop.create(new, metadata={"annotations": {"tenure.dev/moved-from": old}})
            shop.delete(old), shop.says("Ready", name=new)
        if end == "retained":
            annotate(shop.kube, shop.kind, "newer", {POLICY: "retain"})
            shop.delete("newer")
    remove_by_force(shop.kube, shop.kind, "newer")
    assert await shop.verdicts() == {id: end}


@pytest.mark.parametrize("policy", ["protect", "retain", None])
async def test_policy_of_the_namespace_keeps_what_a_forced_object_has_left(shop, policy):
    shop.start()
    id = shop.ready(metadata={"finalizers": ("example.com/slow",)})
    annotate(shop.kube, "Namespace", shop.kube.namespace, {POLICY: policy})
    annotate(shop.kube, shop.kind, "w", {"tenure.dev/paused": "true"})
    shop.says("Paused")
    remove_by_force(shop.kube, shop.kind, "w")
    eventually(shop.tombstones)
    assert await shop.verdicts() == {id: "retained" if policy else "abandoned"}
