"""The IAM policy that `tenure run aws` needs, from the operations that its source names.

`python -m tests.support.aws_policy` writes it into docs/aws-permissions.md.
"""

import ast
import functools
import json
import re
from pathlib import Path

import botocore.session

from tenure.controllers import aws
from tenure.controllers.aws.s3.configurations import CONFIGURATIONS, Single

PAGE = Path(__file__).parents[2] / "docs/aws-permissions.md"
BLOCK = re.compile(r"(?<=```json\n).*?(?=```)", re.DOTALL)

# S3's actions, where they are not named like the operation. A pattern for each, and its replacement.
_S3_ACTIONS = {
    "ListBuckets": "ListAllMyBuckets",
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
    source = Path(aws.__file__).parent
    found = {}
    for service, models in (("ec2", ["ec2"]), ("s3", ["s3", "s3control"])):
        known = {name for model in models for name in service_model(model).operation_names}
        trees = [ast.parse(path.read_text()) for path in (source / service).glob("*.py")]
        texts = {node.value for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant)}
        found[service] = known & texts
    for each in CONFIGURATIONS.values():
        forms = (
            ("Get{}", "Put{}")
            if isinstance(each, Single)
            else ("ListBucket{}s", "PutBucket{}", "DeleteBucket{}")
        )
        found["s3"] |= {form.format(each.name) for form in forms}
    return found


def service_model(service):
    return botocore.session.get_session().get_service_model(service)


def action(service, operation):
    renamed = (
        match.expand(name)
        for pattern, name in _S3_ACTIONS.items()
        if service == "s3" and (match := re.fullmatch(pattern, operation))
    )
    return f"{service}:{next(renamed, operation)}"


def policy():
    ec2, s3 = ({action(service, name) for name in operations()[service]} for service in ("ec2", "s3"))
    reads = {name for name in ec2 | s3 if name.partition(":")[2].startswith(("Describe", "Get", "List"))}
    listing = {"s3:ListAllMyBuckets"}
    statements = {
        "ReadNetworks": (ec2 & reads, "*"),
        "ChangeNetworks": (ec2 - reads, "*"),
        "ListBuckets": (listing, "*"),
        "ReadBuckets": (s3 & reads - listing, "arn:aws:s3:::*"),
        "ChangeBuckets": (s3 - reads, "arn:aws:s3:::*"),
    }
    return {
        "Version": "2012-10-17",
        "Statement": [
            {"Sid": name, "Effect": "Allow", "Resource": resource, "Action": sorted(actions)}
            for name, (actions, resource) in statements.items()
        ],
    }


if __name__ == "__main__":
    PAGE.write_text(BLOCK.sub(json.dumps(policy(), indent=2) + "\n", PAGE.read_text()))
