"""Which of a database's size, IOPS and throughput RDS wants together, and which it refuses."""

from __future__ import annotations

from collections.abc import Collection

from tenure import replace
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.rds.generated import DBInstanceSpec

_SMALL_IOPS, _SMALL_THROUGHPUT, _LARGE_IOPS = 3000, 125, 12000


def without_baseline(spec: DBInstanceSpec, have: DBInstanceSpec) -> DBInstanceSpec:
    """RDS reports the numbers of a small gp3 volume, so they get into specs. It takes them at no size."""
    if (spec.storage_type or have.storage_type) != "gp3" or not _large_from(spec.engine):
        return spec
    return replace(
        spec,
        iops=None if spec.iops == _SMALL_IOPS else spec.iops,
        storage_throughput=None if spec.storage_throughput == _SMALL_THROUGHPUT else spec.storage_throughput,
    )


def companions(spec: DBInstanceSpec, have: DBInstanceSpec, changed: Collection[str]) -> Data:
    """With provisioned IOPS, RDS wants the size and the IOPS whenever anything about the volume changes."""
    if not {"allocated_storage", "storage_type", "iops", "storage_throughput"} & set(changed):
        return {}
    size = max(spec.allocated_storage or 0, have.allocated_storage or 0)
    storage_type, large_from = spec.storage_type or have.storage_type, _large_from(spec.engine)
    iops = have.iops or spec.iops
    if storage_type == "gp3" and size >= large_from:
        iops = max(iops or 0, _LARGE_IOPS if large_from else _SMALL_IOPS)
    elif storage_type not in ("io1", "io2"):
        return {}
    return {"allocated_storage": size, "iops": iops}


def _large_from(engine: str) -> int:
    """The size, in GiB, from which a gp3 volume has provisioned IOPS."""
    if "sqlserver" in engine.lower():
        return 0
    return 200 if "oracle" in engine.lower() else 400
