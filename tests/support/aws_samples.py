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
UNTAGGED = {"Group", "ServiceLinkedRole", "Subscription", "Alias", "Grant", "RecordSet"}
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
    def roles(self):
        make = functools.partial(self.aws.client("iam").create_role, AssumeRolePolicyDocument=TRUST)
        return [make(RoleName=f"{self.name}-{n}")["Role"]["Arn"] for n in range(2)]

    @functools.cached_property
    def keys(self):
        return [self.aws.client("kms").create_key()["KeyMetadata"]["KeyId"] for _ in range(2)]

    @functools.cached_property
    def topic(self):
        return self.aws.client("sns").create_topic(Name=f"{self.name}-topic")["TopicArn"]

    @functools.cached_property
    def zone(self):
        made = self.aws.client("route53").create_hosted_zone(Name="example.org", CallerReference=self.name)
        return made["HostedZone"]["Id"]

    @functools.cached_property
    def balancer(self):
        made = self.aws.client("elbv2").create_load_balancer(Name=f"{self.name}-lb", Subnets=self.subnets[:2])
        return made["LoadBalancers"][0]["LoadBalancerArn"]

    @functools.cached_property
    def listener(self):
        action = {
            "Type": "fixed-response",
            "FixedResponseConfig": {"StatusCode": "404", "ContentType": "text/plain"},
        }
        made = self.aws.client("elbv2").create_listener(
            LoadBalancerArn=self.balancer, Port=8080, Protocol="HTTP", DefaultActions=[action]
        )
        return made["Listeners"][0]["ListenerArn"]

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
    adoption_key: str | Callable = ""
    """By default the ID's field in the status. A function gives all fields, from the ID and the spec."""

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


