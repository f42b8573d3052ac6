"""What to do next about one ledger entry, given what its driver found.

These are pure functions. `resources.py` acts on them for a wanted resource, and `removal.py` for one that
should go. `tests/model` checks all three together against every short history of faults.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from tenure.lifecycle.declare.driver import Busy, Idempotent, Identity, Named, Present, Tagged, Unfindable
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import parse_marker

OUTCOME = "tenure.dev/outcome"

_DOUBLES_WITHIN_WINDOWS, _DOUBLES_WITHIN_AT_LEAST = 10, 600.0

Found: TypeAlias = Present[Any]


class Situation(Struct, frozen=True, kw_only=True):
    """What is known besides the entry. Rights come from here, since the ledger can be edited."""

    identity: Identity
    now: datetime
    window: float
    wanted: bool
    """False during teardown."""
    stateful: bool = False
    may_create: bool = False
    may_take: Literal["nothing", "unmarked", "anything"] = "nothing"
    """Which resource without our marker may be given it."""
    answer: str | None = None
    """What a person has said about this entry: an ID, or `none`."""
    ledger_edited: bool = False
    """Whether someone else wrote the ledger last."""
    pending_is_exact: bool = True
    """False where a create that the ledger shows as pending may have been answered, or never sent."""


class Create(Struct, frozen=True):
    pass


class Record(Struct, frozen=True):
    found: Found


class Mark(Struct, frozen=True):
    found: Found


class Use(Struct, frozen=True):
    found: Found


class Delete(Struct, frozen=True):
    """The resource is ours and not wanted. Deleting it still takes a warrant."""

    found: Found


class Extra(Struct, frozen=True):
    """Another resource carries our marker. Unless it is our own double, it is somebody's copy."""

    found: Found
    unanswered: bool


class Hold(Struct, frozen=True):
    reason: str
    message: str


class Block(Struct, frozen=True):
    reason: str
    message: str


class Drop(Struct, frozen=True):
    """The entry stands for nothing. The resource `left` may have been ours, so it gets a tombstone."""

    left: str | None = None
    then: Block | None = None
    because: str = "because it does not carry our marker"


Step: TypeAlias = Create | Record | Mark | Use | Delete | Extra | Hold | Block | Drop


def next_step(entry: Entry, seen: Sequence[Found] | Busy[Any], situation: Situation) -> Step:
    """One step towards one resource if it is wanted, and towards none if it is not.

    Guarantees:
    - `Use` and `Delete` name only the recorded resource, and only if it is proved to be ours.
    - `Create` never comes while an earlier create could still make a second resource.
    - `Drop` never comes while a request may still take effect.

    Assumes that `find` is truthful, and that a request shows its effect within the window or never.

    Caveat: a lone resource that carries the marker of an entry without an ID is taken to be ours.
    """
    if isinstance(seen, Busy):
        # Busy shows one resource and may hide others, so the marker alone does not prove this one ours.
        expected = entry.id is None and (entry.pending or entry.origin != "created")
        if expected and seen.found and _marked(entry, [seen.found]):
            return Record(seen.found)
        return Hold("Busy", seen.why)
    marked = _marked(entry, seen)
    if entry.id is None and marked:
        return _first_sight(entry, marked, situation)
    if recorded := next((found for found in marked if found.id == entry.id), None):
        return _with_ours(entry, recorded, [found for found in marked if found is not recorded], situation)
    # Filters that a provider ignores make `find` return bystanders. They are not in our way.
    by_name = isinstance(situation.identity, Named) or situation.may_take != "nothing"
    others = [
        f for f in seen if f.id == entry.id or (entry.id is None and by_name and f.id not in entry.copies)
    ]
    if marked and (step := _in_place_of_ours(entry, marked, others, situation)):
        return step
    if len(others) > 1 and situation.may_take != "nothing":
        return Block("Ambiguous", f"several resources match: {_ids(others)}")
    if others:
        return _with_other(entry, others[0], situation)
    return _with_none(entry, situation)


