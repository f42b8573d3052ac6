"""The external resources of one reconcile.

`ctx.external` leads to `Externals.ensure`, teardown to `Externals.release`, and an `inherit` hook to
`Externals.inherit`. Each prepares the slot's entry and hands it to `loop.py`.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from tenure.kube.model.base import Model
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Handle, Inherited
from tenure.lifecycle.declare.sites import checked_site
from tenure.lifecycle.external import audit, decisions, drift, holders, listed, warrants
from tenure.lifecycle.external.calls import Calls, can_update
from tenure.lifecycle.external.effects import Found
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.external.loop import Loop, Task
from tenure.lifecycle.external.updates import SOON, count_update, not_converging
from tenure.lifecycle.ledger.custody import TAKE_OVER
from tenure.lifecycle.ledger.format import Entry, Policy
from tenure.lifecycle.ledger.states import Adopting, Bound, Observed, Remarking, Vacant
from tenure.lifecycle.ledger.tombstones import Why
from tenure.lifecycle.outcomes import Missing, ProviderWait, Wait
from tenure.lifecycle.state.memory import Lookup
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Stale

R = TypeVar("R")


class Externals:
    def __init__(self, scope: Scope) -> None:
        self.entries = Entries(scope)
        self.recheck_in: float | None = None
        """Seconds after which some resource should be looked at again."""
        self.last_look_in: float | None = None
        """Seconds after which every create's window has ended, if one is still open."""
        self.unsettled: Wait | None = None
        """Why the object is not ready although every resource could be used."""
        self.used: list[str] = []
        """The slots whose resources the function has been given."""
        self.drift: list[str] = []
        """With `tenure.dev/drift=report`: what would have been changed."""
        self.lookups: list[Lookup] = []
        """The resources that a listing can show from now on."""
        self.all_listable = True
        """Whether a listing can show all that the function has been told by providers."""
        self.used_listing = False
        self._scope = scope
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
        self.all_listable = False
        return await self._calls(self.entries.driver(driver), site).unrecorded(verb, purpose, call)

    async def ensure(
        self, slot: str, driver: AnyDriver, site: Model, policy: Policy, task: Task, children: Sequence[str]
    ) -> Any:
        """Returns the slot's resource: as it is for the aim `read`, and otherwise marked and updated.

        `children` are those that the function has asked for so far.
        """
        scope, entries = self._scope, self.entries
        entry = await entries.open(slot, driver, site, policy, children)
        self.recheck(driver.recheck_every)
        if entry.id and task.on_seen:
            task.on_seen(entry.id, None)
        is_new = scope.transaction.ledger.entry(entry.slot) is None
        state = entry.state
        unclaimed = (isinstance(state, Vacant) and state.previous) or (
            isinstance(state, Adopting) and not state.attempt
        )
        reports = task.aim == "read" and policy != "observe" and not scope.transaction.is_copy
        if (policy == "observe" or (reports and task.adopt)) and (is_new or unclaimed):
            entry = entry.with_state(Observed())
        elif is_new and scope.transaction.is_copy:
            raise held_elsewhere(scope)
        elif is_new and scope.memory.history == "ready" and not (task.adopt or reports):
            # The object was ready, so its resource probably exists. The finalizer must not wait for `find`.
            await entries.note_loss()
            await entries.commit(entry)
        calls = self._calls(driver, site)
        if scope.listing and task.aim == "have" and (shown := self._from_listing(calls, entry, site, task)):
            return shown.resource
        async with calls.permit(), calls.claiming(entry):
            loop = Loop(scope, entries, calls, await calls.check_account(entry), task)
            try:
                found = self._take(loop, await loop.run(), task, record=task.aim == "have" or not is_new)
            except Missing:
                if not reports:
                    raise
                raise self.drifted(f"{slot}: {entry.id or 'the resource'} does not exist") from None
            if reports and is_new and isinstance(loop.entry.state, Vacant):
                # Found by its marker. Without an entry, the resource would count as leaked.
                await entries.note_loss()
                entries.put(loop.entry.with_state(Bound(id=found.id, origin="recognised")))
            if reports:
                self._note_drift(calls, loop.entry, task.want, found)
            if task.aim == "have":
                found = await self._updated(calls, loop, found, task)
        if task.aim == "have":
            self._plan_next_look(calls, loop.entry, soon=loop.look_again)
        self._note_lookup(driver, loop.entry, site, found, task)
        return found.resource

    def confirm_unlisted(self) -> None:
        """Before a change that may rest on what a listing has shown. The next reconcile looks itself."""
        if self.used_listing:
            raise Stale("the provider was only listed")

    def drifted(self, *findings: str) -> Wait:
        seconds = self.recheck_in and self.recheck_in * self._scope.services.settings.time_scale
        return drift.reported([*self.drift, *findings], seconds)

    async def read(self, entry: Entry) -> Any:
        """The entry's resource as it is. Nothing is recorded."""
        _, found = await self._run(entry, Task(aim="read"))
        return found and found.resource

    async def release(
        self, entry: Entry, case: warrants.Case, why: Why = "retained", because: str = "as asked"
    ) -> warrants.Condition | None:
        """Deletes or retains the resource and drops its entry. Returns the condition that forbids both.

        Retaining a recorded resource takes no call to the provider, and so no credentials.
        """
        verdict = warrants.judge_recorded(case, entry)
        if isinstance(verdict, str) and verdict not in ("policy", "made"):
            return verdict
        if not entry.may_hold:
            self.entries.drop(entry)
        elif isinstance(verdict, str):
            await self._scope.dependencies.retain(entry.marker)
            await self.entries.let_go(entry, why, because if verdict == "policy" else warrants.NOT_MADE)
        else:
            await self._run(entry, Task(aim="remove", case=case))
        return None

    async def inherit(self, legacy: Inherited) -> None:
        """Marks what another controller made, and then records it. After a crash the hook runs again."""
        driver = self.entries.driver(legacy.driver)
        entry = await self.entries.new(legacy.slot, driver, checked_site(driver, legacy.site), legacy.policy)
        state = Bound(id=legacy.id, origin="inherited") if legacy.id else Vacant(origin="inherited")
        entry = entry.with_state(Observed(id=legacy.id) if legacy.policy == "observe" else state)
        if legacy.policy == "delete" or (legacy.policy == "retain" and not self._scope.obj.deleting):
            entry, _ = await self._run(entry, Task(aim="inherit"))
        self.entries.put_last(entry)

    def recheck(self, seconds: float) -> None:
        self.recheck_in = seconds if self.recheck_in is None else min(self.recheck_in, seconds)

    async def _run(self, entry: Entry, task: Task) -> tuple[Entry, Found | None]:
        calls = self._calls(*self.entries.recorded(entry))
        async with calls.permit():
            loop = Loop(self._scope, self.entries, calls, await calls.check_account(entry), task)
            found = await loop.run()
        return loop.entry, found

    def _from_listing(self, calls: Calls, entry: Entry, site: Model, task: Task) -> Found | None:
        """The resource, if a listing has just shown it and nothing is to be done about it."""
        scope, driver, stored = self._scope, calls.driver, self._scope.transaction.stored.entry(entry.slot)
        if entry != stored or not listed.can_be_listed(scope.services, driver, entry, scope.services.now()):
            return None
        if task.adopt and not (task.adopt.or_create or task.adopt.id in (None, entry.id)):
            return None
        lookup = listed.lookup_for(driver, entry, site, scope.obj.namespace)
        found = listed.answer_for(scope, driver, lookup)
        if found is None or (can_update(driver) and calls.differences(entry, task.want, found) != []):
            return None
        # The update, if there was one, is confirmed.
        scope.memory.effects.fixes.pop(entry.slot, None)
        scope.memory.effects.updates.pop(entry.slot, None)
        self._plan_next_look(calls, entry, soon=False)
        self.used_listing = True
        self.used.append(entry.slot)
        self.lookups.append(lookup._replace(seen=listed.fingerprint(found)))
        if task.on_seen:
            task.on_seen(found.id, found.resource)
        return found

    def _note_lookup(self, driver: AnyDriver, entry: Entry, site: Model, found: Found, task: Task) -> None:
        services = self._scope.services
        if task.aim == "have" and listed.can_be_listed(services, driver, entry, services.now()):
            lookup = listed.lookup_for(driver, entry, site, self._scope.obj.namespace)
            # After an update, only a reconcile can tell whether the provider has what is wanted.
            settled = entry.slot not in self._scope.memory.effects.updates
            self.lookups.append(lookup._replace(seen=listed.fingerprint(found)) if settled else lookup)
        else:
            self.all_listable = False

    def _take(self, loop: Loop, found: Found | None, task: Task, *, record: bool) -> Found:
        """Enters the resource. The entry is stored before the next effect, or when the reconcile ends."""
        assert found
        if record or task.adopt:
            self.entries.put(loop.entry)
        self.used.append(loop.entry.slot)
        if task.on_seen:
            task.on_seen(found.id, found.resource)
        return found

    def _note_drift(self, calls: Calls, entry: Entry, want: object, found: Found) -> None:
        # An update would put our marker on a resource that is only read, but that is no drift.
        stated = calls.differences(entry, want, found) if can_update(calls.driver) else []
        if stated is None:
            self.drift.append(f"{entry.slot}: driver {calls.driver.name} cannot say what differs")
        elif differences := [each for each in stated if not drift.is_bookkeeping(each)]:
            self.drift.append(
                f"{entry.slot} ({found.id}) differs in {audit.listed(self._scope, differences)}"
            )

    def _plan_next_look(self, calls: Calls, entry: Entry, *, soon: bool) -> None:
        now, scale = self._scope.services.now(), self._scope.services.settings.time_scale
        if isinstance(entry.state, Remarking):
            note = (
                f"{entry.slot}: {entry.id} still shows the marker of the installation that it was taken from"
            )
            self._scope.event("MarkerKept", note)
        if soon:
            self.recheck(SOON)
        if entry.attempt and decisions.in_window(entry, calls.window, now):
            # Early reads may not show everything, so look again soon, and once more after the window.
            age = (now - entry.attempt.at).total_seconds() / scale
            after_window = (calls.window / scale - age) / 0.9  # The schedule may take a tenth off.
            if entry.pending or (can_update(calls.driver) and age < SOON / 2):
                self.recheck(SOON)
                self.last_look_in = max(self.last_look_in or 0, after_window)
            elif can_update(calls.driver):
                self.recheck(after_window)

    async def _updated(self, calls: Calls, loop: Loop, found: Found, task: Task) -> Found:
        """Fixes what differs, and returns the resource as it is afterwards."""
        scope, slot = self._scope, loop.entry.slot
        changed: bool | str = False
        stuck: Wait | None = None
        if calls.may_update(loop.entry, task.want, found):
            await holders.check_not_taken(scope, calls.driver, loop.entry)
            await scope.commit()
            changed, stuck = await calls.update(loop.entry, task.want, found)
        else:
            scope.memory.effects.fixes.pop(slot, None)
        self.unsettled = self.unsettled or stuck
        earlier = scope.memory.effects.updates.pop(slot, None)
        if not changed:
            return found
        updates = count_update(earlier, scope.obj.metadata.generation, found.resource)
        scope.memory.effects.updates[slot] = updates
        what = changed if isinstance(changed, str) else f"the update of driver {calls.driver.name}"
        self.unsettled = self.unsettled or not_converging(slot, what, updates, calls.driver.recheck_every)
        # The next read may not show the change yet, so a later reconcile has to confirm it.
        self.recheck(SOON)
        try:
            return self._take(loop, await loop.run(), task, record=True)
        except ProviderWait as busy:
            # A repeated fix is the reason why the resource is busy, so the status names the fix.
            raise stuck or busy from None

    def _calls(self, driver: AnyDriver, site: Model) -> Calls:
        scope = self._scope
        calls: Calls = scope.services.calls(scope, driver, site, on_wait=self._driver_waits.append)
        return calls


def held_elsewhere(scope: Scope) -> Wait:
    holder = scope.transaction.ledger.holder
    return Wait(
        "HeldElsewhere",
        "this is a copy of an object in another cluster, so its external resources are only read and "
        "deleting it releases none. If that cluster is gone for good, "
        f"annotate this with {TAKE_OVER}={holder.cluster or holder.installation}",
        seconds=600,
    )
