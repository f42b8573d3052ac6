"""A value that no person wrote is never enforced against a safer one."""

import json
import random

import pytest

from tenure import from_json, replace
from tenure.controllers.aws.connection.cloud import Cloud
from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.drivers import safeguards
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.memo import MEMO, Memo
from tenure.controllers.aws.services.rds.instance import Databases
from tenure.controllers.aws.services.rds.model import DBInstance
from tenure.testing import eventually
from tests.support.ack import SYNCED_BY_ACK, adopting
from tests.support.aws_samples import DATABASE, policy
from tests.support.objects import as_restored

pytestmark = pytest.mark.conformance

RECOVERY = {"PointInTimeRecoverySpecification": {"PointInTimeRecoveryEnabled": True}}
STREAM = {"streamEnabled": True, "streamViewType": "NEW_AND_OLD_IMAGES"}


@pytest.fixture
def running(ack):
    ack.start(services=("all",))


def left_behind(sample, kind, **changes):
    thing = sample(kind, {"deletion-policy": "retain"}, **changes).synced()
    id = thing.id
    thing.delete().goes()
    return id


def through_ack(ack, thing, **written):
    """Hands the object to ACK, which writes these values into its spec, and takes it back."""
    ack.close()
    thing.edit(**written).set_status({"conditions": [SYNCED_BY_ACK]})
    ack.start(services=("all",))
    eventually(lambda: thing.conditions["ResourceSynced"].get("reason") != "")
    return thing.synced()


def keeps(thing, aws, *fields):
    """Whether a reconcile sends nothing, and names the fields that it does not enforce."""
    writes = aws.writes
    message = thing.again().synced().shows("Advisory", "SaferInAws")["message"]
    assert aws.writes == writes
    return all(f"spec.{field}" in message for field in fields)


def test_adoption_imports_nothing_that_could_undo_an_operators_change(running, ack, aws, ground, sample):
    left_behind(sample, "Table", streamSpecification=STREAM, tableReplicas=[{"regionName": "eu-west-1"}])
    left_behind(sample, "DBInstance")
    url = left_behind(sample, "Queue")
    adopt = {"deletion-policy": "delete"}
    table = ack.make("Table", None, adopt | adopting(tableName=ground.name)).synced()
    database = ack.make("DBInstance", None, adopt | adopting(dbInstanceIdentifier=ground.name)).synced()
    queue = ack.make("Queue", None, adopt | adopting(queueURL=url)).synced()
    assert not {"deletionProtectionEnabled", "continuousBackups", "tableReplicas"} & table.spec.keys()
    assert not {"deletionProtection", "backupRetentionPeriod"} & database.spec.keys()
    assert not {"messageRetentionPeriod", "sqsManagedSSEEnabled"} & queue.spec.keys()

    # ACK's adoption does list the replicas.
    table.edit(tableReplicas=[{"regionName": "eu-west-1"}]).again()
    writes = aws.writes
    table.delete().shows("Recoverable", "remove them first: eu-west-1")
    assert aws.writes == writes


def test_what_ack_wrote_for_a_table_lifts_nothing(running, ack, aws, ground, sample):
    db, name = aws.client("dynamodb"), {"TableName": ground.name}
    thing = through_ack(
        ack,
        sample("Table").synced(),
        deletionProtectionEnabled=False,
        continuousBackups={"pointInTimeRecoveryEnabled": False},
        sseSpecification={"enabled": False},
    )
    db.update_table(DeletionProtectionEnabled=True, **name)
    db.update_table(SSESpecification={"Enabled": True}, **name)
    db.update_continuous_backups(**RECOVERY, **name)
    assert keeps(thing, aws, "deletionProtectionEnabled", "continuousBackups", "sseSpecification")
    thing.delete().shows("Ready", "Turn it off in AWS", "False")
    assert not aws.sent("UpdateTable") and not aws.sent("DeleteTable")
    db.update_table(DeletionProtectionEnabled=False, **name)
    thing.goes()


