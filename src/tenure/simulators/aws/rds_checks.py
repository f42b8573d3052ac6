"""The combinations of a database's settings that RDS refuses and moto accepts."""

from __future__ import annotations

from tenure.simulators.aws.exchange import Data, Exchange, Refusal
from tenure.simulators.aws.iam import missing_role

_OPEN_SOURCE = "postgres", "mysql", "mariadb"
_LARGE_GP3 = 400


def check_settings(x: Exchange, database: Data) -> None:
    """`database` is the one that is changed or copied, and is empty for a new one."""
    given, after = x.given, database | x.given
    if len(given.get("MasterUserPassword", "long enough")) < 8:
        raise Refusal(
            "InvalidParameterValue", "The parameter MasterUserPassword is shorter than 8 characters"
        )
    if missing_role(x, given.get("MonitoringRoleArn", "")):
        message = "IAM role ARN value is invalid or does not include the required permissions"
        raise Refusal("InvalidParameterValue", message)
    if given.get("MonitoringRoleArn") and given.get("MonitoringInterval") == 0:
        raise _combination("A MonitoringRoleARN needs a MonitoringInterval other than 0")
    details = {"PerformanceInsightsKMSKeyId", "PerformanceInsightsRetentionPeriod"} & given.keys()
    if details and given.get("EnablePerformanceInsights") is False:
        raise _combination(f"Can not set {min(details)} without EnablePerformanceInsights")
    if after.get("Engine") in _OPEN_SOURCE:
        _check_storage(x, database)
        if x.call.operation == "RestoreDBInstanceFromDBSnapshot" and "DBName" in given:
            raise _combination("DBName must be null when restoring for this engine")
    is_replica = x.call.operation == "CreateDBInstanceReadReplica"
    if is_replica and after.get("Engine") == "postgres" and "DBParameterGroupName" in given:
        raise _combination("A parameter group can't be specified during Read Replica creation for postgres")


def _check_storage(x: Exchange, database: Data) -> None:
    given, after = x.given, database | x.given
    is_gp3, size = after.get("StorageType") == "gp3", after.get("AllocatedStorage", _LARGE_GP3)
    if is_gp3 and size < _LARGE_GP3:
        if {"Iops", "StorageThroughput"} & given.keys():
            raise _combination(f"You can't specify IOPS or storage throughput for a size under {_LARGE_GP3}")
    elif x.call.operation == "ModifyDBInstance" and (is_gp3 or after.get("StorageType") in ("io1", "io2")):
        changed = {"AllocatedStorage", "Iops", "StorageThroughput", "StorageType"} & given.keys()
        if changed and not changed >= {"AllocatedStorage", "Iops"}:
            raise _combination("You must specify both the storage size and iops")
        if is_gp3 and given.get("Iops", 12000) < 12000:
            raise _combination("A gp3 volume of this size has at least 12000 IOPS")
    if "AllocatedStorage" in given and database.get("DBInstanceStatus") == "storage-optimization":
        raise _combination(
            "You can't modify the storage because the previous storage change is being optimized"
        )


def _combination(message: str) -> Refusal:
    return Refusal("InvalidParameterCombination", message)
