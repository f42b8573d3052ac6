"""Only ours: copied and edited ledgers, adoption, retention, accounts and taking over."""

import json

import pytest

from tenure import Namespace, Secret
from tenure.testing import eventually
from tests.support.objects import (
    annotate,
    as_restored,
    finalizers,
    set_finalizers,
    wait_for_event,
    wait_until_gone,
)
from tests.support.widgets import Widget, inherit_from_status, widget_controller, widgets

LEDGER = "tenure.dev/ledger"


@pytest.fixture
def start(shop, run_controllers):
    return lambda controller=widgets, **settings: run_controllers(controller, time_scale=0.01, **settings)


def write_ledger(shop, ledger):
    annotate(shop.kube, Widget, "w", {LEDGER: ledger if isinstance(ledger, str) else json.dumps(ledger)})


def tombstones(shop):
    return list(shop.tombstones().values())


@pytest.mark.parametrize("served_first", [False, True])
def test_manifest_copied_under_another_name_and_deleted_harms_nothing(shop, start, served_first):
    with start():
        original = shop.ready()
    copy = as_restored(shop.get(), "annotations", "finalizers")
    copy["metadata"]["name"] = "copy"
    shop.kube.create(copy)
    if not served_first:
        shop.kube.delete(Widget, "copy")
    start()
    if served_first:
        assert shop.says("Ready", name="copy")["status"]["id"] != original
    shop.delete("copy")
    assert list(shop.store.things) == [original]


@pytest.mark.parametrize("with_their_marker", [False, True])
def test_ledger_edited_to_name_a_strangers_resource_harms_nothing(shop, start, with_their_marker):
    with start():
        ours, theirs = shop.ready(), shop.ready("stranger")
    ledger = shop.ledger()
    ledger["entries"][0]["state"]["id"] = theirs
    if with_their_marker:
        ledger["entries"][0]["marker"] = shop.store.things[theirs]["marker"]
    write_ledger(shop, ledger)
    shop.change(size=9)
    with start():
        eventually(lambda: shop.store.things[ours]["size"] == 9)
        shop.delete()
    assert [(thing["id"], thing["size"]) for thing in shop.store.things.values()] == [(theirs, 1)]


@pytest.mark.parametrize("origin", ["created", "adopting", "adopted", "inherited"])
def test_no_origin_written_into_a_ledger_gets_an_unmarked_resource_deleted(shop, start, origin):
    with start():
        shop.ready()
    theirs = shop.store.add()
    ledger = shop.ledger()
    state = {"is": "adopting"} if origin == "adopting" else {"is": "bound", "origin": origin}
    ledger["entries"][0]["state"] = state | {"id": theirs}
    write_ledger(shop, ledger)
    shop.kube.delete(Widget, "w")
    start()
    shop.delete()
    assert list(shop.store.things) == [theirs]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda text: text[:-5], "LedgerCorrupt"),
        (lambda text: text.replace('"version":3', '"version":4'), "LedgerTooNew"),
        (lambda text: text.replace("TaggedThings", "Others"), "UnknownDriver"),
        (lambda text: text.replace('"region"', '"zone"'), "LedgerCorrupt"),
    ],
)
def test_unreadable_ledger_blocks_with_a_reason_and_is_kept(shop, start, spoil, reason):
    start()
    id = shop.ready()
    good = shop.get()["metadata"]["annotations"][LEDGER]
    write_ledger(shop, spoil(good))
    shop.says(reason)
    shop.kube.delete(Secret, "login")
    shop.kube.delete(Widget, "w")
    eventually(lambda: shop.get()["status"]["observedGeneration"] == 2)
    assert shop.says(reason)["metadata"]["annotations"][LEDGER] == spoil(good)
    assert list(shop.store.things) == [id]
    write_ledger(shop, good)
    shop.wait_until_clean()


def test_teardown_finishes_when_the_secret_is_deleted_with_its_namespace(shop, start):
    start()
    shop.ready()
    shop.store.locked = True
    shop.kube.delete(Namespace, shop.kube.namespace)
    shop.says("Failed", "403")
    eventually(lambda: "deletionTimestamp" in shop.kube.get(Secret, "login")["metadata"])
    shop.store.locked = False
    shop.wait_until_clean()
    wait_until_gone(shop.kube, Secret)


def test_refused_create_leaves_no_finalizer_and_does_not_stand_in_the_way_of_adoption(shop, start):
    start()
    shop.store.full = True
    shop.create()
    eventually(lambda: not finalizers(shop.says("Refused", "the quota is used up")))
    theirs = shop.store.add()
    shop.change(adopt=theirs)
    assert shop.says("Ready")["status"]["id"] == theirs
    assert shop.states()[0]["origin"] == "adopted"
    shop.delete()
    assert shop.store.things == {}


def test_namesake_at_the_provider_is_neither_used_nor_deleted(shop, start):
    start()
    theirs = shop.store.add(name="w", size=5)
    shop.create(identity="named")
    assert not finalizers(shop.says("AlreadyExists", theirs))
    shop.delete()
    assert shop.store.faults.writes == []


