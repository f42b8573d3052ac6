"""DBInstance: the requests that RDS takes, and the changes that it accepts and does not make."""

import re

import pytest

from tenure.testing import eventually
from tests.support.aws_samples import TRUST

pytestmark = pytest.mark.conformance


@pytest.fixture(autouse=True)
def running(ack):
    ack.start(services=("rds",))


@pytest.fixture
def rds(aws):
    return aws.client("rds")


def modifications(aws):
    routine = "Action", "Version", "DBInstanceIdentifier"
    return [
        {name: value for name, value in call.parameters.items() if name not in routine}
        for call in aws.sent("ModifyDBInstance")
    ]


def test_an_upgrade_that_was_rolled_back_is_sent_again_only_after_an_edit(ack, aws, sample):
    thing = sample("DBInstance").synced()
    aws.simulator.rds.failing_versions.add("17.2")
    thing.edit(engineVersion="17.2").shows("Recoverable", "still on 16.4")
    ack.start(services=("rds",))
    thing.edit(dbInstanceClass="db.t3.large")
    eventually(lambda: len(modifications(aws)) > 1)
    thing.shows("Recoverable", "still on 16.4")
    assert ["EngineVersion" in each for each in modifications(aws)] == [True, False]
    aws.simulator.rds.failing_versions.clear()
    thing.edit(engineVersion="16.4").synced().edit(engineVersion="17.2")
    eventually(lambda: len(modifications(aws)) == 3)
    assert thing.is_quiet()


def test_what_waits_for_the_maintenance_window_is_started_only_by_a_change_that_must(
    aws, kube, ground, rds, sample
):
    kube.apply(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "login"},
            "stringData": {"key": "long-enough"},
        }
    )
    thing = sample(
        "DBInstance", manageMasterUserPassword=None, masterUserPassword={"name": "login", "key": "key"}
    ).synced()
    rds.modify_db_instance(DBInstanceIdentifier=ground.name, EngineVersion="16.9")
    kube.patch("Secret", "login", {"stringData": {"key": "another-long-one"}})
    eventually(lambda: len(modifications(aws)) == 1)
    thing.edit(deletionProtection=True, backupRetentionPeriod=14)
    eventually(lambda: len(modifications(aws)) == 2)
    assert thing.is_quiet() and thing.status["pendingModifiedValues"] == {"engineVersion": "16.9"}
    thing.edit(dbInstanceClass="db.t3.large")
    eventually(lambda: rds.describe_db_instances()["DBInstances"][0]["DBInstanceClass"] == "db.t3.large")


def test_a_database_is_not_synced_while_a_change_to_its_spec_is_pending(aws, sample):
    thing = sample("DBInstance").synced()
    aws.show(thing.arn, PendingModifiedValues={"DBInstanceClass": "db.t3.small"})
    thing.edit(dbInstanceClass="db.t3.small").shows("Ready", "has yet to change dbInstanceClass", "False")
    aws.show(thing.arn, PendingModifiedValues=None, DBInstanceClass="db.t3.small")
    assert thing.synced() and not modifications(aws)


SMALL = {"storageType": "gp3", "iops": 3000, "storageThroughput": 125}


@pytest.mark.parametrize(
    ("first", "shown", "edit", "sent"),
    [
        (SMALL, 3000, {"allocatedStorage": 50}, {"AllocatedStorage": "50"}),
        (SMALL, 3000, {"allocatedStorage": 400}, {"AllocatedStorage": "400", "Iops": "12000"}),
        (
            {"storageType": "gp3", "allocatedStorage": 500},
            15000,
            {"allocatedStorage": 600},
            {"AllocatedStorage": "600", "Iops": "15000"},
        ),
        (
            {"storageType": "gp3", "allocatedStorage": 500},
            12000,
            {"storageThroughput": 750},
            {"AllocatedStorage": "500", "Iops": "12000", "StorageThroughput": "750"},
        ),
        (
            {"storageType": "io1"},
            1000,
            {"allocatedStorage": 100},
            {"AllocatedStorage": "100", "Iops": "1000"},
        ),
        ({"storageType": "gp2"}, None, {"allocatedStorage": 100}, {"AllocatedStorage": "100"}),
    ],
)
def test_iops_go_with_a_change_of_storage_exactly_where_rds_wants_them(aws, sample, first, shown, edit, sent):
    thing = sample("DBInstance", **first).synced()
    aws.show(thing.arn, Iops=shown)
    thing.edit(**edit)
    assert eventually(lambda: modifications(aws)) == [sent | {"ApplyImmediately": "true"}]
    assert thing.is_quiet()


