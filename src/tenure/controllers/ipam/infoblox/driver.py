"""One address on an Infoblox host record. A record may hold the addresses of several claims."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import AsyncIterator, Mapping, Sequence

from tenure import (
    Difference,
    Driver,
    Failure,
    Handle,
    HttpError,
    Inventory,
    Model,
    Present,
    Refused,
    Tagged,
    Wait,
)
from tenure.controllers.ipam.claims import POOL_EXHAUSTED
from tenure.controllers.ipam.hostnames import HOSTNAME, in_zone
from tenure.controllers.ipam.infoblox import marks, wapi
from tenure.controllers.ipam.infoblox.models import InfobloxInstance
from tenure.controllers.ipam.infoblox.wapi import Host, Wapi
from tenure.controllers.ipam.infoblox.writers import SETTLES_WITHIN, Writer, Writers
from tenure.controllers.ipam.subnets import Subnet, gateways_in, subnet_of

_MARKS_IN_A_SEARCH = 100  # The URL then has about 2 kB.


class HostSite(Model):
    instance: str
    """The name of an InfobloxInstance. Whoever edits a claim must not choose where credentials are sent."""
    network_view: str
    dns_view: str = ""
    dns_zone: str = ""
    hostname: str = ""
    """Empty for an inherited address whose name can no longer be worked out."""
    subnets: tuple[Subnet, ...]


@dataclasses.dataclass(frozen=True)
class HostAddress:
    host: Host
    address: str


class HostAddresses(Driver[HostSite, str | None, HostAddress]):
    """The ID is the address. `want` is the address that the claim already has, if any."""

    name = "infoblox"
    identity = Tagged(settles_within=SETTLES_WITHIN)
    stateful = False  # A vanished record is made again, with the claim's address.
    concurrency = 8

    def __init__(self) -> None:
        self._writers = Writers()

    def backend(self, site: HostSite) -> str:
        return site.instance

    async def account(self, at: Handle[HostSite]) -> str:
        return (await wapi.get_instance(at, at.site.instance)).spec.endpoint

    async def find(self, at: Handle[HostSite]) -> list[Present[HostAddress]]:
        site = at.site
        async with wapi.connect(at, await wapi.get_instance(at, site.instance)) as grid:
            if found := await _search(grid, at, site.network_view):
                return found
            # The view may have been renamed. Other views can hold the same address, so only the mark counts.
            return [each for each in await _search(grid, at, None) if each.marker == at.marker]

    async def find_many(self, ats: Sequence[Handle[HostSite]]) -> list[Present[HostAddress]]:
        """WAPI searches for one address at a time, but for any of several marks."""
        found = []
        async with wapi.connect(ats[0], await wapi.get_instance(ats[0], ats[0].site.instance)) as grid:
            for start in range(0, len(ats), _MARKS_IN_A_SEARCH):
                markers = {marks.tag(at.marker): at.marker for at in ats[start : start + _MARKS_IN_A_SEARCH]}
                for host in await grid.hosts_commented(f"tenure:({'|'.join(markers)})="):
                    with contextlib.suppress(marks.Unclear):
                        found += [
                            Present(address, HostAddress(host, address), marker=markers[tag])
                            for address, tag in marks.owners(host.comment, host.entries).items()
                            if tag in markers
                        ]
        return found

    async def create(self, at: Handle[HostSite], want: str | None) -> str:
        async with contextlib.AsyncExitStack() as stack:
            with Refused.on_any_error():
                writer = await stack.enter_async_context(self._writing(at))
                host = await _own_record(writer.grid, at, want)
                # A person may have given the claim an address since `find` looked.
                if host and not want and (given := _addresses_on([host], at)):
                    return given[0].id
                # The grid itself would let two records hold one address.
                if want and not (host and want in host.entries):
                    await _check_free(writer.grid, want, at.site)
            if want:
                await _add(writer, at, host, wapi.fixed_entry(want), want)
                return want
            return await _add_next(writer, at, host)

    def differences(self, at: Handle[HostSite], want: str | None, found: HostAddress) -> list[Difference]:
        """The mark that a create writes names only the subnet."""
        bound = marks.is_bound(found.host.comment, marks.tag(at.marker), found.address)
        return [] if bound else [Difference("marker", None, at.marker)]

    async def update(self, at: Handle[HostSite], want: str | None, found: HostAddress) -> bool:
        await self._bind(at, found)
        return True

    async def mark(self, at: Handle[HostSite], found: HostAddress) -> None:
        name, site = found.host.name, at.site
        named = name.lower() == site.hostname.lower() if site.hostname else in_zone(name, site.dns_zone)
        # An address that has a mark is being taken over from another installation, which proved it ours.
        if not (named or found.address in _owners(found.host)):
            raise Failure(
                "AllocationFailed",
                f"{found.address} is on host record {name}, which is not the claim's name; "
                f"if it is the claim's record, annotate the claim with {HOSTNAME}={name}",
            )
        await self._bind(at, found)

    async def delete(self, at: Handle[HostSite], found: HostAddress) -> None:
        async with self._writing(at) as writer:
            host = await writer.grid.read(found.host.ref)
            entries, owners = host.entries, _owners(host)
            if owners.pop(found.address, None) != marks.tag(at.marker):
                return
            del entries[found.address]
            if entries or host.prefixes:
                await writer.change(host, _comment(host, owners) | wapi.address_lists(host, entries.values()))
            else:
                await writer.delete(host)

    async def marked(self, at: Handle[HostSite]) -> list[Present[HostAddress]]:
        installation = marks.installation(at.marker)
        async with wapi.connect(at, await wapi.get_instance(at, at.site.instance)) as grid:
            hosts = await grid.hosts_commented(f"tenure:{installation}")
        return [
            Present(address, HostAddress(host, address), marker=tag)
            for host in hosts
            for address, tag in _owners(host).items()
            if tag.startswith(installation)
        ]

    async def sites(self, cluster: Inventory) -> list[tuple[str, HostSite]]:
        instances = await cluster.list(InfobloxInstance)
        return [("", HostSite(instance=each.name, network_view="", subnets=())) for each in instances]

    def abbreviate(self, marker: str) -> str:
        return marks.tag(marker)

    async def _bind(self, at: Handle[HostSite], found: HostAddress) -> None:
        async with self._writing(at) as writer:
            host = await writer.grid.read(found.host.ref)
            owners = _owners(host)
            # Another claim may have marked the address since `find`.
            if owners.get(found.address) in (None, _owners(found.host).get(found.address)):
                await writer.change(host, _comment(host, owners | {found.address: marks.tag(at.marker)}))

    @contextlib.asynccontextmanager
    async def _writing(self, at: Handle[HostSite]) -> AsyncIterator[Writer]:
        async with self._writers.exclusive(
            at, await wapi.get_instance(at, at.site.instance), at.marker
        ) as writer:
            yield writer


async def _search(grid: Wapi, at: Handle[HostSite], view: str | None) -> list[Present[HostAddress]]:
    name = at.site.hostname
    found = _addresses_on(await grid.hosts_named(name, view), at) if name else []
    if at.id and not any(view or each.marker == at.marker for each in found):
        # The record may have been renamed.
        found = _addresses_on(await grid.hosts_at(at.id, view), at)
    return found


def _addresses_on(hosts: Sequence[Host], at: Handle[HostSite]) -> list[Present[HostAddress]]:
    """The addresses that carry the marker or have the ID."""
    tag, found = marks.tag(at.marker), []
    for host in hosts:
        owners = _owners(host)
        for address in host.entries:
            owner = owners.get(address)
            if owner == tag or address == at.id:
                marker = at.marker if owner == tag else owner
                found.append(Present(address, HostAddress(host, address), marker=marker))
    return found


async def _own_record(grid: Wapi, at: Handle[HostSite], published: str | None) -> Host | None:
    """The existing record that the address is to join. A stranger's record is never changed."""
    site = at.site
    if not site.hostname:
        raise Refused(f"the host record of {published} is gone, and its name is not known")
    view = site.dns_view if site.dns_zone else None
    hosts = await grid.hosts_named(site.hostname, site.network_view)
    host = next((h for h in hosts if (h.view if h.configure_for_dns else None) == view), None)
    if host is None:
        return None
    owners = _owners(host)
    if published in owners:
        raise Refused(f"{published} on host record {host.name} belongs to another claim")
    if not owners and published not in host.entries:
        raise Refused(
            f"host record {host.name} exists, and no claim has marked it; choose another name with the "
            f"annotation {HOSTNAME}, or give the claim one of its addresses by adding "
            f"tenure:{marks.tag(at.marker)}=ADDRESS to its comment"
        )
    return host


