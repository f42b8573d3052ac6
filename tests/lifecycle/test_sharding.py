"""Shards of one ring. The tests play the sharder by setting its labels."""

import contextlib
import json
from types import SimpleNamespace

import pytest

from tenure import ConfigMap, Meta, Model, Resource, Secret, Status, TenureError, controller, resource
from tenure.controllers.ipam import incluster_claims
from tenure.controllers.ipam.incluster.usage import ADDRESSES
from tenure.lifecycle.settings import Settings
from tenure.process.manager import Manager
from tenure.runtime.lease import Lease
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.objects import (
    event_notes,
    finalizers,
    remove_by_force,
    set_finalizers,
    wait_for_event,
    wait_for_reason,
    wait_until_gone,
)
from tests.support.proxy import ApiProxy
from tests.support.widgets import TaggedThings, Widget, WidgetStatus, site_of, widgets

SHARD = "shard.alpha.sharding.timebertt.dev/ring"
DRAIN = "drain.alpha.sharding.timebertt.dev/ring"


class Ring:
    """Each shard has a proxy of its own, and only the rights that an installation gives."""

    def __init__(self, kube, plane, stack):
        self.kube, self._plane, self._stack = kube, plane, stack
        self.proxies, self.shards = {}, {}

    def start(self, *names, controllers=(widgets,), wait=True):
        kube = self.kube
        kube.install_crds(*controllers)
        token = json.loads(kube.kubeconfig_for(controllers).read_text())["users"][0]["user"]["token"]
        for name in names:
            proxy = self._stack.enter_context(ApiProxy(self._plane, namespace=kube.namespace, token=token))
            settings = Settings(namespace=kube.namespace, controller_ring="ring", shard=name, drain_seconds=0)
            self.proxies[name] = proxy
            self.shards[name] = self._stack.enter_context(Running(controllers, proxy.kubeconfig, settings))
        eventually(lambda: not wait or all(self._queue(name).started for name in names))

    def label(self, name, shard, kind=Widget):
        return self.kube.patch(kind, name, {"metadata": {"labels": {SHARD: shard}}})

    def drain(self, name):
        self.kube.patch(Widget, name, {"metadata": {"labels": {DRAIN: "true"}}})

    def labels(self, name, kind=Widget):
        return self.kube.get(kind, name)["metadata"].get("labels", {})

    def until_idle(self, *names):
        eventually(lambda: all(self.shards[name].manager.idle for name in names))

    def _queue(self, name):
        return self.shards[name].manager._runners[0].queue


@pytest.fixture
def ring(kube, control_plane, store):
    with contextlib.ExitStack() as stack:
        yield Ring(kube, control_plane, stack)


def on(shard):
    return {"labels": {SHARD: shard}}


def test_each_shard_holds_its_lease_and_serves_only_its_own_objects(shop, ring):
    ring.start("a", "b")
    lease = shop.kube.get(Lease, "a")
    assert lease["metadata"]["labels"] == {"alpha.sharding.timebertt.dev/controllerring": "ring"}
    assert lease["spec"]["holderIdentity"] == "a"
    shop.create("unassigned")
    for name in "ab":
        shop.ready(f"of-{name}", metadata=on(name), steps=(f"child:{name}", "main"))
        assert ring.labels(name, ConfigMap) == {SHARD: name}
    for name, proxy in ring.proxies.items():
        watches = proxy.open_watches("/(widgets|configmaps)$")
        assert [watch.query["labelSelector"] for watch in watches] == [f"{SHARD}={name}"] * 2
        assert {r.path.split("/")[7] for r in proxy.writes("/widgets/")} == {f"of-{name}"}
    ring.shards["a"].stop()
    assert not shop.kube.get(Lease, "a")["spec"].get("holderIdentity")


