"""Declaring a controller: its kind, what it touches, and its settings."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import re
import typing
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from tenure.kube.model.base import Model, fields_of
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Kind, Resource, kind_of
from tenure.lifecycle.declare.blocking import is_synchronous
from tenure.lifecycle.declare.context import Context, Wake
from tenure.lifecycle.declare.driver import Driver, Identity, Inherited, SecretRef, SharedSecretRef
from tenure.lifecycle.declare.sites import names_secrets, site_model
from tenure.lifecycle.ledger.format import Policy
from tenure.lifecycle.outcomes import Outcome, report_ready

if TYPE_CHECKING:
    from prometheus_client.registry import Collector

T = TypeVar("T", bound=Resource)
C = TypeVar("C", bound=Resource)
V = TypeVar("V")

Hook: TypeAlias = Callable[[T, Context], Awaitable[V]]
Function: TypeAlias = Hook[T, Model | Mapping[str, Any] | None]
Policies: TypeAlias = Policy | Mapping[str, Policy] | None
AnyDriver: TypeAlias = Driver[Any, Any, Any]

OWN_FINALIZER_PREFIX = "tenure.dev/"
_IDENTITIES = "Tagged(...), Named(...), Unmarked(...), Idempotent(...) or Unfindable()"
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?")


@dataclasses.dataclass(frozen=True, eq=False)
class Owned(Generic[C]):
    """A kind of child, for when the plain model in `owns=` does not say enough.

    Args:
        model: The child's model.
        finalizer: Keeps the child for as long as its owner, even if someone deletes it. Without one, a
            stateful child gets a finalizer of Tenure's while its owner has a gate or users; "" prevents that.
        parent: Returns the owner's name as the child's own spec gives it, or None for another controller's
            child. This replaces the owner reference as proof, so it holds for a child that is restored
            without metadata.
        adopt: For a child that names no owner, as one made by an earlier operator: returns its owner's name,
            or `namespace/name`, or None. Such a child is then repaired and deleted like any other.
        anywhere: Allow children in other namespaces than the owner's. The kind is then watched in all.
        accepts: A further test of (owner, child). A child that fails it is never touched.
        immutable: Repair the metadata only.
        stateful: Whether the child may hold data that the function cannot make again. By default that is so
            if it is immutable, a custom resource, a PersistentVolumeClaim, a PersistentVolume or a Namespace.
        prune: Delete a child that a completed reconcile did not ask for. By default, unless it is stateful.
        last: Keep the child until every external resource has gone, whatever the order of creation.
        outlives: Delete the child with its owner, but do not wait for it: it waits for the owner to go first.
        orphaned: Names what to release along with a terminating child whose owner was removed by force.
    """

    model: type[C]
    _: dataclasses.KW_ONLY
    finalizer: str | None = None
    parent: Callable[[C], str | None] | None = None
    adopt: Callable[[C], str | None] | None = None
    anywhere: bool = False
    accepts: Callable[[Any, C], bool] | None = None
    immutable: bool = False
    stateful: bool | None = None
    prune: bool | None = None
    last: bool = False
    outlives: bool = False
    orphaned: Hook[C, Sequence[Inherited]] | None = None

    @property
    def kind(self) -> Kind:
        """The child's kind, as `kind_of` gives it."""
        return kind_of(self.model)


