"""What a process remembers about one object between reconciles. Losing it costs time, never safety."""

from __future__ import annotations

import asyncio
import dataclasses
import time
from collections.abc import Callable, Hashable
from datetime import datetime

from msgspec import Struct

from tenure.kube.model.resource import Ref
from tenure.lifecycle.allocation.pools import Reservation
from tenure.lifecycle.ledger.format import Attempt
from tenure.runtime.interests import Cause, Interests
from tenure.runtime.store import Key


@dataclasses.dataclass(frozen=True)
class Reply:
    """The end of a create, kept in case the write that records it fails. No ID: nothing was made."""

    sent: datetime
    id: str | None
    earlier: Attempt | None


@dataclasses.dataclass
class LostCreates:
    """Creates of one child whose outcome is unknown."""

    pending: int = 0
    until: float = 0.0
    explained: set[str] = dataclasses.field(default_factory=set)
    """The UIDs under the child's name that are accounted for."""

    @property
    def seconds_left(self) -> float:
        return max(self.until - time.monotonic(), 0.0) if self.pending else 0.0


@dataclasses.dataclass
class Effects:
    """Effects under way. Settled objects have none."""

    replies: dict[str, Reply] = dataclasses.field(default_factory=dict)
    deleted: dict[str, set[str]] = dataclasses.field(default_factory=dict)
    lost_creates: dict[Ref, LostCreates] = dataclasses.field(default_factory=dict)
    reservations: dict[Hashable, Reservation] = dataclasses.field(default_factory=dict)
    release: asyncio.TimerHandle | None = None

    def lost_create_seconds(self) -> float:
        return max((lost.seconds_left for lost in self.lost_creates.values()), default=0.0)

    def keep_reservations(self) -> None:
        if self.release:
            self.release.cancel()
            self.release = None

    def release_reservations(self) -> None:
        """Frees the reserved numbers, as soon as no lost create can still take them."""
        self.release = None
        if self.reservations and (seconds := self.lost_create_seconds()):
            self.release = asyncio.get_running_loop().call_later(seconds, self.release_reservations)
            return
        while self.reservations:
            self.reservations.popitem()[1].release()
        self.lost_creates = {ref: lost for ref, lost in self.lost_creates.items() if lost.seconds_left}

    def __bool__(self) -> bool:
        return bool(self.replies or self.deleted or self.lost_creates or self.reservations)


class Report(Struct, frozen=True, gc=False, kw_only=True):
    """What was last shown about an object, in its status, the log and an event."""

    reason: str
    message: str
    unsupported: tuple[str, ...]
    at: float

    def says_the_same(self, other: Report) -> bool:
        return (self.reason, self.message, self.unsupported) == (
            other.reason,
            other.message,
            other.unsupported,
        )


class Memory:
    """Belongs to one UID. It is also the reader that changes wake."""

    __slots__ = (
        "_effects",
        "_on_wake",
        "deleting_since",
        "key",
        "moved_child",
        "report",
        "topics",
        "waiting_since",
    )

    def __init__(self, key: Key, on_wake: Callable[[Key, Cause], None]) -> None:
        self.key = key
        self.topics: tuple[Hashable, ...] = ()
        self.deleting_since: float | None = None
        self.waiting_since: float | None = None
        self.moved_child = ""
        self.report: Report | None = None
        self._on_wake = on_wake
        self._effects: Effects | None = None

    @property
    def effects(self) -> Effects:
        if self._effects is None:
            self._effects = Effects()
        return self._effects

    def wake(self, cause: Cause) -> None:
        self._on_wake(self.key, cause)

    def begin_reconcile(self) -> None:
        if self._effects:
            self._effects.keep_reservations()

    def end_reconcile(self, interests: Interests, topics: set[Hashable]) -> None:
        self.keep_interests(interests, topics)
        if self._effects:
            self._effects.release_reservations()
        if not self._effects:
            self._effects = None

    def keep_interests(self, interests: Interests, topics: set[Hashable]) -> None:
        for topic in self.topics:
            if topic not in topics:
                interests.discard(topic, self)
        self.topics = tuple(topics)
