"""What the EC2 kinds share: an ID in the status, tags, and a Describe call that takes either."""

from __future__ import annotations

import functools
import re
from collections.abc import Awaitable, Mapping, Sequence
from typing import ClassVar

from tenure import Handle, Idempotent, Named, Tagged, replace
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.batches import BatchDriver, without_missing
from tenure.controllers.aws.drivers.changes import Send, all_or_none
from tenure.controllers.aws.drivers.declared import first
from tenure.controllers.aws.drivers.kind import Found, Listed, P, Site
from tenure.controllers.aws.drivers.states import among
from tenure.controllers.aws.models.annotations import adoption_field, adoption_fields, bad_adoption
from tenure.controllers.aws.models.objects import AckResource, AckStatus
from tenure.controllers.aws.models.shapes import Data, wire_name
from tenure.controllers.aws.models.tags import MARKERS, OLD_MARKER, from_pairs, marker_in, to_pairs
from tenure.controllers.aws.services.ec2.old_markers import OldMarkers

API_VERSION = "ec2.services.k8s.aws/v1alpha1"


class Ec2Driver(BatchDriver[P]):
    service, batch_size = "ec2", 200
    describe: ClassVar[tuple[str, str]]
    """The operation, and the key of the list in its reply."""
    id_key: ClassVar[str]
    id_prefix: ClassVar[str]
    tagged_as: ClassVar[str]
    """The ResourceType in TagSpecifications."""
    filters_key: ClassVar[str] = "Filters"
    filters_by_tag: ClassVar[bool] = True
    filters_by_id: ClassVar[bool] = True
    marker_keys: ClassVar[tuple[str, ...]] = MARKERS
    found_again: ClassVar[type[Tagged | Named | Idempotent]] = Tagged

    @property
    def identity(self) -> Tagged | Named | Idempotent:
        return self.found_again(settles_within=self.cloud.options.aws_settle_seconds)

    def adoptee(self, obj: AckResource) -> str:
        key = wire_name(self._types["status"], self.model.id_field)
        id = adoption_field(obj, key)
        if not re.fullmatch(rf"{self.id_prefix}-[0-9a-f]{{8,32}}", id):
            raise bad_adoption(f"has the {key} {id[:80]!r}, which is no ID such as {self.id_prefix}-0123abcd")
        return id

    def adoption_field(self, found: Found) -> tuple[str, str]:
        return wire_name(self._types["status"], self.model.id_field), found.id

    def optional_adoptee(self, obj: AckResource) -> str | None:
        """A kind with a name is found by its spec, unless the fields have an ID."""
        has_id = wire_name(self._types["status"], self.model.id_field) in adoption_fields(obj)
        return super().optional_adoptee(obj) if has_id or self.found_again is not Named else None

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        # Filters on two tags would both have to match, so each key takes a request.
        for key in self.marker_keys if self.filters_by_tag else MARKERS[:1]:
            if key == OLD_MARKER and not await self._may_have_old_markers(aws):
                continue
            wanted = {f"tag:{key}": at.marker} if self.filters_by_tag else self.scope(aws, at.site.key)
            if found := [
                each for each in await self.matching(aws, wanted) if marker_in(each.tags) == at.marker
            ]:
                break
        if id and all(each.id != id for each in found):
            found += [each for each in await self._with_ids(aws, [id]) if self.exists(each.data)]
        return found or await self.with_name(aws, at.site.key)

    async def _may_have_old_markers(self, aws: Aws) -> bool:
        async def any_listed() -> bool:
            return bool(await self.matching(aws, {"tag-key": OLD_MARKER}))

        return await self._old_markers.may_exist(aws.login, any_listed)

    @functools.cached_property
    def _old_markers(self) -> OldMarkers:
        return OldMarkers(visible_within=2 * self.identity.settles_within + 5)

    def scope(self, aws: Aws, key: Mapping[str, str]) -> Mapping[str, str]:
        """The filters that narrow a search without `filters_by_tag`."""
        return {"owner-id": aws.login.account}

    async def with_name(self, aws: Aws, key: Mapping[str, str]) -> list[Found]:
        return []

    async def read_many(self, aws: Aws, ids: Sequence[str]) -> Sequence[Found]:
        if self.filters_by_id:
            return await self.matching(aws, {re.sub(r"(?<!^)(?=[A-Z])", "-", self.id_key).lower(): ids})
        return [each for each in await self._with_ids(aws, ids) if self.exists(each.data)]

    async def remains(self, aws: Aws, id: str) -> Found | None:
        return next((each for each in await self._with_ids(aws, [id]) if not self.exists(each.data)), None)

    async def with_marker(self, aws: Aws) -> tuple[Sequence[Found], Sequence[str]]:
        searches = (
            [{"tag-key": key} for key in self.marker_keys] if self.filters_by_tag else [self.scope(aws, {})]
        )
        found = {each.id: each for wanted in searches for each in await self.matching(aws, wanted)}
        return list(found.values()), ()

    async def everything(self, aws: Aws) -> Mapping[str, Listed]:
        listed = await self.matching(aws, {} if self.filters_by_tag else self.scope(aws, {}))
        # The list also has what other accounts share with this one.
        return {each.id: each for each in listed if each.data.get("OwnerId") in (None, aws.login.account)}

    async def matching(self, aws: Aws, wanted: Mapping[str, str | Sequence[str]]) -> list[Found]:
        listed = await self._described(aws, {self.filters_key: filters(wanted) or None})
        return [each for each in listed if self.exists(each.data)]

    def items(self, listed: list[Data]) -> list[Data]:
        return listed

    def tags_in(self, data: Data) -> dict[str, str]:
        return from_pairs(data.get("Tags", ()))

    def exists(self, data: Data) -> bool:
        return not among(self.state(data), self.states.gone)

    def status_of(self, found: Found) -> AckStatus:
        return replace(super().status_of(found), **{self.model.id_field: found.id})

    def status_with(self, id: str) -> AckStatus:
        return replace(super().status_with(id), **{self.model.id_field: id})

    async def make(self, aws: Aws, spec: P, tags: Mapping[str, str], token: str) -> str:
        operation, key = self.creates
        once = await aws.taken_by(operation, {"ClientToken": token})
        reply = await aws(operation, TagSpecifications=self.tagging(tags), **once, **self.create_fields(spec))
        made = first(reply, key)
        return made if isinstance(made, str) else str(made[self.id_key])

    async def remove_after(self, aws: Aws, found: Found, steps: Sequence[tuple[Send, Send]]) -> None:
        """For a resource that has to be detached first. Each step comes with what undoes it."""
        if steps:
            await self.check_permitted(aws, found)
        await all_or_none(aws, steps, self.call(found, self.deletes))

    async def check_permitted(self, aws: Aws, found: Found) -> None:
        """Call it before a step that prepares the delete."""
        names = await aws.taken_by(self.deletes, self.naming(found))
        await aws.unless(["DryRunOperation"], self.deletes, DryRun=True, **names)

    def naming(self, found: Found) -> Data:
        return {self.id_key: found.id, f"{self.id_key}s": [found.id]}

    def tagging(self, tags: Mapping[str, str]) -> list[Data]:
        return [{"ResourceType": self.tagged_as, "Tags": to_pairs(tags)}]

    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None:
        if remove:
            await aws("DeleteTags", Resources=[found.id], Tags=[{"Key": key} for key in remove])
        if put:
            await aws("CreateTags", Resources=[found.id], Tags=to_pairs(put))

    async def _with_ids(self, aws: Aws, ids: Sequence[str]) -> list[Found]:
        def read(some: Sequence[str]) -> Awaitable[list[Found]]:
            return self._described(aws, {f"{self.id_key}s": some})

        return [each for each in await without_missing(read, ids, self.not_found) if each.id in ids]

    async def _described(self, aws: Aws, parameters: Data) -> list[Found]:
        listed = self.items(await aws.all(*self.describe, **parameters))
        return [Found(data[self.id_key], self.tags_in(data), data) for data in listed]


def filters(wanted: Mapping[str, str | Sequence[str]]) -> list[Data]:
    return [{"Name": name, "Values": [v] if isinstance(v, str) else list(v)} for name, v in wanted.items()]


async def interfaces(aws: Aws, wanted: Mapping[str, str]) -> list[Data]:
    return await aws.all("DescribeNetworkInterfaces", "NetworkInterfaces", Filters=filters(wanted))


async def has_internet_gateway(aws: Aws, vpc: str) -> bool:
    attached = filters({"attachment.vpc-id": vpc})
    return bool(await aws.all("DescribeInternetGateways", "InternetGateways", Filters=attached))
