"""EgressOnlyInternetGateway."""

from __future__ import annotations

from typing import Annotated

from tenure import IMMUTABLE, Column, Idempotent, resource
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckResource, AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Data, Shape
from tenure.controllers.aws.models.tags import Tag
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver


class EgressOnlyInternetGatewaySpec(Shape):
    vpc_id: Annotated[str, IMMUTABLE] | None = None
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None
    tags: tuple[Tag, ...] = ()


class Attachment(Shape):
    state: str | None = None
    vpc_id: str | None = None


class EgressOnlyInternetGatewayStatus(AckStatus):
    attachments: tuple[Attachment, ...] = ()
    id: str | None = None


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
    not_found = "InvalidGatewayID.NotFound", "InvalidEgressOnlyInternetGatewayId.NotFound"
    fixed = ("vpc_id",)

    def spec_fields(self, data: Data) -> Data:
        return {"vpc_id": next((each["VpcId"] for each in data.get("Attachments", ())), None)}
