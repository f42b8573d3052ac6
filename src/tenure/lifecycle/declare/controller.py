"""A controller as the runtime sees it: its kind, what it touches, and its settings."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeAlias, TypeVar

from tenure.kube.model.base import Model
from tenure.kube.model.resource import Kind, Resource, kind_of
from tenure.lifecycle.declare.driver import Driver, Inherited
from tenure.lifecycle.ledger.format import Policy
from tenure.lifecycle.outcomes import Outcome, report_ready

if TYPE_CHECKING:
    from prometheus_client.registry import Collector

T = TypeVar("T", bound=Resource)
C = TypeVar("C", bound=Resource)
V = TypeVar("V")

Hook: TypeAlias = Callable[[T, Any], Awaitable[V]]
"""A function of the object and a `Context`, which lies in a higher layer."""
Function: TypeAlias = Hook[T, Model | Mapping[str, Any] | None]
Policies: TypeAlias = Policy | Mapping[str, Policy] | None
AnyDriver: TypeAlias = Driver[Any, Any, Any]

OWN_FINALIZER_PREFIX = "tenure.dev/"


class Wake(Protocol):
    """What a background task calls to have objects reconciled."""

    def __call__(self, name: str = "", *, namespace: str = "") -> None:
        """Queues an object. Any thread may call it.

        Without a name, an object's task queues that object, and a controller's task queues all.
        """


@dataclasses.dataclass(frozen=True, eq=False)
class Owned(Generic[C]):
    """A kind of child, for when the plain model in `owns=` does not say enough.

    Args:
        model: The child's model.
        finalizer: Keeps the child for as long as its owner, even if someone deletes it. Without one, a
            stateful child gets a finalizer of Tenure's, which holds it while its owner is being deleted;
            "" prevents that.
        parent: Returns the owner's name as the child's own spec gives it, or None for another controller's
            child. This replaces the owner reference as proof, so it holds for a child that is restored
            without metadata.
        adopt: For a child that names no owner, as one made by an earlier operator: returns its owner's name,
            or `namespace/name`, or None. Such a child is repaired like any other. If it is stateful, it
            outlives its owner, as an adopted resource does.
        anywhere: Allow children in other namespaces than the owner's. The kind is then watched in all.
        accepts: A further test of (owner, child). A child that fails it is never touched.
        immutable: Repair the metadata only.
        stateful: Whether the child may hold data that the function cannot make again. By default that is so
            if it is immutable, a custom resource, a PersistentVolumeClaim, a PersistentVolume or a Namespace.
        prune: Delete a child that a completed reconcile did not ask for. By default, unless it is stateful.
        last: Keep the child until every external resource has gone, whatever the order of creation.
        outlives: For a child that can go only after its owner. Teardown deletes the child, and does not
            wait for it to go.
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
    policy_reads: bool = False
    """Whether the policy depends on other objects, so that it is worked out only before a deletion."""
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
        model = reported_status(self.kind, self.report)
        return model() if model else None

    @property
    def has_own_finalizer(self) -> bool:
        """False if the finalizer's name is one that another project's controller may use too."""
        return self.finalizer.startswith(OWN_FINALIZER_PREFIX)

    @functools.cached_property
    def signs_objects(self) -> bool:
        """Whether objects get even an empty ledger, so that they stay ours after `serves` rejects them."""
        return self.serves is not None and not (self.has_own_finalizer or self.shares_finalizer)

    @functools.cached_property
    def owns_status(self) -> bool:
        """Whether every outcome goes into the status. On another project's kind, the author must ask."""
        promised = getattr(self.function, "__annotations__", {}).get("return") not in (None, "None")
        return self.kind.origin == "own" or self.report is not report_ready or promised


def reported_status(kind: Kind, report: object) -> type[Model] | None:
    """The status model. A built-in kind's conditions and observedGeneration are Kubernetes' to set."""
    status = kind.field_types.get("status")
    if status in (None, Any) or (kind.origin == "builtin" and report is report_ready):
        return None
    if not (isinstance(status, type) and issubclass(status, Model)):
        raise TypeError(f"{kind.name}.status must be a Model, or Any")
    return status
