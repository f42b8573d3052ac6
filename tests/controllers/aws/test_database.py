"""DBInstance: its password, its last snapshot, and what AWS changes by itself."""

import json

import pytest

from tenure.controllers.aws.services.rds.passwords import LAST_APPLIED
from tenure.controllers.aws.services.rds.snapshots import BACKUPS, NAME, SKIP
from tenure.testing import eventually
from tests.support.aws_samples import DATABASE, SAMPLES
from tests.support.planning import plan_for

pytestmark = pytest.mark.conformance

WITH_PASSWORD = {"manageMasterUserPassword": None, "masterUserPassword": {"name": "login", "key": "password"}}


@pytest.fixture(autouse=True)
def running(ack):
    ack.start(services=("rds",))


@pytest.fixture
def rds(aws):
    return aws.client("rds")


def passwords(aws):
    return [
        call.parameters["MasterUserPassword"] for call in aws.calls if "MasterUserPassword" in call.parameters
    ]


def store(kube, password):
    secret = {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "login"},
        "stringData": {"password": password},
    }
    kube.apply(secret)


def test_the_password_is_sent_once_for_each_value_and_is_shown_nowhere(ack, aws, kube, sample, proxy, capfd):
    thing = sample("DBInstance", **WITH_PASSWORD)
    thing.shows("Ready", "login does not exist", "False")
    assert (aws.writes, thing.finalizers) == ([], [])
    store(kube, "first-secret\n")
    assert thing.is_quiet() and passwords(aws) == ["first-secret"]
    assert thing.annotations[LAST_APPLIED] == f"{kube.namespace}/login.password"

    ack.close()
    store(kube, "second-secret")
    plan = plan_for(proxy, kube.namespace, *aws.controllers(services=("rds",)), time_scale=0.1)
    assert [each.field for change in plan.changes for each in change.fields] == ["masterUserPassword"]
    ack.start(services=("rds",))
    eventually(lambda: len(passwords(aws)) == 2)
    assert thing.is_quiet() and passwords(aws) == ["first-secret", "second-secret"]

    echo = aws.fail("ModifyDBInstance", "InvalidParameterValue", message="pw@3 is not valid")
    store(kube, "pw@3")
    thing.shows("Terminal", "[redacted] is not valid")
    shown = json.dumps([thing.get(), kube.list("Event")]) + repr(plan) + "".join(capfd.readouterr())
    assert not [each for each in ("first-secret", "second-secret", "pw@3") if each in shown]
    echo.lift()

    kube.delete("Secret", "login")
    thing.edit(dbInstanceClass="db.t3.large").shows("Ready", "login does not exist", "False")
    eventually(lambda: [c for c in aws.sent("ModifyDBInstance") if "DBInstanceClass" in c.parameters])
    thing.delete().goes()


def test_a_takeover_sends_no_password_and_a_restore_sends_it_once(ack, aws, kube, rds, sample):
    ack.close()
    store(kube, "first-secret")
    made = rds.create_db_instance(
        DBInstanceIdentifier="old",
        Engine="postgres",
        DBInstanceClass="db.t3.micro",
        AllocatedStorage=20,
        MasterUsername="root",
        MasterUserPassword="first-secret",
    )["DBInstance"]
    status = {"dbiResourceID": made["DbiResourceId"]}
    spec = DATABASE | {
        "dbInstanceIdentifier": "old",
        "masterUserPassword": WITH_PASSWORD["masterUserPassword"],
    }
    thing = ack.made_by_ack("DBInstance", spec, status).annotate(
        {LAST_APPLIED: f"{kube.namespace}/login.password"}
    )
    thing.set_status({"ackResourceMetadata": {"arn": made["DBInstanceArn"]}})
    ack.start(services=("rds",))
    assert thing.is_quiet() and set(aws.writes) == {"AddTagsToResource"}

    restored = ack.make(
        "DBInstance", spec | {"dbInstanceIdentifier": "new", "dbSnapshotIdentifier": "nightly"}, name="new"
    )
    restored.shows("Recoverable", "DBSnapshotNotFound")
    rds.create_db_snapshot(DBInstanceIdentifier="old", DBSnapshotIdentifier="nightly")
    replica = ack.make(
        "DBInstance",
        spec | {"dbInstanceIdentifier": "copy", "sourceDBInstanceIdentifier": "old"},
        name="copy",
    )
    assert restored.synced() and replica.is_quiet() and restored.is_quiet()
    assert [
        c.parameters["DBInstanceIdentifier"] for c in aws.calls if "MasterUserPassword" in c.parameters
    ] == ["new"]
    replica.annotate({SKIP: "false"}).delete().shows("Ready", "a replica or a member", "False")
    assert not aws.sent("DeleteDBInstance")


