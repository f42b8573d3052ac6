"""What moto's RDS lacks for clusters and parameter groups: unique names, states, and parameters."""

from __future__ import annotations

from typing import Any

from moto.rds.models import rds_backends

from tenure.simulators.aws.exchange import Data, Exchange, Records, Refusal, tags_in, used
from tenure.simulators.aws.rds import Rds

_DEFAULTS = {
    "max_connections": ("static", "100"),
    "work_mem": ("dynamic", "4096"),
    "timezone": ("dynamic", "UTC"),
    "log_statement": ("dynamic", "none"),
    "time_zone": ("dynamic", "UTC"),
    "gtid-mode": ("static", "OFF"),
    "enforce_gtid_consistency": ("static", "OFF"),
}
"""Any other name that a request sets is taken for a dynamic parameter."""
_OF_THE_SYSTEM = ("time_zone",)
"""These never count as the user's."""
_OF_INSTANCES = {"slow_query_log": ("dynamic", "0"), "long_query_time": ("dynamic", "10")}
"""A cluster's group takes these, and lists them only once they are set."""
_KEPT = {
    "AutoMinorVersionUpgrade": "AutoMinorVersionUpgrade",
    "DatabaseInsightsMode": "DatabaseInsightsMode",
    "EnableIAMDatabaseAuthentication": "IAMDatabaseAuthenticationEnabled",
    "EnablePerformanceInsights": "PerformanceInsightsEnabled",
}
"""The settings of a cluster that moto drops. By parameter: its name in the description."""


