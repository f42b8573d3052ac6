"""The state machine of a slot: what to do next, given what the provider shows.

`next_step` is pure, and is the only place where this is decided. `ledger/states.py` has the states,
`effects.py` what goes in and comes out, and `loop.py` acts. `tests/model` runs all of it through every short
history of faults.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from datetime import datetime
from typing import TypeAlias

from tenure.kube.model.base import replace
from tenure.lifecycle.declare.driver import Busy, Idempotent, Identity, Named, Tagged, Unfindable, Unmarked
from tenure.lifecycle.external.attempts import bound, dated, moved_to, with_attempt
from tenure.lifecycle.external.effects import (
    Block,
    Create,
    Delete,
    Drop,
    Effect,
    Extra,
    Found,
    Hold,
    Mark,
    Request,
    Seen,
    Store,
    Use,
    shown,
)
from tenure.lifecycle.ledger.annotation import LEDGER
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import parse_marker
from tenure.lifecycle.ledger.states import (
    Adopting,
    Attempt,
    Bound,
    Creating,
    Deleting,
    Held,
    Observed,
    Origin,
    Remarking,
    State,
    Unseen,
    Vacant,
)

OUTCOME = "tenure.dev/outcome"

Step: TypeAlias = tuple[Entry, Effect]

_DOUBLES_WITHIN_WINDOWS, _DOUBLES_WITHIN_AT_LEAST = 10, 600.0


def next_step(entry: Entry, request: Request, seen: Seen, now: datetime) -> Step:
    """One step towards what is asked: the entry to go on with, and one effect.

    Guarantees:
    - `Use` and `Delete` name only the recorded resource, and only if it is proved to be ours.
    - `Create` never comes while an earlier create could still make a second resource.
    - `Drop` never comes while a request may still take effect.

    Assumes that `seen` is what `find` gave for `to_look_for(entry, request)`, that `find` is truthful, and
    that a request shows its effect within the settle window or never.

    Caveat: a lone resource that carries the marker of an entry without an ID is taken to be ours.
    """
    if isinstance(request.identity, Unmarked):
        seen = _with_ledger_as_marker(entry, seen)
    if request.aim == "read":
        return _read(to_look_for(entry, request), request, seen)
    state, adopt = entry.state, request.adopt
    if adopt and not adopt.or_create and isinstance(state, Held) and adopt.id not in (None, state.id):
        advice = "stop adopting, or delete this object and make it again"
        return entry, Block(
            "CannotAdopt", f"{adopt.id} is not adopted, since the slot has {state.id}; {advice}"
        )
    # Two entries must not become `Adopting`. If our own create made the resource, it would then count as
    # found. If there is nothing to adopt, the entry would forget that the slot had a resource.
    made = isinstance(state, Creating) and _marked(entry, shown(seen))
    if not (made or (isinstance(state, Vacant) and state.previous and not shown(seen))):
        entry = to_look_for(entry, request)
    entry = _noting_what_shows(entry, seen)
    entry, effect = _Decision(entry, request, now).about(seen)
    if request.aim == "inherit" and not isinstance(effect, Store | Mark | Hold):
        # What the hook names is recorded even if it does not exist. The next reconcile deals with that.
        ambiguous = isinstance(effect, Block) and effect.reason == "Ambiguous"
        return entry, effect if ambiguous else Use(None)
    return entry, effect


def to_look_for(entry: Entry, request: Request) -> Entry:
    """The entry as `find` should be told of it. An adoption or a read may name the resource."""
    state, adopt = entry.state, request.adopt
    if request.aim == "read" and isinstance(state, Observed) and adopt and adopt.id:
        return entry.with_state(Observed(id=adopt.id))
    if request.aim == "have" and isinstance(state, Observed):
        return entry.with_state(Adopting(id=state.id or (adopt.id if adopt else None)))
    if request.aim == "have" and adopt and not isinstance(state, Held):
        return entry.with_state(Adopting(id=adopt.id or state.id, attempt=state.attempt))
    return entry


def in_window(entry: Entry, window: float, now: datetime) -> bool:
    return entry.attempt is not None and (now - entry.attempt.at).total_seconds() < window


def may_still_double(entry: Entry, window: float, now: datetime) -> bool:
    """The longer ago a create was sent, the likelier it is that a newcomer is somebody's copy instead."""
    return in_window(entry, max(_DOUBLES_WITHIN_WINDOWS * window, _DOUBLES_WITHIN_AT_LEAST), now)


