"""The requests that the drivers make, with OpenStack's own field names."""

from __future__ import annotations

import builtins
import dataclasses
from collections.abc import Awaitable, Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias
from urllib.parse import parse_qs, quote, urlsplit

from tenure import TenureError
from tenure.controllers.openstack.cloud.errors import ApiError
from tenure.controllers.openstack.cloud.filters import matches

if TYPE_CHECKING:
    from tenure.controllers.openstack.cloud.session import Session

Record: TypeAlias = dict[str, Any]
"""Octavia leaves out some fields that have no value, where Neutron gives null."""

_OCTAVIA = frozenset({"loadbalancers", "listeners", "pools", "healthmonitors", "providers", "flavors"})
_LAYER_3 = frozenset({"routers", "floatingips"})


@dataclasses.dataclass(frozen=True)
class Cloud:
    """One project in one region. A collection is named as in replies, such as `security_groups`."""

    project: str
    region: str
    _session: Session
    _blocking: Callable[..., Awaitable[Any]]

    async def list(self, collection: str, **filters: str) -> builtins.list[Record]:
        """The records that match. Only this shows that a resource is absent; a 404 may be a proxy's."""
        if empty := [name for name, value in filters.items() if not value]:
            raise ValueError(f"an empty {empty[0]} would select all {collection}")
        try:
            return [record for record in await self._pages(collection, filters) if matches(record, filters)]
        except ApiError as error:
            # A known ID shows that the collection did exist, so its resource may still be there.
            may_be_missing = error.status == 404 and collection in _LAYER_3 and "id" not in filters
            if may_be_missing and not await self._has_extension("router"):
                return []
            raise

    async def _pages(self, collection: str, filters: Mapping[str, str]) -> builtins.list[Record]:
        records, markers = [], set()
        while True:
            page = await self.send("GET", collection, query=filters)
            records += _part(page, collection, builtins.list)
            # Only the marker is taken from the link, whose host is often wrong behind a proxy.
            links = [link["href"] for link in page.get(f"{collection}_links") or () if link["rel"] == "next"]
            if not links:
                return records
            marker = parse_qs(urlsplit(links[0]).query)["marker"][-1]
            if marker in markers:
                raise TenureError(f"the list of {collection} never ends")
            markers.add(marker)
            filters = {**filters, "marker": marker}

    async def own(self, collection: str, **filters: str) -> builtins.list[Record]:
        """Only this project's records. For an administrator, `list` has those of every project."""
        return await self.list(collection, project_id=self.project, **filters)

    async def has_tags(self, collection: str) -> bool:
        return collection in _OCTAVIA or await self._has_extension("standard-attr-tag")

    async def _has_extension(self, alias: str) -> bool:
        if self._session.extensions is None:
            listed = _part(await self.send("GET", "extensions"), "extensions", builtins.list)
            self._session.extensions = frozenset(extension["alias"] for extension in listed)
        return alias in self._session.extensions

    async def create(self, collection: str, fields: Mapping[str, Any]) -> Record:
        reply = await self.send("POST", collection, body={collection[:-1]: fields})
        return dict(_part(reply, collection[:-1], dict))

    async def update(self, collection: str, id: str, **fields: Any) -> None:
        await self.send("PUT", collection, id, body={collection[:-1]: fields})

    async def set_tags(self, collection: str, id: str, tags: builtins.list[str]) -> None:
        if collection in _OCTAVIA:
            await self.update(collection, id, tags=tags)
        else:
            await self.send("PUT", collection, id, "tags", body={"tags": tags})

    async def delete(self, collection: str, id: str, **query: str) -> None:
        try:
            await self.send("DELETE", collection, id, query=query)
        except ApiError as error:
            if not (error.status == 404 and error.from_service):
                raise

    async def zones(self) -> builtins.list[str]:
        reply = await self._blocking(
            self._session.request, "compute", "GET", "/os-availability-zone", {}, None
        )
        zones = _part(reply, "availabilityZoneInfo", builtins.list)
        return sorted({zone["zoneName"] for zone in zones if zone["zoneState"]["available"]})

    async def send(
        self,
        method: str,
        collection: str,
        *rest: str,
        query: Mapping[str, str] | None = None,
        body: object = None,
    ) -> Any:
        service, root = ("load_balancer", "/lbaas") if collection in _OCTAVIA else ("network", "")
        path = "/".join([root, collection.replace("_", "-"), *(quote(part, safe="") for part in rest)])
        return await self._blocking(self._session.request, service, method, path, query or {}, body)


def _part(reply: Any, key: str, shape: type) -> Any:
    if not (isinstance(reply, dict) and isinstance(reply.get(key), shape)):
        raise TenureError(
            f"the reply has no {key}, so it is not from OpenStack; check the catalogue's endpoints"
        )
    return reply[key]
