"""`@controller`: checks an author's declaration, and turns it into a `Controller`."""

from __future__ import annotations

import inspect
import re
import typing
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from tenure.kube.model.base import Model, fields_of
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Resource, kind_of
from tenure.lifecycle.declare.controller import (
    OWN_FINALIZER_PREFIX,
    AnyDriver,
    Controller,
    Owned,
    Permission,
    Policies,
    Wake,
    reported_status,
)
from tenure.lifecycle.declare.driver import Identity, Inherited, SecretRef, SharedSecretRef
from tenure.lifecycle.declare.sites import names_secrets, site_model
from tenure.lifecycle.outcomes import Outcome, report_ready
from tenure.lifecycle.reconcile.context import Context
from tenure.runtime.threads import is_synchronous

if TYPE_CHECKING:
    from prometheus_client.registry import Collector

T = TypeVar("T", bound=Resource)
V = TypeVar("V")

Hook: TypeAlias = Callable[[T, Context], Awaitable[V]]
Function: TypeAlias = Hook[T, Model | Mapping[str, Any] | None]

_IDENTITIES = "Tagged(...), Named(...), Unmarked(...), Idempotent(...) or Unfindable()"
_NAME = re.compile(r"[a-z0-9]([-a-z0-9]{0,38}[a-z0-9])?")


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

    The function describes no deletion. Teardown undoes what it did.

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
        filtered: Whether `--selector` and `--watch-filter` apply.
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
    _check_status(reported_status(kind, report))
    _check_drivers(drivers)
    own = any(names_secrets(site_model(driver), SecretRef) for driver in drivers)
    secrets = [Secret] if own or any(names_secrets(each, SharedSecretRef) for each in uses) else []
    policy_reads = policy is not None and _takes_context(policy)
    stated: Any = policy

    async def policy_of_object(obj: T, ctx: Context) -> Any:
        return stated(obj)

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
            policy=stated if policy_reads or policy is None else policy_of_object,
            policy_reads=policy_reads,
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
