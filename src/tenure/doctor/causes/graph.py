"""The wait-for graph: each object waits for other objects or for root causes."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from tenure.doctor.sources.source import Item
from tenure.kube.model.resource import Ref

Code = Literal[
    "admission-denial",
    "admission-webhook",
    "api-service",
    "conversion-webhook",
    "cycle",
    "disruption-budget",
    "foreign-finalizer",
    "in-use",
    "load-balancer",
    "missing",
    "node",
    "not-ready",
    "paused",
    "tenure-wait",
    "unknown",
    "workload-down",
]


@dataclasses.dataclass(frozen=True)
class Cause:
    """A root cause. Objects that are stuck on equal causes are reported together."""

    code: Code
    subject: str
    summary: str
    evidence: tuple[str, ...] = dataclasses.field(default=(), compare=False)
    next_step: str = dataclasses.field(default="", compare=False)
    workload: str = ""
    """The workload without a ready pod that is behind this cause. If none is installed, its Service."""


@dataclasses.dataclass(frozen=True)
class Edge:
    """One thing that an object waits for. `evidence` applies to this object only."""

    via: str
    to: Item | Cause
    evidence: tuple[str, ...] = ()
    quoted: tuple[str, ...] = ()
    """Lines from the object's status and events. Scripts expect them in the JSON's `evidence`."""


@dataclasses.dataclass
class Graph:
    """It has no cycles: the edge that would close one leads to a cause instead."""

    items: dict[Ref, Item]
    edges: dict[Ref, list[Edge]]
    says: dict[Ref, tuple[str, ...]] = dataclasses.field(default_factory=dict)
    """What each object's status and events say."""

    def reach(self, start: Item) -> Iterator[tuple[Item, Edge]]:
        """Each edge below the object, once."""
        seen, pending = {start.ref}, [start]
        for item in pending:
            for edge in self.edges[item.ref]:
                yield item, edge
                if isinstance(edge.to, Item) and edge.to.ref not in seen:
                    seen.add(edge.to.ref)
                    pending.append(edge.to)

    def roots(self, start: Item) -> list[Cause]:
        return list({edge.to: None for _, edge in self.reach(start) if isinstance(edge.to, Cause)})


def one_root_per_workload(edges: Mapping[Ref, Sequence[Edge]]) -> dict[Ref, list[Edge]]:
    """A workload that is down breaks all its webhooks, APIs and finalizers. That is one thing to fix."""
    effects: dict[str, dict[Cause, None]] = defaultdict(dict)
    for edge in (edge for each in edges.values() for edge in each):
        if isinstance(edge.to, Cause) and edge.to.workload:
            effects[edge.to.workload][edge.to] = None
    roots = {workload: _common_root(workload, list(causes)) for workload, causes in effects.items()}

    def redirected(edge: Edge) -> Edge:
        root = roots.get(edge.to.workload) if isinstance(edge.to, Cause) else None
        return dataclasses.replace(edge, to=root) if root else edge

    return {ref: list(dict.fromkeys(map(redirected, each))) for ref, each in edges.items()}


def _common_root(workload: str, causes: list[Cause]) -> Cause:
    named = [cause for cause in causes if cause.code == "workload-down"]
    if named or len(causes) == 1:
        return (named or causes)[0]
    affected = dict.fromkeys(f"it holds up {cause.subject}" for cause in causes)
    # The first cause says why the workload is down. The others would repeat that.
    evidence = (*causes[0].evidence, *affected)
    step = "get it running again; the requests that it holds up then go through"
    if workload.startswith("Service "):
        step = "install its server again; if that is gone for good, remove the webhooks and APIs named above"
    return Cause("workload-down", workload, "it has no ready pod", evidence, step, workload)


def without_cycles(items: dict[Ref, Item], edges: Mapping[Ref, Sequence[Edge]]) -> Graph:
    """Depth first, and without recursion, since a chain of owners can have any length."""
    graph = Graph(items, {})
    for start in items:
        if start in graph.edges:
            continue
        graph.edges[start] = []
        path = {start: iter(edges[start])}
        while path:
            here = next(reversed(path))
            edge = next(path[here], None)
            if edge is None:
                path.popitem()
                continue
            if isinstance(edge.to, Item) and edge.to.ref in path:
                refs = list(path)
                edge = dataclasses.replace(edge, to=_cycle(refs[refs.index(edge.to.ref) :]))
            elif isinstance(edge.to, Item) and edge.to.ref not in graph.edges:
                graph.edges[edge.to.ref] = []
                path[edge.to.ref] = iter(edges[edge.to.ref])
            graph.edges[here].append(edge)
    return graph


def _cycle(members: list[Ref]) -> Cause:
    first = members.index(min(members))
    ring = [*members[first:], *members[: first + 1]]
    return Cause(
        "cycle",
        " -> ".join(map(str, ring)),
        "each waits for the next, so none can finish",
        next_step="break one link: delete a member that is not being deleted yet, or remove what ties it",
    )


def unknown(subject: str, summary: str, next_step: str) -> Cause:
    return Cause("unknown", subject, summary, next_step=next_step)
