"""The kinds of each service, and which of them `--services` selects. Only those are imported."""

from __future__ import annotations

from collections.abc import Sequence

KINDS = {
    "s3": {"Bucket": "bucket:Buckets"},
    "ec2": {
        "VPC": "vpc:Vpcs",
        "Subnet": "subnet:Subnets",
        "SecurityGroup": "security_group:SecurityGroups",
        "InternetGateway": "internet_gateway:InternetGateways",
        "RouteTable": "route_table:RouteTables",
        "ElasticIPAddress": "address:Addresses",
        "NATGateway": "nat_gateway:NatGateways",
        "CapacityReservation": "capacity_reservation:CapacityReservations",
        "DHCPOptions": "dhcp_options:DhcpOptionSets",
        "EgressOnlyInternetGateway": "egress_gateway:EgressGateways",
        "FlowLog": "flow_log:FlowLogs",
        "Instance": "instance:Instances",
        "LaunchTemplate": "launch_template:LaunchTemplates",
        "ManagedPrefixList": "prefix_list:PrefixLists",
        "NetworkACL": "network_acl:NetworkAcls",
        "TransitGateway": "transit_gateway:TransitGateways",
        "TransitGatewayVPCAttachment": "transit_attachment:TransitAttachments",
        "VPCEndpoint": "endpoint:Endpoints",
        "VPCEndpointServiceConfiguration": "endpoint_service:EndpointServices",
        "VPCPeeringConnection": "peering:Peerings",
    },
    "sqs": {"Queue": "queue:Queues"},
    "iam": {"Role": "role:Roles", "Policy": "policy:Policies"},
    "dynamodb": {"Table": "table:Tables"},
    "rds": {"DBSubnetGroup": "subnet_group:SubnetGroups", "DBInstance": "instance:Databases"},
}
"""By service and kind: the module in the service's package, and the driver in it."""

DEFAULT = (
    "Bucket",
    "VPC",
    "Subnet",
    "SecurityGroup",
    "InternetGateway",
    "RouteTable",
    "ElasticIPAddress",
    "NATGateway",
)
"""It must never grow: an upgrade would then serve kinds that one of ACK's controllers still serves."""


def group_of(service: str) -> str:
    return f"{service}.services.k8s.aws"


def api_version_of(service: str) -> str:
    return f"{group_of(service)}/v1alpha1"


def selected(names: Sequence[str]) -> list[tuple[str, str]]:
    """The service and the kind of all that these names of services and kinds stand for."""
    known = [(service, kind) for service, kinds in KINDS.items() for kind in kinds]
    chosen = set()
    for name in names or DEFAULT:
        meant = {(service, kind) for service, kind in known if name.lower() in ("all", service, kind.lower())}
        if not meant:
            raise ValueError(
                f"--services takes all, {', '.join(KINDS)}, or a kind such as Queue, not {name[:80]!r}"
            )
        chosen |= meant
    return [each for each in known if each in chosen]
