"""A running process reports what has its marker and no ledger, and nothing else."""

import json
import secrets

import pytest

from tenure import ConfigMap, controller
from tenure.testing import eventually
from tests.support.objects import as_restored, wait_until_gone
from tests.support.shop import Shop
from tests.support.volumes import another_kind
from tests.support.widgets import TaggedThings, WidgetStatus, site_of


class Audited(TaggedThings):
    name = "TaggedThings"
    recheck_every = 30

    def __init__(self):
        self.audits = 0

    async def marked(self, at):
        found = await super().marked(at)
        self.audits += 1
        return found


@pytest.fixture
def shop(kube, store):
    """An audit reads its kind in every namespace, so the kind is the test's own."""
    shop = another_kind(Shop(kube, store))
    shop.log_in()
    return shop


@pytest.fixture
def start(shop, run_controllers):
    installation = secrets.token_hex(8)

    def start(**settings):
        driver = Audited()

        @controller(shop.kind, drivers=[driver])
        async def widgets(widget, ctx):
            thing = await ctx.external("main", Audited, site_of(widget), 1, policy=widget.spec.policy)
            return WidgetStatus(id=thing["id"])

        options = {"time_scale": 0.01, "audit_every": 30, "installation": installation, **settings}
        running = run_controllers(widgets, **options)
        running.driver = driver
        return running

    return start


def audit_again(running):
    """Waits until a whole audit has passed, with its second look."""
    before = running.driver.audits
    eventually(lambda: running.driver.audits >= before + 3)


def leaked(shop):
    stones = shop.kube.list(ConfigMap, namespace="tenure-tombstones")
    records = [json.loads(stone["data"]["tombstone"]) for stone in stones]
    ours = {thing["marker"] for thing in shop.store.things.values()}
    return [
        r["entry"]["state"]["id"] for r in records if r["why"] == "leaked" and r["entry"]["marker"] in ours
    ]


def test_object_that_went_while_no_replica_ran_is_reported_once_and_its_resource_kept(shop, store, start):
    running = start()
    lost, _ = shop.ready("lost"), shop.ready("kept")
    manifest = as_restored(shop.get("lost"))
    running.stop()
    shop.replace(manifest, "lost")
    shop.delete("lost")
    running = start()
    eventually(lambda: leaked(shop) == [lost])
    audit_again(running)
    assert 'tenure_leaked_resources{driver="TaggedThings"} 1.0' in running.manager.metrics().decode()
    assert (leaked(shop), store.deleted) == ([lost], [])
    assert shop.ready("lost") == lost
    eventually(
        lambda: 'tenure_leaked_resources{driver="TaggedThings"} 0.0' in running.manager.metrics().decode()
    )


def test_no_alarm_for_churn_retained_resources_clones_or_another_scope(shop, store, start):
    other = shop.next_door()
    elsewhere = start(namespace=other.kube.namespace, audit_every=0)
    other.ready()
    elsewhere.stop()
    running = start()
    shop.clone(shop.ready("cloned"))
    shop.ready("retained", policy="retain")
    shop.delete("retained")
    store.slow = True
    shop.create("under-way")
    for number in range(10):
        shop.create(f"brief-{number}")
    audit_again(running)
    store.settle()
    for number in range(10):
        shop.kube.delete(shop.kind, f"brief-{number}")
    for number in range(10):
        wait_until_gone(shop.kube, shop.kind, f"brief-{number}")
    audit_again(running)
    assert leaked(shop) == []
    assert 'tenure_leaked_resources{driver="TaggedThings"} 0.0' in running.manager.metrics().decode()
