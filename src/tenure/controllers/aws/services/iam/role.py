"""Role."""

from __future__ import annotations

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import NamedResource
from tenure.controllers.aws.models.shapes import Data, given
from tenure.controllers.aws.services.iam.driver import as_text
from tenure.controllers.aws.services.iam.generated import RoleSpec, RoleStatus
from tenure.controllers.aws.services.iam.principal import PolicyCalls, PrincipalDriver


@resource(api_version_of("iam"))
class Role(NamedResource):
    """An IAM role, with the policies that it has."""

    id_field = "role_id"
    spec: RoleSpec | None = None
    status: RoleStatus | None = None


class Roles(PrincipalDriver[RoleSpec]):
    model = Role
    stateful = True
    inherits_by_name = True
    gets, lists = ("GetRole", "RoleName", "Role"), ("ListRoles", "Roles", "RoleName")
    creates, deletes = ("CreateRole", "Role"), "DeleteRole"
    tag_calls = TagCalls("TagRole", "UntagRole", "RoleName")
    policy_calls = PolicyCalls.of("Role")
    boundary_calls = "PutRolePermissionsBoundary", "DeleteRolePermissionsBoundary"
    id_keys, named_by = ("RoleName", "RoleId"), ("RoleName",)
    renames = {"name": "RoleName", "assume_role_policy_document": "PolicyDocument"}
    updates = {
        "UpdateAssumeRolePolicy": ("assume_role_policy_document",),
        "UpdateRole": ("description", "max_session_duration"),
    }
    resetting, policies = ("UpdateRole",), ("assume_role_policy_document",)
    fixed = "name", "path"
    late = "path", "max_session_duration"
    safeguards = ("permissions_boundary",)

    def belongs_to_aws(self, found: Found) -> bool:
        return str(found.data["Path"]).startswith("/aws-service-role/")

    def spec_fields(self, data: Data) -> Data:
        trust = as_text(data["AssumeRolePolicyDocument"])
        return super().spec_fields(data) | {"assume_role_policy_document": trust}

    def create_fields(self, spec: RoleSpec) -> Data:
        return given(spec) | {"RoleName": spec.name}

    async def obstacle(self, aws: Aws, found: Found) -> str | None:
        profiles = await aws.all("ListInstanceProfilesForRole", "InstanceProfiles", **self.naming(found))
        names = ", ".join(each["InstanceProfileName"] for each in profiles)
        return f"the role is in the instance profile {names}" if names else None
