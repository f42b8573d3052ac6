"""VPCEndpointServiceConfiguration."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Column, Idempotent, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import AwsFix, Edit
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States, among
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, given, wire_name
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    VPCEndpointServiceConfigurationSpec,
    VPCEndpointServiceConfigurationStatus,
)


@resource(
    API_VERSION,
    columns=[Column("ServiceID", ".status.serviceID"), Column("ServiceState", ".status.serviceState")],
)
class VPCEndpointServiceConfiguration(AckResource):
    """Offers load balancers to other VPCs' endpoints. It is deleted only once none is connected."""

    id_field = "service_id"
    spec: VPCEndpointServiceConfigurationSpec | None = None
    status: VPCEndpointServiceConfigurationStatus | None = None


class EndpointServices(Ec2Driver[VPCEndpointServiceConfigurationSpec]):
    model = VPCEndpointServiceConfiguration
    describe = "DescribeVpcEndpointServiceConfigurations", "ServiceConfigurations"
    creates = "CreateVpcEndpointServiceConfiguration", "ServiceConfiguration"
    deletes = "DeleteVpcEndpointServiceConfigurations"
    id_key, id_prefix, tagged_as = "ServiceId", "vpce-svc", "vpc-endpoint-service"
    found_again, stateful, lags = Idempotent, True, True
    not_found = "InvalidVpcEndpointServiceId.NotFound", "InvalidVpcEndpointService.NotFound"
    in_use = ("ExistingVpcEndpointConnections",)
    state_key = "ServiceState"
    states = States(busy=("pending", "deleting"), failed=("failed",), gone=("deleted",))
    late = safeguards = ("supported_regions",)

    async def read_more(self, aws: Aws, found: Found) -> Data:
        allowed = await aws.all(
            "DescribeVpcEndpointServicePermissions", "AllowedPrincipals", ServiceId=found.id
        )
        return {"AllowedPrincipals": [each["Principal"] for each in allowed], "Region": aws.login.region}

    def spec_fields(self, data: Data) -> Data:
        ended = "deleting", "deleted", "failed", "closed"
        regions = [
            r["Region"]
            for r in data.get("SupportedRegions", ())
            if not among(r.get("ServiceState", ""), ended)
        ]
        return {"supported_regions": regions or None}

    def safest(
        self, field: str, spec: VPCEndpointServiceConfigurationSpec, have: VPCEndpointServiceConfigurationSpec
    ) -> object:
        """Removing a region shuts out the consumers there."""
        wanted = spec.supported_regions
        if wanted is None:
            return None
        return (*wanted, *(region for region in have.supported_regions or () if region not in wanted))

    def create_fields(self, spec: VPCEndpointServiceConfigurationSpec) -> Data:
        return given(spec, but=["allowed_principals"])

    def changes(self, spec: VPCEndpointServiceConfigurationSpec, found: Found) -> Iterator[AwsFix]:
        have, edit, permissions = self.spec_of(found, ()), Edit(), Edit()
        edit.values(spec, have, "acceptance_required")
        if spec.private_dns_name:
            edit.values(spec, have, "private_dns_name")
        elif have.private_dns_name:
            edit.add("privateDNSName", have.private_dns_name, None, RemovePrivateDnsName=True)
        for name in (
            "network_load_balancer_arns",
            "gateway_load_balancer_arns",
            "supported_ip_address_types",
        ):
            edit.members(wire_name(type(spec), name), getattr(have, name), getattr(spec, name) or None, name)
        if spec.supported_regions is not None:
            own = {found.data["Region"]}
            edit.members(
                "supportedRegions",
                {*(have.supported_regions or ()), *own},
                {*spec.supported_regions, *own},
                "SupportedRegions",
            )
        yield from edit.as_request("ModifyVpcEndpointServiceConfiguration", ServiceId=found.id)
        permissions.members(
            "allowedPrincipals", have.allowed_principals, spec.allowed_principals, "AllowedPrincipals"
        )
        yield from permissions.as_request("ModifyVpcEndpointServicePermissions", ServiceId=found.id)
