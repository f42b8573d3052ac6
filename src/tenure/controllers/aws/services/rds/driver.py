"""What the RDS kinds share."""

from __future__ import annotations

from tenure.controllers.aws.connection.cloud import Login
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.kind import P
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.models.shapes import Data


class RdsDriver(NamedDriver[P]):
    service = "rds"
    ignores_case = True
    tag_calls = TagCalls("AddTagsToResource", "RemoveTagsFromResource", "ResourceName", "ListTagsForResource")

    def locate(self, name: str, login: Login) -> Data:
        return {self.gets[1]: name.lower()}