async def _check_free(grid: Wapi, address: str, site: HostSite) -> None:
    if subnet_of(address, site.subnets) is None:
        raise Refused(f"{address} is not on the claim's host record, and is in none of the pool's subnets")
    unused = await grid.is_unused(address, site.network_view)
    if unused is None:
        raise Refused(
            f'the grid does not show whether {address} is free in network view "{site.network_view}"; '
            "check that the view still has that name, and that the user may read the network"
        )
    if not unused:
        raise Refused(f"{address} is no longer on the claim's host record, and something else now uses it")


async def _add_next(writer: Writer, at: Handle[HostSite], host: Host | None) -> str:
    site = at.site
    unmarked = [address for address in host.entries if address not in _owners(host)] if host else []
    for subnet in site.subnets:
        entry = wapi.next_entry(subnet, site.network_view, gateways_in(subnet, site.subnets))
        if ref := await _add(writer, at, host, entry, marks.next_in(subnet.cidr, unmarked)):
            if found := _addresses_on([await writer.grid.read(ref)], at):
                return found[0].id
            raise HttpError(f"host record {site.hostname} does not show the address that was added")
    cidrs = ", ".join(subnet.cidr for subnet in site.subnets)
    raise Refused(f"Infoblox has no free address in {cidrs}", reason=POOL_EXHAUSTED)