def is_searchable(identity: Identity) -> bool:
    return identity.searchable if isinstance(identity, Idempotent) else not isinstance(identity, Unfindable)


def if_refused(before: Entry, request: Request, now: datetime) -> State:
    """The state to go back to if the provider refuses the create that is about to be sent.

    A provider may remember a token, and refuse it with any other request. So once a search has shown that the
    earlier creates made nothing, the next one gets a new token.
    """
    searched = isinstance(request.identity, Idempotent) and request.identity.searchable
    if before.attempt and searched and not in_window(before, request.window, now):
        return replace(before.state, attempt=replace(before.attempt, token=request.token))
    return before.state


def had_resource(entry: Entry, previous: str) -> str:
    return (
        f"the ledger came from an object that had {previous}, which this object cannot take back. To use "
        f"that resource, adopt it. To start without it, create this object from a manifest without {LEDGER}, "
        f"or annotate it with {OUTCOME}={entry.token}=none"
    )


def _read(entry: Entry, request: Request, seen: Seen) -> Step:
    if isinstance(seen, Busy):
        return entry, Hold("Busy", seen.why)
    matches = [found for found in seen if entry.id in (None, found.id)]
    # Anyone can edit the ledger, so its ID counts only if the marker or the author confirms it.
    named = request.adopt is not None and request.adopt.id is not None and request.adopt.id == entry.id
    if not (named or isinstance(entry.state, Observed)):
        matches = _marked(entry, matches)
    if len(matches) > 1:
        return entry, Block("Ambiguous", "several resources match")
    if not matches:
        return entry, Block("NotFound", f"{entry.id or 'the resource'} does not exist")
    [found] = matches
    return entry.with_state(Observed(id=found.id)) if isinstance(entry.state, Observed) else entry, Use(found)


def _with_ledger_as_marker(entry: Entry, seen: Seen) -> Seen:
    """For an `Unmarked` driver: what it found, as if the resource that the entry vouches for had its marker.

    That is the recorded resource, and whatever has the name while one of our creates has no answer. A create
    is recorded only after `find` has shown nothing.
    """
    creating = entry.pending > 0 and isinstance(entry.state, Creating | Held)

    def vouched(found: Found) -> Found:
        ours = creating or (isinstance(entry.state, Held) and found.id == entry.id)
        return dataclasses.replace(found, marker=entry.marker if ours else None)

    if isinstance(seen, Busy):
        return Busy(seen.why, seen.found and vouched(seen.found))
    return [vouched(found) for found in seen]


def _noting_what_shows(entry: Entry, seen: Seen) -> Entry:
    """The entry without the doubles that have gone, and `Bound` if the provider shows a new resource."""
    state, ids = entry.state, {found.id for found in shown(seen)}
    if isinstance(state, Held) and state.doubles and not isinstance(seen, Busy):
        # A provider may use an ID again.
        entry = entry.with_state(replace(state, doubles=tuple(id for id in state.doubles if id in ids)))
    if isinstance(state, Unseen) and (isinstance(seen, Busy) or state.id in ids):
        return moved_to(Bound, entry)
    return entry


def _marked(entry: Entry, seen: Sequence[Found]) -> list[Found]:
    """What carries our marker, without the known copies."""
    coming = entry.state.marker if isinstance(entry.state, Remarking) else entry.marker
    found = (
        f
        for f in seen
        if (f.id == entry.id and f.marker in (entry.marker, coming))
        or (f.marker == entry.marker and f.id not in entry.copies)
    )
    return sorted({f.id: f for f in found}.values(), key=lambda f: f.id)


