"""Data goes only if there is none, if a copy is kept, or if a person has said so."""

from datetime import UTC, datetime, timedelta

import pytest

from tenure import Meta
from tenure.controllers.aws.models.annotations import allows_data_loss
from tenure.controllers.aws.services.rds.snapshots import SKIP
from tenure.controllers.aws.services.sqs.queue import Queue
from tenure.testing import eventually

pytestmark = pytest.mark.conformance

ITEM = {"id": {"S": "1"}}


@pytest.fixture
def running(ack):
    ack.annotate_namespace(
        {f"{name}.services.k8s.aws/deletion-policy": "delete" for name in ("sqs", "dynamodb")}
    )
    ack.start(services=("sqs", "dynamodb", "rds"))


@pytest.fixture
def table(running, aws, ground, sample):
    thing = sample("Table").synced()
    aws.client("dynamodb").put_item(TableName=ground.name, Item=ITEM)
    aws.show(thing.arn, ItemCount=0)  # DynamoDB counts every six hours.
    return thing


@pytest.mark.parametrize("key", ["services.k8s.aws/deletion-policy", "tenure.dev/deletion-policy"])
def test_either_annotation_is_a_persons_word(key):
    def allows(annotations):
        return allows_data_loss(Queue(metadata=Meta(name="it", annotations=annotations)))

    assert allows({key: "delete"})
    assert not (allows({key: "retain"}) or allows({}) or allows_data_loss(None))


@pytest.mark.parametrize(
    ("annotations", "snapshots"),
    [({}, 1), ({"services.k8s.aws/deletion-policy": "delete"}, 1), ({SKIP: "true"}, 0)],
)
def test_a_database_leaves_a_snapshot_unless_that_is_skipped(running, aws, sample, annotations, snapshots):
    sample("DBInstance").synced().annotate(annotations).delete().goes()
    listed = aws.client("rds").describe_db_snapshots()["DBSnapshots"]
    assert sum("-final-" in each["DBSnapshotIdentifier"] for each in listed) == snapshots


def test_a_replica_goes_without_a_snapshot_and_a_failed_database_waits(running, ack, aws, ground, sample):
    source = sample("DBInstance").synced()
    spec = source.spec | {"dbInstanceIdentifier": "copy", "sourceDBInstanceIdentifier": ground.name}
    ack.make("DBInstance", spec, name="copy").synced().delete().goes()
    aws.show(source.arn, DBInstanceStatus="failed")
    source.delete().shows("Ready", "skip-final-snapshot=true", "False")
    assert [call.parameters["SkipFinalSnapshot"] for call in aws.sent("DeleteDBInstance")] == ["true"]


def test_a_table_goes_only_after_its_one_backup_is_complete(aws, table):
    db, lost = aws.client("dynamodb"), aws.lose_reply("CreateBackup")
    aws.simulator.records.busy_seconds = 3600
    table.delete().shows("Ready", "is being taken", "False")
    assert lost.struck and not aws.sent("DeleteTable")
    aws.simulator.records.busy_seconds = 0
    table.goes()
    [backup] = db.list_backups()["BackupSummaries"]
    db.restore_table_from_backup(TargetTableName="back", BackupArn=backup["BackupArn"])
    assert db.scan(TableName="back")["Items"] == [ITEM]


def test_a_deletion_that_is_held_up_takes_new_backups_and_keeps_the_last_three(aws, table):
    db, refusal = aws.client("dynamodb"), aws.fail("DeleteTable", "AccessDeniedException")
    table.delete()
    taken = []

    def newest():
        listed = (each["BackupArn"] for each in db.list_backups()["BackupSummaries"])
        return next((arn for arn in listed if arn not in taken), None)

    for hours in (4, 3, 2, 1):
        taken.append(eventually(newest))
        aws.show(taken[-1], BackupCreationDateTime=datetime.now(UTC) - timedelta(hours=hours))
    taken.append(eventually(newest))
    assert {each["BackupArn"] for each in db.list_backups()["BackupSummaries"]} == set(taken[-3:])
    refusal.lift()
    table.goes()


def test_a_table_that_cannot_be_counted_or_backed_up_stays_until_a_person_lets_it_go(aws, table):
    aws.fail("Scan", "AccessDeniedException"), aws.fail("CreateBackup", "AccessDeniedException")
    table.delete().shows("Recoverable", "cannot be backed up")
    assert not aws.sent("DeleteTable")
    table.annotate({"deletion-policy": "delete"}).goes()


def test_an_empty_table_leaves_no_backup(running, aws, sample):
    sample("Table").synced().delete().goes()
    assert aws.sent("Scan") and not aws.sent("CreateBackup")


@pytest.mark.parametrize("message", ["waiting", "in flight", "delayed"])
def test_a_queue_waits_for_its_messages(running, aws, sample, message):
    sqs, thing = aws.client("sqs"), sample("Queue", visibilityTimeout="900").synced()
    queue = {"QueueUrl": thing.id}
    sqs.send_message(MessageBody="order", DelaySeconds=900 if message == "delayed" else 0, **queue)
    if message == "in flight":
        assert sqs.receive_message(**queue)["Messages"]
    thing.delete().shows("Ready", "still has messages", "False")
    assert not aws.sent("DeleteQueue")
    if message == "waiting":
        sqs.purge_queue(**queue)
    else:
        thing.annotate({"deletion-policy": "delete"})
    thing.goes()
    assert aws.inventory() == {}


def test_a_queue_that_may_not_be_read_is_not_taken_for_gone(running, aws, ground, sample):
    thing = sample("Queue").synced()
    aws.simulator.sqs.forbidden.add(ground.name)
    thing.delete().shows("Recoverable", "is listed but cannot be read")
    aws.simulator.sqs.forbidden.clear()
    thing.goes()
    assert aws.inventory() == {}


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
