"""The `ctx` of a reconcile. `declare/context.py` documents its methods."""

from __future__ import annotations

import builtins
import contextlib
import functools
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeVar, cast

from tenure.kube.client.requests import request
from tenure.kube.model.base import Model
from tenure.kube.model.base import replace as changed
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Meta, OwnerReference, Resource, kind_of
from tenure.lifecycle.declare.context import Context, Ts, Wake
from tenure.lifecycle.declare.driver import Adopt, Difference, Driver, Handle
from tenure.lifecycle.declare.sites import checked_site
from tenure.lifecycle.external.loop import Task
from tenure.lifecycle.external.resources import Externals, held_elsewhere
from tenure.lifecycle.ledger.format import Policy
from tenure.lifecycle.ledger.states import Copied, Held, Observed, Origin
from tenure.lifecycle.outcomes import Failure, describe
from tenure.lifecycle.reconcile import once
from tenure.lifecycle.reconcile.allocating import allocate, holdings_of
from tenure.lifecycle.reconcile.children import Children
from tenure.lifecycle.reconcile.hooks import stated_policy
from tenure.lifecycle.state.current import Gone
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.allocation.intervals import Taken
from tenure.runtime.allocation.pools import Allocation
from tenure.runtime.cache import Stale
from tenure.runtime.index import Index
from tenure.runtime.logs import log

K = TypeVar("K", bound=Resource)
S = TypeVar("S", bound=Model)
W = TypeVar("W")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])


def _watched(method: F) -> F:
    """Notes a call that raises, or that is not awaited to its end, since the function may return anyway."""

    async def run(self: ReconcileContext, *arguments: Any, **options: Any) -> Any:
        try:
            return await method(self, *arguments, **options)
        except BaseException as error:
            self.errors.append(error)
            raise
        finally:
            self._unfinished.remove(method.__name__)

    @functools.wraps(method)
    def call(self: ReconcileContext, *arguments: Any, **options: Any) -> Any:
        if not self._may_act:
            return method(self, *arguments, **options)
        self._unfinished.append(method.__name__)
        return run(self, *arguments, **options)

    return cast(F, call)


