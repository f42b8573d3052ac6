"""What is particular to queues, roles, policies and tables."""

import json

import pytest

from tenure.testing import eventually
from tests.support.ack import adopting, ref
from tests.support.aws_samples import KEYS, TRUST, policy

pytestmark = pytest.mark.conformance

SERVICES = "sqs", "iam", "dynamodb", "rds"
CAPACITY = {"readCapacityUnits": 5, "writeCapacityUnits": 5}
STREAM = {"streamEnabled": True, "streamViewType": "NEW_AND_OLD_IMAGES"}


@pytest.fixture(autouse=True)
def running(ack):
    ack.start(services=SERVICES)


def index(name, **more):
    return {
        "indexName": f"by-{name}",
        "keySchema": KEYS["keySchema"],
        "projection": {"projectionType": "ALL"},
        **more,
    }


def test_an_edited_name_is_reported_and_deleting_the_object_deletes_the_first_resource(aws, sample):
    names = {
        "Role": "name",
        "Policy": "name",
        "Table": "tableName",
        "DBSubnetGroup": "name",
        "DBInstance": "dbInstanceIdentifier",
    }
    things = {kind: sample(kind) for kind in names}
    ids = {thing.synced().id for thing in things.values()}
    for kind, thing in things.items():
        thing.edit(**{names[kind]: "other"}).shows("Terminal", f"spec.{names[kind]} cannot be changed")
    assert set(aws.marked()) == ids
    for thing in things.values():
        thing.delete().goes()
    assert aws.marked() == {}


def test_a_policy_that_vanishes_and_is_renamed_is_found_again_after_a_lost_reply(ack, aws, sample):
    thing = sample("Policy").synced()
    ack.close()
    aws.client("iam").delete_policy(PolicyArn=thing.id)
    lost = aws.lose_reply("CreatePolicy")
    thing.edit(name="other")
    ack.start(services=SERVICES)
    eventually(lambda: thing.id.endswith("/other"))
    assert lost.struck and list(aws.marked()) == [thing.synced().id]


def test_a_later_resource_of_the_same_name_is_not_ours(aws, ground, sample):
    iam, role = aws.client("iam"), sample("Role", inlinePolicies=None).synced()
    iam.delete_role(RoleName=ground.name)
    iam.create_role(RoleName=ground.name, AssumeRolePolicyDocument=TRUST)
    writes = aws.writes
    role.again().shows("Recoverable", "apply it again with the annotation")
    role.delete().goes()
    assert aws.writes == writes
    assert sample("Role", adopting("adopt-or-create"), path="/").synced().id in aws.marked()


@pytest.mark.parametrize("appears", ["before", "between the look and the create"])
def test_somebody_elses_queue_is_left_as_it_is(aws, ground, sample, appears):
    sqs, held = aws.client("sqs"), aws.hold("CreateQueue")
    if appears != "before":
        thing = sample("Queue", policy=None)
        eventually(lambda: held.struck)
    url = sqs.create_queue(QueueName=ground.name, tags={"team": "b"})["QueueUrl"]
    held.lift()
    thing = sample("Queue", policy=None) if appears == "before" else thing
    thing.shows("Terminal", "Resource already exists")
    thing.delete().goes()
    assert aws.inventory() == {url: {"team": "b"}}


def test_a_queue_waits_for_its_dead_letter_queue_and_for_its_reserved_name(ack, aws, ground, sample):
    target = {"deadLetterTargetArn": "arn:aws:sqs:us-west-2:123456789012:dead", "maxReceiveCount": "3"}
    thing = sample("Queue", redrivePolicy=json.dumps(target), fifoQueue="false")
    thing.shows("Recoverable", "does not exist")
    ack.make("Queue", {"queueName": "dead"}, name="dead")
    assert thing.is_quiet()
    assert "messageRetentionPeriod" not in thing.spec
    thing.edit(kmsMasterKeyID="alias/aws/sqs", sqsManagedSSEEnabled="true", policy="")
    assert eventually(lambda: aws.sent("SetQueueAttributes")) and thing.is_quiet()
    [call] = aws.sent("SetQueueAttributes")
    assert json.loads(call.body)["Attributes"] == {"KmsMasterKeyId": "alias/aws/sqs", "Policy": ""}

    aws.simulator.records.busy_seconds = 3600
    thing.delete().goes()
    sample("Queue").shows("Recoverable", "QueueDeletedRecently")
    aws.simulator.records.busy_seconds = 0
    thing.synced()


