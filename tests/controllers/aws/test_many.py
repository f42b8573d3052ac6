"""What many objects cost: merged reads, the pace of the other reads, and the leak audit."""

import collections
import fnmatch
import random

import pytest

from tenure.controllers.aws.connection.pacing import Pacer
from tenure.controllers.aws.services.ec2.security_group import in_any_case
from tenure.testing import eventually

RULE = {"ipProtocol": "tcp", "fromPort": 80, "toPort": 80, "ipRanges": [{"cidrIP": "10.0.0.0/8"}]}


def counts(aws):
    return collections.Counter(call.operation for call in aws.calls)


def settled(ack, aws, things):
    for thing in things:
        thing.synced()
    ack.idle()
    ack.close()
    del aws.calls[:]
    return [thing.id for thing in things]


def groups(ack, vpc, count):
    spec = {"description": "web", "vpcID": vpc, "ingressRules": [RULE]}
    return [ack.make("SecurityGroup", spec | {"name": f"web-{n}"}, name=f"g{n}") for n in range(count)]


def test_a_restart_reads_groups_together_and_still_repairs_drift_and_a_loss(ack, aws, vpc):
    ack.start(services=("SecurityGroup",))
    things = groups(ack, vpc, 12)
    for thing in things:
        thing.synced()
    names = [call.parameters.get("Filter.1.Name") for call in aws.sent("DescribeSecurityGroups")]
    assert "vpc-id" not in names, "a new group has listed its whole VPC"
    ids = settled(ack, aws, things)
    ack.start(services=("SecurityGroup",))
    eventually(lambda: aws.sent("DescribeSecurityGroupRules"))
    ack.idle()
    assert (counts(aws)["GetCallerIdentity"], counts(aws)["DescribeSecurityGroupRules"]) == (1, 1)

    settled(ack, aws, things)
    aws.ec2.create_tags(Resources=[ids[0]], Tags=[{"Key": "stray", "Value": "1"}])
    aws.ec2.delete_security_group(GroupId=ids[1])
    ack.start(services=("SecurityGroup",))
    eventually(lambda: "stray" not in aws.inventory()[ids[0]] and things[1].id != ids[1])
    ack.idle()
    assert not [
        call
        for call in aws.calls
        if call.parameters.get("Filter.1.Value.1") in ids[2:] and "Filter.1.Value.2" not in call.parameters
    ]


def test_a_missing_id_does_not_fail_a_request_that_takes_no_filter(ack, aws):
    ack.start(services=("LaunchTemplate",))
    spec = {"data": {"instanceType": "t3.nano"}}
    things = [ack.make("LaunchTemplate", spec | {"name": f"web-{n}"}, name=f"t{n}") for n in range(4)]
    ids = settled(ack, aws, things)
    aws.ec2.delete_launch_template(LaunchTemplateId=ids[0])
    refusal = aws.fail("DescribeLaunchTemplates", "InvalidLaunchTemplateId.NotFound", times=1)
    ack.start(services=("LaunchTemplate",))
    things[0].shows("Recoverable", "not created again")
    ack.idle()
    searches = {
        c.parameters["Filter.1.Value.1"] for c in aws.calls if "tag:" in c.parameters.get("Filter.1.Name", "")
    }
    assert (refusal.struck, len(searches)) == (1, 1)


def test_the_audit_asks_the_index_and_reads_neither_strangers_nor_what_objects_hold(ack, aws, sample):
    aws.client("sqs").create_queue(QueueName="theirs")
    ack.start(services=("sqs",))
    settled(ack, aws, [sample("Queue")])
    ack.start(services=("sqs",), audit=True)
    eventually(lambda: aws.sent("GetResources"))
    ack.idle()
    assert aws.calls[-1].operation == "GetResources" and not aws.sent("ListQueues")


@pytest.mark.parametrize(("service", "burst", "rate"), [("ec2", 100, 20), ("route53", 5, 5)])
def test_reads_keep_to_the_rate_after_a_burst_and_again_after_a_pause(service, burst, rate):
    pacer = Pacer()
    for now in (0, 1000):
        delays = [pacer.delay("here", service, "Get", is_read=True, now=now) for _ in range(burst + 3 * rate)]
        assert (delays[burst - 1], delays[-1]) == pytest.approx((0, 3), abs=1e-6)
    assert pacer.delay("there", service, "Get", is_read=True, now=now) == 0
    assert bool(pacer.delay("here", service, "Put", is_read=False, now=now)) == (service == "route53")


def test_the_filter_for_a_groups_name_matches_it_in_any_case():
    chance = random.Random(1)
    for _ in range(200):
        name = "".join(chance.choices("abXY09-_ *[].", k=chance.randint(1, 40)))
        other, values = "".join(chance.choice((c.lower(), c.upper())) for c in name), in_any_case(name)
        assert len(values) <= 32 and any(fnmatch.fnmatchcase(other, value) for value in values)
        assert not any(fnmatch.fnmatchcase(other + "z", value) for value in values)
