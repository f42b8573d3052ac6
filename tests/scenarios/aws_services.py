"""AWS, on the simulator: a small stack of each further service, applied and deleted at once."""

from functools import partial
from pathlib import Path

import yaml

from tenure.controllers.aws.models.catalog import api_version_of, selected
from tenure.explorer import Apply, Change, Delete, Wait
from tenure.kube.files.manifests import dump_manifests, read_manifests
from tests.scenarios.aws import scenario

EXAMPLES = Path(__file__).parents[2] / "examples"


# These need something that the examples lack. `$vpc` is somebody else's.
BESIDE = """
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: FlowLog
metadata: {name: theirs}
spec: {resourceID: $vpc, resourceType: VPC, trafficType: ALL, logDestinationType: s3,
       logDestination: "arn:aws:s3:::logs"}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: VPCPeeringConnection
metadata: {name: theirs}
spec: {vpcRef: {from: {name: app}}, peerVPCID: $vpc, acceptRequest: true}
---
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: VPCEndpointServiceConfiguration
metadata: {name: web}
spec:
  networkLoadBalancerARNs: ["arn:aws:elasticloadbalancing:us-west-2:123456789012:loadbalancer/net/web/1"]
"""


def stack(kinds, edited, spec, example="aws-services.yaml", **options):
    wanted = {(api_version_of(service), kind) for service, kind in selected(kinds)}
    bodies = [each.body for each in read_manifests([EXAMPLES / example])] + list(yaml.safe_load_all(BESIDE))
    bodies = [body for body in bodies if (body["apiVersion"], body["kind"]) in wanted]
    for body in bodies:
        if body["kind"] == "Key" and "Secret" in kinds:  # A key that has been used waits for this.
            body["metadata"]["annotations"] = {"services.k8s.aws/deletion-policy": "delete"}
    names = [(body["kind"], body["metadata"]["name"]) for body in bodies]
    steps = [
        Apply(dump_manifests(bodies)),
        *(Wait(*name) for name in names),
        Change(*edited, {"spec": spec}),
        Wait(*edited),
        *(Delete(*name, wait=False) for name in names),
        *(Wait(*name, None) for name in names),
    ]
    return scenario(steps, services=kinds, **options)


ec2 = stack(
    ("VPC", "Subnet", "TransitGateway", "TransitGatewayVPCAttachment", "LaunchTemplate", "Instance"),
    ("LaunchTemplate", "worker"),
    {"data": {"instanceType": "t3.micro"}},
)
ec2_settings = stack(
    ("VPC", "DHCPOptions", "NetworkACL", "ManagedPrefixList", "CapacityReservation", "FlowLog"),
    ("ManagedPrefixList", "offices"),
    {"entries": [{"cidr": "198.51.100.0/24"}]},
)
ec2_links = stack(
    (
        "VPC",
        "EgressOnlyInternetGateway",
        "VPCEndpoint",
        "VPCEndpointServiceConfiguration",
        "VPCPeeringConnection",
    ),
    ("VPCEndpointServiceConfiguration", "web"),
    {"allowedPrincipals": ["arn:aws:iam::111111111111:root"]},
)
sqs = stack(("Queue",), ("Queue", "jobs"), {"visibilityTimeout": "90"})
iam = stack(("Policy", "Role"), ("Role", "worker"), {"description": "Takes jobs"})
dynamodb = stack(("Table",), ("Table", "results"), {"tableClass": "STANDARD_INFREQUENT_ACCESS"})
rds = stack(
    ("VPC", "Subnet", "DBSubnetGroup", "DBInstance"), ("DBInstance", "orders"), {"allocatedStorage": 40}
)

part = partial(stack, example="aws-application.yaml")
users = part(
    ("User", "Group", "Role", "InstanceProfile", "OpenIDConnectProvider", "ServiceLinkedRole"),
    ("User", "deployer"),
    {"policies": []},
)
clusters = part(
    ("DBClusterParameterGroup", "DBCluster", "DBParameterGroup"), ("DBCluster", "orders"), {"port": 5433}
)
sns = part(("Topic", "Subscription"), ("Topic", "orders"), {"displayName": "New orders"})
eks = part(
    ("Role", "PodIdentityAssociation", "AccessEntry"),
    ("PodIdentityAssociation", "web"),
    {"disableSessionTags": True},
)
kms = part(("Key", "Alias", "Grant"), ("Key", "shop"), {"enableKeyRotation": False})
route53 = part(("HostedZone", "HealthCheck", "RecordSet"), ("RecordSet", "www"), {"ttl": 300})
elbv2 = part(
    ("VPC", "Subnet", "LoadBalancer", "TargetGroup", "Listener", "elbv2.Rule"),
    ("TargetGroup", "shop"),
    {"healthCheckPath": "/"},
)
# AWS reserves the name of a deleted secret for its recovery window, so a new object rightly waits.
secretsmanager = part(
    ("Key", "Secret"), ("Secret", "payments"), {"description": "For payments"}, without=["name-reused"]
)
ecr = part(("Repository",), ("Repository", "web"), {"imageScanningConfiguration": {"scanOnPush": True}})
cloudwatchlogs = part(("LogGroup",), ("LogGroup", "shop"), {"retentionDays": 90})
eventbridge = part(("EventBus", "eventbridge.Rule"), ("Rule", "orders"), {"state": "DISABLED"})
