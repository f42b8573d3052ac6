"""What the kinds share that are found by a name in the spec, since their lists cannot filter by tag."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from tenure import (
    Driver,
    Handle,
    Idempotent,
    Index,
    Named,
    Present,
    Refused,
    Tagged,
    Throttled,
    Unmarked,
    Wait,
)
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.drivers.declared import first
from tenure.controllers.aws.drivers.driver import AwsDriver, Want
from tenure.controllers.aws.drivers.kind import Found, Listed, P, Site, read_all
from tenure.controllers.aws.models.annotations import adoption_field, adoption_fields, bad_adoption
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.models.tags import MARKER, marker_in, tags_of


class NamedDriver(AwsDriver[P]):
    """Where AWS gives a unique ID, ours is `name:uniqueID`, so that a later one of that name is not ours."""

    by_name = lags = True
    inherits_by_name = False
    name_field: ClassVar[str] = "name"
    """In the spec."""
    adoption_key: ClassVar[str] = "name"
    adopts_by_id: ClassVar[bool] = False
    """The adoption key takes an ID that has no name in it."""
    ignores_case: ClassVar[bool] = False
    gets: ClassVar[tuple[str, str, str]]
    """The operation that reads one, its parameter, and the key of the description in its reply."""
    lists: ClassVar[tuple[str, str, str]]
    """The operation that lists all, the key of the list, and the key in each item of what `read` takes."""
    id_keys: ClassVar[tuple[str, ...]] = ()
    """The keys of the description that make up the ID. By default it is the ARN."""
    upserts: ClassVar[bool] = False
    """The create also succeeds on a resource that exists."""
    indexed_as: ClassVar[str] = ""
    """Its type in the Resource Groups Tagging API, which finds ours without reading everyone else's."""
    found_again: ClassVar[type[Tagged | Named | Idempotent]] = Named

    @property
    def identity(self) -> Tagged | Named | Idempotent:
        return self.found_again(settles_within=self.cloud.options.aws_settle_seconds)

    async def read(self, aws: Aws, name: str) -> Found | None:
        """The resource with its tags. None only if AWS says that this very resource does not exist."""
        operation, _, key = self.gets
        data = await self.description(aws, operation, key, **self.locate(name, aws.login))
        return await self.with_tags(aws, data) if data else None

    def locate(self, name: str, login: Login) -> Data:
        """The parameters of the read."""
        return {self.gets[1]: name}

    async def with_tags(self, aws: Aws, data: Data) -> Found:
        has_own_call = self.has_tags and self.tag_calls.read
        tags = await aws(self.tag_calls.read, **self.tag_target(data)) if has_own_call else data
        return Found(self.id_in(data), tags_of(tags) if self.has_tags else {}, data)

    def id_in(self, data: Data) -> str:
        return ":".join(data[key] for key in self.id_keys or [self.arn_key])

    async def names(self, aws: Aws) -> Sequence[str]:
        """Of all in the region, as `read` takes them."""
        operation, key, name = self.lists
        return [item[name] for item in await aws.all(operation, key)]

    def name_in(self, id: str) -> str:
        """What `read` takes, from an ID or from a name."""
        return id.partition(":")[0] if self.id_keys else id

    def arn(self, id: str, login: Login) -> str | None:
        return id if id.startswith("arn:") else None

    def adoptee(self, obj: AckResource) -> str:
        return adoption_field(obj, self.adoption_key)

    def adoption_field(self, found: Found) -> tuple[str, str]:
        """A key that says so takes the ID, the ARN or the URL. Any other takes the name."""
        if self.adopts_by_id or self.adoption_key.lower().endswith(("arn", "url")):
            return self.adoption_key, found.id
        return self.adoption_key, found.data.get(self.renames.get(self.name_field, "")) or self.name_in(
            found.id
        )

    def name_of(self, found: Found, spec: P) -> str:
        return str(getattr(spec, self.name_field, None) or found.tags.get("Name") or tail(found.id))

    def optional_adoptee(self, obj: AckResource) -> str | None:
        """The name comes from the spec, so fields that name something else would make a second resource."""
        given, name = adoption_fields(obj).get(self.adoption_key), getattr(obj.spec, self.name_field, None)
        if self.adopts_by_id:
            return given or None if self.by_name else super().optional_adoptee(obj)
        if (
            given
            and name
            and not any(self.same(self.name_field, name, each) for each in (given, tail(given)))
        ):
            raise bad_adoption(f"names {given[:200]!r}, but the spec names {name!r}")
        return None

    def key(self, spec: P) -> dict[str, str]:
        name = self.name_for(spec)
        return {"id": name} if name else {}

    def name_for(self, spec: P) -> str | None:
        """What `read` takes. None while a part of it is missing."""
        return getattr(spec, self.name_field) if self.by_name else None

    def same_place(self, recorded: Site, site: Site) -> bool:
        # Only its name finds a resource whose create had no answer.
        return super().same_place(recorded, site) and recorded.key in ({}, site.key)

    def same(self, field: str, want: object, have: object) -> bool:
        if field == self.name_field and self.ignores_case:
            return str(want).lower() == str(have).lower()
        return super().same(field, want, have)

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        id = at.site.key.get("id") or id if self.needs_key else id
        found = await self.read(aws, self.name_in(id)) if id else None
        return [found] if found else []

    async def create(self, at: Handle[Site], want: Want[P] | None) -> str:
        if want and at.site.key != self.key(want.spec):
            # After a lost reply it would be looked for under the old name. The refusal clears that record.
            raise Refused("the name was edited after the resource had gone; starting afresh")
        if not self.upserts:
            return await super().create(at, want)
        aws, name = await self._aws(at), at.site.key.get("id", "")
        # If ours has vanished, the last search was for its ID, and another may have its name.
        with Refused.on_any_error():
            other = await self.read(aws, self.name_in(name)) if name else None
        if other:
            raise Refused(f"{other.id} exists already", reason="AlreadyExists")
        id = await super().create(at, want)
        if self.has_tags:
            await self._check_marker(aws, id, at.marker)
        return id

    async def _check_marker(self, aws: Aws, id: str, marker: str) -> None:
        """The reply of the create proves nothing. No error here may count as a refusal."""
        try:
            found = await self.read(aws, self.name_in(id))
        except (AwsError, Throttled) as error:
            raise Wait("NotVisibleYet", f"{id} cannot be read yet: {error}") from None
        if not found or marker_in(found.tags) != marker:
            raise Wait("NotVisibleYet", f"{id} does not show our marker")

    async def make(self, aws: Aws, spec: P, tags: Mapping[str, str], token: str) -> str:
        operation, key = self.creates
        fields = {name: value for name, value in self.create_fields(spec).items() if value != ""}
        fields |= {"Tags": dict(tags)} if self.has_tags and tags else {}
        # What the create does not take is sent by the first update.
        reply = await aws(operation, **await aws.taken_by(operation, fields))
        return self.new_id(first(reply, key), spec, aws.login)

    def new_id(self, made: Data | str, spec: P, login: Login) -> str:
        return made if isinstance(made, str) else self.id_in(made)

    async def everything(self, aws: Aws) -> Mapping[str, Listed]:
        return {name: functools.partial(self.read, aws, name) for name in await self.names(aws)}

    async def marked(self, at: Handle[Site]) -> list[Present[Found]]:
        aws = await self._aws(at)
        if (indexed := await self._indexed(aws, at.marker)) is None:
            return await super().marked(at)
        # The index also has resources that have been deleted, so those that no object names are read.
        ids = {obj.arn: obj.id for obj in await at.list(Index(self.model, lambda _: [True]), True)}
        listed: dict[str, Listed] = {}
        for arn, tags in indexed.items():
            name, id = tail(arn) if self.id_keys else self.name_in(arn), ids.get(arn)
            listed[arn] = Found(id, tags, {}) if id else functools.partial(self.read, aws, name)
        found, unreadable = await read_all(listed)
        return self._marked_among(
            at, [f for f in found if not (f.data and self.belongs_to_aws(f))], unreadable
        )

    async def _indexed(self, aws: Aws, prefix: str) -> dict[str, dict[str, str]] | None:
        """By ARN, the tags of those whose marker has the prefix. None if the index cannot be used."""
        if not self.indexed_as:
            return None
        index = dataclasses.replace(aws, service="resourcegroupstaggingapi")
        wanted = {"ResourceTypeFilters": [self.indexed_as], "TagFilters": [{"Key": MARKER}]}
        try:
            listed = await index.all("GetResources", "ResourceTagMappingList", **wanted)
        except AwsError:
            return None  # The role may lack the permission, or the network a way to that API.
        tags = {each["ResourceARN"]: tags_of(each) for each in listed}
        return {arn: each for arn, each in tags.items() if each.get(MARKER, "").startswith(prefix)}

    async def delete(self, at: Handle[Site], found: Found) -> None:
        if not found.data:  # `marked` has not read it.
            read = await self.read(await self._aws(at), self.name_in(found.id))
            if not read or (read.id, marker_in(read.tags)) != (found.id, marker_in(found.tags)):
                return
            found = read
        await super().delete(at, found)

    async def describe(self, aws: Aws, operation: str, /, **parameters: object) -> Data | None:
        """For a read whose not-found code can only be about this resource."""
        return await aws.unless(self.not_found, operation, **parameters)

    async def description(self, aws: Aws, operation: str, key: str, /, **parameters: object) -> Data | None:
        """What the reply has under the key. A reply that lacks the key is no proof of absence."""
        if (reply := await self.describe(aws, operation, **parameters)) is None:
            return None
        if key and key not in reply:
            raise AwsError(operation, "UnexpectedReply", f"the reply has no {key}", 200)
        data: Data | None = first(reply, key)
        return data


class UntaggedDriver(NamedDriver[P]):
    """For a kind that has no place for a marker. The ledger is the only proof, so no sweep can find one."""

    has_tags, found_again = False, Unmarked
    marked = Driver.marked  # type: ignore[assignment]

    async def mark(self, at: Handle[Site], found: Found) -> None:
        self._check_writable(found)

    def shares_ids(self, one: Site, other: Site) -> bool:
        """One object may know a resource by its name, and another by its ID or by another spelling."""
        return self.is_global or one.region == other.region


def tail(text: str) -> str:
    """The last part of an ARN, a URL or a path."""
    return re.split("[:/]", text)[-1]
