"""The Table object."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Column, Problem, resource
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import NamedResource
from tenure.controllers.aws.services.dynamodb.generated import (
    TableSpec,
    TableStatus,
)


@resource(
    api_version_of("dynamodb"),
    columns=[
        Column("ARN", ".status.ackResourceMetadata.arn", wide=True),
        Column("CLASS", ".spec.tableClass"),
        Column("STATUS", ".status.tableStatus"),
        Column("Synced", '.status.conditions[?(@.type=="ACK.ResourceSynced")].status'),
    ],
)
class Table(NamedResource):
    """A DynamoDB table. Deleting the object backs up the table's items, and then deletes the table."""

    id_field = "table_id"
    spec: TableSpec | None = None
    status: TableStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if (spec := self.spec) is None:
            return
        for field, names in (
            ("globalSecondaryIndexes", [index.index_name for index in spec.global_secondary_indexes]),
            ("tableReplicas", [replica.region_name for replica in spec.table_replicas]),
        ):
            if not all(names) or len(set(names)) < len(names):
                yield Problem(f"spec.{field}", "each entry needs a name or region of its own")
        stream = spec.stream_specification
        if (
            spec.table_replicas
            and stream
            and (stream.stream_enabled, stream.stream_view_type) != (True, "NEW_AND_OLD_IMAGES")
        ):
            yield Problem("spec.streamSpecification", "tableReplicas need a stream with NEW_AND_OLD_IMAGES")
        if spec.contributor_insights not in (None, "ENABLE", "ENABLED", "DISABLE", "DISABLED"):
            yield Problem("spec.contributorInsights", "it is neither ENABLE nor DISABLE")
