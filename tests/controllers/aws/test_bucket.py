import asyncio
import json

import pytest

from tenure import from_json
from tenure.controllers.aws.services.s3.configurations import CONFIGURATIONS
from tenure.controllers.aws.services.s3.generated import Lifecycle
from tenure.testing import eventually
from tests.support.ack import adopting

POLICY = {
    "Version": "2012-10-17",
    "Statement": [
        {"Effect": "Deny", "Principal": "*", "Action": ["s3:PutBucketAcl"], "Resource": "arn:aws:s3:::files"}
    ],
}
ELSEWHERE = {"bucket": "arn:aws:s3:::copies"}
EVERYTHING = {
    "accelerate": {"status": "Enabled"},
    "analytics": [{"id": "a", "storageClassAnalysis": {}}],
    "cors": {"corsRules": [{"allowedMethods": ["GET"], "allowedOrigins": ["*"], "maxAgeSeconds": 60}]},
    "encryption": {
        "rules": [
            {"applyServerSideEncryptionByDefault": {"sseAlgorithm": "aws:kms"}, "bucketKeyEnabled": True}
        ]
    },
    "intelligentTiering": [
        {"id": "t", "status": "Enabled", "tierings": [{"accessTier": "ARCHIVE_ACCESS", "days": 90}]}
    ],
    "inventory": [
        {
            "id": "i",
            "isEnabled": True,
            "includedObjectVersions": "All",
            "schedule": {"frequency": "Daily"},
            "destination": {"s3BucketDestination": ELSEWHERE | {"format": "CSV"}},
        }
    ],
    "lifecycle": {
        "rules": [{"id": "old", "status": "Enabled", "filter": {"prefix": "a/"}, "expiration": {"days": 7}}]
    },
    "logging": {"loggingEnabled": {"targetBucket": "copies", "targetPrefix": "logs/"}},
    "metrics": [{"id": "m", "filter": {"prefix": "a/"}}, {"id": "n"}],
    "notification": {
        "lambdaFunctionConfigurations": [
            {
                "id": "f",
                "lambdaFunctionARN": "arn:aws:lambda:us-west-2:123456789012:function:f",
                "events": ["s3:ObjectCreated:*"],
            }
        ]
    },
    "ownershipControls": {"rules": [{"objectOwnership": "ObjectWriter"}]},
    "acl": "public-read",
    "policy": json.dumps(POLICY),
    "publicAccessBlock": {
        "blockPublicACLs": False,
        "blockPublicPolicy": False,
        "ignorePublicACLs": True,
        "restrictPublicBuckets": False,
    },
    "replication": {
        "role": "arn:aws:iam::123456789012:role/copy",
        "rules": [{"id": "r", "status": "Enabled", "prefix": "", "destination": ELSEWHERE}],
    },
    "requestPayment": {"payer": "Requester"},
    "tagging": {"tagSet": [{"key": "team", "value": "a"}]},
    "versioning": {"status": "Enabled"},
    "website": {"indexDocument": {"suffix": "index.html"}},
}
LEFT_ALONE = {"abac", "encryption", "ownershipControls", "publicAccessBlock"}


def in_order(writes, *operations):
    return [operation for operation in writes if operation in operations] == list(operations)


def test_every_configuration_is_set_in_order_left_alone_when_right_and_removed_when_left_out(ack, aws):
    aws.s3.create_bucket(Bucket="copies", CreateBucketConfiguration={"LocationConstraint": "us-west-2"})
    aws.s3.put_bucket_acl(Bucket="copies", ACL="log-delivery-write")
    ack.start()
    bucket = ack.make("Bucket", {"name": "files", **EVERYTHING})
    assert bucket.is_quiet()
    assert in_order(
        aws.writes, "PutPublicAccessBlock", "PutBucketOwnershipControls", "PutBucketAcl", "PutBucketPolicy"
    )
    assert in_order(aws.writes, "PutBucketVersioning", "PutBucketReplication")

    def as_aws_has_it(name):
        return (
            ack.make("Bucket", None, adopting(name="files") | {"read-only": "true"}, name=name).synced().spec
        )

    seen = as_aws_has_it("before")
    assert seen.pop("replication")["rules"][0]["destination"] == ELSEWHERE
    expected = {key: value for key, value in EVERYTHING.items() if key != "replication"}
    assert seen == {"name": "files", "abac": {"status": "Disabled"}, **expected}

    del aws.calls[:]
    assert bucket.edit(**dict.fromkeys(EVERYTHING)).again().is_quiet()
    assert in_order(aws.writes, "DeleteBucketReplication", "PutBucketVersioning")
    assert set(as_aws_has_it("after")) == {"name", "tagging", *LEFT_ALONE}


