"""The external resources of the object in a reconcile. `steps` decides; this module acts and records."""

from __future__ import annotations

import secrets
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

import msgspec

from tenure.kube.model.base import Model, replace
from tenure.lifecycle.declare.controller import OWN_FINALIZER_PREFIX, AnyDriver
from tenure.lifecycle.declare.driver import Adopt, Busy, Handle, Inherited, Refused
from tenure.lifecycle.external import decisions
from tenure.lifecycle.external.calls import Calls
from tenure.lifecycle.external.decisions import Found, Situation
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.ledger.format import LEDGER, Attempt, Entry, Policy
from tenure.lifecycle.ledger.tombstones import Why, write_tombstone
from tenure.lifecycle.outcomes import Failure, ProviderWait, Wait
from tenure.lifecycle.state.memory import Reply
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.logs import log

R = TypeVar("R")

_SOON = 5.0
_RECORDINGS, _FURTHEST_AHEAD = 3, timedelta(seconds=60)


class Request(msgspec.Struct, frozen=True, kw_only=True):
    """The arguments of `ctx.external`."""

    slot: str
    driver: type[AnyDriver]
    site: Model
    want: object
    policy: Policy
    adopt: Adopt | None
    create: bool
    on_seen: Callable[[str, Any], None] | None
    after: tuple[str, ...]


