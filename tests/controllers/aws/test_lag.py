"""Reads that lag behind writes, and writes that never show."""

import json
import types

from tenure.controllers.aws.drivers import repeats
from tenure.testing import eventually
from tests.support.ack import BLOCK, adopting

NO_TAGS = r"(?s)<tagSet>.*?</tagSet>"


def test_a_stale_read_without_tags_does_not_abandon_a_new_or_newly_adopted_resource(ack, aws, vpc):
    ack.start(window=3600)
    things = [
        ack.make("Bucket", {"name": "files"}),
        ack.make("VPC", BLOCK),
        ack.make("VPC", None, adopting(vpcID=vpc), name="adopted"),
    ]
    for thing in things:
        thing.synced()
    stale = aws.fail("GetBucketTagging", "NoSuchTagSet", 404), aws.rewrite("DescribeVpcs", NO_TAGS, "")
    for thing in things:
        thing.delete()
    for thing in things:
        thing.shows("Ready", "checking again", "False")
    for fault in stale:
        fault.lift()
    for thing in things:
        thing.goes()
    assert aws.inventory() == {}


def test_the_allow_all_rule_is_revoked_although_the_first_read_does_not_show_it(ack, aws, vpc):
    early = aws.ignore("DescribeSecurityGroupRules", "<Reply><securityGroupRuleSet/></Reply>", times=1)
    ack.start()
    ack.make("SecurityGroup", {"vpcID": vpc, "name": "closed", "description": "a"})
    eventually(lambda: "RevokeSecurityGroupEgress" in aws.writes)
    assert early.struck


def test_a_policy_that_s3_rewrites_is_reported_by_its_operation(ack, aws):
    aws.rewrite("GetBucketPolicy", "CanonicalUser", "AWS")
    ack.start(time_scale=0.02)
    policy = json.dumps({"Statement": [{"Principal": {"CanonicalUser": "a"}}]})
    ack.make("Bucket", {"name": "files", "policy": policy}).shows("Ready", "PutBucketPolicy", "False")


def test_a_change_that_ends_in_a_busy_state_and_never_shows_is_not_sent_without_end(ack, aws, sample):
    ack.start(services=("rds",))
    thing = sample("DBInstance").synced()
    aws.show(thing.arn, DBInstanceClass="db.t3.micro")
    aws.simulator.records.busy_seconds = 0.3
    thing.edit(dbInstanceClass="db.t3.large").shows("Ready", "ModifyDBInstance for dbInstanceClass", "False")
    aws.simulator.records.busy_seconds = 0
    aws.show(thing.arn, DBInstanceClass=None)
    thing.synced()


def test_the_pause_before_a_repeat_doubles_up_to_a_limit_and_ends_once_the_change_shows(monkeypatch):
    monkeypatch.setattr(repeats, "time", types.SimpleNamespace(monotonic=lambda: 0.0))
    counted, pauses = repeats.Repeats(60, 300), []
    for _ in range(8):
        counted.add("marker", "write", "Put")
        pauses.append(getattr(counted.pause("marker", "write"), "seconds", 0))
    assert pauses == [0, 0, 0, 60, 120, 240, 300, 300] and not counted.pause("marker", "another")
    counted.forget("marker")
    assert not counted.pause("marker", "write")


def test_a_lifecycle_rule_that_s3_does_not_keep_whole_is_reported_after_four_writes(ack, aws):
    ack.start(window=60)
    expiry = {"noncurrentDays": 7, "newerNoncurrentVersions": 3}
    rule = {"id": "old", "status": "Enabled", "noncurrentVersionExpiration": expiry}
    thing = ack.make("Bucket", {"name": "files", "lifecycle": {"rules": [rule]}})
    assert thing.is_quiet() and len(aws.sent("PutBucketLifecycleConfiguration")) == 1
    aws.rewrite("GetBucketLifecycleConfiguration", "<NewerNoncurrentVersions>3</NewerNoncurrentVersions>", "")
    thing.again().shows("Ready", "PutBucketLifecycleConfiguration for lifecycle", "False")
    thing.again()
    assert len(aws.sent("PutBucketLifecycleConfiguration")) == 5


def test_a_replication_rule_that_s3_does_not_keep_whole_is_reported_after_four_writes(ack, aws):
    ack.start(window=60)
    rule = {
        "status": "Enabled",
        "priority": 1,
        "filter": {"prefix": "a/"},
        "deleteMarkerReplication": {"status": "Enabled"},
        "destination": {"bucket": "arn:aws:s3:::copies", "storageClass": "GLACIER"},
    }
    replication = {"role": "arn:aws:iam::123456789012:role/copy", "rules": [rule]}
    thing = ack.make(
        "Bucket", {"name": "files", "versioning": {"status": "Enabled"}, "replication": replication}
    )
    assert thing.is_quiet() and len(aws.sent("PutBucketReplication")) == 1
    aws.rewrite("GetBucketReplication", "<StorageClass>GLACIER</StorageClass>", "")
    thing.again().shows("Ready", "PutBucketReplication for replication", "False")
    thing.again()
    assert len(aws.sent("PutBucketReplication")) == 5
