"""Sending a create or a mark: recording it first, and then entering how it ended."""

from __future__ import annotations

import secrets
from collections.abc import Callable
from datetime import timedelta

from tenure.kube.model.base import replace
from tenure.lifecycle.declare.controller import OWN_FINALIZER_PREFIX
from tenure.lifecycle.declare.driver import Refused, Tagged, Throttled, Unmarked
from tenure.lifecycle.external import attempts, decisions
from tenure.lifecycle.external.calls import Calls, Seen, implements
from tenure.lifecycle.external.decisions import Found, Situation
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.external.removal import stop
from tenure.lifecycle.ledger.format import LEDGER, Attempt, Entry
from tenure.lifecycle.outcomes import Failure, Wait, describe
from tenure.lifecycle.state.memory import Reply, Unanswered
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.logs import log

_RECORDINGS, _FURTHEST_AHEAD = 3, timedelta(seconds=60)


class Sender:
    def __init__(self, scope: Scope, entries: Entries) -> None:
        self._scope = scope
        self._entries = entries

    async def create(
        self, calls: Calls, entry: Entry, situation: Situation, want: object, on_id: Callable[[str], None]
    ) -> tuple[Entry, Seen]:
        """Returns the entry with its new ID, and what the provider now shows for it."""
        scope, entries, entry = self._scope, self._entries, self._after_loss(entry, situation)
        vanished = entry.id if entry.origin != "adopting" else None
        if entry.pending and entry.driver in scope.services.found_by_marker:
            vanished = vanished or "whatever its last create made"
        if vanished:
            note = f"{entry.slot}: {vanished} has gone from the provider, and is being created again"
            log.warning(note, object=str(scope.obj.ref))
            scope.event("Recreated", note)
        opened = attempts.before_create(entry, situation, new_token())
        try:
            opened = await self._record_request(calls, opened)
        except BaseException:
            unsent = scope.transaction.ledger.entry(entry.slot) or opened
            entries.apply(unsent, Reply(unsent.attempt, None, entry.attempt, self._unstored_refusal(entry)))
            raise
        try:
            id, made = await calls.create(opened, want)
        except (Refused, Throttled):
            entries.apply(opened, Reply(opened.attempt, None, entry.attempt))
            raise
        except BaseException as error:
            assert opened.attempt
            earlier = entry.attempt.at if entry.attempt and entry.pending else None
            cause = scope.reads.redact(describe(error))
            call = Unanswered(opened.attempt, earlier, calls.threads, scope.services.now, cause)
            scope.memory.effects.unanswered[entry.slot] = call
            entries.redate(opened, scope.services.now())
            raise
        log.info("created", object=str(scope.obj.ref), slot=entry.slot, id=id)
        entry = entries.apply(opened, Reply(opened.attempt, id, entry.attempt))
        on_id(id)
        if not isinstance(calls.driver.identity, Tagged):
            # The ID may be the only proof, so it does not wait for the read that would come first.
            await entries.commit(attempts.flagged(entry, unseen=False))
            entries.put(entry)
        # Only a search shows an earlier create's double, or that we may not read what we create.
        alone = made and made.marker == entry.marker and not (entry.pending or vanished)
        return entry, [made] if made and alone else await calls.find(entry)

    async def mark(self, calls: Calls, entry: Entry, found: Found, situation: Situation) -> Entry:
        if isinstance(calls.driver.identity, Unmarked):
            await calls.mark(entry, found)  # It sends nothing, but a plan shows the adoption.
            return await self._entries.commit(attempts.with_id(entry, found.id, situation.now))
        just_created = entry.origin == "created" and decisions.in_window(entry, situation)
        if just_created or not implements(calls.driver.mark):
            await calls.mark(await self._entries.commit(entry), found)
            return entry
        before, entry = entry, await self._record_request(calls, entry)
        try:
            await calls.mark(entry, found)
        except (Failure, Throttled):
            self._entries.put(before)
            raise
        return self._entries.put(attempts.dated(entry, self._scope.services.now()))

    async def _record_request(self, calls: Calls, entry: Entry) -> Entry:
        """Stores the entry, dated with the last moment at which the call that follows can send a request.

        That is the call's deadline, since a driver may spend any part of its time logging in or queueing.
        """
        now, ahead = self._scope.services.now, timedelta()
        for _ in range(_RECORDINGS):
            began = now()
            entry = attempts.dated(entry, began + ahead + timedelta(seconds=calls.timeout), new_token())
            await self._entries.commit(entry)
            if (now() - began - ahead).total_seconds() <= calls.leeway:
                return entry
            ahead = min(2 * (now() - began), _FURTHEST_AHEAD)
        raise Wait("ApiServerSlow", f"recording {entry.slot} took too long", seconds=0)

    def _unstored_refusal(self, entry: Entry) -> Reply | None:
        stored = self._scope.transaction.stored.entry(entry.slot)
        known = self._scope.memory.effects.replies.get(entry.slot)
        reply = known.about(stored.attempt) if known and stored else None
        return Reply(reply.sent, None, reply.earlier) if reply and not reply.id else None

    def _after_loss(self, entry: Entry, situation: Situation) -> Entry:
        """The entry to create from. A lost ledger may have had a create under way, so that is waited for."""
        ledger = self._scope.transaction.ledger
        if not ledger.lost or entry.id or entry.attempt:
            return entry
        if not ledger.finalizer.startswith(OWN_FINALIZER_PREFIX):
            raise Failure(
                "LedgerMissing",
                f"the object has {ledger.finalizer} but had no {LEDGER}, so another controller may have made "
                f"{entry.slot}; adopt that, or remove the finalizer and the annotation to start afresh",
            )
        entry = self._entries.put(
            replace(entry, attempt=Attempt(token=new_token(), at=ledger.lost, pending=1))
        )
        if isinstance(step := decisions.next_step(entry, (), situation), decisions.Hold | decisions.Block):
            raise stop(entry, step)
        return entry


def new_token() -> str:
    return secrets.token_hex(16)