def test_a_protected_database_that_is_taken_over_while_it_is_being_deleted_stays(ack, aws, ground):
    made = aws.client("rds").create_db_instance(
        DBInstanceIdentifier=ground.name,
        Engine="postgres",
        DBInstanceClass="db.t3.micro",
        ManageMasterUserPassword=True,
        DeletionProtection=True,
    )["DBInstance"]
    spec = DATABASE | {"dbInstanceIdentifier": ground.name, "deletionProtection": False}
    thing = ack.made_by_ack("DBInstance", spec, {"dbiResourceID": made["DbiResourceId"]})
    thing.set_status({"ackResourceMetadata": {"arn": made["DBInstanceArn"]}})
    thing.delete()
    ack.start(services=("rds",))
    thing.shows("Ready", "deletion protection is on", "False")
    assert set(aws.writes) <= {"AddTagsToResource"}


def test_a_database_keeps_what_an_operator_raised_until_a_person_lowers_it(running, ack, aws, ground, sample):
    rds, name = aws.client("rds"), {"DBInstanceIdentifier": ground.name}

    def actual():
        [database] = rds.describe_db_instances(**name)["DBInstances"]
        return database["DeletionProtection"], database["BackupRetentionPeriod"], database["MultiAZ"]

    thing = through_ack(
        ack, sample("DBInstance").synced(), deletionProtection=False, backupRetentionPeriod=1, multiAZ=False
    )
    raised = {"DeletionProtection": True, "BackupRetentionPeriod": 35, "MultiAZ": True}
    rds.modify_db_instance(ApplyImmediately=True, **raised, **name)
    assert keeps(thing, aws, "deletionProtection", "backupRetentionPeriod", "multiAZ")

    thing.edit(deletionProtection=True).again().edit(deletionProtection=False, backupRetentionPeriod=7)
    eventually(lambda: actual() == (False, 7, True))
    assert thing.is_quiet()

    # A person's number is enforced from then on. A person's `false` has done its work.
    rds.modify_db_instance(ApplyImmediately=True, **raised, **name)
    thing.again()
    eventually(lambda: actual() == (True, 7, True))

    # Without the record, no value is known to be a person's.
    ack.close()
    rds.modify_db_instance(ApplyImmediately=True, **raised, **name)
    ledger = json.loads(thing.annotations["tenure.dev/ledger"])
    del ledger["notes"][MEMO]
    thing.annotate({"tenure.dev/ledger": json.dumps(ledger), "deletion-policy": "delete"})
    ack.start(services=("rds",))
    assert keeps(thing, aws, "backupRetentionPeriod")
    thing.delete().shows("Ready", "deletion protection is on", "False")
    assert actual() == (True, 35, True)


def test_a_queue_keeps_a_longer_retention_and_a_key(running, ack, aws, sample):
    thing = sample("Queue").synced()
    assert "sqsManagedSSEEnabled" not in thing.spec
    through_ack(ack, thing, messageRetentionPeriod="345600", sqsManagedSSEEnabled="true")
    attributes = {"MessageRetentionPeriod": "1209600", "KmsMasterKeyId": "alias/ours"}
    aws.client("sqs").set_queue_attributes(QueueUrl=thing.id, Attributes=attributes)
    assert keeps(thing, aws, "messageRetentionPeriod", "sqsManagedSSEEnabled")


def test_an_instance_keeps_its_protection_and_a_source_check_that_it_turned_off(running, ack, aws, sample):
    thing = sample("Instance", sourceDestCheckEnabled=None).synced()
    assert "sourceDestCheckEnabled" not in thing.spec
    through_ack(ack, thing, sourceDestCheckEnabled=True, disableAPITermination=False)
    [instance] = aws.ec2.describe_instances(InstanceIds=[thing.id])["Reservations"][0]["Instances"]
    aws.ec2.modify_network_interface_attribute(
        NetworkInterfaceId=instance["NetworkInterfaces"][0]["NetworkInterfaceId"],
        SourceDestCheck={"Value": False},
    )
    aws.ec2.modify_instance_attribute(InstanceId=thing.id, DisableApiTermination={"Value": True})
    assert keeps(thing, aws, "sourceDestCheckEnabled", "disableAPITermination")
    thing.delete().shows("Ready", "deletion protection is on", "False")
    assert not aws.sent("TerminateInstances")


