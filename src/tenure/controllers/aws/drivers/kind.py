"""What a kind declares, and the few requests that it writes. `driver.py` does the rest."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from tenure import (
    Context,
    Failure,
    Handle,
    Model,
    Permission,
    Resource,
    Wait,
    field,
    kind_of,
    replace,
)
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.connection.errors import AwsError, unchangeable
from tenure.controllers.aws.drivers.changes import AwsFix
from tenure.controllers.aws.drivers.comparing import covers
from tenure.controllers.aws.drivers.states import States, among
from tenure.controllers.aws.models.annotations import adoption_fields
from tenure.controllers.aws.models.memo import Memo
from tenure.controllers.aws.models.objects import AckResource, AckStatus
from tenure.controllers.aws.models.shapes import Data, from_reply, takes_list, wire_name
from tenure.controllers.aws.models.tags import Tag

P = TypeVar("P", bound=Model)


class Site(Model):
    region: str
    key: Mapping[str, str] = field(default_factory=dict)
    """What finds the resource besides its marker and its recorded ID, such as its name."""
    made_with: Mapping[str, Any] = field(default_factory=dict)
    """The fields that only a create takes and that AWS does not show, so that an edit is noticed."""


@dataclasses.dataclass(frozen=True)
class Found:
    id: str
    tags: Mapping[str, str]
    data: Data
    """AWS's description, and for a living object whatever `read_more` added."""
    owner: AckResource | None = None
    """For `remove` and `in_effect`. None in a sweep, or if the object cannot be decoded."""
    memo: Memo = dataclasses.field(default_factory=Memo)
    """For `changes`, `remove`, `in_effect` and `advice`."""
    turned_off: frozenset[str] = frozenset()
    """For `remove`: the safeguards that a person has set to false, so that they may be lifted."""
    made_with: str | None = None
    """For a kind whose create takes no tags: the marker that the create has left elsewhere."""


Listed: TypeAlias = Found | Callable[[], Awaitable[Found | None]]
"""A resource, or if its list lacks the tags, a function that reads it."""


async def read_all(everything: Mapping[str, Listed]) -> tuple[list[Found], list[str]]:
    """The resources, and an error for each that cannot be read."""
    found, unreadable = [], []
    for name, listed in everything.items():
        try:
            found.append(listed if isinstance(listed, Found) else await listed())
        except AwsError as error:
            # Audit and state buckets, for example, often have a policy that shuts everyone else out.
            unreadable.append(f"{name}: {error.code or error.status}")
    return [each for each in found if each], unreadable


