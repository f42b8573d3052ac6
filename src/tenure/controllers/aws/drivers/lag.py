"""The writes that AWS may not show yet. Sending one again could make another version, or a restart."""

from __future__ import annotations

import time
from collections.abc import Hashable


class RecentWrites:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._sent: dict[Hashable, float] = {}

    def add(self, write: Hashable) -> None:
        self._sent.pop(write, None)
        self._sent[write] = time.monotonic()

    def __contains__(self, write: Hashable) -> bool:
        since = time.monotonic() - self._seconds
        while self._sent and self._sent[oldest := next(iter(self._sent))] < since:
            del self._sent[oldest]
        return write in self._sent
