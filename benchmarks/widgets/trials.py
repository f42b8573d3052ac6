"""What is measured. Each trial has a namespace and a process of its own, on the shared control plane."""

import asyncio
import contextlib
import os
import secrets
import statistics
import subprocess
import time

import aiohttp
import msgspec
from rig import cpu_seconds, in_parallel
from widgets.peers import environment

from tenure import Meta, Namespace

_PATIENCE, _DRIFTED = 120, 10


class Trial:
    """Follows the Widgets of one namespace through a watch, whoever serves them."""

    def __init__(self, rig, command, store):
        self.rig, self.command, self.store = rig, command, store
        self.namespace = f"bench-{secrets.token_hex(4)}"
        self.path = f"/apis/example.tenure.dev/v1/namespaces/{self.namespace}/widgets"
        self.ready, self.gone, self.ids = {}, set(), {}

    async def __aenter__(self):
        await self.rig.client.create(Namespace(metadata=Meta(name=self.namespace)))
        self._watching = asyncio.create_task(self._watch())
        self.start()
        await self.create("first")
        await self.until(lambda: len(self.ready), 1)
        await self.delete("first")
        await self.until(lambda: len(self.gone), 1)
        self.ready, self.gone = {}, set()
        return self

    async def __aexit__(self, *_):
        self._watching.cancel()
        self.peer.kill()

    def start(self, command=None, **more):
        settings = environment(self.rig.plane.kubeconfig, self.namespace, self.store)
        self.peer = self.rig.start(*command or self.command, env=os.environ | settings | more)

    async def drift(self, name):
        async with aiohttp.request("PATCH", f"{self.store}/widgets/{self.ids[name]}", json={"size": 2}):
            pass

    async def create(self, name):
        kind = {"apiVersion": "example.tenure.dev/v1", "kind": "Widget"}
        await self.rig.client.send(
            "POST", self.path, body={**kind, "metadata": {"name": name}, "spec": {"size": 1}}
        )

    async def delete(self, name):
        await self.rig.client.send("DELETE", f"{self.path}/{name}")

    async def until(self, count, wanted):
        last, since = None, time.monotonic()
        while (now := await _value(count())) < wanted:
            self.peer.check()
            if self._watching.done():
                self._watching.result()
            if now != last:
                last, since = now, time.monotonic()
            assert time.monotonic() - since < _PATIENCE, f"stuck at {now} of {wanted}:\n{self.peer.tail()}"
            await asyncio.sleep(0.02)

    async def counted(self, what):
        async with aiohttp.request("GET", f"{self.store}/counts") as reply:
            return (await reply.json())[what]

    async def _watch(self):
        version = ""
        while True:
            async with self.rig.client.watch(self.path, version, seconds=3600, idle=3600) as lines:
                async for line in lines:
                    event = msgspec.json.decode(line)
                    assert event["type"] != "ERROR", event
                    meta = event["object"]["metadata"]
                    version = meta["resourceVersion"]
                    if event["type"] == "DELETED":
                        self.gone.add(meta["name"])
                    elif widget := event["object"].get("status", {}).get("widget"):
                        self.ids[meta["name"]] = widget["id"]
                        self.ready.setdefault(meta["name"], time.monotonic())


async def _value(result):
    with contextlib.suppress(TypeError):
        return await result
    return result


async def churn(trial, count):
    """Creates the objects as fast as the API server takes them, and deletes them once all are ready."""
    names, stored = [f"w{i}" for i in range(count)], await trial.counted("widgets")
    before, began = await trial.rig.usage(trial.peer), time.monotonic()
    await in_parallel(trial.create, names)
    await trial.until(lambda: len(trial.ready), count)
    assert await trial.counted("widgets") == stored + count, "the peer made a duplicate"
    await in_parallel(trial.delete, names)
    await trial.until(lambda: len(trial.gone), count)
    seconds = time.monotonic() - began
    await trial.rig.wait_until_quiet(trial.peer)
    spent = await trial.rig.usage(trial.peer) - before
    assert await trial.counted("widgets") == stored, "the peer leaked"
    return {
        "CPU ms an object": 1000 * spent.controller / count,
        "API server's and etcd's CPU ms an object": 1000 * spent.servers / count,
        "objects a second": count / seconds,
        "API writes an object": spent.writes / count - 2,  # Two are the benchmark's own.
        "peak MiB": spent.peak / 2**20,
    }