class AwsKind(abc.ABC, Generic[P]):
    model: ClassVar[type[AckResource]]
    service: ClassVar[str]
    not_found: ClassVar[tuple[str, ...]]
    """The codes by which a read says that this resource does not exist."""
    in_use: ClassVar[tuple[str, ...]] = ("DependencyViolation",)
    """The codes by which a delete says that something else must go first."""
    terminal_codes: ClassVar[tuple[str, ...]] = ()
    fixed: ClassVar[tuple[str, ...]] = ()
    """Spec fields that cannot change, and that `spec_of` gives."""
    create_only: ClassVar[tuple[str, ...]] = ()
    """Spec fields that cannot change, and that AWS does not show."""
    late: ClassVar[tuple[str, ...]] = ()
    """Spec fields that take AWS's value if they are left out."""
    safeguards: ClassVar[tuple[str, ...]] = ()
    """Spec fields that are lowered only to a value that a person wrote. `safest` compares them."""
    reads: ClassVar[tuple[type[Resource], ...]] = ()
    """What `prepare` reads."""
    permissions: ClassVar[tuple[Permission, ...]] = ()
    """What else `prepare` needs in the cluster."""
    tags_field: ClassVar[str] = "tags"
    arn_key: ClassVar[str] = ""
    """Where the description has the ARN."""
    state_key: ClassVar[str] = "State"
    states: ClassVar[States] = States()
    by_name: ClassVar[bool] = False
    """`adoptee` gives a name, from which only `search` can tell the ID."""
    is_global: ClassVar[bool] = False
    has_tags: ClassVar[bool] = True
    inherits_by_name: ClassVar[bool] = True
    """Whether ACK's finalizer alone vouches for the resource that the spec names."""
    needs_key: ClassVar[bool] = False
    """The ID alone does not find the resource."""
    lags: ClassVar[bool] = False
    """Reads may show old values for a while, so a write is not sent again at once."""

    # Finding the resource.

    @abc.abstractmethod
    def adoptee(self, obj: AckResource) -> str:
        """The ID that adoption-fields name. Raises a permanent Failure if they name none."""

    @abc.abstractmethod
    def adoption_field(self, found: Found) -> tuple[str, str]:
        """The key and the value in adoption-fields from which `adoptee` leads to this resource."""

    def more_adoption_fields(self, found: Found) -> dict[str, str]:
        return {}

    def optional_adoptee(self, obj: AckResource) -> str | None:
        """For adopt-or-create. Wrong fields are an error, since ignoring them would create a duplicate."""
        return self.adoptee(obj) if adoption_fields(obj) else None

    def key(self, spec: P) -> dict[str, str]:
        """What `search` needs to find an existing resource of the same name."""
        return {}

    @abc.abstractmethod
    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        """The resources with the marker, with this ID, or with the name in the site."""

    async def with_marker(self, aws: Aws) -> tuple[Sequence[Found], Sequence[str]]:
        """At least all in the region that have a marker tag, and an error for each that cannot be read."""
        return await read_all(await self.everything(aws))

    @abc.abstractmethod
    async def everything(self, aws: Aws) -> Mapping[str, Listed]:
        """All of this account's in the region, by name or ID."""

    async def read_more(self, aws: Aws, found: Found) -> Data:
        """What `spec_of`, `status_of` and `changes` need from further requests. Deleting does without."""
        return {}

    async def read_for(self, aws: Aws, owner: AckResource, found: Found) -> Data:
        """What depends on the object."""
        return await self.read_named(aws, owner.spec, found) if owner.spec else {}

    async def read_named(self, aws: Aws, spec: P, found: Found) -> Data:
        """What `changes` needs about other resources that the spec names. References have no IDs here."""
        return {}

    async def remains(self, aws: Aws, id: str) -> Found | None:
        """A resource that has gone, while AWS still lists it."""
        return None

    # What its description means.

    def state(self, data: Data) -> str:
        return str(data.get(self.state_key, ""))

    def state_message(self, data: Data) -> str | None:
        return None

    def in_state(self, found: Found) -> str:
        why = self.state_message(found.data)
        return f"{found.id} is in the state {self.state(found.data)}" + (f": {why}" if why else "")

    def busy(self, found: Found) -> str | None:
        """What AWS is still doing to the resource."""
        return f"is {state}" if among(state := self.state(found.data), self.states.busy) else None

    def failure(self, found: Found) -> Failure | Wait | None:
        """Why the resource is not synced, although AWS is not busy with it. It can still be deleted."""
        if among(self.state(found.data), self.states.waiting):
            return Wait("AwaitingAction", f"{self.in_state(found)}, which someone has to end", seconds=30)
        failed = among(self.state(found.data), self.states.failed)
        return Failure("ResourceFailed", self.in_state(found)) if failed else None

    def belongs_to_aws(self, found: Found) -> bool:
        return False

    def spec_of(self, found: Found, tags: tuple[Tag, ...]) -> P:
        fields = self.spec_fields(found.data) | ({"tags": self.tags_for_spec(tags)} if self.has_tags else {})
        spec: P = from_reply(found.data, self._types["spec"], **fields)
        return spec

    def tags_for_spec(self, tags: tuple[Tag, ...]) -> object:
        is_list = takes_list(self._types["spec"], "tags")
        return tags if is_list else {tag.key: tag.value for tag in tags} or None

    def spec_fields(self, data: Data) -> Data:
        """The fields of the spec that the description does not have under the same name."""
        return {}

    def imported(self, spec: P) -> P:
        """What adoption writes into the object."""
        return spec

    def name_of(self, found: Found, spec: P) -> str:
        """What `tenure import` names the object after."""
        return getattr(spec, "name", None) or found.tags.get("Name") or found.id

    def status_of(self, found: Found) -> AckStatus:
        status: AckStatus = from_reply(found.data, self._types["status"], **self.status_fields(found.data))
        return status

    def status_fields(self, data: Data) -> Data:
        """As `spec_fields`."""
        return {}

    def status_with(self, id: str) -> AckStatus:
        """The status of a resource of which only the ID is known."""
        status: AckStatus = self._types["status"]()
        return status

    def arn(self, id: str, login: Login) -> str | None:
        return None

    # Comparing it with the spec.

    async def prepare(self, spec: P, obj: AckResource, ctx: Context, *, exists: bool) -> P:
        """Adds to the spec what it names in the cluster, other than references."""
        return spec

    def same(self, field: str, want: object, have: object) -> bool:
        """For a fixed field that the spec gives."""
        return covers(want, have)

    def safest(self, field: str, spec: P, have: P) -> object:
        """The spec's value of a safeguard, or AWS's where that is safer: on, or a larger number."""
        want, actual = getattr(spec, field), getattr(have, field)
        return want if want is None or actual is None else max(want, actual)

    def as_spelled_in(self, spec: P | None, actual: P, found: Found) -> P:
        """The CRD may forbid any edit to a fixed field, even from `example.com` to `example.com.`."""
        texts = {name: text for name in self.fixed if isinstance(text := getattr(spec, name, None), str)}
        return replace(actual, **{n: t for n, t in texts.items() if self.same(n, t, getattr(actual, n))})

    def check_fixed(self, spec: P, found: Found) -> None:
        actual = self.spec_of(found, ())
        for name in self.fixed:
            if (want := getattr(spec, name)) is not None and not self.same(name, want, getattr(actual, name)):
                raise unchangeable(wire_name(type(spec), name), getattr(actual, name))

    def listed(self, spec: P) -> set[str]:
        """For `Memo.listed`."""
        return set()

    def advice(self, spec: P, found: Found) -> str | None:
        unlisted = self.unlisted(found)
        return (
            f"left alone, as this object has never listed them: {', '.join(unlisted)}" if unlisted else None
        )

    def unlisted(self, found: Found) -> list[str]:
        return sorted(self.listed(self.spec_of(found, ())) - found.memo.listed)

    def tracked(self, spec: P) -> dict[str, str]:
        """For `Memo.sent`."""
        return {}

    def tracked_by_create(self, spec: P) -> dict[str, str]:
        return self.tracked(spec)

    def in_effect(self, spec: P, found: Found, origin: str | None) -> set[str]:
        """The names in `tracked` that need no write: AWS shows the value, or ACK has sent it."""
        wanted, actual = self.tracked(spec), self.tracked(self.spec_of(found, ()))
        by_ack = wanted.keys() - found.memo.sent.keys() if origin == "inherited" else set()
        return {name for name in wanted if wanted[name] == actual.get(name)} | by_ack

    def annotations(self, memo: Memo) -> dict[str, str]:
        """The annotations in which ACK keeps what the memo says, in case the object is handed back."""
        return {}

    # Writing.

    def why_not_create(self, obj: AckResource, spec: P, *, exists: bool) -> Failure | Wait | None:
        """Why no create may be sent now."""
        if obj.state and among(obj.state, (*self.states.dead, *self.states.refused)):
            return Failure(
                "ResourceFailed",
                f"{obj.id} was {obj.state} and AWS no longer lists it; to ask for another, delete this "
                "object and apply it again",
            )
        return None

    def is_terminal(self, error: AwsError) -> bool:
        return error.code in self.terminal_codes and not error.passes

    @abc.abstractmethod
    async def make(self, aws: Aws, spec: P, tags: Mapping[str, str], token: str) -> str:
        """One request. Returns the ID."""

    @abc.abstractmethod
    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None: ...

    def changes(self, spec: P, found: Found) -> Iterator[AwsFix]:
        """The steps that bring all but the tags in line. Those before a Failure or a Wait are made."""
        return iter(())

    def is_deletable_by(self, obj: AckResource) -> bool:
        """If not, the resource is retained."""
        return True

    def goes_with_parent(self, found: Found) -> bool:
        """AWS deletes it only along with what it is in, so a deleting object has nothing to wait for."""
        return False

    def check_users(self, users: Sequence[AckResource]) -> None:
        """Raises a Wait if a referring object needs what AWS would let go."""
        return

    @abc.abstractmethod
    async def remove(self, aws: Aws, found: Found) -> None:
        """If AWS refuses, the resource must go on working as before."""

    async def after_refusal(self, aws: Aws, at: Handle[Site], found: Found) -> None:
        """Called when `remove` was refused because the resource is in use."""
        return

    @property
    def _types(self) -> Mapping[str, Any]:
        return kind_of(self.model).field_types
