"""Which numbers the IPAddresses of a pool hold, and how full that makes it."""

from __future__ import annotations

import zlib
from bisect import bisect_right

from tenure import Allocation, Taken
from tenure.controllers.capi.addresses import IPV4, network, parse_address, width
from tenure.controllers.capi.ipam import IPAddress
from tenure.controllers.ipam.claims import Pools
from tenure.controllers.ipam.incluster.layout import Layout
from tenure.controllers.ipam.incluster.models import (
    Counts,
    GlobalInClusterIPPool,
    GlobalInClusterPrefixPool,
    InClusterIPPool,
    InClusterPrefixPool,
    Pool,
    PrefixPool,
)

POOLS = Pools[Pool](InClusterIPPool, GlobalInClusterIPPool, InClusterPrefixPool, GlobalInClusterPrefixPool)

_LARGEST_COUNT = 2**63 - 1
_UNPARSABLE = range(IPV4.stop, IPV4.stop + (1 << 32))
"""Numbers that no pool allows, so that an IPAddress holding nonsense counts as out of range."""


def held_by(address: IPAddress) -> range:
    spec = address.spec
    try:
        first = parse_address(spec.address)
    except ValueError:
        first = _UNPARSABLE[zlib.crc32(spec.address.encode())]
        return range(first, first + 1)
    is_block = issubclass(POOLS.models[spec.pool_ref.api_group, spec.pool_ref.kind], PrefixPool)
    return (
        network(first, spec.prefix)
        if is_block and 0 <= spec.prefix <= width(first)
        else range(first, first + 1)
    )


ADDRESSES = Allocation(IPAddress, pool=POOLS.ref, holds=held_by)


def count(pool: Pool, used: int, taken: Taken) -> Counts:
    layout = pool.layout
    if isinstance(pool, PrefixPool):
        outside = sum(holders for span, holders in taken.spans.items() if not allows(layout, span))
    else:
        outside = taken.count([range(_UNPARSABLE.stop)]) - taken.count(layout.allocatable)
    total = min(layout.total, _LARGEST_COUNT)
    return Counts(
        total=total, used=used, free=min(max(total - used + outside, 0), total), out_of_range=outside
    )


def allows(layout: Layout, span: range) -> bool:
    """Whether the pool could hand out exactly these numbers."""
    i = bisect_right(layout.allocatable, span.start, key=lambda allowed: allowed.start)
    return i > 0 and span.stop <= layout.allocatable[i - 1].stop and span.stop - span.start == layout.block