class ReconcileContext(Context):
    def __init__(self, scope: Scope, children: Children, externals: Externals) -> None:
        self._scope = scope
        self._children = children
        self._externals = externals
        self._may_act = False
        self._unfinished: builtins.list[str] = []
        self.published: Model | Mapping[str, Any] | None = None
        self.errors: builtins.list[BaseException] = []
        """What the function's `ctx` calls raised, caught or not. With any, the reconcile is not clean."""
        self.dropped: set[str] = set()
        self.kept: set[str] = set()
        self.tasks: set[str] = set()
        self.steps: dict[str, Exception | None] = {}
        self.wake_time: datetime | None = None

    async def run_function(self) -> None:
        """Runs the controller's function, which alone may act."""
        # The cache has a Secret without its contents, which the function must not take for an empty one.
        obj = await self._scope.reads.whole(self._scope.obj)
        if obj is None or obj.metadata.uid != self._scope.obj.metadata.uid:
            raise Stale(f"{self._scope.obj.ref} has gone")
        self._may_act, left_out = True, len(self._scope.reads.left_out)
        try:
            status = await self._scope.services.controller.function(obj, self)
        finally:
            self._may_act = False
        if incomplete := self._scope.reads.incomplete_since(left_out):
            self.errors.append(incomplete)
        if self._unfinished:
            raise Failure(
                "NotAwaited", f"the function returned before ctx.{self._unfinished[0]} ended; await it"
            )
        if self.errors and (lost_race := next((e for e in self.errors if isinstance(e, Stale | Gone)), None)):
            raise lost_race
        if status is not None:
            self.published = status

    @_watched
    async def get(
        self, model: type[K], name: str, *, namespace: str | None = None, status: bool = True
    ) -> K | None:
        return await self._scope.reads.get(model, name, namespace, status=status)

    @_watched
    async def need(
        self,
        model: type[K],
        name: str,
        *,
        namespace: str | None = None,
        status: bool = True,
        reason: str = "DependencyMissing",
    ) -> K:
        return await self._scope.reads.need(model, name, namespace, status=status, reason=reason)

    @_watched
    async def owner(self, reference: OwnerReference) -> Meta | None:
        return await self._scope.reads.owner(reference)

    @_watched
    async def list(
        self,
        source: type[K] | Index[K],
        key: Hashable = None,
        *,
        labels: Mapping[str, str] | None = None,
        namespace: str | None = None,
    ) -> builtins.list[K]:
        return await self._scope.reads.readable(source, key, labels, namespace)

    @_watched
    async def none_left(
        self,
        source: type[K] | Index[K],
        key: Hashable = None,
        *,
        labels: Mapping[str, str] | None = None,
        namespace: str | None = None,
    ) -> None:
        await self._scope.reads.none_left(source, key, labels, namespace)

    @_watched
    async def uses(
        self, model: type[K], name: str, *, namespace: str | None = None, status: bool = True
    ) -> K:
        scope, kind = self._acting("uses"), kind_of(model)
        if kind not in scope.services.controller.uses:
            raise TypeError(f"add {model.__name__} to `uses=` of controller {scope.services.controller.name}")
        dependency = await scope.reads.need(model, name, namespace, status=status)
        scope.use(dependency, status=status)
        return dependency

    @_watched
    async def owns(self, child: K, *, co_owners: Sequence[Resource] = ()) -> K:
        self._acting("owns")
        return await self._children.ensure(child, co_owners)

    @_watched
    async def children(self, model: type[K]) -> builtins.list[K]:
        found = await self._children.of(self._children.ownership_of(kind_of(model)))
        readable = (cast(K, child) for child in found if not isinstance(child, Undecodable))
        return sorted(readable, key=lambda child: child.name)

    @_watched
    async def discard(self, child: Resource) -> None:
        await self._acting("discard").commit()
        await self._children.remove(lambda _, other: other.metadata.uid == child.metadata.uid)

    @_watched
    async def patch(self, other: Resource, changes: Mapping[str, Any]) -> None:
        scope = self._acting("patch")
        if other.__kind__ not in scope.services.controller.patches:
            raise TypeError(
                f"add {type(other).__name__} to `patches=` of controller {scope.services.controller.name}"
            )
        await scope.commit()
        if await scope.current.patch(other, changes) is None:
            raise Stale(f"{other.ref} has gone")

    @_watched
    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str | int] | None = None,
        content_type: str | None = None,
    ) -> Any:
        method, services = method.upper(), self._scope.services
        if method != "GET":
            self._acting("request")
            services.check_lease()
            if self._scope.transaction.ledger.entries:
                await self._scope.commit()
        return await request(services.cache.client, method, path, body, params, content_type)

    @_watched
    async def once(self, name: str, value: object, step: Callable[[], Awaitable[object]]) -> None:
        if await once.run(self._acting("once"), name, value, step):
            self.wake_at(self._scope.services.now())  # The next reconcile prunes the step's children.

    @_watched
    async def external(
        self,
        slot: str,
        driver: type[Driver[S, W, R]],
        site: S,
        want: W,
        *,
        policy: Policy | None = None,
        adopt: Adopt | None = None,
        create: bool = True,
        replace: bool = False,
        on_seen: Callable[[str, R | None], None] | None = None,
    ) -> R:
        scope = self._acting("external")
        if once.IN_STEP.get():
            raise TypeError(
                f"slot {slot!r} would be dropped once the step is done; ask for it outside ctx.once"
            )
        if callable(policy):
            raise TypeError("give a function as `policy=` to @controller, where teardown can find it too")
        entries, transaction, policy_of = (
            self._externals.entries,
            scope.transaction,
            scope.services.controller.policy_of,
        )
        if policy is not None:
            transaction.revise(changed(transaction.ledger, states_policy=True))
        if policy_of and policy != "observe":
            policy = stated_policy(policy_of(scope.obj), slot) or policy
        if (policy := policy or "delete") not in ("delete", "retain", "observe"):
            raise Failure("InvalidPolicy", f"{slot}: the policy {policy!r} is not delete, retain or observe")
        instance, is_copy = entries.driver(driver), transaction.is_copy
        site, name, slot = cast(S, checked_site(instance, site)), slot, entries.resolve(slot, driver)
        entries.ask(slot, len(self._children.earlier), name)
        if replace and not (adopt or is_copy):
            entries.make_way(slot, instance, site, policy)
        reads_only = policy == "observe" or is_copy
        task = Task(
            aim="read" if reads_only else "have", want=want, create=create, adopt=adopt, on_seen=on_seen
        )
        children = self._children.earlier.copy()
        return cast(R, await self._externals.ensure(slot, instance, site, policy, task, children))

    @_watched
    async def consult(
        self,
        purpose: str,
        driver: type[Driver[S, Any, Any]],
        site: S,
        read: Callable[[Handle[S]], Awaitable[R]],
    ) -> R:
        return await self._externals.unrecorded("consult", purpose, driver, site, read)

    @_watched
    async def adjust(
        self,
        purpose: str,
        driver: type[Driver[S, Any, Any]],
        site: S,
        write: Callable[[Handle[S]], Awaitable[R]],
        *,
        differences: Sequence[Difference] = (),
    ) -> R:
        scope = self._acting("adjust")
        if scope.transaction.is_copy:
            raise held_elsewhere(scope)
        await scope.commit()
        return await self._externals.unrecorded("adjust", purpose, driver, site, write)

    def keep(self, slot: str) -> None:
        self._acting("keep")
        self.kept.add(self._externals.entries.keep(slot, len(self._children.earlier)))

    def drop(self, slot: str) -> None:
        self._acting("drop")
        self.dropped.add(slot)

    def rename(self, old: str, new: str) -> None:
        self._acting("rename")
        with self._noting_errors():
            self._externals.entries.rename(old, new)

    def recorded(self, slot: str, driver: type[Driver[S, Any, Any]]) -> S | None:
        entry = self._scope.transaction.ledger.entry(self._externals.entries.resolve(slot, driver))
        if entry is None or entry.driver != driver.name or isinstance(entry.state, Copied):
            return None
        with self._noting_errors():
            return cast(S, self._externals.entries.recorded(entry)[1])

    def origin(self, slot: str) -> Origin | Literal["observed"] | None:
        entry = self._scope.transaction.ledger.entry(self._externals.entries.resolve(slot))
        if entry and isinstance(entry.state, Held):
            return entry.state.origin
        return "observed" if entry and entry.id and isinstance(entry.state, Observed) else None

    @_watched
    async def taken(self, allocation: Allocation[K], pool: Resource) -> tuple[int, Taken]:
        holdings = await holdings_of(self._scope, allocation, pool, watch=True)
        return len(holdings.get(pool.ref)), holdings.taken(pool.ref)

    @_watched
    async def allocate(
        self, allocation: Allocation[K], pool: Resource, choose: Callable[[Taken], range | None]
    ) -> range | None:
        return await allocate(self._acting("allocate"), self._children, allocation, pool, choose)

    @contextlib.contextmanager
    def step(self, condition: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.steps[condition] = error
            raise
        self.steps[condition] = None

    def wake_at(self, when: datetime) -> None:
        if when.tzinfo is None:
            raise TypeError("ctx.wake_at needs a time with a zone, such as datetime.now(UTC)")
        self.wake_time = min(when, self.wake_time or when)

    def task(self, name: str, function: Callable[[Wake, *Ts], Awaitable[None]], *arguments: *Ts) -> None:
        scope = self._acting("task")

        def on_error(error: Exception) -> None:
            note = scope.reads.redact(f"task {name} failed and is started again: {describe(error)}")
            log.error(note, object=str(scope.obj.ref))
            scope.event("TaskFailed", note)

        self.tasks.add(name)
        scope.services.tasks.ensure(scope.memory.key, name, function, arguments, on_error)

    def publish(self, status: Model) -> None:
        self.published = status

    def amend(
        self,
        *,
        annotations: Mapping[str, str | None] | None = None,
        spec: Model | None = None,
        notes: Mapping[str, str | None] | None = None,
    ) -> None:
        scope = self._acting("amend")
        scope.transaction.note(notes or {})
        scope.current.amend({**dict.fromkeys(notes or ()), **(annotations or {})}, spec)

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        self._scope.event(reason, message, warning=warning)

    @contextlib.contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.errors += [error] if self._may_act else []
            raise

    def _acting(self, method: str) -> Scope:
        if not self._may_act:
            raise TypeError(f"a hook may only read; call ctx.{method} from the controller's function")
        return self._scope
