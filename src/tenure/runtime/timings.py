"""A histogram of durations that costs a pass next to nothing. prometheus-client's takes a lock for each."""

from __future__ import annotations

import itertools
from bisect import bisect_left

_BOUNDS = (0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0)


class Timings:
    def __init__(self) -> None:
        self.total = 0.0
        self._counts = [0] * (len(_BOUNDS) + 1)

    def add(self, seconds: float) -> None:
        self.total += seconds
        self._counts[bisect_left(_BOUNDS, seconds)] += 1

    def buckets(self) -> list[tuple[str, float]]:
        return list(zip([*map(str, _BOUNDS), "+Inf"], itertools.accumulate(self._counts), strict=True))
