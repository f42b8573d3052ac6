"""Following what each object waits for, down to the root causes."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from tenure.doctor import builtin, foreign, ledgers, namespaces, pauses, servers
from tenure.doctor.graph import Cause, Edge, Graph, unknown, without_cycles
from tenure.doctor.source import Item, Source
from tenure.kube.model.resource import Ref

_NO_FINALIZER = unknown(
    "no finalizer",
    "no finalizer or dependent that can be read holds the object",
    "delete it again; if it stays, look at the log of the API server",
)


async def diagnose(source: Source, starts: Sequence[Item]) -> Graph:
    items = {item.ref: item for item in starts}
    edges: dict[Ref, Sequence[Edge]] = {}
    level = list(starts)
    while level:
        found = await asyncio.gather(*(_waits(source, item) for item in level))
        edges.update(zip((item.ref for item in level), found, strict=True))
        new = {
            e.to.ref: e.to for each in found for e in each if isinstance(e.to, Item) and e.to.ref not in items
        }
        items |= new
        level = list(new.values())
    return without_cycles(items, edges)


async def _waits(source: Source, item: Item) -> list[Edge]:
    if not item.deleting:
        return await _why_alive(source, item)
    edges = await servers.in_the_way(source, item, "UPDATE") if item.meta.finalizers else []
    if item.ref[:2] == ("", "Namespace"):
        edges += await namespaces.contents(source, item)
    for finalizer in dict.fromkeys(item.meta.finalizers):
        edges += await _finalizer(source, item, finalizer)
    if not edges and item.ref[:2] == ("", "Pod"):
        edges += await builtin.kubelet(source, item)
    return edges or [Edge("deletion", _NO_FINALIZER)]


async def _finalizer(source: Source, item: Item, finalizer: str) -> list[Edge]:
    if finalizer in builtin.FINALIZERS:
        return await builtin.FINALIZERS[finalizer](source, item, finalizer)
    if ledgers.is_guard(finalizer):
        return await ledgers.users(source, item, finalizer)
    if paused := await pauses.pause_of(source, item, finalizer):
        return [Edge(finalizer, paused, ledgers.held(item, finalizer))]
    if await ledgers.is_tenures(source, item, finalizer):
        return await ledgers.wait(source, item, finalizer)
    return [await foreign.setter(source, item, finalizer)]


async def _why_alive(source: Source, item: Item) -> list[Edge]:
    """Something waits for this object, which has not been deleted at all."""
    if edges := await servers.in_the_way(source, item, "DELETE"):
        return edges
    namespace = item.meta.namespace and await source.peek(Ref("", "Namespace", "", item.meta.namespace))
    if namespace and namespace.deleting:
        return await namespaces.not_deleted_yet(source, item)
    if edges := await builtin.not_collected_yet(source, item):
        return edges
    step = f"if it is no longer needed: kubectl delete {item.argument}"
    return [Edge("alive", Cause("in-use", str(item.ref), "it has not been deleted", next_step=step))]