@dataclasses.dataclass(frozen=True)
class Permission:
    """An RBAC rule for `ctx.request`, such as `Permission("deployments.apps/scale", ["get", "patch"])`."""

    resource: str
    """As kubectl names it: the plural, then `.group` and `/subresource` if it has them."""
    verbs: Sequence[str]

    def __post_init__(self) -> None:
        if isinstance(self.verbs, str):
            raise TypeError(f"the verbs for {self.resource} must be a list, such as [{self.verbs!r}]")


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class Controller(Generic[T]):
    """Made by `@controller`, which documents the fields."""

    function: Function[T]
    kind: Kind
    name: str
    finalizer: str
    hold: bool
    reads: tuple[Kind, ...]
    may_read: tuple[Kind, ...]
    looks_up: tuple[str, ...]
    patches: tuple[Kind, ...]
    uses: tuple[Kind, ...]
    owns: tuple[Owned[Any], ...]
    drivers: tuple[AnyDriver | type[AnyDriver], ...]
    serves: Callable[[T], bool] | None
    filtered: bool
    pause: Hook[T, None] | None
    gate: Hook[T, None] | None
    inherit: Hook[T, Sequence[Inherited]] | None
    policy: Hook[T, Policies] | None
    policy_of: Callable[[T], Policies] | None = None
    report: Callable[[Outcome[Any]], Model]
    coalesce: float
    resync: float | None
    workers: int | None
    metrics: tuple[Collector, ...]
    optional: tuple[Kind, ...] = ()
    permissions: tuple[Permission, ...] = ()
    shares_finalizer: bool = False
    tasks: tuple[Callable[[Wake], Awaitable[None]], ...] = ()
    allocates: bool = False

    @functools.cached_property
    def kinds(self) -> tuple[Kind, ...]:
        """Every kind that the controller touches, its own first."""
        owned = (child.kind for child in self.owns)
        return tuple(dict.fromkeys([self.kind, *self.reads, *self.uses, *owned, *self.may_read]))

    @functools.cached_property
    def blank_status(self) -> Model | None:
        """None if there is no status that `report` could fill in."""
        model = _reported_status(self.kind, self.report)
        return model() if model else None

    @property
    def has_own_finalizer(self) -> bool:
        """False if the finalizer's name is one that another project's controller may use too."""
        return self.finalizer.startswith(OWN_FINALIZER_PREFIX)

    @functools.cached_property
    def signs_objects(self) -> bool:
        """Whether objects get a ledger even if it is empty. It shows that they are ours if `serves` stops."""
        return self.serves is not None and not (self.has_own_finalizer or self.shares_finalizer)

    @functools.cached_property
    def owns_status(self) -> bool:
        """Whether every outcome goes into the status. On another project's kind, the author must ask."""
        promised = getattr(self.function, "__annotations__", {}).get("return") not in (None, "None")
        return self.kind.origin == "own" or self.report is not report_ready or promised


def controller(
    model: type[T],
    *,
    name: str | None = None,
    finalizer: str | None = None,
    hold: bool = False,
    reads: Sequence[type[Resource]] = (),
    may_read: Sequence[type[Resource]] = (),
    optional: Sequence[type[Resource]] = (),
    looks_up: Sequence[str] = (),
    permissions: Sequence[Permission] = (),
    patches: Sequence[type[Resource]] = (),
    uses: Sequence[type[Resource]] = (),
    owns: Sequence[type[Resource] | Owned[Any]] = (),
    drivers: Sequence[AnyDriver | type[AnyDriver]] = (),
    serves: Callable[[T], bool] | None = None,
    shares_finalizer: bool = False,
    filtered: bool = True,
    pause: Hook[T, None] | None = None,
    gate: Hook[T, None] | None = None,
    inherit: Hook[T, Sequence[Inherited]] | None = None,
    policy: Callable[[T], Policies] | Hook[T, Policies] | None = None,
    report: Callable[[Outcome[Any]], Model] = report_ready,
    coalesce: float = 0.0,
    resync: float | None = None,
    workers: int | None = None,
    metrics: Sequence[Collector] = (),
    tasks: Sequence[Callable[[Wake], Awaitable[None]]] = (),
    allocates: bool = False,
) -> Callable[[Function[T]], Controller[T]]:
    """Makes a controller of a function that describes a living object and returns its status.

    The function never runs for a deleting object. Teardown comes from what it did.

    Args:
        name: In logs, metrics and finalizers; by default the kind in lower case.
        finalizer: By default `tenure.dev/<name>`.
        hold: Keep the finalizer even while there is nothing to tear down. A gate implies this.
        reads, uses, owns, drivers: What the function passes to `ctx.get` and `ctx.list`, `ctx.uses`,
            `ctx.owns` and `ctx.external`. Teardown must know them without running it.
        may_read: Like `reads`, for kinds that few objects need. They are watched only once one is read.
        optional: Those of the kinds above whose CRD may be missing, which then means that there are no
            such objects. A read of any other missing kind waits.
        permissions: RBAC rules for what the function passes to `ctx.request`.
        looks_up: What `ctx.owner` may meet, as `plural.group`. It only adds to the RBAC rules.
        patches: What the function passes to `ctx.patch`. It may read them too.
        serves: Which objects to take on. One that has our finalizer is served even if this turns false.
        shares_finalizer: Another program puts the same finalizer on the objects that `serves` rejects, so
            those are never touched.
        filtered: Whether `--watch-filter` applies.
        pause: Runs first in every reconcile, during deletion too, and may raise `Paused`.
        gate: Runs before teardown and before a dropped slot is deleted. It may only read, and delays
            that by raising `Wait`.
        inherit: Names the resources of an object that has our finalizer but no ledger.
        policy: A function of the object that returns its deletion policy, for all slots or by slot. It
            overrides that of `ctx.external`, and teardown evaluates it too, so a last edit counts.
            An `async def policy(obj, ctx)` can read other objects, and runs only before a deletion.
        report: Turns the outcome of a reconcile into the status to store.
        coalesce: Seconds for which changes to other objects are gathered into one reconcile.
        resync: Seconds after which a settled object gets a reconcile even though nothing changed.
        workers: Reconciles at once, instead of the process's setting.
        metrics: prometheus-client metrics, made with `registry=None`, to serve beside the runtime's.
        tasks: Functions `async def listen(wake)` that run for as long as the process leads. One that raises
            is started again, with backoff.
        allocates: The function calls `ctx.allocate`, so the controller cannot be sharded. With this, that is
            reported at the start and not on each object.
    """
    kind = kind_of(model)
    own_name = name or kind.name.lower()[:40]
    if not _NAME.fullmatch(own_name):
        raise TypeError(
            f"controller name {own_name!r} must be at most 40 lower-case letters, digits and dashes"
        )
    _check_status(_reported_status(kind, report))
    _check_drivers(drivers)
    own = any(names_secrets(site_model(driver), SecretRef) for driver in drivers)
    secrets = [Secret] if own or any(names_secrets(each, SharedSecretRef) for each in uses) else []
    of_object = policy is not None and not _takes_context(policy)

    def declare(function: Function[T]) -> Controller[T]:
        if is_synchronous(function):
            raise TypeError(f"{function.__name__} must be `async def`")
        return Controller(
            function=function,
            kind=kind,
            name=own_name,
            finalizer=finalizer or OWN_FINALIZER_PREFIX + own_name,
            hold=hold or gate is not None,
            reads=tuple(map(kind_of, reads)),
            may_read=tuple(map(kind_of, [*may_read, *(m for m in patches if m not in reads)])),
            looks_up=tuple(looks_up),
            patches=tuple(map(kind_of, patches)),
            uses=tuple(dict.fromkeys(map(kind_of, [*uses, *secrets]))),
            owns=tuple(child if isinstance(child, Owned) else Owned(child) for child in owns),
            drivers=tuple(drivers),
            serves=serves,
            filtered=filtered,
            pause=pause,
            gate=gate,
            inherit=inherit,
            policy=None if of_object else typing.cast(Any, policy),
            policy_of=typing.cast(Any, policy) if of_object else None,
            report=report,
            coalesce=coalesce,
            resync=resync,
            workers=workers,
            metrics=tuple(metrics),
            optional=tuple(map(kind_of, optional)),
            permissions=tuple(permissions),
            shares_finalizer=shares_finalizer,
            tasks=tuple(tasks),
            allocates=allocates,
        )

    return declare


