"""Asking the API server where it keeps a kind."""

from __future__ import annotations

import contextlib
import re
import weakref
from typing import TypeVar

import msgspec

from tenure.kube.client.api import METADATA, Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Kind, Meta, OwnerReference, Resource

T = TypeVar("T")

_API_VERSION = re.compile(r"([a-z0-9][a-z0-9.-]*/)?[a-z0-9][a-z0-9-]*")


class NotServed(TenureError):
    """The API server has no such kind at that version."""


class ApiResource(msgspec.Struct, frozen=True, rename="camel"):
    """One entry of discovery. `name` is the plural."""

    name: str
    kind: str
    namespaced: bool
    verbs: tuple[str, ...] | None = None
    short_names: tuple[str, ...] | None = None


class _ApiResourceList(msgspec.Struct):
    resources: list[ApiResource] | None = None


class _Version(msgspec.Struct):
    version: str


class _Group(msgspec.Struct):
    name: str
    versions: list[_Version]


class _GroupList(msgspec.Struct):
    groups: list[_Group]


_CACHES: weakref.WeakKeyDictionary[Client, dict[str, dict[str, Kind]]] = weakref.WeakKeyDictionary()


async def served_resources(client: Client, api_version: str) -> list[ApiResource]:
    """What the server offers at a group version right now, without subresources."""
    if not _API_VERSION.fullmatch(api_version):
        raise TenureError(f'"{api_version}" is not an apiVersion, which reads like v1 or example.com/v1')
    path = f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
    try:
        listed = await _read(client, path, _ApiResourceList)
    except ApiError as error:
        if error.code == 404:
            return []
        raise
    return [resource for resource in listed.resources or () if "/" not in resource.name]


async def versions_of(client: Client, group: str) -> list[str]:
    """The versions in which the server has an API group right now."""
    groups = (await _read(client, "/apis", _GroupList)).groups
    return [version.version for each in groups if each.name == group for version in each.versions]


async def versions_serving(client: Client, kind: Kind) -> list[str]:
    """The versions of its group in which the server has this kind right now."""
    return [
        version
        for version in await versions_of(client, kind.group)
        if kind.plural in {r.name for r in await served_resources(client, f"{kind.group}/{version}")}
    ]


async def discover_in_group(client: Client, group: str, name: str) -> Kind | None:
    """The kind in any version of its group, or None if the server has no such kind."""
    versions = [f"{group}/{version}" for version in await versions_of(client, group)]
    for api_version in versions if group else ["v1"]:
        with contextlib.suppress(NotServed):
            return await discover(client, api_version, name)
    return None


async def _read(client: Client, path: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(await client.send("GET", path), type=shape)
    except msgspec.DecodeError as error:
        raise TenureError(f"{client.transport.server} does not answer like an API server") from error


async def discover(client: Client, api_version: str, name: str, *, fresh: bool = False) -> Kind:
    """The kind as the server has it, with no model beyond `Resource`. Only hits are remembered."""
    cache = _CACHES.setdefault(client, {})
    if fresh or name not in cache.get(api_version, ()):
        group, _, version = api_version.rpartition("/")
        cache[api_version] = {
            found.kind: Kind(Resource, group, version, found.kind, found.name, found.namespaced, "foreign")
            for found in await served_resources(client, api_version)
        }
    if kind := cache[api_version].get(name):
        return kind
    raise NotServed(
        f"the cluster has no kind {name} in {api_version}; check the spelling, or install its CRD"
    )


async def read_owner(client: Client, reference: OwnerReference, namespace: str) -> Meta | None:
    """The metadata of an owner of any kind, from a live read. None if it has gone."""
    kind = await discover(client, reference.api_version, reference.kind)
    try:
        reply = await client.send("GET", kind.path(namespace, reference.name), accept=METADATA)
    except ApiError as error:
        if error.object_missing:
            return None
        raise
    return msgspec.json.decode(reply, type=Resource).metadata
