"""One IP address object in NetBox. The marker is a word of its description."""

from __future__ import annotations

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from tenure import (
    Driver,
    Handle,
    HttpError,
    Inventory,
    Model,
    Present,
    Refused,
    SecretRef,
    Tagged,
    TenureError,
)
from tenure.controllers.ipam.claims import POOL_EXHAUSTED
from tenure.controllers.ipam.netbox import api
from tenure.controllers.ipam.netbox.api import NetBox, Record
from tenure.controllers.ipam.netbox.models import NetBoxIPPool, NetBoxSubnet
from tenure.controllers.ipam.subnets import gateways_in, subnet_of

_MAX_DESCRIPTION = 200


class NetBoxSite(Model):
    login: SecretRef
    """Holds the URL too. Whoever edits a claim must not choose where the token is sent."""
    subnets: tuple[NetBoxSubnet, ...]
    vrf: str = ""
    tenant: str = ""
    dns_name: str = ""


class NetBoxAddresses(Driver[NetBoxSite, str | None, Record]):
    """The ID is NetBox's. `want` is the address, with its mask, that the claim already has, if any."""

    name = "netbox"
    identity = Tagged(settles_within=60)
    stateful = False  # A vanished record is made again, with the claim's address.
    concurrency = 8

    def __init__(self) -> None:
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)

    def backend(self, site: NetBoxSite) -> Hashable:
        return site.login.name, site.subnets

    async def account(self, at: Handle[NetBoxSite]) -> str:
        return api.base_url(await at.secret(at.site.login))

    async def find(self, at: Handle[NetBoxSite]) -> list[Present[Record]]:
        async with api.connect(await at.secret(at.site.login)) as netbox:
            found = [
                Present(str(record.id), record, marker=at.marker)
                for record in await netbox.described(at.marker)
                if _carries(record, at.marker)
            ]
            if at.id and not found and (record := await netbox.read(at.id)):
                return [Present(at.id, record, marker=at.marker if _carries(record, at.marker) else None)]
            return found

    async def find_many(self, ats: Sequence[Handle[NetBoxSite]]) -> list[Present[Record]]:
        markers = {str(at.id): at.marker for at in ats}
        async with api.connect(await ats[0].secret(ats[0].site.login)) as netbox:
            records = {str(record.id): record for record in await netbox.read_all(list(markers))}
        return [
            Present(id, records[id], marker=marker)
            for id, marker in markers.items()
            if id in records and _carries(records[id], marker)
        ]

    async def create(self, at: Handle[NetBoxSite], want: str | None) -> str | Present[Record]:
        site = at.site
        async with contextlib.AsyncExitStack() as stack:
            with Refused.on_any_error():
                secret = await at.secret(site.login)
                netbox = await stack.enter_async_context(api.connect(secret))
                vrf = await netbox.vrf(site.vrf)
                fields = {
                    "description": f"{at.marker} for {at.owner}"[:_MAX_DESCRIPTION],
                    "dns_name": site.dns_name,
                    "tenant": await netbox.tenant(site.tenant),
                    "vrf": vrf,
                }
            # When we choose the address ourselves, only this keeps two claims from choosing the same one.
            await stack.enter_async_context(self._locks[api.base_url(secret)])
            if want:
                return await _read_back(netbox, await _take_again(netbox, site, want, vrf, fields), at.marker)
            for subnet in site.subnets:
                if made := await _take_next(netbox, subnet, gateways_in(subnet, site.subnets), vrf, fields):
                    return await _read_back(netbox, made, at.marker)
        raise Refused(
            f"NetBox has no free address in {', '.join(map(str, site.subnets))}", reason=POOL_EXHAUSTED
        )

    async def delete(self, at: Handle[NetBoxSite], found: Record) -> None:
        async with api.connect(await at.secret(at.site.login)) as netbox:
            if not await netbox.delete(found) and await netbox.read(str(found.id)):
                raise TenureError(
                    f"NetBox lists {found.ip} but answers 404 to deleting it; give the token's user "
                    "a delete permission on IP addresses whose constraints cover it"
                )

    async def marked(self, at: Handle[NetBoxSite]) -> list[Present[Record]]:
        async with api.connect(await at.secret(at.site.login)) as netbox:
            records = await netbox.all_described(at.marker)
        markers = ([word for word in _words(record) if word.startswith(at.marker)] for record in records)
        return [
            Present(str(record.id), record, marker=own[0], created=record.created)
            for record, own in zip(records, markers, strict=True)
            if own
        ]

    async def sites(self, cluster: Inventory) -> list[tuple[str, NetBoxSite]]:
        pools = await cluster.list(NetBoxIPPool)
        return [
            (pool.namespace, NetBoxSite(login=pool.spec.credentials_secret_ref, subnets=pool.spec.subnets))
            for pool in pools
        ]


def _carries(record: Record, marker: str) -> bool:
    return marker in _words(record)


def _words(record: Record) -> list[str]:
    return [word.strip(".,;:()") for word in record.description.split()]


async def _read_back(netbox: NetBox, made: Record, marker: str) -> str | Present[Record]:
    """Undoes a create that the token cannot see. That address would count as released, and leak."""
    id = str(made.id)
    try:
        if record := await netbox.read(id):
            return Present(id, record, marker=marker) if _carries(record, marker) else id
        if not await netbox.delete(made):
            return id
    except TenureError:
        return id  # The address may exist, so its ID must be recorded. The next `find` reports the error.
    raise Refused(
        "the token may add this address but not view it, so it was deleted again; widen the constraints "
        "of the user's view permission on IP addresses, or set the pool's tenant or vrf to match them"
    )


async def _take_again(
    netbox: NetBox, site: NetBoxSite, address: str, vrf: int | None, fields: Mapping[str, object]
) -> Record:
    ip = address.partition("/")[0]
    if subnet_of(ip, site.subnets) is None:
        raise Refused(f"NetBox does not have the claim's {ip}, which is in none of the pool's subnets")
    with Refused.on_any_error():
        # NetBox itself refuses a duplicate only where it is set to.
        if await netbox.is_taken(ip, vrf):
            raise Refused(f"NetBox has lost the claim's {ip}, and something else now uses that address")
    with Refused.if_nothing_changed():
        return await netbox.create({**fields, "address": address})


async def _take_next(
    netbox: NetBox, subnet: NetBoxSubnet, gateways: list[str], vrf: int | None, fields: Mapping[str, object]
) -> Record | None:
    """A new address, or None if the subnet is full."""
    chosen = None
    with Refused.on_any_error():
        source = await netbox.source(subnet, vrf)
        skipped = {*gateways, *(subnet.edges if source.offers_edges else ())}
        # NetBox cannot be told to skip an address, so we choose while it thinks that one of these is free.
        if not all([await netbox.is_taken(address, vrf) for address in sorted(skipped)]):
            free = await netbox.free(source.path, len(skipped) + 1)
            chosen = next((address for address in free if address.partition("/")[0] not in skipped), None)
            if chosen is None:
                return None
    with Refused.if_nothing_changed():
        if chosen:
            return await netbox.create({**fields, "address": chosen})
        try:
            return await netbox.create(fields, source.path)
        except HttpError as error:
            if error.status == 409:
                return None
            raise
