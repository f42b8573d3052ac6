"""Directory buckets, which have a list, an ARN and tag operations of their own, and few configurations."""

from __future__ import annotations

from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.models.tags import from_pairs

CONFIGURATIONS = "encryption", "lifecycle"
FIELDS = "name", "create_bucket_configuration", "tagging", "policy", *CONFIGURATIONS
"""Of the spec. S3 refuses the others."""


def is_directory(name: str) -> bool:
    return name.endswith("--x-s3")


def arn(name: str, login: Login) -> str:
    return f"arn:{login.partition}:s3express:{login.region}:{login.account}:bucket/{name}"


async def listed(aws: Aws) -> list[Data]:
    """Those of this account in this region."""
    return await aws.all("ListDirectoryBuckets", "Buckets")


async def tags_of(aws: Aws, name: str) -> dict[str, str]:
    reply = await aws(
        "ListTagsForResource", "s3control", AccountId=aws.login.account, ResourceArn=arn(name, aws.login)
    )
    return from_pairs(reply.get("Tags", ()))
