"""The request that makes a database: a new one, a restored one or a replica."""

from __future__ import annotations

from tenure.controllers.aws.models.shapes import Data, given
from tenure.controllers.aws.services.rds import modifications
from tenure.controllers.aws.services.rds.generated import DBInstanceSpec
from tenure.controllers.aws.services.rds.passwords import password_in


def creation(spec: DBInstanceSpec, region: str) -> tuple[str, Data]:
    """The operation and its fields. The caller drops those that the operation does not have."""
    engine, password = spec.engine.lower(), password_in(spec)
    fields = given(modifications.applicable(spec, spec)) | {
        "db_instance_identifier": spec.db_instance_identifier.lower(),
        "master_user_password": password.value if password else None,
        "enable_performance_insights": spec.performance_insights_enabled,
    }
    if spec.db_snapshot_identifier or spec.db_cluster_snapshot_identifier:
        if not engine.startswith(("oracle", "sqlserver")):
            fields.pop("db_name", None)
        return "RestoreDBInstanceFromDBSnapshot", fields
    if source := spec.source_db_instance_identifier:
        crosses_regions = source.startswith("arn:") and f":{region}:" not in source
        if not (engine.startswith(("oracle", "db2")) or (engine == "mysql" and crosses_regions)):
            fields.pop("db_parameter_group_name", None)  # The first update sets it.
        return "CreateDBInstanceReadReplica", fields
    return "CreateDBInstance", fields
