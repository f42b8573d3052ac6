"""EgressOnlyInternetGateway."""

from __future__ import annotations

from tenure import Column, Idempotent, resource
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    EgressOnlyInternetGatewaySpec,
    EgressOnlyInternetGatewayStatus,
)


@resource(API_VERSION, columns=[Column("ID", ".status.id")])
class EgressOnlyInternetGateway(AckResource):
    """Lets IPv6 traffic leave a VPC, and none come in."""

    id_field = "id"
    spec: EgressOnlyInternetGatewaySpec | None = None
    status: EgressOnlyInternetGatewayStatus | None = None


class EgressGateways(Ec2Driver[EgressOnlyInternetGatewaySpec]):
    model = EgressOnlyInternetGateway
    stateful = False
    describe = "DescribeEgressOnlyInternetGateways", "EgressOnlyInternetGateways"
    creates = "CreateEgressOnlyInternetGateway", "EgressOnlyInternetGateway"
    deletes = "DeleteEgressOnlyInternetGateway"
    id_key, id_prefix, tagged_as = "EgressOnlyInternetGatewayId", "eigw", "egress-only-internet-gateway"
    found_again = Idempotent
    filters_by_id = False
    not_found = "InvalidGatewayID.NotFound", "InvalidEgressOnlyInternetGatewayId.NotFound"
    fixed = ("vpc_id",)

    def spec_fields(self, data: Data) -> Data:
        return {"vpc_id": next((each["VpcId"] for each in data.get("Attachments", ())), None)}