def _takes_context(function: Callable[..., object]) -> bool:
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        if inspect.iscoroutinefunction(function):
            raise TypeError(
                "`policy=` takes a plain function of the object, or an async one of (obj, ctx)"
            ) from None
        return False
    return True


def _reported_status(kind: Kind, report: object) -> type[Model] | None:
    """The status model. A built-in kind's conditions and observedGeneration are Kubernetes' to set."""
    status = kind.field_types.get("status")
    if status in (None, Any) or (kind.origin == "builtin" and report is report_ready):
        return None
    if not (isinstance(status, type) and issubclass(status, Model)):
        raise TypeError(f"{kind.name}.status must be a Model, or Any")
    return status


def _check_status(status: type[Model] | None) -> None:
    if status is None:
        return
    if required := [field.name for field in fields_of(status) if field.required]:
        raise TypeError(
            f"give {status.__name__}.{required[0]} a default: a waiting object's status will not set it"
        )


def _check_drivers(drivers: Sequence[AnyDriver | type[AnyDriver]]) -> None:
    names = [driver.name for driver in drivers]
    if len(set(names)) < len(names):
        raise TypeError(
            f"two drivers share a name, which the ledger could not tell apart: {', '.join(names)}"
        )
    for driver in drivers:
        missing = typing.cast("frozenset[str]", getattr(driver, "__abstractmethods__", frozenset()))
        if "identity" in missing:
            raise TypeError(
                f"driver {driver.name} must say how a lost create is found again: set `identity` to "
                + _IDENTITIES
            )
        if missing:
            raise TypeError(f"driver {driver.name} lacks {', '.join(sorted(missing))}")
        if not isinstance(driver.identity, Identity | property):
            raise TypeError(f"{driver.name}.identity must be {_IDENTITIES}, with its parentheses")
        if names_secrets(site_model(driver), SharedSecretRef):
            raise TypeError(
                f"the site of {driver.name} has a SharedSecretRef, with which an object's editor could name "
                "any Secret; put the name of a cluster-scoped object there, and the reference in that object"
            )
