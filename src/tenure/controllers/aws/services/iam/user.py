"""User."""

from __future__ import annotations

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.declared import Read, TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import NamedResource
from tenure.controllers.aws.services.iam.generated import UserSpec, UserStatus
from tenure.controllers.aws.services.iam.principal import PolicyCalls, PrincipalDriver

_BELONGINGS = {
    "access keys": Read("ListAccessKeys", "AccessKeyMetadata"),
    "a password": Read("GetLoginProfile", "LoginProfile", unset=("NoSuchEntity",)),
    "groups": Read("ListGroupsForUser", "Groups"),
    "MFA devices": Read("ListMFADevices", "MFADevices"),
    "SSH keys": Read("ListSSHPublicKeys", "SSHPublicKeys"),
    "signing certificates": Read("ListSigningCertificates", "Certificates"),
    "credentials for a service": Read("ListServiceSpecificCredentials", "ServiceSpecificCredentials"),
}


@resource(api_version_of("iam"))
class User(NamedResource):
    """An IAM user, with its policies. It is deleted only once it has no credentials and no groups."""

    id_field = "user_id"
    spec: UserSpec | None = None
    status: UserStatus | None = None


class Users(PrincipalDriver[UserSpec]):
    model = User
    stateful = True
    can_be_copied = False
    gets, lists = ("GetUser", "UserName", "User"), ("ListUsers", "Users", "UserName")
    creates, deletes = ("CreateUser", "User"), "DeleteUser"
    tag_calls = TagCalls("TagUser", "UntagUser", "UserName")
    policy_calls = PolicyCalls.of("User")
    boundary_calls = "PutUserPermissionsBoundary", "DeleteUserPermissionsBoundary"
    id_keys, named_by, renames = ("UserName", "UserId"), ("UserName",), {"name": "UserName"}
    fixed, late, safeguards = ("name",), ("path",), ("permissions_boundary",)
    moves = "UpdateUser"

    async def obstacle(self, aws: Aws, found: Found) -> str | None:
        has = [what for what, read in _BELONGINGS.items() if await self.fetch(aws, found, read)]
        return f"the user still has {', '.join(has)}" if has else None
