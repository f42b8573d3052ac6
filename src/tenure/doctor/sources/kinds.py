"""The kinds that a cluster has, and what the user means by a name for one."""

from __future__ import annotations

import asyncio
import dataclasses
import difflib
from collections.abc import Sequence

import msgspec

from tenure.doctor.sources.fields import items, text
from tenure.kube.client.api import JSON, Client
from tenure.kube.client.discovery import served_resources
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Kind, Resource

_AGGREGATED = ",".join(
    [*(f"{JSON};g=apidiscovery.k8s.io;v={v};as=APIGroupDiscoveryList" for v in ("v2", "v2beta1")), JSON]
)


@dataclasses.dataclass
class Catalog:
    """Each kind at its preferred version, in the server's order of priority."""

    kinds: dict[tuple[str, str], Kind] = dataclasses.field(default_factory=dict)
    unavailable: dict[str, str] = dataclasses.field(default_factory=dict)
    """The group versions that discovery could not describe, and why."""
    _by_name: dict[str, list[Kind]] = dataclasses.field(default_factory=dict)

    def add(self, api_version: str, name: str, plural: str, namespaced: bool, short: Sequence[str]) -> Kind:
        group, _, version = api_version.rpartition("/")
        kind = Kind(Resource, group, version, name, plural, namespaced, "foreign", tuple(short))
        if (group, name) not in self.kinds:
            self._by_name.setdefault(name.lower(), []).append(kind)
        return self.kinds.setdefault((group, name), kind)

    def called(self, name: str) -> list[Kind]:
        """The kinds of this name in any group, whatever the case."""
        return self._by_name.get(name.lower(), [])

    def named(self, word: str) -> list[Kind]:
        """The kinds that kubectl could take this for: `deploy`, `Deployment.apps`, `deployments.v1.apps`."""
        name, _, rest = word.lower().partition(".")
        group = rest.partition(".")[2] if rest[:1] == "v" and rest[1:2].isdigit() else rest
        inside = [k for k in self.kinds.values() if f"{k.group}.".startswith(f"{group}.") or not rest]
        found = [kind for kind in inside if name in (kind.name.lower(), kind.plural)]
        if found := found or [kind for kind in inside if name in kind.short_names]:
            return [kind for kind in found if rest and kind.group == group] or found
        known = [kind.name.lower() for kind in self.kinds.values()]
        hints = [f"did you mean {near}?" for near in difflib.get_close_matches(name, known, 1, 0.8)]
        hints += [f"{version} could not be read" for version in self.unavailable]
        raise TenureError("; ".join([f"there is no kind {word!r}", *hints]))


async def read_catalog(client: Client) -> Catalog:
    """The kinds that can be listed and deleted. Objects of other kinds cannot be stuck terminating."""
    catalog = Catalog()
    for reply in await asyncio.gather(*(_get(client, root) for root in ("/api", "/apis"))):
        if text(reply, "kind") == "APIGroupDiscoveryList":
            _add_aggregated(catalog, reply)
        else:
            await _add_one_by_one(catalog, client, reply)
    return catalog


async def _get(client: Client, path: str) -> object:
    try:
        return msgspec.json.decode(await client.send("GET", path, accept=_AGGREGATED, timeout=30))
    except msgspec.DecodeError as error:
        raise TenureError(f"{client.transport.server} does not answer like an API server") from error


def _add_aggregated(catalog: Catalog, reply: object) -> None:
    for group in items(reply, "items"):
        for version in items(group, "versions"):
            api_version = f"{text(group, 'metadata.name')}/{text(version, 'version')}".lstrip("/")
            if text(version, "freshness") == "Stale":
                catalog.unavailable[api_version] = "its server does not answer discovery"
                continue
            for each in items(version, "resources"):
                if {"list", "delete"} <= set(items(each, "verbs")):
                    names = text(each, "responseKind.kind"), text(each, "resource")
                    namespaced = text(each, "scope") == "Namespaced"
                    catalog.add(api_version, *names, namespaced, items(each, "shortNames"))


async def _add_one_by_one(catalog: Catalog, client: Client, reply: object) -> None:
    """For servers and proxies without aggregated discovery."""
    grouped = (version for group in items(reply, "groups") for version in items(group, "versions"))
    versions = [*items(reply, "versions"), *(text(version, "groupVersion") for version in grouped)]
    answers = await asyncio.gather(*(served_resources(client, v) for v in versions), return_exceptions=True)
    for api_version, answer in zip(versions, answers, strict=True):
        if isinstance(answer, BaseException):
            catalog.unavailable[api_version] = str(answer)
            continue
        for each in answer:
            if {"list", "delete"} <= set(each.verbs or ()):
                catalog.add(api_version, each.kind, each.name, each.namespaced, each.short_names or ())
