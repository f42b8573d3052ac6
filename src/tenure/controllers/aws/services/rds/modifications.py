"""What one ModifyDBInstance has to change. A field that is left out is left alone."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from typing import TypeAlias

from tenure import replace
from tenure.controllers.aws.drivers.changes import AwsFix, difference, request
from tenure.controllers.aws.drivers.comparing import covers, is_alias, same_key
from tenure.controllers.aws.models.memo import Memo
from tenure.controllers.aws.models.shapes import Data, wire_name
from tenure.controllers.aws.services.rds import storage
from tenure.controllers.aws.services.rds.generated import DBClusterSpec, DBInstanceSpec

Spec: TypeAlias = DBInstanceSpec | DBClusterSpec

STORAGE = "allocated_storage", "max_allocated_storage", "storage_type", "iops", "storage_throughput"
OF_CLUSTER = frozenset(
    {
        *STORAGE,
        "engine_version",
        "backup_retention_period",
        "preferred_backup_window",
        "copy_tags_to_snapshot",
        "master_username",
        "master_user_password",
        "manage_master_user_password",
        "master_user_secret_kms_key_id",
        "db_name",
        "db_subnet_group_name",
        "vpc_security_group_ids",
        "deletion_protection",
        "storage_encrypted",
        "kms_key_id",
        "port",
        "multi_az",
        "enable_cloudwatch_logs_exports",
        "enable_iam_database_authentication",
    }
)
"""What the cluster decides for its members."""
UPGRADE = "upgrade"
"""In the memo, the last engine version that the database was seen to have or was asked to take."""

_PLAIN = (
    "auto_minor_version_upgrade",
    "backup_retention_period",
    "copy_tags_to_snapshot",
    "database_insights_mode",
    "db_instance_class",
    "deletion_protection",
    "domain",
    "domain_iam_role_name",
    "enable_customer_owned_ip",
    "enable_iam_database_authentication",
    "license_model",
    "manage_master_user_password",
    "max_allocated_storage",
    "monitoring_interval",
    "monitoring_role_arn",
    "multi_az",
    "network_type",
    "performance_insights_enabled",
    "performance_insights_retention_period",
    "port",
    "preferred_backup_window",
    "processor_features",
    "promotion_tier",
    "publicly_accessible",
    "replica_mode",
    "storage_type",
    "tde_credential_arn",
    "vpc_security_group_ids",
)
_LOWER_CASE = (
    "db_parameter_group_name",
    "db_subnet_group_name",
    "option_group_name",
    "preferred_maintenance_window",
)
_MOVED_BY_AWS = "iops", "storage_throughput", "ca_certificate_identifier"
_KEYS = "performance_insights_kms_key_id", "master_user_secret_kms_key_id"
_RENAMED = {"port": "DBPortNumber", "performance_insights_enabled": "EnablePerformanceInsights"}
# RDS changes these at once. For any other it needs ApplyImmediately, which also starts whatever is waiting
# for the maintenance window.
_NEVER_DEFERRED = frozenset(
    {
        "auto_minor_version_upgrade",
        "copy_tags_to_snapshot",
        "db_parameter_group_name",
        "deletion_protection",
        "enable_cloudwatch_logs_exports",
        "max_allocated_storage",
        "monitoring_interval",
        "monitoring_role_arn",
        "performance_insights_enabled",
        "performance_insights_kms_key_id",
        "performance_insights_retention_period",
        "port",
        "preferred_backup_window",
        "preferred_maintenance_window",
        "promotion_tier",
        "publicly_accessible",
        "vpc_security_group_ids",
    }
)
# RDS refuses one of these without the others.
_TOGETHER = (
    ("domain", "domain_iam_role_name"),
    ("monitoring_interval", "monitoring_role_arn"),
    (
        "performance_insights_enabled",
        "performance_insights_retention_period",
        "performance_insights_kms_key_id",
        "database_insights_mode",
    ),
    ("manage_master_user_password", "master_user_secret_kms_key_id"),
    ("tde_credential_arn", "tde_credential_password"),
)


def tracked(spec: DBInstanceSpec) -> dict[str, str]:
    """What AWS moves by itself, and aliases of keys, which it shows as ARNs."""
    aliases = [name for name in (*_KEYS, "kms_key_id") if is_alias(getattr(spec, name))]
    values = {name: getattr(spec, name) for name in (*_MOVED_BY_AWS, "availability_zone", *aliases)}
    found = {name: str(value) for name, value in values.items() if value is not None}
    return found | {UPGRADE: spec.engine_version or ""}


def applicable(spec: DBInstanceSpec, have: DBInstanceSpec) -> DBInstanceSpec:
    """The spec without the settings that RDS refuses, such as those of a feature that is off."""
    insights = spec.performance_insights_enabled
    if insights is None:
        insights = have.performance_insights_enabled
    if not insights:
        spec = replace(spec, performance_insights_retention_period=None, performance_insights_kms_key_id=None)
    if spec.monitoring_interval == 0:
        spec = replace(spec, monitoring_role_arn=None)
    if spec.manage_master_user_password is False:
        spec = replace(spec, master_user_secret_kms_key_id=None)
    return storage.without_baseline(spec, have)


def needs_upgrade(spec: Spec, have: Spec) -> bool:
    return bool(spec.engine_version) and is_upgrade(spec.engine_version or "", have.engine_version or "")


def upgrade_has_failed(spec: Spec, have: Spec, memo: Memo) -> bool:
    """RDS can accept an upgrade, fail to start the new version, and roll back. Each try is an outage."""
    return needs_upgrade(spec, have) and memo.sent.get(UPGRADE) == spec.engine_version


def awaited(spec: DBInstanceSpec, now: DBInstanceSpec, pending: DBInstanceSpec) -> list[str]:
    """The fields that the spec asks for, and that RDS has accepted but not yet changed."""
    unmet = _differing(applicable(spec, pending), now, Memo())
    return [wire_name(DBInstanceSpec, name) for name in unmet if getattr(now, name) != getattr(pending, name)]


def modification(
    spec: DBInstanceSpec, have: DBInstanceSpec, memo: Memo, *, only: Collection[str] = ()
) -> Iterator[AwsFix]:
    spec = applicable(spec, have)
    names = [name for name in _differing(spec, have, memo) if not only or name in only]
    if not names:
        return
    sent = {*names, *(name for group in _TOGETHER if set(group) & set(names) for name in group)}
    parameters = {_RENAMED.get(name, name): getattr(spec, name) for name in sent}
    parameters = storage.companions(spec, have, names) | parameters
    applies = [name for name in sent if name in tracked(spec)]
    if "engine_version" in sent:
        applies.append(UPGRADE)
    yield AwsFix(
        [
            difference(wire_name(DBInstanceSpec, name), getattr(have, name), getattr(spec, name))
            for name in names
        ],
        request(
            "ModifyDBInstance",
            DBInstanceIdentifier=have.db_instance_identifier,
            ApplyImmediately=any(_can_be_deferred(name, spec, have) for name in names) or None,
            **for_request(parameters, spec, have),
        ),
        alone=True,
        applies=applies,
    )


def for_request(fields: Data, spec: Spec, have: Spec) -> Data:
    """The fields, with log exports as their difference, and with consent to a new major version."""
    parameters = dict(fields)
    if (logs := parameters.pop("enable_cloudwatch_logs_exports", None)) is not None:
        before, after = set(have.enable_cloudwatch_logs_exports or ()), set(logs)
        parameters["CloudwatchLogsExportConfiguration"] = {
            "EnableLogTypes": sorted(after - before) or None,
            "DisableLogTypes": sorted(before - after) or None,
        }
    is_major = _major(spec.engine, spec.engine_version) > _major(spec.engine, have.engine_version)
    return parameters | (
        {"AllowMajorVersionUpgrade": True} if "engine_version" in fields and is_major else {}
    )


def _can_be_deferred(name: str, spec: DBInstanceSpec, have: DBInstanceSpec) -> bool:
    if name == "backup_retention_period":  # Only turning backups on or off is.
        return not (spec.backup_retention_period and have.backup_retention_period)
    return name not in _NEVER_DEFERRED


def _differing(spec: DBInstanceSpec, have: DBInstanceSpec, memo: Memo) -> Iterator[str]:
    values = tracked(spec)
    yield from (name for name in _PLAIN if not covers(_wanted(spec, have, name), getattr(have, name)))
    for name in _LOWER_CASE:
        if (wanted := getattr(spec, name)) and wanted.lower() != (getattr(have, name) or "").lower():
            yield name
    yield from (name for name in _MOVED_BY_AWS if memo.is_new(name, values))
    for name in _KEYS:
        if (key := getattr(spec, name)) and (
            memo.is_new(name, values) if is_alias(key) else not same_key(key, getattr(have, name))
        ):
            yield name
    # AWS rounds growth up, scales by itself, and cannot shrink.
    if (spec.allocated_storage or 0) > (have.allocated_storage or 0):
        yield "allocated_storage"
    if needs_upgrade(spec, have) and not upgrade_has_failed(spec, have, memo):
        yield "engine_version"
    if (logs := spec.enable_cloudwatch_logs_exports) is not None and set(logs) != set(
        have.enable_cloudwatch_logs_exports or ()
    ):
        yield "enable_cloudwatch_logs_exports"
    if spec.use_default_processor_features and have.processor_features:
        yield "use_default_processor_features"


def _wanted(spec: DBInstanceSpec, have: DBInstanceSpec, name: str) -> object:
    if name == "max_allocated_storage" and have.max_allocated_storage is None:
        # A maximum that equals the size turns scaling off, and RDS then shows none.
        is_off = (spec.max_allocated_storage or 0) <= (have.allocated_storage or 0)
        return None if is_off else spec.max_allocated_storage
    return getattr(spec, name)


def is_upgrade(want: str, have: str) -> bool:
    """By whole components: 16 is met by 16.4, and 16.10 is later than 16.9."""
    wanted = _components(want)
    return wanted > _components(have)[: len(wanted)]


def _components(version: str | None) -> list[tuple[int, str]]:
    return [
        (int(part), "") if part.isdecimal() else (-1, part)
        for part in re.findall(r"\d+|[a-z]+", (version or "").lower())
    ]


def _major(engine: str, version: str | None) -> list[tuple[int, str]]:
    """One number for Oracle and for PostgreSQL since 10, and two for the rest."""
    parts = _components(version)
    single = "oracle" in engine or ("postgres" in engine and parts >= [(10, "")])
    return parts[: 1 if single else 2]
