"""Kinds of other ACK controllers that references may lead to. Only their IDs are read."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Problem, resource
from tenure.controllers.aws.objects import AckResource, AckStatus

EC2 = "ec2.services.k8s.aws/v1alpha1"


class ForeignStatus(AckStatus):
    transit_gateway_id: str | None = None
    vpc_endpoint_id: str | None = None
    vpc_peering_connection_id: str | None = None


class _Foreign(AckResource):
    status: ForeignStatus | None = None

    def problems(self) -> Iterator[Problem]:
        return iter(())


@resource(EC2, foreign=True)
class TransitGateway(_Foreign):
    id_field = "transit_gateway_id"


@resource(EC2, foreign=True)
class VPCEndpoint(_Foreign):
    id_field = "vpc_endpoint_id"


@resource(EC2, foreign=True)
class VPCPeeringConnection(_Foreign):
    id_field = "vpc_peering_connection_id"


@resource("iam.services.k8s.aws/v1alpha1", foreign=True)
class Role(_Foreign):
    @property
    def id(self) -> str | None:
        metadata = self.status.ack_resource_metadata if self.status else None
        return metadata.arn if metadata else None


FOREIGN: tuple[type[AckResource], ...] = (TransitGateway, VPCEndpoint, VPCPeeringConnection, Role)