class Externals:
    def __init__(self, scope: Scope) -> None:
        self.entries = Entries(scope)
        self.recheck_in: float | None = None
        """Seconds after which some resource should be looked at again."""
        self._scope = scope
        self._driver_waits: list[Wait] = []

    def is_provider_wait(self, error: Exception | None) -> bool:
        from_driver = isinstance(error, Wait) and error.seconds is None and error in self._driver_waits
        return from_driver or isinstance(error, ProviderWait)

    async def consult(
        self, purpose: str, driver: type[AnyDriver], site: Model, call: Callable[[Handle[Any]], Awaitable[R]]
    ) -> R:
        return await self._calls(self.entries.driver(driver), site).unrecorded(purpose, call)

    async def ensure(self, request: Request) -> Any:
        driver = self.entries.driver(request.driver)
        entry = await self.entries.open(request.slot, driver, request.site, request.policy, request.after)
        self._recheck(driver.recheck_every)
        if entry.id and request.on_seen:
            request.on_seen(entry.id, None)
        calls = self._calls(driver, request.site)
        async with calls.permit():
            entry = await calls.check_account(entry)
            if request.policy == "observe":
                return await self._observe(calls, entry, request)
            return await self._converge(calls, entry, request)

    async def release(self, entry: Entry, policy: Policy | None) -> None:
        """Tears the entry down and takes it out of the ledger, or raises what is in the way."""
        if entry.origin == "observed":
            self.entries.drop(entry)
        elif entry.policy == "observe" or (policy or entry.policy) != "delete":
            await self._let_go(entry, "retained")
        else:
            calls = self._calls(*self.entries.recorded(entry))
            async with calls.permit():
                await calls.check_account(entry)
                await self._tear_down(calls, entry)

    async def inherit(self, legacy: Inherited) -> None:
        """Marks what another controller made, then enters it. Until then the hook is the record."""
        driver = self.entries.driver(legacy.driver)
        entry = replace(await self.entries.new(legacy.slot, driver, legacy.site, legacy.policy), id=legacy.id)
        entry = replace(entry, origin="observed" if legacy.policy == "observe" else "inherited")
        if legacy.policy == "observe" or (legacy.policy == "retain" and self._scope.obj.deleting):
            self.entries.put_last(entry)
            return
        calls = self._calls(driver, legacy.site)
        async with calls.permit():
            entry = await calls.check_account(entry)
            seen = await calls.find(entry)
            situation = self._situation(driver, entry, wanted=True, may_take="unmarked")
            match decisions.next_step(entry, seen, situation):
                case decisions.Mark(found):
                    await calls.mark(entry, found)
                    entry = replace(entry, id=found.id)
                case decisions.Record(found):
                    entry = replace(entry, id=found.id)
                case decisions.Hold() | decisions.Block("Ambiguous") as step:
                    raise _stop(entry, step)
        self.entries.put_last(entry)

    async def _observe(self, calls: Calls, entry: Entry, request: Request) -> Any:
        recorded = self._scope.transaction.ledger.entry(entry.slot) is not None
        if not recorded or entry.origin == "observed":
            entry = replace(entry, origin="observed", id=(request.adopt and request.adopt.id) or entry.id)
        seen = await calls.find(entry)
        if isinstance(seen, Busy):
            raise _stop(entry, decisions.Hold("Busy", seen.why))
        matches = [found for found in seen if entry.id in (None, found.id)]
        if len(matches) != 1:
            problem = "several resources match" if matches else f"{entry.id or 'the resource'} does not exist"
            raise _stop(entry, decisions.Block("Ambiguous" if matches else "NotFound", problem))
        if recorded or request.adopt:
            self.entries.put(replace(entry, id=matches[0].id) if entry.origin == "observed" else entry)
        _show(request, matches[0])
        return matches[0].resource

    async def _converge(self, calls: Calls, entry: Entry, request: Request) -> Any:
        scope, done = self._scope, set[type]()
        entry, seen = await _first_look(calls, entry, request.adopt)
        while True:
            situation = self._live_situation(calls.driver, entry, request)
            step = decisions.next_step(entry, seen, situation)
            if isinstance(step, decisions.Create | decisions.Mark) and type(step) in done:
                step = decisions.Hold("NotVisibleYet", "the provider does not show our last change yet")
            match step:
                case decisions.Create():
                    entry = self._after_loss(entry, situation)
                    entry, made = await self._create(calls, entry, situation, request)
                    # While another create is unaccounted for, only a search can show its double.
                    alone = made and made.marker == entry.marker and not entry.pending
                    seen = [made] if made and alone else await calls.find(entry)
                case decisions.Mark(found):
                    entry = await self.entries.commit(replace(entry, id=found.id))
                    await calls.mark(entry, found)
                    seen = await calls.find(entry)
                case decisions.Record(found):
                    entry = await self.entries.commit(decisions.with_id(entry, found.id, _now()))
                case decisions.Delete(extra):
                    await self.entries.commit(entry)
                    await calls.delete(entry, extra)
                    scope.event(
                        "DuplicateDeleted", f"{entry.slot}: deleted {extra.id}, a double of {entry.id}"
                    )
                    self._recheck(_SOON)
                    seen = [found for found in _present(seen) if found is not extra]
                case decisions.Use(found):
                    scope.memory.effects.replies.pop(entry.slot, None)
                    _show(request, found)
                    await self.entries.commit(entry)
                    if (
                        entry.pending
                        and entry.attempt
                        and (_now() - entry.attempt.at).total_seconds() < situation.window
                    ):
                        self._recheck(_SOON)
                    if decisions.Use in done or not await calls.update(entry, request.want, found):
                        return found.resource
                    # The next read may not show the change yet, so a later reconcile has to confirm it.
                    self._recheck(_SOON)
                    seen = await calls.find(entry)
                case decisions.Drop(left, then):
                    await self._drop(entry, left)
                    raise _stop(entry, then or decisions.Block("NotFound", "the resource does not exist"))
                case decisions.Hold() | decisions.Block():
                    if isinstance(seen, Busy) and seen.found and seen.found.marker == entry.marker:
                        _show(request, seen.found)
                    raise _stop(entry, step)
            done.add(type(step))

    def _after_loss(self, entry: Entry, situation: Situation) -> Entry:
        """The entry to create from. With the ledger lost, absence has to be doubted first."""
        ledger = self._scope.transaction.ledger
        if not ledger.lost or ledger.entry(entry.slot):
            return entry
        if not ledger.finalizer.startswith(OWN_FINALIZER_PREFIX):
            raise Failure(
                "LedgerMissing",
                f"the object has {ledger.finalizer} but had no {LEDGER}, so another controller may have made "
                f"{entry.slot}; adopt that, or remove the finalizer and the annotation to start afresh",
            )
        entry = replace(entry, attempt=Attempt(token=_token(), at=ledger.lost, pending=1))
        self.entries.put(entry)
        if isinstance(step := decisions.next_step(entry, (), situation), decisions.Hold | decisions.Block):
            raise _stop(entry, step)
        return entry

    async def _create(
        self, calls: Calls, entry: Entry, situation: Situation, request: Request
    ) -> tuple[Entry, Found | None]:
        opened, sent = decisions.before_create(entry, situation, _token()), situation.now
        try:
            for _ in range(_RECORDINGS):
                began = _now()
                await self.entries.commit(opened := decisions.sent_at(opened, sent))
                # Others count the window from the recorded time, so a request must not leave much later.
                if (_now() - sent).total_seconds() <= self._leeway(calls.driver):
                    break
                sent = _now() + min(2 * (_now() - began), _FURTHEST_AHEAD)
            else:
                raise Wait("ApiServerSlow", f"recording {entry.slot} took too long", seconds=0)
        except BaseException:
            self.entries.apply(
                opened, Reply(opened.attempt.at if opened.attempt else sent, None, entry.attempt)
            )
            raise
        try:
            id, made = await calls.create(opened, request.want)
        except Refused:
            self.entries.apply(opened, Reply(sent, None, entry.attempt))
            raise
        log.info("created", object=str(self._scope.obj.ref), slot=entry.slot, id=id)
        self.entries.apply(opened, Reply(sent, id, None))
        if request.on_seen:
            request.on_seen(id, None)
        await self._scope.commit()
        return self._scope.transaction.ledger.entry(entry.slot) or opened, made

    async def _tear_down(self, calls: Calls, entry: Entry) -> None:
        deleted = self._scope.memory.effects.deleted.setdefault(entry.slot, set())
        asked: set[str] = set()
        seen = await calls.find(entry)
        while True:
            match decisions.next_step(entry, seen, self._situation(calls.driver, entry, wanted=False)):
                case decisions.Record(found):
                    # What lingers after the delete can be found by the ID alone.
                    entry = await self.entries.commit(decisions.with_id(entry, found.id, _now()))
                case decisions.Delete(found) if found.id not in asked:
                    asked.add(found.id)
                    await calls.delete(entry, found)
                    deleted.add(found.id)
                    log.info("deleted", object=str(self._scope.obj.ref), slot=entry.slot, id=found.id)
                    seen = await calls.find(entry)
                case decisions.Delete(found):
                    raise _stop(entry, decisions.Hold("Deleting", f"waiting for {found.id} to go"))
                case decisions.Drop(left):
                    return await self._drop(entry, left)
                case decisions.Hold() | decisions.Block() as step:
                    raise _stop(entry, step)
                case step:
                    raise AssertionError(f"{step} during teardown")

    async def _drop(self, entry: Entry, left: Found | None) -> None:
        if left:
            await self._let_go(replace(entry, id=left.id), "unproven")
        else:
            self.entries.drop(entry)

    async def _let_go(self, entry: Entry, why: Why) -> None:
        scope = self._scope
        await write_tombstone(scope.services.cache.client, scope.obj.ref, entry, why)
        self.entries.drop(entry)
        because = "as asked" if why == "retained" else "because it does not carry our marker"
        note = f"{entry.slot}: {entry.id or 'the resource'} is left at the provider, {because}"
        log.info(note, object=str(scope.obj.ref), tombstone=entry.marker)
        scope.event("Retained" if why == "retained" else "NotOurs", note, warning=why != "retained")

    def _live_situation(self, driver: AnyDriver, entry: Entry, request: Request) -> Situation:
        adopt = request.adopt
        if adopt is None:
            return self._situation(driver, entry, wanted=True, may_create=request.create)
        may_create = request.create and (adopt.or_create or entry.origin in ("created", "inherited"))
        situation = self._situation(driver, entry, wanted=True, may_create=may_create)
        if adopt.id not in (None, entry.id):
            return situation
        # Once adopted, never taken back from a later adopter: two objects would fight over it.
        return msgspec.structs.replace(
            situation, may_take="anything" if entry.origin == "adopting" else "unmarked"
        )

    def _situation(
        self,
        driver: AnyDriver,
        entry: Entry,
        *,
        wanted: bool,
        may_create: bool = False,
        may_take: Any = "nothing",
    ) -> Situation:
        effects = self._scope.memory.effects
        reply = effects.replies.get(entry.slot)
        return Situation(
            identity=driver.identity,
            now=_now(),
            window=self._window(driver) + self._leeway(driver),
            wanted=wanted,
            may_create=may_create,
            # The provider's own answer to our create proves as much as a marker.
            may_take="unmarked" if reply and reply.id and reply.id == entry.id else may_take,
            deleted=frozenset(effects.deleted.get(entry.slot, ())),
        )

    def _calls(self, driver: AnyDriver, site: Model) -> Calls:
        return Calls(self._scope, driver, site, on_wait=self._driver_waits.append)

    def _recheck(self, seconds: float) -> None:
        self.recheck_in = seconds if self.recheck_in is None else min(self.recheck_in, seconds)

    def _window(self, driver: AnyDriver) -> float:
        return driver.identity.settles_within * self._scope.services.settings.time_scale

    def _leeway(self, driver: AnyDriver) -> float:
        scale = self._scope.services.settings.time_scale
        return max(self._window(driver) / 4, 5 * scale, 0.5)