def test_a_database_stays_until_protection_and_its_final_snapshot_allow_it_to_go(aws, ground, rds, sample):
    thing = sample("DBInstance", deletionProtection=True).synced()
    rds.create_db_snapshot(DBInstanceIdentifier=ground.name, DBSnapshotIdentifier="taken")
    thing.annotate({NAME: "taken", SKIP: "true"}).shows("Terminal", "remove one")
    writes = aws.writes
    thing.edit(deletionProtection=None).delete().shows("Ready", "spec.deletionProtection", "False")
    thing.edit(deletionProtection=False).shows("Recoverable", "remove one")
    thing.annotate({SKIP: None, BACKUPS: "maybe"}).shows("Recoverable", "neither true nor false")
    aws.show(thing.arn, DBInstanceStatus="failed")
    thing.annotate({BACKUPS: None}).shows("Ready", "failed cannot have one", "False")
    assert aws.writes == writes
    aws.show(thing.arn, DBInstanceStatus="available")
    thing.again().shows("Recoverable", "DBSnapshotAlreadyExists")
    eventually(lambda: rds.describe_db_instances()["DBInstances"][0]["DeletionProtection"])

    aws.simulator.records.busy_seconds = 3600
    aws.lose_reply("DeleteDBInstance").strikes = lambda call: (
        "-final-" in call.parameters.get("FinalDBSnapshotIdentifier", "")
    )
    thing.annotate({NAME: None, SKIP: "false"}).shows("Ready", "is deleting", "False")
    aws.simulator.records.busy_seconds = 0
    thing.goes()
    final = [
        c.parameters
        for c in aws.sent("DeleteDBInstance")
        if c.parameters["FinalDBSnapshotIdentifier"] != "taken"
    ]
    assert [each["DeleteAutomatedBackups"] for each in final] == ["false"]
    assert rds.describe_db_snapshots(DBSnapshotIdentifier=final[0]["FinalDBSnapshotIdentifier"])[
        "DBSnapshots"
    ]


def test_what_aws_moves_by_itself_causes_no_write(aws, ground, rds, sample):
    thing = sample(
        "DBInstance",
        availabilityZone="us-west-2a",
        storageType="io1",
        iops=1000,
        preferredMaintenanceWindow="Mon:01:00-Mon:02:00",
    ).synced()
    writes = aws.writes
    aws.show(
        thing.arn,
        AllocatedStorage=22,
        EngineVersion="16.10",
        AvailabilityZone="us-west-2b",
        Iops=1100,
        DBInstanceStatus="storage-optimization",
        PendingModifiedValues={"CACertificateIdentifier": "rds-ca-rsa4096-g1"},
    )
    assert thing.again().is_quiet()
    aws.show(thing.arn, DBInstanceStatus="stopped")
    thing.edit(multiAZ=True).shows("Ready", "stopped", "False")
    assert aws.writes == writes

    aws.show(thing.arn, DBInstanceStatus="storage-full", AllocatedStorage=None, EngineVersion=None)
    thing.edit(allocatedStorage=40, engineVersion="17")
    eventually(lambda: len(aws.sent("ModifyDBInstance")) == 2)
    first, second = (
        set(c.parameters) - {"Action", "Version", "DBInstanceIdentifier", "ApplyImmediately"}
        for c in aws.sent("ModifyDBInstance")
    )
    assert (first, second) == (
        {"AllocatedStorage", "Iops"},
        {"MultiAZ", "EngineVersion", "AllowMajorVersionUpgrade"},
    )


def test_a_renamed_database_is_followed_and_a_restored_one_under_its_name_is_left_alone(
    aws, ground, rds, sample
):
    thing = sample("DBInstance").synced()
    tags = rds.list_tags_for_resource(ResourceName=thing.arn)["TagList"]
    rds.create_db_snapshot(DBInstanceIdentifier=ground.name, DBSnapshotIdentifier="nightly")
    rds.modify_db_instance(DBInstanceIdentifier=ground.name, NewDBInstanceIdentifier="before")
    thing.again().shows("Terminal", "cannot be changed from 'before'")
    rds.restore_db_instance_from_db_snapshot(
        DBInstanceIdentifier=ground.name, DBSnapshotIdentifier="nightly", Tags=tags
    )
    thing.again().shows("Recoverable", "has been renamed to before")
    thing.delete().goes()
    assert [each["DBInstanceIdentifier"] for each in rds.describe_db_instances()["DBInstances"]] == [
        ground.name
    ]


def test_a_new_object_waits_for_the_name_of_a_database_that_is_being_deleted(ack, aws, ground, rds, sample):
    sample("DBInstance", {"deletion-policy": "retain"}).synced().delete().goes()
    aws.simulator.records.busy_seconds = 3600
    rds.delete_db_instance(DBInstanceIdentifier=ground.name, SkipFinalSnapshot=True)
    thing = ack.make("DBInstance", SAMPLES["DBInstance"].spec(ground))
    thing.shows("Ready", "is deleting", "False")
    aws.simulator.records.busy_seconds = 0
    assert [thing.synced().id] == list(aws.marked()) and len(aws.sent("CreateDBInstance")) == 2
