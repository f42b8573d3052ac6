"""The driver of databases."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from tenure import Context, replace
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import unchangeable
from tenure.controllers.aws.drivers.changes import AwsFix
from tenure.controllers.aws.drivers.comparing import is_alias, same_key
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, from_reply, given, wire_name
from tenure.controllers.aws.models.tags import Tag, to_pairs
from tenure.controllers.aws.services.rds import modifications
from tenure.controllers.aws.services.rds.creation import creation
from tenure.controllers.aws.services.rds.database import AWAITED, DatabaseDriver
from tenure.controllers.aws.services.rds.generated import DBInstanceSpec
from tenure.controllers.aws.services.rds.model import SOURCES, DBInstance

# Fixed, and compared with what the spec first said: a failover moves the zone, and an alias is not shown.
_AS_SENT = {"availability_zone", "kms_key_id"}


class Databases(DatabaseDriver[DBInstanceSpec]):
    model = DBInstance
    stateful = True
    name_field, adoption_key, arn_key = "db_instance_identifier", "dbInstanceIdentifier", "DBInstanceArn"
    inherits_by_name = True
    gets = "DescribeDBInstances", "DBInstanceIdentifier", "DBInstances"
    modifies, deletes = "ModifyDBInstance", "DeleteDBInstance"
    id_keys, named_by = ("DBInstanceIdentifier", "DbiResourceId"), ("DBInstanceIdentifier",)
    unique_filter, endpoints = "dbi-resource-id", ("endpoint", "listener_endpoint")
    not_found = ("DBInstanceNotFound",)
    state_key = "DBInstanceStatus"
    states = States(
        busy=(
            "creating",
            "modifying",
            "upgrading",
            "rebooting",
            "renaming",
            "starting",
            "stopping",
            "maintenance",
            "resetting-master-credentials",
            "configuring-*",
            "converting-to-vpc",
            "moving-to-vpc",
            "delete-precheck",
            "deleting",
        ),
        waiting=("stopped", "storage-full"),
        failed=(
            "failed",
            "restore-error",
            "incompatible-*",
            "inaccessible-encryption-credentials*",
            "insufficient-capacity",
            "upgrade-failed",
        ),
        changeable=("storage-full", "incompatible-parameters", "incompatible-option-group"),
    )
    fixed = (
        "db_instance_identifier",
        "engine",
        "db_name",
        "master_username",
        "db_cluster_identifier",
        "storage_encrypted",
        "kms_key_id",
        "character_set_name",
        "nchar_character_set_name",
        "timezone",
        "backup_target",
        "custom_iam_instance_profile",
    )
    create_only = sources = SOURCES
    safeguards = (
        "deletion_protection",
        "backup_retention_period",
        "performance_insights_retention_period",
        "multi_az",
        "publicly_accessible",
    )

    async def read_named(self, aws: Aws, spec: DBInstanceSpec, found: Found) -> Data:
        if not found.data.get("PendingModifiedValues"):
            return {}
        return {AWAITED: modifications.awaited(spec, self.as_it_is_now(found), self.spec_of(found, ()))}

    def spec_of(self, found: Found, tags: tuple[Tag, ...]) -> DBInstanceSpec:
        """A value that is pending counts as set."""
        pending = found.data.get("PendingModifiedValues", {})
        data = {**found.data, **pending, "DBInstanceIdentifier": found.data["DBInstanceIdentifier"]}
        logs, secret = pending.get("PendingCloudwatchLogsExports", {}), data.get("MasterUserSecret")
        exported = {*data.get("EnabledCloudwatchLogsExports", ()), *logs.get("LogTypesToEnable", ())}

        def first(key: str, name: str) -> str | None:
            return next(
                (each.get(name) for each in data.get(key, ()) if "remov" not in each.get("Status", "")), None
            )

        return from_reply(
            {**data, "MasterUserPassword": None},
            DBInstanceSpec,
            tags=tags,
            port=pending.get("Port") or data.get("Endpoint", {}).get("Port"),
            db_subnet_group_name=pending.get("DBSubnetGroupName")
            or data.get("DBSubnetGroup", {}).get("DBSubnetGroupName"),
            db_parameter_group_name=first("DBParameterGroups", "DBParameterGroupName"),
            option_group_name=first("OptionGroupMemberships", "OptionGroupName"),
            domain=first("DomainMemberships", "Domain"),
            domain_iam_role_name=first("DomainMemberships", "IAMRoleName"),
            vpc_security_group_ids=[
                g["VpcSecurityGroupId"]
                for g in data.get("VpcSecurityGroups", ())
                if g.get("Status") != "removing"
            ],
            enable_iam_database_authentication=data.get("IAMDatabaseAuthenticationEnabled"),
            enable_customer_owned_ip=data.get("CustomerOwnedIpEnabled"),
            enable_cloudwatch_logs_exports=sorted(exported - set(logs.get("LogTypesToDisable", ()))) or None,
            manage_master_user_password=True if secret else None,
            master_user_secret_kms_key_id=secret and secret.get("KmsKeyId"),
        )

    def safest(self, field: str, spec: DBInstanceSpec, have: DBInstanceSpec) -> object:
        if field == "publicly_accessible":
            return spec.publicly_accessible and have.publicly_accessible is not False
        return super().safest(field, spec, have)

    async def prepare(
        self, spec: DBInstanceSpec, obj: AckResource, ctx: Context, *, exists: bool
    ) -> DBInstanceSpec:
        if spec.db_cluster_identifier:
            spec = DBInstanceSpec(**given(spec, but=modifications.OF_CLUSTER))
        if spec.source_db_instance_identifier:
            return replace(spec, master_user_password=None)
        return await self.with_password(spec, obj, ctx, exists=exists)

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field == "kms_key_id":
            return is_alias(want) or same_key(want, have)
        if field in ("engine", "db_name", "db_cluster_identifier"):
            return bool(want.lower() == (have or "").lower())
        return super().same(field, want, have)

    def check_fixed(self, spec: DBInstanceSpec, found: Found) -> None:
        super().check_fixed(spec, found)
        for name in sorted(_AS_SENT):
            if found.memo.is_new(name, self.tracked(spec)):
                raise unchangeable(wire_name(DBInstanceSpec, name), found.memo.sent.get(name))

    def tracked(self, spec: DBInstanceSpec) -> dict[str, str]:
        return modifications.tracked(spec) | super().tracked(spec)

    def in_effect(self, spec: DBInstanceSpec, found: Found, origin: str | None) -> set[str]:
        unknown = self.tracked(spec).keys() - found.memo.sent.keys()
        return super().in_effect(spec, found, origin) | (unknown & _AS_SENT)

    async def make(self, aws: Aws, spec: DBInstanceSpec, tags: Mapping[str, str], token: str) -> str:
        operation, fields = creation(spec, aws.login.region)
        reply = await aws(operation, Tags=to_pairs(tags), **await aws.taken_by(operation, fields))
        return self.id_in(reply["DBInstance"])

    def changes(self, spec: DBInstanceSpec, found: Found) -> Iterator[AwsFix]:
        have, is_full = self.spec_of(found, ()), self.state(found.data) == "storage-full"
        yield from modifications.modification(
            spec, have, found.memo, only=modifications.STORAGE if is_full else ()
        )
        if not (is_full or found.data.get("ReadReplicaSourceDBInstanceIdentifier")):
            yield from self.password_change(spec, have, found)
        self.check_upgrade(spec, have, found.memo)

    def is_protected(self, found: Found) -> bool:
        return super().is_protected(found) and not found.data.get("DBClusterIdentifier")