async def _first_look(
    calls: Calls, entry: Entry, adopt: Adopt | None
) -> tuple[Entry, Sequence[Found] | Busy[Any]]:
    """The entry to go on from, which may have become an adoption, and what the provider has for it."""
    taking = entry
    if adopt and not (entry.id and entry.origin != "adopting"):
        taking = replace(entry, origin="adopting", id=adopt.id)
    elif entry.origin == "observed":
        taking = replace(entry, origin="adopting")
    seen = await calls.find(taking)
    matches = [seen.found] if isinstance(seen, Busy) else seen
    # What a lost create made is not adopted, or it would never be made again.
    made = (
        entry.origin == "created" and entry.pending and any(f and f.marker == entry.marker for f in matches)
    )
    return entry if made else taking, seen


def _stop(entry: Entry, step: decisions.Hold | decisions.Block) -> Exception:
    message = f"{entry.slot}: {step.message}"
    if isinstance(step, decisions.Block):
        return Failure(step.reason, message)
    return ProviderWait(step.reason, message)


def _show(request: Request, found: Found) -> None:
    if request.on_seen:
        request.on_seen(found.id, found.resource)


def _present(seen: Sequence[Found] | Busy[Any]) -> Sequence[Found]:
    return () if isinstance(seen, Busy) else seen


def _now() -> datetime:
    return datetime.now(UTC)


def _token() -> str:
    return secrets.token_hex(16)
