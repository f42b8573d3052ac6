"""DBSubnetGroup."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.drivers.changes import Change, Edit, request
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckResource, AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Data, Shape
from tenure.controllers.aws.models.tags import Tag, from_pairs, to_pairs
from tenure.controllers.aws.services.rds.driver import RdsDriver


class DBSubnetGroupSpec(Shape):
    description: str
    name: str
    subnet_ids: tuple[str, ...] = ()
    subnet_refs: Annotated[tuple[Reference, ...], Link(linked.SUBNET, "subnet_ids", required=True)] = ()
    tags: tuple[Tag, ...] = ()


class SubnetAvailabilityZone(Shape):
    name: str | None = None


class SubnetOutpost(Shape):
    arn: str | None = None


class GroupSubnet(Shape):
    subnet_availability_zone: SubnetAvailabilityZone | None = None
    subnet_identifier: str | None = None
    subnet_outpost: SubnetOutpost | None = None
    subnet_status: str | None = None


class DBSubnetGroupStatus(AckStatus):
    subnet_group_status: str | None = None
    subnets: tuple[GroupSubnet, ...] = ()
    supported_network_types: tuple[str, ...] = ()
    vpc_id: str | None = None


@resource(api_version_of("rds"))
class DBSubnetGroup(AckResource):
    """The subnets that a database may be placed in."""

    spec: DBSubnetGroupSpec | None = None
    status: DBSubnetGroupStatus | None = None

    @property
    def id(self) -> str | None:
        return self.arn and self.arn.rpartition(":")[2]


class SubnetGroups(RdsDriver[DBSubnetGroupSpec]):
    model = DBSubnetGroup
    stateful = False
    name_field, adoption_key, arn_key = "name", "name", "DBSubnetGroupArn"
    not_found = ("DBSubnetGroupNotFoundFault",)
    in_use = ("InvalidDBSubnetGroupStateFault",)
    # Not InvalidSubnet, which RDS also says of a subnet that it cannot see yet.
    terminal_codes = "DBSubnetGroupDoesNotCoverEnoughAZs", "InvalidParameter"
    fixed = ("name",)

    async def read(self, aws: Aws, name: str) -> Found | None:
        reply = await self.describe(aws, "DescribeDBSubnetGroups", DBSubnetGroupName=name.lower()) or {}
        for group in reply.get("DBSubnetGroups", ()):
            tags = await aws("ListTagsForResource", ResourceName=group[self.arn_key])
            return Found(group["DBSubnetGroupName"], from_pairs(tags.get("TagList", ())), group)
        return None

    async def names(self, aws: Aws) -> Sequence[str]:
        return [
            group["DBSubnetGroupName"] for group in await aws.all("DescribeDBSubnetGroups", "DBSubnetGroups")
        ]

    def spec_fields(self, data: Data) -> Data:
        return {
            "name": data["DBSubnetGroupName"],
            "description": data.get("DBSubnetGroupDescription", ""),
            "subnet_ids": sorted(subnet["SubnetIdentifier"] for subnet in data.get("Subnets", ())),
        }

    def arn(self, id: str, login: Login) -> str:
        return f"arn:{login.partition}:rds:{login.region}:{login.account}:subgrp:{id}"

    async def make(self, aws: Aws, spec: DBSubnetGroupSpec, tags: Mapping[str, str], token: str) -> str:
        reply = await aws("CreateDBSubnetGroup", Tags=to_pairs(tags), **_parameters(spec))
        return str(reply["DBSubnetGroup"]["DBSubnetGroupName"])

    def changes(self, spec: DBSubnetGroupSpec, found: Found) -> Iterator[Change]:
        have, edit = self.spec_of(found, ()), Edit()
        edit.values(spec, have, "description")
        edit.members("subnetIDs", have.subnet_ids, spec.subnet_ids, "Subnets")
        if edit.differences:
            yield Change(edit.differences, request("ModifyDBSubnetGroup", **_parameters(spec)))

    async def remove(self, aws: Aws, found: Found) -> None:
        await aws("DeleteDBSubnetGroup", DBSubnetGroupName=found.id)


def _parameters(spec: DBSubnetGroupSpec) -> Data:
    return {
        "DBSubnetGroupName": spec.name.lower(),
        "DBSubnetGroupDescription": spec.description,
        "SubnetIds": spec.subnet_ids or (),
    }
