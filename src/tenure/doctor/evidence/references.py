"""The objects that an object is tied to: by ownership, by a field, in an inventory or in a message."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from tenure.doctor.evidence import reference_shapes
from tenure.doctor.evidence.finalizers import known
from tenure.doctor.sources.fields import Body, items, text, value
from tenure.doctor.sources.source import Item, Source, Unreadable
from tenure.kube.model.resource import Kind, Ref, is_builtin

_NEEDED = re.compile(
    r"(Secret|ConfigMap|ServiceAccount|Class|ProviderConfig|Identity|Issuer|^Node|^Service)$"
)
_WORD = re.compile(r"[A-Za-z0-9](?:[-./A-Za-z0-9]*[A-Za-z0-9])?")
_THIS_CLUSTER = ("https://kubernetes.default.svc", "in-cluster")


class Reference(NamedTuple):
    path: str
    ref: Ref
    target: Item | None
    """None if it does not exist."""

    @property
    def is_needed(self) -> bool:
        """Whether it is of a kind that controllers need in order to clean up."""
        return bool(_NEEDED.search(self.ref.kind))

    def __str__(self) -> str:
        return f"{self.path} names {self.ref}{'' if self.target else ', which does not exist'}"


async def dependents(source: Source, owner: Item) -> list[Item]:
    found = await source.indexed(_owners, owner.meta.uid, source.cheapest_scope(owner.meta.namespace))
    return list(found)


def owns(owner: Item, item: Item) -> bool:
    return owner.meta.uid in _owners(item)


def _owners(item: Item) -> list[str]:
    return [owner.uid for owner in item.meta.owner_references]


async def in_spec(source: Source, item: Item) -> list[Reference]:
    """The objects that the spec names, of kinds that can be read."""
    return await _named_in(source, item, "spec")


async def missing(source: Source, item: Item) -> list[Reference]:
    """The objects that the spec or status names and that do not exist."""
    if item.ref[:2] == ("", "Pod"):
        return []
    # A well-known controller deletes the other objects itself, so it is no surprise that they have gone.
    only_needed = is_builtin(item.kind.group) or any(known(f, item.kind.group) for f in item.meta.finalizers)
    found: dict[Ref, Reference] = {}
    for each in (*await in_spec(source, item), *await _named_in(source, item, "status")):
        if each.target is None and (each.is_needed or not only_needed):
            found.setdefault(each.ref, each)
    return list(found.values())


async def _named_in(source: Source, item: Item, part: str) -> list[Reference]:
    found: dict[Ref, Reference] = {}
    for path, candidates in reference_shapes.find(source.catalog, item, await source.body(item), part):
        try:
            targets = [await source.get(ref) for ref in candidates]
        except Unreadable:
            continue
        target = next(filter(None, targets), None)
        ref = target.ref if target else candidates[0]
        found.setdefault(ref, Reference(path, ref, target))
    return list(found.values())


async def in_inventory(source: Source, item: Item) -> list[Item]:
    """What a deployment tool, such as Argo CD or Flux, has applied to this cluster and that still exists."""
    body = await source.body(item)
    destination = text(body, "spec.destination.server") or text(body, "spec.destination.name")
    if value(body, "spec.kubeConfig") or destination not in ("", *_THIS_CLUSTER):
        return []
    found = [await source.peek(ref) for ref in dict.fromkeys(_inventory(body)) if ref != item.ref]
    return list(filter(None, found))


def _inventory(body: Body) -> Iterator[Ref]:
    for each in items(body, "status.resources"):
        if text(each, "kind"):
            yield Ref(*(text(each, key) for key in Ref._fields))
    for each in items(body, "status.inventory.entries"):
        if len(parts := text(each, "id").split("_")) == len(Ref._fields):
            namespace, name, group, kind = parts
            yield Ref(group, kind, namespace, name)


async def in_message(source: Source, item: Item, message: str) -> list[Item]:
    """The objects whose kind and name both occur in the message, in whatever order."""
    words = dict.fromkeys(_WORD.findall(message))
    names = {name for word in words if word[0].isupper() for name in (word, word.removesuffix("s"))}
    found = []
    for kind in (kind for name in sorted(names) for kind in source.catalog.called(name) if kind.name == name):
        near = await _by_name(source, kind, item.meta.namespace if kind.namespaced else "")
        found += [near[word] for word in words if word in near]
        for namespace, _, name in (word.partition("/") for word in words if word.count("/") == 1):
            found += filter(None, [await source.peek(kind.ref(namespace, name))] if kind.namespaced else [])
    return [each for each in found if each.ref != item.ref]


async def _by_name(source: Source, kind: Kind, namespace: str) -> dict[str, Item]:
    async def read() -> dict[str, Item]:
        listed = await source.readable(kind, namespace)
        return {each.meta.name: each for each in listed if each.meta.namespace == namespace}

    return await source.once(("names", kind, namespace), read)
