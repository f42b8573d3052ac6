"""The route tables that a subnet or an internet gateway is associated with."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import AwsFix, change
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ec2.driver import filters


async def associations_of(aws: Aws, key: str, id: str, where: Mapping[str, str]) -> dict[str, str]:
    """The ID of each association, by route table. `key` is SubnetId or GatewayId; `where` filters tables."""
    return associations_in(
        await aws.all("DescribeRouteTables", "RouteTables", Filters=filters(where)), key, id
    )


def associations_in(tables: Sequence[Data], key: str, id: str) -> dict[str, str]:
    return {
        table["RouteTableId"]: association["RouteTableAssociationId"]
        for table in tables
        for association in table.get("Associations", ())
        if association.get(key) == id
        and association.get("AssociationState", {}).get("State") not in ("disassociated", "failed")
    }


def table_changes(key: str, id: str, have: Mapping[str, str], wanted: Sequence[str]) -> Iterator[AwsFix]:
    if set(have) != set(wanted):
        yield change("routeTables", list(have), wanted, lambda aws: set_tables(aws, key, id, have, wanted))


async def set_tables(aws: Aws, key: str, id: str, have: Mapping[str, str], wanted: Sequence[str]) -> None:
    """Swaps tables in one request, because between two the VPC's main table would apply."""
    unwanted = [association for table, association in have.items() if table not in wanted]
    for table in dict.fromkeys(table for table in wanted if table not in have):
        if unwanted:
            await aws("ReplaceRouteTableAssociation", AssociationId=unwanted.pop(), RouteTableId=table)
        else:
            await aws("AssociateRouteTable", RouteTableId=table, **{key: id})
    for association in unwanted:
        await aws("DisassociateRouteTable", AssociationId=association)
