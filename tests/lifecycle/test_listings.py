"""`Driver.find_many`: one request checks many settled objects, and proves nothing but presence."""

import pytest

from tenure import Paused, Present, Ref, SecretRef, controller
from tenure.lifecycle.external.listed import lookup_for
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.states import Bound
from tenure.lifecycle.running.schedule import pauses
from tenure.testing import eventually
from tests.support.objects import annotate
from tests.support.widgets import Site, StoreError, TaggedThings, Widget, WidgetStatus, site_of

NAMES = [f"w{number}" for number in range(20)]
BOUND = Bound(id="thing", origin="created")


class Listed(TaggedThings):
    name = "listed"
    stateful = True

    def __init__(self, recheck_every=600):
        self.recheck_every, self.found, self.batches, self.trouble = recheck_every, [], [], None

    async def find(self, at):
        self.found.append(at.owner.name)
        return await super().find(at)

    async def find_many(self, ats):
        self.batches.append([at.owner for at in ats])
        things = await self.call(ats[0], "GET", "/things", params=[("id", at.id) for at in ats])
        if self.trouble == "error":
            raise StoreError("the listing has failed")
        shown = things[: len(things) // 2] if self.trouble == "cut short" else things
        return [Present(t["id"], t, marker=t["marker"]) for t in shown if t["state"] == "ready"]


@pytest.fixture
def start(run_controllers):
    def start(driver, pause=None, **settings):
        driver.runs = []

        @controller(Widget, drivers=[driver], pause=pause)
        async def widgets(widget, ctx):
            driver.runs.append(widget.name)
            thing = await ctx.external("main", Listed, site_of(widget), widget.spec.size)
            return WidgetStatus(id=thing["id"])

        return run_controllers(widgets, **{"time_scale": 0.01, **settings})

    return start


@pytest.fixture
def fleet(shop, start):
    """The IDs of settled objects, by name. No controller runs."""
    running = start(Listed())
    for name in NAMES:
        shop.create(name)
    shop.wait_until_consistent(len(NAMES))
    running.stop()
    return {name: shop.get(name)["status"]["id"] for name in NAMES}


def test_restart_takes_one_listing_and_a_find_only_for_what_has_changed(shop, store, start, fleet):
    store.things[fleet["w1"]]["size"] = 9
    store.things[fleet["w2"]]["marker"] = None
    del store.things[fleet["w3"]]
    start(driver := Listed(), time_scale=1)
    eventually(lambda: store.things[fleet["w1"]]["size"] == 1 and set(driver.runs) == set(NAMES))
    eventually(lambda: set(driver.found) == {"w1", "w2", "w3"})
    assert len(driver.batches[0]) == len(NAMES)
    assert len(store.created) == len(NAMES)


@pytest.mark.parametrize("trouble", ["error", "cut short"])
def test_listing_that_lacks_resources_proves_nothing(shop, store, start, fleet, trouble):
    driver = Listed()
    driver.trouble = trouble
    start(driver)
    eventually(lambda: set(driver.runs) == set(NAMES))
    eventually(lambda: len(set(driver.found)) == len(NAMES) // (1 if trouble == "error" else 2))
    shop.wait_until_consistent(len(NAMES))
    assert (len(store.created), store.deleted) == (len(NAMES), [])


def test_recheck_runs_the_function_only_where_the_provider_has_changed(shop, store, start, fleet):
    start(driver := Listed(recheck_every=20))
    eventually(lambda: set(driver.runs) == set(NAMES))

    def rounds(count):
        before = sum(map(len, driver.batches))
        eventually(lambda: sum(map(len, driver.batches)) >= before + count * len(NAMES))

    rounds(3)
    driver.runs.clear()
    driver.found.clear()
    rounds(3)
    assert (driver.runs, driver.found) == ([], [])
    store.things[fleet["w5"]]["size"] = 9
    del store.things[fleet["w6"]]
    eventually(lambda: store.things[fleet["w5"]]["size"] == 1)
    shop.says("Vanished", name="w6")
    assert set(driver.runs) == {"w5", "w6"}


def test_paused_object_is_in_no_listing(shop, start, fleet):
    async def pause(widget, ctx):
        if widget.name == "w1":
            raise Paused("by the hook")

    annotate(shop.kube, Widget, "w2", {"tenure.dev/paused": "true"})
    start(driver := Listed(), pause)
    others = set(NAMES) - {"w1", "w2"}
    eventually(lambda: set(driver.runs) == others)
    shop.says("Paused", name="w2")
    assert {owner.name for batch in driver.batches for owner in batch} == others


def test_deletion_looks_for_itself(shop, store, start, fleet):
    """The marker goes between a listing and the deletion, so the resource is no longer proven ours."""
    start(driver := Listed())
    eventually(lambda: set(driver.runs) == set(NAMES))
    store.things[fleet["w0"]]["marker"] = "somebody's"
    shop.delete("w0")
    assert store.deleted == []


def test_objects_share_a_listing_only_if_they_share_its_credentials(shop, start):
    shop.log_in("token-of-globex", name="globex")
    running = start(Listed())
    shop.ready("a")
    shop.ready("b")
    shop.ready("c", login="globex")
    running.stop()
    start(driver := Listed(), time_scale=1)
    eventually(
        lambda: {tuple(sorted(o.name for o in batch)) for batch in driver.batches} == {("a", "b"), ("c",)}
    )


def test_secrets_of_one_name_in_two_namespaces_are_other_credentials():
    site = Site(region="north", login=SecretRef(name="login"))

    def group(namespace, **fields):
        entry = Entry(
            slot="main", driver="listed", site={}, marker="m", policy="delete", state=BOUND, **fields
        )
        return lookup_for(Listed(), entry, site, namespace).group

    assert group("a") != group("b")
    assert group("a", account="acme") == group("b", account="acme") != group("b", account="globex")
    secret = (Ref("", "Secret", "", "login"),)
    assert group("a", account="acme", guards=secret) != group("b", account="acme", guards=secret)


def test_look_after_the_window_is_kept_when_the_early_one_needs_no_reconcile():
    assert pauses(5, 40, 600) == (5, 35, 600)
    assert pauses(40, None, 600) == (40, 600)
    assert pauses(600, None, 600) == (600,)
