"""The NetBox requests that the provider makes. NetBox ignores unknown filters, so results are checked."""

from __future__ import annotations

import codecs
import contextlib
import ipaddress
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
from yarl import URL

from tenure import Failure, HttpClient, HttpError, Secret, TenureError
from tenure.controllers.ipam.netbox.models import NetBoxSubnet
from tenure.controllers.ipam.tls import tls_for

T = TypeVar("T")

_ADDRESSES = "ipam/ip-addresses/"
_MAX_MATCHES = 200


class Record(msgspec.Struct, frozen=True):
    """An IP address object."""

    id: int
    address: str
    """With its mask, as in 192.0.2.7/24."""
    description: str
    created: datetime | None = None

    @property
    def ip(self) -> str:
        return _without_mask(self.address)


class _Object(msgspec.Struct, frozen=True):
    id: int
    name: str = ""
    slug: str = ""
    prefix: str = ""
    start_address: str = ""
    end_address: str = ""
    is_pool: bool = False
    mark_populated: bool | None = None
    """None before NetBox 4.3, where a prefix never offers the addresses of a range."""


class _Free(msgspec.Struct, frozen=True):
    address: str


class _Page(msgspec.Struct, Generic[T], frozen=True):
    count: int
    results: list[T]


class Source(NamedTuple):
    path: str
    """Where a subnet's free addresses are read and taken."""
    offers_edges: bool
    """Whether NetBox may offer the network's first and last address."""


class NetBox:
    def __init__(self, api: HttpClient) -> None:
        self._api = api

    async def vrf(self, name: str) -> int | None:
        if not name:
            return None
        found = await self._list("ipam/vrfs/", _Page[_Object], {"name": name})
        return _only([vrf for vrf in found if vrf.name == name], f'VRF "{name}"', "VRFNotFound")

    async def tenant(self, slug: str) -> int | None:
        if not slug:
            return None
        found = await self._list("tenancy/tenants/", _Page[_Object], {"slug": slug})
        return _only([t for t in found if t.slug == slug], f'tenant with slug "{slug}"', "TenantNotFound")

    async def source(self, subnet: NetBoxSubnet, vrf: int | None) -> Source:
        if subnet.range:
            path, (first, last) = "ipam/ip-ranges/", subnet.ends
            query = {"start_address": first, "end_address": last, **_in(vrf)}
            found = await self._list(path, _Page[_Object], query)
            found = [
                r for r in found if tuple(map(_without_mask, (r.start_address, r.end_address))) == subnet.ends
            ]
        else:
            path = "ipam/prefixes/"
            found = await self._list(path, _Page[_Object], {"prefix": subnet.cidr, **_in(vrf)})
            found = [prefix for prefix in found if ipaddress.ip_network(prefix.prefix) == subnet.network]
        where = "the pool's VRF" if vrf else "the global table"
        id = _only(found, f"{subnet} in {where}", "NetworkNotFound")
        return Source(f"{path}{id}/available-ips/", bool(subnet.range) or found[0].is_pool)

    async def open_ranges(self, subnet: NetBoxSubnet, vrf: int | None) -> list[str]:
        """The IP ranges in a prefix whose addresses the prefix offers too, as far as the token can see."""
        query = {"parent": subnet.cidr, "limit": str(_MAX_MATCHES), **_in(vrf)}
        try:
            page = await self._api.request("GET", "ipam/ip-ranges/", _Page[_Object], query=query)
        except HttpError as error:
            if error.status != 403:
                raise
            return []
        return [
            f"{_without_mask(found.start_address)}-{_without_mask(found.end_address)}"
            for found in page.results
            if found.mark_populated is False and subnet.holds(ipaddress.ip_interface(found.start_address).ip)
        ]

    async def free(self, source: str, limit: int) -> list[str]:
        """The lowest free addresses, with their masks. Nothing is reserved."""
        found = await self._api.request("GET", source, list[_Free], query={"limit": str(limit)})
        return [free.address for free in found]

    async def is_taken(self, ip: str, vrf: int | None) -> bool:
        found = await self._list(_ADDRESSES, _Page[Record], {"address": ip, **_in(vrf)})
        return any(record.ip == ip for record in found)

    async def described(self, text: str) -> list[Record]:
        """The addresses whose description may contain the text, in whatever prefix or VRF they now are."""
        return await self._list(_ADDRESSES, _Page[Record], {"description__ic": text})

    async def all_described(self, text: str) -> list[Record]:
        """As `described`, for any number of matches. Paging by ID skips none when others are deleted."""
        found: list[Record] = []
        while True:
            last = found[-1].id if found else 0
            query = {
                "description__ic": text,
                "id__gt": str(last),
                "ordering": "id",
                "limit": str(_MAX_MATCHES),
            }
            page = await self._api.request("GET", _ADDRESSES, _Page[Record], query=query)
            if any(record.id <= last for record in page.results):
                raise HttpError("NetBox ignores the filter id__gt, so its addresses cannot be paged through")
            found += page.results
            if len(page.results) in (0, page.count):
                return found

    async def read(self, id: str) -> Record | None:
        found = await self._list(_ADDRESSES, _Page[Record], {"id": id})
        return next((record for record in found if str(record.id) == id), None)

    async def read_all(self, ids: Sequence[str]) -> list[Record]:
        found = []
        for start in range(0, len(ids), _MAX_MATCHES):
            found += await self._list(_ADDRESSES, _Page[Record], {"id": ids[start : start + _MAX_MATCHES]})
        return found

    async def create(self, fields: Mapping[str, object], source: str = _ADDRESSES) -> Record:
        return await self._api.request("POST", source, Record, body=fields)

    async def delete(self, record: Record) -> bool:
        """False if it is gone already, or if a permission's constraint does not cover it."""
        try:
            await self._api.request("DELETE", f"{_ADDRESSES}{record.id}/", type(None))
        except HttpError as error:
            if error.status != 404 or error.body is None:
                raise
            return False
        return True

    async def _list(self, path: str, page: type[_Page[T]], query: Mapping[str, Sequence[str]]) -> list[T]:
        # Never `brief`, which leaves out `is_pool`, and before NetBox 4.0 the description with the marker.
        query = {**query, "limit": str(_MAX_MATCHES)}
        found = await self._api.request("GET", path, page, query=query)
        if found.count > len(found.results):
            raise HttpError(f"NetBox has {found.count} matches for a search of {path} that should be exact")
        return found.results


