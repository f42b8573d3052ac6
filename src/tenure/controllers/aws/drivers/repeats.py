"""Slows down a change that AWS accepts again and again, and that never shows.

The runtime notices this only for an update that ends with the resource usable. Many of AWS's changes end in
a busy state or in a wait for a lagging read, and each repeat can be a restart.
"""

from __future__ import annotations

import time
from collections.abc import Hashable
from typing import NamedTuple

from tenure import Wait

_ENOUGH = 4
_CONFIRM_SECONDS = 5.0


class _Sent(NamedTuple):
    times: int
    at: float
    what: str


class Repeats:
    """Counts each write to a resource, by its marker, since the resource last matched its spec."""

    def __init__(self, first_pause: float, longest_pause: float) -> None:
        self._first_pause, self._longest_pause = first_pause, longest_pause
        self._sent: dict[str, dict[Hashable, _Sent]] = {}

    def add(self, marker: str, write: Hashable, what: str) -> Wait | None:
        """Enters a write that AWS has accepted. Returns a short wait if it has been sent too often."""
        writes = self._sent.setdefault(marker, {})
        times = writes[write].times + 1 if write in writes else 1
        writes[write] = _Sent(times, time.monotonic(), what)
        return _not_converging(what, _CONFIRM_SECONDS) if times >= _ENOUGH else None

    def forget(self, marker: str) -> None:
        self._sent.pop(marker, None)

    def pause(self, marker: str, write: Hashable) -> Wait | None:
        """The wait until the write may be sent again. It doubles with each repeat."""
        sent = self._sent.get(marker, {}).get(write)
        if sent is None or sent.times < _ENOUGH:
            return None
        whole = min(self._first_pause * 2.0 ** min(sent.times - _ENOUGH, 20), self._longest_pause)
        left = sent.at + whole - time.monotonic()
        return _not_converging(sent.what, left) if left > 0 else None


def _not_converging(what: str, seconds: float) -> Wait:
    return Wait(
        "NotConverging",
        f"the resource does not converge: {what} is sent again and again; AWS may be rewriting the value, "
        "or something else changes it back",
        seconds=seconds,
    )
