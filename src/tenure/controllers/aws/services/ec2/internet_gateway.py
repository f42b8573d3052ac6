"""InternetGateway."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Mapping

from tenure import Column, Failure, Throttled, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.drivers.changes import AwsFix, difference
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ec2.associations import associations_of, set_tables, table_changes
from tenure.controllers.aws.services.ec2.driver import (
    API_VERSION,
    Ec2Driver,
    has_internet_gateway,
    interfaces,
)
from tenure.controllers.aws.services.ec2.generated import InternetGatewaySpec, InternetGatewayStatus


@resource(API_VERSION, columns=[Column("ID", ".status.internetGatewayID")])
class InternetGateway(AckResource):
    """A VPC's way to the internet."""

    id_field = "internet_gateway_id"
    spec: InternetGatewaySpec | None = None
    status: InternetGatewayStatus | None = None


class InternetGateways(Ec2Driver[InternetGatewaySpec]):
    model = InternetGateway
    stateful = False
    describe = "DescribeInternetGateways", "InternetGateways"
    creates = "CreateInternetGateway", "InternetGateway"
    deletes = "DeleteInternetGateway"
    id_key, id_prefix, tagged_as = "InternetGatewayId", "igw", "internet-gateway"
    not_found = ("InvalidInternetGatewayID.NotFound",)

    async def read_more(self, aws: Aws, found: Found) -> Data:
        return {"Tables": await _tables(aws, found)}

    def spec_fields(self, data: Data) -> Data:
        return {"vpc": _vpc(data), "route_tables": list(data["Tables"])}

    def create_fields(self, spec: InternetGatewaySpec) -> Data:
        return {}

    def changes(self, spec: InternetGatewaySpec, found: Found) -> Iterator[AwsFix]:
        tables, have, wanted = found.data["Tables"], _vpc(found.data), spec.vpc or None
        if have != wanted:
            left = [difference("routeTables", list(tables), [])] if tables else []
            yield AwsFix([difference("vpc", have, wanted), *left], lambda aws: _move(aws, found, wanted))
            tables = {}
        yield from table_changes("GatewayId", found.id, tables, spec.route_tables)

    async def remove(self, aws: Aws, found: Found) -> None:
        if _vpc(found.data):
            await self.check_permitted(aws, found)
            await _detach(aws, found, await _tables(aws, found))
        await super().remove(aws, found)


def _vpc(data: Data) -> str | None:
    return next((each["VpcId"] for each in data.get("Attachments", ()) if each["State"] != "detached"), None)


async def _tables(aws: Aws, found: Found) -> dict[str, str]:
    vpc = _vpc(found.data)
    return await associations_of(aws, "GatewayId", found.id, {"vpc-id": vpc}) if vpc else {}


async def _move(aws: Aws, found: Found, vpc: str | None) -> None:
    if vpc and _vpc(found.data):
        await _check_room(aws, vpc)
    await _detach(aws, found, found.data["Tables"])
    if vpc:
        await aws("AttachInternetGateway", InternetGatewayId=found.id, VpcId=vpc)


async def _check_room(aws: Aws, vpc: str) -> None:
    """Raises if the VPC could not take the gateway, so that the gateway stays with its present VPC."""
    await aws("DescribeVpcs", VpcIds=[vpc])
    if await has_internet_gateway(aws, vpc):
        raise Failure("VpcHasGateway", f"{vpc} already has an internet gateway")


async def _detach(aws: Aws, found: Found, tables: Mapping[str, str]) -> None:
    """The gateway's tables may send traffic through a firewall, so they stay while it is attached."""
    if not (vpc := _vpc(found.data)):
        return
    detach = functools.partial(aws, "DetachInternetGateway", InternetGatewayId=found.id, VpcId=vpc)
    try:
        await detach()
    except AwsError as error:
        if error.code != "DependencyViolation" or not tables or await _has_public_addresses(aws, vpc):
            raise
        # Only the tables can be in the way now.
        await set_tables(aws, "GatewayId", found.id, tables, ())
        try:
            await detach()
        except (AwsError, Throttled):
            await set_tables(aws, "GatewayId", found.id, {}, list(tables))
            raise
    else:
        if tables:
            await set_tables(aws, "GatewayId", found.id, await _tables(aws, found), ())


async def _has_public_addresses(aws: Aws, vpc: str) -> bool:
    return any(each.get("Association", {}).get("PublicIp") for each in await interfaces(aws, {"vpc-id": vpc}))
