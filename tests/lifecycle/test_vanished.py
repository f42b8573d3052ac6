"""A DELETE that began before the first finalizer was stored. A webhook keeps it under way."""

import asyncio
import threading

import pytest

from tenure import (
    Absent,
    ConfigMap,
    Driver,
    Meta,
    Model,
    Named,
    Owned,
    Present,
    Resource,
    Status,
    controller,
    resource,
    validates,
)
from tenure.lifecycle.settings import Settings
from tenure.local import ControlPlane
from tenure.testing import eventually_async
from tenure.testing.background import Running
from tenure.webhooks.local import local_webhooks

begun, may_end = set(), set()


@resource("vanished.tenure.dev/v1")
class Crate(Resource):
    status: Status = Status()


@validates(Crate, deletes=True)
async def slow_deletes(review):
    if review.new is None and review.old.name == "a":
        begun.add(review.old.namespace)
        await eventually_async(lambda: review.old.namespace in may_end)


@pytest.fixture(scope="module")
def control_plane():
    """Without a garbage collector, which would remove some children for us."""
    with ControlPlane(controller_manager=False) as plane:
        yield plane


class Site(Model):
    pass


class Things(Driver[Site, None, str]):
    identity = Named(settles_within=1)

    def __init__(self):
        self.things, self.refusals = set(), 1

    async def find(self, at):
        return Present(at.marker, at.marker, marker=at.marker) if at.marker in self.things else Absent()

    async def create(self, at, want):
        self.things.add(at.marker)
        return at.marker

    async def delete(self, at, found):
        self.refusals -= 1
        if self.refusals >= 0:
            raise OSError("not now")
        self.things.remove(found)


@pytest.mark.parametrize(("watch", "shard"), [("works", ""), ("is silent", ""), ("works", "a")])
async def test_what_was_made_for_an_object_that_went_with_its_finalizer_is_torn_down(
    kube, client, proxy, watch, shard
):
    things, made, gone = Things(), threading.Event(), threading.Event()

    @controller(Crate, drivers=[things], owns=[Owned(ConfigMap, finalizer="vanished.tenure.dev/kept")])
    async def crates(crate, ctx):
        await eventually_async(lambda: crate.namespace in begun)
        await ctx.owns(ConfigMap(metadata=Meta(name="child")))
        await ctx.external("thing", Things, Site(), None)
        made.set()
        if watch == "is silent":
            await eventually_async(gone.is_set)

    async def act(function, *arguments):
        return await asyncio.to_thread(function, *arguments)

    async with local_webhooks([Crate.__kind__], client):
        await act(
            kube.create, Crate(metadata=Meta(name="a", labels={"shard.alpha.sharding.timebertt.dev/a": "a"}))
        )
        settings = Settings(namespace=kube.namespace, controller_ring=shard, shard=shard)
        with Running([crates], proxy.kubeconfig, settings) as running:
            path = Crate.__kind__.path(kube.namespace, "a")
            deletion = asyncio.create_task(client.send("DELETE", path))
            await eventually_async(made.is_set)
            if watch == "is silent":
                proxy.silence_watches("crates")
            else:
                await eventually_async(lambda: running.manager.idle)
            assert things.things and kube.get(Crate, "a")["metadata"]["finalizers"]

            may_end.add(kube.namespace)
            await deletion
            assert kube.get(Crate, "a") is None
            gone.set()
            await eventually_async(lambda: not things.things and not kube.get(ConfigMap, "child"), timeout=30)
