"""ElasticIPAddress."""

from __future__ import annotations

from tenure import Column, resource
from tenure.controllers.aws.models.objects import AckResource, AckStatus
from tenure.controllers.aws.models.shapes import Data, Shape
from tenure.controllers.aws.models.tags import Tag
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver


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
    stateful, can_be_copied = True, False  # An address that is released cannot be had again.
    describe = "DescribeAddresses", "Addresses"
    creates = "AllocateAddress", "AllocationId"
    deletes = "ReleaseAddress"
    id_key, id_prefix, tagged_as = "AllocationId", "eipalloc", "elastic-ip"
    not_found = ("InvalidAllocationID.NotFound",)
    in_use = "DependencyViolation", "InvalidIPAddress.InUse"
    terminal_codes = "InvalidParameterCombination", "InvalidParameterValue"
    fixed = "address", "public_ipv4_pool", "customer_owned_ipv4_pool", "network_border_group"

    def spec_fields(self, data: Data) -> Data:
        return {"address": data.get("CustomerOwnedIp") or data.get("PublicIp")}

    def create_fields(self, spec: AddressSpec) -> Data:
        return {"Domain": "vpc", **super().create_fields(spec)}
