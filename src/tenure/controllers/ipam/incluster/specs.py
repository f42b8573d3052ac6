"""The specs of the in-cluster pools."""

from __future__ import annotations

from typing import Annotated

from tenure import IMMUTABLE, Model, Schema, field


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
    allocate_reserved_ip_addresses: bool | None = field(default=None, name="allocateReservedIPAddresses")
    """Also hand out the first address of the subnet and, for IPv4, its last."""
    address_reuse_grace_period_seconds: Annotated[int, Schema(minimum=0, format="int32")] | None = None
    """How long a deleted claim keeps its address before another claim can get it."""


class PrefixPoolSpec(Model):
    """The IPv6 prefixes that the pool cuts into blocks."""

    prefixes: tuple[str, ...]
    """IPv6 CIDRs without host bits."""
    allocation_prefix_length: Annotated[int, Schema(minimum=0, maximum=128), IMMUTABLE] = 64
    """The prefix length of the block that each claim gets. 0 means 64."""
    excluded_prefixes: tuple[str, ...] = ()
    """Addresses, ranges or CIDRs. A block that overlaps one is never handed out."""
    gateway: str | None = None
    """Copied to every IPAddress. The block that contains it can still be handed out."""

    @property
    def block_length(self) -> int:
        return self.allocation_prefix_length or 64
