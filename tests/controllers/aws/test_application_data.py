"""What the kinds around an application must not destroy, overwrite or take from somebody else."""

import json
from datetime import UTC, datetime, timedelta

import pytest

from tenure.testing import eventually
from tests.support.ack import SYNCED_BY_ACK, adopting, ref
from tests.support.aws_samples import QUEUE, SAMPLES

CONSENT = {"deletion-policy": "delete"}
ANSWER = [
    {"Type": "fixed-response", "FixedResponseConfig": {"StatusCode": "404", "ContentType": "text/plain"}}
]


def subscribe(aws, thing, ground):
    aws.client("sns").subscribe(TopicArn=thing.id, Protocol="sqs", Endpoint=QUEUE)


def grant(aws, thing, ground):
    aws.client("kms").create_grant(KeyId=thing.id, GranteePrincipal=ground.roles[0], Operations=["Decrypt"])


def log(aws, thing, ground):
    aws.client("logs").create_log_stream(logGroupName=thing.spec["name"], logStreamName="a")


def listen(aws, thing, ground):
    aws.client("elbv2").create_listener(
        LoadBalancerArn=thing.id, Port=80, Protocol="HTTP", DefaultActions=ANSWER
    )


def route(aws, thing, ground):
    path = [{"Field": "path-pattern", "Values": ["/a"]}]
    aws.client("elbv2").create_rule(ListenerArn=thing.id, Priority=1, Conditions=path, Actions=ANSWER)


def push(aws, thing, ground):
    manifest = {
        "mediaType": "application/vnd.docker.distribution.manifest.v2+json",
        "layers": [],
        "config": {},
    }
    aws.client("ecr").put_image(
        repositoryName=thing.spec["name"], imageManifest=json.dumps(manifest), imageTag="1"
    )


def record(aws, thing, ground):
    www = {"Name": "www.example.com", "Type": "A", "TTL": 60, "ResourceRecords": [{"Value": "192.0.2.1"}]}
    batch = {"Changes": [{"Action": "CREATE", "ResourceRecordSet": www}]}
    aws.client("route53").change_resource_record_sets(HostedZoneId=thing.id, ChangeBatch=batch)


def add_rule(aws, thing, ground):
    aws.client("events").put_rule(Name="theirs", EventBusName=thing.spec["name"], EventPattern='{"a": ["b"]}')


def add_target(aws, thing, ground):
    aws.client("events").put_targets(Rule=thing.spec["name"], Targets=[{"Id": "theirs", "Arn": QUEUE}])


def add_key(aws, thing, ground):
    aws.client("iam").create_access_key(UserName=thing.spec["name"])


def add_member(aws, thing, ground):
    aws.client("iam").create_user(UserName="member")
    aws.client("iam").add_user_to_group(GroupName=thing.spec["name"], UserName="member")


def add_instance(aws, thing, ground):
    aws.client("rds").create_db_instance(
        DBInstanceIdentifier="member",
        DBClusterIdentifier=thing.spec["dbClusterIdentifier"],
        Engine="aurora-postgresql",
        DBInstanceClass="db.r5.large",
    )


def tune(aws, thing, ground):
    theirs = {"ParameterName": "work_mem", "ParameterValue": "8192", "ApplyMethod": "immediate"}
    aws.client("rds").modify_db_parameter_group(DBParameterGroupName=thing.id, Parameters=[theirs])


def filled_and_deleted(ack, aws, sample, ground, fillers, annotations=None):
    ack.start(services=tuple(fillers))
    things = {kind: sample(kind, annotations) for kind in fillers}
    for kind, fill in fillers.items():
        fill(aws, things[kind].synced(), ground)
    ack.idle()
    before = aws.inventory()
    for thing in [thing.delete() for thing in things.values()]:
        eventually(lambda thing=thing: thing.conditions["Ready"]["status"] == "False")
    ack.idle()
    assert aws.inventory() == before
    return things


