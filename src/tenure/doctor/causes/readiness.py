"""What a living object that is not ready waits for."""

from __future__ import annotations

from tenure.doctor.causes import ledgers, pauses
from tenure.doctor.causes.graph import Cause, Edge
from tenure.doctor.evidence import references
from tenure.doctor.evidence.statuses import unreadiness
from tenure.doctor.sources.source import Item, Source


async def waits(source: Source, item: Item) -> list[Edge]:
    """Empty if nothing shows that the object is not ready."""
    body = await source.body(item)
    sign = unreadiness(body)
    # A paused object's status is not written, so it may never have had one.
    if (sign or not body.get("status")) and (paused := await pauses.of_object(source, item)):
        return [Edge("reconciling it", paused)]
    if sign is None:
        return []
    if finalizer := await ledgers.reporter(source, item):
        return await ledgers.wait_while_alive(source, item, finalizer)
    edges = []
    for path, ref, target in await references.in_spec(source, item):
        if target is None:
            step = "create it, or correct the name, unless the object's controller is going to make it"
            edges.append(Edge(path, Cause("missing", str(ref), "it does not exist", (), step)))
        elif not references.owns(target, item) and await _is_unusable(source, target):
            edges.append(Edge(path, target))
    named = {edge.to.ref for edge in edges if isinstance(edge.to, Item)}
    owned = [("owns", each) for each in await references.dependents(source, item) if not each.deleting]
    mentioned = [("mentions", each) for each in await references.in_message(source, item, sign.message)]
    for via, each in (*owned, *mentioned):
        if each.ref not in named and not references.owns(each, item) and await _is_unusable(source, each):
            named.add(each.ref)
            edges.append(Edge(via, each))
    if any(isinstance(edge.to, Item) for edge in edges):
        return edges
    step = "fix what it reports above, or read the log of its controller"
    return edges or [Edge("status", Cause("not-ready", str(item.ref), sign.label, (), step))]


async def _is_unusable(source: Source, item: Item) -> bool:
    return item.deleting or unreadiness(await source.body(item)) is not None
