"""ServiceLinkedRole."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import UntaggedDriver
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import NamedResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.iam.driver import IamDriver, as_text
from tenure.controllers.aws.services.iam.generated import ServiceLinkedRoleSpec, ServiceLinkedRoleStatus

_PATH = "/aws-service-role/"
_POLL_SECONDS = 0.5, 1, 2, 4, 8, 15


@resource(api_version_of("iam"))
class ServiceLinkedRole(NamedResource):
    """The role through which an AWS service acts in the account."""

    id_field = "role_id"
    spec: ServiceLinkedRoleSpec | None = None
    status: ServiceLinkedRoleStatus | None = None


class LinkedRoles(UntaggedDriver[ServiceLinkedRoleSpec], IamDriver[ServiceLinkedRoleSpec]):
    """The service chooses the role's name, so until that is known it goes by `service/suffix`."""

    model = ServiceLinkedRole
    stateful = True
    gets, creates = ("GetRole", "RoleName", "Role"), ("CreateServiceLinkedRole", "Role")
    adoption_key, id_keys, named_by = "roleName", ("RoleName", "RoleId"), ("RoleName",)
    updates = {"UpdateRoleDescription": ("description",)}
    fixed = "aws_service_name", "custom_suffix"

    def name_for(self, spec: ServiceLinkedRoleSpec) -> str:
        return f"{spec.aws_service_name}/{spec.custom_suffix or ''}"

    def name_of(self, found: Found, spec: ServiceLinkedRoleSpec) -> str:
        return self.name_in(found.id)

    async def read(self, aws: Aws, name: str) -> Found | None:
        if "/" in name:
            roles = await aws.all("ListRoles", "Roles", PathPrefix=f"{_PATH}{name.partition('/')[0]}/")
            name = next((each["RoleName"] for each in roles if "/".join(_parts(each)) == name), "")
        found = await super().read(aws, name) if name else None
        return found if found and found.data["Path"].startswith(_PATH) else None

    async def names(self, aws: Aws) -> Sequence[str]:
        return [role["RoleName"] for role in await aws.all("ListRoles", "Roles", PathPrefix=_PATH)]

    def spec_fields(self, data: Data) -> Data:
        service, suffix = _parts(data)
        return {"aws_service_name": service, "custom_suffix": suffix or None}

    def status_fields(self, data: Data) -> Data:
        return {"assume_role_policy_document": as_text(data["AssumeRolePolicyDocument"])}

    async def remove(self, aws: Aws, found: Found) -> None:
        """IAM accepts the request, and only then asks the service whether it still uses the role."""
        task = (await aws("DeleteServiceLinkedRole", **self.naming(found)))["DeletionTaskId"]
        for seconds in _POLL_SECONDS:
            reply = await self.describe(aws, "GetServiceLinkedRoleDeletionStatus", DeletionTaskId=task) or {}
            if reply.get("Status") == "FAILED":
                why = reply.get("Reason", {}).get("Reason") or "the service still uses the role"
                raise blocked("DeleteServiceLinkedRole", why, "DeleteConflict")
            if reply.get("Status", "SUCCEEDED") == "SUCCEEDED":
                return
            await asyncio.sleep(seconds)


def _parts(role: Data) -> tuple[str, str]:
    """The service and the suffix. The names of Application Auto Scaling's roles have an underscore anyway."""
    service = role["Path"].removeprefix(_PATH).strip("/")
    return service, "" if ".application-autoscaling." in service else role["RoleName"].partition("_")[2]