def test_a_drain_waits_for_the_create_in_flight_and_hands_its_id_on(shop, ring):
    """The ID is all that finds this resource, and the drain label makes the write that stores it fail."""
    ring.start("a", "b")
    held = shop.store.faults.hang(writes_only=True)
    shop.create(metadata=on("a"), identity="unfindable")
    eventually(lambda: held.struck)
    ring.drain("w")
    shop.create("other", metadata={"labels": {SHARD: "a", DRAIN: ""}})
    eventually(lambda: ring.labels("other") == {})
    assert ring.labels("w") == {SHARD: "a", DRAIN: "true"}
    held.lift()
    eventually(lambda: ring.labels("w") == {})
    assert [state["id"] for state in shop.states()] == shop.store.created
    assert not finalizers(shop.get("other"))

    ring.label("w", "b")
    shop.change(size=2)
    eventually(lambda: [thing["size"] for thing in shop.store.things.values()] == [2])
    shop.delete()
    assert (len(shop.store.created), shop.store.things) == (1, {})


def test_an_object_that_leaves_keeps_its_resources_and_can_come_back(shop, ring):
    ring.start("a", "b")
    id = shop.ready(metadata=on("a"), steps=("child:c", "main"))
    for size, shard in enumerate(["b", None, "a", "b", "a"], 2):
        ring.label("w", shard)
        shop.change(size=size)
        eventually(lambda size=size, shard=shard: not shard or shop.store.things[id]["size"] == size)
    ring.until_idle("a", "b")
    assert (shop.store.created, shop.store.deleted) == ([id], [])
    assert ring.labels("c", ConfigMap) == {SHARD: "a"} and finalizers(shop.kube.get(Secret, "login"))


@pytest.mark.parametrize("history", ["is there", "is compacted"])
def test_a_late_shard_leaves_the_resources_of_an_object_that_left_it_and_then_went(shop, ring, history):
    ring.start("a")
    id = shop.ready(metadata=on("a"))
    ring.until_idle("a")
    proxy = ring.proxies["a"]
    if history == "is compacted":
        proxy.answer("GET", "resourceVersionMatch=Exact", 410, times=None)
    late = proxy.hold_events("/widgets$")
    ring.label("w", "b")
    remove_by_force(shop.kube, Widget, "w")
    late.release()
    eventually(lambda: proxy.seen("GET", "resourceVersionMatch=Exact"))
    ring.until_idle("a")
    assert list(shop.store.things) == [id]


def test_a_shard_that_loses_its_lease_in_mid_create_leaves_no_double(shop, ring):
    ring.start("a", "b")
    held = shop.store.faults.hang(writes_only=True)
    shop.create(metadata=on("a"))
    eventually(lambda: held.struck)
    shop.kube.patch(Lease, "a", {"spec": {"holderIdentity": "shardlease-controller"}})
    ring.label("w", "b")
    shop.says("OutcomeUnknown")
    eventually(lambda: not ring.shards["a"].manager.alive)
    with pytest.raises(TenureError, match="shardlease-controller holds it now"):
        ring.shards["a"].stop()
    held.lift()
    shop.wait_until_consistent(1)
    assert len(shop.store.created) == 1


def test_a_second_process_with_a_shards_name_waits_and_a_deleted_lease_ends_the_shard(shop, ring):
    ring.start("a")
    first, acquired = ring.shards["a"], shop.kube.get(Lease, "a")["spec"]["acquireTime"]
    ring.start("a", wait=False)
    eventually(lambda: len(ring.proxies["a"].seen("GET", "/leases/a")) > 2)
    assert not ring.proxies["a"].writes() and shop.kube.get(Lease, "a")["spec"]["acquireTime"] == acquired
    ring.shards["a"].stop()
    shop.kube.delete(Lease, "a")
    eventually(lambda: not first.manager.alive)
    with pytest.raises(TenureError, match="it has been deleted"):
        first.stop()


