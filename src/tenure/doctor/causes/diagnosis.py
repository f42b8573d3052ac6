"""Following what each object waits for, down to the root causes."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from tenure.doctor.causes import admission, builtin, foreign, ledgers, namespaces, nodes, pauses, readiness
from tenure.doctor.causes.graph import Cause, Edge, Graph, one_root_per_workload, unknown, without_cycles
from tenure.doctor.evidence import references
from tenure.doctor.evidence.statuses import statements
from tenure.doctor.sources.fields import condition, text, value
from tenure.doctor.sources.source import Item, Operation, Source
from tenure.kube.model.resource import Ref

_NO_FINALIZER = unknown(
    "no finalizer",
    "no finalizer or dependent that can be read holds the object",
    "delete it again; if it stays, look at the log of the API server",
)
_MOST_SUSPECTS = 5


async def diagnose(source: Source, starts: Sequence[Item]) -> Graph:
    """Follows what the objects wait for, breadth first.

    For a living object the question is why it is not ready. If a deletion waits for that object, the question
    is why it has not been deleted.
    """
    items = {item.ref: item for item in starts}
    edges: dict[Ref, Sequence[Edge]] = {}
    wanted = {item.ref for item in starts if not item.deleting}
    level = list(starts)
    while level:
        found = await asyncio.gather(
            *(
                _why_not_ready(source, i, asked=not edges) if i.ref in wanted else _waits(source, i)
                for i in level
            )
        )
        waiters, level = level, []
        for waiter, each in zip(waiters, found, strict=True):
            edges[waiter.ref] = each
            for edge in each:
                if isinstance(edge.to, Item) and edge.to.ref not in items:
                    items[edge.to.ref] = edge.to
                    level.append(edge.to)
                    if waiter.ref in wanted and not edge.to.deleting:
                        wanted.add(edge.to.ref)
    graph = without_cycles(items, one_root_per_workload(edges))
    said = await asyncio.gather(*(_says(source, item, edges[ref]) for ref, item in items.items()))
    graph.says = dict(zip(items, said, strict=True))
    return graph


async def _says(source: Source, item: Item, edges: Sequence[Edge]) -> tuple[str, ...]:
    """What the object's status and events say, without what its edges quote already."""
    lines, seen = [], {line for edge in edges for line in edge.evidence}
    # Its status cannot explain why the namespace controller has not deleted it, and there may be thousands.
    if not item.deleting and await source.terminating_namespace(item):
        return ()
    if not edges and text(condition(await source.body(item), "Ready"), "status") == "True":
        return ()
    for said in await statements(source, item):
        # If the object waits for nothing, show only its failures.
        if said.message not in seen and (edges or said.failure):
            lines.append(str(said))
        # A sentence is shown only once. A single word, such as a state, is shown under each of its labels.
        seen.update([said.message] if " " in said.message else [])
    in_use = any(isinstance(edge.to, Cause) and edge.to.code == "in-use" for edge in edges)
    lacking = await references.missing(source, item) if item.deleting or in_use else []
    return (*lines, *map(str, lacking))


async def _why_not_ready(source: Source, item: Item, *, asked: bool) -> list[Edge]:
    if await source.terminating_namespace(item):
        return await _why_alive(source, item)
    refused = await admission.in_the_way(source, item, "DELETE") if asked and source.probing else []
    return refused + await readiness.waits(source, item)


async def _waits(source: Source, item: Item) -> list[Edge]:
    if not item.deleting:
        return await _why_alive(source, item)
    refused = await admission.in_the_way(source, item, "UPDATE") if item.meta.finalizers else []
    edges = await namespaces.contents(source, item) if item.ref[:2] == ("", "Namespace") else []
    for finalizer in dict.fromkeys(item.meta.finalizers):
        found = await _finalizer(source, item, finalizer)
        if not refused:
            edges += await _with_possible_denials(source, item, found, "UPDATE")
        else:
            # The refusal explains why Kubernetes' own controller has not acted.
            edges += [e for e in found if not (finalizer in builtin.FINALIZERS and _is_unexplained(e))]
    # The grace period becomes 0 once the kubelet has confirmed. Until then a pod waits for its node as well.
    if item.ref[:2] == ("", "Pod") and (
        not item.meta.finalizers or value(await source.body(item), "metadata.deletionGracePeriodSeconds")
    ):
        edges += await nodes.kubelet(source, item)
        if not item.meta.finalizers and all(map(_is_unexplained, edges)):
            # The kubelet confirms with a second DELETE.
            refused = await admission.in_the_way(source, item, "DELETE")
    return refused + edges or [Edge("deletion", _NO_FINALIZER)]


async def _finalizer(source: Source, item: Item, finalizer: str) -> list[Edge]:
    if finalizer in builtin.FINALIZERS:
        return await builtin.FINALIZERS[finalizer](source, item, finalizer)
    if ledgers.is_guard(finalizer):
        return await ledgers.users(source, item, finalizer)
    if paused := await pauses.pause_of(source, item, finalizer):
        return [Edge(finalizer, paused, ledgers.held(item, finalizer))]
    if await ledgers.is_tenures(source, item, finalizer):
        return await ledgers.wait(source, item, finalizer)
    return await foreign.waits(source, item, finalizer)


async def _why_alive(source: Source, item: Item) -> list[Edge]:
    """Something waits for this object, which has not been deleted at all."""
    if edges := await admission.in_the_way(source, item, "DELETE"):
        return edges
    if namespace := await source.terminating_namespace(item):
        edges = await namespaces.not_deleted_yet(source, item, namespace)
    if edges := edges or await builtin.not_collected_yet(source, item):
        return await _with_possible_denials(source, item, edges, "DELETE")
    step = f"if it is no longer needed: kubectl delete {item.argument}"
    return [Edge("alive", Cause("in-use", str(item.ref), "it has not been deleted", next_step=step))]


async def _with_possible_denials(
    source: Source, item: Item, edges: list[Edge], operation: Operation
) -> list[Edge]:
    """Adds the webhooks and policies that match, since a denial often shows only in the controller's log."""
    checks = [] if source.probing else await admission.applying(source, item, operation)
    if not checks:
        return edges
    suspects = ", ".join(list(dict.fromkeys(map(str, checks)))[:_MOST_SUSPECTS])
    marked = []
    for edge in edges:
        if isinstance(edge.to, Cause) and _is_unexplained(edge):
            summary = f"{edge.to.summary}; {suspects} may be denying that"
            step = f"run this again with --probe; if nothing denies the request: {edge.to.next_step}"
            marked.append(replace(edge, to=replace(edge.to, summary=summary, next_step=step)))
        elif isinstance(edge.to, Cause) and edge.to.code == "foreign-finalizer":
            line = f"{suspects} must allow its removal; --probe shows whether that is denied"
            marked.append(replace(edge, evidence=(*edge.evidence, line)))
        else:
            marked.append(edge)
    return marked


def _is_unexplained(edge: Edge) -> bool:
    return isinstance(edge.to, Cause) and edge.to.code == "unknown"
