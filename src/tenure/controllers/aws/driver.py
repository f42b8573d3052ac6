"""What the drivers of all kinds share: logging in, ownership, and what each error means."""

from __future__ import annotations

import abc
import contextlib
import dataclasses
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar, cast

from tenure import (
    Busy,
    Difference,
    Driver,
    Failure,
    Handle,
    Inventory,
    Meta,
    Model,
    Namespace,
    PartlyListed,
    Present,
    Refused,
    Seen,
    Wait,
    field,
    kind_of,
    to_json,
)
from tenure.controllers.aws.annotations import REGION, adoption_fields
from tenure.controllers.aws.changes import Change
from tenure.controllers.aws.cloud import Aws, Cloud, Login
from tenure.controllers.aws.errors import AwsError, InUse, terminal
from tenure.controllers.aws.logins import DEFAULT_REGION, Reader, login_for
from tenure.controllers.aws.objects import AckResource, AckStatus
from tenure.controllers.aws.references import Links
from tenure.controllers.aws.shapes import Data, wire_name
from tenure.controllers.aws.tags import MARKER, Tag, marker_in, marker_key, tag_changes
from tenure.controllers.aws.takeover import id_from_ack

P = TypeVar("P", bound=Model)

_IN_USE = frozenset({"DependencyViolation", "BucketNotEmpty", "InvalidIPAddress.InUse"})


class Site(Model):
    region: str
    key: Mapping[str, str] = field(default_factory=dict)
    """What finds the resource besides its marker and its recorded ID, such as its name."""
    made_with: Mapping[str, Any] = field(default_factory=dict)
    """The fields that only a create takes and that AWS does not show, so that an edit is noticed."""


@dataclasses.dataclass(frozen=True)
class Want(Generic[P]):
    spec: P
    """With IDs in place of references."""
    tags: Mapping[str, str]


@dataclasses.dataclass(frozen=True)
class Found:
    id: str
    tags: Mapping[str, str]
    data: Data
    """AWS's description, and for a living object whatever `read_more` added."""