def _ids(found: Sequence[Found]) -> str:
    return ", ".join(sorted(each.id for each in found))


class _Decision:
    """The cases of `next_step`, by what was seen: our resource, another with our marker, a stranger, none."""

    def __init__(self, entry: Entry, request: Request, now: datetime) -> None:
        self.entry, self.state, self.request, self.now = entry, entry.state, request, now
        self.wanted = request.aim != "remove"
        self.recent = in_window(entry, request.window, now)
        self.adopting = isinstance(entry.state, Adopting)
        self.may_adopt = request.adopt is not None and request.adopt.id in (None, entry.id)
        self.vouched = request.aim == "inherit" or (entry.id is not None and request.replied == entry.id)
        """Whether a hook or the provider's own reply says that the recorded resource is ours."""
        self.how_to_answer = f"annotate this object with {OUTCOME}={entry.token}="

    def about(self, seen: Seen) -> Step:
        entry, may_take = self.entry, self.may_adopt or self.vouched
        if isinstance(seen, Busy):
            # `Busy` shows one resource and may hide a clone, so it is recorded only if we expect it.
            expected = entry.id is None and not self.is_blank()
            if expected and seen.found and _marked(entry, [seen.found]):
                return self.record(seen.found)
            return entry, Hold("Busy", seen.why)
        if self.wanted:
            # A double whose delete has been accepted is not waited for.
            seen = [found for found in seen if found.id not in self.request.sent]
        marked = _marked(entry, seen)
        if entry.id is None and marked:
            return self.first_seen(marked)
        if ours := next((found for found in marked if found.id == entry.id), None):
            return self.with_ours(ours, [found for found in marked if found is not ours])
        # If a provider ignores a filter, `find` returns unrelated resources. Those are left out here.
        by_name = entry.id is None and (may_take or isinstance(self.request.identity, Named))
        others = [f for f in seen if f.id == entry.id or (by_name and f.id not in entry.copies)]
        if marked and (step := self.in_place_of_ours(marked, others)):
            return step
        if len(others) > 1 and may_take:
            return entry, Block("Ambiguous", f"several resources match: {_ids(others)}")
        return self.with_stranger(others[0]) if others else self.with_none()

    def is_blank(self) -> bool:
        return isinstance(self.state, Vacant) and self.state.origin == "recognised" and not self.state.attempt

    def record(self, found: Found, origin: Origin | None = None) -> Step:
        if origin is None and isinstance(self.state, Vacant):
            origin = self.state.origin
        origin = origin or ("adopted" if self.adopting else "created")
        return bound(self.entry, found.id, origin, self.now), Store()

    def first_seen(self, marked: Sequence[Found]) -> Step:
        named = [found for found in marked if found.id == self.request.answer] or marked
        if len(named) == 1:
            return self.record(named[0])
        return self.entry, Block(
            "Ambiguous",
            f"{_ids(marked)} all carry our marker, and the ledger does not say which is ours; remove the "
            f"marker from the copies, or {self.how_to_answer}ID",
        )

    def with_ours(self, ours: Found, extras: Sequence[Found]) -> Step:
        entry, state = self.entry, self.state
        if self.adopting:
            return self.record(ours)
        if isinstance(state, Remarking) and ours.marker == state.marker:
            remarked = replace(moved_to(Bound, entry), marker=state.marker, copies=(), returns=0)
            return dated(remarked, self.now), Store()
        if extras:
            return self.extra(extras)
        if not self.wanted:
            return self.delete(ours)
        if isinstance(state, Remarking) and Mark not in self.request.sent:
            return entry, Mark(ours)
        return moved_to(Bound, entry) if isinstance(state, Deleting) else entry, Use(ours)

    def delete(self, found: Found) -> Step:
        if found.id in self.request.sent:
            return self.entry, Hold("Deleting", f"waiting for {found.id} to go")
        return self.entry, Delete(found)

    def extra(self, extras: Sequence[Found]) -> Step:
        entry, attempt = self.entry, self.entry.attempt
        doubles = self.state.doubles if isinstance(self.state, Held) else ()
        unknown = [found for found in extras if found.id not in doubles]
        if not unknown:
            sent = extras[0].id in self.request.sent
            return self.delete(extras[0]) if sent else (entry, Extra(extras[0], unanswered=True))
        recent = may_still_double(entry, self.request.window, self.now)
        possible = attempt.unanswered if attempt and recent else 0
        # If there are more than our creates account for, nothing tells which are the copies.
        return entry, Extra(unknown[0], unanswered=len(unknown) <= possible and not self.adopting)

    def in_place_of_ours(self, marked: Sequence[Found], recorded: Sequence[Found]) -> Step | None:
        """Other resources carry our marker, and the recorded one is missing or does not carry it."""
        entry, request = self.entry, self.request
        if named := next((found for found in marked if found.id == request.answer), None):
            return self.record(named, "recognised")
        if recorded and (self.may_adopt or self.vouched):
            return None
        was_never_ours = self.adopting or (recorded and self.is_anothers(recorded[0]))
        if was_never_ours and request.ledger_edited and len(marked) == 1:
            return self.record(marked[0], "recognised")
        # Our delete has freed the name, so a create of ours that was still under way may have taken it.
        gone = not recorded and isinstance(self.state, Deleting)
        if gone and entry.pending and len(marked) == 1 and isinstance(request.identity, Named):
            return self.record(marked[0])
        if not self.wanted:
            return self.extra(marked)
        if request.answer == "none":
            return entry, Extra(marked[0], unanswered=False)
        if recorded or (self.recent and not gone):
            return None
        return entry, Block(
            "Ambiguous",
            f"{entry.id} has gone, and {_ids(marked)} carries our marker but may be somebody's copy; "
            f"{self.how_to_answer}ID to use it, or with `none` for ID to leave it alone",
        )

    def is_anothers(self, found: Found) -> bool:
        """Whether the resource has no marker of this slot, from any installation."""
        theirs, ours = parse_marker(found.marker or ""), parse_marker(self.entry.marker)
        return found.marker is None or bool(theirs and ours and theirs.place != ours.place)

    def with_stranger(self, other: Found) -> Step:
        """The resource has our ID or our name, and not our marker."""
        entry, unmarked = self.entry, other.marker is None
        # Once adopted, a resource is never taken back from a later adopter: two objects would fight over it.
        if (self.may_adopt and (self.adopting or unmarked)) or (self.vouched and unmarked):
            return self.mark(other) if self.wanted else self.delete(other)
        if entry.id and self.recent and (unmarked or not self.wanted):
            return entry, Hold("NotVisibleYet", f"{other.id} does not show our marker yet; checking again")
        was_ours = isinstance(self.state, Held)
        if self.wanted and was_ours:
            whose = f"the marker {other.marker}" if other.marker else "no marker"
            problem = f"{other.id} carries {whose} instead of {entry.marker}, so it is left alone"
            return entry, Block("NotOurs", problem)
        if entry.pending and self.recent:
            return entry, Hold(
                "OutcomeUnknown", f"{other.id} exists, but nothing proves that our create made it"
            )
        left = other.id if was_ours or (entry.pending and unmarked) else None
        taken = Block("AlreadyExists", f"{other.id} exists and is not ours; adopt it or choose another name")
        return entry, Drop(left, taken if self.wanted else None)

    def mark(self, found: Found) -> Step:
        entry, state = self.entry, self.state
        if Mark in self.request.sent:
            return entry, Hold("NotVisibleYet", "the provider does not show our last change yet")
        if isinstance(state, Vacant):
            return entry.with_state(Bound(id=found.id, origin=state.origin)), Mark(found)
        if isinstance(state, Held):
            # Without its marker, nothing shows that this is still the resource that we made.
            demoted = state.is_made and not self.vouched
            return entry.with_state(replace(state, origin="recognised")) if demoted else entry, Mark(found)
        if isinstance(self.request.identity, Unmarked):
            return self.record(found)[0], Mark(found, adopts=True)
        return entry.with_state(Adopting(id=found.id, attempt=state.attempt)), Mark(found, adopts=True)

    def with_none(self) -> Step:
        entry, state, identity = self.entry, self.state, self.request.identity
        if entry.id and self.recent and not isinstance(state, Deleting):
            why = f"{entry.id} was just created and the provider does not list it yet; checking again"
            return entry, Hold("NotVisibleYet", why)
        findable = is_searchable(identity) or (self.wanted and isinstance(identity, Idempotent))
        if entry.pending and not (entry.id or findable):
            return entry, Block(
                "OutcomeUnknown",
                "a create was sent, and nothing can find its result; look at the provider, then "
                f"{self.how_to_answer}ID, with `none` for ID if nothing was made",
            )
        if entry.pending and self.recent and (isinstance(identity, Tagged) or not self.wanted):
            return entry, Hold(
                "OutcomeUnknown", "a create may still take effect; waiting for its window to end"
            )
        if self.wanted:
            return self.with_none_wanted()
        if isinstance(state, Unseen):
            return entry, Drop(state.id, because="if it exists: the provider never showed it")
        return entry, Drop()

    def with_none_wanted(self) -> Step:
        entry, state, request = self.entry, self.state, self.request
        must_exist = request.adopt and not request.adopt.or_create and not isinstance(state, Held)
        if must_exist or not request.create or (isinstance(state, Held) and state.origin == "adopted"):
            missing = Block(
                "NotFound", f"{entry.id or 'the resource'} does not exist, and is not ours to create"
            )
            return entry, Drop(then=missing) if self.adopting and not entry.pending else missing
        again = f"To create another, {self.how_to_answer}none"
        if request.answer != "none" and isinstance(state, Unseen):
            cause = "check that the credentials may read what they create"
            problem = f"{state.id} was created, but the provider has never shown it; {cause}. {again}"
            if entry.carried:
                problem = (
                    f"{state.id} has been passed to this object, and the provider does not show it. If the "
                    f"driver derives its name from the object's, move it back to its former name. {again}"
                )
            return entry, Block("NeverSeen", problem)
        if request.answer != "none" and isinstance(state, Bound | Remarking) and request.stateful:
            return entry, Block(
                "Vanished", f"{state.id} has gone, and is not created again as it held data. {again}"
            )
        if request.answer != "none" and isinstance(state, Vacant) and state.previous and request.stateful:
            return entry, Block("HadResource", had_resource(entry, state.previous))
        if request.lost and not (entry.id or entry.attempt):
            return self.after_loss(request.lost)
        if Create in request.sent:
            return entry, Hold("NotVisibleYet", "the provider does not show our last change yet")
        return self.create()

    def after_loss(self, lost: datetime) -> Step:
        """The lost ledger may have had a create under way, so the slot goes on as if it had."""
        if self.request.shared_finalizer:
            return self.entry, Block(
                "LedgerMissing",
                f"the object had our finalizer but no {LEDGER}, so another controller may have made this "
                "resource; adopt that, or remove the finalizer and the annotation to start afresh",
            )
        entry = with_attempt(self.entry, Attempt(token=self.request.token, at=lost, pending=1))
        return _Decision(entry, self.request, self.now).with_none()

    def create(self) -> Step:
        entry, state, earlier = self.entry, self.state, self.entry.attempt
        attempt = Attempt(token=self.request.token, at=self.now, pending=1)
        if earlier and earlier.pending and not entry.id:
            attempt = replace(attempt, token=earlier.token, pending=earlier.pending + 1)
            # With the other identities the provider itself refuses to make a second resource. After a loss,
            # nothing shows that the earlier create was ever sent.
            if isinstance(self.request.identity, Tagged) and not self.request.lost:
                attempt = replace(attempt, unanswered=earlier.pending)
        elif earlier and self.recent:
            attempt = replace(attempt, pending=earlier.pending + 1)
        marker = state.marker if isinstance(state, Remarking) else entry.marker
        vanished = state.id if isinstance(state, Held) else None
        return replace(entry, marker=marker, state=Creating(attempt=attempt)), Create(vanished)
