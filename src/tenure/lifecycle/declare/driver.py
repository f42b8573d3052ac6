"""What an author writes to manage one kind of external resource."""

from __future__ import annotations

import abc
import contextlib
import dataclasses
import inspect
from collections.abc import Awaitable, Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar, Generic, ParamSpec, Protocol, TypeAlias, TypeVar

from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.ledger.format import Policy
from tenure.lifecycle.outcomes import Failure, Wait
from tenure.runtime.index import Index
from tenure.runtime.threads import in_a_thread, is_synchronous

S = TypeVar("S", bound=Model)
S_co = TypeVar("S_co", bound=Model, covariant=True)
W = TypeVar("W")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)
K = TypeVar("K", bound=Resource)
P = ParamSpec("P")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Tagged:
    """The create itself sets the marker. After a lost reply, nothing is sent until the window ends."""

    settles_within: float
    """The most seconds from sending a create until `find` sees its result, if it has one."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Named:
    """The provider refuses a second resource of one name, so a lost create is sent again at once."""

    settles_within: float


@dataclasses.dataclass(frozen=True, kw_only=True)
class Unmarked(Named):
    """The resource has a name but no place for a marker, like a database user. `find` gives `marker=None`.

    It is ours if `find` showed none, and we then recorded a create. One that was there before is never taken.
    The ledger is the only proof, so one that somebody makes under the name while our create has no answer, or
    in place of ours, is taken for ours.
    """


@dataclasses.dataclass(frozen=True, kw_only=True)
class Idempotent:
    """The provider takes `at.token` and makes one resource for it, so a lost create is sent again at once.

    Unless `find` can also search by token or marker, set `searchable=False`: an object that is
    deleted while an outcome is unknown then asks a person.
    """

    settles_within: float
    searchable: bool = True


@dataclasses.dataclass(frozen=True, kw_only=True)
class Unfindable:
    """Only the ID finds the resource. An unknown outcome blocks and asks a person."""

    settles_within: float = 0.0


Identity: TypeAlias = Tagged | Named | Idempotent | Unfindable


@dataclasses.dataclass(frozen=True)
class Present(Generic[R_co]):
    """The resource exists, and can be used, changed or deleted."""

    id: str
    resource: R_co
    _: dataclasses.KW_ONLY
    marker: str | None
    """The marker as read from the resource. The runtime acts only on one that equals `at.marker`."""
    created: datetime | None = None
    """With a time zone, if the provider says. It spares `tenure sweep` from watching the resource age."""


@dataclasses.dataclass(frozen=True)
class Busy(Generic[R_co]):
    """The provider is working on the resource, or something of it lingers. Nothing is sent meanwhile."""

    why: str
    found: Present[R_co] | None = None
    """The resource so far, so that its ID can be recorded and shown."""


@dataclasses.dataclass(frozen=True)
class Absent:
    """The provider said that there is no such resource. An error or a timeout is never this."""


Seen: TypeAlias = Present[R] | Sequence[Present[R]] | Busy[R] | Absent
"""What `Driver.find` returns."""


@dataclasses.dataclass(frozen=True)
class Difference:
    """One thing that `update` would change. None stands for a value that is absent."""

    field: str
    before: object
    after: object
    _: dataclasses.KW_ONLY
    sensitive: bool = False
    """Hides both values in plans, logs, events and conditions."""


@dataclasses.dataclass(frozen=True)
class Fix:
    """Differences from what is wanted, and the request that removes them. `Driver.fixes` yields these."""

    differences: Sequence[Difference]
    send: Callable[[], Awaitable[object]]
    """Sends the request. Its result is ignored. For a blocking SDK, return `at.blocking(...)`."""
    _: dataclasses.KW_ONLY
    alone: bool = False
    """Whether the provider takes no other change until it has finished this one. Later fixes then wait."""
    operation: str = ""
    """The provider's name for the request. The status shows it if the fix has no effect."""


