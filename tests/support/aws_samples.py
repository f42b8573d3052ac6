"""One sample of each AWS kind. The conformance tests put every one through the same life."""

import dataclasses
import functools
import json
import secrets
from collections.abc import Callable

from tests.support.ack import IDS


def policy(*actions, principal=None):
    statement = {"Effect": "Allow", "Action": list(actions)}
    statement |= {"Principal": principal} if principal else {"Resource": "*"}
    return json.dumps({"Version": "2012-10-17", "Statement": [statement]})


TRUST = policy("sts:AssumeRole", principal={"Service": "ec2.amazonaws.com"})
IMAGE = "ami-0123456789abcdef0"
BALANCER = "arn:aws:elasticloadbalancing:us-west-2:123456789012:loadbalancer/net/web/1"
KEYS = {
    "attributeDefinitions": [{"attributeName": "id", "attributeType": "S"}],
    "keySchema": [{"attributeName": "id", "keyType": "HASH"}],
}
DATABASE = {
    "engine": "postgres",
    "dbInstanceClass": "db.t3.micro",
    "allocatedStorage": 20,
    "masterUsername": "root",
}


class Ground:
    """What a sample stands on, made without the controller when it is first asked for."""

    def __init__(self, aws):
        self.aws, self.name = aws, f"it-{secrets.token_hex(4)}"

    def _vpc(self, block):
        return self.aws.ec2.create_vpc(CidrBlock=block)["Vpc"]["VpcId"]

    @functools.cached_property
    def vpc(self):
        return self._vpc("10.0.0.0/16")

    @functools.cached_property
    def peer(self):
        return self._vpc("10.1.0.0/16")

    @functools.cached_property
    def subnets(self):
        make = functools.partial(self.aws.ec2.create_subnet, VpcId=self.vpc)
        made = [
            make(CidrBlock=f"10.0.{n}.0/24", AvailabilityZone=f"us-west-2{zone}")
            for n, zone in enumerate("abc")
        ]
        return [each["Subnet"]["SubnetId"] for each in made]

    @functools.cached_property
    def gateway(self):
        return self.aws.ec2.create_transit_gateway()["TransitGateway"]["TransitGatewayId"]


@dataclasses.dataclass(frozen=True)
class Sample:
    spec: Callable
    """From a Ground."""
    create: str
    delete: str
    edit: Callable | dict | None = None
    """A change to the spec, for a kind that has more than tags to change."""
    adoption_key: str = ""
    """By default the ID's field in the status."""

    def edited(self, ground):
        return self.edit(ground) if callable(self.edit) else self.edit or {}


def _rule(number, port):
    ports = {"from": port, "to": port}
    return {
        "ruleNumber": number,
        "protocol": "tcp",
        "ruleAction": "allow",
        "cidrBlock": "10.0.0.1/8",
        "portRange": ports,
    }


def _database(ground):
    return DATABASE | {
        "dbInstanceIdentifier": ground.name,
        "manageMasterUserPassword": True,
        "engineVersion": "16.4",
    }


