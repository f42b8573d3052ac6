"""The four in-cluster pool kinds."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar

from tenure import IMMUTABLE, Column, Model, Problem, Resource, Schema, field, resource
from tenure.controllers.ipam.incluster.layout import Layout, address_layout, prefix_layout
from tenure.controllers.ipam.incluster.v1alpha1 import V1ALPHA1
from tenure.controllers.ipam.models import GROUP

R = TypeVar("R", bound=Resource)


class AddressPoolSpec(Model):
    """The addresses that the pool hands out."""

    addresses: tuple[str, ...]
    """Single addresses, ranges written as first-last, or CIDRs, all of one family and one subnet."""
    prefix: Annotated[int, Schema(minimum=0, maximum=128)]
    """The prefix length of the subnet. Every IPAddress gets it."""
    gateway: str | None = None
    """Copied to every IPAddress, and never handed out."""
    excluded_addresses: tuple[str, ...] = ()
    """Addresses, ranges or CIDRs that are never handed out."""
    allocate_reserved_ip_addresses: bool = field(default=False, name="allocateReservedIPAddresses")
    """Also hand out the first address of the subnet and, for IPv4, its last."""
    address_reuse_grace_period_seconds: Annotated[int, Schema(minimum=0, format="int32")] | None = None
    """How long a deleted claim keeps its address before another claim can get it."""


class PrefixPoolSpec(Model):
    """The IPv6 prefixes that the pool cuts into blocks."""

    prefixes: tuple[str, ...]
    """IPv6 CIDRs without host bits."""
    allocation_prefix_length: Annotated[int, Schema(minimum=1, maximum=128), IMMUTABLE] = 64
    """The prefix length of the block that each claim gets."""
    excluded_prefixes: tuple[str, ...] = ()
    """Addresses, ranges or CIDRs. A block that overlaps one is never handed out."""
    gateway: str | None = None
    """Copied to every IPAddress. It keeps no block from being handed out."""


class Counts(Model):
    """How full the pool is. A prefix pool counts blocks."""

    total: int
    """How many the spec allows, up to the largest 64-bit integer."""
    used: int
    """How many IPAddresses name this pool."""
    free: int
    """How many more claims can be served."""
    out_of_range: int
    """How many are in use although the spec does not allow them."""


class PoolStatus(Model):
    """What the controller last counted."""

    ip_addresses: Counts | None = None


class AddressPool(Resource):
    spec: AddressPoolSpec
    status: PoolStatus = PoolStatus()

    @property
    def layout(self) -> Layout:
        return address_layout(self.spec)

    def problems(self) -> Iterable[Problem]:
        return self.layout.problems


class PrefixPool(Resource):
    spec: PrefixPoolSpec
    status: PoolStatus = PoolStatus()

    @property
    def layout(self) -> Layout:
        return prefix_layout(self.spec)

    def problems(self) -> Iterable[Problem]:
        return self.layout.problems


Pool = AddressPool | PrefixPool


def _pool(source: str, *, namespaced: bool) -> Callable[[type[R]], type[R]]:
    counts = [Column(n, f".status.ipAddresses.{n.lower()}", "integer") for n in ("Total", "Free", "Used")]
    return resource(
        f"{GROUP}/v1alpha2",
        namespaced=namespaced,
        categories=["cluster-api"],
        columns=[Column(source.title(), f".spec.{source}"), *counts],
        older=[V1ALPHA1] if source == "addresses" else [],
        labels={"clusterctl.cluster.x-k8s.io/move-hierarchy": ""},
    )


@_pool("addresses", namespaced=True)
class InClusterIPPool(AddressPool):
    """Addresses for the claims of one namespace."""


@_pool("addresses", namespaced=False)
class GlobalInClusterIPPool(AddressPool):
    """Addresses for the claims of every namespace."""


@_pool("prefixes", namespaced=True)
class InClusterPrefixPool(PrefixPool):
    """IPv6 prefixes for the claims of one namespace."""


@_pool("prefixes", namespaced=False)
class GlobalInClusterPrefixPool(PrefixPool):
    """IPv6 prefixes for the claims of every namespace."""