def test_what_would_take_something_with_it_waits_for_consent(ack, aws, sample, ground):
    fillers = {"Topic": subscribe, "Key": grant, "LogGroup": log, "LoadBalancer": listen, "Listener": route}
    fillers |= {"DBParameterGroup": tune}
    things = filled_and_deleted(ack, aws, sample, ground, fillers)
    ids = {thing.id for thing in things.values()}
    for thing in things.values():
        thing.shows("Ready", "deletion-policy=delete", "False")
        thing.annotate(CONSENT)
    for thing in things.values():
        thing.goes()
    assert not ids & set(aws.inventory())
    assert json.loads(aws.sent("ScheduleKeyDeletion")[0].body)["PendingWindowInDays"] == 30


def test_what_holds_somebody_elses_things_waits_whatever_the_policy(ack, aws, sample, ground):
    fillers = {"Repository": push, "HostedZone": record, "EventBus": add_rule, "eventbridge.Rule": add_target}
    fillers |= {"User": add_key, "Group": add_member, "DBCluster": add_instance}
    things = filled_and_deleted(ack, aws, sample, ground, fillers, CONSENT)
    assert len(aws.client("events").list_targets_by_rule(Rule=ground.name)["Targets"]) == 2
    assert aws.client("iam").list_user_policies(UserName=ground.name)["PolicyNames"] == list(
        things["User"].spec.get("inlinePolicies", ())
    )
    things["Repository"].annotate({"ecr.services.k8s.aws/force-delete": "true"}).goes()


def test_a_cluster_leaves_a_snapshot_and_a_secret_can_be_restored(ack, aws, sample, ground):
    ack.start(services=("DBCluster", "Secret"))
    for thing in [sample("DBCluster"), sample("Secret")]:
        thing.synced().delete().goes()
    [snapshot] = aws.client("rds").describe_db_cluster_snapshots(SnapshotType="manual")["DBClusterSnapshots"]
    assert snapshot["DBClusterSnapshotIdentifier"].startswith(f"{ground.name}-final-")
    aws.client("secretsmanager").restore_secret(SecretId=f"shop/{ground.name}")


def test_a_protected_balancer_and_cluster_wait_until_a_person_lifts_the_protection(ack, aws, sample):
    def attributes(value):
        return [{"key": "deletion_protection.enabled", "value": value}]

    ack.start(services=("LoadBalancer", "DBCluster"))
    balancer = sample("LoadBalancer", CONSENT, attributes=attributes("true"))
    cluster = sample("DBCluster", CONSENT, deletionProtection=True)
    for thing in (balancer, cluster):
        thing.synced().delete().shows("Ready", "protect", "False")
    balancer.edit(attributes=attributes("false")).goes()
    cluster.edit(deletionProtection=False).goes()


def test_a_create_that_would_succeed_on_a_strangers_resource_is_not_sent(ack, aws, ground):
    kinds = (
        "Topic",
        "Subscription",
        "LoadBalancer",
        "Listener",
        "TargetGroup",
        "eventbridge.Rule",
        "RecordSet",
    )
    specs = {kind: SAMPLES[kind].spec(ground) for kind in (*kinds, "Alias")}
    ack.start(services=tuple(specs))
    for thing in [ack.make(kind, spec, name="first") for kind, spec in specs.items()]:
        thing.synced()
    ack.idle()
    before, writes = aws.inventory(), aws.writes
    for thing in [ack.make(kind, spec, CONSENT, name="second") for kind, spec in specs.items()]:
        thing.shows("Ready", "", "False")
        thing.delete().goes()
    assert (aws.inventory(), aws.writes) == (before, writes)


def test_an_object_that_ack_left_without_an_id_does_not_take_what_has_its_name(ack, aws, ground):
    id = aws.client("sns").create_topic(Name="theirs")["TopicArn"]
    thing = ack.made_by_ack("Topic", {"name": "theirs"}, {}, CONSENT)
    ack.start(services=("Topic",))
    thing.shows("Ready", "", "False")
    thing.delete().goes()
    assert aws.inventory()[id] == {} and aws.writes == []


@pytest.fixture
def value(ack):
    def put(text):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "value"}}
        ack.kube.apply(secret | {"stringData": {"key": text}})

    put("first-value")
    return put


