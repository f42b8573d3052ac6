"""Knows where no resource has the marker's old tag key, so that a search need not try that key.

EC2 cannot filter for one value under either of two keys, so each key costs a request. No release since 0.1.0
puts the old key on a resource that lacks it. A listing that shows none therefore stays true, once the last
creates of an old process have become visible.
"""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Hashable
from typing import NamedTuple

_LIST_AGAIN_AFTER = 3600.0


class _Listing(NamedTuple):
    began: float
    found_any: bool


class OldMarkers:
    """Serves one kind. A place is a login, which decides the account, the region and what may be seen."""

    def __init__(self, visible_within: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._visible_within, self._clock = visible_within, clock
        self._first_asked: float | None = None
        self._listings: dict[Hashable, _Listing] = {}

    async def may_exist(self, place: Hashable, any_listed: Callable[[], Awaitable[bool]]) -> bool:
        now = self._clock()
        # The time counts from the first search, since a replica may have stood by while an old one led.
        if self._first_asked is None:
            self._first_asked = now
        if now < self._first_asked + self._visible_within:
            return True
        listing = self._listings.get(place)
        if listing is None or now > listing.began + _LIST_AGAIN_AFTER:
            # Other searches try the old key until the answer has come.
            self._listings[place] = _Listing(now, found_any=True)
            listing = self._listings[place] = _Listing(now, await any_listed())
        return listing.found_any
