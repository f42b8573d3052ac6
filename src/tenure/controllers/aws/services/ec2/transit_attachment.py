"""TransitGatewayVPCAttachment."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tenure import Column, Named, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import AwsFix, Edit
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States, among
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    AttachmentOptions,
    TransitGatewayVPCAttachmentSpec,
    TransitGatewayVPCAttachmentStatus,
)


@resource(API_VERSION, columns=[Column("ID", ".status.id")])
class TransitGatewayVPCAttachment(AckResource):
    """Connects a VPC to a transit gateway, through one subnet in each zone."""

    id_field = "id"
    spec: TransitGatewayVPCAttachmentSpec | None = None
    status: TransitGatewayVPCAttachmentStatus | None = None


class TransitAttachments(Ec2Driver[TransitGatewayVPCAttachmentSpec]):
    model = TransitGatewayVPCAttachment
    stateful = False
    describe = "DescribeTransitGatewayVpcAttachments", "TransitGatewayVpcAttachments"
    creates = "CreateTransitGatewayVpcAttachment", "TransitGatewayVpcAttachment"
    deletes = "DeleteTransitGatewayVpcAttachment"
    id_key, id_prefix, tagged_as = "TransitGatewayAttachmentId", "tgw-attach", "transit-gateway-attachment"
    found_again, filters_by_tag, lags = Named, False, True
    not_found = ("InvalidTransitGatewayAttachmentID.NotFound",)
    states = States(
        busy=("initiating*", "pending", "modifying", "rollingback", "rejecting", "failing", "deleting"),
        waiting=("pendingacceptance",),
        failed=("failed", "rejected"),
        dead=("failed", "rejected"),
        gone=("deleted",),
    )
    fixed = "transit_gateway_id", "vpc_id"

    def key(self, spec: TransitGatewayVPCAttachmentSpec) -> dict[str, str]:
        """A gateway takes one attachment from each VPC, so the pair serves as a name."""
        gateway, vpc = spec.transit_gateway_id, spec.vpc_id
        return {"transit-gateway-id": gateway, "vpc-id": vpc} if gateway and vpc else {}

    def scope(self, aws: Aws, key: Mapping[str, str]) -> Mapping[str, str]:
        return key if "vpc-id" in key else {}

    async def with_name(self, aws: Aws, key: Mapping[str, str]) -> list[Found]:
        listed = await self.matching(aws, key) if "vpc-id" in key else []
        live = [each for each in listed if not among(self.state(each.data), self.states.dead)]
        return [each for each in live if self.key(self.spec_of(each, ())) == key]

    def changes(self, spec: TransitGatewayVPCAttachmentSpec, found: Found) -> Iterator[AwsFix]:
        have, edit, options = self.spec_of(found, ()), Edit(), Edit()
        edit.members("subnetIDs", have.subnet_ids, spec.subnet_ids, "SubnetIds")
        options.values(spec.options, have.options, *AttachmentOptions.__struct_fields__, under="options.")
        edit.nest("Options", options)
        yield from edit.as_request("ModifyTransitGatewayVpcAttachment", TransitGatewayAttachmentId=found.id)