def test_only_the_account_and_the_name_are_taken_from_a_queues_url(ack, aws):
    url = aws.client("sqs").create_queue(QueueName="jobs")["QueueUrl"]
    thing = ack.make("Queue", None, adopting(queueURL=f"{aws.url}/222222222222/jobs"))
    thing.shows("Terminal", "not the URL of a queue in account")
    assert thing.annotate(adopting(queueURL="old-form:/123456789012/jobs")).synced().id == url


def test_a_role_in_a_profile_and_an_attached_policy_wait_with_all_that_they_have(ack, aws, ground, sample):
    iam, managed = aws.client("iam"), sample("Policy").synced()
    managed.edit(policyDocument=policy("s3:List*"))
    eventually(lambda: managed.status["defaultVersionID"] == "v2")
    role = sample("Role", policyRefs=[ref("it")], permissionsBoundaryRef=ref("it")).synced()
    iam.create_instance_profile(InstanceProfileName="web")
    iam.add_role_to_instance_profile(InstanceProfileName="web", RoleName=ground.name)
    writes = aws.writes
    managed.delete().shows("Recoverable", "still have the policy")
    role.delete().shows("Recoverable", "instance profile web")
    assert aws.writes == writes
    iam.remove_role_from_instance_profile(InstanceProfileName="web", RoleName=ground.name)
    role.goes(), managed.goes()
    assert [id.partition(":")[0] for id in aws.inventory()] == ["web"]  # The profile.


def test_a_role_keeps_its_policies_while_a_new_one_is_missing_and_swaps_them_at_the_quota(
    aws, ground, sample
):
    iam, text = aws.client("iam"), policy("s3:a+b%20c")
    arns = [
        iam.create_policy(PolicyName=f"p{n}", PolicyDocument=policy("s3:*"))["Policy"]["Arn"]
        for n in range(11)
    ]
    aws.simulator.records.page_size = 3

    def attached():
        pages = iam.get_paginator("list_attached_role_policies").paginate(RoleName=ground.name)
        return {each["PolicyArn"] for page in pages for each in page["AttachedPolicies"]}

    role = sample("Role", policies=arns[:10], inlinePolicies={"odd": text}, maxSessionDuration=7200)
    assert role.is_quiet()
    role.edit(policies=[*arns[1:10], arns[0] + "-missing"]).shows("Recoverable", "NoSuchEntity")
    eventually(lambda: attached() == set(arns[:10]))
    role.edit(policies=arns[1:], description="web")
    eventually(lambda: attached() == set(arns[1:]))
    assert role.annotate({"region": "eu-west-1"}).is_quiet() and len(aws.sent("CreateRole")) == 1
    assert iam.get_role(RoleName=ground.name)["Role"]["MaxSessionDuration"] == 7200


def test_a_role_waits_for_a_principal_and_a_policy_of_aws_can_only_be_read(ack, aws, sample):
    trust = policy("sts:AssumeRole", principal={"AWS": "arn:aws:iam::123456789012:role/first"})
    role = sample("Role", assumeRolePolicyDocument=trust)
    role.shows("Recoverable", "Invalid principal")
    aws.client("iam").create_role(RoleName="first", AssumeRolePolicyDocument=TRUST)
    role.synced()
    theirs = ack.make("Policy", None, adopting(arn="arn:aws:iam::aws:policy/ReadOnlyAccess"))
    theirs.shows("Terminal", "belongs to AWS")
    assert theirs.annotate({"read-only": "true"}).synced().spec["name"] == "ReadOnlyAccess"