@pytest.mark.parametrize("origin", ["created", "adopted", "inherited"])
def test_a_secrets_value_is_sent_with_the_create_and_then_only_when_it_changes(ack, aws, value, origin):
    client, spec = (
        aws.client("secretsmanager"),
        {"name": "a", "secretString": {"name": "value", "key": "key"}},
    )
    arn = origin != "created" and client.create_secret(Name="a", SecretString="theirs")["ARN"]
    if origin == "inherited":
        thing = ack.made_by_ack("Secret", spec, {"id": arn, "conditions": [SYNCED_BY_ACK]})
    else:
        thing = ack.make("Secret", spec, adopting("adopt-or-create") if arn else None)
    ack.start(services=("Secret",))
    eventually(aws.marked)
    assert thing.is_quiet() and not aws.sent("PutSecretValue")
    assert client.get_secret_value(SecretId="a")["SecretString"] == ("theirs" if arn else "first-value")
    value("second-value")
    eventually(lambda: client.get_secret_value(SecretId="a")["SecretString"] == "second-value")
    assert thing.is_quiet() and len(aws.sent("PutSecretValue")) == 1
    assert not [text for text in ("first-value", "second-value") if text in json.dumps(thing.get())]


def test_a_retention_that_ack_wrote_does_not_expire_logs_until_a_person_changes_it(ack, aws):
    logs = aws.client("logs")
    logs.create_log_group(logGroupName="a")
    logs.put_retention_policy(logGroupName="a", retentionInDays=365)
    [group] = logs.describe_log_groups()["logGroups"]
    where = {"arn": group["arn"], "ownerAccountID": "123456789012", "region": "us-west-2"}
    thing = ack.made_by_ack("LogGroup", {"name": "a", "retentionDays": 7}, {"ackResourceMetadata": where})
    ack.start(services=("LogGroup",))
    thing.synced().shows("Advisory", "retentionDays")
    assert "PutRetentionPolicy" not in aws.writes
    thing.edit(retentionDays=30)
    eventually(lambda: logs.describe_log_groups()["logGroups"][0]["retentionInDays"] == 30)


def test_targets_that_the_spec_never_listed_stay(ack, aws, sample):
    def targets():
        found = aws.client("elbv2").describe_target_health(TargetGroupArn=thing.id)[
            "TargetHealthDescriptions"
        ]
        return {each["Target"]["Id"] for each in found if each["TargetHealth"]["State"] != "draining"}

    ack.start(services=("TargetGroup",))
    thing = sample("TargetGroup").synced()
    aws.client("elbv2").register_targets(TargetGroupArn=thing.id, Targets=[{"Id": "10.0.0.9"}])
    thing.edit(targets=[{"id": "10.0.0.2"}])
    eventually(lambda: targets() == {"10.0.0.2", "10.0.0.9"})
    assert thing.is_quiet()


def test_a_key_waits_for_consent_after_the_object_whose_data_it_encrypts_has_gone(ack, aws, sample):
    ack.start(services=("Key", "LogGroup"))
    key = sample("Key").synced()
    logs = sample("LogGroup", {"deletion-policy": "retain"}, kmsKeyRef=ref(key.name)).synced()
    ack.idle()
    key.delete()
    logs.delete().goes()
    key.shows("Ready", f"LogGroup {ack.kube.namespace}/it has used the key", "False", timeout=15)
    assert "ScheduleKeyDeletion" not in aws.writes
    key.annotate(CONSENT).goes()
    assert "ScheduleKeyDeletion" in aws.writes


def test_a_profile_loses_its_role_only_if_the_spec_has_named_one(ack, aws, ground):
    def roles():
        found = iam.get_instance_profile(InstanceProfileName="web")["InstanceProfile"]
        return [each["RoleName"] for each in found["Roles"]]

    iam, role = aws.client("iam"), ground.roles[0].rpartition("/")[2]
    iam.create_instance_profile(InstanceProfileName="web")
    iam.add_role_to_instance_profile(InstanceProfileName="web", RoleName=role)
    ack.start(services=("InstanceProfile",))
    thing = ack.make("InstanceProfile", {"name": "web"}, adopting("adopt-or-create")).synced()
    assert roles() == [role]
    thing.edit(role=role).again().edit(role=None)
    eventually(lambda: not roles())


