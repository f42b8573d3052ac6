"""Subnet."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tenure import Column, Failure, Named, replace, resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.drivers.changes import AwsFix, change, request
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, wire_name
from tenure.controllers.aws.services.ec2.associations import associations_in, table_changes
from tenure.controllers.aws.services.ec2.cidrs import canonical
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver, filters
from tenure.controllers.aws.services.ec2.generated import SubnetSpec, SubnetStatus
from tenure.controllers.aws.services.ec2.vpc import ipv6_progress

_SWITCHES = {
    "map_public_ip_on_launch": "MapPublicIpOnLaunch",
    "assign_ipv6_address_on_creation": "AssignIpv6AddressOnCreation",
    "enable_dns64": "EnableDns64",
    "enable_resource_name_dns_a_record": "EnableResourceNameDnsARecordOnLaunch",
    "enable_resource_name_dns_aaaa_record": "EnableResourceNameDnsAAAARecordOnLaunch",
}


@resource(API_VERSION, columns=[Column("ID", ".status.subnetID"), Column("state", ".status.state")])
class Subnet(AckResource):
    """A range of a VPC's addresses in one zone."""

    id_field = "subnet_id"
    spec: SubnetSpec | None = None
    status: SubnetStatus | None = None


class Subnets(Ec2Driver[SubnetSpec]):
    model = Subnet
    stateful = False
    describe = "DescribeSubnets", "Subnets"
    creates, deletes = ("CreateSubnet", "Subnet"), "DeleteSubnet"
    id_key, id_prefix, tagged_as = "SubnetId", "subnet", "subnet"
    found_again = Named  # A VPC refuses a second subnet with the same block.
    not_found = ("InvalidSubnetID.NotFound",)
    terminal_codes = "InvalidParameterValue", "InvalidCustomerOwnedIpv4PoolID.Malformed"
    fixed = (
        "vpc_id",
        "cidr_block",
        "ipv6_cidr_block",
        "ipv6_native",
        "availability_zone",
        "availability_zone_id",
        "outpost_arn",
    )

    async def read_more(self, aws: Aws, found: Found) -> Data:
        return (await self.read_more_of(aws, [found]))[0]

    async def read_more_of(self, aws: Aws, many: Sequence[Found]) -> list[Data]:
        wanted = filters({"association.subnet-id": [found.id for found in many]})
        tables = await aws.all("DescribeRouteTables", "RouteTables", Filters=wanted)
        return [
            found.data.get("PrivateDnsNameOptionsOnLaunch", {})
            | {"Tables": associations_in(tables, "SubnetId", found.id)}
            for found in many
        ]

    def busy(self, found: Found) -> str | None:
        return "is pending" if found.data["State"] == "pending" else ipv6_progress(found.data)

    def failure(self, found: Found) -> Failure | None:
        state = found.data["State"]
        return None if state == "available" else Failure("SubnetUnavailable", f"{found.id} is {state}")

    def spec_fields(self, data: Data) -> Data:
        blocks = data.get("Ipv6CidrBlockAssociationSet", ())
        current = (b["Ipv6CidrBlock"] for b in blocks if b["Ipv6CidrBlockState"]["State"].startswith("assoc"))
        return {"route_tables": list(data["Tables"]), "ipv6_cidr_block": next(current, None)}

    def arn(self, id: str, login: Login) -> str:
        return f"arn:{login.partition}:ec2:{login.region}:{login.account}:subnet/{id}"

    def check_fixed(self, spec: SubnetSpec, found: Found) -> None:
        super().check_fixed(_masked(spec), found)

    def create_fields(self, spec: SubnetSpec) -> Data:
        return {name: getattr(_masked(spec), name) for name in self.fixed}

    def changes(self, spec: SubnetSpec, found: Found) -> Iterator[AwsFix]:
        if self.failure(found):
            return
        yield from table_changes("SubnetId", found.id, found.data["Tables"], spec.route_tables)
        have = self.spec_of(found, ())
        for field, after, parameters in _attribute_changes(spec, have):
            send = request("ModifySubnetAttribute", SubnetId=found.id, **parameters)
            yield change(wire_name(SubnetSpec, field), getattr(have, field), after, send)


def _masked(spec: SubnetSpec) -> SubnetSpec:
    v4, v6 = (block and canonical(block) for block in (spec.cidr_block, spec.ipv6_cidr_block))
    return replace(spec, cidr_block=v4, ipv6_cidr_block=v6)


def _attribute_changes(want: SubnetSpec, have: SubnetSpec) -> Iterator[tuple[str, object, Data]]:
    """Each field, its new value and the parameters, since AWS takes one a request.

    An IPv6-only subnet has other defaults, so there omitted ones are kept.
    """
    for field, name in _SWITCHES.items():
        wanted = getattr(want, field)
        if bool(wanted) != bool(getattr(have, field)) and not (wanted is None and have.ipv6_native):
            yield field, bool(wanted), {name: {"Value": bool(wanted)}}
    hostname = want.hostname_type or (None if have.ipv6_native else "ip-name")
    if hostname not in (None, have.hostname_type or "ip-name"):
        yield "hostname_type", hostname, {"PrivateDnsHostnameTypeOnLaunch": hostname}
    if (pool := want.customer_owned_ipv4_pool) != have.customer_owned_ipv4_pool:
        parameters = {"CustomerOwnedIpv4Pool": pool, "MapCustomerOwnedIpOnLaunch": {"Value": bool(pool)}}
        yield "customer_owned_ipv4_pool", pool, parameters
