"""TransitGatewayVPCAttachment."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Annotated

from tenure import Column, Named, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import Change, Edit
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States, among
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckResource, AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver


class AttachmentOptions(Shape):
    appliance_mode_support: str | None = None
    dns_support: str | None = None
    ipv6_support: str | None = None
    security_group_referencing_support: str | None = None


class TransitGatewayVPCAttachmentSpec(Shape):
    options: AttachmentOptions | None = None
    subnet_ids: tuple[str, ...] = ()
    subnet_refs: Annotated[tuple[Reference, ...], Link(linked.SUBNET, "subnet_ids", required=True)] = ()
    transit_gateway_id: str | None = None
    transit_gateway_ref: Annotated[
        Reference | None, Link(linked.TRANSIT_GATEWAY, "transit_gateway_id", required=True)
    ] = None
    vpc_id: str | None = None
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None
    tags: tuple[Tag, ...] = ()


class TransitGatewayVPCAttachmentStatus(AckStatus):
    creation_time: datetime | None = None
    id: str | None = None
    state: str | None = None
    vpc_owner_id: str | None = None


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

    def changes(self, spec: TransitGatewayVPCAttachmentSpec, found: Found) -> Iterator[Change]:
        have, edit, options = self.spec_of(found, ()), Edit(), Edit()
        edit.members("subnetIDs", have.subnet_ids, spec.subnet_ids, "SubnetIds")
        options.values(spec.options, have.options, *AttachmentOptions.__struct_fields__, under="options.")
        edit.nest("Options", options)
        yield from edit.as_request("ModifyTransitGatewayVpcAttachment", TransitGatewayAttachmentId=found.id)