def test_an_object_that_has_lost_a_resource_without_tags_does_not_change_it_back(ack, aws, sample, ground):
    ack.start(services=("Alias",))
    first = sample("Alias").synced()
    second = ack.make(
        "Alias", first.spec | {"targetKeyID": ground.keys[1]}, adopting("adopt-or-create"), name="second"
    )
    marker = second.shows("Recoverable", "belongs to")["message"].rpartition("=")[2]
    second.annotate({"tenure.dev/take-over": marker}).synced()
    first.again().shows("Recoverable", "/second has taken")
    first.delete().goes()
    assert (
        aws.client("kms").describe_key(KeyId=f"alias/{ground.name}")["KeyMetadata"]["KeyId"] == ground.keys[1]
    )
    assert len(aws.sent("UpdateAlias")) == 1


def test_a_key_goes_unasked_only_if_kms_knows_that_it_was_never_used(ack, aws):
    ack.start(services=("Key",))
    kms, specs = aws.client("kms"), {"public": {"keySpec": "RSA_2048", "keyUsage": "ENCRYPT_DECRYPT"}}
    keys = {
        name: ack.make("Key", specs.get(name, {}), name=name) for name in ("used", "old", "public", "new")
    }
    used, old, public, new = (key.synced() for key in keys.values())
    kms.create_alias(AliasName="alias/theirs", TargetKeyId=used.id)
    kms.encrypt(KeyId="alias/theirs", Plaintext=b"orders")
    aws.show(old.arn, TrackingStartDate=datetime.now(UTC) + timedelta(days=1))
    for key, why in {used: "has been used", old: "is older than", public: "the public key"}.items():
        key.delete().shows("Ready", why, "False")
    denied = aws.fail("GetKeyLastUsage", "AccessDeniedException")
    new.delete().shows("Ready", "kms:GetKeyLastUsage is denied", "False")
    assert not aws.sent("ScheduleKeyDeletion")
    denied.lift()
    new.goes()
    used.annotate(CONSENT).goes()
    assert set(aws.marked()) == {old.id, public.id}


def test_a_secret_that_is_applied_again_waits_for_the_deleted_one_to_be_restored(ack, aws, value):
    client, spec = (
        aws.client("secretsmanager"),
        {"name": "a", "secretString": {"name": "value", "key": "key"}},
    )
    ack.start(services=("Secret",))
    thing = ack.make("Secret", spec).synced()
    client.put_secret_value(SecretId="a", SecretString="rotated")
    thing.delete().goes()
    ack.make("Secret", spec).shows("Recoverable", "scheduled for deletion")
    client.restore_secret(SecretId="a")
    assert thing.is_quiet() and client.get_secret_value(SecretId="a")["SecretString"] == "rotated"


def test_an_access_entry_whose_principal_was_edited_before_a_takeover_is_not_left_behind(ack, aws, ground):
    made = aws.client("eks").create_access_entry(clusterName="main", principalArn=ground.roles[0])
    where = {
        "arn": made["accessEntry"]["accessEntryArn"],
        "ownerAccountID": "123456789012",
        "region": "us-west-2",
    }
    spec = {"clusterName": "main", "principalARN": ground.roles[1]}
    thing = ack.made_by_ack("AccessEntry", spec, {"ackResourceMetadata": where})
    ack.start(services=("AccessEntry",))
    thing.shows("Terminal", "principalARN cannot be changed")
    thing.delete().goes()
    assert aws.client("eks").list_access_entries(clusterName="main")["accessEntries"] == []


def test_a_reply_without_the_description_does_not_count_as_absence(ack, aws, sample):
    ack.start(services=("Key", "Topic"))
    things = sample("Key").synced(), sample("Topic").synced()
    faults = aws.ignore("DescribeKey", None), aws.ignore("GetTopicAttributes", None)
    for thing in things:
        thing.delete().shows("Ready", "UnexpectedReply", "False")
    for fault, thing in zip(faults, things, strict=True):
        fault.lift()
        thing.goes()
    assert aws.marked() == {}
