"""The driver of databases."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from tenure import Context, Difference, Failure, Handle, Secret, Wait, replace
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import protected, unchangeable
from tenure.controllers.aws.drivers.changes import Change, all_or_none, request
from tenure.controllers.aws.drivers.comparing import is_alias, same_key
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.drivers.states import States
from tenure.controllers.aws.models.annotations import ADOPTION_POLICY, DELETION_POLICY, OUTCOME
from tenure.controllers.aws.models.memo import Memo
from tenure.controllers.aws.models.objects import AckResource, AckStatus
from tenure.controllers.aws.models.shapes import Data, from_reply, given, wire_name
from tenure.controllers.aws.models.tags import Tag, from_pairs, marker_in, to_pairs
from tenure.controllers.aws.services.rds import modifications, passwords
from tenure.controllers.aws.services.rds.creation import creation
from tenure.controllers.aws.services.rds.driver import RdsDriver
from tenure.controllers.aws.services.rds.model import SOURCES, DBInstance, DBInstanceSpec, DBInstanceStatus
from tenure.controllers.aws.services.rds.passwords import password_in
from tenure.controllers.aws.services.rds.snapshots import delete_parameters

# Fixed, and compared with what the spec first said: a failover moves the zone, and an alias is not shown.
_AS_SENT = {"availability_zone", "kms_key_id"}
# What is added to the description.
_REPLACED, _AWAITED = "Replaced", "Awaited"


class Databases(RdsDriver[DBInstanceSpec]):
    model = DBInstance
    name_field, adoption_key, arn_key = "db_instance_identifier", "dbInstanceIdentifier", "DBInstanceArn"
    stateful = True
    reads = (Secret,)
    not_found = ("DBInstanceNotFound",)
    terminal_codes = "InvalidParameter", "InvalidParameterValue", "InvalidParameterCombination"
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
    create_only = SOURCES
    safeguards = (
        "deletion_protection",
        "backup_retention_period",
        "performance_insights_retention_period",
        "multi_az",
        "publicly_accessible",
    )

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        found, unique = await super().search(aws, at, id), (id or "").partition(":")[2]
        if not id or not unique or any(each.id == id for each in found):
            return found
        # It may have been renamed, and something else may have its name.
        wanted = [{"Name": "dbi-resource-id", "Values": [unique]}]
        listed = await aws.all("DescribeDBInstances", "DBInstances", Filters=wanted)
        ours = next((data for data in listed if data["DbiResourceId"] == unique), None)
        if ours is None:
            return found
        for other in found:
            answer = f"{at.token}={other.id}"
            has_marker = marker_in(other.tags) == at.marker
            if has_marker and (await self._owner(at)).metadata.annotations.get(OUTCOME) == answer:
                return found
            ours[_REPLACED] = _replaced(
                ours["DBInstanceIdentifier"], other.id, answer if has_marker else None
            )
        return [dataclasses.replace(_found(ours), id=id)]

    async def read(self, aws: Aws, name: str) -> Found | None:
        reply = await self.describe(aws, "DescribeDBInstances", DBInstanceIdentifier=name.lower()) or {}
        return next(map(_found, reply.get("DBInstances", ())), None)

    async def names(self, aws: Aws) -> Sequence[str]:
        return [data["DBInstanceIdentifier"] for data in await aws.all("DescribeDBInstances", "DBInstances")]

    async def read_named(self, aws: Aws, spec: DBInstanceSpec, found: Found) -> Data:
        if not found.data.get("PendingModifiedValues"):
            return {}
        now = self.spec_of(dataclasses.replace(found, data=found.data | {"PendingModifiedValues": {}}), ())
        return {_AWAITED: modifications.awaited(spec, now, self.spec_of(found, ()))}

    def failure(self, found: Found) -> Failure | Wait | None:
        if _REPLACED in found.data:
            return Failure("Replaced", found.data[_REPLACED])
        if unusable := super().failure(found):
            return unusable
        # RDS stays `available` for a while after it has accepted a change, which may yet fail.
        if fields := found.data.get(_AWAITED):
            return Wait("Updating", f"RDS has yet to change {', '.join(fields)}", seconds=15)
        return None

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

    def imported(self, spec: DBInstanceSpec) -> DBInstanceSpec:
        return replace(
            spec, deletion_protection=spec.deletion_protection or None, backup_retention_period=None
        )

    def safest(self, field: str, spec: DBInstanceSpec, have: DBInstanceSpec) -> object:
        if field == "publicly_accessible":
            return spec.publicly_accessible and have.publicly_accessible is not False
        return super().safest(field, spec, have)

    def status_of(self, found: Found) -> AckStatus:
        pending = {**found.data.get("PendingModifiedValues", {}), "MasterUserPassword": None}
        status = from_reply({**found.data, "PendingModifiedValues": pending}, DBInstanceStatus)
        # Clients must not be sent to a database that has been retired.
        return replace(status, endpoint=None, listener_endpoint=None) if _REPLACED in found.data else status

    async def prepare(
        self, spec: DBInstanceSpec, obj: AckResource, ctx: Context, *, exists: bool
    ) -> DBInstanceSpec:
        if spec.db_cluster_identifier:
            spec = DBInstanceSpec(**given(spec, but=modifications.OF_CLUSTER))
        if (
            not spec.master_user_password
            or spec.manage_master_user_password
            or spec.source_db_instance_identifier
        ):
            return replace(spec, master_user_password=None)
        # With that annotation, a person may have asked for a lost database to be created again.
        needed = not exists or OUTCOME in obj.metadata.annotations
        crosses = self.cloud.options.enable_cross_namespace
        password = await passwords.look_up(
            spec.master_user_password, obj, ctx, needed=needed, cross_namespace=crosses
        )
        return replace(spec, master_user_password=password)

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field == "kms_key_id":
            return is_alias(want) or same_key(want, have)
        if field in ("engine", "db_name", "db_cluster_identifier"):
            return bool(want.lower() == (have or "").lower())
        return super().same(field, want, have)

    def check_fixed(self, spec: DBInstanceSpec, found: Found) -> None:
        if _REPLACED in found.data:
            raise Failure("Replaced", found.data[_REPLACED])
        super().check_fixed(spec, found)
        for name in sorted(_AS_SENT):
            if found.memo.is_new(name, self.tracked(spec)):
                raise unchangeable(wire_name(DBInstanceSpec, name), found.memo.sent.get(name))

    def tracked(self, spec: DBInstanceSpec) -> dict[str, str]:
        password = password_in(spec)
        return modifications.tracked(spec) | (
            {passwords.TRACKED: password.version} if password and password.version else {}
        )

    def tracked_by_create(self, spec: DBInstanceSpec) -> dict[str, str]:
        """A restore and a replica take only some fields, and no password."""
        return {} if any(getattr(spec, name) for name in SOURCES) else self.tracked(spec)

    def in_effect(self, spec: DBInstanceSpec, found: Found, origin: str | None) -> set[str]:
        unknown = self.tracked(spec).keys() - found.memo.sent.keys()
        names = super().in_effect(spec, found, origin) - {passwords.TRACKED, modifications.UPGRADE}
        names |= unknown & _AS_SENT
        if not modifications.needs_upgrade(spec, self.spec_of(found, ())):
            names.add(modifications.UPGRADE)
        if passwords.TRACKED in unknown and found.owner:
            by_ack = found.owner.metadata.annotations.get(passwords.LAST_APPLIED)
            matches = by_ack == passwords.reference_in(self.tracked(spec)[passwords.TRACKED])
            if origin == "adopted" or (origin == "inherited" and matches):
                names.add(passwords.TRACKED)
        return names

    def annotations(self, memo: Memo) -> dict[str, str]:
        version = memo.sent.get(passwords.TRACKED)
        return {passwords.LAST_APPLIED: passwords.reference_in(version)} if version else {}

    def hindrance(self, obj: AckResource, spec: DBInstanceSpec, *, exists: bool) -> Wait | None:
        password = password_in(spec)
        return password.wait if password and not exists else None

    async def make(self, aws: Aws, spec: DBInstanceSpec, tags: Mapping[str, str], token: str) -> str:
        operation, fields = creation(spec, aws.login.region)
        reply = await aws(operation, Tags=to_pairs(tags), **await aws.taken_by(operation, fields))
        return _found(reply["DBInstance"]).id

    def changes(self, spec: DBInstanceSpec, found: Found) -> Iterator[Change]:
        have, is_full = self.spec_of(found, ()), self.state(found.data) == "storage-full"
        yield from modifications.modification(
            spec, have, found.memo, only=modifications.STORAGE if is_full else ()
        )
        if not (is_full or found.data.get("ReadReplicaSourceDBInstanceIdentifier")):
            yield from self._password_change(spec, have, found.memo)
        if modifications.upgrade_has_failed(spec, have, found.memo):
            raise Failure(
                "UpgradeFailed",
                f"RDS accepted the upgrade to {spec.engine_version}, but the database is still on "
                f"{have.engine_version}; its events say why. To try again, set spec.engineVersion to "
                f"{have.engine_version}, and then to the new version",
            )

    def _password_change(self, spec: DBInstanceSpec, have: DBInstanceSpec, memo: Memo) -> Iterator[Change]:
        password = password_in(spec)
        if not password:
            return
        if have.manage_master_user_password and spec.manage_master_user_password is None:
            return
        if password.wait:
            raise password.wait
        if memo.is_new(passwords.TRACKED, self.tracked(spec)):
            # In a request of its own, so that a bad password holds nothing else back. It takes effect at
            # once without ApplyImmediately, which would start all that waits for the maintenance window.
            send = request(
                "ModifyDBInstance",
                DBInstanceIdentifier=have.db_instance_identifier,
                MasterUserPassword=password.value,
            )
            shown = Difference(passwords.TRACKED, "the old one", "the Secret's", sensitive=True)
            yield Change([shown], send, applies=[passwords.TRACKED])

    async def remove(self, aws: Aws, found: Found) -> None:
        instance, owner = {"DBInstanceIdentifier": found.data["DBInstanceIdentifier"]}, found.owner
        guarded = found.data.get("DeletionProtection") and not found.data.get("DBClusterIdentifier")
        if guarded and "deletion_protection" not in found.turned_off:
            raise protected("deletionProtection", getattr(owner and owner.spec, "deletion_protection", None))
        parameters = delete_parameters(owner.metadata.annotations if owner else {}, found.data)
        protect = partial(request, "ModifyDBInstance", **instance)
        steps = [(protect(DeletionProtection=False), protect(DeletionProtection=True))] if guarded else []
        await all_or_none(aws, steps, request("DeleteDBInstance", **instance, **parameters))


def _replaced(new_name: str, other: str, answer: str | None) -> str:
    """`answer` is None if the other database lacks our marker, so that it has to be adopted."""
    if answer:
        remedy = f"annotate this object with {OUTCOME}={answer}"
    else:
        remedy = f"delete this object with {DELETION_POLICY}=retain, and apply it with {ADOPTION_POLICY}"
    return (
        f"the database has been renamed to {new_name}, and {other} has its name, as after a blue/green "
        f"switchover. To manage that one and leave {new_name} to be deleted by hand, {remedy}"
    )


def _found(data: Data) -> Found:
    return Found(
        f"{data['DBInstanceIdentifier']}:{data['DbiResourceId']}", from_pairs(data.get("TagList", ())), data
    )