def with_ledger_as_marker(entry: Entry, seen: Sequence[Found] | Busy[Any]) -> Sequence[Found] | Busy[Any]:
    """For an `Unmarked` driver: what it found, as if the resource that the entry vouches for had its marker.

    That is the recorded one, and whatever has the name while one of our creates has no answer. A create is
    recorded only after `find` has shown nothing.
    """

    def shown(found: Found) -> Found:
        recorded = found.id == entry.id and entry.origin not in ("adopting", "observed")
        ours = recorded or (entry.origin == "created" and entry.pending > 0)
        return dataclasses.replace(found, marker=entry.marker if ours else None)

    if isinstance(seen, Busy):
        return Busy(seen.why, seen.found and shown(seen.found))
    return [shown(found) for found in seen]


def _marked(entry: Entry, seen: Sequence[Found]) -> list[Found]:
    """What carries our marker, without the known copies."""
    found = (
        f
        for f in seen
        if (f.id == entry.id and f.marker and f.marker in (entry.marker, entry.next_marker))
        or (f.marker == entry.marker and f.id not in entry.copies)
    )
    return sorted({f.id: f for f in found}.values(), key=lambda f: f.id)


def _first_sight(entry: Entry, marked: Sequence[Found], situation: Situation) -> Step:
    if named := next((found for found in marked if found.id == situation.answer), None):
        return Record(named)
    if len(marked) == 1:
        return Record(marked[0])
    return Block(
        "Ambiguous",
        f"{_ids(marked)} all carry our marker, and the ledger does not say which is ours; remove the marker "
        f"from the copies, or annotate this object with {OUTCOME}={entry.token}=ID",
    )


def _with_ours(entry: Entry, ours: Found, extras: Sequence[Found], situation: Situation) -> Step:
    if entry.origin == "adopting" or ours.marker != entry.marker:
        return Record(ours)
    if extras:
        return _extra(entry, extras, situation)
    return Use(ours) if situation.wanted else Delete(ours)


def _extra(entry: Entry, extras: Sequence[Found], situation: Situation) -> Extra:
    unknown = [found for found in extras if found.id not in entry.doubles]
    if not unknown:
        return Extra(extras[0], unanswered=True)
    # If there are more than our creates account for, nothing tells which are the copies.
    possible = entry.attempt.unanswered if entry.attempt and _is_recent(entry, situation) else 0
    return Extra(unknown[0], unanswered=len(unknown) <= possible)


def _is_recent(entry: Entry, situation: Situation) -> bool:
    """The longer ago a create was sent, the likelier it is that a newcomer is somebody's copy instead."""
    horizon = max(_DOUBLES_WITHIN_WINDOWS * situation.window, _DOUBLES_WITHIN_AT_LEAST)
    return entry.attempt is not None and (situation.now - entry.attempt.at).total_seconds() <= horizon


def _in_place_of_ours(
    entry: Entry, marked: Sequence[Found], recorded: Sequence[Found], situation: Situation
) -> Step | None:
    """Other resources carry our marker, and the recorded one is missing or does not."""
    if named := next((found for found in marked if found.id == situation.answer), None):
        return Record(named)
    if recorded and situation.may_take != "nothing":
        return None
    was_never_ours = entry.origin == "adopting" or (recorded and _is_anothers(entry, recorded[0]))
    if was_never_ours and situation.ledger_edited and len(marked) == 1:
        return Record(marked[0])
    # Once we have deleted ours its name is free, and an earlier create that was still under way can take it.
    gone = not recorded and entry.attempt is not None and entry.attempt.deleted
    if gone and entry.pending and len(marked) == 1 and isinstance(situation.identity, Named):
        return Record(marked[0])
    if not situation.wanted:
        return _extra(entry, marked, situation)
    if situation.answer == "none":
        return Extra(marked[0], unanswered=False)
    if recorded or (in_window(entry, situation) and not gone):
        return None
    return Block(
        "Ambiguous",
        f"{entry.id} has gone, and {_ids(marked)} carries our marker but may be somebody's copy; annotate "
        f"this object with {OUTCOME}={entry.token}=ID to use it, or with `none` for ID to leave it alone",
    )