def test_a_ledger_that_is_dropped_together_with_the_label_is_restored(shop, ring):
    ring.start("a")
    manifest = shop.create(metadata=on("a"), identity="unfindable")
    id = shop.says("Ready")["status"]["id"]
    shop.replace({**manifest, "metadata": {"name": "w"}})
    shop.warns("LedgerRestored")
    assert ring.labels("w") == {} and finalizers(shop.get())
    assert [state["id"] for state in shop.states()] == [id]


def test_teardown_waits_for_children_that_the_sharder_has_put_elsewhere(shop, ring):
    ring.start("a")
    id = shop.ready(metadata=on("a"), steps=("main", "child:c"))
    ring.shards["a"].stop()
    shop.kube.patch(ConfigMap, "c", {"metadata": {"finalizers": ["example.com/slow"]}})
    shop.kube.delete(Widget, "w")
    ring.label("w", "b")
    ring.start("b")
    shop.says("ChildDeleting")
    ring.label("c", "elsewhere", ConfigMap)
    eventually(lambda: ring.labels("c", ConfigMap) == {SHARD: "b"})
    assert list(shop.store.things) == [id]
    shop.kube.patch(ConfigMap, "c", {"metadata": {"finalizers": None}})
    shop.wait_until_clean()


def test_another_partys_object_under_a_childs_name_is_reported_and_not_labelled(shop, ring):
    ring.start("a")
    shop.kube.create(ConfigMap(metadata=Meta(name="c")))
    shop.create(metadata=on("a"), steps=("child:c",))
    shop.says("NotOurs")
    assert ring.labels("c", ConfigMap) == {}


def test_a_guard_stays_until_the_last_user_of_any_shard_has_gone(shop, ring):
    ring.start("a", "b")
    for name in "ab":
        shop.ready(name, metadata=on(name))
    shop.kube.delete(Secret, "login")
    shop.delete("a")
    eventually(
        lambda: any(
            note.endswith(f"for Widget {shop.kube.namespace}/b") for note in event_notes(shop.kube, "login")
        )
    )
    ring.until_idle("a", "b")
    assert shop.kube.get(Secret, "login")
    shop.delete("b")
    wait_until_gone(shop.kube, Secret, "login")
    assert shop.store.things == {}


def test_a_guard_that_one_shard_is_about_to_lift_stays_for_a_new_user_in_another(shop, ring):
    ring.start("a", "b")
    shop.ready("a", metadata=on("a"))
    ring.until_idle("a", "b")
    ring.proxies["b"].hold_events("/secrets$")
    annotating = ring.proxies["a"].hold_reply("PATCH", "/secrets/login$")
    shop.delete("a")
    eventually(lambda: annotating.hits and annotating.hits[0].status)
    lifting = ring.proxies["a"].hang("PATCH", "/secrets/login$")
    annotating.release()
    eventually(lambda: lifting.hits)
    assert lifting.hits[0].body["metadata"]["finalizers"] == []
    shop.ready("b", metadata=on("b"))
    lifting.release()
    assert eventually(lambda: lifting.hits[0].status) == 409
    ring.until_idle("a")
    assert finalizers(shop.kube.get(Secret, "login"))


class LinkSpec(Model):
    to: str = ""


@resource("sharding.tenure.dev/v1")
class Link(Resource):
    spec: LinkSpec = LinkSpec()
    status: Status = Status()


def test_objects_in_different_shards_can_use_each_other_and_still_finish_deleting(kube, ring):
    @controller(Link, uses=[Link])
    async def links(link, ctx):
        await ctx.uses(Link, link.spec.to, status=False)

    ring.start("a", "b", controllers=[links])
    for name, other in ("ab", "ba"):
        kube.create(Link(metadata=Meta(name=name, **on(name)), spec=LinkSpec(to=other)))
    eventually(lambda: all(len(finalizers(link)) == 2 for link in kube.list(Link)))
    kube.delete(Link, "a")
    wait_for_event(kube, "a", "InUse")
    kube.delete(Link, "b")
    wait_until_gone(kube, Link)


