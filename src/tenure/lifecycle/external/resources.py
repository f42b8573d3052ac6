"""The external resources of one reconcile.

`ctx.external` leads to `Externals.ensure`, and teardown to `Externals.release`. Both ask the driver what
exists, let `decisions.next_step` decide, record the step in the ledger, and only then carry it out.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

import msgspec

from tenure.kube.model.base import Model, replace
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Adopt, Busy, Handle, Inherited
from tenure.lifecycle.external import attempts, decisions, warrants
from tenure.lifecycle.external.calls import Calls, Seen, implements, shown
from tenure.lifecycle.external.decisions import Found, Situation
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.external.removal import Removal, noting_sight, recorded, situation_of, stop
from tenure.lifecycle.external.sending import Sender, new_token
from tenure.lifecycle.external.updates import SOON, count_update, not_converging
from tenure.lifecycle.ledger.custody import TAKE_OVER
from tenure.lifecycle.ledger.format import LEDGER, Entry, Policy
from tenure.lifecycle.outcomes import ProviderWait, Wait
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.logs import log

R = TypeVar("R")


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """The arguments of `ctx.external`."""

    slot: str
    driver: type[AnyDriver]
    site: Model
    want: object
    policy: Policy
    adopt: Adopt | None
    create: bool
    replace: bool
    on_seen: Callable[[str, Any], None] | None
    children: Sequence[str]
    """Those requested before it."""


class Externals:
    def __init__(self, scope: Scope) -> None:
        self.entries = Entries(scope)
        self.recheck_in: float | None = None
        """Seconds after which some resource should be looked at again."""
        self.unsettled: Wait | None = None
        """Why the object is not ready although every resource could be used."""
        self.unstored: list[str] = []
        """The slots whose new IDs may still have to be stored. Until then only the memory has them."""
        self._scope = scope
        self._sender = Sender(scope, self.entries)
        self._removal = Removal(scope, self.entries)
        self._driver_waits: list[Wait] = []

    def is_provider_wait(self, error: Exception | None) -> bool:
        from_driver = isinstance(error, Wait) and error.seconds is None and error in self._driver_waits
        return from_driver or isinstance(error, ProviderWait)

    async def unrecorded(
        self,
        verb: str,
        purpose: str,
        driver: type[AnyDriver],
        site: Model,
        call: Callable[[Handle[Any]], Awaitable[R]],
    ) -> R:
        return await self._calls(self.entries.driver(driver), site).unrecorded(verb, purpose, call)

    async def ensure(self, request: Request) -> Any:
        """Returns the slot's resource once it exists, carries our marker and has been updated.

        Guarantees: the entry is stored before any write to the provider, and a copy of an object only reads.
        """
        scope, driver = self._scope, self.entries.driver(request.driver)
        if request.replace and not (request.adopt or scope.transaction.is_copy):
            self.entries.make_way(request.slot, driver, request.site, request.policy)
        entry = await self.entries.open(request.slot, driver, request.site, request.policy, request.children)
        self.recheck(driver.recheck_every)
        if entry.id and request.on_seen:
            request.on_seen(entry.id, None)
        is_new = scope.transaction.ledger.entry(entry.slot) is None
        if scope.transaction.is_copy and request.policy != "observe" and is_new:
            raise held_elsewhere(scope)
        if is_new and scope.memory.history == "ready" and request.policy != "observe" and not request.adopt:
            # It probably exists already, so a deletion must not get past while the provider is down.
            warn_of_loss(scope)
            await self.entries.commit(entry)
        calls = self._calls(driver, request.site)
        async with calls.permit(), calls.claiming(entry):
            entry = await calls.check_account(entry)
            if request.policy == "observe" or scope.transaction.is_copy:
                return await self._observe(calls, entry, request)
            return await self._converge(calls, entry, request)

    async def release(self, entry: Entry, case: warrants.Case) -> warrants.Condition | None:
        """Deletes or retains the resource and drops its entry. Returns the condition that forbids both."""
        verdict = warrants.judge(case)
        if isinstance(verdict, str) and verdict != "policy":
            return verdict
        if entry.origin == "observed":
            self.entries.drop(entry)
        elif verdict == "policy":
            await self._removal.let_go(entry, "retained", "as asked")
        else:
            calls = self._calls(*self.entries.recorded(entry))
            async with calls.permit():
                await calls.check_account(entry)
                await self._removal.tear_down(calls, entry, case)
        return None

    async def inherit(self, legacy: Inherited) -> None:
        """Marks what another controller made, then enters it. Until then the hook is the record."""
        scope, driver = self._scope, self.entries.driver(legacy.driver)
        entry = replace(await self.entries.new(legacy.slot, driver, legacy.site, legacy.policy), id=legacy.id)
        entry = replace(entry, origin="observed" if legacy.policy == "observe" else "inherited")
        if legacy.policy == "observe" or (legacy.policy == "retain" and scope.obj.deleting):
            self.entries.put_last(entry)
            return
        calls = self._calls(driver, legacy.site)
        async with calls.permit():
            entry = await calls.check_account(entry)
            seen = await calls.find(entry)
            situation = situation_of(scope, self.entries, calls, entry, wanted=True)
            match decisions.next_step(entry, seen, msgspec.structs.replace(situation, may_take="unmarked")):
                case decisions.Mark(found):
                    await calls.mark(entry, found)
                    entry = attempts.dated(replace(entry, id=found.id), scope.services.now(), new_token())
                case decisions.Record(found):
                    entry = replace(entry, id=found.id)
                case decisions.Hold() | decisions.Block("Ambiguous") as step:
                    raise stop(entry, step)
        self.entries.put_last(entry)

    async def _observe(self, calls: Calls, entry: Entry, request: Request) -> Any:
        is_recorded = self._scope.transaction.ledger.entry(entry.slot) is not None
        if not is_recorded or entry.origin == "observed":
            entry = replace(entry, origin="observed", id=(request.adopt and request.adopt.id) or entry.id)
        seen = await calls.find(entry)
        if isinstance(seen, Busy):
            raise stop(entry, decisions.Hold("Busy", seen.why))
        matches = [found for found in seen if entry.id in (None, found.id)]
        if entry.id is None and entry.origin != "observed":
            matches = [found for found in matches if found.marker == entry.marker]
        if len(matches) != 1:
            problem = "several resources match" if matches else f"{entry.id or 'the resource'} does not exist"
            raise stop(entry, decisions.Block("Ambiguous" if matches else "NotFound", problem))
        if is_recorded or request.adopt:
            self.entries.put(replace(entry, id=matches[0].id) if entry.origin == "observed" else entry)
        _show(request, matches[0])
        return matches[0].resource

    async def _converge(self, calls: Calls, entry: Entry, request: Request) -> Any:
        scope, entries, done, asked = self._scope, self.entries, set[type](), set[str]()

        def on_id(id: str) -> None:
            if request.on_seen:
                request.on_seen(id, None)

        entry, seen = await self._first_look(calls, entry, request.adopt)
        while True:
            if (sighted := noting_sight(entry, seen)) is not entry:
                entry = entries.put(sighted)
            situation = self._situation(calls, entry, request)
            # A double whose delete has been accepted is not waited for.
            rest = seen if isinstance(seen, Busy) else [found for found in seen if found.id not in asked]
            step = decisions.next_step(entry, rest, situation)
            if isinstance(step, decisions.Create | decisions.Mark) and type(step) in done:
                step = decisions.Hold("NotVisibleYet", "the provider does not show our last change yet")
            match step:
                case decisions.Create():
                    entry, seen = await self._sender.create(calls, entry, situation, request.want, on_id)
                case decisions.Mark(found):
                    entry = await self._sender.mark(calls, replace(entry, id=found.id), found, situation)
                    seen = await calls.find(entry)
                case decisions.Record(found):
                    if entry.origin == "created" and not entry.attempt:
                        warn_of_loss(scope)
                    entry = await entries.commit(recorded(entry, found, situation))
                case decisions.Extra(found):
                    entry = await self._removal.settle_extra(calls, entry, step)
                    if found.id in entry.doubles:
                        asked.add(found.id)
                        seen = await calls.find(entry)
                    self.recheck(SOON)
                case decisions.Use(found) if entry.next_marker and decisions.Mark not in done:
                    await calls.mark(replace(await entries.commit(entry), marker=entry.next_marker), found)
                    seen = await calls.find(entry)
                    done.add(decisions.Mark)
                    continue
                case decisions.Use(found):
                    entry = await self._use(calls, entry, found, request, situation)
                    if decisions.Use in done or not await self._update(calls, entry, found, request):
                        return found.resource
                    seen = await calls.find(entry)
                case decisions.Drop(_, then):
                    await self._removal.drop(entry, step)
                    raise stop(entry, then or decisions.Block("NotFound", "the resource does not exist"))
                case decisions.Hold() | decisions.Block():
                    if isinstance(seen, Busy) and seen.found and seen.found.id == entry.id:
                        _show(request, seen.found)
                    if (
                        any(found.marker == entry.marker for found in shown(seen))
                        and entry.origin == "created"
                    ):
                        entries.put(entry)
                    raise stop(entry, step, entries.create_error(entry))
                case _:
                    raise AssertionError(f"{step} for a wanted resource")
            done.add(type(step))

    async def _first_look(self, calls: Calls, entry: Entry, adopt: Adopt | None) -> tuple[Entry, Seen]:
        """The entry to go on from, which may have become an adoption, and what the provider has for it."""
        taking = entry
        if adopt and not (entry.id and entry.origin != "adopting"):
            taking = replace(entry, origin="adopting", id=adopt.id)
        elif entry.origin == "observed":
            taking = replace(entry, origin="adopting")
        seen = await calls.find(taking)
        marked = [found for found in shown(seen) if found.marker == entry.marker]
        if not (marked or taking.id or taking.attempt) and (earlier := await self._search(calls, entry)):
            return earlier, await calls.find(earlier)
        # What a lost create made is not adopted, or it would never be made again.
        return entry if entry.origin == "created" and entry.pending and marked else taking, seen

    async def _search(self, calls: Calls, entry: Entry) -> Entry | None:
        """Without a ledger, the resource may carry the marker of a former name or of a later generation."""
        for name in self.entries.renamed.get(entry.slot, ()):
            former = await self.entries.with_new_marker(replace(entry, place=name))
            if any(found.marker == former.marker for found in shown(await calls.find(former))):
                return former
        transaction = self._scope.transaction
        if (
            self._scope.memory.history != "new"
            or transaction.ledger.lost
            or transaction.ledger.entry(entry.slot)
        ):
            return await calls.find_later_generation(entry)
        return None

    async def _use(
        self, calls: Calls, entry: Entry, found: Found, request: Request, situation: Situation
    ) -> Entry:
        scope = self._scope
        _show(request, found)
        entry = self.entries.put(attempts.flagged(entry, deleted=False))
        if scope.transaction.can_wait_for_status:
            self.unstored.append(entry.slot)
        else:
            scope.memory.effects.forget_requests(entry.slot)
        await scope.commit(ids_can_wait=True)
        if entry.next_marker:
            note = (
                f"{entry.slot}: {found.id} still shows the marker of the installation that it was taken from"
            )
            scope.event("MarkerKept", note)
        if entry.attempt and decisions.in_window(entry, situation):
            # Early reads may not show everything, so look again soon, and once more after the window.
            age = (situation.now - entry.attempt.at).total_seconds() / scope.services.settings.time_scale
            if entry.pending or (implements(calls.driver.update) and age < SOON / 2):
                self.recheck(SOON)
            elif implements(calls.driver.update):
                # The schedule may take a tenth off.
                self.recheck((situation.window / scope.services.settings.time_scale - age) / 0.9)
        return entry

    async def _update(self, calls: Calls, entry: Entry, found: Found, request: Request) -> bool:
        scope = self._scope
        changed = await calls.update(entry, request.want, found)
        earlier = scope.memory.effects.updates.pop(entry.slot, None)
        if changed:
            updates = count_update(earlier, scope.obj.metadata.generation, found.resource)
            scope.memory.effects.updates[entry.slot] = updates
            what = changed if isinstance(changed, str) else f"the update of driver {calls.driver.name}"
            wait = not_converging(entry.slot, what, updates, calls.driver.recheck_every)
            self.unsettled = self.unsettled or wait
            # The next read may not show the change yet, so a later reconcile has to confirm it.
            self.recheck(SOON)
        return bool(changed)

    def _situation(self, calls: Calls, entry: Entry, request: Request) -> Situation:
        situation, adopt = situation_of(self._scope, self.entries, calls, entry, wanted=True), request.adopt
        may_create = request.create and (
            not adopt or adopt.or_create or entry.origin in ("created", "inherited")
        )
        if not adopt or adopt.id not in (None, entry.id):
            return msgspec.structs.replace(situation, may_create=may_create)
        # Once adopted, never taken back from a later adopter: two objects would fight over it.
        may_take = "anything" if entry.origin == "adopting" else "unmarked"
        return msgspec.structs.replace(situation, may_create=may_create, may_take=may_take)

    def _calls(self, driver: AnyDriver, site: Model) -> Calls:
        calls: Calls = self._scope.services.calls(
            self._scope, driver, site, on_wait=self._driver_waits.append
        )
        return calls

    def recheck(self, seconds: float) -> None:
        self.recheck_in = seconds if self.recheck_in is None else min(self.recheck_in, seconds)


def held_elsewhere(scope: Scope) -> Wait:
    holder = scope.transaction.ledger.holder
    installation = holder.installation if holder else ""
    return Wait(
        "HeldElsewhere",
        "this is a copy of an object in another cluster, so its external resources are only read and "
        "deleting it releases none. If that cluster is gone for good, "
        f"annotate this with {TAKE_OVER}={installation}",
        seconds=600,
    )


def warn_of_loss(scope: Scope) -> None:
    note = (
        f"{LEDGER} seems to have been removed or replaced while no controller ran, so the object may have "
        "forgotten a resource; `tenure sweep` lists what no ledger names"
    )
    log.warning(note, object=str(scope.obj.ref))
    scope.event("LedgerLost", note)


def _show(request: Request, found: Found) -> None:
    if request.on_seen:
        request.on_seen(found.id, found.resource)