async def _add(
    writer: Writer, at: Handle[HostSite], host: Host | None, entry: wapi.Entry, mark: str
) -> str | None:
    """Stores an entry and its mark in one request. Returns the record, or None if the subnet is full."""
    with Refused.on_any_error():
        comment = _comment(host, (_owners(host) if host else {}) | {mark: marks.tag(at.marker)})
    entries = host.entries if host else {}
    entries.setdefault(mark, entry)  # A published address may be there already, unmarked.
    fields = comment | wapi.address_lists(host, entries.values())
    with Refused.if_nothing_changed():
        try:
            return await (
                writer.change(host, fields) if host else writer.grid.create(_place(at.site) | fields)
            )
        except Wait as busy:
            raise Refused(str(busy)) from None
        except HttpError as error:
            if wapi.is_full(error):
                return None
            raise


def _place(site: HostSite) -> dict[str, object]:
    dns = {"configure_for_dns": True, "view": site.dns_view} if site.dns_zone else {}
    return {
        "name": site.hostname.lower(),
        "network_view": site.network_view,
        "configure_for_dns": False,
        **dns,
    }


def _owners(host: Host) -> dict[str, str]:
    try:
        return marks.owners(host.comment, host.entries)
    except marks.Unclear as error:
        raise Failure("AllocationFailed", f"host record {host.name} is unclear") from error


def _comment(host: Host | None, owners: Mapping[str, str]) -> dict[str, object]:
    comment = marks.with_marks(host.comment if host else "", owners)
    if len(comment) > marks.MAX_COMMENT:
        raise Failure(
            "AllocationFailed",
            f"the host record's comment has no room for another mark within {marks.MAX_COMMENT} characters; "
            f"shorten it, or choose another name with the annotation {HOSTNAME}",
        )
    return {"comment": comment}
