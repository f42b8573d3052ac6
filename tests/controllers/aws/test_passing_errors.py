"""Refusals that end by themselves, or that a different request gets past."""

import json

import pytest

from tenure.testing import eventually
from tests.support.aws_samples import TRUST, policy

pytestmark = pytest.mark.conformance

ROLE = "arn:aws:iam::123456789012:role/later"


@pytest.fixture(autouse=True)
def running(ack):
    ack.start(services=("all",))


def test_whatever_names_a_role_waits_for_it(aws, sample):
    naming = policy("*", principal={"AWS": ROLE})
    lag = aws.fail("CreateFlowLogs", "InvalidParameter", message="Unable to assume given IAM role.")
    things = [
        sample("Queue", policy=naming),
        sample("Table", resourcePolicy=naming),
        sample("DBInstance", monitoringInterval=60, monitoringRoleARN=ROLE),
        sample("FlowLog"),
    ]
    for thing in things:
        thing.shows("Recoverable", "Create")
    aws.client("iam").create_role(RoleName="later", AssumeRolePolicyDocument=TRUST)
    lag.lift()
    for thing in things:
        thing.synced()


def test_a_terminal_refusal_of_a_create_or_a_change_is_tried_again_without_an_edit(ack, aws, sample):
    ack.start(services=("sqs",), window=0.1)
    refusal = aws.fail("CreateQueue", "InvalidParameterValue")
    thing = sample("Queue")
    thing.shows("Terminal", "CreateQueue")
    ack.idle()
    refusal.lift()
    thing.synced()
    refusal = aws.fail("SetQueueAttributes", "InvalidParameterValue")
    thing.edit(delaySeconds="5").shows("Terminal", "SetQueueAttributes")
    ack.idle()
    refusal.lift()
    thing.synced()


@pytest.mark.parametrize("kind", ["Instance", "CapacityReservation"])
def test_another_type_can_be_had_after_a_shortage_of_capacity(aws, sample, kind):
    aws.simulator.ec2.kinds.scarce_types.add("t3.nano")
    thing = sample(kind)
    thing.shows("Recoverable", "InsufficientInstanceCapacity")
    assert [thing.edit(instanceType="t3.micro").synced().id] == list(aws.marked())


def test_a_large_inline_policy_can_be_renamed_and_is_put_back_if_its_successor_is_refused(
    aws, ground, sample
):
    def document(actions):
        return policy(*(f"s3:Action{n:04}" for n in range(actions)))

    def names():
        return aws.client("iam").list_role_policies(RoleName=ground.name)["PolicyNames"]

    role = sample("Role", inlinePolicies={"old": document(400)}).synced()
    role.edit(inlinePolicies={"old": None, "new": document(900)}).shows("Recoverable", "LimitExceeded")
    eventually(lambda: names() == ["old"])
    role.edit(inlinePolicies={"new": document(400)})
    eventually(lambda: names() == ["new"])
    assert role.is_quiet()
    role.edit(inlinePolicies={"a": document(400), "new": document(1)})
    eventually(lambda: sorted(names()) == ["a", "new"])


def test_a_full_network_acl_can_be_renumbered_and_loses_no_deny_before_its_successor_has_come(aws, sample):
    def rules(first):
        return [
            {
                "ruleNumber": first + n,
                "protocol": "-1",
                "ruleAction": "allow" if n else "deny",
                "cidrBlock": f"10.{n}.0.0/16",
            }
            for n in range(20)
        ]

    thing = sample("NetworkACL", entries=rules(100)).synced()
    del aws.calls[:]
    assert thing.edit(entries=rules(200)).again().is_quiet()
    [acl] = aws.ec2.describe_network_acls(NetworkAclIds=[thing.id])["NetworkAcls"]
    assert {each["RuleNumber"] for each in acl["Entries"]} == {*range(200, 220), 32767}
    assert aws.sent("DeleteNetworkAclEntry")[-1].parameters["RuleNumber"] == "100"


def test_a_queues_key_reuse_period_counts_only_with_a_key(aws, sample):
    thing = sample("Queue", kmsDataKeyReusePeriodSeconds="60")
    assert thing.is_quiet() and not aws.sent("SetQueueAttributes")
    assert thing.edit(kmsMasterKeyID="alias/ours").again().is_quiet()
    [call] = aws.sent("SetQueueAttributes")
    assert json.loads(call.body)["Attributes"]["KmsDataKeyReusePeriodSeconds"] == "60"
