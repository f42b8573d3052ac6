"""TargetGroup."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import AwsFix, by_key
from tenure.controllers.aws.drivers.declared import Read
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.memo import Memo
from tenure.controllers.aws.models.objects import AckResource, ArnResource
from tenure.controllers.aws.models.shapes import Data, given
from tenure.controllers.aws.services.elbv2.driver import ElbDriver
from tenure.controllers.aws.services.elbv2.generated import (
    TargetDescription,
    TargetGroupSpec,
    TargetGroupStatus,
)


@resource(api_version_of("elbv2"))
class TargetGroup(ArnResource):
    """The targets that a load balancer sends to, and how it checks them."""

    spec: TargetGroupSpec | None = None
    status: TargetGroupStatus | None = None


class TargetGroups(ElbDriver[TargetGroupSpec]):
    model = TargetGroup
    stateful = True  # A new one would lack the targets that others have registered.
    gets = "DescribeTargetGroups", "TargetGroupArns", "TargetGroups"
    lists = "DescribeTargetGroups", "TargetGroups", "TargetGroupArn"
    creates, deletes = ("CreateTargetGroup", "TargetGroups"), "DeleteTargetGroup"
    arn_key, named_by, indexed_as = "TargetGroupArn", ("TargetGroupArn",), "elasticloadbalancing:targetgroup"
    renames = {"name": "TargetGroupName"}
    further = {"Attributes": Read("DescribeTargetGroupAttributes", "Attributes")}
    updates = {
        "ModifyTargetGroup": (
            *(name for name in TargetGroupSpec.__struct_fields__ if "health" in name),
            "matcher",
        )
    }
    not_found = ("TargetGroupNotFound",)
    fixed = "name", "port", "protocol", "protocol_version", "target_type", "vpc_id", "ip_address_type"

    async def read_for(self, aws: Aws, owner: AckResource, found: Found) -> Data:
        """Only for an object that lists targets, or has. Those that others register are never touched."""
        if not ((owner.spec and owner.spec.targets) or Memo.of(owner).listed):
            return {}
        health = await self.fetch(aws, found, Read("DescribeTargetHealth", "TargetHealthDescriptions"))
        return {
            "Targets": [e["Target"] for e in health if e.get("TargetHealth", {}).get("State") != "draining"]
        }

    def imported(self, spec: TargetGroupSpec) -> TargetGroupSpec:
        return replace(spec, targets=(), attributes=tuple(each for each in spec.attributes if each.value))

    def listed(self, spec: TargetGroupSpec) -> set[str]:
        return set(_targets(spec))

    def advice(self, spec: TargetGroupSpec, found: Found) -> None:
        return None

    def create_fields(self, spec: TargetGroupSpec) -> Data:
        return given(spec)

    def changes(self, spec: TargetGroupSpec, found: Found) -> Iterator[AwsFix]:
        yield from super().changes(spec, found)
        yield from self.attribute_changes("ModifyTargetGroupAttributes", spec.attributes, found)
        yield from by_key(
            "targets",
            _targets(spec),
            _targets(self.spec_of(found, ())),
            put=lambda target: self.call(found, "RegisterTargets", Targets=[target]),
            drop=lambda target: self.call(found, "DeregisterTargets", Targets=[target]),
            droppable=found.memo.listed,
            same=lambda *_: True,
        )


def _targets(spec: TargetGroupSpec) -> dict[str, TargetDescription]:
    return {f"{each.id}:{each.port or spec.port or ''}": each for each in spec.targets}
