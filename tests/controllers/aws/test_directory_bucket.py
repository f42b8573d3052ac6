"""Directory buckets."""

import pytest

from tenure.testing import eventually
from tests.support.ack import adopting
from tests.support.aws_samples import policy

pytestmark = pytest.mark.conformance

NAME = "files--usw2-az1--x-s3"
ZONE = {
    "location": {"type": "AvailabilityZone", "name": "usw2-az1"},
    "bucket": {"type": "Directory", "dataRedundancy": "SingleAvailabilityZone"},
}


def test_a_directory_bucket_is_made_once_changed_retained_adopted_and_deleted(ack, aws):
    aws.lose_reply("CreateBucket")
    ack.start()
    bucket = ack.make(
        "Bucket", {"name": NAME, "createBucketConfiguration": ZONE}, {"deletion-policy": "retain"}
    )
    assert bucket.is_quiet() and aws.writes == ["CreateBucket"]
    assert bucket.arn == f"arn:aws:s3express:us-west-2:123456789012:bucket/{NAME}"
    changes = {
        "tagging": {"tagSet": [{"key": "team", "value": "a"}]},
        "policy": policy("s3express:CreateSession", principal="*"),
        "lifecycle": {"rules": [{"id": "old", "status": "Enabled", "expiration": {"days": 7}}]},
    }
    bucket.edit(**changes)
    eventually(lambda: len(aws.writes) == 4)
    assert bucket.is_quiet()
    bucket.edit(versioning={"status": "Enabled"}).shows("Terminal", "a directory bucket cannot have it")
    bucket.delete().goes()

    bucket = ack.make("Bucket", None, adopting(name=NAME)).synced()
    assert (bucket.spec["tagging"], bucket.spec["policy"]) == (changes["tagging"], changes["policy"])
    assert aws.s3.list_buckets()["Buckets"] == []
    bucket.annotate({"deletion-policy": "delete"}).delete().goes()
    assert aws.s3.list_directory_buckets()["Buckets"] == []
