"""What moto's RDS lacks: unique IDs, states, settings that it drops, and most refusals."""

from __future__ import annotations

import secrets
from datetime import UTC, datetime
from typing import Any

from moto.ec2.models import ec2_backends
from moto.rds.models import rds_backends

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Records, Refusal, tags_in, used
from tenure.simulators.aws.rds_checks import check_settings

# By parameter: its name in the description.
_KEPT = {
    "EnablePerformanceInsights": "PerformanceInsightsEnabled",
    "EnableIAMDatabaseAuthentication": "IAMDatabaseAuthenticationEnabled",
    **{
        name: name
        for name in (
            "CACertificateIdentifier",
            "CopyTagsToSnapshot",
            "DatabaseInsightsMode",
            "DeletionProtection",
            "MonitoringInterval",
            "MonitoringRoleArn",
            "NetworkType",
            "PerformanceInsightsRetentionPeriod",
            "PromotionTier",
            "StorageThroughput",
        )
    },
}
_DEFERRED = "AllocatedStorage", "DBInstanceClass", "EngineVersion", "Iops", "MultiAZ", "StorageType"
"""Without ApplyImmediately these wait for a maintenance window, which never comes here."""
_MODIFIABLE = "available", "storage-full", "storage-optimization", "backing-up"


class Rds(Layer):
    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self.failing_versions: set[str] = set()
        """An upgrade to one of these engine versions is accepted, and then rolled back."""
        self._deleting: dict[str, Data] = {}

    def by_arn(self, account: str, region: str) -> dict[str, dict[str, str]]:
        groups = [each for rds in used(rds_backends, account, region) for each in rds.subnet_groups.values()]
        return {group.arn: tags_in(group.tags) for group in groups}

    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        here = [each for arn, each in self._deleting.items() if f":{region}:{account}:" in arn]
        found = {
            f"{each['DBInstanceIdentifier']}:{each['DbiResourceId']}": tags_in(each["TagList"])
            for each in here
        }
        for rds in used(rds_backends, account, region):
            found |= {f"{name}:{db.dbi_resource_id}": tags_in(db.tags) for name, db in rds.databases.items()}
            found |= {name: tags_in(group.tags) for name, group in rds.subnet_groups.items()}
        return found

    def create_db_subnet_group(self, x: Exchange) -> Data:
        if (name := x.given["DBSubnetGroupName"].lower()) in _backend(x).subnet_groups:
            raise Refusal("DBSubnetGroupAlreadyExists", f"The DB subnet group {name} already exists")
        _check_subnets(x)
        return x.forward(DBSubnetGroupName=name)

    def modify_db_subnet_group(self, x: Exchange) -> Data:
        _check_subnets(x)
        return x.forward()

    def delete_db_subnet_group(self, x: Exchange) -> None:
        name = x.given["DBSubnetGroupName"]
        if any(each.get("DBSubnetGroup", {}).get("DBSubnetGroupName") == name for each in self._all(x)):
            raise Refusal("InvalidDBSubnetGroupStateFault", f"A database still uses the subnet group {name}")
        x.forward()

    def create_db_instance(self, x: Exchange) -> Data:
        if _arn(x) in self._deleting or _name(x) in _backend(x).databases:
            raise Refusal("DBInstanceAlreadyExists", "DB instance already exists")
        is_new = x.call.operation == "CreateDBInstance" and "DBClusterIdentifier" not in x.given
        if is_new and not (x.given.get("MasterUserPassword") or x.given.get("ManageMasterUserPassword")):
            raise Refusal("InvalidParameterValue", "The parameter MasterUserPassword must be provided")
        source = _backend(x).databases.get(x.given.get("SourceDBInstanceIdentifier", ""))
        check_settings(x, {"Engine": source.engine} if source else {})
        # moto names a first backup by the minute, and would refuse a second database of this name.
        snapshots = _backend(x).database_snapshots
        for name in [name for name in snapshots if name.startswith(f"rds:{_name(x)}-")]:
            del snapshots[name]
        x.forward(DBInstanceIdentifier=_name(x))
        _backend(x).databases[_name(x)].dbi_resource_id = f"db-{secrets.token_hex(13).upper()}"
        self.records.shown[_arn(x)] = {"LatestRestorableTime": datetime.now(UTC)}
        return self._keep(x, "creating")

    create_db_instance_read_replica = restore_db_instance_from_db_snapshot = create_db_instance

    def describe_db_instances(self, x: Exchange) -> Data:
        if "DBInstanceIdentifier" in x.given:
            return {"DBInstances": [self._one(x)]}
        ids = [
            id
            for each in x.given.get("Filters", ())
            if each["Name"] == "dbi-resource-id"
            for id in each["Values"]
        ]
        return {"DBInstances": [each for each in self._all(x) if not ids or each["DbiResourceId"] in ids]}

    def modify_db_instance(self, x: Exchange) -> Data:
        database, given = self._one(x), x.given
        at_once = given.keys() <= {"DBInstanceIdentifier", "ApplyImmediately", "DeletionProtection"}
        if not at_once and database["DBInstanceStatus"] not in _MODIFIABLE:
            raise Refusal("InvalidDBInstanceState", f"The instance is {database['DBInstanceStatus']}")
        if given.keys() <= {"DBInstanceIdentifier", "ApplyImmediately"}:
            raise Refusal("InvalidParameterCombination", "No modifications were requested")
        if given.get("AllocatedStorage", database["AllocatedStorage"]) < database["AllocatedStorage"]:
            raise Refusal("InvalidParameterCombination", "Storage cannot shrink")
        check_settings(x, database)
        shown = self.records.shown[_arn(x)]
        pending = (shown.get("PendingModifiedValues") or {}) | x.pick(*_DEFERRED)
        if given.get("ApplyImmediately"):
            given |= pending
            shown["PendingModifiedValues"] = None
        else:
            x.given = given = {name: value for name, value in given.items() if name not in _DEFERRED}
            shown["PendingModifiedValues"] = pending or None
        if given.get("EngineVersion") in self.failing_versions:
            del given["EngineVersion"]
        x.forward()
        if "DBPortNumber" in given:
            shown["Endpoint"] = database["Endpoint"] | {"Port": given["DBPortNumber"]}
        if logs := given.get("CloudwatchLogsExportConfiguration"):
            exported = {*(database["EnabledCloudwatchLogsExports"] or ()), *logs.get("EnableLogTypes", ())}
            shown["EnabledCloudwatchLogsExports"] = sorted(exported - set(logs.get("DisableLogTypes", ())))
        if "NewDBInstanceIdentifier" in given:
            given["DBInstanceIdentifier"] = given["NewDBInstanceIdentifier"]
            self.records.shown[_arn(x)] = shown
        return self._keep(x, None if at_once else "modifying")

    def delete_db_instance(self, x: Exchange) -> Data:
        database, arn = self._one(x), _arn(x)
        if arn in self._deleting:
            raise Refusal("InvalidDBInstanceState", "The instance is already being deleted")
        if database.get("DeletionProtection"):
            raise Refusal("InvalidParameterCombination", "Cannot delete a protected DB instance")
        if bool(x.given.get("SkipFinalSnapshot")) == ("FinalDBSnapshotIdentifier" in x.given):
            raise Refusal("InvalidParameterCombination", "Give either SkipFinalSnapshot or a snapshot's name")
        if x.given.get("FinalDBSnapshotIdentifier", "") in _backend(x).database_snapshots:
            raise Refusal("DBSnapshotAlreadyExists", "A snapshot of that name already exists")
        x.forward()
        self._deleting[arn] = database = database | {"DBInstanceStatus": "deleting"}
        self.records.later(lambda: self._deleting.pop(arn))
        return {"DBInstance": database}

    def _keep(self, x: Exchange, state: str | None) -> Data:
        self.records.shown[_arn(x)] |= {
            shown: x.given[name] for name, shown in _KEPT.items() if name in x.given
        }
        if state:
            self.records.pass_through(_arn(x), {"DBInstanceStatus": state}, {"DBInstanceStatus": "available"})
        return {"DBInstance": self._one(x)}

    def _one(self, x: Exchange) -> Data:
        if _arn(x) in self._deleting:
            return self._deleting[_arn(x)]
        shown = self.records.over(_arn(x), x.every("DescribeDBInstances", DBInstanceIdentifier=_name(x))[0])
        return shown | {"EnabledCloudwatchLogsExports": shown.get("EnabledCloudwatchLogsExports") or None}

    def _all(self, x: Exchange) -> list[Data]:
        leaving = [
            each for arn, each in self._deleting.items() if f":{x.call.region}:{x.call.account}:" in arn
        ]
        return [
            *(self.records.over(each["DBInstanceArn"], each) for each in x.every("DescribeDBInstances")),
            *leaving,
        ]


def _name(x: Exchange) -> str:
    return str(x.given["DBInstanceIdentifier"]).lower()


def _arn(x: Exchange) -> str:
    return f"arn:aws:rds:{x.call.region}:{x.call.account}:db:{_name(x)}"


def _backend(x: Exchange) -> Any:
    return rds_backends[x.call.account][x.call.region]


def _check_subnets(x: Exchange) -> None:
    zones = {
        id: zone
        for zone, subnets in ec2_backends[x.call.account][x.call.region].subnets.items()
        for id in subnets
    }
    if missing := [id for id in x.given["SubnetIds"] if id not in zones]:
        raise Refusal("InvalidSubnet", f"The subnet {missing[0]} is invalid")
    if len({zones[id] for id in x.given["SubnetIds"]}) < 2:
        raise Refusal("DBSubnetGroupDoesNotCoverEnoughAZs", "The subnets must cover at least two zones")