def test_a_policy_gets_no_version_for_lag_or_layout_and_loses_none_to_a_bad_document(ack, aws, sample):
    ack.start(services=SERVICES, window=60)
    thing = sample("Policy").synced()

    def versions():
        return [
            v["VersionId"] for v in aws.client("iam").list_policy_versions(PolicyArn=thing.id)["Versions"]
        ]

    stale = aws.rewrite("GetPolicy", r"<DefaultVersionId>v\d", "<DefaultVersionId>v1")
    thing.edit(policyDocument=policy("s3:A", "s3:B")).shows("Ready", "does not show the change", "False")
    stale.lift()
    assert thing.edit(policyDocument=policy("s3:B", "s3:A") + "\n").is_quiet() and versions() == ["v1", "v2"]
    for n in range(3, 7):
        thing.edit(policyDocument=policy(f"s3:V{n}"))
        eventually(lambda n=n: thing.status["defaultVersionID"] == f"v{n}")
    thing.edit(policyDocument="{}").shows("Terminal", "MalformedPolicyDocument")
    assert versions() == ["v2", "v3", "v4", "v5", "v6"]


def test_an_adopted_table_keeps_what_the_spec_omits_and_its_deletion_changes_nothing(aws, ground, sample):
    db, name = aws.client("dynamodb"), {"TableName": ground.name}
    whole = {
        "globalSecondaryIndexes": [index("old")],
        "streamSpecification": STREAM,
        "deletionProtectionEnabled": True,
    }
    whole |= {
        "tableReplicas": [{"regionName": "eu-west-1"}],
        "continuousBackups": {"pointInTimeRecoveryEnabled": True},
    }
    sample("Table", {"deletion-policy": "retain"}, **whole).synced().delete().goes()
    before = db.describe_table(**name)["Table"]
    del aws.calls[:]
    thing = sample("Table", adopting("adopt-or-create") | {"deletion-policy": "delete"}).synced()
    thing.shows("Advisory", "index by-old, replica eu-west-1, streamSpecification")
    thing.delete().shows("Ready", "spec.deletionProtectionEnabled", "False")
    thing.edit(deletionProtectionEnabled=False).shows("Recoverable", "never listed its replica eu-west-1")
    assert set(aws.writes) == {"TagResource"} and db.describe_table(**name)["Table"] == before
    thing.edit(tableReplicas=whole["tableReplicas"]).goes()
    assert aws.writes[-3:] == ["UpdateTable", "UpdateTable", "DeleteTable"]


