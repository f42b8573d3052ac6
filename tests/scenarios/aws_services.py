"""AWS, on the simulator: a small stack of each further service, applied and deleted at once."""

from pathlib import Path

from tenure.explorer import Apply, Change, Delete, Wait
from tenure.kube.files.manifests import dump_manifests, read_manifests
from tests.scenarios.aws import scenario

EXAMPLE = Path(__file__).parents[2] / "examples/aws-services.yaml"


def stack(kinds, edited, spec):
    bodies = [each.body for each in read_manifests([EXAMPLE]) if each.body["kind"] in kinds]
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
