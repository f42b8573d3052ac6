"""Numbers that many objects draw from one pool, such as addresses or indexes.

The children that hold them are the only record. Choosing and reserving happen in one step of the
event loop, which is the critical section. The reservation lasts until the child is in the cache or
its create is known to have failed, so creates in one pool can run side by side.
"""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from tenure.kube.model.resource import Ref, Resource
from tenure.runtime.allocation.intervals import Taken
from tenure.runtime.index import Buckets, Index
from tenure.runtime.interests import Interests

C = TypeVar("C", bound=Resource)


class Allocation(Index[C]):
    """Says which pool a child draws from, and which numbers it holds. It is also an index by pool."""

    def __init__(
        self, model: type[C], *, pool: Callable[[C], Ref | None], holds: Callable[[C], range | None]
    ) -> None:
        super().__init__(model, lambda child: filter(None, (pool(child),)))
        self.holds = holds

    def _new_view(self) -> Holdings[C]:
        return Holdings(self)


class Holdings(Buckets[C]):
    def __init__(self, allocation: Allocation[C]) -> None:
        super().__init__(allocation)
        self._allocation = allocation
        self._pools: dict[Hashable, Taken] = {}
        self.reserved: Counter[Hashable] = Counter()

    def taken(self, pool: Hashable) -> Taken:
        return self._pools.get(pool) or Taken()

    def update(self, old: C | None, new: C | None) -> Iterable[Hashable]:
        keys = super().update(old, new)
        before, after = self._held(old), self._held(new)
        if before == after and old and new:
            return ()
        for held, by in ((after, 1), (before, -1)):
            for pool, span in held:
                if span is not None:
                    self.change(pool, span, by)
        return keys

    def change(self, pool: Hashable, span: range, by: int) -> None:
        taken = self._pools.get(pool) or self._pools.setdefault(pool, Taken())
        taken._change(span, by)
        if not taken.spans:
            del self._pools[pool]

    def _held(self, child: C | None) -> list[tuple[Hashable, range | None]]:
        pools = self._allocation.keys(child) if child else ()
        return [(pool, self._allocation.holds(child)) for pool in pools if child]


@dataclasses.dataclass
class Reservation:
    """Counts as taken from its construction until `release`."""

    holdings: Holdings[Resource]
    pool: Ref
    span: range
    interests: Interests

    def __post_init__(self) -> None:
        self.holdings.change(self.pool, self.span, 1)
        self.holdings.reserved[self.pool] += 1

    def release(self) -> None:
        self.holdings.change(self.pool, self.span, -1)
        self.holdings.reserved[self.pool] -= 1
        if not self.holdings.reserved[self.pool]:
            del self.holdings.reserved[self.pool]
        self.interests.notify((self.holdings, self.pool))
