"""AWS, on the simulator: a small stack of each further service, applied and deleted at once."""

from functools import partial
from pathlib import Path

from tenure.explorer import Apply, Change, Delete, Wait
from tenure.kube.files.manifests import dump_manifests, read_manifests
from tests.scenarios.aws import scenario
from tests.support.ack import bare

EXAMPLES = Path(__file__).parents[2] / "examples"


def stack(kinds, edited, spec, example="aws-services.yaml"):
    wanted = set(map(bare, kinds))
    bodies = [each.body for each in read_manifests([EXAMPLES / example]) if each.body["kind"] in wanted]
    for body in bodies:
        if body["kind"] == "Key" and "Secret" in wanted:  # A key that has been used waits for this.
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
    return scenario(steps, services=kinds)


ec2 = stack(
    ("VPC", "Subnet", "TransitGateway", "TransitGatewayVPCAttachment", "LaunchTemplate", "Instance"),
    ("LaunchTemplate", "worker"),
    {"data": {"instanceType": "t3.micro"}},
)
sqs = stack(("Queue",), ("Queue", "jobs"), {"visibilityTimeout": "90"})
iam = stack(("Policy", "Role"), ("Role", "worker"), {"description": "Takes jobs"})
dynamodb = stack(("Table",), ("Table", "results"), {"tableClass": "STANDARD_INFREQUENT_ACCESS"})
rds = stack(
    ("VPC", "Subnet", "DBSubnetGroup", "DBInstance"), ("DBInstance", "orders"), {"allocatedStorage": 40}
)

part = partial(stack, example="aws-application.yaml")
users = part(("User",), ("User", "deployer"), {"policies": []})
clusters = part(("DBClusterParameterGroup", "DBCluster"), ("DBCluster", "orders"), {"port": 5433})
sns = part(("Topic", "Subscription"), ("Topic", "orders"), {"displayName": "New orders"})
eks = part(
    ("Role", "PodIdentityAssociation"), ("PodIdentityAssociation", "web"), {"disableSessionTags": True}
)
kms = part(("Key", "Alias"), ("Key", "shop"), {"description": "Encrypts orders"})
route53 = part(("HostedZone", "HealthCheck", "RecordSet"), ("RecordSet", "www"), {"ttl": 300})
elbv2 = part(
    ("VPC", "Subnet", "LoadBalancer", "TargetGroup", "Listener"),
    ("TargetGroup", "shop"),
    {"healthCheckPath": "/"},
)
secretsmanager = part(("Key", "Secret"), ("Secret", "payments"), {"description": "For payments"})
ecr = part(("Repository",), ("Repository", "web"), {"imageScanningConfiguration": {"scanOnPush": True}})
cloudwatchlogs = part(("LogGroup",), ("LogGroup", "shop"), {"retentionDays": 90})
eventbridge = part(("EventBus", "eventbridge.Rule"), ("Rule", "orders"), {"state": "DISABLED"})
