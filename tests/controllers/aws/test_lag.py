"""Reads that lag behind writes, and writes that never show."""

import json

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
