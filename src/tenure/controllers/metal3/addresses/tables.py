"""Which addresses of a pool are in use, and which one a claim gets."""

from __future__ import annotations

import re
import secrets
from collections.abc import Iterator, Sequence
from typing import Any

from tenure import Allocation, Ref, Resource, Taken, kind_of, note_of
from tenure.controllers.capi import ipam as capi
from tenure.controllers.capi.addresses import format_address, parse_address, size
from tenure.controllers.metal3.models.fields import METAL3_IPAM
from tenure.controllers.metal3.models.pool_spec import Layout, Run
from tenure.controllers.metal3.models.pools import IPAddress, IPClaim, IPPool

Claim = IPClaim | capi.IPAddressClaim
Address = IPAddress | capi.IPAddress

CHOSEN = "tenure.dev/address"
"""A claim's note, stored before its IPAddress. It reserves the address while that object is missing."""


def pool_of(user: Claim | Address) -> Ref | None:
    """None for a pool of another provider, even if an IPPool has the same name."""
    if isinstance(user, IPClaim | IPAddress):
        name = user.spec.pool.name if user.spec.pool.namespace in ("", user.namespace) else ""
    else:
        named = user.spec.pool_ref
        name = named.name if (named.api_group, named.kind) == (METAL3_IPAM, "IPPool") else ""
    return kind_of(IPPool).ref(user.namespace, name) if name else None


def claim_of(address: Address) -> str:
    return address.spec.claim.name if isinstance(address, IPAddress) else address.spec.claim_ref.name


def span_of(text: str | None) -> range | None:
    try:
        number = parse_address(text or "")
    except ValueError:
        return None
    return range(number, number + 1)


def held_by(address: Address) -> range | None:
    return span_of(address.spec.address)


def address_name(prefix: str, address: int) -> str:
    return f"{prefix}-{re.sub('[.:]', '-', format_address(address))}".rstrip("-")


def _name_prefix(address: Address) -> Ref | None:
    """The prefix of the address's name, in the form of a pool's name."""
    held = held_by(address)
    suffix = address_name("", held.start) if held else ""
    has_suffix = suffix and address.name.endswith(suffix)
    return kind_of(IPPool).ref(address.namespace, address.name.removesuffix(suffix)) if has_suffix else None


def _allocations(models: Sequence[type[Resource]], **rules: Any) -> dict[type[Resource], Allocation[Any]]:
    return {model: Allocation(model, **rules) for model in models}


HELD = _allocations([IPAddress, capi.IPAddress], pool=pool_of, holds=held_by)
NAMED = _allocations([IPAddress, capi.IPAddress], pool=_name_prefix, holds=held_by)
"""Another pool with the same `namePrefix` can occupy the name that an address of this pool needs."""
EXPECTED = _allocations(
    [IPClaim, capi.IPAddressClaim], pool=pool_of, holds=lambda claim: span_of(note_of(claim, CHOSEN))
)


def pick(layout: Layout, tables: Sequence[Taken], *, at_random: bool) -> range | None:
    """An address that no table has and that is not set aside, from the first run that has one."""
    for run in layout.runs:
        first = run.span.start + (secrets.randbelow(size([run.span])) if at_random else 0)
        for part in (range(first, run.span.stop), range(run.span.start, first)):
            for address in _free(part, tables):
                if address not in layout.set_aside and not _is_special(layout, run, address):
                    return range(address, address + 1)
    return None


def _is_special(layout: Layout, run: Run, address: int) -> bool:
    """Where entries overlap, the first one gives an address its prefix."""
    return (layout.run_with(address) or run).is_special(address)


def _free(span: range, tables: Sequence[Taken]) -> Iterator[int]:
    start = span.start
    while start < span.stop:
        found = [table.lowest_free([range(start, span.stop)]) for table in tables]
        if not all(found):
            return
        furthest = max((each.start for each in found if each), default=start)
        if furthest == start:
            yield start
        start = max(furthest, start + 1)
