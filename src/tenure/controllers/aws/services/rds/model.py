"""The DBInstance object."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Column, Problem, resource
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import NamedResource
from tenure.controllers.aws.models.shapes import wire_name
from tenure.controllers.aws.services.rds.generated import (
    DBInstanceSpec,
    DBInstanceStatus,
)
from tenure.controllers.aws.services.rds.snapshots import snapshot_problems

SOURCES = "db_snapshot_identifier", "db_cluster_snapshot_identifier", "source_db_instance_identifier"


@resource(api_version_of("rds"), columns=[Column("STATUS", ".status.dbInstanceStatus")])
class DBInstance(NamedResource):
    """An RDS database. Deleting the object takes a final snapshot, and then deletes the database."""

    id_field = "dbi_resource_id"
    spec: DBInstanceSpec | None = None
    status: DBInstanceStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        yield from snapshot_problems(self.metadata.annotations)
        if self.spec and self.spec.destination_region:
            yield Problem("spec.destinationRegion", "it is ignored; use the region annotation", warning=True)
        sources = [wire_name(DBInstanceSpec, name) for name in SOURCES if getattr(self.spec, name, None)]
        if len(sources) > 1:
            yield Problem("spec", f"give only one of {' and '.join(sources)}")
