"""How an entry changes as a create or a mark is sent, answered and seen. Pure functions."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime

from tenure.kube.model.base import replace
from tenure.lifecycle.declare.driver import Tagged
from tenure.lifecycle.external.decisions import Situation, in_window
from tenure.lifecycle.ledger.format import Attempt, Entry


def before_create(entry: Entry, situation: Situation, fresh_token: str) -> Entry:
    """The entry that must be stored before a create is sent. It still has to be `dated`."""
    attempt, earlier = Attempt(token=fresh_token, at=situation.now, pending=1), entry.attempt
    if earlier and earlier.pending and not entry.id:
        attempt = replace(attempt, token=earlier.token, pending=earlier.pending + 1)
        # With the other identities the provider itself refuses to make a second resource.
        if isinstance(situation.identity, Tagged) and situation.pending_is_exact:
            attempt = replace(attempt, unanswered=earlier.pending)
    elif earlier and in_window(entry, situation):
        attempt = replace(attempt, pending=earlier.pending + 1)
    marker = entry.next_marker or entry.marker
    return replace(entry, origin="created", id=None, attempt=attempt, marker=marker, next_marker=None)


def dated(entry: Entry, moment: datetime, token: str = "") -> Entry:
    """The entry with its window starting at this moment, which may lie ahead."""
    attempt = replace(entry.attempt, at=moment) if entry.attempt else Attempt(token=token, at=moment)
    return replace(entry, attempt=attempt)


def after_refusal(entry: Entry, earlier: Attempt | None) -> Entry | None:
    """The entry after a create that made nothing, which says nothing about the ones before it."""
    return replace(entry, attempt=earlier) if entry.pending > 1 else None


def with_id(entry: Entry, id: str, now: datetime) -> Entry:
    """The entry once its resource is known, from a reply or from `find`. That settles one request."""
    if entry.origin == "adopting":
        return replace(entry, id=id, origin="adopted")
    if entry.origin != "created":
        return replace(entry, id=id)
    attempt = entry.attempt or Attempt(token="", at=now)
    pending = max(attempt.pending - 1, 0)
    at = max(now, attempt.at) if pending else now
    return replace(
        entry, id=id, attempt=replace(attempt, at=at, pending=pending, unseen=False, deleted=False)
    )


def answered(entry: Entry, id: str, earlier: Attempt | None, now: datetime) -> Entry:
    """The entry after a create's reply. Creates that were given up on before it need no more waiting for."""
    attempt = entry.attempt and replace(entry.attempt, pending=entry.pending - entry.attempt.unanswered)
    if attempt and earlier:
        # This call has ended, so its deadline no longer counts. That of an earlier one may.
        attempt = replace(attempt, at=earlier.at)
    return flagged(with_id(replace(entry, attempt=attempt), id, now), unseen=True)


def flagged(entry: Entry, **flags: bool) -> Entry:
    """The entry with `unseen` or `deleted` set."""
    if entry.attempt is None or (attempt := replace(entry.attempt, **flags)) == entry.attempt:
        return entry
    return replace(entry, attempt=attempt)


def with_double(entry: Entry, id: str) -> Entry:
    """The entry once a resource has been put down to one unanswered create, which explains no other."""
    attempt = entry.attempt and replace(entry.attempt, unanswered=entry.attempt.unanswered - 1)
    return replace(entry, attempt=attempt, doubles=(*entry.doubles, id))


def with_doubles_among(entry: Entry, ids: Collection[str]) -> Entry:
    """Forgets the doubles that have gone, since a provider may use an ID again."""
    return replace(entry, doubles=tuple(id for id in entry.doubles if id in ids))


def without_doubles(entry: Entry) -> Entry:
    """For a ledger that may be out of date: the doubles that it expects may have been deleted long ago."""
    return replace(entry, attempt=entry.attempt and replace(entry.attempt, unanswered=0), doubles=())