class RdsWithClusters(Rds):
    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self._parameters: dict[tuple[str, ...], dict[str, str]] = {}

    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        found = super().resources(account, region)
        for rds in used(rds_backends, account, region):
            found |= {
                f"{name}:{c.db_cluster_resource_id}": tags_in(c.tags) for name, c in rds.clusters.items()
            }
            found |= {each.name: tags_in(each.tags) for each in _groups(rds)}
        return found

    def by_arn(self, account: str, region: str) -> dict[str, dict[str, str]]:
        groups = [each for rds in used(rds_backends, account, region) for each in _groups(rds)]
        return super().by_arn(account, region) | {each.arn: tags_in(each.tags) for each in groups}

    def create_db_cluster(self, x: Exchange) -> Data:
        name, rds = x.given["DBClusterIdentifier"], rds_backends[x.call.account][x.call.region]
        if name in rds.clusters:
            raise Refusal("DBClusterAlreadyExistsFault", "DB Cluster already exists")
        if x.given.get("Engine", "").startswith("aurora") and "AllocatedStorage" in x.given:
            raise Refusal("InvalidParameterCombination", "AllocatedStorage is not applicable to Aurora")
        # moto names a first backup by the minute, and would refuse a second cluster of this name.
        for snapshot in [each for each in rds.cluster_snapshots if each.startswith(f"rds:{name}-")]:
            del rds.cluster_snapshots[snapshot]
        reply = x.forward()
        self.records.shown[reply["DBCluster"]["DBClusterArn"]] = {"DatabaseInsightsMode": "standard"}
        return self._through(x, reply, "creating")

    restore_db_cluster_from_snapshot = restore_db_cluster_to_point_in_time = create_db_cluster

    def modify_db_cluster(self, x: Exchange) -> Data:
        self._check_available(x)
        logs = x.given.get("CloudwatchLogsExportConfiguration", {})
        cluster = rds_backends[x.call.account][x.call.region].clusters[x.given["DBClusterIdentifier"]]
        exported = {*cluster.enabled_cloudwatch_logs_exports, *logs.get("EnableLogTypes", ())}
        reply = x.forward(CloudwatchLogsExportConfiguration=None)
        cluster.enabled_cloudwatch_logs_exports = sorted(exported - set(logs.get("DisableLogTypes", ())))
        return self._through(x, reply, None if "DeletionProtection" in x.given else "modifying")

    def delete_db_cluster(self, x: Exchange) -> Data:
        self._check_available(x)
        if bool(x.given.get("SkipFinalSnapshot")) == ("FinalDBSnapshotIdentifier" in x.given):
            raise Refusal("InvalidParameterCombination", "Give either SkipFinalSnapshot or a snapshot's name")
        return x.forward()

    def describe_db_clusters(self, x: Exchange) -> Data:
        ids = [id for each in x.given.get("Filters", ()) for id in each["Values"]]
        listed = x.every("DescribeDBClusters", **x.pick("DBClusterIdentifier"))
        listed = [each | {"LatestRestorableTime": each["ClusterCreateTime"]} for each in listed]
        for each in listed:
            for key in ("EnabledCloudwatchLogsExports", "PerformanceInsightsEnabled"):
                each[key] = each.get(key) or None  # RDS leaves out what has never been turned on.
        wanted = [each for each in listed if not ids or each["DbClusterResourceId"] in ids]
        return {"DBClusters": [self.records.over(each["DBClusterArn"], each) for each in wanted]}

    def _check_available(self, x: Exchange) -> None:
        if self.describe_db_clusters(x)["DBClusters"][0]["Status"] != "available":
            raise Refusal("InvalidDBClusterStateFault", "The cluster is not currently in the available state")

    def _through(self, x: Exchange, reply: Data, state: str | None) -> Data:
        kept = {_KEPT[name]: value for name, value in x.pick(*_KEPT).items()}
        self.records.shown[reply["DBCluster"]["DBClusterArn"]] |= kept
        if state:
            self.records.pass_through(
                reply["DBCluster"]["DBClusterArn"], {"Status": state}, {"Status": "available"}
            )
        return reply

    def describe_db_parameter_groups(self, x: Exchange) -> Data:
        key = x.call.operation.removeprefix("Describe")
        listed = x.every(x.call.operation, **x.given)
        if x.given and not listed:
            raise Refusal("DBParameterGroupNotFound", "The parameter group was not found", 404)
        return {key: listed}

    describe_db_cluster_parameter_groups = describe_db_parameter_groups

    def create_db_parameter_group(self, x: Exchange) -> Data:
        if _group(x)[-1] in self.resources(x.call.account, x.call.region) and _group(x) in self._parameters:
            raise Refusal("DBParameterGroupAlreadyExists", "The parameter group already exists")
        self._parameters[_group(x)] = {}
        return x.forward()

    create_db_cluster_parameter_group = create_db_parameter_group

    def describe_db_parameters(self, x: Exchange) -> Data:
        """A parameter that is set to its default does not count as the user's."""
        own, listed = self._parameters.get(_group(x), {}), []
        defaults = _DEFAULTS | (_OF_INSTANCES if "DBParameterGroupName" in x.given else {})
        for name in defaults | dict.fromkeys(own):
            type, default = defaults.get(name, ("dynamic", None))
            source = "engine-default" if own.get(name, default) == default else "user"
            source = "system" if name in _OF_THE_SYSTEM else source
            if x.given.get("Source", source) == source:
                shown = {"ParameterValue": own.get(name, default), "ApplyType": type, "Source": source}
                method = "pending-reboot" if type == "static" else "immediate"
                listed.append({"ParameterName": name, "ApplyMethod": method, **shown})
        return {"Parameters": listed}

    describe_db_cluster_parameters = describe_db_parameters

    def describe_engine_default_parameters(self, x: Exchange) -> Data:
        listed = [
            {"ParameterName": name, "ApplyType": type, "ParameterValue": default, "IsModifiable": True}
            for name, (type, default) in (_DEFAULTS | _OF_INSTANCES).items()
        ]
        start = int(x.given.get("Marker", 0))
        end = start + self.records.page_size
        more = {"Marker": str(end)} if end < len(listed) else {}
        return {"EngineDefaults": {"Parameters": listed[start:end], **more}}

    def delete_db_parameter_group(self, x: Exchange) -> None:
        used_groups = [
            group["DBParameterGroupName"]
            for each in x.every("DescribeDBInstances")
            for group in each.get("DBParameterGroups", ())
        ]
        self._delete_group(x, used_groups)

    def delete_db_cluster_parameter_group(self, x: Exchange) -> None:
        self._delete_group(x, [each.get("DBClusterParameterGroup") for each in x.every("DescribeDBClusters")])

    def _delete_group(self, x: Exchange, used_groups: list[str]) -> None:
        if _group(x)[-1] in used_groups:
            raise Refusal("InvalidDBParameterGroupState", "A database is still a member of the group")
        x.forward()

    def modify_db_parameter_group(self, x: Exchange) -> None:
        if len(x.given["Parameters"]) > 20:
            raise Refusal(
                "InvalidParameterValue", "Cannot modify more than 20 parameters in a single request"
            )
        after = self._parameters[_group(x)] | {
            each["ParameterName"]: each.get("ParameterValue") for each in x.given["Parameters"]
        }
        if after.get("gtid-mode") == "ON" and after.get("enforce_gtid_consistency") != "ON":
            raise Refusal("InvalidParameterCombination", "gtid-mode needs enforce_gtid_consistency")
        for each in x.given["Parameters"]:
            name = each["ParameterName"]
            if name in _DEFAULTS and (_DEFAULTS[name][0], each["ApplyMethod"]) == ("static", "immediate"):
                raise Refusal(
                    "InvalidParameterCombination", "cannot use immediate apply method for static parameter"
                )
            self._parameters[_group(x)].pop(name, None)
            if x.call.operation.startswith("Modify"):
                self._parameters[_group(x)][name] = each["ParameterValue"]

    modify_db_cluster_parameter_group = modify_db_parameter_group
    reset_db_parameter_group = reset_db_cluster_parameter_group = modify_db_parameter_group


def _group(x: Exchange) -> tuple[str, ...]:
    [(parameter, name)] = x.pick("DBParameterGroupName", "DBClusterParameterGroupName").items()
    return x.call.account, x.call.region, parameter, name


def _groups(rds: Any) -> list[Any]:
    groups = *rds.db_parameter_groups.values(), *rds.db_cluster_parameter_groups.values()
    return [each for each in groups if not each.name.startswith("default.")]
