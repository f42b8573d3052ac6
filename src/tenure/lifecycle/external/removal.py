"""Taking external resources away: deleting those that have a warrant, and recording those that stay."""

from __future__ import annotations

import msgspec

from tenure.kube.model.base import replace
from tenure.lifecycle.declare.driver import Busy
from tenure.lifecycle.external import attempts, decisions, warrants
from tenure.lifecycle.external.calls import Calls, Seen, shown
from tenure.lifecycle.external.decisions import Found, Situation
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.external.warrants import Case, Warrant
from tenure.lifecycle.ledger.format import DELETION_POLICY, Entry
from tenure.lifecycle.ledger.tombstones import Why
from tenure.lifecycle.outcomes import Failure, ProviderWait
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.logs import log


def stop(entry: Entry, step: decisions.Hold | decisions.Block, create_error: str = "") -> Exception:
    error = Failure if isinstance(step, decisions.Block) else ProviderWait
    cause = f" ({create_error})" if create_error and step.reason == "OutcomeUnknown" else ""
    return error(step.reason, f"{entry.slot}: {step.message}{cause}")


def situation_of(scope: Scope, entries: Entries, calls: Calls, entry: Entry, *, wanted: bool) -> Situation:
    reply = scope.memory.effects.replies.get(entry.slot)
    return Situation(
        identity=calls.driver.identity,
        now=scope.services.now(),
        window=calls.window,
        wanted=wanted,
        stateful=calls.driver.stateful,
        # The provider's own answer to our create proves as much as a marker.
        may_take="unmarked" if reply and reply.id and reply.id == entry.id else "nothing",
        answer=entries.answer(entry),
        ledger_edited=scope.memory.ledger_edited,
        pending_is_exact=not (
            scope.transaction.ledger.lost or entry.driver in scope.services.found_by_marker
        ),
    )


def noting_sight(entry: Entry, seen: Seen) -> Entry:
    """The entry, no longer `unseen` if the provider shows its resource or says that it is busy with it."""
    if entry.doubles and not isinstance(seen, Busy):
        entry = attempts.with_doubles_among(entry, {found.id for found in seen})
    if not (entry.attempt and entry.attempt.unseen):
        return entry
    sighted = isinstance(seen, Busy) or any(found.id == entry.id for found in seen)
    return attempts.flagged(entry, unseen=not sighted)


