"""The `ctx` that a controller's function and hooks are given.

Every method that changes anything first calls `_acting`. That is where a hook, a rehearsal and a plan each
stop what they may not do, so a new method is refused by all three until it is allowed there.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypeVar, TypeVarTuple, cast

from tenure.kube.model.base import Model
from tenure.kube.model.base import replace as changed
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Meta, OwnerReference, Resource, kind_of
from tenure.lifecycle.declare.controller import Wake
from tenure.lifecycle.declare.driver import Adopt, Difference, Driver, Handle
from tenure.lifecycle.declare.sites import checked_site
from tenure.lifecycle.external import audit, drift
from tenure.lifecycle.external.loop import Task
from tenure.lifecycle.external.resources import Externals, held_elsewhere
from tenure.lifecycle.ledger.format import Policy
from tenure.lifecycle.ledger.instructions import instructions_in
from tenure.lifecycle.ledger.states import Copied, Held, Observed, Origin
from tenure.lifecycle.outcomes import Failure, describe
from tenure.lifecycle.reconcile import once
from tenure.lifecycle.reconcile.children import making, removing
from tenure.lifecycle.reconcile.children.existing import Children
from tenure.lifecycle.reconcile.function_run import FunctionRun
from tenure.lifecycle.reconcile.hooks import stated_policy
from tenure.lifecycle.reconcile.pools.allocating import allocate, holdings_of
from tenure.lifecycle.reconcile.status import wait_until_ready
from tenure.lifecycle.state import direct
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.allocation.intervals import Taken
from tenure.runtime.allocation.pools import Allocation
from tenure.runtime.index import Index
from tenure.runtime.logs import log

K = TypeVar("K", bound=Resource)
S = TypeVar("S", bound=Model)
W = TypeVar("W")
R = TypeVar("R")
Ts = TypeVarTuple("Ts")
F = TypeVar("F", bound=Callable[..., Any])


def _watched(method: F) -> F:
    """Notes a call that raises, or that is not awaited to its end, since the function may return anyway."""

    async def run(self: Context, *arguments: Any, **options: Any) -> Any:
        try:
            return await method(self, *arguments, **options)
        except BaseException as error:
            self._run.errors.append(error)
            raise
        finally:
            self._run.unfinished.remove(method.__name__)

    @functools.wraps(method)
    def call(self: Context, *arguments: Any, **options: Any) -> Any:
        if not self._run.may_act:
            return method(self, *arguments, **options)
        self._run.unfinished.append(method.__name__)
        return run(self, *arguments, **options)

    return cast(F, call)


class Context:
    """One reconcile's access to the cluster and to providers.

    Reads come from the cache and are remembered: a change to what was read, or its first appearance,
    triggers another reconcile. Hooks get a context too, but may only read.
    """

    def __init__(self, scope: Scope, children: Children, externals: Externals, run: FunctionRun) -> None:
        self._scope = scope
        self._children = children
        self._externals = externals
        self._run = run

    @_watched
    async def get(
        self, model: type[K], name: str, *, namespace: str | None = None, status: bool = True
    ) -> K | None:
        """An object, by default in this one's namespace.

        Pass `status=False` if you do not look at its status, so that changes there do not wake you.
        """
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
        """Like `get`, but waits for the object, with this reason. It places no guard."""
        return await self._scope.reads.need(model, name, namespace, status=status, reason=reason)

    @_watched
    async def owner(self, reference: OwnerReference) -> Meta | None:
        """The metadata of an owner in this object's namespace, or None if it is gone.

        Its kind need not be declared. This is a live read, so a later change brings no reconcile.
        """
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
        """The objects of a kind in this namespace ("" for all), or those under a key of an index.

        They come in order of name. Secrets have no contents. Undecodable objects are left out, and nothing
        is deleted on the strength of such a list.
        """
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
        """For gates: waits, naming them, until `list` has no objects and a live read agrees."""
        await self._scope.reads.none_left(source, key, labels, namespace)

    @_watched
    async def uses(
        self,
        model: type[K],
        name: str,
        *,
        namespace: str | None = None,
        status: bool = True,
        ready: bool = False,
    ) -> K:
        """Like `get`, but waits for the object, and keeps it from going while this one needs it.

        The guard is in place before any later effect. An object that is already being deleted takes
        no new users. With `ready=True` it also waits until the object's `Ready` condition is True for its
        present spec.
        """
        scope, kind = self._acting("uses"), kind_of(model)
        if kind not in scope.services.controller.uses:
            raise TypeError(f"add {model.__name__} to `uses=` of controller {scope.services.controller.name}")
        status = status or ready
        dependency = await scope.reads.need(model, name, namespace, status=status)
        # A deleting dependency is not ready, but keeps its resources for the users that it already has.
        if ready and not dependency.deleting:
            wait_until_ready(dependency)
        scope.use(dependency, status=status)
        return dependency

    @_watched
    async def owns(self, child: K, *, co_owners: Sequence[Resource] = ()) -> K:
        """Creates the child, or applies it on the server. It is deleted with this object.

        A field that you stop setting is removed, and other writers' fields stay. The child gets this object
        as its controller, and `co_owners` as further owners.
        """
        self._acting("owns")
        return await making.ensure(self._children, child, co_owners)

    @_watched
    async def children(self, model: type[K]) -> builtins.list[K]:
        """This object's children of one kind, terminating ones included, in the form that `list` gives."""
        found = await self._children.of(self._children.ownership_of(kind_of(model)))
        readable = (cast(K, child) for child in found if not isinstance(child, Undecodable))
        return sorted(readable, key=lambda child: child.name)

    @_watched
    async def discard(self, child: Resource) -> None:
        """Releases and deletes a child now, and waits until it has gone, so that `owns` can make it anew."""
        await self._acting("discard").commit()
        await removing.discard(self._children, child)

    @_watched
    async def patch(self, other: Resource, changes: Mapping[str, Any]) -> None:
        """Merges changes into an object that you have read and do not own. Teardown does not undo them.

        If the object has changed since it was read, the reconcile starts again.
        """
        scope = self._acting("patch")
        direct.check_patchable(scope, other)
        if not self._run.paused:
            await scope.commit()
        await direct.patch(scope, other, changes)

    @_watched
    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str | int] | None = None,
        content_type: str | None = None,
        kubeconfig: str | None = None,
    ) -> Any:
        """Sends any request to the API server, and returns the JSON or text of the reply.

        A GET of a missing object gives None, and other refusals raise `ApiError`. A PATCH is a merge patch by
        default. Nothing is cached, watched or undone. Declare the RBAC rule in `permissions=`.

        With the text of a `kubeconfig`, as in `secret.text("value")`, the request goes to that cluster, and
        has 20 s. A kubeconfig that names a program or a local file is refused.
        """
        method, services = method.upper(), self._scope.services
        self._externals.all_listable = False
        if method != "GET":
            self._acting("request")
            services.check_lease()
            if self._scope.transaction.ledger.entries:
                await self._scope.commit()
        return await direct.send(self._scope, method, path, body, params, content_type, kubeconfig)

    @_watched
    async def once(self, name: str, value: object, step: Callable[[], Awaitable[object]]) -> None:
        """Calls `step` in each reconcile until it returns, and not again until `value` changes.

        The ledger has a digest of the value, so it must not be a secret. A crash just as `step` returns
        repeats it. Children that only `step` asks for are then pruned; it cannot call `external`. If the
        ledger has been lost, the object waits until a person says whether the step has run.
        """

        async def confirmed_step() -> None:
            self._externals.confirm_unlisted()
            await step()

        if await once.run(self._acting("once"), name, value, confirmed_step):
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
        """Records, finds, creates and updates an external resource, and returns it as observed.

        If it is not ready, the reconcile ends as a named wait. `on_seen` is told the ID, and the resource
        if that has been read, as soon as either is known: use it to `publish` a half-made one.
        By default the resource goes with the object. With `policy="retain"` it outlives the object, and with
        "observe" it is only ever read.
        With `create=False` a missing resource is a failure, and is not made or made again.

        With `replace=True` a changed site gets a new resource. The old one goes once this object and those
        that use it have completed a reconcile with the new one; a stateful one only after `drop`.
        """
        scope = self._acting("external")
        if once.IN_STEP.get():
            raise TypeError(
                f"slot {slot!r} would be dropped once the step is done; ask for it outside ctx.once"
            )
        if callable(policy):
            raise TypeError("give a function as `policy=` to @controller, where teardown can find it too")
        entries, transaction, controller = (
            self._externals.entries,
            scope.transaction,
            scope.services.controller,
        )
        if policy is not None and not transaction.ledger.policies:
            transaction.revise(changed(transaction.ledger, policies="current"))
        if controller.policy and not controller.policy_reads and policy != "observe":
            policy = stated_policy(await controller.policy(scope.obj, self), slot) or policy
        if (policy := policy or "delete") not in ("delete", "retain", "observe"):
            raise Failure("InvalidPolicy", f"{slot}: the policy {policy!r} is not delete, retain or observe")
        instance, is_copy = entries.driver(driver), transaction.is_copy
        site, name, slot = cast(S, checked_site(instance, site)), slot, entries.resolve(slot, driver)
        entries.ask(slot, len(self._children.earlier), name)
        hands_off = is_copy or instructions_in(scope.obj.metadata).reports_drift
        if replace and not (adopt or hands_off):
            entries.make_way(slot, instance, site, policy)
        reads_only = policy == "observe" or hands_off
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
        """Reads from a provider, within the driver's deadline and bound. Nothing is recorded.

        An error reads "cannot `purpose`", followed by its cause.
        """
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
        """Like `consult`, for a change that joins resources which `external` has returned in this reconcile.

        Teardown does not undo it, so it must go away with them, as a rule does with its security group.
        Call it only if something differs: a plan shows each call as an update, with its `differences`.
        If the object ignores those fields, or only reports drift, nothing is sent and the result is None.
        """
        scope = self._acting("adjust")
        if scope.transaction.is_copy:
            raise held_elsewhere(scope)
        instructions = instructions_in(scope.obj.metadata)
        heeded = drift.heeded(purpose, differences, instructions.ignored)
        if differences and not heeded:
            return cast(R, None)
        changes = audit.listed(scope, heeded)
        if instructions.reports_drift:
            self._externals.drift.append(f"it would {purpose}" + (f" ({changes})" if changes else ""))
            return cast(R, None)
        self._externals.confirm_unlisted()
        await scope.commit()
        result = await self._externals.unrecorded("adjust", purpose, driver, site, write)
        audit.record(scope, "Updated", driver=driver.name, to=scope.reads.redact(purpose), changes=changes)
        return result

    def keep(self, slot: str) -> None:
        """Keeps the slot's resource, if it has one, without looking at it. It still goes with the object."""
        self._acting("keep")
        self._run.kept.add(self._externals.entries.keep(slot, len(self._children.earlier)))

    def drop(self, slot: str) -> None:
        """Lets a stateful resource be torn down if this reconcile does not ask for its slot.

        Without this call, such a resource is kept and the object is not ready. A disposable resource needs no
        call: a clean reconcile that omits its slot drops it.
        """
        self._acting("drop")
        self._run.dropped.add(slot)

    def rename(self, old: str, new: str) -> None:
        """Moves a resource to another slot, and changes nothing at the provider. Call it before `external`.

        It does nothing once the old slot is empty, so it can stay in the function.
        """
        self._acting("rename")
        with self._noting_errors():
            self._externals.entries.rename(old, new)

    def recorded(self, slot: str, driver: type[Driver[S, Any, Any]]) -> S | None:
        """The site at which a slot is recorded, for resources that should stay put when settings change."""
        entry = self._scope.transaction.ledger.entry(self._externals.entries.resolve(slot, driver))
        if entry is None or entry.driver != driver.name or isinstance(entry.state, Copied):
            return None
        with self._noting_errors():
            return cast(S, self._externals.entries.recorded(entry)[1])

    def origin(self, slot: str) -> Origin | Literal["observed"] | None:
        """How the slot came by its resource. None until the ledger has that resource's ID."""
        entry = self._scope.transaction.ledger.entry(self._externals.entries.resolve(slot))
        if entry and isinstance(entry.state, Held):
            return entry.state.origin
        return "observed" if entry and entry.id and isinstance(entry.state, Observed) else None

    @_watched
    async def taken(self, allocation: Allocation[K], pool: Resource) -> tuple[int, Taken]:
        """How many children draw from the pool, and the numbers that are taken or reserved."""
        holdings = await holdings_of(self._scope, allocation, pool, watch=True)
        return len(holdings.get(pool.ref)), holdings.taken(pool.ref)

    @_watched
    async def allocate(
        self, allocation: Allocation[K], pool: Resource, choose: Callable[[Taken], range | None]
    ) -> range | None:
        """The numbers that this object holds in the pool. If it has none, those that `choose` picks.

        Follow it with `owns` for the child that holds them. Nobody else is given them meanwhile, nor
        while that create's outcome is unknown. None means that the pool is full; a release wakes you.
        """
        return await allocate(self._acting("allocate"), self._children, allocation, pool, choose)

    @contextlib.contextmanager
    def step(self, condition: str) -> Iterator[None]:
        """`with ctx.step("NetworkReady"):` sets that condition to True, or to False with what ended it."""
        try:
            yield
        except Exception as error:
            self._run.steps[condition] = error
            raise
        self._run.steps[condition] = None

    def wake_at(self, when: datetime) -> None:
        """Asks for another reconcile by this time, however this one ends. Call it in each reconcile."""
        if when.tzinfo is None:
            raise TypeError("ctx.wake_at needs a time with a zone, such as datetime.now(UTC)")
        self._run.wake_time = min(when, self._run.wake_time or when)

    def task(self, name: str, function: Callable[[Wake, *Ts], Awaitable[None]], *arguments: *Ts) -> None:
        """Keeps `function(wake, *arguments)` running in the background while reconciles ask for it.

        It starts again when the arguments change, and with backoff when it raises. It is cancelled when the
        object is paused, and before teardown.
        """
        scope = self._acting("task")

        def on_error(error: Exception) -> None:
            note = scope.reads.redact(f"task {name} failed and is started again: {describe(error)}")
            log.error(note, object=str(scope.obj.ref))
            scope.event("TaskFailed", note)

        self._run.tasks.add(name)
        scope.services.tasks.ensure(scope.memory.key, name, function, arguments, on_error)

    def publish(self, status: Model) -> None:
        """Sets the status to store if the reconcile goes on to wait or fail."""
        self._run.published = status

    def amend(
        self,
        *,
        annotations: Mapping[str, str | None] | None = None,
        spec: Model | None = None,
        notes: Mapping[str, str | None] | None = None,
    ) -> None:
        """Changes the object's own annotations, spec or notes. They are stored before the next effect.

        Notes are for what the controller must remember, and `note_of` reads them. They live in the ledger, so
        they survive a `kubectl replace`, and last while the object has its finalizer. They are not secret. A
        note replaces the annotation of the same name, and None removes it.
        """
        scope = self._acting("amend")
        scope.transaction.note(notes or {})
        scope.current.amend({**dict.fromkeys(notes or ()), **(annotations or {})}, spec)

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        """Records a Kubernetes event about the object."""
        self._scope.event(reason, message, warning=warning)

    @contextlib.contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._run.errors += [error] if self._run.may_act else []
            raise

    def _acting(self, method: str) -> Scope:
        if self._run.paused and method != "patch":
            raise TypeError(f"a paused object may only read and use ctx.patch, not ctx.{method}")
        if not (self._run.may_act or self._run.paused):
            raise TypeError(f"a hook may only read; call ctx.{method} from the controller's function")
        return self._scope
