"""InternetGateway."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated

from tenure import Column, resource
from tenure.controllers.aws.cloud import Aws
from tenure.controllers.aws.driver import Found
from tenure.controllers.aws.ec2.associations import associate, associations_of, disassociate
from tenure.controllers.aws.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.objects import AckResource, AckStatus, Link, Reference
from tenure.controllers.aws.shapes import Data, Shape
from tenure.controllers.aws.tags import Tag


class InternetGatewaySpec(Shape):
    vpc: str | None = None
    """The ID of the VPC to attach it to."""
    vpc_ref: Annotated[Reference | None, Link("VPC", "vpc")] = None
    route_tables: tuple[str, ...] = ()
    """The IDs of the tables that route the traffic which enters through the gateway."""
    route_table_refs: Annotated[tuple[Reference, ...], Link("RouteTable", "route_tables")] = ()
    tags: tuple[Tag, ...] = ()


class Attachment(Shape):
    state: str | None = None
    vpc_id: str | None = None


class InternetGatewayStatus(AckStatus):
    internet_gateway_id: str | None = None
    owner_id: str | None = None
    attachments: tuple[Attachment, ...] = ()


@resource(API_VERSION, columns=[Column("ID", ".status.internetGatewayID")])
class InternetGateway(AckResource):
    """A VPC's way to the internet."""

    id_field = "internet_gateway_id"
    spec: InternetGatewaySpec | None = None
    status: InternetGatewayStatus | None = None


class InternetGateways(Ec2Driver[InternetGatewaySpec]):
    model = InternetGateway
    describe = "DescribeInternetGateways", "InternetGateways"
    id_key, id_prefix, tagged_as = "InternetGatewayId", "igw", "internet-gateway"
    not_found = "InvalidInternetGatewayID.NotFound"

    async def read_more(self, aws: Aws, found: Found) -> Data:
        return {"Tables": await _tables(aws, found)}

    def spec_fields(self, data: Data) -> Data:
        return {"vpc": _vpc(data), "route_tables": list(data["Tables"])}

    async def make(self, aws: Aws, spec: InternetGatewaySpec, tags: Mapping[str, str], token: str) -> str:
        reply = await aws("CreateInternetGateway", TagSpecifications=self.tagging(tags))
        return str(reply["InternetGateway"]["InternetGatewayId"])

    async def repair(self, aws: Aws, spec: InternetGatewaySpec, found: Found) -> None:
        tables = found.data["Tables"]
        if _vpc(found.data) == (spec.vpc or None):
            await disassociate(aws, tables, keep=spec.route_tables)
        else:
            await _detach(aws, found, tables)
            tables = {}
            if spec.vpc:
                await aws("AttachInternetGateway", InternetGatewayId=found.id, VpcId=spec.vpc)
        await associate(aws, "GatewayId", found.id, tables, spec.route_tables)

    async def remove(self, aws: Aws, found: Found) -> None:
        await _detach(aws, found, await _tables(aws, found))
        await aws("DeleteInternetGateway", InternetGatewayId=found.id)


def _vpc(data: Data) -> str | None:
    return next((each["VpcId"] for each in data.get("Attachments", ()) if each["State"] != "detached"), None)


async def _tables(aws: Aws, found: Found) -> dict[str, str]:
    vpc = _vpc(found.data)
    return await associations_of(aws, "GatewayId", found.id, {"vpc-id": vpc}) if vpc else {}


async def _detach(aws: Aws, found: Found, tables: Mapping[str, str]) -> None:
    await disassociate(aws, tables)
    if vpc := _vpc(found.data):
        await aws("DetachInternetGateway", InternetGatewayId=found.id, VpcId=vpc)
