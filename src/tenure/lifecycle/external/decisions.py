"""What to do next with a ledger entry. Pure functions: `resources.py` does the acting."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from tenure.kube.model.base import replace
from tenure.lifecycle.declare.driver import Busy, Idempotent, Identity, Named, Present, Tagged, Unfindable
from tenure.lifecycle.ledger.format import Attempt, Entry

OUTCOME = "tenure.dev/outcome"

Found: TypeAlias = Present[Any]


class Situation(Struct, frozen=True, kw_only=True):
    """What is known besides the entry. Rights come from here, since the ledger can be edited."""

    identity: Identity
    now: datetime
    window: float
    wanted: bool
    """False during teardown."""
    may_create: bool = False
    may_take: Literal["nothing", "unmarked", "anything"] = "nothing"
    """Which resource without our marker may be given it."""
    deleted: frozenset[str] = frozenset()
    """The IDs whose deletion the provider has accepted."""


class Create(Struct, frozen=True):
    pass


class Record(Struct, frozen=True):
    found: Found


class Mark(Struct, frozen=True):
    found: Found


class Use(Struct, frozen=True):
    found: Found


class Delete(Struct, frozen=True):
    found: Found


class Hold(Struct, frozen=True):
    reason: str
    message: str


class Block(Struct, frozen=True):
    reason: str
    message: str


class Drop(Struct, frozen=True):
    """The entry stands for nothing. `left` may have been ours, so it gets a tombstone."""

    left: Found | None = None
    then: Block | None = None


Step: TypeAlias = Create | Record | Mark | Use | Delete | Hold | Block | Drop


def next_step(entry: Entry, seen: Sequence[Found] | Busy[Any], situation: Situation) -> Step:
    if isinstance(seen, Busy):
        if seen.found and seen.found.marker == entry.marker and entry.id is None:
            return Record(seen.found)
        return Hold("Busy", seen.why)
    if ours := sorted((found for found in seen if found.marker == entry.marker), key=lambda f: f.id):
        return _with_ours(entry, ours, situation)
    # Filters that a provider ignores make `find` return bystanders. They are not in our way.
    by_name = isinstance(situation.identity, Named) or situation.may_take != "nothing"
    others = [found for found in seen if found.id == entry.id or (entry.id is None and by_name)]
    if len(others) > 1 and situation.may_take != "nothing":
        return Block("Ambiguous", f"several resources match: {', '.join(sorted(f.id for f in others))}")
    if others:
        return _with_other(entry, others[0], situation)
    return _with_none(entry, situation)


def _with_ours(entry: Entry, ours: Sequence[Found], situation: Situation) -> Step:
    chosen = next((found for found in ours if found.id == entry.id), None)
    if entry.id is None or (chosen and entry.origin == "adopting"):
        return Record(chosen or ours[0])
    if not situation.wanted:
        return Delete(chosen or ours[0])
    if chosen is None:
        return _not_visible(entry) if _in_window(entry, situation) else Record(ours[0])
    extra = next((found for found in ours if found is not chosen), None)
    return Delete(extra) if extra and entry.policy != "observe" else Use(chosen)


def _with_other(entry: Entry, other: Found, situation: Situation) -> Step:
    if situation.may_take == "anything" or (situation.may_take == "unmarked" and other.marker is None):
        return Mark(other) if situation.wanted else Delete(other)
    if situation.wanted and entry.id and entry.origin != "adopting":
        whose = f"the marker {other.marker}" if other.marker else "no marker"
        return Block("NotOurs", f"{other.id} carries {whose} instead of {entry.marker}, so it is left alone")
    if entry.pending and _in_window(entry, situation):
        return Hold("OutcomeUnknown", f"{other.id} exists, but nothing proves that our create made it")
    was_ours = bool(entry.id) and entry.origin != "adopting"
    left = other if was_ours or (entry.pending and other.marker is None) else None
    taken = Block("AlreadyExists", f"{other.id} exists and is not ours; adopt it or choose another name")
    return Drop(left, taken if situation.wanted else None)


def _with_none(entry: Entry, situation: Situation) -> Step:
    identity, recent = situation.identity, _in_window(entry, situation)
    if entry.id and recent and entry.id not in situation.deleted:
        return _not_visible(entry)
    if entry.attempt and entry.pending:
        if not entry.id and (
            isinstance(identity, Unfindable) or not (situation.wanted or _searchable(identity))
        ):
            return Block(
                "OutcomeUnknown",
                f"a create may have taken effect at {entry.attempt.at:%Y-%m-%d %H:%M:%S} UTC and cannot be "
                f"searched for; look at the provider, then annotate this object with "
                f"{OUTCOME}={entry.attempt.token}=ID, with `none` for ID if nothing was made",
            )
        if recent and (isinstance(identity, Tagged) or not situation.wanted):
            return Hold("OutcomeUnknown", "a create may still take effect; waiting for its window to end")
    if not situation.wanted:
        return Drop()
    if situation.may_create and entry.origin != "adopted":
        return Create()
    missing = Block("NotFound", f"{entry.id or 'the resource'} does not exist, and is not ours to create")
    return Drop(then=missing) if entry.origin == "adopting" and not entry.pending else missing


def _not_visible(entry: Entry) -> Hold:
    return Hold(
        "NotVisibleYet", f"{entry.id} was just created and the provider does not list it yet; checking again"
    )


def _in_window(entry: Entry, situation: Situation) -> bool:
    return entry.attempt is not None and (situation.now - entry.attempt.at).total_seconds() < situation.window


def _searchable(identity: Identity) -> bool:
    return identity.searchable if isinstance(identity, Idempotent) else not isinstance(identity, Unfindable)


def before_create(entry: Entry, situation: Situation, fresh_token: str) -> Entry:
    """The entry that must be stored before a create is sent."""
    attempt = Attempt(token=fresh_token, at=situation.now, pending=1)
    if entry.attempt and entry.pending and not entry.id:
        unresolved = _in_window(entry, situation) or not _searchable(situation.identity)
        attempt = replace(
            attempt, token=entry.attempt.token, pending=1 + (entry.pending if unresolved else 0)
        )
    return replace(entry, origin="created", id=None, attempt=attempt)


def sent_at(entry: Entry, moment: datetime) -> Entry:
    """The entry with its attempt dated. A moment in the future only makes the window end later."""
    return replace(entry, attempt=entry.attempt and replace(entry.attempt, at=moment))


def after_refusal(entry: Entry, earlier: Attempt | None) -> Entry | None:
    """The entry after a create that made nothing, which says nothing about the ones before it."""
    return replace(entry, attempt=earlier) if entry.pending > 1 else None


def with_id(entry: Entry, id: str, now: datetime) -> Entry:
    """The entry once its resource is known, from a reply or from `find`. That settles one request."""
    if entry.origin == "adopting":
        return replace(entry, id=id, origin="adopted")
    if entry.origin != "created":
        return replace(entry, id=id)
    token = entry.attempt.token if entry.attempt else ""
    return replace(entry, id=id, attempt=Attempt(token=token, at=now, pending=max(entry.pending - 1, 0)))