def test_a_replaced_resource_stays_for_a_user_in_another_shard(shop, ring):
    @controller(Widget, drivers=[TaggedThings])
    async def replacing(widget, ctx):
        thing = await ctx.external("main", TaggedThings, site_of(widget), 1, replace=True)
        return WidgetStatus(id=thing["id"])

    @controller(Link, uses=[Widget])
    async def links(link, ctx):
        await ctx.uses(Widget, "w")

    ring.start("a", "b", controllers=[replacing, links])
    old = shop.ready(metadata=on("a"))
    for name in "ab":
        shop.kube.create(Link(metadata=Meta(name=name, **on(name))))
        wait_for_reason(shop.kube, Link, name, "Ready")
    shop.change(region="south")
    shop.warns(f"stays for Link {shop.kube.namespace}/b")
    assert old in shop.store.things
    shop.kube.delete(Link, "b")
    eventually(lambda: shop.store.deleted == [old])


def test_allocating_from_a_pool_is_refused_at_the_start_or_else_on_the_object(kube, ring):
    with pytest.raises(TenureError, match="incluster-claims cannot be sharded: it allocates"):
        Manager([incluster_claims], SimpleNamespace(), Settings(controller_ring="ring", shard="a"))

    @controller(Link)
    async def undeclared(link, ctx):
        await ctx.allocate(ADDRESSES, link, lambda taken: range(1))

    ring.start("a", controllers=[undeclared])
    kube.create(Link(metadata=Meta(name="a", **on("a"))))
    wait_for_reason(kube, Link, "a", "PoolShared", "--leader-elect")


def test_a_shard_that_loses_an_object_in_mid_teardown_does_not_take_its_child_for_gone(shop, ring):
    ring.start("a")
    shop.ready(metadata=on("a"), steps=("first", "child:c", "second"))
    first, second = shop.store.created
    held = shop.store.faults.hang(writes_only=True)
    shop.kube.delete(Widget, "w")
    eventually(lambda: held.struck)
    ring.label("w", "b"), ring.label("c", "b", ConfigMap)
    runner = ring.shards["a"].manager._runners[0]
    children = runner.services.cache.informer(ConfigMap.__kind__, assigned=True)
    eventually(lambda: not runner.informer.store.objects and not children.store.objects)
    held.lift()
    ring.until_idle("a")
    assert shop.store.deleted == [second] and shop.kube.get(ConfigMap, "c")
    assert list(shop.store.things) == [first]


@pytest.mark.parametrize("watch_lags", [False, True])
def test_a_teardown_that_another_shard_has_finished_is_not_taken_for_a_forced_finalizer(
    shop, ring, watch_lags
):
    ring.start("a", "b")
    shop.ready(metadata=on("a"))
    ring.until_idle("a")
    shop.store.locked = True
    late = ring.proxies["a"].hang("PATCH", "/widgets/w/status$")
    shop.kube.delete(Widget, "w")
    eventually(lambda: late.hits)
    shop.store.locked = False
    events = ring.proxies["a"].hold_events("/widgets$") if watch_lags else None
    ring.label("w", "b")
    wait_until_gone(shop.kube, Widget, "w")
    late.release()
    if events:
        eventually(lambda: not ring.shards["a"].manager._runners[0].informer.store.objects)
        events.lift()
    ring.until_idle("a", "b")
    assert (shop.store.things, shop.tombstones()) == ({}, {})


def test_a_finalizer_that_is_forced_off_in_a_shard_leaves_a_tombstone(shop, ring):
    ring.start("a")
    id, shop.store.locked = shop.ready(metadata=on("a")), True
    shop.kube.delete(Widget, "w")
    shop.says("Failed", "403")
    set_finalizers(shop.kube, Widget, "w", None)
    shop.warns("TeardownSkipped")
    assert list(shop.tombstones().values()) == [("forced", id)]