def test_growth_waits_for_the_last_change_of_storage(aws, sample):
    thing = sample("DBInstance").synced()
    aws.show(thing.arn, DBInstanceStatus="storage-optimization")
    thing.edit(allocatedStorage=40).shows("Recoverable", "being optimized")
    aws.show(thing.arn, DBInstanceStatus="available")
    thing.synced()


def test_the_original_manifest_serves_for_a_restore_and_for_a_replica(ack, aws, ground, rds, sample):
    rds.create_db_parameter_group(
        DBParameterGroupName="tuned", DBParameterGroupFamily="postgres16", Description="a"
    )
    spec = sample("DBInstance", dbName="shop", dbParameterGroupName="tuned").synced().spec
    rds.create_db_snapshot(DBInstanceIdentifier=ground.name, DBSnapshotIdentifier="nightly")
    for name, source in (
        ("new", {"dbSnapshotIdentifier": "nightly"}),
        ("copy", {"sourceDBInstanceIdentifier": ground.name}),
    ):
        thing = ack.make("DBInstance", spec | source | {"dbInstanceIdentifier": name}, name=name).synced()
        assert thing.status["dbParameterGroups"][0]["dbParameterGroupName"] == "tuned"


def test_a_feature_is_turned_off_by_its_switch_alone(aws, sample):
    role = aws.client("iam").create_role(RoleName="watch", AssumeRolePolicyDocument=TRUST)["Role"]["Arn"]
    thing = sample(
        "DBInstance",
        monitoringInterval=60,
        monitoringRoleARN=role,
        performanceInsightsEnabled=True,
        performanceInsightsRetentionPeriod=7,
        performanceInsightsKMSKeyID="alias/insights",
    ).synced()
    thing.edit(monitoringInterval=0, performanceInsightsEnabled=False, performanceInsightsKMSKeyID="another")
    assert eventually(lambda: modifications(aws)) == [
        {"MonitoringInterval": "0", "EnablePerformanceInsights": "false"}
    ]
    assert thing.is_quiet()


def test_after_a_switchover_the_retired_database_is_not_published_and_the_live_one_can_be_taken(
    aws, ground, rds, sample
):
    thing = sample("DBInstance").synced()
    tags = rds.list_tags_for_resource(ResourceName=thing.arn)["TagList"]
    rds.create_db_snapshot(DBInstanceIdentifier=ground.name, DBSnapshotIdentifier="nightly")
    rds.modify_db_instance(DBInstanceIdentifier=ground.name, NewDBInstanceIdentifier=f"{ground.name}-old1")
    green = rds.restore_db_instance_from_db_snapshot(
        DBInstanceIdentifier=ground.name, DBSnapshotIdentifier="nightly", Tags=tags
    )["DBInstance"]
    message = thing.again().shows("Recoverable", "blue/green")["message"]
    assert "endpoint" not in thing.status
    thing.annotate({"tenure.dev/outcome": re.search(r"tenure.dev/outcome=(\S+)", message)[1]})
    assert thing.is_quiet() and thing.status["dbiResourceID"] == green["DbiResourceId"]
    assert thing.status["endpoint"]["address"] == green["Endpoint"]["Address"]
    thing.annotate({"deletion-policy": "delete"}).delete().goes()
    left = rds.describe_db_instances()["DBInstances"]
    assert [each["DBInstanceIdentifier"] for each in left] == [f"{ground.name}-old1"]
