"""The numbers taken from one pool, as intervals. Nothing here enumerates them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Mapping


class Taken:
    """A multiset of ranges of integers. Lookups cost the same however many adjacent ones are taken."""

    def __init__(self) -> None:
        self._spans: dict[range, int] = {}
        # A step function: from _edges[i] up to the next edge, each number is held _depths[i] times.
        self._edges: list[int] = []
        self._depths: list[int] = []

    @property
    def spans(self) -> Mapping[range, int]:
        """Each taken range, with the number of its holders."""
        return self._spans

    def lowest_free(self, within: Iterable[range], size: int = 1) -> range | None:
        """The first free block of `size` numbers that starts at a multiple of it, in ascending ranges."""
        for allowed in within:
            for start, stop, depth in self._steps(allowed):
                aligned = -(-start // size) * size
                if depth == 0 and aligned + size <= stop:
                    return range(aligned, aligned + size)
        return None

    def count(self, within: Iterable[range]) -> int:
        """How many different numbers in these disjoint ranges are taken."""
        return sum(stop - start for allowed in within for start, stop, depth in self._steps(allowed) if depth)

    def _change(self, span: range, by: int) -> None:
        """For the runtime alone: authors only read."""
        if holders := self._spans.get(span, 0) + by:
            self._spans[span] = holders
        else:
            del self._spans[span]
        first, last = self._split(span.start), self._split(span.stop)
        for i in range(first, last):
            self._depths[i] += by
        for i in (last, first) if last > first else (first,):
            if self._depths[i] == (self._depths[i - 1] if i else 0):
                del self._edges[i], self._depths[i]

    def _split(self, at: int) -> int:
        i = bisect_left(self._edges, at)
        if i == len(self._edges) or self._edges[i] != at:
            self._edges.insert(i, at)
            self._depths.insert(i, self._depths[i - 1] if i else 0)
        return i

    def _steps(self, span: range) -> Iterator[tuple[int, int, int]]:
        start, i = span.start, bisect_right(self._edges, span.start)
        while start < span.stop:
            stop = min(self._edges[i], span.stop) if i < len(self._edges) else span.stop
            yield start, stop, self._depths[i - 1] if i else 0
            start, i = stop, i + 1
