"""The one loop that acts on a slot, whether it is wanted, unwanted, inherited or only read.

It looks at the provider, asks `decisions.next_step` what to do, does that, and asks again. It decides nothing
itself, except whether a delete has a warrant.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import msgspec

from tenure.kube.model.base import replace
from tenure.lifecycle.declare.driver import Adopt, Busy, Refused, Tagged, Throttled, Unmarked
from tenure.lifecycle.external import attempts, decisions, effects, holders, past, replies, warrants
from tenure.lifecycle.external.calls import Calls, implements
from tenure.lifecycle.external.effects import Found, Seen, shown
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.external.warrants import Case, Warrant
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.policies import DELETION_POLICY
from tenure.lifecycle.ledger.states import Adopting, Bound, Creating, Deleting, Held, Remarking, Vacant
from tenure.lifecycle.outcomes import Failure, Queued, describe
from tenure.lifecycle.state.memory import Reply, Unanswered
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Stale

_RECORDINGS, _FURTHEST_AHEAD = 3, timedelta(seconds=60)


class Task(msgspec.Struct, frozen=True, kw_only=True):
    """What a caller wants of a slot."""

    aim: effects.Aim
    want: object = None
    create: bool = False
    adopt: Adopt | None = None
    on_seen: Callable[[str, Any], None] | None = None
    case: Case | None = None
    """With the aim `remove`: the facts on which the warrant depends."""


class Loop:
    """One task on one slot, in one reconcile. `entry` is the slot's newest entry, stored or not."""

    def __init__(self, scope: Scope, entries: Entries, calls: Calls, entry: Entry, task: Task) -> None:
        self.entry = entry
        self.look_again = False
        """Whether the slot should be looked at again soon, as when another resource had our marker."""
        self._scope, self._entries, self._calls, self._task = scope, entries, calls, task
        self._sent: frozenset[type | str] = frozenset()
        self._now = scope.services.now

    async def run(self) -> Found | None:
        """Returns the resource, or None once there is none to look after. Raises what is in the way.

        Guarantee: the entry is stored before any write to the provider, except for `inherit`, whose hook is
        the record until all its resources are entered.
        """
        seen = await self._look()
        while True:
            before, request = self.entry, self._request()
            self.entry, effect = decisions.next_step(before, request, seen, self._now())
            match effect:
                case effects.Store():
                    await self._store()
                case effects.Create(again):
                    seen = await self._create(before, again)
                case effects.Mark(found, adopts):
                    if adopts:
                        await holders.check_adoptable(self._scope, self._calls.driver, self.entry, found)
                    if adopts and found.marker:
                        self._entries.doubt_steps()
                    await self._mark(found)
                    if self._task.aim == "inherit":
                        return found
                    seen = await self._calls.find(self.entry)
                case effects.Delete(found):
                    if (after := await self._delete(found)) is None:
                        return None
                    seen = after
                case effects.Extra():
                    seen = await self._settle_extra(effect) or seen
                case effects.Use(resource):
                    if resource and self.entry.carried and self._task.aim == "have":
                        await self._shed_former_marker(resource)
                    return resource
                case effects.Drop(left, then, because):
                    if left:
                        await self._entries.let_go(self.entry, "unproven", because, id=left)
                    self._entries.drop(self.entry)
                    if then:
                        raise self._stop(then)
                    return None
                case effects.Hold() | effects.Block():
                    self._note_progress(decisions.to_look_for(before, request), seen)
                    raise self._stop(effect)

    async def _look(self) -> Seen:
        """What the provider has. For a slot without a record, the markers of its past are tried too."""
        entry, aim = decisions.to_look_for(self.entry, self._request()), self._task.aim
        seen = await self._calls.find(entry)
        self._check_new_credentials(seen)
        known = entry.attempt or (isinstance(entry.state, Held) and aim != "inherit")
        if known or aim == "read" or any(found.marker == entry.marker for found in shown(seen)):
            return seen
        if not entry.id and aim != "inherit":
            async for earlier in past.earlier_markers(
                self._scope, self._entries, self.entry, self._calls.driver
            ):
                if then := await self._shows(earlier):
                    self.entry = earlier
                    return then
        if aim != "remove":
            async for earlier in past.reclaimable(self._scope, self._entries, self.entry):
                if entry.id in (None, earlier.id) and (then := await self._shows(earlier)):
                    restored = isinstance(self.entry.state, Vacant) and self.entry.state.previous is not None
                    self.entry = await past.reclaim(self._scope, self._entries, earlier, steps_known=restored)
                    if aim == "have":
                        await self._entries.commit(self.entry)
                    return then
        return seen

    async def _shows(self, earlier: Entry) -> Seen | None:
        """What the provider has for an entry of the slot's past, if that includes the entry's resource."""
        driver, seen = self._calls.driver, await self._calls.find(earlier)
        matches = [found for found in shown(seen) if earlier.id in (None, found.id)]
        if isinstance(driver.identity, Unmarked):
            free = earlier.id and not await holders.other_holders(self._scope, driver, earlier, earlier.id)
            return seen if matches and free else None
        return seen if any(found.marker == earlier.marker for found in matches) else None

    def _check_new_credentials(self, seen: Seen) -> None:
        """Another Secret may lead to another server, where `Absent` would say nothing about our resource."""
        entry, recorded = self.entry, self._scope.transaction.ledger.entry(self.entry.slot)
        if (
            recorded is None
            or recorded.guards == entry.guards
            or not isinstance(entry.state, Held | Creating)
        ):
            return
        if not (isinstance(seen, Busy) or any(f.id == entry.id or f.marker == entry.marker for f in seen)):
            raise Failure(
                "SiteChanged",
                f"{entry.slot}: the new credentials do not show {entry.id or 'the resource'}, so they may "
                f"lead elsewhere; put back {', '.join(map(str, recorded.guards)) or 'the earlier ones'}",
            )

    def _request(self) -> effects.Request:
        scope, task, driver = self._scope, self._task, self._calls.driver
        reply = scope.memory.effects.replies.get(self.entry.slot)
        return effects.Request(
            aim=task.aim,
            identity=driver.identity,
            window=self._calls.window,
            stateful=driver.stateful,
            create=task.create,
            adopt=task.adopt,
            token=secrets.token_hex(16),
            answer=replies.answer_to(scope.obj, self.entry.token),
            replied=reply.id if reply else None,
            ledger_edited=scope.memory.ledger_edited,
            lost=scope.transaction.ledger.lost,
            shared_finalizer=not scope.services.controller.has_own_finalizer,
            sent=self._sent,
        )

    async def _store(self) -> None:
        if self._task.aim == "inherit":
            return
        if isinstance(self.entry.state, Bound) and self.entry.state.origin == "recognised":
            await self._entries.note_loss()
        await self._entries.commit(self.entry)

    def _note_progress(self, before: Entry, seen: Seen) -> None:
        """Keeps what a step that has to stop has learnt. A slot that may have a resource needs its entry."""
        entry, on_seen = self.entry, self._task.on_seen
        if self._task.aim not in ("have", "remove"):
            return
        if isinstance(seen, Busy) and seen.found and seen.found.id == entry.id and on_seen:
            on_seen(seen.found.id, seen.found.resource)
        marked = any(found.marker == entry.marker for found in shown(seen))
        if entry != before or (marked and not isinstance(entry.state, Adopting)):
            self._entries.put(entry)

    def _stop(self, effect: effects.Hold | effects.Block) -> Exception:
        call = self._scope.memory.effects.unanswered.get(self.entry.slot)
        known = call and call.token == self.entry.token and call.error and effect.reason == "OutcomeUnknown"
        cause = f" ({call.error})" if call and known else ""
        return effects.error_for(effect, f"{self.entry.slot}: {effect.message}{cause}")

    async def _create(self, before: Entry, vanished: str | None) -> Seen:
        scope, entries, calls, slot = self._scope, self._entries, self._calls, before.slot
        self._sent |= {effects.Create}
        if_refused = decisions.if_refused(before, self._request(), self._now())
        if vanished and isinstance(calls.driver.identity, Unmarked):
            await holders.check_not_taken(scope, calls.driver, before)
            if (tombstones := await entries.tombstones(before)).names(before):
                # The tombstone is about the resource that was taken over, and must not keep the new one.
                self.entry = await entries.with_new_marker(self.entry, tombstones)
        if vanished:
            scope.warn(
                "Recreated", f"{slot}: {vanished} has gone from the provider, and is being created again"
            )
        try:
            await self._record_request()
        except BaseException:
            replies.apply(
                scope,
                entries,
                self.entry,
                Reply(self.entry.attempt, None, before.state, replies.unstored_refusal(scope, slot)),
            )
            raise
        sent = self.entry.attempt
        assert sent
        try:
            id, made = await calls.create(self.entry, self._task.want)
        except (Refused, Throttled, Stale):
            replies.apply(scope, entries, self.entry, Reply(sent, None, if_refused))
            raise
        except BaseException as error:
            earlier = before.attempt.at if before.attempt and before.pending else None
            cause = scope.reads.redact(describe(error))
            scope.memory.effects.unanswered[slot] = Unanswered(sent, earlier, calls.threads, self._now, cause)
            replies.redate(scope, entries, self.entry)
            raise
        self.entry = replies.apply(scope, entries, self.entry, Reply(sent, id, before.state))
        if self._task.on_seen:
            self._task.on_seen(id, None)
        if not isinstance(calls.driver.identity, Tagged):
            # The ID may be the only proof, so it is stored at once. Storing it as `Bound` saves a write.
            await entries.commit(attempts.moved_to(Bound, self.entry))
            entries.put(self.entry)
        # `find` is skipped, unless it may show an earlier create's double, or that we may not read.
        if made and made.marker == self.entry.marker and not (self.entry.pending or vanished):
            return [made]
        return await calls.find(self.entry)

    async def _mark(self, found: Found) -> None:
        calls, entry, state = self._calls, self.entry, self.entry.state
        self._sent |= {effects.Mark}
        in_window = isinstance(state, Held) and decisions.in_window(entry, calls.window, self._now())
        sends = implements(calls.driver.mark) and not isinstance(calls.driver.identity, Unmarked)
        if self._task.aim == "inherit":
            await calls.mark(entry, found)
            self.entry = attempts.dated(entry, self._now(), secrets.token_hex(16))
        elif isinstance(state, Remarking) or in_window or not sends:
            # No new settle window is needed: both markers are ours, a window is open, or nothing is sent.
            await self._entries.commit(entry)
            await calls.mark(
                replace(entry, marker=state.marker) if isinstance(state, Remarking) else entry, found
            )
        else:
            await self._record_request()
            try:
                await calls.mark(self.entry, found)
            except (Failure, Throttled):
                self._entries.put(entry)
                raise
            self.entry = self._entries.put(attempts.dated(self.entry, self._now()))

    async def _shed_former_marker(self, found: Found) -> None:
        """After a rename. With the object's own marker, the resource needs no tombstone to prove it ours.

        The former marker stays if the driver cannot mark, or has made the resource's name from it.
        """
        calls, entry, marks = self._calls, self.entry, self._scope.memory.effects.marked
        if not (implements(calls.driver.mark) or isinstance(calls.driver.identity, Unmarked)):
            return
        is_marked = await calls.is_marked(entry)
        if not is_marked and found.id not in marks:
            await self._entries.commit(entry)
            await calls.mark(replace(entry, carried=None), found)
            marks.add(found.id)
            self.look_again, is_marked = True, await calls.is_marked(entry)
        if is_marked:
            marks.discard(found.id)
            # Reads may show the former marker for a while yet, as after any `mark`.
            marked = attempts.dated(replace(entry, carried=None), self._now(), secrets.token_hex(16))
            self.entry = await self._entries.commit(marked)

    async def _record_request(self) -> None:
        """Stores the entry, dated with the last moment at which the call that follows can send a request.

        That is the call's deadline, since a driver may spend any part of its time logging in or queueing.
        """
        ahead, timeout = timedelta(), timedelta(seconds=self._calls.timeout)
        for _ in range(_RECORDINGS):
            began = self._now()
            self.entry = attempts.dated(self.entry, began + ahead + timeout, secrets.token_hex(16))
            await self._entries.commit(self.entry)
            if (self._now() - began - ahead).total_seconds() <= self._calls.leeway:
                return
            ahead = min(2 * (self._now() - began), _FURTHEST_AHEAD)
        raise Queued("ApiServerSlow", f"recording {self.entry.slot} took too long", seconds=0)

    async def _delete(self, found: Found) -> Seen | None:
        """Returns what the provider shows afterwards, or None if the resource has been let go instead."""
        scope, entries, entry, case = self._scope, self._entries, self.entry, self._task.case
        assert case
        tombstones = await entries.tombstones(entry)
        warrant = warrants.judge(
            msgspec.structs.replace(case, tombstoned=tombstones.names(entry), made=entry.is_made)
        )
        if warrant == "no tombstone":
            self.entry = await entries.commit(await entries.superseded(entry, tombstones))
            return await self._look()
        if not isinstance(warrant, Warrant):
            await scope.dependencies.retain(entry.marker)
            await entries.let_go(entry, "retained", warrants.NOT_MADE)
            return None
        if warrant.occasion == "SlotDropped" or (case.stateful and scope.current.exists):
            # Since this reconcile began, the slot may be wanted again, or the object protected.
            await scope.current.confirm_unchanged()
        if warrant.occasion == "SlotDropped":
            scope.event(
                "SlotDropped", f"{entry.slot} is no longer asked for; deleting {found.id}", warning=False
            )
        self._sent |= {found.id}
        await self._calls.delete(entries.put(entry), found, warrant)
        # After the settle window, absence counts in any state, so `Deleting` is not worth a write.
        if decisions.in_window(entry, self._calls.window, self._now()):
            scope.memory.effects.deleted[entry.slot] = found.id, entry.token
            self.entry = entries.put(attempts.moved_to(Deleting, entry))
        return await self._calls.find(self.entry)

    async def _settle_extra(self, extra: effects.Extra) -> Seen | None:
        """Deletes our own double, or records somebody's copy. The entry then names it as one or the other."""
        scope, entries, entry, found = self._scope, self._entries, self.entry, extra.found
        self.look_again = True
        stated = self._task.case.policy if self._task.case else entry.policy
        case = Case(
            occasion="OwnDouble",
            policy=stated
            if scope.obj.metadata.annotations.get(DELETION_POLICY, "delete") == "delete"
            else "retain",
            stateful=self._calls.driver.stateful,
            holder=not scope.transaction.is_copy,
            tombstoned=(await entries.tombstones(entry)).names(entry),
            unanswered=extra.unanswered,
            in_use=found.id == entry.id,
        )
        warrant, state = warrants.judge(case), entry.state
        if not (isinstance(warrant, Warrant) and isinstance(state, Held)):
            await scope.services.tombstones.write(scope.obj.ref, entry.naming(found.id), "copy")
            note = (
                f"{entry.slot}: {found.id} has our marker but is not the recorded resource; it is left alone"
            )
            doubt = ". It may come from a create of ours that got no answer; check it, and delete it by hand"
            scope.warn("CopyFound", note + (doubt if extra.unanswered else ""))
            self.entry = entries.put(replace(entry, copies=(*entry.copies, found.id)))
            return None
        if found.id not in state.doubles:
            # The unanswered create is now accounted for, and cannot explain a further resource.
            attempt = state.attempt and replace(state.attempt, unanswered=state.attempt.unanswered - 1)
            self.entry = entry.with_state(replace(state, attempt=attempt, doubles=(*state.doubles, found.id)))
        await entries.commit(self.entry)
        self._sent |= {found.id}
        await self._calls.delete(self.entry, found, warrant)
        scope.event("DuplicateDeleted", f"{entry.slot}: deleted {found.id}, a double of {entry.id}")
        return await self._calls.find(self.entry)
