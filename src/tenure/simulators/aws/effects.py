"""Carries out an EC2 request, with the effects that moto leaves out."""

from __future__ import annotations

import dataclasses
import re
from typing import Any
from urllib.parse import urlencode

from moto.ec2.models.route_tables import Route, RouteTable
from moto.ec2.models.security_groups import SecurityGroupRule

from tenure.simulators.aws.wire import Call, Reply, ask_moto

_WITH_PORTS = ("tcp", "udp", "6", "17", "-1")
_DERIVED = (".VpcId", ".PeeringStatus", ".VpcPeeringConnectionId")


class _LocalRoute(Route):
    """Shows the target that it was given, where moto always shows `local`."""

    @property
    def gateway_id(self) -> str | None:
        return None if self.interface or self.nat_gateway else "local"


class _TableWithHistory(RouteTable):
    """Goes on listing a gateway's association after it has ended."""

    ended: list[dict[str, Any]]

    @property
    def associations(self) -> list[dict[str, Any]]:
        return [*super().associations, *self.ended]


class _DescribedRule(SecurityGroupRule):
    """Shows the description of a rule that names a group too."""

    @property
    def description(self) -> str | None:
        return (self.ip_range or self.source_group).get("Description")


def carry_out(call: Call, backend: Any) -> Reply:
    given = call.parameters
    if given.get("AvailabilityMode") == "regional":
        return _create_regional_gateway(call, backend)
    if call.operation == "DisassociateRouteTable":
        _remember_association(given["AssociationId"], backend)
    reply = ask_moto(_as_ec2_reads_rules(call))
    if reply.status != 200:
        return reply
    match call.operation:
        case "DeleteSubnet":
            for table in backend.route_tables.values():
                table._associations = {k: v for k, v in table._associations.items() if v != given["SubnetId"]}
        case "CreateSubnet" | "DescribeSubnets":
            # moto prints a dict for the state of an IPv6 block.
            return dataclasses.replace(reply, body=re.sub(rb"\{'State': '(\w+)'\}", rb"\1", reply.body))
        case "AuthorizeSecurityGroupEgress" | "AuthorizeSecurityGroupIngress" if "GroupId" in given:
            group = backend.get_security_group_from_id(given["GroupId"])
            for rule in (*group.ingress_rules, *group.egress_rules):
                rule.__class__ = _DescribedRule
                if rule.ip_protocol not in (*_WITH_PORTS, "icmp", "icmpv6", "58"):
                    rule.from_port = rule.to_port = None
        case "AllocateAddress":
            backend.addresses[-1].public_ipv4_pool = given.get("PublicIpv4Pool", "amazon")
        case "ReplaceRoute":
            for route in backend.get_route_table(given["RouteTableId"])._routes.values():
                if route.local and route.destination_cidr_block == given.get("DestinationCidrBlock"):
                    route.__class__ = _LocalRoute
    return reply


def _as_ec2_reads_rules(call: Call) -> Call:
    """EC2 needs no ports for a protocol that has none, and works out a peer group's VPC by itself."""
    if not call.operation.startswith("AuthorizeSecurityGroup"):
        return call
    ports = {
        name.replace("IpProtocol", port): "-1"
        for name, protocol in call.parameters.items()
        if name.endswith(".IpProtocol") and protocol not in _WITH_PORTS
        for port in ("FromPort", "ToPort")
    }
    kept = {name: value for name, value in call.parameters.items() if not name.endswith(_DERIVED)}
    return _with_parameters(call, ports | kept)


def _remember_association(id: str, backend: Any) -> None:
    for table in backend.route_tables.values():
        for each in table.associations:
            if each["RouteTableAssociationId"] == id and id in table._associations and "GatewayId" in each:
                table.ended = [each | {"AssociationState": {"State": "disassociated"}}]
                table.__class__ = _TableWithHistory


def _create_regional_gateway(call: Call, backend: Any) -> Reply:
    """moto's gateways need a subnet, so it gets one for the length of the request."""
    vpc = backend.get_vpc(call.parameters["VpcId"])
    borrowed = backend.create_subnet(backend.create_vpc("10.0.0.0/16").id, "10.0.0.0/24")
    reply = ask_moto(_with_parameters(call, call.parameters | {"SubnetId": borrowed.id}))
    gateway = backend.nat_gateways[re.findall(r"<natGatewayId>([^<]+)", reply.body.decode())[0]]
    del backend.enis[gateway._eni.id]
    backend.delete_subnet(borrowed.id)
    backend.delete_vpc(borrowed.vpc_id)
    gateway.vpc_id, gateway.subnet_id, gateway.availability_mode = vpc.id, None, "regional"
    return reply


def _with_parameters(call: Call, parameters: dict[str, str]) -> Call:
    return dataclasses.replace(call, body=urlencode(parameters).encode())
