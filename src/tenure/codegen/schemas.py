"""Where the schema of a kind comes from: a CRD in a file, or a cluster's OpenAPI documents."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import msgspec

from tenure.kube.client.api import Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.files.manifests import Document
from tenure.kube.model.resource import Kind, Resource


@dataclasses.dataclass(frozen=True)
class KindSchema:
    kind: Kind
    root: Mapping[str, Any]
    shared: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """What a `$ref` may name."""


class _Names(msgspec.Struct, rename="camel"):
    kind: str
    plural: str
    short_names: tuple[str, ...] | None = None


class _Validation(msgspec.Struct):
    root: dict[str, Any] = msgspec.field(name="openAPIV3Schema")


class _Version(msgspec.Struct):
    name: str
    storage: bool
    schema: _Validation


class _Spec(msgspec.Struct):
    group: str
    scope: str
    names: _Names
    versions: list[_Version]


class _Crd(msgspec.Struct):
    spec: _Spec


def schemas_in(documents: Iterable[Document]) -> list[KindSchema]:
    """Every version of every CRD, the stored one first. Other objects are skipped."""
    found = []
    for document in documents:
        if document.body.get("kind") != "CustomResourceDefinition":
            continue
        try:
            spec = msgspec.convert(document.body, _Crd).spec
        except msgspec.ValidationError as error:
            raise TenureError(
                f"{document.source}:{document.line}: this is not an apiextensions.k8s.io/v1 CRD: {error}"
            ) from None
        names, namespaced = spec.names, spec.scope == "Namespaced"
        for version in sorted(spec.versions, key=lambda version: not version.storage):
            where = spec.group, version.name, names.kind, names.plural
            kind = Kind(Resource, *where, namespaced, "foreign", names.short_names or ())
            found.append(KindSchema(kind, version.schema.root))
    return found


async def served_schema(client: Client, kind: Kind) -> KindSchema:
    path = f"/openapi/v3/{'apis' if kind.group else 'api'}/{kind.api_version}"
    try:
        shared = msgspec.json.decode(await client.send("GET", path)).get("components", {}).get("schemas", {})
    except ApiError as error:
        if error.code != 404:
            raise
        shared = {}
    wanted = {"group": kind.group, "version": kind.version, "kind": kind.name}
    for root in shared.values():
        if wanted in root.get("x-kubernetes-group-version-kind", ()):
            return KindSchema(kind, root, shared)
    raise TenureError(f"the cluster publishes no schema for {kind.name} in {kind.api_version}")
