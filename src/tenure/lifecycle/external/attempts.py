"""How an entry changes as a create or a mark is dated, answered and seen. Pure functions."""

from __future__ import annotations

from datetime import datetime

from tenure.kube.model.base import replace
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.states import Adopting, Attempt, Bound, Creating, Held, Origin, State, Unseen


def with_attempt(entry: Entry, attempt: Attempt | None) -> Entry:
    return entry.with_state(replace(entry.state, attempt=attempt))


def dated(entry: Entry, moment: datetime, token: str = "") -> Entry:
    """The entry with its settle window starting at this moment, which may lie ahead."""
    return with_attempt(entry, replace(entry.attempt or Attempt(token=token, at=moment), at=moment))


def moved_to(state: type[Held], entry: Entry, **changes: object) -> Entry:
    """The entry of a held resource, in another of the states that hold one."""
    fields = {name: getattr(entry.state, name) for name in Held.__struct_fields__}
    return entry.with_state(state(**fields | changes))  # type: ignore[arg-type]


def bound(entry: Entry, id: str, origin: Origin, now: datetime) -> Entry:
    """The entry once its resource is known. The resource explains one of the pending creates."""
    attempt = entry.attempt
    if attempt and not isinstance(entry.state, Adopting):
        pending = max(attempt.pending - 1, 0)
        attempt = replace(attempt, pending=pending, at=max(now, attempt.at) if pending else now)
    return entry.with_state(Bound(id=id, origin=origin, attempt=attempt))


def answered(entry: Entry, id: str, earlier: State, now: datetime) -> Entry:
    """The entry after a create's reply. Earlier creates whose windows have ended are no longer pending."""
    assert isinstance(entry.state, Creating)
    attempt = replace(entry.state.attempt, pending=entry.pending - entry.state.attempt.unanswered)
    # This call has ended, so its deadline no longer counts. An earlier call's deadline still may.
    attempt = replace(attempt, at=earlier.attempt.at if earlier.attempt else attempt.at)
    return moved_to(Unseen, bound(with_attempt(entry, attempt), id, "created", now))


def without_doubles(entry: Entry) -> Entry:
    """For a ledger that may be out of date: the doubles that it expects may have been deleted long ago."""
    if entry.attempt:
        entry = with_attempt(entry, replace(entry.attempt, unanswered=0))
    return entry.with_state(replace(entry.state, doubles=())) if isinstance(entry.state, Held) else entry
