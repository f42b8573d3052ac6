"""AWS, on the simulator: a bucket, an adoption, and a whole network applied and deleted at once."""

import atexit
import contextlib
import functools
from pathlib import Path

from tenure import Setup
from tenure.controllers.aws.options import Options
from tenure.controllers.aws.target import build, simulated
from tenure.explorer import Apply, Change, Controllers, Delete, Provider, Scenario, Wait
from tenure.kube.manifests import read_manifests
from tests.support.aws import SimulatedAws

NETWORK = Path(__file__).parents[2] / "examples/aws/network.yaml"
BUCKET = """
apiVersion: s3.services.k8s.aws/v1alpha1
kind: Bucket
metadata: {name: files}
spec: {name: $namespace, versioning: {status: Enabled}}
"""
ADOPTION = """
apiVersion: ec2.services.k8s.aws/v1alpha1
kind: VPC
metadata:
  name: old
  annotations:
    services.k8s.aws/adoption-policy: adopt
    services.k8s.aws/adoption-fields: '{"vpcID": "$vpc"}'
"""
SIMULATED = Setup(Options, lambda options: build(simulated(options, options.aws_endpoint_url)))


@functools.cache
def simulator():
    stack = contextlib.ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(SimulatedAws())


@contextlib.contextmanager
def account(namespace, *, adopting=False):
    """moto has one state for the process, so a plan's share is what bears its namespace's name."""
    aws = simulator()
    tags = [{"ResourceType": "vpc", "Tags": [{"Key": "plan", "Value": namespace}]}]
    stranger, old = (
        aws.ec2.create_vpc(CidrBlock="10.0.0.0/16", TagSpecifications=tags)["Vpc"]["VpcId"] for _ in range(2)
    )

    def resources():
        return {id: tags for id, tags in aws.inventory().items() if namespace in (id, *tags.values())}

    yield Provider(
        url=aws.url, resources=resources, adopted=[old] if adopting else [], variables={"vpc": old}
    )
    for id in {stranger, old} & resources().keys():
        aws.ec2.delete_vpc(VpcId=id)


def scenario(steps, *, adopting=False, **options):
    subject = Controllers(
        SIMULATED,
        aws_endpoint_url="$provider",
        allow_unsafe_aws_endpoint_urls=True,
        aws_settle_seconds=60,
    )
    return Scenario(
        subject=subject,
        provider=functools.partial(account, adopting=adopting),
        steps=steps,
        patience=20,
        **options,
    )


NAMES = [(document.body["kind"], document.body["metadata"]["name"]) for document in read_manifests([NETWORK])]

bucket = scenario(
    [
        Apply(BUCKET),
        Wait("Bucket", "files"),
        Change("Bucket", "files", {"spec": {"versioning": {"status": "Suspended"}}}),
        Wait("Bucket", "files"),
    ]
)
# Deleting the object deletes the VPC, so a namesake would have nothing to adopt.
adoption = scenario([Apply(ADOPTION), Wait("VPC", "old")], adopting=True, without=["name-reused"])
network = scenario(
    [
        Apply(NETWORK),
        *(Wait(*name) for name in NAMES),
        *(Delete(*name, wait=False) for name in NAMES),
        *(Wait(*name, None) for name in NAMES),
    ]
)