def test_a_table_changes_one_step_at_a_time_and_leaves_throughput_to_auto_scaling(aws, ground, sample):
    db, name = aws.client("dynamodb"), {"TableName": ground.name}
    thing = sample(
        "Table",
        globalSecondaryIndexes=[index("a"), index("b")],
        resourcePolicy=policy("dynamodb:*", principal="*"),
    ).synced()
    aws.simulator.records.busy_seconds = 0.2
    indexes = [index(each, provisionedThroughput=CAPACITY) for each in "abc"]
    thing.edit(
        billingMode="PROVISIONED",
        provisionedThroughput=CAPACITY,
        globalSecondaryIndexes=indexes,
        streamSpecification=STREAM,
        sseSpecification={"enabled": True, "kmsMasterKeyID": "alias/ours"},
        contributorInsights="ENABLED",
        resourcePolicy=None,
    )
    eventually(lambda: len(thing.status["globalSecondaryIndexesDescriptions"]) == 3, 45)
    assert thing.is_quiet() and len(aws.sent("UpdateTable")) == 4 and aws.sent("DeleteResourcePolicy")
    aws.simulator.records.busy_seconds = 0
    db.update_table(ProvisionedThroughput={"ReadCapacityUnits": 50, "WriteCapacityUnits": 5}, **name)
    assert thing.again().is_quiet() and len(aws.sent("UpdateTable")) == 4
    thing.edit(provisionedThroughput={"readCapacityUnits": 7}, globalSecondaryIndexes=indexes[1:])
    eventually(lambda: len(thing.status["globalSecondaryIndexesDescriptions"]) == 2)
    assert db.describe_table(**name)["Table"]["ProvisionedThroughput"]["ReadCapacityUnits"] == 7

    aws.show(f"{thing.arn}/index/by-c", IndexStatus="CREATING")
    thing.edit(deletionProtectionEnabled=True, tableClass="STANDARD_INFREQUENT_ACCESS").shows(
        "Ready", "index by-c is CREATING", "False"
    )
    eventually(lambda: db.describe_table(**name)["Table"]["DeletionProtectionEnabled"])
    writes = aws.writes
    thing.edit(globalSecondaryIndexes=[indexes[1] | {"projection": {"projectionType": "KEYS_ONLY"}}])
    thing.shows("Terminal", "globalSecondaryIndexes[by-b]")
    assert aws.writes == writes and not [c for c in aws.sent("UpdateTable") if b"TableClass" in c.body]


def test_a_failed_tag_read_is_an_error_and_never_a_missing_marker(aws, sample):
    thing = sample("Table").synced()
    aws.fail("ListTagsOfResource", "ResourceNotFoundException")
    thing.again().delete().shows("Recoverable", "ListTagsOfResource")
    assert thing.finalizers


def test_an_alias_that_is_edited_in_is_sent_to_a_table_and_to_its_replica(ack, aws, ground, sample):
    def described():
        return aws.client("dynamodb").describe_table(TableName=ground.name)["Table"]

    def encrypted(key):
        return {
            "sseSpecification": {"enabled": True, "kmsMasterKeyID": key},
            "tableReplicas": [{"regionName": "eu-west-1", "kmsMasterKeyID": key}],
        }

    old = "arn:aws:kms:us-west-2:123456789012:key/old"
    thing = sample("Table", streamSpecification=STREAM, **encrypted(old)).synced()
    thing.edit(**encrypted("alias/new"))
    eventually(lambda: described()["Replicas"][0]["KMSMasterKeyId"] == "alias/new")
    new = described()["SSEDescription"]["KMSMasterKeyArn"]
    assert thing.is_quiet() and new != old

    # The alias may turn out to name the key that the table has.
    sent = len(aws.sent("UpdateTable"))
    thing.edit(sseSpecification={"kmsMasterKeyID": new}).again()
    thing.edit(sseSpecification={"kmsMasterKeyID": "alias/new"})
    eventually(lambda: len(aws.sent("UpdateTable")) > sent)
    assert thing.is_quiet() and len(aws.sent("UpdateTable")) == sent + 1

    thing.annotate({"deletion-policy": "retain"}).delete().goes()
    assert sample("Table", adopting("adopt-or-create"), **encrypted("alias/new")).is_quiet()
    assert len(aws.sent("UpdateTable")) == sent + 1


def test_an_index_that_is_dropped_does_not_block_a_change_of_billing(aws, ground, sample):
    thing = sample("Table", globalSecondaryIndexes=[index("a"), index("b")]).synced()
    kept = [index("a", provisionedThroughput=CAPACITY)]
    thing.edit(billingMode="PROVISIONED", provisionedThroughput=CAPACITY, globalSecondaryIndexes=kept)
    eventually(lambda: len(aws.sent("UpdateTable")) == 2)
    assert thing.is_quiet()
    table = aws.client("dynamodb").describe_table(TableName=ground.name)["Table"]
    assert (
        table["ProvisionedThroughput"]["ReadCapacityUnits"] == 5 and len(table["GlobalSecondaryIndexes"]) == 1
    )
