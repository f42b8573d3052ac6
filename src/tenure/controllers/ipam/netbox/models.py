"""NetBoxIPPool."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from typing import Annotated

from tenure import Column, Model, Problem, Resource, Schema, SecretRef, Status, resource
from tenure.controllers.capi.addresses import quoted
from tenure.controllers.ipam.hostnames import zone_problems
from tenure.controllers.ipam.subnets import Address, Subnet, as_address, subnet_problems


class NetBoxSubnet(Subnet):
    """A NetBox prefix to take addresses from, or an IP range inside it."""

    range: str = ""
    """A NetBox IP range, such as 192.0.2.10-192.0.2.99, to use instead of the whole prefix."""

    @property
    def ends(self) -> tuple[str, str]:
        first, last = (str(ipaddress.ip_address(end)) for end in self.range.split("-"))
        return first, last

    @property
    def edges(self) -> list[str]:
        """The network's first and last address, which no node may have unless it is a point-to-point link."""
        network = self.network
        edges = (network[0], network[-1]) if network.num_addresses > 2 else ()
        return [str(address) for address in edges if self.holds(address)]

    def holds(self, address: Address) -> bool:
        if not self.range:
            return super().holds(address)
        first, last = (int(ipaddress.ip_address(end)) for end in self.ends)
        return super().holds(address) and first <= int(address) <= last

    def __str__(self) -> str:
        return f"IP range {self.range}" if self.range else f"prefix {self.cidr}"

    def problems(self, path: str) -> Iterator[Problem]:
        if problems := list(super().problems(path)):
            yield from problems
        elif self.range and (fault := self._range_fault()):
            yield Problem(f"{path}.range", f"{quoted(self.range)} {fault}")

    def _range_fault(self) -> str | None:
        first, _, last = (as_address(part) for part in self.range.partition("-"))
        if first is None or last is None or "%" in self.range:
            return "is not a range; write both ends in full, as in 192.0.2.10-192.0.2.99"
        if first not in self.network or last not in self.network:
            return f"is not inside {self.cidr}"
        return "ends before it starts" if int(last) < int(first) else None


class NetBoxPoolSpec(Model):
    """Where in NetBox the addresses come from, and how they are entered there."""

    credentials_secret_ref: SecretRef
    """A Secret in this namespace with the keys url and token, and ca.crt for a private authority."""
    subnets: Annotated[tuple[NetBoxSubnet, ...], Schema(max_items=64)]
    """Prefixes or IP ranges that exist in NetBox. Each is used once those before it are full."""
    vrf: str = ""
    """The name of the VRF that the subnets are in. By default they are in the global table."""
    tenant: str = ""
    """The slug of the tenant to assign new addresses to."""
    dns_zone: str = ""
    """The domain in which each new address gets a DNS name."""


@resource(
    "ipam.tenure.dev/v1alpha1",
    categories=["cluster-api"],
    labels={"clusterctl.cluster.x-k8s.io/move-hierarchy": ""},
    columns=[
        Column("Subnets", ".spec.subnets[*].cidr"),
        Column("VRF", ".spec.vrf"),
        Column("Zone", ".spec.dnsZone"),
        Column("Ready", '.status.conditions[?(@.type=="Ready")].status'),
    ],
)
class NetBoxIPPool(Resource):
    """Serves claims with IP addresses from NetBox."""

    spec: NetBoxPoolSpec
    status: Status = Status()

    def problems(self) -> Iterator[Problem]:
        if not self.spec.credentials_secret_ref.name:
            yield Problem("spec.credentialsSecretRef.name", "must not be empty")
        yield from subnet_problems(self.spec.subnets)
        yield from zone_problems(self.spec.dns_zone)
