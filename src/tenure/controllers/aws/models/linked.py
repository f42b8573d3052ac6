"""What references lead to, and which of that object's values they stand for."""

from __future__ import annotations

from typing import NamedTuple


class Target(NamedTuple):
    service: str
    kind: str
    value: str
    """A path of attributes. `foreign.py` must have it too, for when another controller serves the kind."""


_ARN = "status.ack_resource_metadata.arn"

VPC = Target("ec2", "VPC", "status.vpc_id")
SUBNET = Target("ec2", "Subnet", "status.subnet_id")
SECURITY_GROUP = Target("ec2", "SecurityGroup", "status.id")
INTERNET_GATEWAY = Target("ec2", "InternetGateway", "status.internet_gateway_id")
ROUTE_TABLE = Target("ec2", "RouteTable", "status.route_table_id")
ADDRESS = Target("ec2", "ElasticIPAddress", "status.allocation_id")
NAT_GATEWAY = Target("ec2", "NATGateway", "status.nat_gateway_id")
LAUNCH_TEMPLATE = Target("ec2", "LaunchTemplate", "status.id")
TRANSIT_GATEWAY = Target("ec2", "TransitGateway", "status.transit_gateway_id")
ENDPOINT = Target("ec2", "VPCEndpoint", "status.vpc_endpoint_id")
ENDPOINT_SERVICE = Target("ec2", "VPCEndpointServiceConfiguration", "status.service_name")
PEERING = Target("ec2", "VPCPeeringConnection", "status.vpc_peering_connection_id")
ROLE = Target("iam", "Role", _ARN)
POLICY = Target("iam", "Policy", _ARN)
POLICY_TEXT = Target("iam", "Policy", "spec.policy_document")
DB_SUBNET_GROUP = Target("rds", "DBSubnetGroup", "spec.name")
DB_PARAMETER_GROUP = Target("rds", "DBParameterGroup", "spec.name")
KEY = Target("kms", "Key", _ARN)
KEY_ID = Target("kms", "Key", "status.key_id")
LOAD_BALANCER = Target("elbv2", "LoadBalancer", _ARN)
LOG_GROUP = Target("cloudwatchlogs", "LogGroup", "spec.name")
ROLE_NAME = Target("iam", "Role", "spec.name")
DB_CLUSTER_PARAMETER_GROUP = Target("rds", "DBClusterParameterGroup", "spec.name")
TOPIC = Target("sns", "Topic", _ARN)
CLUSTER = Target("eks", "Cluster", "spec.name")
HOSTED_ZONE = Target("route53", "HostedZone", "status.id")
HEALTH_CHECK = Target("route53", "HealthCheck", "status.id")
LISTENER = Target("elbv2", "Listener", _ARN)
TARGET_GROUP = Target("elbv2", "TargetGroup", _ARN)
EVENT_BUS = Target("eventbridge", "EventBus", "spec.name")
