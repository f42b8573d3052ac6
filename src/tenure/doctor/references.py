"""The objects that an object is tied to: by ownership, in its spec, in an inventory or in a message."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tenure.doctor.fields import Body, items, text, value
from tenure.doctor.source import Item, Source, Unreadable
from tenure.kube.model.resource import Kind, Ref

_REFERENCE = re.compile(r"(.*?)(?:Ref|Refs|Reference)")
_BY_NAME = {"claimName": "PersistentVolumeClaim", "nodeName": "Node"}
# Not every key that ends in "Secret": some hold the secret itself.
_SECRET_NAME = re.compile(r"([sS]ecretName|ConfigSecret|[cC]redentialsSecret|existingSecret)$")
# These lead back to a user, or describe other objects than this one.
_NOT_FOLLOWED = frozenset({"claimRef", "consumerRef", "template", "jobTemplate", "values"})
_DEEPEST = 6
_NAME = re.compile(r"[-.a-z0-9]{1,253}")
_WORD = re.compile(r"[A-Za-z0-9](?:[-./A-Za-z0-9]*[A-Za-z0-9])?")
_THIS_CLUSTER = ("https://kubernetes.default.svc", "in-cluster")


class Reference(NamedTuple):
    path: str
    ref: Ref
    target: Item | None
    """None if it does not exist."""


async def dependents(source: Source, owner: Item) -> list[Item]:
    found = await source.indexed(_owners, owner.meta.uid, source.widest(owner.meta.namespace))
    return list(found)


def owns(owner: Item, item: Item) -> bool:
    return owner.meta.uid in _owners(item)


def _owners(item: Item) -> list[str]:
    return [owner.uid for owner in item.meta.owner_references]


async def in_spec(source: Source, item: Item) -> list[Reference]:
    """References that follow Kubernetes' naming conventions, to kinds that can be read."""
    found: dict[Ref, Reference] = {}
    for path, wanted in _references(value(await source.body(item), "spec"), "spec", item):
        kinds = [k for k in source.catalog.called(wanted.kind) if wanted.group in ("*", k.group)]
        try:
            targets = [await source.get(kind.ref(wanted.namespace, wanted.name)) for kind in kinds]
        except Unreadable:
            continue
        if kinds:
            target = next(filter(None, targets), None)
            ref = target.ref if target else kinds[0].ref(wanted.namespace, wanted.name)
            found.setdefault(ref, Reference(path, ref, target))
    return list(found.values())


def _references(found: object, path: str, item: Item, depth: int = 0) -> Iterator[tuple[str, Ref]]:
    key = path.rpartition(".")[2]
    if depth > _DEEPEST or key in _NOT_FOLLOWED or value(found, "optional") is True:
        return
    if isinstance(found, str) and _NAME.fullmatch(found):
        if kind := "Secret" if _SECRET_NAME.search(key) else _BY_NAME.get(key):
            yield path, Ref("", kind, item.meta.namespace, found)
        elif key.endswith("ClassName"):
            yield path, Ref("*", key.removesuffix("Name"), item.meta.namespace, found)
    elif isinstance(found, list):
        for each in found:
            yield from _references(each, path, item, depth + 1)
    elif isinstance(found, Mapping):
        stem = _REFERENCE.fullmatch(key)
        if text(found, "name") and (stem or key == "dependsOn"):
            implied = (
                "Secret" if re.search("(?i)secret(key)?ref", key) else stem[1] if stem else item.kind.name
            )
            group = (
                text(found, "apiGroup")
                or text(found, "group")
                or text(found, "apiVersion").rpartition("/")[0]
            )
            namespace = text(found, "namespace") or item.meta.namespace
            yield path, Ref(group or "*", text(found, "kind") or implied, namespace, text(found, "name"))
        for name, inner in found.items():
            yield from _references(inner, f"{path}.{name}", item, depth + 1)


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
