"""What Kubernetes' own finalizers, its garbage collector and its kubelets wait for."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from tenure.doctor import servers
from tenure.doctor.events import notes_on
from tenure.doctor.fields import Body, condition, items, text, value
from tenure.doctor.graph import Cause, Edge, unknown
from tenure.doctor.source import Item, Source, Unreadable
from tenure.kube.model.resource import Ref

_FOREGROUND = "foregroundDeletion"
_CRD_CLEANUP = "customresourcecleanup.apiextensions.k8s.io"
_STEP = "if this lasts, look at the log of kube-controller-manager"
_NOT_COLLECTED = unknown("garbage collector", "it has not deleted the dependents", _STEP)


async def not_collected_yet(source: Source, item: Item) -> list[Edge]:
    """For a living object that the garbage collector is to delete. Empty for any other."""
    owners = []
    for reference in item.meta.owner_references:
        owner = await source.peek(Ref(reference.group, reference.kind, item.meta.namespace, reference.name))
        if owner and owner.meta.uid == reference.uid:
            owners.append(owner)
    if any(owner.deleting and _FOREGROUND in owner.meta.finalizers for owner in owners):
        return [Edge("alive", _NOT_COLLECTED)]
    if all(owner.deleting for owner in owners):
        return [Edge("is collected only after its owner", owner) for owner in owners]
    return []


async def kubelet(source: Source, pod: Item) -> list[Edge]:
    ref = Ref("", "Node", "", text(await source.body(pod), "spec.nodeName"))
    if not ref.name:
        return []
    if pod.meta.deletion_timestamp and pod.meta.deletion_timestamp > datetime.now(UTC):
        return [
            Edge("kubelet", Cause("node", str(ref), "its pods' grace period is running", next_step="wait"))
        ]
    try:
        node = await source.get(ref)
    except Unreadable:
        return [Edge("kubelet", unknown(str(ref), "it cannot be read", "look at the node"))]
    ready = condition(await source.body(node), "Ready") if node else {}
    if text(ready, "status") == "True":
        summary = "it is ready, but has not confirmed that the containers have stopped"
        return [Edge("kubelet", unknown(str(ref), summary, "look at the log of its kubelet"))]
    summary = (
        f"it {'is not ready' if node else 'does not exist'}, so nothing confirms that its pods have stopped"
    )
    step = "bring the node back; once sure that its containers are not running, delete the pods with --force"
    return [
        Edge("kubelet", Cause("node", str(ref), summary, tuple(filter(None, [text(ready, "message")])), step))
    ]


def _blocked_owners(item: Item) -> list[str]:
    return [owner.uid for owner in item.meta.owner_references if owner.block_owner_deletion]


async def _dependents(source: Source, owner: Item, finalizer: str) -> list[Edge]:
    found = await source.indexed(_blocked_owners, owner.meta.uid, owner.meta.namespace)
    return [Edge(finalizer, item) for item in found] or await _overdue(source, owner, finalizer)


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
    evidence += [f"{n.reason}: {n.message}" for n in await notes_on(source, service) if n.warning][:1]
    cause = Cause(
        "load-balancer",
        "cloud controller",
        "it has not confirmed that the load balancer is gone",
        next_step="check that it runs and may delete load balancers; forcing leaves the balancer behind",
    )
    return [Edge(finalizer, cause, tuple(evidence))]


async def _overdue(source: Source, item: Item, finalizer: str) -> list[Edge]:
    summary = "nothing that can be read needs it, but kube-controller-manager has not removed it"
    return [Edge(finalizer, unknown(finalizer, summary, _STEP))]


FINALIZERS: dict[str, Callable[[Source, Item, str], Awaitable[list[Edge]]]] = {
    _FOREGROUND: _dependents,
    _CRD_CLEANUP: _instances,
    "orphan": _overdue,
    "kubernetes.io/pvc-protection": _pods_using,
    "kubernetes.io/pv-protection": _bound_claim,
    "service.kubernetes.io/load-balancer-cleanup": _load_balancer,
}