def base_url(secret: Secret) -> str:
    """NetBox's URL, normalised because the ledger records it as the account."""
    try:
        url = URL(secret.text("url", "").strip())
        usable = url.scheme in ("http", "https") and url.host and not (url.user or url.password or url.query)
    except (ValueError, TenureError):
        usable = False
    if not usable:
        raise Failure(
            "AuthenticationFailed",
            f"{secret.ref} needs a key url such as https://netbox.example.com, without a login or a query",
        )
    return str(url.origin()).rstrip("/") + url.raw_path.rstrip("/").removesuffix("/api")


@contextlib.asynccontextmanager
async def connect(secret: Secret) -> AsyncIterator[NetBox]:
    url, authority = base_url(secret), (secret.data or {}).get("ca.crt", b"")
    is_blank = not authority.removeprefix(codecs.BOM_UTF8).strip()
    try:
        token = secret.text("token", "").strip()
        if not re.fullmatch(r"[!-~]+", token):
            raise TenureError("its key token must hold a NetBox API token and nothing else")
        if not is_blank and url.startswith("http:"):
            raise TenureError("it has ca.crt, but its url does not start with https")
        tls = tls_for(None if is_blank else authority, None, insecure=False)
    except TenureError as error:
        raise Failure("AuthenticationFailed", f"cannot use {secret.ref}") from error
    authorization = f"{'Bearer' if token.startswith('nbt_') else 'Token'} {token}"
    async with HttpClient(
        f"{url}/api",
        name=f"NetBox at {url}",
        tls=tls,
        headers={"Authorization": authorization},
        explain=_explain,
    ) as api:
        yield NetBox(api)


def _only(found: Sequence[_Object], what: str, reason: str) -> int:
    if len(found) != 1:
        raise Failure(reason, f"NetBox has {'more than one' if found else 'no'} {what}")
    return found[0].id


def _in(vrf: int | None) -> dict[str, str]:
    return {"vrf_id": str(vrf or "null")}


def _without_mask(address: str) -> str:
    return str(ipaddress.ip_interface(address).ip)


def _explain(body: Any) -> str:
    """Errors come as a `detail`, as messages by field, or as a list of those."""
    if isinstance(body, dict):
        return "; ".join(("" if k == "detail" else f"{k}: ") + _explain(v) for k, v in body.items())
    return " ".join(map(_explain, body)) if isinstance(body, list) else str(body)
