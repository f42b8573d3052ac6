"""Group."""

from __future__ import annotations

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.declared import Read
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import UntaggedDriver
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import NamedResource
from tenure.controllers.aws.services.iam.generated import GroupSpec, GroupStatus
from tenure.controllers.aws.services.iam.principal import PolicyCalls, PrincipalDriver


@resource(api_version_of("iam"))
class Group(NamedResource):
    """An IAM group, with its policies. It is deleted only once it has no users."""

    id_field = "group_id"
    spec: GroupSpec | None = None
    status: GroupStatus | None = None


class Groups(UntaggedDriver[GroupSpec], PrincipalDriver[GroupSpec]):
    model = Group
    stateful = True
    gets, lists = ("GetGroup", "GroupName", "Group"), ("ListGroups", "Groups", "GroupName")
    creates, deletes = ("CreateGroup", "Group"), "DeleteGroup"
    policy_calls = PolicyCalls.of("Group")
    id_keys, named_by, renames = ("GroupName", "GroupId"), ("GroupName",), {"name": "GroupName"}
    fixed, late, moves = ("name",), ("path",), "UpdateGroup"

    async def obstacle(self, aws: Aws, found: Found) -> str | None:
        users = await self.fetch(aws, found, Read("GetGroup", "Users", paged=True))
        return "the group still has users" if users else None