def test_a_plain_bucket_takes_one_request_and_keeps_what_aws_gave_it(ack, aws):
    for name in ("file", "files-1", "files-2"):
        aws.client("s3", "us-east-1").create_bucket(Bucket=name)
    aws.simulator.s3.page_size = 1
    ack.start()
    bucket = ack.make("Bucket", {"name": "files"})
    assert bucket.is_quiet()
    assert aws.writes == ["CreateBucket"]
    assert set(bucket.spec) == {"name", *LEFT_ALONE}
    assert {call.parameters["prefix"] for call in aws.sent("ListBuckets")} == {"files"}
    assert any("continuation-token" in call.parameters for call in aws.sent("ListBuckets"))
    assert bucket.conditions.keys() == {"LateInitialized", "ResourceSynced", "Ready"}


def test_tags_keep_the_marker_with_abac_too(ack, aws):
    ack.start()
    bucket = ack.make("Bucket", {"name": "files"}).synced()
    tags = aws.inventory()["files"]
    for abac, key in (("Enabled", "a"), ("Enabled", "b"), ("Disabled", "c")):
        bucket.edit(abac={"status": abac}, tagging={"tagSet": [{"key": key, "value": "1"}]}).again()
        assert aws.inventory()["files"] == tags | {key: "1"}
    assert "TagResource" in aws.writes


def test_object_lock_comes_last_keeps_versioning_and_cannot_be_turned_off(ack, aws):
    ack.start()
    lock = {"rule": {"defaultRetention": {"mode": "GOVERNANCE", "days": 1}}}
    spec = {"name": "files", "objectLockEnabledForBucket": True, "objectLockConfiguration": lock}
    bucket = ack.make("Bucket", spec | {"requestPayment": {"payer": "Requester"}})
    assert bucket.is_quiet()
    assert aws.writes[-1] == "PutObjectLockConfiguration"
    assert aws.s3.get_bucket_versioning(Bucket="files")["Status"] == "Enabled"
    bucket.edit(objectLockEnabledForBucket=False).shows(
        "Terminal", "objectLockEnabledForBucket cannot be changed"
    )


def test_a_field_for_the_create_may_be_left_out_later_but_not_changed(ack, aws):
    ack.start()
    bucket = ack.make("Bucket", {"name": "files", "objectOwnership": "BucketOwnerPreferred"})
    assert bucket.is_quiet()
    assert bucket.edit(objectOwnership=None, versioning={"status": "Enabled"}).is_quiet()
    assert aws.s3.get_bucket_versioning(Bucket="files")["Status"] == "Enabled"
    bucket.edit(objectOwnership="ObjectWriter").shows("Terminal", "from 'BucketOwnerPreferred'")


def test_a_configuration_that_cannot_be_read_stops_changes_but_not_deletion(ack, aws):
    aws.fail("GetBucketCors", "AccessDenied", 403)
    ack.start()
    bucket = ack.make("Bucket", {"name": "files", "versioning": {"status": "Enabled"}})
    bucket.shows("Recoverable", "GetBucketCors: AccessDenied")
    assert bucket.status["ackResourceMetadata"]["arn"] == "arn:aws:s3:::files"
    bucket.delete().goes()
    assert aws.writes == ["CreateBucket", "DeleteBucket"]


def test_what_cannot_work_is_refused_before_any_request(ack, aws):
    ack.start()
    cases = [
        ({"name": "files--usw2-az1--x-s3", "acl": "private"}, "a directory bucket cannot have it"),
        ({"policy": "{"}, "spec.policy: it is not a JSON object"),
        ({"acl": "open"}, "spec.acl: it must be one of"),
        ({"grantReadACP": "emailAddress=a@example.com"}, "spec.grantReadACP"),
        ({"metrics": [{}]}, "spec.metrics: each entry needs an id"),
        ({"tagging": {"tagSet": [{"key": "tenure.dev/marker", "value": "x"}]}}, "is reserved"),
        (
            {"createBucketConfiguration": {"locationConstraint": "eu-west-1"}},
            "the object's region is us-west-2",
        ),
        ({"name": "a/../b"}, "Invalid bucket name"),
    ]
    for n, (spec, complaint) in enumerate(cases):
        bucket = ack.make("Bucket", {"name": "files"} | spec, name=f"case-{n}")
        bucket.shows("Terminal", complaint)
        assert bucket.finalizers == []
    assert aws.writes == []


@pytest.mark.parametrize("region", ["us-west-2", "us-east-1"])
def test_where_a_create_takes_no_tags_the_bucket_is_marked_afterwards(ack, aws, region):
    aws.simulator.s3.tags_on_create = False
    ack.start()
    bucket = ack.make("Bucket", {"name": "files"}, {"region": region}).synced()
    assert list(aws.marked()) == ["files"]
    bucket.delete().goes()
    assert aws.inventory() == {}


