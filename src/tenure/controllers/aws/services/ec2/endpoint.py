"""VPCEndpoint."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Column, Idempotent, replace, resource
from tenure.controllers.aws.connection.errors import unchangeable
from tenure.controllers.aws.drivers.changes import AwsFix, Edit
from tenure.controllers.aws.drivers.comparing import covers, same_policy
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    VPCEndpointSpec,
    VPCEndpointStatus,
)


@resource(API_VERSION, columns=[Column("ID", ".status.vpcEndpointID"), Column("state", ".status.state")])
class VPCEndpoint(AckResource):
    """A private way from a VPC to a service."""

    id_field = "vpc_endpoint_id"
    spec: VPCEndpointSpec | None = None
    status: VPCEndpointStatus | None = None


class Endpoints(Ec2Driver[VPCEndpointSpec]):
    model = VPCEndpoint
    stateful = False
    describe = "DescribeVpcEndpoints", "VpcEndpoints"
    creates, deletes = ("CreateVpcEndpoint", "VpcEndpoint"), "DeleteVpcEndpoints"
    id_key, id_prefix, tagged_as = "VpcEndpointId", "vpce", "vpc-endpoint"
    found_again, lags = Idempotent, True
    not_found = "InvalidVpcEndpointId.NotFound", "InvalidVpcEndpoint.NotFound"
    terminal_codes = "InvalidVpcId.Malformed", "InvalidServiceName"
    states = States(
        busy=("pending", "deleting"),
        waiting=("pendingacceptance",),
        failed=("rejected", "failed", "expired", "partial"),
        changeable=("partial",),
        refused=("rejected", "failed", "expired"),
        gone=("deleted",),
    )
    fixed = "vpc_id", "service_name", "vpc_endpoint_type", "service_region", "service_network_arn"
    late = safeguards = ("policy_document",)

    def state_message(self, data: Data) -> str | None:
        return data.get("LastError", {}).get("Message") or data.get("FailureReason")

    def spec_fields(self, data: Data) -> Data:
        return {"security_group_ids": [group["GroupId"] for group in data.get("Groups", ())]}

    def safest(self, field: str, spec: VPCEndpointSpec, have: VPCEndpointSpec) -> object:
        """A policy that was filled in allows everything, so any other may be somebody's restriction."""
        differs = spec.policy_document and not same_policy(spec.policy_document, have.policy_document)
        return have.policy_document if differs else spec.policy_document

    def check_fixed(self, spec: VPCEndpointSpec, found: Found) -> None:
        super().check_fixed(replace(spec, vpc_endpoint_type=spec.vpc_endpoint_type or "Gateway"), found)
        have = self.spec_of(found, ())
        if have.vpc_endpoint_type == "ServiceNetwork" and not covers(spec.dns_options, have.dns_options):
            raise unchangeable("dnsOptions", have.dns_options)

    def changes(self, spec: VPCEndpointSpec, found: Found) -> Iterator[AwsFix]:
        have, edit = self.spec_of(found, ()), Edit()
        edit.members("subnetIDs", have.subnet_ids, spec.subnet_ids, "SubnetIds")
        edit.members("routeTableIDs", have.route_table_ids, spec.route_table_ids, "RouteTableIds")
        edit.members(
            "securityGroupIDs", have.security_group_ids, spec.security_group_ids or None, "SecurityGroupIds"
        )
        edit.values(spec, have, "private_dns_enabled", "dns_options", "ip_address_type")
        if spec.policy_document and not same_policy(spec.policy_document, have.policy_document):
            edit.values(spec, have, "policy_document")
        yield from edit.as_request("ModifyVpcEndpoint", VpcEndpointId=found.id)
