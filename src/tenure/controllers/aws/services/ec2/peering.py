"""VPCPeeringConnection."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tenure import Wait, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.changes import AwsFix, Send, change, difference
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, from_reply, wire_name
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    VpcInfo,
    VPCPeeringConnectionSpec,
    VPCPeeringConnectionStatus,
)


@resource(API_VERSION)
class VPCPeeringConnection(AckResource):
    """Routes traffic between two VPCs, once the peer has accepted."""

    id_field = "vpc_peering_connection_id"
    spec: VPCPeeringConnectionSpec | None = None
    status: VPCPeeringConnectionStatus | None = None

    @property
    def state(self) -> str | None:
        return self.status.status.code if self.status and self.status.status else None


class Peerings(Ec2Driver[VPCPeeringConnectionSpec]):
    model = VPCPeeringConnection
    stateful = False
    describe = "DescribeVpcPeeringConnections", "VpcPeeringConnections"
    creates, deletes = ("CreateVpcPeeringConnection", "VpcPeeringConnection"), "DeleteVpcPeeringConnection"
    id_key, id_prefix, tagged_as = "VpcPeeringConnectionId", "pcx", "vpc-peering-connection"
    lags = True
    not_found = "InvalidVpcPeeringConnectionID.NotFound", "InvalidVpcPeeringConnectionId.NotFound"
    states = States(
        busy=("initiating-request", "provisioning", "deleting"),
        waiting=("pending-acceptance",),
        changeable=("pending-acceptance",),
        failed=("failed", "rejected", "expired"),
        dead=("failed", "rejected", "expired"),
        gone=("deleted",),
    )
    fixed = "vpc_id", "peer_vpc_id", "peer_owner_id", "peer_region"

    async def read_more(self, aws: Aws, found: Found) -> Data:
        return {"Account": aws.login.account}

    def state(self, data: Data) -> str:
        return str(data["Status"]["Code"])

    def state_message(self, data: Data) -> str | None:
        return data["Status"].get("Message") or None

    def spec_fields(self, data: Data) -> Data:
        own, peer = data["RequesterVpcInfo"], data["AccepterVpcInfo"]
        return {
            "vpc_id": own.get("VpcId"),
            "peer_vpc_id": peer.get("VpcId"),
            "peer_owner_id": peer.get("OwnerId"),
            "peer_region": peer.get("Region"),
        }

    def create_fields(self, spec: VPCPeeringConnectionSpec) -> Data:
        return {name: getattr(spec, name) for name in self.fixed}

    def changes(self, spec: VPCPeeringConnectionSpec, found: Found) -> Iterator[AwsFix]:
        own, peer = found.data["RequesterVpcInfo"], found.data["AccepterVpcInfo"]

        def as_side(side: Data, operation: str, **parameters: Any) -> Send:
            return lambda aws: aws.in_region(side.get("Region") or aws.login.region)(
                operation, VpcPeeringConnectionId=found.id, **parameters
            )

        if self.state(found.data) == "pending-acceptance":
            if not (spec.accept_request and peer.get("OwnerId") == found.data["Account"]):
                return
            yield AwsFix(
                [difference("acceptRequest", False, True)],
                as_side(peer, "AcceptVpcPeeringConnection"),
                alone=True,
            )
        for name, side in (
            ("requester_peering_connection_options", own),
            ("accepter_peering_connection_options", peer),
        ):
            wanted = getattr(getattr(spec, name), "allow_dns_resolution_from_remote_vpc", None)
            actual = side.get("PeeringOptions", {}).get("AllowDnsResolutionFromRemoteVpc", False)
            if wanted in (None, actual):
                continue
            field = wire_name(VPCPeeringConnectionSpec, name)
            if side.get("OwnerId") != found.data["Account"]:
                raise Wait(
                    "AwaitingAction", f"only the account {side.get('OwnerId')} can set {field}", seconds=60
                )
            options = {name: {"AllowDnsResolutionFromRemoteVpc": wanted}}
            yield change(field, actual, wanted, as_side(side, "ModifyVpcPeeringConnectionOptions", **options))

    def is_deletable_by(self, obj: AckResource) -> bool:
        """The accepter's object must not take away what the requester still wants."""
        here, requester = (
            getattr(obj.status, name, None) for name in ("ack_resource_metadata", "requester_vpc_info")
        )
        return not (here and requester) or _is_at(requester, here.owner_account_id, here.region)

    async def remove(self, aws: Aws, found: Found) -> None:
        requester = from_reply(found.data["RequesterVpcInfo"], VpcInfo)
        if not _is_at(requester, aws.login.account, aws.login.region):
            raise blocked(self.deletes, "only the requester's object deletes a connection; retain this one")
        await super().remove(aws, found)


def _is_at(side: VpcInfo, account: str, region: str) -> bool:
    return side.owner_id in (None, account) and side.region in (None, region)