def test_settings_that_the_spec_cannot_hold_survive_an_edit(ack, aws):
    aws.s3.create_bucket(Bucket="copies", CreateBucketConfiguration={"LocationConstraint": "us-west-2"})
    aws.s3.put_bucket_acl(Bucket="copies", ACL="log-delivery-write")
    ack.start()
    bucket = ack.make("Bucket", {"name": "files"}).synced()
    ack.close()
    s3, it = aws.s3, {"Bucket": "files"}
    blocked, dated = (
        {"EncryptionType": ["SSE-C"]},
        {"PartitionedPrefix": {"PartitionDateSource": "EventTime"}},
    )
    rule = {
        "ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "AES256"},
        "BlockedEncryptionTypes": blocked,
    }
    target = {"TargetBucket": "copies", "TargetPrefix": "old/", "TargetObjectKeyFormat": dated}
    report = {"Bucket": ELSEWHERE["bucket"], "Format": "ORC", "Encryption": {"SSES3": {}}}
    inventory = {
        "Id": "i",
        "IsEnabled": True,
        "IncludedObjectVersions": "All",
        "Schedule": {"Frequency": "Daily"},
    }
    s3.put_bucket_encryption(**it, ServerSideEncryptionConfiguration={"Rules": [rule]})
    s3.put_bucket_logging(**it, BucketLoggingStatus={"LoggingEnabled": target})
    s3.put_bucket_notification_configuration(**it, NotificationConfiguration={"EventBridgeConfiguration": {}})
    s3.put_bucket_inventory_configuration(
        **it, Id="i", InventoryConfiguration=inventory | {"Destination": {"S3BucketDestination": report}}
    )
    bucket.edit(**{name: EVERYTHING[name] for name in ("encryption", "inventory", "logging", "notification")})
    del aws.calls[:]
    ack.start()
    eventually(lambda: len(aws.writes) == 4)
    assert bucket.is_quiet()
    [rule] = s3.get_bucket_encryption(**it)["ServerSideEncryptionConfiguration"]["Rules"]
    assert rule["BlockedEncryptionTypes"] == blocked
    assert s3.get_bucket_logging(**it)["LoggingEnabled"] == target | {"TargetPrefix": "logs/"}
    [inventory] = s3.list_bucket_inventory_configurations(**it)["InventoryConfigurationList"]
    assert inventory["Destination"]["S3BucketDestination"] == report | {"Format": "CSV"}
    bucket.edit(notification=None).again()
    assert s3.get_bucket_notification_configuration(**it).keys() == {
        "EventBridgeConfiguration",
        "ResponseMetadata",
    }


def test_a_lifecycle_edit_keeps_the_minimum_size_for_transitions():
    shown = {"Rules": [], "TransitionDefaultMinimumObjectSize": "varies_by_storage_class"}
    sent = {}

    async def aws(operation, **parameters):
        sent.update(parameters)

    wanted = from_json(EVERYTHING["lifecycle"], Lifecycle)
    [change] = CONFIGURATIONS["lifecycle"].changes("lifecycle", "a", wanted, shown)
    asyncio.run(change.send(aws))
    assert sent["TransitionDefaultMinimumObjectSize"] == "varies_by_storage_class"


def test_a_replication_filter_settles_and_deleted_encryption_is_the_default_again(ack, aws):
    ack.start()
    rule = {
        "id": "r",
        "status": "Enabled",
        "priority": 1,
        "filter": {"prefix": "a/"},
        "destination": ELSEWHERE,
    }
    replication = EVERYTHING["replication"] | {"rules": [rule]}
    spec = {"name": "files", "versioning": {"status": "Enabled"}, "replication": replication}
    assert ack.make("Bucket", spec).is_quiet()
    aws.s3.delete_bucket_encryption(Bucket="files")
    assert "AES256" in str(aws.s3.get_bucket_encryption(Bucket="files"))


def test_a_bucket_of_a_cloudformation_stack_is_adopted_with_its_system_tags(ack, aws):
    from moto.s3.models import s3_backends

    aws.s3.create_bucket(Bucket="files", CreateBucketConfiguration={"LocationConstraint": "us-west-2"})
    s3_backends["123456789012"]["aws"].put_bucket_tagging("files", {"aws:cloudformation:stack-name": "a"})
    ack.start()
    assert ack.make("Bucket", None, adopting(name="files")).synced().spec["tagging"] == {}
    assert "aws:cloudformation:stack-name" in aws.inventory()["files"]


def test_a_vanished_bucket_is_not_made_again(ack, aws):
    ack.start()
    bucket = ack.make("Bucket", {"name": "files"}).synced()
    aws.s3.delete_bucket(Bucket="files")
    bucket.again()
    bucket.shows("Recoverable", "is not created again")
    assert len(aws.sent("CreateBucket")) == 1
    bucket.delete().goes()
