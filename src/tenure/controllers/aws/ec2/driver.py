"""What the EC2 kinds share: an ID in the status, tags, and a Describe call that takes either."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from tenure import Handle, Idempotent, Named, Tagged, kind_of
from tenure.controllers.aws.annotations import adoption_field, bad_adoption
from tenure.controllers.aws.cloud import Aws
from tenure.controllers.aws.driver import AwsDriver, Found, P, Site
from tenure.controllers.aws.errors import AwsError
from tenure.controllers.aws.objects import AckResource, AckStatus
from tenure.controllers.aws.shapes import Data, from_reply, wire_name
from tenure.controllers.aws.tags import MARKERS, Tag, from_pairs, marker_in, to_pairs

API_VERSION = "ec2.services.k8s.aws/v1alpha1"


class Ec2Driver(AwsDriver[P]):
    service = "ec2"
    describe: ClassVar[tuple[str, str]]
    """The operation, and the key of the list in its reply."""
    id_key: ClassVar[str]
    id_prefix: ClassVar[str]
    tagged_as: ClassVar[str]
    """The ResourceType in TagSpecifications."""
    filters_key: ClassVar[str] = "Filters"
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

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        # Filters on two tags would both have to match, so each key takes a request.
        for key in MARKERS:
            tagged = await self.matching(aws, {f"tag:{key}": at.marker})
            if found := [each for each in tagged if marker_in(each.tags) == at.marker]:
                break
        if id and all(each.id != id for each in found):
            try:
                found += await self._described(aws, {f"{self.id_key}s": [id]})
            except AwsError as error:
                if error.code != self.not_found:
                    raise
        return found

    async def with_marker(self, aws: Aws) -> tuple[Sequence[Found], Sequence[str]]:
        found = {each.id: each for key in MARKERS for each in await self.matching(aws, {"tag-key": key})}
        return list(found.values()), ()

    async def matching(self, aws: Aws, wanted: Mapping[str, str]) -> list[Found]:
        return await self._described(aws, {self.filters_key: filters(wanted)})

    def exists(self, data: Data) -> bool:
        return True

    def spec_of(self, found: Found, tags: tuple[Tag, ...]) -> P:
        spec: P = from_reply(found.data, self._types["spec"], tags=tags, **self.spec_fields(found.data))
        return spec

    def spec_fields(self, data: Data) -> Data:
        """The fields of the spec that the description does not have under the same name."""
        return {}

    def status_of(self, found: Found) -> AckStatus:
        fields = {self.model.id_field: found.id, **self.status_fields(found.data)}
        status: AckStatus = from_reply(found.data, self._types["status"], **fields)
        return status

    def status_fields(self, data: Data) -> Data:
        """As `spec_fields`."""
        return {}

    def status_with(self, id: str) -> AckStatus:
        status: AckStatus = self._types["status"](**{self.model.id_field: id})
        return status

    def tagging(self, tags: Mapping[str, str]) -> list[Data]:
        return [{"ResourceType": self.tagged_as, "Tags": to_pairs(tags)}]

    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None:
        if remove:
            await aws("DeleteTags", Resources=[found.id], Tags=[{"Key": key} for key in remove])
        if put:
            await aws("CreateTags", Resources=[found.id], Tags=to_pairs(put))

    @property
    def _types(self) -> Mapping[str, Any]:
        return kind_of(self.model).field_types

    async def _described(self, aws: Aws, parameters: Data) -> list[Found]:
        return [
            Found(data[self.id_key], from_pairs(data.get("Tags", ())), data)
            for data in await aws.all(*self.describe, **parameters)
            if self.exists(data)
        ]


def filters(wanted: Mapping[str, str]) -> list[Data]:
    return [{"Name": name, "Values": [value]} for name, value in wanted.items()]


async def interfaces(aws: Aws, wanted: Mapping[str, str]) -> list[Data]:
    return await aws.all("DescribeNetworkInterfaces", "NetworkInterfaces", Filters=filters(wanted))


async def has_internet_gateway(aws: Aws, vpc: str) -> bool:
    attached = filters({"attachment.vpc-id": vpc})
    return bool(await aws.all("DescribeInternetGateways", "InternetGateways", Filters=attached))
