"""The calls to one driver at one site: their handles, deadlines and windows, and the account check."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import dataclasses
import functools
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Generic, ParamSpec, TypeVar

from tenure.kube.errors import TenureError
from tenure.kube.http.errors import throttling_behind
from tenure.kube.model.base import Model, replace
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Ref, Resource, kind_of
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import (
    Absent,
    Busy,
    Difference,
    Driver,
    Fix,
    Present,
    Refused,
    SecretRef,
    SharedSecretRef,
    Throttled,
    Unmarked,
)
from tenure.lifecycle.declare.sites import locate_secret
from tenure.lifecycle.external import audit, drift, fixes, warrants
from tenure.lifecycle.external.effects import Found, Seen, shown
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.instructions import instructions_in
from tenure.lifecycle.ledger.states import Adopting, Held, Observed, Remarking, Vacant
from tenure.lifecycle.outcomes import Failure, Wait
from tenure.lifecycle.state import direct
from tenure.lifecycle.state.backends import Backend, Permit
from tenure.lifecycle.state.memory import Lookup
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Stale
from tenure.runtime.index import Index

S = TypeVar("S", bound=Model)
R = TypeVar("R")
K = TypeVar("K", bound=Resource)
P = ParamSpec("P")

_SHORTEST_SCALED_TIMEOUT = 5.0
_OPTIONAL = frozenset([Driver.account, Driver.find_many, Driver.fixes, Driver.update, Driver.mark])


@dataclasses.dataclass(slots=True)
class _Handle(Generic[S]):
    site: S
    marker: str
    id: str | None
    token: str
    owner: Ref
    deleting: bool
    _scope: Scope = dataclasses.field(repr=False)
    _calls: Calls = dataclasses.field(repr=False)

    async def secret(self, ref: SecretRef | SharedSecretRef, *, via: Resource | None = None) -> Secret:
        scope, where = self._scope, locate_secret(ref, via, self.owner.namespace)
        secret = await self.need(Secret, where.name, namespace=where.namespace)
        if via and isinstance(ref, SharedSecretRef) and not self.deleting:
            scope.use(via, status=False)
            scope.use(secret)
        return secret

    async def get(
        self, model: type[K], name: str, *, namespace: str | None = None, live: bool = False
    ) -> K | None:
        # In a listing, the handles of many objects share one scope.
        kind, where = kind_of(model), self.owner.namespace if namespace is None else namespace
        if live:
            await self._scope.reads.store(kind, where)
            await self._scope.services.cache.read(kind, where if kind.namespaced else "", name)
        return await self._scope.reads.get(model, name, where)

    async def need(
        self, model: type[K], name: str, *, namespace: str | None = None, reason: str = "DependencyMissing"
    ) -> K:
        where = self.owner.namespace if namespace is None else namespace
        try:
            return await self._scope.reads.need(model, name, where, reason=reason)
        except Wait as wait:
            wait.seconds = wait.seconds or 60  # A watch ends this wait, so the provider is not polled.
            raise

    async def list(self, source: type[K] | Index[K], key: Hashable = None) -> Sequence[K]:
        namespace = key.namespace if isinstance(key, Ref) else self.owner.namespace
        return await self._scope.reads.readable(source, key, None, namespace)

    async def patch(self, other: K, changes: Mapping[str, Any]) -> K:
        return await direct.patch(self._scope, other, changes)

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str | int] | None = None,
        kubeconfig: str | None = None,
    ) -> Any:
        return await direct.send(self._scope, method.upper(), path, body, params, None, kubeconfig)

    async def blocking(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        return await self._calls.in_thread(functools.partial(function, *args, **kwargs))


def implements(method: Callable[..., object]) -> bool:
    """Whether the driver has this optional method of its own."""
    return getattr(method, "__func__", None) not in _OPTIONAL


def can_update(driver: AnyDriver) -> bool:
    return implements(driver.fixes) or implements(driver.update)


def timing_of(driver: AnyDriver, scale: float) -> tuple[float, float, float]:
    """A call's timeout, how much later than recorded a request may leave, and the settle window."""
    timeout = max(driver.timeout * scale, min(driver.timeout, _SHORTEST_SCALED_TIMEOUT))
    settles = driver.identity.settles_within * scale
    leeway = max(settles / 4, 5 * scale, 0.5)
    return timeout, leeway, settles + leeway


