"""ElasticIPAddress."""

from __future__ import annotations

from collections.abc import Mapping

from tenure import Column, resource
from tenure.controllers.aws.cloud import Aws
from tenure.controllers.aws.driver import Found
from tenure.controllers.aws.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.objects import AckResource, AckStatus
from tenure.controllers.aws.shapes import Data, Shape
from tenure.controllers.aws.tags import Tag


class AddressSpec(Shape):
    address: str | None = None
    """An address to take from a pool, or to recover."""
    public_ipv4_pool: str | None = None
    """The ID of a pool of your own addresses."""
    customer_owned_ipv4_pool: str | None = None
    """The ID of an Outpost's pool."""
    network_border_group: str | None = None
    """The zones from which the address is advertised."""
    tags: tuple[Tag, ...] = ()


class AddressStatus(AckStatus):
    allocation_id: str | None = None
    public_ip: str | None = None
    carrier_ip: str | None = None
    customer_owned_ip: str | None = None


@resource(
    API_VERSION,
    columns=[Column("ALLOCATION-ID", ".status.allocationID"), Column("PUBLIC-IP", ".status.publicIP")],
)
class ElasticIPAddress(AckResource):
    """A public IPv4 address."""

    id_field = "allocation_id"
    spec: AddressSpec | None = None
    status: AddressStatus | None = None


class Addresses(Ec2Driver[AddressSpec]):
    model = ElasticIPAddress
    describe = "DescribeAddresses", "Addresses"
    id_key, id_prefix, tagged_as = "AllocationId", "eipalloc", "elastic-ip"
    not_found = "InvalidAllocationID.NotFound"
    terminal_codes = "InvalidParameterCombination", "InvalidParameterValue"
    fixed = "address", "public_ipv4_pool", "customer_owned_ipv4_pool", "network_border_group"

    def spec_fields(self, data: Data) -> Data:
        return {"address": data.get("CustomerOwnedIp") or data.get("PublicIp")}

    async def make(self, aws: Aws, spec: AddressSpec, tags: Mapping[str, str], token: str) -> str:
        given = {name: getattr(spec, name) for name in self.fixed}
        reply = await aws("AllocateAddress", Domain="vpc", TagSpecifications=self.tagging(tags), **given)
        return str(reply["AllocationId"])

    async def remove(self, aws: Aws, found: Found) -> None:
        await aws("ReleaseAddress", AllocationId=found.id)