INFRASTRUCTURE = {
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


def _answer(status):
    return [
        {"type": "fixed-response", "fixedResponseConfig": {"statusCode": status, "contentType": "text/plain"}}
    ]


def _parameters(kind, family):
    return Sample(
        lambda g: {
            "name": g.name,
            "family": family,
            "description": "tuned",
            "parameterOverrides": {"max_connections": "200", "timezone": "UTC"},
        },
        f"Create{kind}",
        f"Delete{kind}",
        {"parameterOverrides": {"max_connections": None, "work_mem": "8192"}},
        "name",
    )


def _principal(kind):
    return Sample(
        lambda g: {"name": g.name, "path": "/apps/", "inlinePolicies": {"read": policy("s3:Get*")}},
        f"Create{kind}",
        f"Delete{kind}",
        {"inlinePolicies": {"read": None, "list": policy("s3:List*")}},
        "name",
    )


def _viewing(namespace):
    arn = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy"
    return [{"policyARN": arn, "accessScope": {"type": "namespace", "namespaces": [namespace]}}]


def _from_spec(*keys):
    return lambda id, spec: {key: spec[key] for key in keys}


QUEUE = "arn:aws:sqs:us-west-2:123456789012:jobs"
APPLICATION = {
    "User": _principal("User"),
    "Group": _principal("Group"),
    "InstanceProfile": Sample(
        lambda g: {"name": g.name, "role": g.roles[0].rpartition("/")[2]},
        "CreateInstanceProfile",
        "DeleteInstanceProfile",
        lambda g: {"role": g.roles[1].rpartition("/")[2]},
        "name",
    ),
    "OpenIDConnectProvider": Sample(
        lambda g: {"url": f"https://{g.name}.example.com", "clientIDs": ["a"], "thumbprints": ["a" * 40]},
        "CreateOpenIDConnectProvider",
        "DeleteOpenIDConnectProvider",
        {"clientIDs": ["b"], "thumbprints": ["b" * 40]},
        "arn",
    ),
    "ServiceLinkedRole": Sample(
        lambda g: {"awsServiceName": "autoscaling.amazonaws.com", "customSuffix": g.name, "description": "a"},
        "CreateServiceLinkedRole",
        "DeleteServiceLinkedRole",
        {"description": "b"},
        "roleName",
    ),
    "DBCluster": Sample(
        lambda g: {
            "dbClusterIdentifier": g.name,
            "engine": "aurora-postgresql",
            "masterUsername": "root",
            "manageMasterUserPassword": True,
            "port": 5432,
        },
        "CreateDBCluster",
        "DeleteDBCluster",
        {"port": 5433},
        "dbClusterIdentifier",
    ),
    "DBParameterGroup": _parameters("DBParameterGroup", "postgres16"),
    "DBClusterParameterGroup": _parameters("DBClusterParameterGroup", "aurora-postgresql16"),
    "Topic": Sample(
        lambda g: {"name": g.name, "displayName": "a"},
        "CreateTopic",
        "DeleteTopic",
        {"displayName": "b"},
        "arn",
    ),
    "Subscription": Sample(
        lambda g: {"topicARN": g.topic, "protocol": "sqs", "endpoint": QUEUE, "rawMessageDelivery": "false"},
        "Subscribe",
        "Unsubscribe",
        {"rawMessageDelivery": "true", "filterPolicy": '{"kind": ["order"]}'},
        "arn",
    ),
    "PodIdentityAssociation": Sample(
        lambda g: {
            "clusterName": "main",
            "namespace": "shop",
            "serviceAccount": g.name,
            "roleARN": g.roles[0],
        },
        "CreatePodIdentityAssociation",
        "DeletePodIdentityAssociation",
        lambda g: {"targetRoleARN": g.roles[1]},
        lambda id, spec: {"clusterName": "main", "associationID": id.rpartition("/")[2]},
    ),
    "AccessEntry": Sample(
        lambda g: {"clusterName": "main", "principalARN": g.roles[0], "accessPolicies": _viewing("a")},
        "CreateAccessEntry",
        "DeleteAccessEntry",
        {"kubernetesGroups": ["viewers"], "accessPolicies": _viewing("b")},
        _from_spec("clusterName", "principalARN"),
    ),
    "Key": Sample(
        lambda g: {
            "description": g.name,
            "enableKeyRotation": True,
            "policy": policy("kms:*", principal="*"),
        },
        "CreateKey",
        "ScheduleKeyDeletion",
        {"policy": policy("kms:*", principal={"AWS": "123456789012"})},
        "keyID",
    ),
    "Alias": Sample(
        lambda g: {"name": g.name, "targetKeyID": g.keys[0]},
        "CreateAlias",
        "DeleteAlias",
        lambda g: {"targetKeyID": g.keys[1]},
        _from_spec("name"),
    ),
    "Grant": Sample(
        lambda g: {"keyID": g.keys[0], "granteePrincipal": g.roles[0], "operations": ["Decrypt"]},
        "CreateGrant",
        "RevokeGrant",
        None,
        lambda id, spec: {"grantID": id, "keyID": spec["keyID"]},
    ),
    "HostedZone": Sample(
        lambda g: {"name": "Example.com", "hostedZoneConfig": {"comment": "a"}},
        "CreateHostedZone",
        "DeleteHostedZone",
        {"hostedZoneConfig": {"comment": "b"}},
        "id",
    ),
    "RecordSet": Sample(
        lambda g: {
            "hostedZoneID": g.zone,
            "name": "www",
            "recordType": "A",
            "ttl": 60,
            "resourceRecords": [{"value": "192.0.2.2"}, {"value": "192.0.2.1"}],
        },
        "ChangeResourceRecordSets",
        "ChangeResourceRecordSets",
        {"ttl": 300},
        _from_spec("hostedZoneID", "name", "recordType"),
    ),
    "HealthCheck": Sample(
        lambda g: {"healthCheckConfig": {"type": "HTTP", "ipAddress": "192.0.2.1", "port": 80}},
        "CreateHealthCheck",
        "DeleteHealthCheck",
        {"healthCheckConfig": {"port": 81}},
        "id",
    ),
    "LoadBalancer": Sample(
        lambda g: {
            "name": g.name,
            "subnets": g.subnets[:2],
            "attributes": [{"key": "idle_timeout.timeout_seconds", "value": "30"}],
        },
        "CreateLoadBalancer",
        "DeleteLoadBalancer",
        {"attributes": [{"key": "idle_timeout.timeout_seconds", "value": "90"}]},
        _from_spec("name"),
    ),
    "Listener": Sample(
        lambda g: {
            "loadBalancerARN": g.balancer,
            "port": 80,
            "protocol": "HTTP",
            "defaultActions": _answer("404"),
        },
        "CreateListener",
        "DeleteListener",
        {"defaultActions": _answer("503")},
        "arn",
    ),
    "elbv2.Rule": Sample(
        lambda g: {
            "listenerARN": g.listener,
            "priority": 1,
            "actions": _answer("200"),
            "conditions": [{"field": "path-pattern", "pathPatternConfig": {"values": ["/a"]}}],
        },
        "CreateRule",
        "DeleteRule",
        {"priority": 2, "actions": _answer("201")},
        "arn",
    ),
    "TargetGroup": Sample(
        lambda g: {
            "name": g.name,
            "vpcID": g.vpc,
            "protocol": "HTTP",
            "port": 80,
            "targetType": "ip",
            "healthCheckPath": "/a",
            "targets": [{"id": "10.0.0.1"}],
        },
        "CreateTargetGroup",
        "DeleteTargetGroup",
        {"healthCheckPath": "/b", "targets": [{"id": "10.0.0.2"}]},
        _from_spec("name"),
    ),
    "Secret": Sample(
        lambda g: {"name": f"shop/{g.name}", "description": "a"},
        "CreateSecret",
        "DeleteSecret",
        {"description": "b"},
        _from_spec("name"),
    ),
    "Repository": Sample(
        lambda g: {"name": f"shop/{g.name}", "imageScanningConfiguration": {"scanOnPush": False}},
        "CreateRepository",
        "DeleteRepository",
        {
            "imageScanningConfiguration": {"scanOnPush": True},
            "policy": policy("ecr:BatchGetImage", principal="*"),
        },
        _from_spec("name"),
    ),
    "LogGroup": Sample(
        lambda g: {"name": f"/shop/{g.name}", "retentionDays": 7},
        "CreateLogGroup",
        "DeleteLogGroup",
        {"retentionDays": 30},
        _from_spec("name"),
    ),
    "EventBus": Sample(
        lambda g: {"name": f"{g.name}-bus"}, "CreateEventBus", "DeleteEventBus", None, _from_spec("name")
    ),
    "eventbridge.Rule": Sample(
        lambda g: {
            "name": g.name,
            "scheduleExpression": "rate(5 minutes)",
            "targets": [{"id": "a", "arn": QUEUE}],
        },
        "PutRule",
        "DeleteRule",
        {"scheduleExpression": "rate(9 minutes)", "targets": [{"id": "b", "arn": QUEUE}]},
        _from_spec("name"),
    ),
}
SAMPLES = INFRASTRUCTURE | APPLICATION
"""The conformance tests take the two halves apart, so that each can run on a worker of its own."""


def adoption_fields(kind, id, spec=None):
    key = SAMPLES[kind].adoption_key
    if callable(key):
        return key(id, spec)
    return {key: id if key == "arn" else id.partition(":")[0]} if key else {IDS[kind]: id}


def tag_fields(kind, tags):
    pairs = [{"key": key, "value": value} for key, value in tags.items()]
    forms = dict.fromkeys(("Queue", "LogGroup", "AccessEntry", "PodIdentityAssociation"), tags)
    forms["Key"] = [{"tagKey": key, "tagValue": value} for key, value in tags.items()]
    if kind in UNTAGGED:
        return {}
    return {"tagging": {"tagSet": pairs}} if kind == "Bucket" else {"tags": forms.get(kind, pairs)}
