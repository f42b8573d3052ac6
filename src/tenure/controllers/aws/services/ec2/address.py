"""ElasticIPAddress."""

from __future__ import annotations

from tenure import Column, resource
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import ElasticIPAddressSpec, ElasticIPAddressStatus


@resource(
    API_VERSION,
    columns=[Column("ALLOCATION-ID", ".status.allocationID"), Column("PUBLIC-IP", ".status.publicIP")],
)
class ElasticIPAddress(AckResource):
    """A public IPv4 address."""

    id_field = "allocation_id"
    spec: ElasticIPAddressSpec | None = None
    status: ElasticIPAddressStatus | None = None


class Addresses(Ec2Driver[ElasticIPAddressSpec]):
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

    def create_fields(self, spec: ElasticIPAddressSpec) -> Data:
        return {"Domain": "vpc", **super().create_fields(spec)}
