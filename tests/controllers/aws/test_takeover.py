"""From ACK to Tenure, back, and to Tenure again."""

import itertools
import re

import pytest

from tenure.controllers.aws.models.tags import MARKER, OLD_MARKER
from tenure.testing import eventually
from tests.support.ack import BLOCK, adopting

SYNCED_BY_ACK = {"type": "ACK.ResourceSynced", "status": "True", "message": "Resource synced successfully"}


def handed_back(ack, aws, bucket, vpc):
    """Does what ACK does to objects that it gets back."""
    ack.close()
    aws.s3.delete_bucket_tagging(Bucket=bucket.id)
    aws.ec2.delete_tags(Resources=[vpc.id], Tags=[{"Key": MARKER}])
    for thing in (bucket, vpc):
        thing.set_status({"conditions": [SYNCED_BY_ACK | {"reason": ""}]})


@pytest.fixture
def things(ack):
    ack.start()
    return ack.make("Bucket", {"name": "files"}).synced(), ack.make("VPC", BLOCK).synced()


def test_a_second_takeover_needs_no_edit_and_outlasts_an_outage(ack, aws, things):
    markers = aws.marked()
    handed_back(ack, aws, *things)
    outage = aws.fail("GetCallerIdentity", "ExpiredToken", 403)
    ack.start()
    for thing in things:
        thing.shows("Recoverable", "ExpiredToken")
    outage.lift()
    assert all("TakingOver" not in thing.synced().conditions for thing in things)
    assert aws.marked() == markers
    for thing in things:
        thing.delete().goes()
    assert aws.inventory() == {}


def test_objects_deleted_between_the_two_controllers_take_their_resources(ack, aws, things):
    handed_back(ack, aws, *things)
    for thing in things:
        thing.delete()
    ack.start()
    for thing in things:
        thing.goes()
    assert aws.inventory() == {}


def test_a_resource_that_ack_made_again_is_offered_and_no_third_is_made(ack, aws, things):
    bucket, vpc = things
    handed_back(ack, aws, bucket, vpc)
    aws.ec2.delete_vpc(VpcId=vpc.id)
    again = aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    vpc.set_status({"vpcID": again})
    outage = aws.fail("DescribeVpcs", "AuthFailure")
    ack.start()
    vpc.shows("Recoverable", "AuthFailure")
    outage.lift()
    question = vpc.shows("Recoverable", f"has gone, and {again}")["message"]
    token = re.search(r"tenure.dev/outcome=(\w*)=ID", question)[1]
    assert vpc.annotate({"tenure.dev/outcome": f"{token}={again}"}).synced().id == again
    assert again in aws.marked()
    assert len(aws.sent("CreateVpc")) == 1


def test_a_bucket_that_an_ack_elsewhere_has_adopted_is_left_alone(ack, aws, things):
    bucket, _ = things
    theirs = [{"Key": "services.k8s.aws/controller-version", "Value": "s3-1.10.0"}]
    aws.s3.put_bucket_tagging(Bucket="files", Tagging={"TagSet": theirs})
    bucket.again().shows("Recoverable", "no marker")
    bucket.delete().goes()
    assert "files" in aws.inventory()


def test_the_spec_gets_the_public_access_block_which_ack_would_otherwise_remove(things):
    assert list(things[0].spec["publicAccessBlock"].values()) == [True] * 4


def test_a_bucket_as_ack_adopts_it_is_taken_over_with_no_change_but_its_tags(ack, aws):
    aws.s3.create_bucket(Bucket="files", CreateBucketConfiguration={"LocationConstraint": "us-west-2"})
    spec = {"name": "files", "acl": "private|bucket-owner-read|bucket-owner-full-control", "grantRead": ""}
    spec |= {name: {} for name in ("logging", "notification", "tagging", "versioning")}
    bucket = ack.made_by_ack("Bucket", spec, {}, adopting(name="files") | {"adopted": "true"})
    ack.start()
    assert bucket.is_quiet()
    assert set(aws.writes) == {"PutBucketTagging"}


def test_resources_with_the_old_marker_key_are_found_kept_as_they_are_and_deleted(ack, aws, things):
    bucket, vpc = things
    ack.close()
    old = {
        id: {OLD_MARKER if k == MARKER else k: v for k, v in tags.items()}
        for id, tags in aws.inventory().items()
    }
    pairs = {id: [{"Key": key, "Value": value} for key, value in tags.items()] for id, tags in old.items()}
    aws.s3.put_bucket_tagging(Bucket="files", Tagging={"TagSet": pairs["files"]})
    aws.ec2.delete_tags(Resources=[vpc.id], Tags=[{"Key": MARKER}])
    aws.ec2.create_tags(Resources=[vpc.id], Tags=pairs[vpc.id])
    del aws.calls[:]
    ack.start()
    assert bucket.is_quiet() and vpc.is_quiet()
    assert (aws.writes, aws.inventory()) == ([], old)
    assert not any("VpcId.1" in call.parameters for call in aws.sent("DescribeVpcs"))
    bucket.delete().goes(), vpc.delete().goes()
    assert aws.inventory() == {}


@pytest.mark.parametrize("has_old", [False, True])
def test_the_old_marker_key_costs_a_request_only_where_a_resource_has_it(ack, aws, vpc, has_old):
    def filters_of_a_new_vpc(name):
        del aws.calls[:]
        ack.make("VPC", BLOCK, name=name).synced()
        return {call.parameters.get("Filter.1.Name") for call in aws.sent("DescribeVpcs")}

    if has_old:
        aws.ec2.create_tags(Resources=[vpc], Tags=[{"Key": OLD_MARKER, "Value": "another"}])
    ack.start()
    names = (f"vpc-{i}" for i in itertools.count())
    eventually(lambda: "tag-key" in filters_of_a_new_vpc(next(names)), 60)
    later = filters_of_a_new_vpc("last") - {None, "vpc-id"}  # The earlier VPCs are rechecked by ID.
    assert later == {f"tag:{MARKER}", *([f"tag:{OLD_MARKER}"] if has_old else [])}