def test_adopting_what_does_not_exist_creates_nothing(shop, start):
    start()
    shop.create(adopt="thing-404")
    assert not finalizers(shop.says("NotFound", "thing-404"))
    assert shop.store.faults.writes == []


def test_retained_resource_leaves_a_tombstone_and_a_namesake_must_adopt_it(shop, start):
    start()
    kept = shop.ready(policy="retain")
    shop.delete()
    assert tombstones(shop) == [("retained", kept)]
    assert shop.ready() != kept
    shop.delete()
    assert list(shop.store.things) == [kept]
    assert shop.ready(adopt=kept) == kept
    shop.delete()
    assert shop.store.things == {}


def test_retain_annotation_frees_an_object_whose_provider_is_out_of_reach(shop, start):
    start()
    kept = shop.ready()
    shop.store.faults.answer(503, "down")
    shop.kube.delete(Widget, "w")
    shop.says("Failed", "503")
    annotate(shop.kube, Widget, "w", {"tenure.dev/deletion-policy": "retain"})
    wait_until_gone(shop.kube, Widget)
    assert tombstones(shop) == [("retained", kept)]


def test_observed_resource_is_only_ever_read(shop, start):
    start()
    theirs = shop.store.add(size=5)
    assert shop.ready(policy="observe", adopt=theirs) == theirs
    shop.delete()
    assert shop.store.faults.writes == []
    assert tombstones(shop) == []


def test_resource_that_lost_its_marker_is_left_and_that_is_recorded(shop, start):
    start()
    id = shop.ready()
    shop.store.things[id]["marker"] = "someone-else"
    shop.change(size=2)
    shop.says("NotOurs", "someone-else")
    shop.delete()
    assert shop.store.things[id]["size"] == 1
    assert tombstones(shop) == [("unproven", id)]
    wait_for_event(shop.kube, "w", "is left at the provider")


def test_two_installations_on_one_account_do_not_claim_each_others_resources(shop, start):
    with start(installation="east"):
        east = shop.ready()
    set_finalizers(shop.kube, Widget, "w", None)
    shop.delete()
    start(installation="west")
    assert shop.ready() != east
    shop.delete()
    assert list(shop.store.things) == [east]


def test_entry_keeps_its_marker_in_another_installation(shop, start):
    with start(installation="east"):
        id = shop.ready()
    start(installation="west")
    shop.change(size=2)
    eventually(lambda: shop.store.things[id]["size"] == 2)
    shop.delete()
    assert shop.store.things == {}


def test_credentials_for_another_account_block_instead_of_answering_absent(shop, start):
    start()
    shop.ready()
    shop.log_in("token-of-globex")
    shop.says("AccountChanged", "globex")
    shop.kube.delete(Widget, "w")
    eventually(lambda: shop.get()["status"]["observedGeneration"] == 2)
    shop.log_in("new-token-of-acme")
    shop.wait_until_clean()
    assert len(shop.store.created) == 1


def test_changed_site_is_reported_and_the_resource_is_deleted_where_it_was_recorded(shop, start):
    start()
    shop.ready()
    shop.change(region="south")
    shop.says("SiteChanged", "south")
    shop.delete()
    assert (len(shop.store.created), shop.store.things) == (1, {})


def test_new_credentials_for_the_same_place_move_the_guard(shop, start):
    start()
    shop.ready()
    shop.log_in("new-token-of-acme", name="newer")
    shop.change(login="newer")
    eventually(
        lambda: finalizers(shop.kube.get(Secret, "newer")) and not finalizers(shop.kube.get(Secret, "login"))
    )


def as_upstream_left_it(shop, *, deleting):
    id = shop.store.add()
    shop.create(metadata={"finalizers": ("upstream.example.com/hold",)})
    shop.kube.patch(Widget, "w", {"status": {"id": id}}, status=True)
    if deleting:
        shop.kube.delete(Widget, "w")
    return id


@pytest.mark.parametrize("deleting", [False, True])
def test_inherit_hook_takes_over_what_another_controller_made(shop, start, deleting):
    id = as_upstream_left_it(shop, deleting=deleting)
    start(widget_controller(finalizer="upstream.example.com/hold", inherit=inherit_from_status))
    if not deleting:
        assert shop.says("Ready")["status"]["id"] == id
        assert shop.store.things[id]["marker"] == shop.ledger()["entries"][0]["marker"]
    shop.delete()
    assert (shop.store.created, shop.store.things) == ([], {})


@pytest.mark.parametrize("deleting", [False, True])
def test_another_controllers_finalizer_without_an_inherit_hook_blocks_visibly(shop, start, deleting):
    as_upstream_left_it(shop, deleting=deleting)
    start(widget_controller(finalizer="upstream.example.com/hold"))
    assert finalizers(shop.says("LedgerMissing")) == ["upstream.example.com/hold"]
    assert shop.store.faults.writes == []


def test_object_deleted_for_a_move_releases_nothing(shop, start):
    start()
    id = shop.ready()
    annotate(shop.kube, Widget, "w", {LEDGER: None, "clusterctl.cluster.x-k8s.io/delete-for-move": ""})
    shop.delete()
    assert list(shop.store.things) == [id]
