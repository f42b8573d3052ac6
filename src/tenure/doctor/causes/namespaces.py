"""What a terminating namespace waits for. Its conditions give counts, but no names."""

from __future__ import annotations

import asyncio

from tenure.doctor.causes import admission, builtin, servers
from tenure.doctor.causes.graph import Edge, unknown
from tenure.doctor.sources.fields import condition, items, text
from tenure.doctor.sources.source import Item, Source

_COMPLAINTS = (
    "NamespaceDeletionDiscoveryFailure",
    "NamespaceDeletionGroupVersionParsingFailure",
    "NamespaceDeletionContentFailure",
    "NamespaceContentRemaining",
    "NamespaceFinalizersRemaining",
)
_CONTROLLER = "namespace controller"


async def contents(source: Source, namespace: Item) -> list[Edge]:
    body = await source.body(namespace)
    finalizers = items(body, "spec.finalizers") if body else ["kubernetes"]
    step = "find the controller that put it in spec.finalizers"
    edges = [
        Edge(str(name), unknown(str(name), "it is in spec.finalizers, and is not Kubernetes' own", step))
        for name in finalizers
        if name != "kubernetes"
    ]
    if "kubernetes" not in finalizers:
        return edges
    said = [condition(body, type) for type in _COMPLAINTS]
    complaints = tuple(text(each, "message") for each in said if text(each, "status") == "True")
    inside = [Edge("contains", item) for item in await source.everything(namespace.meta.name)]
    inside += [Edge("discovery", cause) for cause in await servers.unavailable_apis(source)]
    # A kind that cannot be listed stops the namespace controller, even where it has no objects.
    doubtful = [
        kind
        for kind in source.catalog.kinds.values()
        if kind.namespaced
        and (
            kind.crd_name in source.unread
            or any(f"{kind.api_version}, Kind={kind.name} " in c for c in complaints)
        )
    ]
    for cause in await asyncio.gather(*(servers.dead_conversion(source, k, complaints) for k in doubtful)):
        inside += [Edge("listing", cause)] if cause else []
    if not inside:
        inside = [
            Edge("deleting its contents", cause) for cause in await admission.quoted(source, complaints)
        ]
    if not inside:
        summary = "nothing that can be read is left in the namespace"
        inside = [Edge("kubernetes", await builtin.controller_manager(source, _CONTROLLER, summary))]
    return edges + inside


async def not_deleted_yet(source: Source, item: Item, namespace: Item) -> list[Edge]:
    kind = source.catalog.kinds.get(("", "Pod"))
    pods = await source.readable(kind, item.meta.namespace) if kind and kind is not item.kind else ()
    # Pods are deleted first. The namespace lists them all, so one edge is enough and keeps the graph small.
    if pods:
        return [Edge("pods go first", pods[0])]
    # The controller deletes a kind in one request, which stops at the first object that is refused.
    failure = condition(await source.body(namespace), "NamespaceDeletionContentFailure")
    said = [text(failure, "message")] if text(failure, "status") == "True" else []
    causes = await admission.quoted(source, said)
    if not causes:
        summary = "it reports a failure to delete the contents" if said else "it has not deleted the contents"
        causes = [await builtin.controller_manager(source, _CONTROLLER, summary)]
    return [Edge("alive", cause) for cause in causes]
