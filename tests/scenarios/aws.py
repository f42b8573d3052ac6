"""AWS, on the simulator: a bucket and an adoption."""

import contextlib
import dataclasses
import functools
import json

from tenure import Setup
from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.target import build, simulated
from tenure.explorer import (
    Apply,
    Change,
    Controllers,
    LastEdit,
    Scenario,
    Wait,
)
from tenure.explorer.aws import empty_account, provider_of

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
    services.k8s.aws/deletion-policy: delete
    services.k8s.aws/adoption-policy: adopt
    services.k8s.aws/adoption-fields: '{"vpcID": "$vpc"}'
"""
RETAIN = {"metadata": {"annotations": {"services.k8s.aws/deletion-policy": "retain"}}}
SIMULATED = Setup(Options, lambda options: build(simulated(options, options.aws_endpoint_url)))


@contextlib.contextmanager
def account(namespace, *, adopting):
    with empty_account() as aws:
        old = aws.ask("make-vpc")
        yield dataclasses.replace(provider_of(aws), adopted=[old] if adopting else [], variables={"vpc": old})


def asking_for(**fields):
    """The worst case: the second object has a person's permission to delete what it adopts."""
    notes = {"adoption-policy": "adopt", "adoption-fields": json.dumps(fields), "deletion-policy": "delete"}
    return {"metadata": {"annotations": {f"services.k8s.aws/{key}": text for key, text in notes.items()}}}


def by_its_spec(obj):
    notes = {"adoption-policy": "adopt-or-create", "deletion-policy": "delete"}
    return {"metadata": {"annotations": {f"services.k8s.aws/{key}": text for key, text in notes.items()}}}


NAMED = """User Group InstanceProfile OpenIDConnectProvider ServiceLinkedRole DBCluster DBParameterGroup
DBClusterParameterGroup Topic Subscription PodIdentityAssociation AccessEntry Alias RecordSet LoadBalancer
Listener Rule TargetGroup Secret Repository LogGroup EventBus"""
SECOND_ADOPTERS = dict.fromkeys(NAMED.split(), by_its_spec) | {
    "Key": lambda key: asking_for(keyID=key["status"]["keyID"]),
    "HostedZone": lambda zone: asking_for(id=zone["status"]["id"]),
    "HealthCheck": lambda check: asking_for(id=check["status"]["id"]),
    "Bucket": lambda bucket: asking_for(name=bucket["spec"]["name"]),
    "VPC": lambda vpc: asking_for(vpcID=vpc["status"]["vpcID"]),
}


def scenario(steps, *, adopting=False, services=(), **options):
    subject = Controllers(
        SIMULATED,
        services=services,
        aws_endpoint_url="$provider",
        allow_unsafe_aws_endpoint_urls=True,
        aws_settle_seconds=60,
    )
    return Scenario(
        subject=subject,
        provider=functools.partial(account, adopting=adopting),
        steps=steps,
        adoption=SECOND_ADOPTERS,
        patience=20,
        **options,
    )


def versioning_is_as_asked(state):
    if (obj := state.objects.get(("Bucket", "files"))) and "deletionTimestamp" not in obj["metadata"]:
        # S3 shows no status for a bucket that never had versions.
        actual = (
            state.resources.get(obj["spec"]["name"], {"versioning": "no bucket"})["versioning"] or "Suspended"
        )
        assert actual == obj["spec"]["versioning"]["status"], actual


bucket = scenario(
    [
        Apply(BUCKET),
        Wait("Bucket", "files"),
        Change("Bucket", "files", {"spec": {"versioning": {"status": "Suspended"}}}),
        Wait("Bucket", "files"),
        LastEdit("Bucket", "files", RETAIN, retains=1),
    ],
    without=["cloned"],
    invariants=[versioning_is_as_asked],
)
# The annotation lets the object delete the VPC that it adopted, so a new object would have nothing to adopt.
adoption = scenario(
    [Apply(ADOPTION), Wait("VPC", "old"), LastEdit("VPC", "old", RETAIN, retains=1)],
    adopting=True,
    without=["name-reused"],
)
