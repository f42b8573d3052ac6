"""A database's master password."""

from __future__ import annotations

from tenure.controllers.aws.drivers.secret_values import SecretValue
from tenure.controllers.aws.services.rds.generated import DBClusterSpec, DBInstanceSpec

LAST_APPLIED = "rds.services.k8s.aws/last-applied-secret-reference"
TRACKED = "masterUserPassword"


def password_in(spec: DBInstanceSpec | DBClusterSpec) -> SecretValue | None:
    return spec.master_user_password if isinstance(spec.master_user_password, SecretValue) else None
