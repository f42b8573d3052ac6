"""The Table object."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE, Column, Problem, resource
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckStatus, Link, NamedResource, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class AttributeDefinition(Shape):
    attribute_name: str | None = None
    attribute_type: str | None = None


class KeyPart(Shape):
    attribute_name: str | None = None
    key_type: str | None = None


class ContinuousBackups(Shape):
    point_in_time_recovery_enabled: bool | None = None


class OnDemandThroughput(Shape):
    max_read_request_units: int | None = None
    max_write_request_units: int | None = None


class Projection(Shape):
    non_key_attributes: tuple[str, ...] = ()
    projection_type: str | None = None


class ProvisionedThroughput(Shape):
    read_capacity_units: int | None = None
    write_capacity_units: int | None = None


class GlobalIndex(Shape):
    index_name: str | None = None
    key_schema: tuple[KeyPart, ...] = ()
    on_demand_throughput: OnDemandThroughput | None = None
    projection: Projection | None = None
    provisioned_throughput: ProvisionedThroughput | None = None


class LocalIndex(Shape):
    index_name: str | None = None
    key_schema: tuple[KeyPart, ...] = ()
    projection: Projection | None = None


class SseSpecification(Shape):
    enabled: bool | None = None
    kms_master_key_id: str | None = None
    kms_master_key_ref: Annotated[Reference | None, Link(linked.KEY, "kms_master_key_id")] = None
    sse_type: str | None = None


class StreamSpecification(Shape):
    stream_enabled: bool | None = None
    stream_view_type: str | None = None


class ProvisionedThroughputOverride(Shape):
    read_capacity_units: int | None = None


class ReplicaIndex(Shape):
    index_name: str | None = None
    provisioned_throughput_override: ProvisionedThroughputOverride | None = None


class Replica(Shape):
    global_secondary_indexes: tuple[ReplicaIndex, ...] = ()
    kms_master_key_id: str | None = None
    provisioned_throughput_override: ProvisionedThroughputOverride | None = None
    region_name: str | None = None
    table_class_override: str | None = None


class TimeToLive(Shape):
    attribute_name: str | None = None
    enabled: bool | None = None


class TableSpec(Shape):
    attribute_definitions: tuple[AttributeDefinition, ...]
    key_schema: Annotated[tuple[KeyPart, ...], IMMUTABLE]
    table_name: str
    billing_mode: str | None = None
    continuous_backups: ContinuousBackups | None = None
    contributor_insights: str | None = None
    deletion_protection_enabled: bool | None = None
    global_secondary_indexes: tuple[GlobalIndex, ...] = ()
    local_secondary_indexes: Annotated[tuple[LocalIndex, ...], IMMUTABLE] = ()
    on_demand_throughput: OnDemandThroughput | None = None
    provisioned_throughput: ProvisionedThroughput | None = None
    """Written when this value changes, so that auto scaling can move it."""
    resource_policy: str | None = None
    sse_specification: SseSpecification | None = None
    stream_specification: StreamSpecification | None = None
    table_class: str | None = None
    table_replicas: tuple[Replica, ...] = ()
    """A replica that is dropped from this list is deleted, with its data."""
    time_to_live: TimeToLive | None = None
    tags: tuple[Tag, ...] = ()


class ArchivalSummary(Shape):
    archival_backup_arn: str | None = None
    archival_date_time: datetime | None = None
    archival_reason: str | None = None


class ThroughputDescription(Shape):
    last_decrease_date_time: datetime | None = None
    last_increase_date_time: datetime | None = None
    number_of_decreases_today: int | None = None
    read_capacity_units: int | None = None
    write_capacity_units: int | None = None


class IndexDescription(Shape):
    backfilling: bool | None = None
    index_arn: str | None = None
    index_name: str | None = None
    index_size_bytes: int | None = None
    index_status: str | None = None
    item_count: int | None = None
    key_schema: tuple[KeyPart, ...] = ()
    on_demand_throughput: OnDemandThroughput | None = None
    projection: Projection | None = None
    provisioned_throughput: ThroughputDescription | None = None


class ReplicaTableClassSummary(Shape):
    last_update_date_time: datetime | None = None
    table_class: str | None = None


class ReplicaDescription(Shape):
    global_secondary_indexes: tuple[ReplicaIndex, ...] = ()
    kms_master_key_id: str | None = None
    provisioned_throughput_override: ProvisionedThroughputOverride | None = None
    region_name: str | None = None
    replica_inaccessible_date_time: datetime | None = None
    replica_status: str | None = None
    replica_status_description: str | None = None
    replica_status_percent_progress: str | None = None
    replica_table_class_summary: ReplicaTableClassSummary | None = None


class RestoreSummary(Shape):
    restore_date_time: datetime | None = None
    restore_in_progress: bool | None = None
    source_backup_arn: str | None = None
    source_table_arn: str | None = None


class TableStatus(AckStatus):
    archival_summary: ArchivalSummary | None = None
    creation_date_time: datetime | None = None
    global_secondary_indexes_descriptions: tuple[IndexDescription, ...] = ()
    global_table_version: str | None = None
    item_count: int | None = None
    latest_stream_arn: str | None = None
    latest_stream_label: str | None = None
    replicas: tuple[ReplicaDescription, ...] = ()
    restore_summary: RestoreSummary | None = None
    table_id: str | None = None
    table_size_bytes: int | None = None
    table_status: str | None = None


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
