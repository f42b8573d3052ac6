"""The subnets of a pool whose addresses an outside system hands out, and their admission rules."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator, Sequence
from typing import TypeVar

from tenure import Model, Problem
from tenure.controllers.capi.addresses import quoted

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
Network = ipaddress.IPv4Network | ipaddress.IPv6Network
S = TypeVar("S", bound="Subnet")


class Subnet(Model):
    """A network to take addresses from."""

    cidr: str
    """The network, such as 192.0.2.0/24. Its length becomes the prefix of each address."""
    gateway: str = ""
    """The gateway to publish with each address. It is never handed out."""

    @property
    def network(self) -> Network:
        """`cidr`, parsed."""
        return ipaddress.ip_network(self.cidr)

    def holds(self, address: Address) -> bool:
        """Whether the address is in the network."""
        return address in self.network

    def problems(self, path: str) -> Iterator[Problem]:
        """The faults of this subnet, with field names that start with `path`."""
        network = _as_network(self.cidr)
        if network is None:
            yield Problem(f"{path}.cidr", f"{quoted(self.cidr)} is not a network such as 192.0.2.0/24")
        elif str(network) != self.cidr:
            yield Problem(f"{path}.cidr", f"{quoted(self.cidr)} is not in canonical form; write {network}")
        gateway = as_address(self.gateway)
        if self.gateway and gateway is None:
            yield Problem(f"{path}.gateway", f"{quoted(self.gateway)} is not an address")
        elif gateway and network and gateway.version != network.version:
            yield Problem(f"{path}.gateway", f"{gateway} is not an IPv{network.version} address")


def subnet_problems(subnets: Sequence[Subnet]) -> Iterator[Problem]:
    if not subnets:
        yield Problem("spec.subnets", "needs at least one subnet")
    for index, subnet in enumerate(subnets):
        path = f"spec.subnets[{index}]"
        faults = list(subnet.problems(path))
        yield from faults or gateway_warnings(f"{path}.gateway", subnet.gateway, subnet.cidr)


def gateway_warnings(field: str, gateway: str | None, cidr: str) -> list[Problem]:
    """Not an error, as some networks give their hosts a route to such a gateway."""
    address = as_address(gateway or "")
    if address is None or address.is_link_local or address in ipaddress.ip_network(cidr):
        return []
    return [Problem(field, f"{address} is outside {cidr}, so hosts may not reach it", warning=True)]


def subnet_of(address: str, subnets: Sequence[S]) -> S | None:
    parsed = ipaddress.ip_address(address)
    return next((subnet for subnet in subnets if subnet.holds(parsed)), None)


def gateways_in(subnet: Subnet, subnets: Sequence[Subnet]) -> list[str]:
    """The pool's gateways that the backend might choose from this subnet, in canonical form."""
    gateways = filter(None, (as_address(other.gateway) for other in subnets))
    return sorted({str(gateway) for gateway in gateways if subnet.holds(gateway)})


def as_address(text: str) -> Address | None:
    """Without the zone that a link-local gateway may have, as in fe80::1%eth0."""
    try:
        return ipaddress.ip_address(text.partition("%")[0] if ":" in text else text)
    except ValueError:
        return None


def _as_network(text: str) -> Network | None:
    try:
        return None if "%" in text else ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None
