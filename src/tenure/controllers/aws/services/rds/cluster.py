"""DBCluster."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

from tenure import Context, Problem, replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.changes import AwsFix, change, difference, request
from tenure.controllers.aws.drivers.comparing import covers, is_alias, same_key
from tenure.controllers.aws.drivers.declared import first
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckResource, NamedResource
from tenure.controllers.aws.models.shapes import Data, from_reply, given, wire_name
from tenure.controllers.aws.models.tags import Tag, to_pairs
from tenure.controllers.aws.services.rds.database import AWAITED, DatabaseDriver
from tenure.controllers.aws.services.rds.generated import DBClusterSpec, DBClusterStatus, ScalingConfiguration
from tenure.controllers.aws.services.rds.modifications import (
    UPGRADE,
    for_request,
    is_upgrade,
    upgrade_has_failed,
)
from tenure.controllers.aws.services.rds.passwords import password_in
from tenure.controllers.aws.services.rds.snapshots import snapshot_problems

_SOURCES = "snapshot_identifier", "source_db_cluster_identifier", "replication_source_identifier"
# RDS changes these only with ApplyImmediately, which also starts whatever waits for the maintenance window.
_DEFERRED = (
    "allocated_storage",
    "backup_retention_period",
    "db_cluster_instance_class",
    "enable_iam_database_authentication",
    "engine_version",
    "iops",
    "storage_type",
)
_AT_ONCE = (
    "auto_minor_version_upgrade",
    "backtrack_window",
    "copy_tags_to_snapshot",
    "db_cluster_parameter_group_name",
    "deletion_protection",
    "enable_cloudwatch_logs_exports",
    "enable_global_write_forwarding",
    "network_type",
    "option_group_name",
    "port",
    "preferred_backup_window",
    "preferred_maintenance_window",
    "scaling_configuration",
    "serverless_v2_scaling_configuration",
    "vpc_security_group_ids",
)
# RDS refuses or resets one of these without the others.
_TOGETHER = (
    ("domain", "domain_iam_role_name"),
    ("monitoring_interval", "monitoring_role_arn"),
    ("manage_master_user_password", "master_user_secret_kms_key_id"),
    (
        "enable_performance_insights",
        "performance_insights_retention_period",
        "performance_insights_kms_key_id",
        "database_insights_mode",
    ),
)
_LOWER_CASE = (
    "engine",
    "db_cluster_parameter_group_name",
    "db_subnet_group_name",
    "preferred_maintenance_window",
)


@resource(api_version_of("rds"))
class DBCluster(NamedResource):
    """An Aurora or Multi-AZ cluster. Deleting the object takes a final snapshot first."""

    id_field = "db_cluster_resource_id"
    spec: DBClusterSpec | None = None
    status: DBClusterStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from snapshot_problems(self.metadata.annotations)
        if self.spec and self.spec.destination_region:
            yield Problem("spec.destinationRegion", "it is ignored; use the region annotation", warning=True)
        sources = [wire_name(DBClusterSpec, name) for name in _SOURCES if getattr(self.spec, name, None)]
        if len(sources) > 1:
            yield Problem("spec", f"give only one of {' and '.join(sources)}")


class DatabaseClusters(DatabaseDriver[DBClusterSpec]):
    model = DBCluster
    stateful = True
    name_field, adoption_key, arn_key = "db_cluster_identifier", "dbClusterIdentifier", "DBClusterArn"
    gets = "DescribeDBClusters", "DBClusterIdentifier", "DBClusters"
    modifies, deletes = "ModifyDBCluster", "DeleteDBCluster"
    id_keys, named_by = ("DBClusterIdentifier", "DbClusterResourceId"), ("DBClusterIdentifier",)
    unique_filter, endpoints = "db-cluster-resource-id", ("endpoint", "reader_endpoint")
    not_found, in_use = ("DBClusterNotFoundFault",), ("InvalidDBClusterStateFault",)
    state_key = "Status"
    states = States(
        busy=(
            *(
                "creating",
                "modifying",
                "upgrading",
                "rebooting",
                "renaming",
                "starting",
                "stopping",
                "deleting",
            ),
            *(
                "backtracking",
                "failing-over",
                "maintenance",
                "migrating",
                "preparing-data-migration",
                "promoting",
            ),
            *("resetting-master-credentials", "configuring-*", "scaling-*", "update-iam-db-auth"),
        ),
        waiting=("stopped",),
        failed=("*failed", "storage-failure", "incompatible-*", "inaccessible-*", "insufficient-*"),
        changeable=("incompatible-parameters",),
    )
    renames = {
        "db_cluster_parameter_group_name": "DBClusterParameterGroup",
        "db_subnet_group_name": "DBSubnetGroup",
        "enable_global_write_forwarding": "GlobalWriteForwardingRequested",
        "enable_http_endpoint": "HttpEndpointEnabled",
        "enable_iam_database_authentication": "IAMDatabaseAuthenticationEnabled",
        "enable_performance_insights": "PerformanceInsightsEnabled",
    }
    fixed = (
        *(
            "db_cluster_identifier",
            "engine",
            "engine_mode",
            "database_name",
            "master_username",
            "db_system_id",
        ),
        *(
            "storage_encrypted",
            "kms_key_id",
            "character_set_name",
            "db_subnet_group_name",
            "publicly_accessible",
        ),
    )
    sources, create_only = _SOURCES, (*_SOURCES, "availability_zones", "global_cluster_identifier")
    safeguards = (
        "deletion_protection",
        "backup_retention_period",
        "backtrack_window",
        "performance_insights_retention_period",
    )

    async def everything(self, aws: Aws) -> Mapping[str, Found]:
        """The list also has the clusters of Neptune and DocumentDB."""
        listed = await super().everything(aws)
        return {id: each for id, each in listed.items() if each.data["Engine"] not in ("neptune", "docdb")}

    async def read_named(self, aws: Aws, spec: DBClusterSpec, found: Found) -> Data:
        now = self.as_it_is_now(found)
        pending, unmet = self.spec_of(found, ()), self._differing(spec, now)
        return {
            AWAITED: [wire_name(DBClusterSpec, n) for n in unmet if getattr(now, n) != getattr(pending, n)]
        }

    def spec_of(self, found: Found, tags: tuple[Tag, ...]) -> DBClusterSpec:
        """A value that is pending counts as set."""
        data = found.data | found.data.get("PendingModifiedValues", {}) | self.naming(found)
        return super().spec_of(dataclasses.replace(found, data=data | {"MasterUserPassword": None}), tags)

    def spec_fields(self, data: Data) -> Data:
        logs, secret = data.get("PendingCloudwatchLogsExports", {}), data.get("MasterUserSecret") or {}
        exported = {*(data.get("EnabledCloudwatchLogsExports") or ()), *logs.get("LogTypesToEnable", ())}
        domain, scaling = first(data, "DomainMemberships") or {}, data.get("ScalingConfigurationInfo")
        groups = [
            g["VpcSecurityGroupId"]
            for g in data.get("VpcSecurityGroups", ())
            if g.get("Status") != "removing"
        ]
        return dict.fromkeys(self.create_only) | {
            # Aurora shows a size of 1, which it refuses in a request.
            "allocated_storage": None if _is_aurora(data["Engine"]) else data.get("AllocatedStorage"),
            "domain": domain.get("Domain"),
            "domain_iam_role_name": domain.get("IAMRoleName"),
            "enable_cloudwatch_logs_exports": sorted(exported - set(logs.get("LogTypesToDisable", ())))
            or None,
            "manage_master_user_password": True if secret else None,
            "master_user_secret_kms_key_id": secret.get("KmsKeyId"),
            "option_group_name": (first(data, "DBClusterOptionGroupMemberships") or {}).get(
                "DBClusterOptionGroupName"
            ),
            "scaling_configuration": from_reply(scaling, ScalingConfiguration) if scaling else None,
            "vpc_security_group_ids": groups,
        }

    async def prepare(
        self, spec: DBClusterSpec, obj: AckResource, ctx: Context, *, exists: bool
    ) -> DBClusterSpec:
        """Without what RDS refuses: Aurora's size, and the settings of a feature that is off."""
        if _is_aurora(spec.engine):
            spec = replace(spec, allocated_storage=None)
        if spec.enable_performance_insights is False:
            spec = replace(
                spec, performance_insights_retention_period=None, performance_insights_kms_key_id=None
            )
        if spec.monitoring_interval == 0:
            spec = replace(spec, monitoring_role_arn=None)
        if spec.replication_source_identifier:
            return replace(spec, master_user_password=None)
        return await self.with_password(spec, obj, ctx, exists=exists)

    def same(self, field: str, want: Any, have: Any) -> bool:
        if want is None:
            return True
        if field.endswith("kms_key_id"):
            return is_alias(want) or same_key(want, have)
        if field in _LOWER_CASE:
            return bool(want.lower() == (have or "").lower())
        match field:
            case "database_name":
                return have in (None, want)  # RDS does not always show the name that it was given.
            case "engine_version":
                return not is_upgrade(want, have or "")
            case "allocated_storage":
                return bool(want <= (have or 0))
            case "storage_type":
                return bool(want == (have or "aurora"))  # RDS does not show that default.
            case "enable_cloudwatch_logs_exports":
                return set(want) == set(have or ())
        return super().same(field, want, have)

    def _differing(self, spec: DBClusterSpec, have: DBClusterSpec) -> list[str]:
        names = (*_DEFERRED, *_AT_ONCE, *itertools.chain(*_TOGETHER))
        return [name for name in names if not self.same(name, getattr(spec, name), getattr(have, name))]

    async def make(self, aws: Aws, spec: DBClusterSpec, tags: Mapping[str, str], token: str) -> str:
        operation, password = "CreateDBCluster", password_in(spec)
        fields = given(spec) | {
            "db_cluster_identifier": spec.db_cluster_identifier.lower(),
            "master_user_password": password.value if password else None,
        }
        if spec.snapshot_identifier or spec.source_db_cluster_identifier:
            fields.pop("database_name", None)
            operation = (
                "RestoreDBClusterFromSnapshot"
                if spec.snapshot_identifier
                else "RestoreDBClusterToPointInTime"
            )
        reply = await aws(operation, Tags=to_pairs(tags), **await aws.taken_by(operation, fields))
        return self.id_in(reply["DBCluster"])

    def changes(self, spec: DBClusterSpec, found: Found) -> Iterator[AwsFix]:
        have = self.spec_of(found, ())
        names = self._differing(spec, have)
        if upgrade_has_failed(spec, have, found.memo):
            names.remove("engine_version")
        if names:
            sent = {*names, *(name for group in _TOGETHER if set(group) & set(names) for name in group)}
            fields = for_request({name: getattr(spec, name) for name in sent}, spec, have)
            yield AwsFix(
                [difference(wire_name(DBClusterSpec, n), getattr(have, n), getattr(spec, n)) for n in names],
                self.call(
                    found, self.modifies, ApplyImmediately=bool(sent & set(_DEFERRED)) or None, **fields
                ),
                alone=True,
                applies=[UPGRADE] if "engine_version" in names else [],
            )
        if not covers(want := spec.enable_http_endpoint, have.enable_http_endpoint):
            # ModifyDBCluster takes this field only for Serverless v1.
            send = request(
                "EnableHttpEndpoint" if want else "DisableHttpEndpoint", ResourceArn=found.data[self.arn_key]
            )
            if have.engine_mode == "serverless":
                send = self.call(found, self.modifies, EnableHttpEndpoint=want)
            yield change("enableHTTPEndpoint", have.enable_http_endpoint, want, send)
        yield from self.password_change(spec, have, found)
        self.check_upgrade(spec, have, found.memo)

    async def remove(self, aws: Aws, found: Found) -> None:
        # The instances of a Multi-AZ cluster are part of it.
        if _is_aurora(found.data["Engine"]) and (members := found.data.get("DBClusterMembers")):
            names = ", ".join(sorted(each["DBInstanceIdentifier"] for each in members))
            raise blocked(self.deletes, f"the cluster still has the instances {names}", self.in_use[0])
        await super().remove(aws, found)


def _is_aurora(engine: str) -> bool:
    return engine.lower().startswith("aurora")
