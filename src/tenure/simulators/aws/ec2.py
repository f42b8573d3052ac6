"""What moto's EC2 lacks: tokens, the states of NAT gateways, lag, pages and most dependency checks."""

from __future__ import annotations

import dataclasses
import re
import time
from typing import Any
from xml.etree import ElementTree

from moto.ec2.models import ec2_backends

from tenure.simulators.aws.dependencies import obstacle
from tenure.simulators.aws.ec2_kinds import Ec2Kinds
from tenure.simulators.aws.effects import carry_out
from tenure.simulators.aws.exchange import Records
from tenure.simulators.aws.validation import invalid
from tenure.simulators.aws.wire import Call, Reply, ask_moto, error

# For each create: the element of its reply that has the ID, and the code for not knowing that ID.
_CREATES = {
    "CreateVpc": ("vpcId", "InvalidVpcID.NotFound"),
    "CreateSubnet": ("subnetId", "InvalidSubnetID.NotFound"),
    "CreateSecurityGroup": ("groupId", "InvalidGroup.NotFound"),
    "CreateInternetGateway": ("internetGatewayId", "InvalidInternetGatewayID.NotFound"),
    "CreateRouteTable": ("routeTableId", "InvalidRouteTableID.NotFound"),
    "AllocateAddress": ("allocationId", "InvalidAllocationID.NotFound"),
    "CreateNatGateway": ("natGatewayId", "NatGatewayNotFound"),
}


class Ec2Layer:
    def __init__(self, records: Records) -> None:
        self.kinds = Ec2Kinds(records)
        self.lag = 0.0
        """For how many seconds a new resource is unknown to every other request."""
        self.nat_seconds = 0.0
        """How long a NAT gateway is pending, or deleting."""
        self.page_size = 1000
        self._tokens: dict[tuple[str, ...], tuple[dict[str, str], Reply]] = {}
        self._new: dict[str, tuple[float, str, str]] = {}
        self._changing: dict[Any, float] = {}

    def answer(self, call: Call) -> Reply:
        backend = ec2_backends[call.account][call.region]
        self._advance()
        for name, id in call.parameters.items():
            if id in self._new:
                return error(call, self._new[id][2], f"The ID '{id}' does not exist")
            if name.startswith("NatGatewayId") and id not in backend.nat_gateways:
                return error(call, "NatGatewayNotFound", f"The NAT gateway '{id}' does not exist")
        if call.parameters.get("DryRun") == "true":
            return error(call, "DryRunOperation", "The request would have been allowed", 412)
        if refusal := invalid(call, backend) or obstacle(call, backend) or self.kinds.obstacle(call):
            return error(call, *refusal)
        if self.kinds.takes(call):
            return self.kinds.answer(call)
        if call.operation in _CREATES:
            return self._create_once(call, backend)
        if call.operation == "DeleteNatGateway":
            gateway = backend.nat_gateways[call.parameters["NatGatewayId"]]
            gone, reply = gateway.state == "deleted", ask_moto(call)
            if not gone:
                gateway.state = "deleting"
                self._changing.setdefault(gateway, time.monotonic())
            return reply
        reply = carry_out(call, backend)
        return self._page(call, reply) if call.operation.startswith("Describe") else reply

    def _create_once(self, call: Call, backend: Any) -> Reply:
        key = call.account, call.region, call.operation, call.parameters.get("ClientToken", "")
        if key in self._tokens:
            parameters, first = self._tokens[key]
            mismatch = error(call, "IdempotentParameterMismatch", "The token was used with other parameters")
            return first if parameters == call.parameters else mismatch
        reply, (element, code) = carry_out(call, backend), _CREATES[call.operation]
        if made := re.search(rf"<{element}>([^<]+)", reply.body.decode()):
            if "ClientToken" in call.parameters:
                self._tokens[key] = call.parameters, reply
            if self.lag:
                self._new[made[1]] = time.monotonic(), element, code
            if gateway := backend.nat_gateways.get(made[1]):
                gateway.state, gateway.connectivity_type = "pending", gateway.connectivity_type or "public"
                self._changing[gateway] = time.monotonic()
        return reply

    def _advance(self) -> None:
        now = time.monotonic()
        self._new = {id: new for id, new in self._new.items() if now - new[0] < self.lag}
        for gateway, since in list(self._changing.items()):
            if now - since >= self.nat_seconds:
                del self._changing[gateway]
                _finish(gateway)

    def _page(self, call: Call, reply: Reply) -> Reply:
        if reply.status != 200:
            return reply
        root = ElementTree.fromstring(re.sub(rb' xmlns="[^"]*"', b"", reply.body))
        listing = next((child for child in root if child.find("item") is not None), None)
        if listing is None:
            return reply
        items = [item for item in listing if not self._is_new(item) and _has_tags(item, call.parameters)]
        start = int(call.parameters.get("NextToken", 0))
        end = len(items) if call.operation == "DescribeAddresses" else start + self.page_size
        listing[:] = items[start:end]
        if end < len(items):
            ElementTree.SubElement(root, "nextToken").text = str(end)
        return dataclasses.replace(reply, body=ElementTree.tostring(root))

    def _is_new(self, item: ElementTree.Element) -> bool:
        return any(item.findtext(element) == id for id, (_, element, _) in self._new.items())


def _has_tags(item: ElementTree.Element, parameters: dict[str, str]) -> bool:
    """moto ignores tag filters on NAT gateways."""
    tags = {f"tag:{tag.findtext('key')}": tag.findtext("value") for tag in item.iterfind("tagSet/item")}
    return item.find("natGatewayId") is None or all(
        tags.get(name) == parameters.get(key.replace("Name", "Value.1"))
        for key, name in parameters.items()
        if key.endswith(".Name") and name.startswith("tag:")
    )


def _finish(gateway: Any) -> None:
    backend = gateway.ec2_backend
    attached = any(each.vpc and each.vpc.id == gateway.vpc_id for each in backend.internet_gateways.values())
    if gateway.state == "deleting":
        gateway.state = "deleted"
    elif attached or gateway.connectivity_type == "private" or gateway.subnet_id is None:
        gateway.state = "available"
        return
    else:
        gateway.state, gateway.failure_code = "failed", "Gateway.NotAttached"
        gateway.failure_message = f"{gateway.vpc_id} has no internet gateway"
    for address in backend.addresses:
        if address.eni is gateway._eni:
            backend.disassociate_address(address=address.public_ip)
    backend.enis.pop(gateway._eni.id, None)