SAMPLES = {
    "Bucket": Sample(
        lambda g: {"name": g.name},
        "CreateBucket",
        "DeleteBucket",
        {"requestPayment": {"payer": "Requester"}},
        "name",
    ),
    "VPC": Sample(
        lambda g: {"cidrBlocks": ["10.0.0.0/16"]}, "CreateVpc", "DeleteVpc", {"enableDNSHostnames": True}
    ),
    "Subnet": Sample(
        lambda g: {"vpcID": g.vpc, "cidrBlock": "10.0.9.0/24", "mapPublicIPOnLaunch": False},
        "CreateSubnet",
        "DeleteSubnet",
        {"mapPublicIPOnLaunch": True},
    ),
    "SecurityGroup": Sample(
        lambda g: {"vpcID": g.vpc, "name": g.name, "description": "web"},
        "CreateSecurityGroup",
        "DeleteSecurityGroup",
        {"ingressRules": [{"ipProtocol": "-1", "ipRanges": [{"cidrIP": "10.0.0.0/8"}]}]},
    ),
    "InternetGateway": Sample(lambda g: {"vpc": g.vpc}, "CreateInternetGateway", "DeleteInternetGateway"),
    "RouteTable": Sample(lambda g: {"vpcID": g.vpc}, "CreateRouteTable", "DeleteRouteTable"),
    "ElasticIPAddress": Sample(lambda g: {}, "AllocateAddress", "ReleaseAddress"),
    "NATGateway": Sample(
        lambda g: {"subnetID": g.subnets[0], "connectivityType": "private"},
        "CreateNatGateway",
        "DeleteNatGateway",
    ),
    "CapacityReservation": Sample(
        lambda g: {
            "instanceCount": 1,
            "instancePlatform": "Linux/UNIX",
            "instanceType": "t3.nano",
            "availabilityZone": "us-west-2a",
        },
        "CreateCapacityReservation",
        "CancelCapacityReservation",
        {"instanceCount": 2},
    ),
    "DHCPOptions": Sample(
        lambda g: {
            "dhcpConfigurations": [
                {"key": "domain-name", "values": ["example.com"]},
                {"key": "domain-name-servers", "values": ["10.0.0.3, 10.0.0.2"]},
            ],
            "vpc": [g.vpc],
        },
        "CreateDhcpOptions",
        "DeleteDhcpOptions",
        lambda g: {"vpc": [g.peer]},
    ),
    "EgressOnlyInternetGateway": Sample(
        lambda g: {"vpcID": g.vpc}, "CreateEgressOnlyInternetGateway", "DeleteEgressOnlyInternetGateway"
    ),
    "FlowLog": Sample(
        lambda g: {
            "resourceID": g.vpc,
            "resourceType": "VPC",
            "trafficType": "ALL",
            "logDestinationType": "s3",
            "logDestination": "arn:aws:s3:::logs",
        },
        "CreateFlowLogs",
        "DeleteFlowLogs",
    ),
    "Instance": Sample(
        lambda g: {
            "imageID": IMAGE,
            "instanceType": "t3.nano",
            "subnetID": g.subnets[0],
            "userData": "aGk=",
            "sourceDestCheckEnabled": True,
        },
        "RunInstances",
        "TerminateInstances",
        {"sourceDestCheckEnabled": False},
    ),
    "LaunchTemplate": Sample(
        lambda g: {"name": g.name, "data": {"imageID": IMAGE, "metadataOptions": {"httpTokens": "required"}}},
        "CreateLaunchTemplate",
        "DeleteLaunchTemplate",
        {"data": {"instanceType": "t3.nano"}},
    ),
    "ManagedPrefixList": Sample(
        lambda g: {
            "name": g.name,
            "addressFamily": "IPv4",
            "maxEntries": 1,
            "entries": [{"cidr": "10.0.0.1/8"}],
        },
        "CreateManagedPrefixList",
        "DeleteManagedPrefixList",
        {
            "maxEntries": 2,
            "entries": [{"cidr": "10.0.0.0/8", "description": "ours"}, {"cidr": "192.0.2.0/24"}],
        },
    ),
    "NetworkACL": Sample(
        lambda g: {
            "vpcID": g.vpc,
            "entries": [_rule(1, 80), _rule(2, 22)],
            "associations": [{"subnetID": g.subnets[0]}],
        },
        "CreateNetworkAcl",
        "DeleteNetworkAcl",
        lambda g: {"entries": [_rule(1, 443), _rule(3, 22)], "associations": [{"subnetID": g.subnets[1]}]},
    ),
    "TransitGateway": Sample(
        lambda g: {"description": "hub", "options": {"dnsSupport": "enable", "transitGatewayCIDRBlocks": []}},
        "CreateTransitGateway",
        "DeleteTransitGateway",
        {
            "description": "core",
            "options": {"dnsSupport": "disable", "transitGatewayCIDRBlocks": ["10.9.0.0/24"]},
        },
    ),
    "TransitGatewayVPCAttachment": Sample(
        lambda g: {"transitGatewayID": g.gateway, "vpcID": g.vpc, "subnetIDs": g.subnets[:2]},
        "CreateTransitGatewayVpcAttachment",
        "DeleteTransitGatewayVpcAttachment",
        lambda g: {"subnetIDs": g.subnets[2:], "options": {"ipv6Support": "enable"}},
    ),
    "VPCEndpoint": Sample(
        lambda g: {
            "vpcID": g.vpc,
            "serviceName": "com.amazonaws.us-west-2.sqs",
            "vpcEndpointType": "Interface",
            "subnetIDs": g.subnets[:1],
        },
        "CreateVpcEndpoint",
        "DeleteVpcEndpoints",
        lambda g: {"subnetIDs": g.subnets[1:], "policyDocument": policy("sqs:*", principal="*")},
    ),
    "VPCEndpointServiceConfiguration": Sample(
        lambda g: {"networkLoadBalancerARNs": [BALANCER], "privateDNSName": "web.example.com"},
        "CreateVpcEndpointServiceConfiguration",
        "DeleteVpcEndpointServiceConfigurations",
        {
            "privateDNSName": None,
            "allowedPrincipals": ["arn:aws:iam::111111111111:root"],
            "supportedRegions": ["eu-west-1"],
        },
    ),
    "VPCPeeringConnection": Sample(
        lambda g: {
            "vpcID": g.vpc,
            "peerVPCID": g.peer,
            "acceptRequest": True,
            "accepterPeeringConnectionOptions": {"allowDNSResolutionFromRemoteVPC": False},
        },
        "CreateVpcPeeringConnection",
        "DeleteVpcPeeringConnection",
        {"accepterPeeringConnectionOptions": {"allowDNSResolutionFromRemoteVPC": True}},
    ),
    "Queue": Sample(
        lambda g: {"queueName": g.name, "delaySeconds": "0", "policy": policy("sqs:*", principal="*")},
        "CreateQueue",
        "DeleteQueue",
        {"delaySeconds": "5"},
    ),
    "Role": Sample(
        lambda g: {
            "name": g.name,
            "path": "/apps/",
            "assumeRolePolicyDocument": TRUST,
            "inlinePolicies": {"read": policy("s3:Get*")},
        },
        "CreateRole",
        "DeleteRole",
        {"description": "web", "inlinePolicies": {"read": None, "list": policy("s3:List*")}},
        "name",
    ),
    "Policy": Sample(
        lambda g: {"name": g.name, "path": "/apps/", "policyDocument": policy("s3:Get*")},
        "CreatePolicy",
        "DeletePolicy",
        {"policyDocument": policy("s3:List*")},
        "arn",
    ),
    "Table": Sample(
        lambda g: KEYS | {"tableName": g.name, "billingMode": "PAY_PER_REQUEST", "tableClass": "STANDARD"},
        "CreateTable",
        "DeleteTable",
        {
            "tableClass": "STANDARD_INFREQUENT_ACCESS",
            "timeToLive": {"enabled": True, "attributeName": "until"},
        },
        "tableName",
    ),
    "DBSubnetGroup": Sample(
        lambda g: {"name": g.name.upper(), "description": "data", "subnetIDs": g.subnets[:2]},
        "CreateDBSubnetGroup",
        "DeleteDBSubnetGroup",
        lambda g: {"subnetIDs": g.subnets[1:]},
        "name",
    ),
    "DBInstance": Sample(
        _database,
        "CreateDBInstance",
        "DeleteDBInstance",
        {"dbInstanceClass": "db.t3.small", "port": 5433},
        "dbInstanceIdentifier",
    ),
}


def adoption_fields(kind, id):
    key = SAMPLES[kind].adoption_key
    return {key: id if key == "arn" else id.partition(":")[0]} if key else {IDS[kind]: id}


def tag_fields(kind, tags):
    pairs = [{"key": key, "value": value} for key, value in tags.items()]
    return {"Bucket": {"tagging": {"tagSet": pairs}}, "Queue": {"tags": tags}}.get(kind, {"tags": pairs})
