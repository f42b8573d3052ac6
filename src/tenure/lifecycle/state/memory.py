"""What a process remembers about one object between reconciles. A restart loses it.

The guarantees do not rest on it, except where Kubernetes keeps no trace: a ledger that someone removes, a
finalizer that is forced off, and `--cascade=orphan` are noticed only by a process that was watching.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import dataclasses
import time
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from tenure.kube.model.base import Model
from tenure.kube.model.resource import Meta, Ref
from tenure.lifecycle.ledger.annotation import header_of
from tenure.lifecycle.ledger.custody import is_behind
from tenure.lifecycle.ledger.states import Attempt, State
from tenure.runtime.allocation.pools import Reservation
from tenure.runtime.interests import Cause, Interests
from tenure.runtime.store import Key

History = Literal["new", "served", "ready", "edited"]
"""How an object looked when this process first saw it. `served`: it had a status and no ledger. `ready`: the
same, and the status was ready. `edited`: someone else had written its ledger last."""


@dataclasses.dataclass(frozen=True)
class Reply:
    """The end of a create, kept in case the write that records it fails. No ID: nothing was made."""

    sent: Attempt | None
    id: str | None
    earlier: State
    """The slot's state before the create."""
    superseded: Reply | None = None
    """A refusal that the stored ledger may still lack, because the write that was to replace it failed."""

    def about(self, attempt: Attempt | None) -> Reply | None:
        return self if self.sent == attempt else self.superseded and self.superseded.about(attempt)


class Unanswered:
    """A create that ended without an answer. The ledger has its deadline; this has when it really ended."""

    def __init__(
        self,
        attempt: Attempt,
        earlier: datetime | None,
        threads: Sequence[concurrent.futures.Future[Any]],
        now: Callable[[], datetime],
        error: str,
    ) -> None:
        self.token = attempt.token
        self.error = error
        self._our_dates = {attempt.at}
        self._ended = max(now(), earlier or now())
        self._running = {thread for thread in threads if not thread.done()}

        def on_end(thread: concurrent.futures.Future[Any]) -> None:
            self._ended = max(self._ended, now())
            self._running.discard(thread)

        for thread in list(self._running):
            thread.add_done_callback(on_end)

    @property
    def may_leave(self) -> bool:
        """Whether a thread that can still send the request is running."""
        return bool(self._running)

    def last_departure(self, recorded: datetime, now: datetime) -> datetime:
        """The last moment at which the request can have left. A thread that still runs may yet send it."""
        if not self._running:
            return self._ended if recorded in self._our_dates else max(recorded, self._ended)
        if recorded <= now:
            self._our_dates.add(recorded := now + timedelta(minutes=5))
        return recorded


@dataclasses.dataclass(frozen=True)
class Updates:
    """Reconciles in a row in which a slot's `update` changed something."""

    generation: int
    resource: object
    times: int
    weight: float


@dataclasses.dataclass(frozen=True)
class SentFix:
    """How often one fix has been sent since its resource last had no differences."""

    times: int
    at: float
    """When it was last sent, by the monotonic clock."""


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
    """Effects under way. Most settled objects have none."""

    replies: dict[str, Reply] = dataclasses.field(default_factory=dict)
    unanswered: dict[str, Unanswered] = dataclasses.field(default_factory=dict)
    deleted: dict[str, tuple[str, str]] = dataclasses.field(default_factory=dict)
    """The ID and the token of each entry whose delete was accepted, in case that cannot be stored."""
    updates: dict[str, Updates] = dataclasses.field(default_factory=dict)
    fixes: dict[str, dict[int, SentFix]] = dataclasses.field(default_factory=dict)
    """By slot, and then by a hash of the fix."""
    lost_creates: dict[Ref, LostCreates] = dataclasses.field(default_factory=dict)
    reservations: dict[Hashable, Reservation] = dataclasses.field(default_factory=dict)
    release: asyncio.TimerHandle | None = None
    done: dict[str, str] = dataclasses.field(default_factory=dict)
    """Steps of `ctx.once` that have finished, until the ledger is seen to have them."""
    applied: dict[Ref, str] = dataclasses.field(default_factory=dict)
    """For children that look different from what was applied: a digest of the state that the server made."""
    marked: set[str] = dataclasses.field(default_factory=set)
    """After a rename: the resources that have been marked, and that the new marker does not find."""

    def forget_requests(self, slot: str) -> None:
        for by_slot in (self.replies, self.unanswered, self.deleted):
            by_slot.pop(slot, None)

    def keep_slots(self, slots: Collection[str]) -> None:
        for slot in {*self.replies, *self.unanswered, *self.deleted, *self.updates, *self.fixes}.difference(
            slots
        ):
            self.forget_requests(slot)
            self.updates.pop(slot, None)
            self.fixes.pop(slot, None)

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
        requests = self.replies, self.unanswered, self.deleted, self.updates, self.fixes, self.lost_creates
        return any((*requests, self.reservations, self.done, self.applied, self.marked))


