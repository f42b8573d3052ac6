"""The IAM policies that `tenure run aws` needs, from the operations that its source names.

`python -m tests.support.aws_policy` writes them into deploy/aws-policies.
"""

import ast
import functools
import json
import re
from pathlib import Path

import botocore.session

from tenure.controllers import aws
from tenure.controllers.aws.models.catalog import DEFAULT, KINDS, sdk_name
from tenure.controllers.aws.services.s3.configurations import CONFIGURATIONS, Single
from tenure.controllers.aws.target import drivers_of

FOLDER = Path(__file__).parents[2] / "deploy/aws-policies"

NETWORKS = "networks"
"""The EC2 kinds that are served by default."""
# No request to the service itself has these names.
_IMPLIED = {
    "dynamodb": ["dynamodb:CreateTableReplica", "dynamodb:DeleteTableReplica"],
    "iam": ["ec2:DescribeInstances"],
    "rds": ["rds:CreateDBSnapshot", "rds:CreateDBClusterSnapshot"],
}
_CONDITIONS = {"Count": {"Condition": {"StringEquals": {"dynamodb:Select": "COUNT"}}}}

_OF_DIRECTORIES = """ListAllMyDirectoryBuckets CreateBucket DeleteBucket ListTagsForResource
TagResource UntagResource
GetBucketPolicy PutBucketPolicy DeleteBucketPolicy GetEncryptionConfiguration PutEncryptionConfiguration
GetLifecycleConfiguration PutLifecycleConfiguration"""

# S3's actions, where they are not named like the operation. A pattern for each, and its replacement.
_S3_ACTIONS = {
    "ListBuckets": "ListAllMyBuckets",
    "ListDirectoryBuckets": "ListAllMyBuckets",
    r"ListBucket(\w+Configuration)s": r"Get\1",
    r"DeleteBucket(\w+Configuration)": r"Put\1",
    r"(Get|Put)Bucket((?!Notification)\w+Configuration)": r"\1\2",
    r"(Get|Put)Bucket(Encryption|Replication)": r"\1\2Configuration",
    r"DeleteBucket(Lifecycle|Replication)": r"Put\1Configuration",
    r"(Get|Put)BucketCors": r"\1BucketCORS",
    "DeleteBucketCors": "PutBucketCORS",
    r"(Get|Put)BucketNotificationConfiguration": r"\1BucketNotification",
    r"(Get|Put)(ObjectLockConfiguration|PublicAccessBlock)": r"\1Bucket\2",
}


@functools.cache
def operations():
    """By service. STS is left out: GetCallerIdentity needs no permission, and users name their roles."""
    source = Path(aws.__file__).parent / "services"
    found = {}
    files = {service: list((source / service).glob("*.py")) for service in KINDS}
    optional = {place.partition(":")[0] for kind, place in KINDS["ec2"].items() if kind not in DEFAULT}
    files[NETWORKS] = [path for path in files["ec2"] if path.stem not in optional]
    for service, paths in files.items():
        models = {"s3": ["s3", "s3control"], NETWORKS: ["ec2"]}.get(service, [sdk_name(service)])
        known = {name for model in models for name in service_model(model).operation_names}
        trees = [ast.parse(path.read_text()) for path in paths]
        texts = {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)}
        found[service] = known & texts
    found["iam"] |= {name for each in drivers_of(["iam"]) for name in getattr(each, "policy_calls", ())}
    for each in CONFIGURATIONS.values():
        forms = (
            ("Get{}", "Put{}")
            if isinstance(each, Single)
            else ("ListBucket{}s", "PutBucket{}", "DeleteBucket{}")
        )
        found["s3"] |= {form.format(each.name) for form in forms}
    return (
        found
        | {sdk_name(name): found[name] for name in KINDS}
        | {"resourcegroupstaggingapi": {"GetResources"}}
    )


@functools.cache
def service_model(service):
    return botocore.session.get_session().get_service_model(service)


def action(service, operation):
    renamed = (
        match.expand(name)
        for pattern, name in _S3_ACTIONS.items()
        if service == "s3" and (match := re.fullmatch(pattern, operation))
    )
    prefix = {NETWORKS: "ec2", "elbv2": "elasticloadbalancing"}.get(service, sdk_name(service))
    return f"{prefix}:{next(renamed, operation)}"


def policy(service):
    actions = {action(service, name) for name in operations()[service]} | set(_IMPLIED.get(service, ()))
    if service in KINDS and any(getattr(each, "indexed_as", "") for each in drivers_of([service])):
        actions.add("tag:GetResources")
    reads = {name for name in actions if name.partition(":")[2].startswith(("Describe", "Get", "List"))}
    statements = {"Read": (reads, "*"), "Change": (actions - reads, "*")}
    if service == "dynamodb":
        count = {"dynamodb:Scan"}
        statements |= {"Change": (actions - reads - count, "*"), "Count": (count, "*")}
    if service == "s3":
        listing = {"s3:ListAllMyBuckets"}
        statements = {
            "List": (listing, "*"),
            "Read": (reads - listing, "arn:aws:s3:::*"),
            "Change": (actions - reads, "arn:aws:s3:::*"),
            "Directories": ({f"s3express:{name}" for name in _OF_DIRECTORIES.split()}, "*"),
        }
    return {
        "Version": "2012-10-17",
        "Statement": [
            {
                "Sid": name,
                "Effect": "Allow",
                "Resource": resource,
                **_CONDITIONS.get(name, {}),
                "Action": sorted(actions),
            }
            for name, (actions, resource) in statements.items()
        ],
    }


def policies():
    """By the name of their file."""
    return {f"{name}.json": policy(name) for name in (NETWORKS, *KINDS)}


if __name__ == "__main__":
    for name, document in policies().items():
        (FOLDER / name).write_text(json.dumps(document, indent=2) + "\n")
