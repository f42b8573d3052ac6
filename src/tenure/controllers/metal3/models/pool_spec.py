"""The spec of an IPPool, and which addresses it has. Addresses are integers here."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from typing import Annotated, Literal

import msgspec

from tenure import Model, Problem, Schema
from tenure.controllers.capi.addresses import (
    IPV4,
    IPV6,
    family,
    network,
    parse_address,
    parse_cidr,
    size,
    width,
)

Prefix = Annotated[int, Schema(minimum=0, maximum=128)]

_MOST_FOR_RANDOM = 2**63


class PoolEntry(Model):
    """A run of addresses. Its prefix, gateway and DNS servers override the pool's."""

    start: str = ""
    """The first address; by default the one after the address that is written in `subnet`."""
    end: str = ""
    """The last address; by default the last of `subnet`. It has no effect without `start`."""
    subnet: str = ""
    """A CIDR that the addresses must lie in."""
    prefix: Prefix = 0
    """The prefix length of their network."""
    gateway: str = ""
    """The gateway of their network."""
    dns_servers: tuple[str, ...] = ()
    """The DNS servers of their network."""


class PoolSpec(Model):
    """Which addresses to hand out."""

    name_prefix: Annotated[str, Schema(min_length=1)]
    """An IPAddress is named after this and its address. It cannot be changed."""
    pools: tuple[PoolEntry, ...] = ()
    """The runs of addresses, which are used in this order."""
    prefix: Prefix = 0
    """The prefix length of the network."""
    gateway: str = ""
    """The gateway of the network."""
    dns_servers: tuple[str, ...] = ()
    """The DNS servers of the network."""
    pre_allocations: Mapping[str, str] = {}
    """Addresses that go only to the claim of that name."""
    allocation_strategy: Literal["sequential", "random"] = "sequential"
    """The lowest free address of a run, or any free one. It cannot be changed."""
    cluster_name: str = ""
    """A Cluster that owns the pool, and whose pause applies to it."""


@dataclasses.dataclass(frozen=True)
class Run:
    """An entry, with the pool's settings filled in."""

    span: range
    prefix: int
    gateway: str
    dns_servers: tuple[str, ...]
    network_length: int
    """The prefix length, or else that of the entry's subnet. 0 if neither is known."""

    def is_special(self, address: int) -> bool:
        """Whether this is the address of its network, or the broadcast address."""
        if not 0 < self.network_length < width(address) - 1:
            return False
        whole = network(address, self.network_length)
        return address == whole.start or (address in IPV4 and address == whole.stop - 1)


@dataclasses.dataclass(frozen=True)
class Layout:
    runs: tuple[Run, ...]
    pre_allocated: Mapping[str, int]
    """By the name of the claim."""
    set_aside: frozenset[int]
    """Pre-allocated addresses and gateways, which no claim gets unasked."""
    problems: tuple[Problem, ...]

    def run_with(self, address: int) -> Run | None:
        return next((run for run in self.runs if address in run.span), None)


def layout_of(spec: PoolSpec) -> Layout:
    """Every claim asks for this, and a pool may have thousands of pre-allocations."""
    return _layout(msgspec.json.encode(spec))


@functools.lru_cache(maxsize=64)
def _layout(text: bytes) -> Layout:
    spec = msgspec.json.decode(text, type=PoolSpec)
    problems, runs = list(_setting_problems(spec, "spec")), []
    for i, entry in enumerate(spec.pools):
        where = f"spec.pools[{i}]"
        problems += _setting_problems(entry, where)
        if entry.end and entry.subnet and not entry.start:
            problems.append(Problem(f"{where}.end", "has no effect without start", warning=True))
        try:
            runs.append(_run(spec, entry))
        except ValueError as error:
            problems.append(Problem(where, str(error)))
    claims: dict[int, str] = {}
    for name, written in spec.pre_allocations.items():
        try:
            address = parse_address(written)
            if claims.setdefault(address, name) != name:
                raise ValueError(f"{written} is pre-allocated to {claims[address]} too")
            if not any(address in run.span for run in runs):
                raise ValueError(f"{written} is in none of spec.pools")
        except ValueError as error:
            problems.append(Problem(f"spec.preAllocations[{name}]", str(error)))
    gateways = {parse_address(run.gateway) for run in runs if run.gateway and not _fault(run.gateway)}
    pre_allocated = {name: address for address, name in claims.items()}
    return Layout(tuple(runs), pre_allocated, frozenset({*claims, *gateways}), tuple(problems))


def _run(spec: PoolSpec, entry: PoolEntry) -> Run:
    if not (entry.start or entry.subnet):
        raise ValueError("set start or subnet")
    written, length = parse_cidr(entry.subnet) if entry.subnet else (parse_address(entry.start), 0)
    bounds = network(written, length) if entry.subnet else IPV4 if written in IPV4 else IPV6
    first = parse_address(entry.start) if entry.start else written + 1
    last = parse_address(entry.end) if entry.start and entry.end else bounds.stop - 1
    if first not in bounds:
        raise ValueError("start is not in the subnet" if entry.start else "the subnet has no further address")
    if family(first) != family(last):
        raise ValueError("it mixes IPv4 and IPv6")
    if last < first:
        raise ValueError("end comes before start")
    span, prefix = range(first, min(last + 1, bounds.stop)), entry.prefix or spec.prefix
    is_bounded = (entry.end or entry.subnet) and size([span]) < _MOST_FOR_RANDOM
    if spec.allocation_strategy == "random" and not is_bounded:
        raise ValueError("the strategy `random` needs an end or a subnet, and fewer than 2^63 addresses")
    if prefix > width(first):
        raise ValueError(f"the prefix {prefix} is too long for {family(first)}")
    gateway, servers = entry.gateway or spec.gateway, entry.dns_servers or spec.dns_servers
    return Run(span, prefix, gateway, servers, prefix or length)


def _setting_problems(holder: PoolSpec | PoolEntry, where: str) -> Iterator[Problem]:
    if holder.gateway and (fault := _fault(holder.gateway)):
        yield Problem(f"{where}.gateway", fault)
    for i, server in enumerate(holder.dns_servers):
        if fault := _fault(server):
            yield Problem(f"{where}.dnsServers[{i}]", fault)


def _fault(text: str) -> str:
    try:
        parse_address(text)
    except ValueError as error:
        return str(error)
    return ""


def address_problems(text: str, where: str) -> Iterator[Problem]:
    if fault := _fault(text):
        yield Problem(where, fault)