async def latency(trial, rate, seconds):
    """From sending a create until the watch shows the object's ID."""
    sent, began = {}, time.monotonic()
    async with asyncio.TaskGroup() as tasks:
        for i in range(rate * seconds):
            await asyncio.sleep(began + i / rate - time.monotonic())
            sent[f"s{i}"] = time.monotonic()
            tasks.create_task(trial.create(f"s{i}"))
    await trial.until(lambda: sum(name in trial.ready for name in sent), len(sent))
    cuts = statistics.quantiles([1000 * (trial.ready[name] - at) for name, at in sent.items()], n=100)
    await in_parallel(trial.delete, sent)
    await trial.until(lambda: len(trial.gone & sent.keys()), len(sent))
    return {"p50 ms": cuts[49], "p99 ms": cuts[98]}


async def settle(trial, count):
    await in_parallel(trial.create, [f"w{i}" for i in range(count)])
    await trial.until(lambda: len(trial.ready), count)
    await trial.rig.wait_until_quiet(trial.peer)
    trial.peer.kill()


async def plan(trial):
    """The CPU seconds of `tenure plan` over the settled objects."""
    command = ["plan" if word == "run" else word for word in trial.command]
    env = os.environ | environment(trial.rig.plane.kubeconfig, trial.namespace, trial.store)
    before = os.times()
    result = await asyncio.to_thread(
        subprocess.run, command, env=env, capture_output=True, text=True, check=True
    )
    assert f"Objects: {len(trial.ready)} unchanged." in result.stdout, result.stdout[-500:]
    return sum(os.times()[2:4]) - sum(before[2:4])


async def restart(trial):
    """Starts the peer against its settled objects, ten with drift, and adds one after its first lookup."""
    count, name = len(trial.ready), secrets.token_hex(4)
    await in_parallel(trial.drift, sorted(trial.ready, reverse=True)[:: count // _DRIFTED][:_DRIFTED])
    reads, shown, changes = [await trial.counted(what) for what in ("reads", "shown", "writes")]
    writes, began = await trial.rig.writes(), time.monotonic()
    trial.start()
    await trial.until(lambda: trial.counted("reads"), reads + 1)
    sent = time.monotonic()
    await trial.create(name)
    await trial.until(lambda: len(trial.ready), count + 1)
    await trial.until(lambda: trial.counted("shown"), shown + count)
    await trial.until(lambda: trial.counted("writes"), changes + _DRIFTED + 1)
    seconds = time.monotonic() - began
    await trial.rig.wait_until_quiet(trial.peer)
    usage = await trial.rig.usage(trial.peer)
    trial.peer.kill()
    return {
        "CPU s": usage.controller,
        "seconds": seconds,
        "provider reads": await trial.counted("reads") - reads,
        "peak MiB": usage.peak / 2**20,
        "API writes": usage.writes - writes - 1,
        "new object served in ms": 1000 * (trial.ready[name] - sent),
    }


async def at_rest(trial, seconds, command=None, **settings):
    """What the peer spends in that time, once it has checked its settled objects after a start."""
    shown = await trial.counted("shown")
    trial.start(command, **settings)
    await trial.until(lambda: trial.counted("shown"), shown + len(trial.ready))
    await trial.rig.wait_until_quiet(trial.peer)

    async def spent():
        return cpu_seconds(trial.peer.pid), await trial.counted("reads"), await trial.counted("shown")

    before = await spent()
    await asyncio.sleep(seconds)
    cpu, reads, shown = (now - then for now, then in zip(await spent(), before, strict=True))
    trial.peer.kill()
    return cpu, reads, shown / len(trial.ready)