def _is_anothers(entry: Entry, found: Found) -> bool:
    """Whether the resource has no marker of this slot, from any installation."""
    theirs, ours = parse_marker(found.marker or ""), parse_marker(entry.marker)
    return found.marker is None or (theirs is not None and ours is not None and theirs.place != ours.place)


def _with_other(entry: Entry, other: Found, situation: Situation) -> Step:
    if situation.may_take == "anything" or (situation.may_take == "unmarked" and other.marker is None):
        return Mark(other) if situation.wanted else Delete(other)
    if entry.id and in_window(entry, situation) and (other.marker is None or not situation.wanted):
        return Hold("NotVisibleYet", f"{other.id} does not show our marker yet; checking again")
    if situation.wanted and entry.id and entry.origin != "adopting":
        whose = f"the marker {other.marker}" if other.marker else "no marker"
        return Block("NotOurs", f"{other.id} carries {whose} instead of {entry.marker}, so it is left alone")
    if entry.pending and in_window(entry, situation):
        return Hold("OutcomeUnknown", f"{other.id} exists, but nothing proves that our create made it")
    was_ours = bool(entry.id) and entry.origin != "adopting"
    left = other.id if was_ours or (entry.pending and other.marker is None) else None
    taken = Block("AlreadyExists", f"{other.id} exists and is not ours; adopt it or choose another name")
    return Drop(left, taken if situation.wanted else None)


def _with_none(entry: Entry, situation: Situation) -> Step:
    identity, attempt, recent = situation.identity, entry.attempt, in_window(entry, situation)
    if entry.id and recent and not (attempt and attempt.deleted):
        return Hold(
            "NotVisibleYet",
            f"{entry.id} was just created and the provider does not list it yet; checking again",
        )
    if entry.pending:
        if not entry.id and (
            isinstance(identity, Unfindable) or not (situation.wanted or is_searchable(identity))
        ):
            return Block(
                "OutcomeUnknown",
                "a create was sent, and nothing can find its result; look at the provider, then annotate "
                f"this object with {OUTCOME}={entry.token}=ID, with `none` for ID if nothing was made",
            )
        if recent and (isinstance(identity, Tagged) or not situation.wanted):
            return Hold("OutcomeUnknown", "a create may still take effect; waiting for its window to end")
    never_seen = bool(entry.id and attempt and attempt.unseen)
    if not situation.wanted:
        return Drop(entry.id, because="if it exists: the provider never showed it") if never_seen else Drop()
    if not situation.may_create or entry.origin == "adopted":
        missing = Block("NotFound", f"{entry.id or 'the resource'} does not exist, and is not ours to create")
        return Drop(then=missing) if entry.origin == "adopting" and not entry.pending else missing
    if situation.answer == "none" or entry.origin == "adopting" or (attempt and attempt.deleted):
        return Create()
    again = f"To create another, annotate this object with {OUTCOME}={entry.token}=none"
    if never_seen:
        cause = "check that the credentials may read what they create"
        return Block(
            "NeverSeen", f"{entry.id} was created, but the provider has never shown it; {cause}. {again}"
        )
    if entry.id and situation.stateful:
        return Block("Vanished", f"{entry.id} has gone, and is not created again as it held data. {again}")
    return Create()


def in_window(entry: Entry, situation: Situation) -> bool:
    return entry.attempt is not None and (situation.now - entry.attempt.at).total_seconds() < situation.window


def is_searchable(identity: Identity) -> bool:
    return identity.searchable if isinstance(identity, Idempotent) else not isinstance(identity, Unfindable)


def _ids(found: Sequence[Found]) -> str:
    return ", ".join(sorted(each.id for each in found))