class AwsDriver(Driver[Site, Want[P] | None, Found]):
    """Manages the resource of one kind. A `want` of None changes nothing."""

    timeout = 300.0
    model: ClassVar[type[AckResource]]
    service: ClassVar[str]
    not_found: ClassVar[str]
    """The code by which AWS says that this resource, and no other, does not exist."""
    terminal_codes: ClassVar[tuple[str, ...]] = ()
    fixed: ClassVar[tuple[str, ...]] = ()
    """Spec fields that cannot change, and that `spec_of` gives."""
    create_only: ClassVar[tuple[str, ...]] = ()
    """Spec fields that cannot change, and that AWS does not show."""
    late: ClassVar[tuple[str, ...]] = ()
    """Spec fields that take AWS's value if they are left out."""
    tags_field: ClassVar[str] = "tags"

    def __init__(self, cloud: Cloud, links: Links) -> None:
        self.cloud = cloud
        self.links = links
        self.recheck_every = cloud.options.resync(kind_of(self.model).name)
        self.finalizer = f"finalizers.{kind_of(self.model).group}/{kind_of(self.model).name}"

    @abc.abstractmethod
    def adoptee(self, obj: AckResource) -> str:
        """The ID that adoption-fields name. Raises a permanent Failure if they name none."""

    def optional_adoptee(self, obj: AckResource) -> str | None:
        """For adopt-or-create. Wrong fields are an error, since ignoring them would create a duplicate."""
        return self.adoptee(obj) if adoption_fields(obj) else None

    def key(self, spec: P) -> dict[str, str]:
        """What `search` needs to find an existing resource of the same name."""
        return {}

    @abc.abstractmethod
    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        """The resources with the marker, with this ID, or with the name in the site."""

    @abc.abstractmethod
    async def with_marker(self, aws: Aws) -> tuple[Sequence[Found], Sequence[str]]:
        """At least all in the region that have a marker tag, and an error for each that cannot be read."""

    async def read_more(self, aws: Aws, found: Found) -> Data:
        """What `spec_of`, `status_of` and `changes` need from further requests. Deleting does without."""
        return {}

    async def read_named(self, aws: Aws, spec: P, found: Found) -> Data:
        """What `changes` needs about other resources that the spec names. References have no IDs here."""
        return {}

    def busy(self, found: Found) -> str | None:
        """What AWS is still doing to the resource."""
        return None

    def failure(self, found: Found) -> Failure | None:
        """Why the resource is unusable, if AWS has given up on it. It can still be deleted."""
        return None

    @abc.abstractmethod
    def spec_of(self, found: Found, tags: tuple[Tag, ...]) -> P: ...

    @abc.abstractmethod
    def status_of(self, found: Found) -> AckStatus: ...

    @abc.abstractmethod
    def status_with(self, id: str) -> AckStatus:
        """The status of a resource of which only the ID is known."""

    def arn(self, id: str, login: Login) -> str | None:
        return None

    def check_fixed(self, spec: P, found: Found) -> None:
        actual = self.spec_of(found, ())
        for name in self.fixed:
            if getattr(spec, name) not in (None, getattr(actual, name)):
                raise unchangeable(wire_name(type(spec), name), getattr(actual, name))

    @abc.abstractmethod
    async def make(self, aws: Aws, spec: P, tags: Mapping[str, str], token: str) -> str:
        """One request. Returns the ID."""

    @abc.abstractmethod
    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None: ...

    def changes(self, spec: P, found: Found) -> Iterator[Change]:
        """The steps that bring all but the tags in line with the spec. Those before a Failure are made."""
        return iter(())

    @abc.abstractmethod
    async def remove(self, aws: Aws, found: Found) -> None:
        """If AWS refuses, the resource must go on working as before."""

    async def after_refusal(self, aws: Aws, at: Handle[Site], found: Found) -> None:
        """Called when `remove` was refused because the resource is in use."""

    async def login(self, obj: AckResource, reader: Reader, region: str | None) -> Login:
        """The object's login. Fails if its region or account is not the one that the resource is in."""
        held = self.finalizer in obj.metadata.finalizers
        metadata = obj.status.ack_resource_metadata if held and obj.status else None
        account = metadata.owner_account_id if metadata else None
        login = await login_for(obj, reader, self.cloud, self.service, account)
        for what, was, now in (("region", region, login.region), ("account", account, login.account)):
            if was not in (None, now):
                raise terminal(
                    "RegionChanged" if what == "region" else "AccountChanged",
                    f"the resource is in {what} {was}, but annotations and flags now lead to {now}; "
                    "change them back",
                )
        return login

    async def account(self, at: Handle[Site]) -> str:
        login = (await self._aws(at)).login
        await self.cloud.log_in(login)
        return login.account

    async def find(self, at: Handle[Site]) -> Seen[Found]:
        aws, owner = await self._aws(at), await self._owner(at)
        acks = id_from_ack(owner, self.finalizer) if at.id else None
        with self._classifying_errors():
            matches = await self.search(aws, at, acks or at.id or at.site.key.get("id"))
            if not at.deleting:
                for found in matches:
                    found.data.update(await self.read_more(aws, found))
                    if owner.spec:
                        found.data.update(await self.read_named(aws, cast(P, owner.spec), found))
        # While ACK had the object it removed our marker as drift. Its own record stands in until `update`.
        present = [
            Present(
                found.id, found, marker=marker_in(found.tags) or (at.marker if found.id == acks else None)
            )
            for found in matches
        ]
        for each in present:
            if doing := self.busy(each.resource):
                return Busy(f"{each.id} {doing}", next((p for p in present if p.id == at.id), each))
        return present

    async def create(self, at: Handle[Site], want: Want[P] | None) -> str:
        assert want is not None
        try:
            with self._classifying_errors():
                return await self.make(
                    await self._aws(at), want.spec, {**want.tags, MARKER: at.marker}, at.token
                )
        except AwsError as error:
            if error.definite:
                raise Refused(str(error), reason=error.reason, permanent=error.permanent) from None
            raise

    def differences(self, at: Handle[Site], want: Want[P] | None, found: Found) -> list[Difference]:
        differences: list[Difference] = []
        try:
            for each in self._changes(at, want, found):
                differences += each.differences
        except Failure:
            # `update` makes the changes before the failure, and then raises it.
            if not differences:
                raise
        return differences

    async def update(self, at: Handle[Site], want: Want[P] | None, found: Found) -> bool | str:
        aws = await self._aws(at)
        with self._classifying_errors():
            for each in self._changes(at, want, found):
                await each.send(aws)
        return ", ".join(dict.fromkeys(aws.writes)) or False

    async def mark(self, at: Handle[Site], found: Found) -> None:
        await self.retag(await self._aws(at), found, {marker_key(found.tags): at.marker}, ())

    async def delete(self, at: Handle[Site], found: Found) -> None:
        # Read these first, so that one deleted during the request still triggers a reconcile.
        users, aws = await self.links.users(at), await self._aws(at)
        try:
            await self.remove(aws, found)
        except AwsError as error:
            if error.code in _IN_USE:
                await self.after_refusal(aws, at, found)
                raise InUse(error, users) from None
            if error.code == self.not_found:
                # It was just seen, so this may be eventual consistency. The next `find` decides.
                raise Wait("NotVisibleYet", str(error)) from None
            raise

    async def marked(self, at: Handle[Site]) -> list[Present[Found]]:
        listed, unreadable = await self.with_marker(await self._aws(at))
        ours = [
            Present(found.id, found, marker=marker)
            for found in listed
            if (marker := marker_in(found.tags)) and marker.startswith(at.marker)
        ]
        if unreadable:
            raise PartlyListed("; ".join(unreadable), ours)
        return ours

    async def sites(self, cluster: Inventory) -> list[tuple[str, Site]]:
        """Each namespace may lead to an account and a region of its own."""
        return [
            (namespace.name, Site(region=region))
            for namespace in await cluster.list(Namespace)
            for region in (self.cloud.options.region, namespace.metadata.annotations.get(DEFAULT_REGION))
            if region
        ]

    def backend(self, site: Site) -> Hashable:
        return site.region

    def same_place(self, recorded: Site, site: Site) -> bool:
        return recorded.region == site.region

    async def close(self) -> None:
        await self.cloud.close()

    def _changes(self, at: Handle[Site], want: Want[P] | None, found: Found) -> Iterator[Change]:
        if want is None:
            return
        self.check_fixed(want.spec, found)
        tags = {**want.tags, marker_key(found.tags): at.marker}
        put, remove = tag_changes(found.tags, tags, self.cloud.options.ignore_tags)
        if keys := [*put, *remove]:
            shown = [Difference(f"{self.tags_field}[{k}]", found.tags.get(k), put.get(k)) for k in keys]
            yield Change(shown, lambda aws: self.retag(aws, found, put, remove))
        yield from self.changes(want.spec, found)

    async def _aws(self, at: Handle[Site]) -> Aws:
        return Aws(self.cloud, self.service, await self.login(await self._owner(at), at, at.site.region))

    async def _owner(self, at: Handle[Site]) -> AckResource:
        # An object that cannot be decoded must stay deletable. The recorded account still guards it.
        with contextlib.suppress(Failure):
            if owner := await at.get(self.model, at.owner.name):
                return owner
        # Without an object, as in a sweep, the site gives the region.
        notes = {REGION: at.site.region}
        return self.model(metadata=Meta(name=at.owner.name, namespace=at.owner.namespace, annotations=notes))

    @contextlib.contextmanager
    def _classifying_errors(self) -> Iterator[None]:
        try:
            yield
        except AwsError as error:
            error.permanent |= error.definite and error.code in self.terminal_codes
            raise


def unchangeable(field: str, actual: object) -> Failure:
    was = "left out" if actual is None else repr(to_json(actual))
    return terminal(
        "Unchangeable",
        f"spec.{field} cannot be changed from {was}; change it back, or delete the object and make a new one",
    )
