"""What a pool's spec allows: its admission rules, and the addresses that it can hand out."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import TypeVar

from tenure import Problem
from tenure.controllers.capi import addresses
from tenure.controllers.capi.addresses import IPV4, IPV6, family, network, parse_entry, quoted
from tenure.controllers.ipam.incluster.specs import AddressPoolSpec, PrefixPoolSpec
from tenure.controllers.ipam.subnets import gateway_warnings

T = TypeVar("T")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Layout:
    problems: Sequence[Problem] = ()
    allocatable: Sequence[range] = ()
    """Ascending, and made of whole blocks."""
    block: int = 1
    """How many addresses one claim gets."""
    prefix: int = 0

    @functools.cached_property
    def total(self) -> int:
        return addresses.size(self.allocatable) // self.block


@functools.lru_cache(maxsize=4096)
def address_layout(spec: AddressPoolSpec) -> Layout:
    problems: list[Problem] = []
    entries = _parse_list("spec.addresses", spec.addresses, parse_entry, problems)
    excluded = _parse_list("spec.excludedAddresses", spec.excluded_addresses, parse_entry, problems)
    gateway = _parse_gateway(spec.gateway, problems)
    if not spec.addresses:
        problems.append(Problem("spec.addresses", "needs at least one entry"))
    if entries:
        wanted = family(next(iter(entries.values())).start)
        problems += _other_families(entries | excluded | gateway, wanted)
    if spec.prefix < 0:
        problems.append(Problem("spec.prefix", "cannot be negative"))
    if (spec.address_reuse_grace_period_seconds or 0) < 0:
        problems.append(Problem("spec.addressReuseGracePeriodSeconds", "cannot be negative"))
    if problems:
        return Layout(problems=problems)

    lowest = min(span.start for span in entries.values())
    if spec.prefix > addresses.width(lowest):
        return Layout(problems=[Problem("spec.prefix", f"{spec.prefix} is too long for {family(lowest)}")])
    subnet = network(lowest, spec.prefix)
    cidr = f"{addresses.format_address(subnet.start)}/{spec.prefix}"
    outside = f"is not inside {cidr}, the pool's subnet"
    if problems := [Problem(field, outside) for field, span in entries.items() if span.stop > subnet.stop]:
        return Layout(problems=problems)

    holes = [*excluded.values(), *gateway.values()]
    if not spec.allocate_reserved_ip_addresses:
        holes += [subnet[:1], subnet[-1:]] if lowest in IPV4 else [subnet[:1]]
    return Layout(
        problems=gateway_warnings("spec.gateway", spec.gateway, cidr),
        allocatable=addresses.subtract(entries.values(), holes),
        prefix=spec.prefix,
    )


@functools.lru_cache(maxsize=4096)
def prefix_layout(spec: PrefixPoolSpec) -> Layout:
    problems: list[Problem] = []
    length = spec.block_length
    if not 1 <= length <= 128:
        problems.append(Problem("spec.allocationPrefixLength", "must be from 1 to 128"))
    parse = functools.partial(_parse_prefix, longest=128 if problems else length)
    entries = _parse_list("spec.prefixes", spec.prefixes, parse, problems)
    excluded = _parse_list("spec.excludedPrefixes", spec.excluded_prefixes, parse_entry, problems)
    gateway = _parse_gateway(spec.gateway, problems)
    if not spec.prefixes:
        problems.append(Problem("spec.prefixes", "needs at least one entry"))
    if problems := problems + _other_families(excluded | gateway, "IPv6"):
        return Layout(problems=problems)

    if length == 128:
        advice = "128 hands out single addresses, for which an InClusterIPPool is the better kind"
        problems.append(Problem("spec.allocationPrefixLength", advice, warning=True))
        if any(address.start in span for address in gateway.values() for span in entries.values()):
            advice = "lies inside spec.prefixes and can be handed out; add it to spec.excludedPrefixes"
            problems.append(Problem("spec.gateway", advice, warning=True))
    block = 1 << (128 - length)
    allocatable = addresses.whole_blocks(addresses.subtract(entries.values(), excluded.values()), block)
    return Layout(problems=problems, allocatable=allocatable, block=block, prefix=length)


def _parse_prefix(text: str, *, longest: int) -> range:
    address, length = addresses.parse_cidr(text)
    if address not in IPV6:
        raise ValueError(f"{quoted(text)} is IPv4, and prefix pools are for IPv6")
    if (span := network(address, length)).start != address:
        aligned = f"{addresses.format_address(span.start)}/{length}"
        raise ValueError(f"{quoted(text)} has host bits set; write {aligned}")
    if length > longest:
        raise ValueError(f"{quoted(text)} is smaller than the /{longest} that each claim gets")
    return span


def _parse_gateway(text: str | None, problems: list[Problem]) -> dict[str, range]:
    try:
        return {"spec.gateway": range(at := addresses.parse_address(text), at + 1)} if text else {}
    except ValueError as error:
        problems.append(Problem("spec.gateway", str(error)))
        return {}


def _parse_list(
    field: str, texts: Sequence[str], parse: Callable[[str], T], problems: list[Problem]
) -> dict[str, T]:
    parsed = {}
    for i, text in enumerate(texts):
        try:
            parsed[f"{field}[{i}]"] = parse(text)
        except ValueError as error:
            problems.append(Problem(f"{field}[{i}]", str(error)))
    return parsed


def _other_families(spans: dict[str, range], wanted: str) -> list[Problem]:
    return [
        Problem(field, f"is {family(span.start)}, but the pool is {wanted}")
        for field, span in spans.items()
        if family(span.start) != wanted
    ]
