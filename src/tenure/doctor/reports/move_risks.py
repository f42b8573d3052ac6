"""What `clusterctl move` would lose. It exits with 0 whatever it leaves behind, so this looks beforehand."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from tenure.doctor.sources.fields import selects, text, value
from tenure.doctor.sources.source import Item, Source
from tenure.kube.model.resource import is_builtin
from tenure.lifecycle.ledger.policies import GUARD_PREFIX

_KNOWN = "clusterctl.cluster.x-k8s.io"
_MOVE, _MOVE_HIERARCHY = f"{_KNOWN}/move", f"{_KNOWN}/move-hierarchy"
_ROOTS = (
    "clusters.cluster.x-k8s.io",
    "clusterclasses.cluster.x-k8s.io",
    "clusterresourcesets.addons.cluster.x-k8s.io",
)

Labels = Mapping[str, Mapping[str, str]]
"""The labels of each CRD, by its name."""


async def move_risks(source: Source, namespace: str) -> list[str]:
    catalog = source.catalog.kinds
    crds = await source.list(catalog["apiextensions.k8s.io", "CustomResourceDefinition"])
    labels = {crd.meta.name: crd.meta.labels for crd in crds}
    kinds = [
        k for k in catalog.values() if not is_builtin(k.group) or k.crd_name in ("secrets", "configmaps")
    ]
    items = [
        item for kind in kinds for item in await source.readable(kind, namespace if kind.namespaced else "")
    ]
    return sorted({*_risks(items, labels), *await _stale_providers(source)})


async def _stale_providers(source: Source) -> list[str]:
    """clusterctl demands on the target every provider in its inventory, also one that has been replaced."""
    risks = []
    for provider in await source.bodies(_KNOWN, "Provider") or ():
        namespace, label = text(provider, "metadata.namespace"), text(provider, "metadata.name")
        deployments = await source.bodies("apps", "Deployment", namespace)
        selector = {"matchLabels": {"cluster.x-k8s.io/provider": label}}
        own = [each for each in deployments or () if selects(selector, value(each, "metadata.labels") or {})]
        if deployments is not None and all(value(each, "spec.replicas") == 0 for each in own):
            name = text(provider, "providerName")
            flag = label.removesuffix(name).removesuffix("-") or "core"
            risks.append(
                f"provider {label} is in clusterctl's inventory but does not run, and the move fails unless "
                f"the target has it too; if it was replaced, run: clusterctl delete --{flag} {name}"
            )
    return risks


def _risks(items: Sequence[Item], labels: Labels) -> Iterator[str]:
    moving = _moving([item for item in items if _KNOWN in labels.get(item.kind.crd_name, [_KNOWN])], labels)
    for item in items:
        owners = {owner.uid: f"{owner.kind} {owner.name}" for owner in item.meta.owner_references}
        of_cluster_api = f".{item.kind.group}".endswith(".cluster.x-k8s.io") and item.kind.group != _KNOWN
        crd = labels.get(item.kind.crd_name, {_KNOWN: ""})
        if item.meta.uid in moving:
            if item.deleting and item.meta.namespace:
                yield f"{item.ref} is being deleted, and would arrive as a live object; let it finish"
        elif _KNOWN not in crd and (
            of_cluster_api or owners.keys() & moving or crd.keys() & {_MOVE, _MOVE_HIERARCHY}
        ):
            name = item.kind.crd_name
            yield f"every {item.kind.name} would stay behind; run: kubectl label crd {name} {_KNOWN}="
        elif owners.keys() & moving:
            goes, stays = (
                min(owners[uid] for uid in part) for part in (owners.keys() & moving, owners.keys() - moving)
            )
            yield f"{item.ref} would stay while {goes} moves; give its owner {stays} the label {_MOVE}="
        elif item.kind.crd_name == "secrets" and any(
            f.startswith(GUARD_PREFIX) for f in item.meta.finalizers
        ):
            yield f"{item.ref} is in use and would stay behind; give it the label {_MOVE}="


def _moving(items: Sequence[Item], labels: Labels) -> set[str]:
    """The UIDs of the objects that clusterctl moves.

    It chooses labelled objects, and everything below a Cluster or another root. It moves a chosen object only
    if it moves all of that object's owners too.
    """

    def has(item: Item, label: str) -> bool:
        return label in item.meta.labels or label in labels.get(item.kind.crd_name, ())

    clusters = {item.meta.name for item in items if item.kind.crd_name == _ROOTS[0]}
    children = defaultdict(list)
    for item in items:
        for owner in item.meta.owner_references:
            children[owner.uid].append(item)
    chosen: dict[str, Item] = {}
    pending = [
        item
        for item in items
        if item.kind.crd_name in _ROOTS
        or has(item, _MOVE_HIERARCHY)
        or (item.kind.crd_name == "secrets" and item.meta.name.rpartition("-")[0] in clusters)
    ]
    while pending:
        if (item := pending.pop()).meta.uid not in chosen:
            chosen[item.meta.uid] = item
            pending += children[item.meta.uid]
    chosen |= {item.meta.uid: item for item in items if has(item, _MOVE)}
    moving: set[str] = set()
    while (
        ready := {
            uid for uid, item in chosen.items() if all(o.uid in moving for o in item.meta.owner_references)
        }
        - moving
    ):
        moving |= ready
    return moving