@dataclasses.dataclass(frozen=True)
class Existing:
    """A resource at the provider, with the object that would adopt it. `Driver.existing` lists these."""

    id: str
    object: Resource
    """Its spec describes the resource as it is. Tenure makes its name valid and unique."""
    _: dataclasses.KW_ONLY
    marker: str | None
    """The marker as read from the resource."""
    tags: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """What `--tag` selects by."""
    held: bool = False
    """Whether it has a holder that neither its marker nor a ledger shows, such as another controller."""
    aliases: Sequence[str] = ()
    """What specs call the resource besides its ID."""
    with_references: Callable[[Callable[[type[Resource], str], str | None]], Resource] | None = None
    """Returns the object with references in place of IDs. Its argument takes a model and an ID or alias, and
    gives the name of that resource's object, or None if the ID has to stay."""


class Refused(Failure):
    """Raised by `create`, and only when the provider definitely made nothing."""

    def __init__(self, message: str, *, reason: str = "Refused", permanent: bool = False) -> None:
        super().__init__(reason, message, permanent=permanent)

    @staticmethod
    @contextlib.contextmanager
    def on_any_error(message: str = "") -> Iterator[None]:
        """Wraps what `create` does before its write. A `TenureError` there becomes `Refused`.

        The block must not make anything: after `Refused`, Tenure creates again without waiting for a result.
        """
        try:
            yield
        except (Refused, Throttled):
            raise
        except TenureError as error:
            raise Refused(message or str(error)) from error

    @staticmethod
    @contextlib.contextmanager
    def if_nothing_changed(message: str = "") -> Iterator[None]:
        """Wraps the write in `create`. An error whose `changed_nothing` is true becomes `Refused`.

        A `Failure` keeps its reason. Nothing may follow the write in the block, since the error of a later
        request says nothing about the write.
        """
        try:
            yield
        except TenureError as error:
            if not error.changed_nothing:
                raise
            if isinstance(error, Failure):
                raise Refused(
                    message or str(error), reason=error.reason, permanent=error.permanent
                ) from error
            raise Refused(message or str(error)) from error


class Throttled(Wait):
    """Raised by any driver method when the provider said to slow down, and so did nothing.

    Every object of that driver, backend and account waits: for `seconds` if the provider named a time, and
    otherwise for a delay that doubles from one second while the throttling lasts.
    """

    def __init__(self, message: str, *, seconds: float | None = None) -> None:
        super().__init__("Throttled", message, seconds=seconds)


class PartlyListed(Failure):
    """Raised by `marked` if it could not read some resources. The message names them; `found` is the rest."""

    def __init__(self, message: str, found: Sequence[Present[Any]]) -> None:
        super().__init__("PartlyListed", message)
        self.found = found


class SecretRef(Model):
    """A Secret in the object's own namespace."""

    name: str
    """The name of the Secret."""


class SharedSecretRef(Model):
    """A Secret in any namespace. Only a cluster-scoped object can hold this reference."""

    namespace: str
    """The namespace of the Secret."""
    name: str
    """The name of the Secret."""
    allowed_namespaces: tuple[str, ...] | None = None
    """The namespaces whose objects may use it. If unset, all may."""


