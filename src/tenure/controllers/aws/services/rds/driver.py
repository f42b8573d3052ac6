"""What the RDS kinds share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.kind import Found, P
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.models.tags import to_pairs


class RdsDriver(NamedDriver[P]):
    service = "rds"
    ignores_case = True

    async def retag(self, aws: Aws, found: Found, put: Mapping[str, str], remove: Sequence[str]) -> None:
        if remove:
            await aws("RemoveTagsFromResource", ResourceName=found.data[self.arn_key], TagKeys=remove)
        if put:
            await aws("AddTagsToResource", ResourceName=found.data[self.arn_key], Tags=to_pairs(put))