class Lookup(NamedTuple):
    """What a listing is asked about one slot. See `external/listed.py`."""

    slot: str
    driver: str
    group: Hashable
    """Lookups of one group can share a listing."""
    site: Model
    marker: str
    id: str
    account: str | None
    seen: int | None = None
    """A fingerprint of the resource, if the next recheck needs no reconcile as long as that stays."""


class Listing(NamedTuple):
    """What a listing has shown of one object's resources, for the reconcile that follows."""

    began: float
    lookups: Sequence[Lookup]
    found: Mapping[str, Any]
    """A `Present` for each slot."""


class Report(Struct, frozen=True, gc=False, kw_only=True):
    """What was last shown about an object, in its status, the log and an event."""

    reason: str
    message: str
    unsupported: tuple[str, ...]
    at: float
    in_status: bool = False
    deleting: bool = False
    """A wait that goes on into the deletion is said again, since it then needs an event."""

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
        "_opened",
        "all_listed",
        "conflicts",
        "deleting_since",
        "gathers_for",
        "history",
        "key",
        "ledger",
        "ledger_edited",
        "listing",
        "lookups",
        "moved_child",
        "orphaned",
        "pauses",
        "policies_for",
        "reconciles",
        "released",
        "report",
        "settled_at",
        "topics",
        "unsaved",
        "waiting_since",
        "with_ledger",
    )

    def __init__(self, key: Key, on_wake: Callable[[Key, Cause], None]) -> None:
        self.key = key
        self.topics: tuple[Hashable, ...] = ()
        self.deleting_since: float | None = None
        self.waiting_since: float | None = None
        self.moved_child = ""
        self.report: Report | None = None
        self.settled_at = ""
        """The resourceVersion that the last reconcile left, if that ended ready and stored its status."""
        self.conflicts = 0
        """How many reconciles in a row have lost a race."""
        self.unsaved = False
        """Whether the last reconcile could not store all that it had found out."""
        self.history: History = "new"
        """How the object looked when we first saw it, until it has had a clean reconcile."""
        self.ledger: str | None = None
        """The newest ledger that the object has had."""
        self.with_ledger: Meta | None = None
        """The metadata of the last version that had this ledger."""
        self.released = False
        """Whether we have removed the ledger ourselves, or tried to, as nothing was left in it."""
        self.orphaned = False
        """Whether the object was seen being deleted with `--cascade=orphan`."""
        self.policies_for: int | None = None
        """A hash of the object's version from which the function last stated the policy of every slot."""
        self.ledger_edited = False
        """Whether someone else has written the ledger since the last clean reconcile."""
        self.reconciles = 0
        """How many have begun."""
        self.lookups: tuple[Lookup, ...] = ()
        """The settled resources that a listing can show."""
        self.all_listed = False
        """Whether a reconcile with a listing makes no other call to a provider."""
        self.listing: Listing | None = None
        self.pauses: Sequence[float] = ()
        """Seconds between the next rechecks, as long as listings show no change. The last is repeated."""
        self.gathers_for = 0.0
        """Seconds for which changes to other objects are gathered, because a reconcile is costly."""
        self._opened: str | None = None
        self._on_wake = on_wake
        self._effects: Effects | None = None

    @property
    def effects(self) -> Effects:
        if self._effects is None:
            self._effects = Effects()
        return self._effects

    def see(self, meta: Meta, text: str | None) -> None:
        """Takes each version of the object, with the text of its ledger."""
        self.orphaned |= meta.deletion_timestamp is not None and "orphan" in meta.finalizers
        if text is None:
            return
        if self.ledger in (None, text) or (
            header_of(text) and not is_behind(text, self.ledger or "", meta.uid)
        ):
            self.ledger, self.with_ledger = text, meta

    def open_ledger(self, text: str | None) -> bool:
        """Returns whether this is the process's first reconcile of the object."""
        earlier, self._opened = self._opened, text or ""
        self.ledger_edited |= earlier is not None and bool(text) and text != earlier
        return earlier is None

    def wrote_ledger(self, text: str | None) -> None:
        self.ledger, self._opened = text, text or ""

    def wake(self, cause: Cause) -> None:
        self._on_wake(self.key, cause)

    def begin_reconcile(self) -> None:
        self.reconciles += 1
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
