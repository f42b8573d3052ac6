"""InstanceProfile."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from functools import partial

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import still_used
from tenure.controllers.aws.drivers.changes import AwsFix, Send, all_or_none, change
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.annotations import allows_data_loss
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import NamedResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.iam.driver import IamDriver
from tenure.controllers.aws.services.iam.generated import InstanceProfileSpec, InstanceProfileStatus


@resource(api_version_of("iam"))
class InstanceProfile(NamedResource):
    """Gives EC2 instances a role. Deleting the object waits until no instance has the profile."""

    id_field = "instance_profile_id"
    spec: InstanceProfileSpec | None = None
    status: InstanceProfileStatus | None = None


class InstanceProfiles(IamDriver[InstanceProfileSpec]):
    model = InstanceProfile
    stateful, can_be_copied = (
        True,
        False,
    )  # Instances know it by its unique ID, so a new one would serve none.
    gets = "GetInstanceProfile", "InstanceProfileName", "InstanceProfile"
    lists = "ListInstanceProfiles", "InstanceProfiles", "InstanceProfileName"
    creates, deletes = ("CreateInstanceProfile", "InstanceProfile"), "DeleteInstanceProfile"
    tag_calls = TagCalls("TagInstanceProfile", "UntagInstanceProfile", "InstanceProfileName")
    id_keys, named_by = ("InstanceProfileName", "InstanceProfileId"), ("InstanceProfileName",)
    renames = {"name": "InstanceProfileName"}
    fixed, late = ("name", "path"), ("path",)

    def spec_fields(self, data: Data) -> Data:
        return {"role": next((role["RoleName"] for role in data.get("Roles", ())), None)}

    def listed(self, spec: InstanceProfileSpec) -> set[str]:
        return {"role"} if spec.role else set()

    def changes(self, spec: InstanceProfileSpec, found: Found) -> Iterator[AwsFix]:
        """A profile has room for one role. The old one is put back if the new one is refused."""
        have, steps = self.spec_of(found, ()).role, self._emptying(found)
        if spec.role and spec.role.lower() != (have or "").lower():
            add = self.call(found, "AddRoleToInstanceProfile", RoleName=spec.role)
            yield change("role", have, spec.role, partial(all_or_none, steps=steps, last=add))
        elif have and not spec.role and (spec.role == "" or "role" in found.memo.listed):
            yield change("role", have, None, steps[0][0])

    async def remove(self, aws: Aws, found: Found) -> None:
        if not allows_data_loss(found.owner) and (instances := await _instances_with(aws, found)):
            raise still_used("the profile is still attached to the instance", instances)
        if not await self.was_deleted_by(aws, self.deletes, **self.naming(found)):
            await all_or_none(aws, self._emptying(found), self.call(found, self.deletes))

    def _emptying(self, found: Found) -> list[tuple[Send, Send]]:
        calls = [partial(self.call, found, RoleName=role["RoleName"]) for role in found.data.get("Roles", ())]
        return [(call("RemoveRoleFromInstanceProfile"), call("AddRoleToInstanceProfile")) for call in calls]


async def _instances_with(aws: Aws, profile: Found) -> list[str]:
    """In the object's region and where the role was last used. Many accounts may not ask every region."""
    regions = {aws.login.region}
    for role in profile.data.get("Roles", ()):
        last_use = (await aws("GetRole", RoleName=role["RoleName"]))["Role"].get("RoleLastUsed", {})
        regions.add(last_use.get("Region") or aws.login.region)
    ec2 = dataclasses.replace(aws, service="ec2")
    filters = [{"Name": "iam-instance-profile.arn", "Values": [profile.data["Arn"]]}]
    return [
        f"{instance['InstanceId']} in {region}"
        for region in regions
        for reservation in await ec2.in_region(region).all(
            "DescribeInstances", "Reservations", Filters=filters
        )
        for instance in reservation["Instances"]
        if instance["State"]["Name"] != "terminated"
    ]
