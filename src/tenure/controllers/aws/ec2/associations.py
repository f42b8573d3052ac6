"""The route tables that a subnet or an internet gateway is associated with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tenure.controllers.aws.cloud import Aws
from tenure.controllers.aws.ec2.driver import filters


async def associations_of(aws: Aws, key: str, id: str, where: Mapping[str, str]) -> dict[str, str]:
    """The ID of each association, by route table. `key` is SubnetId or GatewayId; `where` filters tables."""
    tables = await aws.all("DescribeRouteTables", "RouteTables", Filters=filters(where))
    return {
        table["RouteTableId"]: association["RouteTableAssociationId"]
        for table in tables
        for association in table.get("Associations", ())
        if association.get(key) == id
        and association.get("AssociationState", {}).get("State") not in ("disassociated", "failed")
    }


async def disassociate(aws: Aws, have: Mapping[str, str], keep: Sequence[str] = ()) -> None:
    for table, association in have.items():
        if table not in keep:
            await aws("DisassociateRouteTable", AssociationId=association)


async def associate(aws: Aws, key: str, id: str, have: Mapping[str, str], wanted: Sequence[str]) -> None:
    for table in dict.fromkeys(wanted):
        if table not in have:
            await aws("AssociateRouteTable", RouteTableId=table, **{key: id})
