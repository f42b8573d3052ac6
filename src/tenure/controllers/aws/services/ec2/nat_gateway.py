"""NATGateway."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Column, Failure, Handle, Idempotent, Problem, Seen, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver, has_internet_gateway
from tenure.controllers.aws.services.ec2.generated import NATGatewaySpec, NATGatewayStatus


@resource(API_VERSION, columns=[Column("ID", ".status.natGatewayID"), Column("state", ".status.state")])
class NATGateway(AckResource):
    """Translates the addresses of a private subnet's outgoing traffic."""

    id_field = "nat_gateway_id"
    spec: NATGatewaySpec | None = None
    status: NATGatewayStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if self.spec and (self.spec.availability_mode, self.spec.connectivity_type) == (
            "regional",
            "private",
        ):
            yield Problem("spec.connectivityType", "a regional gateway cannot be private")


class NatGateways(Ec2Driver[NATGatewaySpec]):
    model = NATGateway
    stateful = False
    describe = "DescribeNatGateways", "NatGateways"
    creates = "CreateNatGateway", "NatGateway"
    deletes = "DeleteNatGateway"
    id_key, id_prefix, tagged_as = "NatGatewayId", "nat", "natgateway"
    filters_key = "Filter"
    found_again = Idempotent
    not_found = ("NatGatewayNotFound",)
    terminal_codes = "InvalidSubnet", "InvalidElasticIpID.Malformed", "MissingParameter"
    fixed = "subnet_id", "allocation_id", "vpc_id", "connectivity_type", "availability_mode"
    create_only = ("availability_zone_addresses",)
    states = States(busy=("pending", "deleting"), failed=("failed",), gone=("deleted",))

    async def read_more(self, aws: Aws, found: Found) -> Data:
        return {"Usable": await _usable(aws, found.data)} if self.failure(found) else {}

    def failure(self, found: Found) -> Failure | None:
        if found.data["State"] != "failed":
            return None
        code, message = found.data.get("FailureCode"), found.data.get("FailureMessage")
        return Failure("GatewayFailed", f"{found.id} has failed: {code}: {message}")

    def spec_fields(self, data: Data) -> Data:
        mode = data.get("AvailabilityMode", "zonal")
        primary = [
            a for a in data.get("NatGatewayAddresses", ()) if a.get("IsPrimary", True) and mode == "zonal"
        ]
        return {
            "allocation_id": primary[0].get("AllocationId") if primary else None,
            "availability_mode": mode,
        }

    def create_fields(self, spec: NATGatewaySpec) -> Data:
        return {name: getattr(spec, name) or None for name in (*self.fixed, *self.create_only)}

    async def find(self, at: Handle[Site]) -> Seen[Found]:
        """A failed gateway counts as gone once another could work. AWS removes it within an hour."""
        seen, owner = await super().find(at), await self._owner(at)
        if not isinstance(seen, list):
            return seen

        def is_spent(found: Found) -> bool:
            if found.id != at.id:
                return True
            if at.deleting or not (isinstance(owner, NATGateway) and owner.spec and owner.status):
                return False
            # Otherwise Tenure would conclude that the credentials may not read what they create.
            shown = (owner.status.nat_gateway_id, owner.status.state) == (found.id, "failed")
            return shown and _cause_is_gone(owner.spec, found.data)

        return [each for each in seen if not (self.failure(each.resource) and is_spent(each.resource))]


async def _usable(aws: Aws, data: Data) -> set[str]:
    """The IDs of the type that the gateway failed for. A failed gateway may not show which one it needs."""
    match data.get("FailureCode"):
        case "Gateway.NotAttached" if await has_internet_gateway(aws, data["VpcId"]):
            return {data["VpcId"]}
        case "InvalidSubnetID.NotFound":
            return {subnet["SubnetId"] for subnet in await aws.all("DescribeSubnets", "Subnets")}
        case "InvalidAllocationID.NotFound":
            addresses = await aws.all("DescribeAddresses", "Addresses")
            return {each["AllocationId"] for each in addresses if not each.get("AssociationId")}
    return set()


def _cause_is_gone(spec: NATGatewaySpec, data: Data) -> bool:
    """Whether the gateway only failed because it was made before the rest of its network was visible."""
    needed = {data.get("VpcId"), spec.subnet_id, spec.allocation_id}
    return data.get("FailureCode") == "InternalError" or not needed.isdisjoint(data["Usable"])
