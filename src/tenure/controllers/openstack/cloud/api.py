"""The requests that the drivers make, with OpenStack's own field names."""

from __future__ import annotations

import builtins
import dataclasses
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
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
_EXTENSIONS = {"routers": "router", "floatingips": "router", "trunks": "trunk"}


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
            may_be_missing = error.status == 404 and collection in _EXTENSIONS and "id" not in filters
            if may_be_missing and not await self.has_extension(_EXTENSIONS[collection]):
                return []
            raise

    async def _pages(self, collection: str, filters: Mapping[str, Any]) -> builtins.list[Record]:
        return await self.pages(collection, lambda query: self.send("GET", collection, query=query), filters)

    @staticmethod
    async def pages(
        collection: str, read: Callable[[Mapping[str, str]], Awaitable[Any]], filters: Mapping[str, str]
    ) -> builtins.list[Record]:
        records, markers = [], set()
        while True:
            page = await read(filters)
            records += part(page, collection, builtins.list)
            # Only the marker is taken from the link, whose host is often wrong behind a proxy.
            links = [link["href"] for link in page.get(f"{collection}_links") or () if link["rel"] == "next"]
            links += [page["next"]] if page.get("next") else []  # As Glance gives it.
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

    async def with_ids(self, collection: str, ids: Sequence[str]) -> builtins.list[Record]:
        """Those of this project's records that Neutron shows."""
        records = await self.with_any(collection, "id", ids)
        return [record for record in records if record.get("project_id") == self.project]

    async def with_any(self, collection: str, field: str, values: Sequence[str]) -> builtins.list[Record]:
        """The Neutron records, of any project, whose field has one of the values."""
        pages = [await self._pages(collection, {field: some}) for some in in_requests(values)]
        return [record for page in pages for record in page]

    async def has_tags(self, collection: str) -> bool:
        return collection in _OCTAVIA or await self.has_extension("standard-attr-tag")

    async def has_extension(self, alias: str) -> bool:
        if self._session.extensions is None:
            listed = part(await self.send("GET", "extensions"), "extensions", builtins.list)
            self._session.extensions = frozenset(extension["alias"] for extension in listed)
        return alias in self._session.extensions

    async def create(self, collection: str, fields: Mapping[str, Any]) -> Record:
        reply = await self.send("POST", collection, body={collection[:-1]: fields})
        return dict(part(reply, collection[:-1], dict))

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
            if not error.says_missing:
                raise

    async def zones(self) -> builtins.list[str]:
        reply = await self.request("compute", "GET", "/os-availability-zone")
        zones = part(reply, "availabilityZoneInfo", builtins.list)
        return sorted({zone["zoneName"] for zone in zones if zone["zoneState"]["available"]})

    async def send(
        self,
        method: str,
        collection: str,
        *rest: str,
        query: Mapping[str, str] | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        """A request to Neutron or Octavia."""
        service, root = ("load_balancer", "/lbaas") if collection in _OCTAVIA else ("network", "")
        path = "/".join([root, collection.replace("_", "-"), *(quote(part, safe="") for part in rest)])
        return await self.request(service, method, path, query, body, headers)

    async def request(
        self,
        service: str,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
    ) -> Any:
        return await self._blocking(self._session.request, service, method, path, query or {}, body, headers)

    async def offers(self, service_type: str) -> bool:
        return bool(await self._blocking(self._session.offers, service_type))

    async def update_unchanged(self, collection: str, record: Record, **fields: Any) -> None:
        """Neutron refuses it if someone has changed the resource since it was read."""
        known = (
            {"If-Match": f"revision_number={record['revision_number']}"}
            if "revision_number" in record
            else {}
        )
        await self.send("PUT", collection, record["id"], body={collection[:-1]: fields}, headers=known)

    async def attach(self, ip: Record, port: str | None) -> None:
        await self.update_unchanged("floatingips", ip, port_id=port)


def in_requests(values: Sequence[str]) -> Iterator[Sequence[str]]:
    """As many at a time as fit into a URL of 8 kB, which is the services' usual limit."""
    return (values[start : start + 100] for start in range(0, len(values), 100))


def part(reply: Any, key: str, shape: type) -> Any:
    if not (isinstance(reply, dict) and isinstance(reply.get(key), shape)):
        raise TenureError(
            f"the reply has no {key}, so it is not from OpenStack; check the catalogue's endpoints"
        )
    return reply[key]