def test_an_adopted_bucket_keeps_what_an_operator_made_safer_and_is_still_repaired(
    running, ack, aws, ground, sample
):
    name = {"Bucket": ground.name}
    expiry = {"id": "old", "status": "Enabled", "filter": {"prefix": "a/"}, "expiration": {"days": 7}}
    block = {"blockPublicACLs": True, "blockPublicPolicy": False}
    left_behind(sample, "Bucket", lifecycle={"rules": [expiry]}, publicAccessBlock=block)
    thing = ack.make("Bucket", None, adopting(name=ground.name)).synced()
    assert thing.is_quiet() and "Advisory" not in thing.conditions

    aws.s3.put_bucket_versioning(VersioningConfiguration={"Status": "Enabled"}, **name)
    aws.s3.delete_bucket_lifecycle(**name)
    rule = {"ApplyServerSideEncryptionByDefault": {"SSEAlgorithm": "aws:kms"}}
    aws.s3.put_bucket_encryption(ServerSideEncryptionConfiguration={"Rules": [rule]}, **name)
    aws.s3.put_public_access_block(PublicAccessBlockConfiguration={"BlockPublicPolicy": True}, **name)
    del aws.calls[:]
    assert keeps(thing.again(), aws, "versioning", "lifecycle", "encryption", "publicAccessBlock")
    assert aws.writes == ["PutPublicAccessBlock"]
    shown = aws.s3.get_public_access_block(**name)["PublicAccessBlockConfiguration"]
    assert shown["BlockPublicAcls"] and shown["BlockPublicPolicy"]


def test_what_tenure_filled_in_or_a_spec_never_had_opens_nothing(running, ack, aws, ground, sample):
    iam = aws.client("iam")
    endpoint, role = sample("VPCEndpoint").synced(), sample("Role").synced()
    service = sample("VPCEndpointServiceConfiguration").synced()
    assert endpoint.is_quiet() and endpoint.spec["policyDocument"]
    through_ack(ack, service, supportedRegions=["us-west-2"])
    aws.ec2.modify_vpc_endpoint(VpcEndpointId=endpoint.id, PolicyDocument=policy("sqs:Get*", principal="*"))
    aws.ec2.modify_vpc_endpoint_service_configuration(ServiceId=service.id, AddSupportedRegions=["eu-west-1"])
    boundary = iam.create_policy(PolicyName="most", PolicyDocument=policy("s3:*"))["Policy"]["Arn"]
    iam.put_role_permissions_boundary(RoleName=ground.name, PermissionsBoundary=boundary)
    assert keeps(endpoint, aws, "policyDocument") and keeps(service, aws, "supportedRegions")
    assert keeps(role, aws, "permissionsBoundary")
    role.edit(permissionsBoundary=boundary).again().edit(permissionsBoundary=None)
    eventually(lambda: "PermissionsBoundary" not in iam.get_role(RoleName=ground.name)["Role"])


def test_a_reservation_that_was_extended_is_not_cut_short(running, ack, aws, sample):
    thing = sample("CapacityReservation").synced()
    ending = {"endDate": "2099-01-01T00:00:00Z", "endDateType": "limited"}
    assert keeps(through_ack(ack, thing, **ending), aws, "endDate", "endDateType")
    assert not aws.sent("ModifyCapacityReservation")


