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
    "iam": {
        "Role": "role:Roles",
        "Policy": "policy:Policies",
        "User": "user:Users",
        "Group": "group:Groups",
        "InstanceProfile": "instance_profile:InstanceProfiles",
        "OpenIDConnectProvider": "identity_provider:IdentityProviders",
        "ServiceLinkedRole": "linked_role:LinkedRoles",
    },
    "dynamodb": {"Table": "table:Tables"},
    "rds": {
        "DBSubnetGroup": "subnet_group:SubnetGroups",
        "DBInstance": "instance:Databases",
        "DBCluster": "cluster:DatabaseClusters",
        "DBParameterGroup": "parameter_groups:ParameterGroups",
        "DBClusterParameterGroup": "parameter_groups:ClusterParameterGroups",
    },
    "sns": {"Topic": "topic:Topics", "Subscription": "subscription:Subscriptions"},
    "eks": {
        "PodIdentityAssociation": "pod_identity:PodIdentities",
        "AccessEntry": "access_entry:AccessEntries",
    },
    "kms": {"Key": "key:Keys", "Alias": "alias:Aliases", "Grant": "grant:Grants"},
    "route53": {
        "HostedZone": "zone:HostedZones",
        "RecordSet": "record_set:RecordSets",
        "HealthCheck": "health_check:HealthChecks",
    },
    "elbv2": {
        "LoadBalancer": "balancer:Balancers",
        "Listener": "listener:Listeners",
        "Rule": "rule:ListenerRules",
        "TargetGroup": "target_group:TargetGroups",
    },
    "secretsmanager": {"Secret": "secret:Secrets"},
    "ecr": {"Repository": "repository:Repositories"},
    "cloudwatchlogs": {"LogGroup": "log_group:LogGroups"},
    "eventbridge": {"EventBus": "bus:EventBuses", "Rule": "rule:EventRules"},
}
"""By service and kind: the module in the service's package, and the driver in it."""

GLOBAL = "iam", "route53"
"""The services that have no regions."""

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


def sdk_name(service: str) -> str:
    return {"cloudwatchlogs": "logs", "eventbridge": "events"}.get(service, service)


def api_version_of(service: str) -> str:
    return f"{group_of(service)}/v1alpha1"


def name_of(service: str, kind: str) -> str:
    """What `--services` calls the kind."""
    return f"{service}.{kind}" if sum(kind in kinds for kinds in KINDS.values()) > 1 else kind


def selected(names: Sequence[str]) -> list[tuple[str, str]]:
    """The service and the kind of all that these names of services and kinds stand for."""
    known = [(service, kind) for service, kinds in KINDS.items() for kind in kinds]
    chosen = set()
    for name in names or DEFAULT:
        meant = {each for each in known if name.lower() in ("all", each[0], ".".join(each).lower())}
        meant |= {each for each in known if name.lower() == name_of(*each).lower()}
        if shared := [name_of(*each) for each in known if not meant and name.lower() == each[1].lower()]:
            raise ValueError(f"--services: several kinds are called {name}; write {' or '.join(shared)}")
        if not meant:
            raise ValueError(
                f"--services takes all, {', '.join(KINDS)}, or a kind such as Queue, not {name[:80]!r}"
            )
        chosen |= meant
    return [each for each in known if each in chosen]
