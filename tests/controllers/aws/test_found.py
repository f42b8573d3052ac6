"""Restores, replaced manifests and held-up deletions must not cost an AWS resource its data."""

from datetime import UTC, datetime, timedelta

import pytest

from tenure.testing import eventually
from tests.controllers.aws.test_safeguards import running, through_ack  # noqa: F401
from tests.support.ack import SYNCED_BY_ACK, adopting
from tests.support.objects import as_restored

pytestmark = pytest.mark.conformance

ADOPTED = "services.k8s.aws/adopted"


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
    thing.synced().annotate({ADOPTED: None}).again()  # As `kubectl replace` does, since ACK wrote it.
    thing.delete().goes()
    assert not aws.sent("DeleteQueue")


def test_items_written_while_a_deletion_is_held_up_are_in_the_backup(running, aws, ground, sample):
    db, thing = aws.client("dynamodb"), sample("Table").synced()
    db.put_item(TableName=ground.name, Item={"id": {"S": "before"}})
    refusal = aws.fail("DeleteTable", "AccessDeniedException")
    thing.delete()
    eventually(lambda: refusal.struck > 1)
    [first] = db.list_backups()["BackupSummaries"]
    aws.show(first["BackupArn"], BackupCreationDateTime=datetime.now(UTC) - timedelta(hours=20))
    db.put_item(TableName=ground.name, Item={"id": {"S": "meanwhile"}})
    refusal.lift()
    thing.goes()
    newest = max(db.list_backups()["BackupSummaries"], key=lambda each: each["BackupCreationDateTime"])
    db.restore_table_from_backup(TargetTableName="back", BackupArn=newest["BackupArn"])
    assert db.scan(TableName="back")["Count"] == 2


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
