"""What zones and health checks share.

Their creates take no tags, but a caller reference, which Route 53 shows and accepts only once. It carries the
marker until the first update has set the tag.
"""

from __future__ import annotations

import abc
from collections.abc import Mapping, Sequence
from functools import partial
from typing import ClassVar

from tenure import Handle, Idempotent, replace
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.drivers.batches import chunks
from tenure.controllers.aws.drivers.kind import Found, P, Site
from tenure.controllers.aws.drivers.named import NamedDriver, tail
from tenure.controllers.aws.models.memo import digest
from tenure.controllers.aws.models.objects import AckStatus
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.models.tags import MARKER, marker_in, tags_of, to_pairs

_TAGS_AT_ONCE = 10


class Route53Driver(NamedDriver[P]):
    service, adoption_key = "route53", "id"
    is_global, by_name, adopts_by_id, found_again = True, False, True, Idempotent
    can_be_copied = False
    id_keys = ("Id",)
    tagged_as: ClassVar[str]

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        if id:
            return await super().search(aws, at, id)
        listed = await self._tagged(aws, await self.candidates(aws, at))
        ids = [each.id for each in listed if (marker_in(each.tags) or each.made_with) == at.marker]
        return [found for id in ids if (found := await self.read(aws, id))]

    @abc.abstractmethod
    async def candidates(self, aws: Aws, at: Handle[Site]) -> Sequence[Data]:
        """The descriptions of those that may have the marker."""

    async def with_tags(self, aws: Aws, data: Data) -> Found:
        return (await self._tagged(aws, [data]))[0]

    async def with_marker(self, aws: Aws) -> tuple[Sequence[Found], Sequence[str]]:
        return await self._tagged(aws, await aws.all(*self.lists[:2])), ()

    async def _tagged(self, aws: Aws, listed: Sequence[Data]) -> list[Found]:
        tags: dict[str, dict[str, str]] = {}
        for some in chunks([tail(data["Id"]) for data in listed], _TAGS_AT_ONCE):
            reply = await aws("ListTagsForResources", ResourceType=self.tagged_as, ResourceIds=some)
            tags |= {each["ResourceId"]: tags_of(each) for each in reply["ResourceTagSets"]}
        return [Found(d["Id"], tags.get(tail(d["Id"]), {}), d, made_with=made_with(d)) for d in listed]

    def belongs_to_aws(self, found: Found) -> bool:
        return bool(found.data.get("LinkedService"))

    def status_with(self, id: str) -> AckStatus:
        return replace(super().status_with(id), id=id)

    def arn(self, id: str, login: Login) -> str:
        return f"arn:{login.partition}:route53:::{self.tagged_as}/{tail(id)}"

    async def make(self, aws: Aws, spec: P, tags: Mapping[str, str], token: str) -> str:
        operation, key = self.creates
        reference = f"{tags[MARKER]}.{digest(token)}"[:64]
        return str((await aws(operation, CallerReference=reference, **self.create_fields(spec)))[key]["Id"])

    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None:
        send = partial(aws, "ChangeTagsForResource", ResourceType=self.tagged_as, ResourceId=tail(found.id))
        for keys in chunks(remove, _TAGS_AT_ONCE):
            await send(RemoveTagKeys=keys)
        for pairs in chunks(to_pairs(put), _TAGS_AT_ONCE):
            await send(AddTags=pairs)


def made_with(data: Data) -> str | None:
    reference = data.get("CallerReference", "")
    return reference.partition(".")[0] if reference.startswith("tenure-") else None