class Handle(Protocol[S_co]):
    """All that a driver is told. It comes from the ledger, so it is there during teardown too."""

    @property
    def site(self) -> S_co:
        """Where the resource is, as the ledger records it."""

    @property
    def marker(self) -> str:
        """Lower-case letters, digits and dashes; at most 52 characters."""

    @property
    def id(self) -> str | None:
        """The provider's ID, once known."""

    @property
    def token(self) -> str:
        """An idempotency token. It stays the same while the outcome of a create is unknown."""

    @property
    def owner(self) -> Ref:
        """The object that the resource belongs to."""

    @property
    def deleting(self) -> bool:
        """Whether the object is being torn down, so that `find` may skip what only `update` needs."""

    async def secret(self, ref: SecretRef | SharedSecretRef, *, via: Resource | None = None) -> Secret:
        """Waits for the Secret if it is missing. One named in the site is guarded while the entry lives.

        A `SharedSecretRef` needs the object that holds it as `via`, whose kind goes in `uses=`. Both that
        object and the Secret are then guarded.
        """

    async def get(
        self, model: type[K], name: str, *, namespace: str | None = None, live: bool = False
    ) -> K | None:
        """As `Context.get`. With `live` it asks the API server, as it must before `Absent` rests on it."""

    async def need(
        self, model: type[K], name: str, *, namespace: str | None = None, reason: str = "DependencyMissing"
    ) -> K:
        """As `Context.need`."""

    async def list(self, source: type[K] | Index[K], key: Hashable = None) -> Sequence[K]:
        """As `Context.list`."""

    async def patch(self, other: K, changes: Mapping[str, Any]) -> K:
        """As `Context.patch`, for a resource that is an object in the cluster. Returns that object.

        If the object has changed since it was read, nothing is written and the reconcile starts again. A
        `create` that ends in this way counts as refused.
        """

    async def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        params: Mapping[str, str | int] | None = None,
        kubeconfig: str | None = None,
    ) -> Any:
        """As `Context.request`, for a resource that is an object in another cluster."""

    async def blocking(self, function: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
        """Runs a blocking call in a thread, within the backend's bound."""


class Inventory(Protocol):
    """The cluster, as `Driver.sites` sees it."""

    async def list(self, model: type[K]) -> Sequence[K]:
        """The objects of a kind, in every namespace."""


class Driver(abc.ABC, Generic[S, W, R]):
    """Finds, creates, updates and deletes one kind of resource: `Driver[Site, Want, Found]`.

    The site is stored before the create and is all that teardown is told. Anyone who can edit the
    object can edit it, so it must not pair a free-form URL with credentials.

    For a blocking SDK, write the asynchronous methods as plain `def`. They then run in threads, and call
    `at.secret`, `at.get` and `at.list` without `await`.
    """

    name: ClassVar[str]
    """What the ledger calls this driver; by default the class's name. Set it before renaming the class."""
    timeout: ClassVar[float] = 30.0
    """The deadline of each call, in seconds."""
    concurrency: ClassVar[int] = 16
    """How many objects may talk to one backend at once."""
    recheck_every: float = 600.0
    """Seconds between looks for drift."""
    stateful: bool = True
    """Whether a resource may hold data. One that may is deleted only with the object that made it, or by
    `ctx.drop`. Set False if making it again loses nothing: it is then also deleted when its slot is omitted,
    and created again when it vanishes."""
    retainable: bool = True
    """Set False, with `stateful`, for a resource that does harm if it is left behind, such as a lock. It is
    then deleted with its object whatever the deletion policy, and even if the object goes with its CRD."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "name" not in vars(cls):
            cls.name = cls.__name__
        has_update = cls.update is not Driver.update or cls.differences is not Driver.differences
        if has_update and cls.fixes is not Driver.fixes:
            raise TypeError(
                f"driver {cls.name} has `fixes`, so its `differences` and `update` would never be called; "
                "remove them"
            )
        for name, _ in inspect.getmembers(Driver, inspect.iscoroutinefunction):
            if is_synchronous(method := getattr(cls, name)):
                setattr(cls, name, in_a_thread(method))

    @property
    @abc.abstractmethod
    def identity(self) -> Identity:
        """How a lost create is found again. Set it as a class attribute."""

    @abc.abstractmethod
    async def find(self, at: Handle[S]) -> Seen[R]:
        """Whatever carries `at.marker`, has `at.id`, or (if Named) has the name. Raise when in doubt."""

    @abc.abstractmethod
    async def create(self, at: Handle[S], want: W) -> str | Present[R]:
        """One request, with the SDK's retries off. The rest belongs to `update`.

        Returns the ID, or `Present` if the reply shows the finished resource, which saves a `find`.
        """

    @abc.abstractmethod
    async def delete(self, at: Handle[S], found: R) -> None:
        """Asks for deletion. Only a later `find` shows that it is done."""

    async def find_many(self, ats: Sequence[Handle[S]]) -> Iterable[Present[R]]:
        """The resources that have these handles' IDs, as `find` would give them, in few requests.

        Tenure then checks settled objects in batches. All handles have an ID, and share a backend and
        credentials. Leave out any resource that is busy or in doubt: Tenure calls `find` for what is missing.
        Filter by the IDs if you can, since the backend may have a million other resources.
        """
        return ()

    def fixes(self, at: Handle[S], want: W, found: R) -> Iterable[Fix]:
        """What differs, with the requests that fix it. Write this in place of `differences` and `update`.

        It sends nothing itself. `tenure plan` shows the differences, and a reconcile sends the requests in
        order. If it raises a `Failure` or a `Wait`, the fixes that it yielded before are still sent.
        """
        return ()

    def differences(self, at: Handle[S], want: W, found: R) -> Iterable[Difference] | None:
        """What `update` would change, without a request. `tenure plan` shows it. None means "cannot tell".

        If there is nothing, `update` is not called, so it can change nothing that a plan did not announce.
        """
        return None

    async def update(self, at: Handle[S], want: W, found: R) -> bool | str:
        """Fixes whatever differs, on every reconcile. Returns False if nothing did.

        Otherwise return the name of the field or operation, or just True. An object whose update keeps
        changing something shows that name.
        """
        return False

    async def mark(self, at: Handle[S], found: R) -> None:
        """Puts `at.marker` on the resource, in place of any other. Needed to adopt, inherit or take over."""
        raise Failure("CannotAdopt", f"driver {self.name} has no `mark`, so it cannot take a resource over")

    async def account(self, at: Handle[S]) -> str | None:
        """The account that the credentials now lead to. Another one than recorded blocks every call."""
        return None

    def backend(self, site: S) -> Hashable:
        """What the concurrency bound applies to. Override it if sites differ from object to object."""
        return repr(site)

    def same_place(self, recorded: S, site: S) -> bool:
        """Whether a changed site still leads to the resource. One that names other Secrets always does."""
        return False

    def shares_ids(self, one: S, other: S) -> bool:
        """Whether an ID names one resource at both sites, although they are not the same place.

        With `Unmarked`, that keeps an object from adopting what another holds under a different site.
        """
        return False

    async def marked(self, at: Handle[S]) -> Sequence[Present[R]]:
        """For the leak audit and `tenure sweep`: all at the backend whose marker starts with `at.marker`.

        In a sweep `at.owner` has no name, and `delete` gets the site at which a resource was listed.
        """
        raise NotImplementedError

    async def existing(
        self, at: Handle[S], wanted: Callable[[Mapping[str, str]], bool]
    ) -> Sequence[Existing | Callable[[], Awaitable[Existing | None]]]:
        """For `tenure import`: every resource at the site's backend. `at.owner` has no name.

        For a resource that takes further requests, list a function that reads it. Tenure calls several at
        once, each with its own `timeout`. It may return None as soon as `wanted(tags)` is false.
        """
        raise NotImplementedError

    async def sites(self, cluster: Inventory) -> Sequence[tuple[str, S]]:
        """For `tenure sweep` and `tenure import`: namespaces and sites to search, besides recorded ones."""
        return ()

    def abbreviate(self, marker: str) -> str:
        """What `marked` reports for a marker, if resources carry less of it. It keeps the installation."""
        return marker

    async def close(self) -> None:
        """Frees connections at shutdown."""


@dataclasses.dataclass(frozen=True)
class Adopt:
    """Permission to adopt an existing resource: the one with this ID, or the one that `find` gives.

    A resource that another object holds is not taken. A stateful one that was adopted outlives the object,
    unless that is annotated with `tenure.dev/deletion-policy=delete`.
    """

    id: str | None = None
    _: dataclasses.KW_ONLY
    or_create: bool = False


@dataclasses.dataclass(frozen=True)
class Inherited:
    """A resource that another controller made for the object. Without an ID, `find` must search."""

    slot: str
    driver: type[Driver[Any, Any, Any]]
    site: Model
    id: str | None = None
    policy: Policy = "delete"
