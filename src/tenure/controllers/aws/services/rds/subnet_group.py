"""DBSubnetGroup."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import resource
from tenure.controllers.aws.connection.cloud import Login
from tenure.controllers.aws.drivers.changes import AwsFix, Edit, request
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.rds.driver import RdsDriver
from tenure.controllers.aws.services.rds.generated import DBSubnetGroupSpec, DBSubnetGroupStatus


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
    arn_key, indexed_as, inherits_by_name = "DBSubnetGroupArn", "rds:subgrp", True
    gets = "DescribeDBSubnetGroups", "DBSubnetGroupName", "DBSubnetGroups"
    lists = "DescribeDBSubnetGroups", "DBSubnetGroups", "DBSubnetGroupName"
    creates, deletes = ("CreateDBSubnetGroup", "DBSubnetGroup"), "DeleteDBSubnetGroup"
    id_keys = named_by = ("DBSubnetGroupName",)
    not_found = ("DBSubnetGroupNotFoundFault",)
    in_use = ("InvalidDBSubnetGroupStateFault",)
    # Not InvalidSubnet, which RDS also says of a subnet that it cannot see yet.
    terminal_codes = "DBSubnetGroupDoesNotCoverEnoughAZs", "InvalidParameter"
    fixed = ("name",)

    def spec_fields(self, data: Data) -> Data:
        return {
            "name": data["DBSubnetGroupName"],
            "description": data.get("DBSubnetGroupDescription", ""),
            "subnet_ids": sorted(subnet["SubnetIdentifier"] for subnet in data.get("Subnets", ())),
        }

    def arn(self, id: str, login: Login) -> str:
        return f"arn:{login.partition}:rds:{login.region}:{login.account}:subgrp:{id}"

    def create_fields(self, spec: DBSubnetGroupSpec) -> Data:
        return {
            "DBSubnetGroupName": spec.name.lower(),
            "DBSubnetGroupDescription": spec.description,
            "SubnetIds": spec.subnet_ids,
        }

    def changes(self, spec: DBSubnetGroupSpec, found: Found) -> Iterator[AwsFix]:
        have, edit = self.spec_of(found, ()), Edit()
        edit.values(spec, have, "description")
        edit.members("subnetIDs", have.subnet_ids, spec.subnet_ids, "Subnets")
        if edit.differences:
            yield AwsFix(edit.differences, request("ModifyDBSubnetGroup", **self.create_fields(spec)))
