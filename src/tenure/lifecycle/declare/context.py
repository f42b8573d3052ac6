"""What a controller's function can do. `reconcile/context.py` implements it."""

from __future__ import annotations

import builtins
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any, Literal, Protocol, TypeVar, TypeVarTuple, runtime_checkable

from tenure.kube.model.base import Model
from tenure.kube.model.resource import Meta, OwnerReference, Resource
from tenure.lifecycle.declare.driver import Adopt, Difference, Driver, Handle
from tenure.lifecycle.ledger.format import Policy
from tenure.lifecycle.ledger.states import Origin
from tenure.runtime.allocation.intervals import Taken
from tenure.runtime.allocation.pools import Allocation
from tenure.runtime.index import Index

K = TypeVar("K", bound=Resource)
S = TypeVar("S", bound=Model)
W = TypeVar("W")
R = TypeVar("R")
Ts = TypeVarTuple("Ts")


class Wake(Protocol):
    """What a background task calls to have objects reconciled."""

    def __call__(self, name: str = "", *, namespace: str = "") -> None:
        """Queues an object. Any thread may call it.

        Without a name, an object's task queues that object, and a controller's task queues all.
        """


@runtime_checkable
class Context(Protocol):
    """One reconcile's access to the cluster and to providers.

    Reads come from the cache and are remembered: a change to what was read, or its first appearance,
    triggers another reconcile. Hooks get a context too, but may only read.
    """

    async def get(
        self, model: type[K], name: str, *, namespace: str | None = None, status: bool = True
    ) -> K | None:
        """An object, by default in this one's namespace.

        Pass `status=False` if you do not look at its status, so that changes there do not wake you.
        """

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

    async def owner(self, reference: OwnerReference) -> Meta | None:
        """The metadata of an owner in this object's namespace, or None if it is gone.

        Its kind need not be declared. This is a live read, so a later change brings no reconcile.
        """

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

    async def none_left(
        self,
        source: type[K] | Index[K],
        key: Hashable = None,
        *,
        labels: Mapping[str, str] | None = None,
        namespace: str | None = None,
    ) -> None:
        """For gates: waits, naming them, until `list` has no objects and a live read agrees."""

    async def uses(
        self, model: type[K], name: str, *, namespace: str | None = None, status: bool = True
    ) -> K:
        """Like `get`, but waits for the object, and keeps it from going while this one needs it.

        The guard is in place before any later effect. An object that is already being deleted takes
        no new users.
        """

    async def owns(self, child: K, *, co_owners: Sequence[Resource] = ()) -> K:
        """Creates the child, or applies it on the server. It is deleted with this object.

        A field that you stop setting is removed, and other writers' fields stay. The child gets this object
        as its controller, and `co_owners` as further owners.
        """

    async def children(self, model: type[K]) -> builtins.list[K]:
        """This object's children of one kind, terminating ones included, in the form that `list` gives."""

    async def discard(self, child: Resource) -> None:
        """Releases and deletes a child now, and waits until it has gone, so that `owns` can make it anew."""

    async def patch(self, other: Resource, changes: Mapping[str, Any]) -> None:
        """Merges changes into an object that you have read and do not own. Teardown does not undo them.

        If the object has changed since it was read, the reconcile starts again.
        """

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str | int] | None = None,
        content_type: str | None = None,
    ) -> Any:
        """Sends any request to the API server, and returns the JSON or text of the reply.

        A GET of a missing object gives None, and other refusals raise `ApiError`. A PATCH is a merge patch by
        default. Nothing is cached, watched or undone. Declare the RBAC rule in `permissions=`.
        """

    async def once(self, name: str, value: object, step: Callable[[], Awaitable[object]]) -> None:
        """Calls `step` in each reconcile until it returns, and not again until `value` changes.

        The ledger has a digest of the value, so it must not be a secret. A crash just as `step` returns
        repeats it. Children that only `step` asks for are then pruned; it cannot call `external`. If the
        ledger has been lost, the object waits until a person says whether the step has run.
        """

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
        """

    def keep(self, slot: str) -> None:
        """Keeps the slot's resource, if it has one, without looking at it. It still goes with the object."""

    def drop(self, slot: str) -> None:
        """Lets a stateful resource be torn down if this reconcile does not ask for its slot.

        Without this call, such a resource is kept and the object is not ready. A disposable resource needs no
        call: a clean reconcile that omits its slot drops it.
        """

    def rename(self, old: str, new: str) -> None:
        """Moves a resource to another slot, and changes nothing at the provider. Call it before `external`.

        It does nothing once the old slot is empty, so it can stay in the function.
        """

    def recorded(self, slot: str, driver: type[Driver[S, Any, Any]]) -> S | None:
        """The site at which a slot is recorded, for resources that should stay put when settings change."""

    def origin(self, slot: str) -> Origin | Literal["observed"] | None:
        """How the slot came by its resource. None until the ledger has that resource's ID."""

    async def taken(self, allocation: Allocation[K], pool: Resource) -> tuple[int, Taken]:
        """How many children draw from the pool, and the numbers that are taken or reserved."""

    async def allocate(
        self, allocation: Allocation[K], pool: Resource, choose: Callable[[Taken], range | None]
    ) -> range | None:
        """The numbers that this object holds in the pool. If it has none, those that `choose` picks.

        Follow it with `owns` for the child that holds them. Nobody else is given them meanwhile, nor
        while that create's outcome is unknown. None means that the pool is full; a release wakes you.
        """

    def step(self, condition: str) -> AbstractContextManager[None]:
        """`with ctx.step("NetworkReady"):` sets that condition to True, or to False with what ended it."""

    def wake_at(self, when: datetime) -> None:
        """Asks for another reconcile by this time, however this one ends. Call it in each reconcile."""

    def task(self, name: str, function: Callable[[Wake, *Ts], Awaitable[None]], *arguments: *Ts) -> None:
        """Keeps `function(wake, *arguments)` running in the background while reconciles ask for it.

        It starts again when the arguments change, and with backoff when it raises. It is cancelled when the
        object is paused, and before teardown.
        """

    def publish(self, status: Model) -> None:
        """Sets the status to store if the reconcile goes on to wait or fail."""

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

    def event(self, reason: str, message: str, *, warning: bool = False) -> None:
        """Records a Kubernetes event about the object."""
