"""Entering what is known about the end of a create: from its reply, from memory, or from a person.

The write that records a reply can fail, so each reply is also kept in memory until the ledger has it.
"""

from __future__ import annotations

from datetime import timedelta

from tenure.kube.model.base import replace
from tenure.kube.model.resource import Resource
from tenure.lifecycle.external import attempts
from tenure.lifecycle.external.calls import timing_of
from tenure.lifecycle.external.decisions import OUTCOME
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.states import Bound, Creating, Deleting, Held, Unseen
from tenure.lifecycle.state.memory import Reply
from tenure.lifecycle.state.scope import Scope

_CLOCK_SKEW = timedelta(minutes=5)


def answer_to(obj: Resource, token: str) -> str | None:
    """What a person has said, in the annotation for which a message with this token has asked."""
    asked, _, answer = obj.metadata.annotations.get(OUTCOME, "").partition("=")
    return answer if answer and asked == token else None


def apply(scope: Scope, entries: Entries, entry: Entry, reply: Reply) -> Entry:
    """Enters the end of a create, and remembers it in case the ledger cannot be stored."""
    scope.memory.effects.replies[entry.slot] = reply
    if reply.id:
        return entries.put(attempts.answered(entry, reply.id, reply.earlier, scope.services.now()))
    if entry.pending > 1:  # A refusal says nothing about the creates before it.
        return entries.put(entry.with_state(reply.earlier))
    entries.drop(entry)
    return entry


def recall(scope: Scope, entries: Entries) -> None:
    """Enters what this process, or a person, knows and the ledger lacks."""
    effects = scope.memory.effects
    if effects.done:
        effects.done = dict(effects.done.items() - (scope.transaction.stored.done or {}).items())
        scope.transaction.note_done(effects.done)
    effects.keep_slots({entry.slot for entry in scope.transaction.ledger.entries})
    for entry in scope.transaction.ledger.entries:
        if entry.attempt is None:
            continue
        reply, answer = effects.replies.get(entry.slot), answer_to(scope.obj, entry.token)
        settled = replace(entry.attempt, pending=0)
        if isinstance(entry.state, Held) and effects.deleted.get(entry.slot) == (entry.id, entry.token):
            entries.put(attempts.moved_to(Deleting, entry))
        elif entry.id:
            continue
        elif reply := reply and reply.about(entry.attempt):
            apply(scope, entries, entry, reply)
        elif answer == "none" and scope.transaction.ledger.lost:
            # Without its entry, the slot would be asked about again.
            entries.put(attempts.with_attempt(entry, settled))
        elif answer == "none":
            entries.drop(entry)
        elif answer:
            made = isinstance(entry.state, Creating)
            entries.put(
                entry.with_state(
                    Bound(id=answer, origin="created" if made else "recognised", attempt=settled)
                )
            )
        else:
            redate(scope, entries, entry)


def redate(scope: Scope, entries: Entries, entry: Entry) -> None:
    """Moves the window of an unanswered create to the last moment at which it can really have left."""
    call = scope.memory.effects.unanswered.get(entry.slot)
    if call and entry.attempt and call.token == entry.attempt.token:
        entries.put(attempts.dated(entry, call.last_departure(entry.attempt.at, scope.services.now())))


def unstored_refusal(scope: Scope, slot: str) -> Reply | None:
    """The refusal of a create that the stored ledger still shows as pending."""
    stored, known = scope.transaction.stored.entry(slot), scope.memory.effects.replies.get(slot)
    reply = known.about(stored.attempt) if known and stored else None
    return Reply(reply.sent, None, reply.earlier) if reply and not reply.id else None


def allow_for_another_clock(scope: Scope, entries: Entries) -> None:
    """Reopens the windows of creates that another process dated, whose clock may have been behind ours.

    Such a create was sent at the latest one timeout from now, whatever any clock says.
    """
    services = scope.services
    scale, now = services.settings.time_scale, services.now()
    for entry in scope.transaction.ledger.entries:
        driver, attempt = services.drivers.get(entry.driver), entry.attempt
        if driver and attempt and (attempt.pending or isinstance(entry.state, Unseen)):
            timeout, _, _ = timing_of(driver, scale)
            latest = min(attempt.at + _CLOCK_SKEW, now + timedelta(seconds=timeout))
            if latest > attempt.at and (now - latest).total_seconds() < 2 * driver.identity.settles_within:
                entries.put(attempts.dated(entry, latest))