class Removal:
    def __init__(self, scope: Scope, entries: Entries) -> None:
        self._scope = scope
        self._entries = entries

    async def tear_down(self, calls: Calls, entry: Entry, case: Case) -> None:
        """Returns once the resource is seen to be gone, or raises what is in the way."""
        scope, entries, asked = self._scope, self._entries, set[str]()
        entry, seen = await self._look(calls, entry)
        while True:
            entry = entries.put(noting_sight(entry, seen))
            situation = situation_of(scope, entries, calls, entry, wanted=False)
            match decisions.next_step(entry, seen, situation):
                case decisions.Record(found):
                    # What lingers after the delete can be found by the ID alone.
                    entry = await entries.commit(recorded(entry, found, situation))
                case decisions.Delete(found) | decisions.Extra(found) if found.id in asked:
                    raise stop(entry, decisions.Hold("Deleting", f"waiting for {found.id} to go"))
                case decisions.Extra(found) as extra:
                    entry = await self.settle_extra(calls, replace(entry, policy=case.policy), extra)
                    if found.id in entry.doubles:
                        asked.add(found.id)
                        seen = await calls.find(entry)
                case decisions.Delete(found):
                    tombstones = await entries.tombstones(entry)
                    warrant = warrants.judge(
                        msgspec.structs.replace(case, tombstoned=tombstones.names(entry))
                    )
                    if not isinstance(warrant, Warrant):
                        entry = await entries.commit(await entries.superseded(entry, tombstones))
                        entry, seen = await self._look(calls, entry)
                        continue
                    asked.add(found.id)
                    entry = await self._delete(calls, entry, found, warrant, situation)
                    seen = await calls.find(entry)
                case decisions.Drop() as step:
                    return await self.drop(entry, step)
                case decisions.Hold() | decisions.Block() as step:
                    raise stop(entry, step, entries.create_error(entry))
                case step:
                    raise AssertionError(f"{step} during teardown")

    async def settle_extra(self, calls: Calls, entry: Entry, extra: decisions.Extra) -> Entry:
        """Deletes our own double, or records somebody's copy. The entry then names it as one or the other."""
        scope, found = self._scope, extra.found
        case = Case(
            occasion="OwnDouble",
            policy="retain" if DELETION_POLICY in scope.obj.metadata.annotations else entry.policy,
            holder=not scope.transaction.is_copy,
            tombstoned=(await self._entries.tombstones(entry)).names(entry),
            unanswered=extra.unanswered,
            in_use=found.id == entry.id,
        )
        if not isinstance(warrant := warrants.judge(case), Warrant):
            await scope.services.tombstones.write(scope.obj.ref, replace(entry, id=found.id), "copy")
            note = (
                f"{entry.slot}: {found.id} has our marker but is not the recorded resource; it is left alone"
            )
            log.warning(note, object=str(scope.obj.ref))
            scope.event("CopyFound", note)
            return self._entries.put(replace(entry, copies=(*entry.copies, found.id)))
        if found.id not in entry.doubles:
            entry = attempts.with_double(entry, found.id)
        await self._entries.commit(entry)
        await calls.delete(entry, found, warrant)
        scope.event("DuplicateDeleted", f"{entry.slot}: deleted {found.id}, a double of {entry.id}")
        return entry

    async def drop(self, entry: Entry, step: decisions.Drop) -> None:
        if step.left:
            await self.let_go(replace(entry, id=step.left), "unproven", step.because)
        else:
            self._entries.drop(entry)

    async def let_go(self, entry: Entry, why: Why, because: str) -> None:
        scope = self._scope
        name = await scope.services.tombstones.write(scope.obj.ref, entry, why)
        self._entries.drop(entry)
        note = f"{entry.slot}: {entry.id or 'the resource'} is left at the provider, {because}"
        log.info(note, object=str(scope.obj.ref), tombstone=name)
        scope.event("Retained" if why == "retained" else "NotOurs", note, warning=why != "retained")

    async def _look(self, calls: Calls, entry: Entry) -> tuple[Entry, Seen]:
        seen = await calls.find(entry)
        blank = entry.id is None and entry.attempt is None and not shown(seen)
        if blank and (later := await calls.find_later_generation(entry)):
            return later, await calls.find(later)
        return entry, seen

    async def _delete(
        self, calls: Calls, entry: Entry, found: Found, warrant: Warrant, situation: Situation
    ) -> Entry:
        scope = self._scope
        if warrant.occasion == "SlotDropped":
            # Only this reconcile's version of the object says that the slot is no longer wanted.
            await scope.current.confirm_unchanged()
            scope.event(
                "SlotDropped", f"{entry.slot} is no longer asked for; deleting {found.id}", warning=False
            )
        await calls.delete(entry, found, warrant)
        log.info("deleted", object=str(scope.obj.ref), slot=entry.slot, id=found.id)
        if entry.attempt and entry.id and decisions.in_window(entry, situation):
            scope.memory.effects.deleted[entry.slot] = entry.id, entry.attempt.token
            return self._entries.put(attempts.flagged(entry, deleted=True))
        return entry


def recorded(entry: Entry, found: Found, situation: Situation) -> Entry:
    """The entry after a `Record` step."""
    if found.marker and found.marker == entry.next_marker:
        remarked = replace(entry, marker=found.marker, next_marker=None, copies=(), returns=0)
        return attempts.dated(remarked, situation.now)
    return attempts.with_id(entry, found.id, situation.now)
