"""What Kubernetes' own finalizers and its garbage collector wait for."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from tenure.doctor.causes import servers
from tenure.doctor.causes.graph import Cause, Edge, unknown
from tenure.doctor.evidence import liveness
from tenure.doctor.evidence.events import last_warning
from tenure.doctor.sources.fields import Body, items, text, value
from tenure.doctor.sources.source import Item, Source
from tenure.kube.model.resource import Ref

_FOREGROUND = "foregroundDeletion"
_CRD_CLEANUP = "customresourcecleanup.apiextensions.k8s.io"
_STEP = "look at the log of kube-controller-manager"


async def controller_manager(source: Source, subject: str, summary: str) -> Cause:
    """The cause for something that kube-controller-manager has not done. It tells whether that runs."""
    controller = await liveness.writing_as(source, "kube-controller-manager")
    return Cause(
        "unknown", subject, summary, () if controller.state == "unknown" else controller.lines, _STEP
    )


async def _collector_faults(source: Source) -> list[Edge]:
    """In older releases of Kubernetes, one kind that cannot be listed stops all garbage collection."""
    unread = [kind for kind in source.catalog.kinds.values() if kind.crd_name in source.unread]
    causes = [await servers.dead_conversion(source, kind) for kind in unread]
    return [Edge("the garbage collector lists every kind", cause) for cause in causes if cause]


async def not_collected_yet(source: Source, item: Item) -> list[Edge]:
    """Why the garbage collector has not deleted a living object. Empty if it is not meant to."""
    owners = []
    for reference in item.meta.owner_references:
        owner = await source.peek(Ref(reference.group, reference.kind, item.meta.namespace, reference.name))
        if owner and owner.meta.uid == reference.uid:
            owners.append(owner)
    if any(owner.deleting and _FOREGROUND in owner.meta.finalizers for owner in owners):
        late = await controller_manager(source, "garbage collector", "it has not deleted the dependents")
        return await _collector_faults(source) or [Edge("alive", late)]
    if all(owner.deleting for owner in owners):
        return [Edge("is collected only after its owner", owner) for owner in owners]
    return []


def _blocked_owners(item: Item) -> list[str]:
    return [owner.uid for owner in item.meta.owner_references if owner.block_owner_deletion]


async def _dependents(source: Source, owner: Item, finalizer: str) -> list[Edge]:
    found = await source.indexed(_blocked_owners, owner.meta.uid, owner.meta.namespace)
    edges = [Edge(finalizer, item) for item in found]
    return edges or await _collector_faults(source) or await _overdue(source, owner, finalizer)


async def _instances(source: Source, crd: Item, finalizer: str) -> list[Edge]:
    spec = value(await source.body(crd), "spec")
    kind = source.catalog.kinds.get((text(spec, "group"), text(spec, "names.kind")))
    edges = [Edge(finalizer, item) for item in await source.readable(kind)] if kind else []
    if not edges and kind and (converter := await servers.dead_conversion(source, kind)):
        return [Edge(finalizer, converter)]
    summary = "no object of its kind that can be read is left"
    return edges or [Edge(finalizer, unknown(str(crd.ref), summary, "look at its Terminating condition"))]


async def _pods_using(source: Source, claim: Item, finalizer: str) -> list[Edge]:
    edges = []
    for body in await source.bodies("", "Pod", claim.meta.namespace) or ():
        ref = Ref("", "Pod", claim.meta.namespace, text(body, "metadata.name"))
        # A pod that was never scheduled cannot have mounted anything, and does not count.
        if (
            text(body, "spec.nodeName")
            and claim.meta.name in _claims(body)
            and (pod := await source.peek(ref))
        ):
            edges.append(Edge(finalizer, pod))
    return edges or await _overdue(source, claim, finalizer)


def _claims(pod: Body) -> list[str]:
    return [
        f"{text(pod, 'metadata.name')}-{text(volume, 'name')}"
        if value(volume, "ephemeral")
        else text(volume, "persistentVolumeClaim.claimName")
        for volume in items(pod, "spec.volumes")
    ]


async def _bound_claim(source: Source, volume: Item, finalizer: str) -> list[Edge]:
    bound = value(await source.body(volume), "spec.claimRef")
    claim = await source.peek(Ref("", "PersistentVolumeClaim", text(bound, "namespace"), text(bound, "name")))
    if claim and text(bound, "uid") in ("", claim.meta.uid):
        return [Edge(finalizer, claim)]
    return await _overdue(source, volume, finalizer)


async def _load_balancer(source: Source, service: Item, finalizer: str) -> list[Edge]:
    ingress = items(await source.body(service), "status.loadBalancer.ingress")
    evidence = [f"its address is {text(each, 'ip') or text(each, 'hostname')}" for each in ingress]
    cause = Cause(
        "load-balancer",
        "cloud controller",
        "it has not confirmed that the load balancer is gone",
        next_step="check that it runs and may delete load balancers; forcing leaves the balancer behind",
    )
    return [Edge(finalizer, cause, tuple(evidence), tuple(await last_warning(source, service)))]


async def _overdue(source: Source, item: Item, finalizer: str) -> list[Edge]:
    summary = "nothing that can be read needs it, but kube-controller-manager has not removed it"
    return [Edge(finalizer, await controller_manager(source, finalizer, summary))]


FINALIZERS: dict[str, Callable[[Source, Item, str], Awaitable[list[Edge]]]] = {
    _FOREGROUND: _dependents,
    _CRD_CLEANUP: _instances,
    "orphan": _overdue,
    "batch.kubernetes.io/job-tracking": _overdue,
    "kubernetes.io/pvc-protection": _pods_using,
    "kubernetes.io/pv-protection": _bound_claim,
    "service.kubernetes.io/load-balancer-cleanup": _load_balancer,
}
