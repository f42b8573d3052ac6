"""Five controllers without the lifecycle layer. Each has one well-known fault, unless it is `fixed`."""

import asyncio
import contextlib
import json

import aiohttp

from tenure import ConfigMap, Meta, OwnerReference, TenureError
from tenure.kube.client.connect import connect
from tenure.runtime.queue import Queue
from tests.support.widgets import Widget

FINALIZER = "plain.example.com/cleanup"


class Tools:
    def __init__(self, client, store):
        self.client, self._store = client, store

    async def store(self, method, path="", **options):
        headers = {"Authorization": "token-of-acme"}
        async with aiohttp.request(
            method, f"{self._store}/things{path}", headers=headers, **options
        ) as reply:
            reply.raise_for_status()
            return await reply.json()

    async def find(self, name):
        return next(iter(await self.store("GET", params={"name": name})), None)

    async def ensure(self, name):
        if not await self.find(name):
            await self.store("POST", json={"name": name})

    async def remove(self, name):
        if (thing := await self.find(name)) and thing["state"] == "ready":
            await self.store("DELETE", f"/{thing['id']}")

    async def hold(self, obj, held=True):
        others = [name for name in obj.metadata.finalizers if name != FINALIZER]
        if held == (FINALIZER in obj.metadata.finalizers):
            return obj
        return await self.client.patch(
            obj, {"metadata": {"finalizers": [*others, FINALIZER] if held else others}}
        )

    async def report(self, widget, id="done"):
        if widget.status.id != id:
            await self.client.patch(widget, {"status": {"id": id}}, status=True)

    async def child_of(self, widget):
        return await self.client.get(ConfigMap, "child", widget.namespace)

    async def make_child(self, widget):
        metadata = Meta(name="child", namespace=widget.namespace, owner_references=(owner(widget),))
        await self.client.create(ConfigMap(metadata=metadata))


def owner(widget):
    return OwnerReference(
        api_version="widgets.tenure.dev/v1", kind="Widget", name=widget.name, uid=widget.metadata.uid
    )


async def skips_the_release(widget, tools, fixed):
    pool = await tools.client.get(ConfigMap, "pool", widget.namespace)
    if widget.deleting:
        if pool or fixed:
            await tools.remove("address")
        await tools.hold(widget, False)
        return
    widget = await tools.hold(widget)
    await tools.ensure("address")
    await tools.report(widget)


async def moves_on_while_a_delete_is_pending(widget, tools, fixed):
    if widget.deleting:
        await tools.remove("balancer")
        if fixed and await tools.find("balancer"):
            raise TenureError("the balancer is still there")
        with contextlib.suppress(*([] if fixed else [aiohttp.ClientResponseError])):
            await tools.remove("network")
        await tools.hold(widget, False)
        return
    widget = await tools.hold(widget)
    await tools.ensure("network")
    await tools.ensure("balancer")
    await tools.report(widget)


async def sets_owners_only_at_creation(widget, tools, fixed):
    child = await tools.child_of(widget)
    if child is None:
        await tools.make_child(widget)
    elif fixed and child.metadata.owner_references != (owner(widget),):
        await tools.client.patch(child, {"metadata": {"ownerReferences": [owner(widget)]}})
    await tools.report(widget)


async def never_looks_again(widget, tools, fixed):
    child = await tools.child_of(widget)
    if not widget.deleting:
        widget = await tools.hold(widget)
        if child is None:
            await tools.make_child(widget)
        await tools.report(widget)
    elif not (child and await tools.client.delete(child)):
        await tools.hold(widget, False)
    elif fixed:
        raise TenureError("the child is still there")


async def disowns_after_any_failed_create(widget, tools, fixed):
    """The finalizer is its proof of ownership, so a failed create must not leave one. But which failed?"""
    if widget.deleting:
        await tools.remove("bucket")
        await tools.hold(widget, False)
    elif await tools.find("bucket"):
        await tools.report(widget, "done" if FINALIZER in widget.metadata.finalizers else "not ours")
    else:
        widget = await tools.hold(widget)
        try:
            await tools.store("POST", json={"name": "bucket"})
        except aiohttp.ClientError as error:
            if not fixed or getattr(error, "status", 500) < 500:
                await tools.hold(widget, False)
            raise
        await tools.report(widget)


def subject(reconcile, variant):
    """Calls the function, with `variant`, for each change to a Widget and again after an error."""

    async def run(variables):
        async def work(name):
            try:
                if widget := await client.get(Widget, name, variables["namespace"]):
                    await reconcile(widget, Tools(client, variables.get("provider")), variant)
            except (TenureError, aiohttp.ClientError):
                queue.add_after(name, 0.1)

        async def watch():
            async with client.watch(Widget.__kind__.path(), "0", seconds=600, idle=600) as events:
                async for line in events:
                    queue.add(json.loads(line)["object"]["metadata"]["name"])

        async with await connect(variables["kubeconfig"]) as client:
            queue = Queue(work, workers=1)
            queue.start()
            try:
                while True:
                    with contextlib.suppress(TenureError):
                        await watch()
                    await asyncio.sleep(0.1)
            finally:
                await asyncio.shield(queue.drain(0))

    return run
