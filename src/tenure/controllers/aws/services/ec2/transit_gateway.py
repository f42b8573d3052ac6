"""TransitGateway."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Column, resource
from tenure.controllers.aws.connection.errors import unchangeable
from tenure.controllers.aws.drivers.changes import AwsFix, Edit
from tenure.controllers.aws.drivers.comparing import covers
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import wire_name
from tenure.controllers.aws.services.ec2.cidrs import canonical
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    GatewayOptions,
    TransitGatewaySpec,
    TransitGatewayStatus,
)

_SWITCHES = (
    "auto_accept_shared_attachments",
    "default_route_table_association",
    "default_route_table_propagation",
    "dns_support",
    "vpn_ecmp_support",
)


@resource(API_VERSION, columns=[Column("ID", ".status.transitGatewayID"), Column("state", ".status.state")])
class TransitGateway(AckResource):
    """A router between VPCs and other networks. It is deleted only once it has no attachments."""

    id_field = "transit_gateway_id"
    spec: TransitGatewaySpec | None = None
    status: TransitGatewayStatus | None = None


class TransitGateways(Ec2Driver[TransitGatewaySpec]):
    model = TransitGateway
    describe = "DescribeTransitGateways", "TransitGateways"
    creates, deletes = ("CreateTransitGateway", "TransitGateway"), "DeleteTransitGateway"
    id_key, id_prefix, tagged_as = "TransitGatewayId", "tgw", "transit-gateway"
    arn_key = "TransitGatewayArn"
    stateful = lags = True
    not_found = ("InvalidTransitGatewayID.NotFound",)
    in_use = "IncorrectState", "DependencyViolation"
    states = States(busy=("pending", "modifying", "deleting"), gone=("deleted",))

    def check_fixed(self, spec: TransitGatewaySpec, found: Found) -> None:
        have = self.spec_of(found, ()).options
        for name in ("amazon_side_asn", "multicast_support"):
            if not covers(getattr(spec.options, name, None), actual := getattr(have, name, None)):
                raise unchangeable(f"options.{wire_name(GatewayOptions, name)}", actual)

    def changes(self, spec: TransitGatewaySpec, found: Found) -> Iterator[AwsFix]:
        have, edit, options = self.spec_of(found, ()), Edit(), Edit()
        edit.values(spec, have, "description")
        options.values(spec.options, have.options, *_SWITCHES, under="options.")
        if spec.options and (blocks := spec.options.transit_gateway_cidr_blocks) is not None:
            actual = have.options.transit_gateway_cidr_blocks if have.options else ()
            options.members(
                "options.transitGatewayCIDRBlocks", actual, map(canonical, blocks), "TransitGatewayCidrBlocks"
            )
        edit.nest("Options", options)
        yield from edit.as_request("ModifyTransitGateway", TransitGatewayId=found.id)
