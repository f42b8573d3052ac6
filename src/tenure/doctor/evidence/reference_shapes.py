"""Recognising the fields that name another object. No schema marks them, so this goes by convention.

| Shape | Example |
|---|---|
| A map with a kind and a name | `target: {kind: Bucket, name: b}` |
| A map with a name, under a key that ends in a kind | `importSecret: {name: s}`, `clusterRef: {name: c}` |
| A name, under a key that says so | `tlsSecretName: s`, `clusterRef: team/c` |
| The address of a Service | `url: https://vault.infra.svc:8200` |
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from tenure.doctor.sources.fields import Body, text, value
from tenure.doctor.sources.kinds import Catalog
from tenure.doctor.sources.source import Item
from tenure.kube.model.resource import Kind, Ref, is_builtin

_REFERENCE_KEY = re.compile(r"(.*?)(?:Key)?(?:[Rr]ef|[Rr]eference)s?")
_REFERENCE_FIELDS = frozenset({"apiGroup", "apiVersion", "group", "kind", "name", "namespace", "uid"})
_SECRET_MAP = re.compile(r"(?i)(secret|credential)s?$")
# Not every key that ends in "Secret": some hold the secret itself, and a missing name is printed.
_SECRET_NAME = re.compile(
    r"([sS]ecretName|ConfigSecret|[cC]redentials?(Secret|Name)|existingSecret|[sS]ecretRef)$"
)
_NAME_KEYS = {"claimName": "PersistentVolumeClaim", "nodeName": "Node"}
# These lead back to a user, describe other objects than this one, or name objects of another cluster.
_NOT_FOLLOWED = frozenset(
    {"claimRef", "consumerRef", "imagePullSecrets", "jobTemplate", "nodeRef", "template", "values"}
)
_NAME = re.compile(r"(?:([-a-z0-9]{1,63})/)?([-.a-z0-9]{1,253})")
# Without `.svc`, a host of two labels counts only if it has a port and is in the object's own namespace.
_ADDRESS = re.compile(
    r"(?:[a-z]+://)?([a-z][-a-z0-9]*)\.([-a-z0-9]+)(?:(\.svc)(?:\.cluster\.local)?(?::\d+)?|:\d+)(?:/.*)?"
)
_DEEPEST = 6


def find(catalog: Catalog, item: Item, body: Body, part: str) -> Iterator[tuple[str, list[Ref]]]:
    """Each reference in the `spec` or the `status`: its path, and the objects that it may mean."""
    for path, found, in_list in _fields(body.get(part), part):
        key = path.rpartition(".")[2]
        address = _ADDRESS.fullmatch(found) if isinstance(found, str) else None
        if address and (address[3] or address[2] == item.meta.namespace):
            # An address in a status is the object's own, and goes with it.
            kinds, namespace, name = (
                _core(catalog, "Service") if part == "spec" else [],
                address[2],
                address[1],
            )
        elif isinstance(found, str):
            match = _NAME.fullmatch(found)
            if match is None:
                continue
            kinds, namespace, name = _kinds_for_name(catalog, item.kind, key), match[1], match[2]
        else:
            namespace, name = text(found, "namespace"), text(found, "name")
            kinds = _kinds_for_map(catalog, item.kind, key, found, in_list) if name else []
        namespace = namespace or item.meta.namespace
        # An object without a namespace may mean its controller's, which is not known.
        if refs := [kind.ref(namespace, name) for kind in kinds if namespace or not kind.namespaced]:
            yield path, refs


def _fields(
    found: object, path: str, in_list: bool = False, depth: int = 0
) -> Iterator[tuple[str, str | Body, bool]]:
    if depth > _DEEPEST or path.rpartition(".")[2] in _NOT_FOLLOWED or value(found, "optional") is True:
        return
    if isinstance(found, str):
        yield path, found, in_list
    # A list in a status is an inventory or a history, whose objects are expected to go.
    elif isinstance(found, list) and not path.startswith("status"):
        for each in found:
            yield from _fields(each, path, True, depth + 1)
    elif isinstance(found, Mapping):
        if depth:
            yield path, found, in_list
        for name, inner in found.items():
            yield from _fields(inner, f"{path}.{name}", False, depth + 1)


def _kinds_for_name(catalog: Catalog, own: Kind, key: str) -> list[Kind]:
    if _SECRET_NAME.search(key):
        return _core(catalog, "Secret")
    if key.endswith(("configMapName", "ConfigMapName")):
        return _core(catalog, "ConfigMap")
    if key in _NAME_KEYS:
        return _core(catalog, _NAME_KEYS[key])
    if key.endswith("ClassName"):
        return catalog.called(key.removesuffix("Name"))
    # Other names, such as `bucketName`, more often mean something outside the cluster.
    stem = _REFERENCE_KEY.fullmatch(key)
    return _in_own_group(catalog, own, stem[1]) if stem else []


def _kinds_for_map(catalog: Catalog, own: Kind, key: str, found: Body, in_list: bool) -> list[Kind]:
    match = _REFERENCE_KEY.fullmatch(key)
    stem = match[1] if match else key
    only_refers = found.keys() <= _REFERENCE_FIELDS
    group = text(found, "apiGroup") or text(found, "group") or text(found, "apiVersion").rpartition("/")[0]
    if text(found, "kind"):
        kinds = catalog.called(text(found, "kind")) if match or only_refers or key == "dependsOn" else []
    elif key == "dependsOn":
        kinds = [own]
    elif _SECRET_MAP.search(stem) and (match or only_refers or not in_list):
        kinds = _core(catalog, "Secret")
    elif stem.lower().endswith("configmap"):
        kinds = _core(catalog, "ConfigMap")
    elif match:
        # `clusterRef` more often means the project's own KafkaCluster than another project's Cluster.
        kinds = [*_in_own_group(catalog, own, stem), *catalog.called(stem)]
    else:
        # `users: [{name: a}]` defines users, while `cluster: {name: a}` refers to a cluster.
        kinds = _in_own_group(catalog, own, stem) if only_refers and not in_list else []
    return [kind for kind in dict.fromkeys(kinds) if group in ("", kind.group)]


def _core(catalog: Catalog, name: str) -> list[Kind]:
    return [kind for kind in catalog.called(name) if not kind.group]


def _in_own_group(catalog: Catalog, own: Kind, stem: str) -> list[Kind]:
    """The other kinds of the object's API group whose names end like the key, or are the end of the key."""
    if not stem or is_builtin(own.group):
        return []
    stem = stem[0].upper() + stem[1:]
    siblings = (kind for kind in catalog.kinds.values() if kind.group == own.group and kind.name != own.name)
    return [kind for kind in siblings if kind.name.endswith(stem) or stem.endswith(kind.name)]