@pytest.mark.parametrize("seed", range(20))
def test_in_any_history_a_retention_is_lowered_only_to_a_value_that_a_person_wrote(seed):
    chance, kind = random.Random(seed), Databases(Cloud(Options(aws_region="us-west-2")), None)
    where = {"ackResourceMetadata": {"ownerAccountID": "1", "region": "us-west-2"}}
    body = {"metadata": {"name": "it"}, "spec": DATABASE | {"dbInstanceIdentifier": "it"}}
    memo, actual, wanted, by_person, lowered = Memo(), 7, 7, False, 0
    for _ in range(200):
        event, days = chance.choice(["edit", "ack", "operator", "loss", "nothing"]), chance.randint(1, 35)
        if event in ("edit", "ack") and days != wanted:
            wanted, by_person = days, event == "edit"
        actual = days if event == "operator" else actual
        memo = Memo() if event == "loss" else memo
        status = where | {"conditions": [SYNCED_BY_ACK] if event == "ack" else []}
        obj = from_json(body | {"status": status}, DBInstance)
        spec = replace(obj.spec, backup_retention_period=wanted)
        safeguards.note_authors(kind, obj, spec, memo, origin="created")
        data = {"DBInstanceIdentifier": "it", "Engine": "postgres", "DBInstanceClass": "db.t3.micro"}
        found = Found("it", {}, data | {"BackupRetentionPeriod": actual}, memo=memo)
        safeguards.note_effect(kind, spec, found, memo)
        sent = safeguards.enforced(kind, spec, found).backup_retention_period
        assert sent == wanted if wanted >= actual else (sent == actual or by_person)
        lowered += sent < actual
        actual = sent
    assert lowered


@pytest.mark.parametrize("how", ["retained", "without its ledger"])
def test_a_restored_database_does_not_enforce_what_ack_wrote(running, ack, aws, ground, sample, how):
    rds, name = aws.client("rds"), {"DBInstanceIdentifier": ground.name}
    thing = sample("DBInstance", {"deletion-policy": "retain"} if how == "retained" else None).synced()
    through_ack(ack, thing, backupRetentionPeriod=1)
    rds.modify_db_instance(ApplyImmediately=True, BackupRetentionPeriod=35, **name)
    thing.again().shows("Advisory", "SaferInAws")
    backup = as_restored(thing.get(), *(["annotations"] if how == "retained" else []))
    if how != "retained":
        ack.close()
        thing.set_metadata(finalizers=None)
    thing.delete().goes()
    ack.kube.create(backup)
    ack.start(services=("rds",))
    thing.synced()
    assert rds.describe_db_instances(**name)["DBInstances"][0]["BackupRetentionPeriod"] == 35


def test_a_queue_that_ack_adopted_stays_found_when_its_annotation_is_dropped(ack, aws, ground):
    url = aws.client("sqs").create_queue(QueueName=ground.name)["QueueUrl"]
    status = {"queueURL": url, "conditions": [SYNCED_BY_ACK]}
    annotations = adopting("adopt-or-create") | {"adopted": "true"}
    thing = ack.made_by_ack("Queue", {"queueName": ground.name}, status, annotations)
    ack.start(services=("sqs",))
    eventually(lambda: thing.conditions["ResourceSynced"].get("reason") != "")
    thing.synced().annotate({"adopted": None}).again()  # As `kubectl replace` does, since ACK wrote it.
    thing.delete().goes()
    assert not aws.sent("DeleteQueue")


def test_read_only_that_a_replace_drops_does_not_let_the_queue_go(running, ack, aws, sample):
    thing = sample("Queue")
    manifest = as_restored(thing.synced().get())
    thing.annotate({"read-only": "true"}).again()
    manifest["metadata"]["resourceVersion"] = thing.get()["metadata"]["resourceVersion"]
    ack.kube.request(
        "PUT", f"/apis/sqs.services.k8s.aws/v1alpha1/namespaces/{ack.kube.namespace}/queues/it", manifest
    )
    eventually(lambda: thing.finalizers)
    thing.again().delete().goes()
    assert not aws.sent("DeleteQueue")


def test_recovery_that_the_spec_had_off_stays_on_once_an_operator_turns_it_on(running, aws, ground, sample):
    db = aws.client("dynamodb")
    thing = sample("Table", continuousBackups={"pointInTimeRecoveryEnabled": False}).synced()
    db.update_continuous_backups(
        TableName=ground.name, PointInTimeRecoverySpecification={"PointInTimeRecoveryEnabled": True}
    )
    thing.again().again()
    assert "'PointInTimeRecoveryStatus': 'ENABLED'" in str(
        db.describe_continuous_backups(TableName=ground.name)
    )