def _was_adopted(entry: Entry, found: Found) -> bool:
    """An `Unmarked` resource is recorded as adopted before its `mark`, which sends nothing."""
    return isinstance(entry.state, Held) and entry.state.origin == "adopted" and found.marker is None


class Calls:
    def __init__(
        self, scope: Scope, driver: AnyDriver, site: Model, *, on_wait: Callable[[Wait], None]
    ) -> None:
        self.driver = driver
        self.timeout, self.leeway, self.window = timing_of(driver, scope.services.settings.time_scale)
        self.threads: list[concurrent.futures.Future[Any]] = []
        """Those that the calls have started. A thread runs on after its call has timed out."""
        self._on_wait = on_wait
        self._scope = scope
        self._site = site
        self._place = driver.backend(site)

    @functools.cached_property
    def _backend(self) -> Backend:
        return self._scope.services.backends.get((self.driver.name, self._place), self.driver.concurrency)

    def permit(self) -> Permit:
        """Hold it around the calls, and begin them with `check_account`."""
        return Permit(self._backend, self.timeout, self._scope.services.aside)

    async def in_thread(self, function: Callable[[], R]) -> R:
        thread = await self._backend.threads.start(function)
        self.threads.append(thread)
        return await asyncio.wrap_future(thread)

    def claiming(self, entry: Entry) -> contextlib.AbstractAsyncContextManager[object]:
        needed = isinstance(self.driver.identity, Unmarked) and not entry.id
        return self._backend.claiming if needed else contextlib.nullcontext()

    async def check_account(self, entry: Entry) -> Entry:
        """The entry with its account, which must be the one recorded."""
        ask = self.driver.account
        account = await self._call("account", entry, ask) if implements(ask) else None
        if account == entry.account:
            return entry
        if entry.account is not None:
            raise Failure(
                "AccountChanged",
                f"{entry.slot} is in account {entry.account}, but the credentials now lead to {account}; "
                "put the earlier credentials back",
            )
        return replace(entry, account=account)

    async def find(self, entry: Entry) -> Seen:
        """Everything that may be the entry's resource. That takes a second `find` in two cases."""
        state = entry.state
        if isinstance(self.driver.identity, Unmarked):
            return await self._find(entry)
        if entry.carried:
            return await self._find_carried(entry)
        if isinstance(state, Remarking):
            seen = await self._find(replace(entry, marker=state.marker))
            if any((found.id, found.marker) == (state.id, state.marker) for found in shown(seen)):
                return seen
        seen = await self._find(entry)
        if isinstance(seen, Busy):
            return seen
        if isinstance(state, Remarking):
            # The new marker does not find the resource, as when its name was derived from the old marker.
            # The entry must then keep the old marker, even if the resource now carries the new one.
            return [
                dataclasses.replace(f, marker=entry.marker) if f.marker == state.marker else f for f in seen
            ]
        if entry.id and entry.may_hold and seen and all(found.marker != entry.marker for found in seen):
            # The recorded ID may have been edited.
            marked = await self._find(entry.with_state(Vacant(attempt=entry.attempt)))
            return [*seen, *(found for found in shown(marked) if found.marker == entry.marker)]
        return seen

    async def find_many(self, asked: Sequence[tuple[Ref, Lookup]]) -> list[Found]:
        """For lookups of one group, each with its object."""
        _, first = asked[0]
        state, shared = Observed(), (self._scope, self)
        entry = Entry(
            slot="",
            driver=first.driver,
            site={},
            marker="",
            policy="observe",
            state=state,
            account=first.account,
        )
        ats = [_Handle(each.site, each.marker, each.id, "", owner, False, *shared) for owner, each in asked]

        async def listed(_: object) -> list[Found]:
            ids = {each.id for _, each in asked}
            return [found for found in await self.driver.find_many(ats) if found.id in ids]

        async with self.permit():
            if await self.check_account(entry) != entry:
                return []
            return await self._call("find_many", entry, listed, "list resources")

    async def create(self, entry: Entry, want: object) -> tuple[str, Found | None]:
        """The ID, and the resource if the reply showed it."""
        made = await self._call("create", entry, lambda at: self.driver.create(at, want))
        id, found = (made.id, made) if isinstance(made, Present) else (made, None)
        if not id or not isinstance(id, str):
            raise TypeError(
                f"{self.driver.name}.create must return the new resource's ID as a string, or Present(...)"
            )
        if found and entry.carried and found.marker == entry.carried:
            found = dataclasses.replace(found, marker=entry.marker)
        audit.record(self._scope, "Created", slot=entry.slot, driver=self.driver.name, id=id)
        return id, found

    async def is_marked(self, entry: Entry) -> bool:
        """After a rename: whether the resource can do without the former object's marker."""
        if isinstance(self.driver.identity, Unmarked):
            return True
        seen = await self._find(replace(entry, carried=None))
        return any((found.id, found.marker) == (entry.id, entry.marker) for found in shown(seen))

    def differences(self, entry: Entry, want: object, found: Found) -> list[Difference] | None:
        """What an update would change, without the fields that the object ignores. None is "cannot tell"."""
        stated = self._all_differences(entry, want, found)
        return stated and [each for each in stated if not drift.is_ignored(each, self._ignored)]

    def may_update(self, entry: Entry, want: object, found: Found) -> bool:
        return can_update(self.driver) and self.differences(entry, want, found) != []

    async def update(self, entry: Entry, want: object, found: Found) -> tuple[bool | str, Wait | None]:
        """What has changed, as `Driver.update` says it, and the wait for a fix that does not converge."""
        scope, driver = self._scope, self.driver
        want = self._sparing_ignored(entry, want, found)
        about = {"slot": entry.slot, "driver": driver.name, "id": found.id}
        if not implements(driver.fixes):
            stated = drift.heeded(entry.slot, self._all_differences(entry, want, found) or (), self._ignored)

            def send(at: _Handle[Any]) -> Awaitable[bool | str]:
                return audit.updating(scope, lambda: driver.update(at, want, found.resource), stated, about)

            return await self._call("update", entry, send), None

        def audited(at: _Handle[Any]) -> Iterator[Fix]:
            for fix in driver.fixes(at, want, found.resource):
                if drift.heeded(entry.slot, fix.differences, self._ignored):
                    yield audit.of_fix(scope, fix, about)

        sender = fixes.Sender(
            entry.slot,
            scope.memory.effects.fixes.setdefault(entry.slot, {}),
            (found.id, scope.obj.metadata.generation),
            driver,
            scope.services.settings.time_scale,
        )
        return await self._call("update", entry, lambda at: sender.send(audited(at)))

    async def mark(self, entry: Entry, found: Found) -> None:
        if not isinstance(self.driver.identity, Unmarked):
            await self._call("mark", entry, lambda at: self.driver.mark(at, found.resource))
        deed = "Adopted" if isinstance(entry.state, Adopting) or _was_adopted(entry, found) else "Marked"
        about = {"slot": entry.slot, "driver": self.driver.name, "id": found.id}
        audit.record(self._scope, deed, **about, marker=entry.carried or entry.marker)

    async def delete(self, entry: Entry, found: Found, warrant: warrants.Warrant) -> None:
        entry = entry.naming(found.id)
        await self._call("delete", entry, lambda at: warrants.delete(self.driver, at, found, warrant))
        about = {"slot": entry.slot, "driver": self.driver.name, "id": found.id}
        audit.record(self._scope, "Deleted", **about, warrant=warrant.occasion)

    async def unrecorded(self, verb: str, purpose: str, call: Callable[[_Handle[Any]], Awaitable[R]]) -> R:
        """A call that is about no entry, so its handle has no marker and no ID."""
        blank = Entry(
            slot="", driver=self.driver.name, site={}, marker="", policy="observe", state=Observed()
        )
        async with self.permit():
            return await self._call(verb, blank, call, purpose)

    @property
    def _ignored(self) -> Sequence[str]:
        return instructions_in(self._scope.obj.metadata).ignored

    def _all_differences(self, entry: Entry, want: object, found: Found) -> list[Difference] | None:
        if implements(self.driver.fixes):
            return fixes.differences_of(self.driver.fixes(self._handle(entry), want, found.resource))
        stated = self.driver.differences(self._handle(entry), want, found.resource)
        return None if stated is None else list(stated)

    def _sparing_ignored(self, entry: Entry, want: object, found: Found) -> object:
        if not self._ignored:
            return want
        stated = self._all_differences(entry, want, found)
        if stated is None:
            raise drift.cannot_tell(entry.slot, self.driver.name)
        return drift.with_actual_values(want, (d for d in stated if drift.is_ignored(d, self._ignored)))

    async def _find_carried(self, entry: Entry) -> Seen:
        """After a rename: what the former marker finds, as if it had the entry's own."""

        def as_ours(found: Found) -> Found:
            return dataclasses.replace(found, marker=entry.marker) if found.marker == entry.carried else found

        seen = await self._find(entry)
        if isinstance(seen, Busy):
            return Busy(seen.why, seen.found and as_ours(seen.found))
        if entry.id and all(found.id != entry.id for found in seen):
            # The resource may have been marked just before a crash.
            marked = await self._find(replace(entry, carried=None))
            if any(found.id == entry.id for found in shown(marked)):
                return marked
        return [as_ours(found) for found in seen]

    async def _find(self, entry: Entry) -> Seen:
        seen = await self._call("find", entry, self.driver.find)
        if isinstance(seen, Absent):
            return ()
        if isinstance(seen, Present):
            return (seen,)
        if isinstance(seen, Busy) or (
            isinstance(seen, list | tuple) and all(isinstance(f, Present) for f in seen)
        ):
            return seen
        raise TypeError(
            f"{self.driver.name}.find returned {type(seen).__name__}, which is no verdict; "
            "return Present(...), a list of them, Busy(...) or Absent()"
        )

    def _handle(self, entry: Entry) -> _Handle[Any]:
        token, owner = entry.attempt.token if entry.attempt else "", self._scope.obj
        about = entry.carried or entry.marker, entry.id, token, owner.ref, owner.deleting
        return _Handle(self._site, *about, self._scope, self)

    async def _call(
        self, verb: str, entry: Entry, call: Callable[[_Handle[Any]], Awaitable[R]], purpose: str = ""
    ) -> R:
        """`verb` labels the metrics. `purpose` may hold names and IDs, so only errors show it."""
        scope, backends, at = self._scope, self._scope.services.backends, self._handle(entry)
        scope.services.check_lease()
        limit = self.driver.name, self._place, entry.account
        backends.check_throttle(limit)
        deadline, began, result = asyncio.timeout(self.timeout), time.monotonic(), "error"
        try:
            async with deadline:
                answer = await call(at)
            result = "success"
            return answer
        except Throttled as throttled:
            result = "wait"
            raise backends.throttle(limit, throttled) from None
        except Wait as wait:
            self._on_wait(wait)
            result = "wait"
            raise
        except Exception as error:
            if told := throttling_behind(error):
                paused = backends.throttle(limit, Throttled(str(told), seconds=told.retry_after))
                # `Throttled` says that the call did nothing, and an earlier request of it may have.
                if verb not in ("create", "mark") or isinstance(error, Refused):
                    result = "wait"
                    raise paused from None
            if isinstance(error, Failure | Stale):
                raise
            doing = {"account": "log in for", "find": "look up"}.get(verb, purpose or verb)
            what = f"cannot {doing} {entry.slot}".rstrip() + (f" ({entry.id})" if entry.id else "")
            if deadline.expired():
                result = "timeout"
                raise TenureError(f"{what}: no answer within {self.timeout:g} s") from None
            raise TenureError(what) from error
        finally:
            backends.calls[self.driver.name, verb, result] += 1
            backends.call_times[self.driver.name, verb].observe(time.monotonic() - began)
