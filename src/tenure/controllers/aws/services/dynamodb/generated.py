"""The specs and statuses of `dynamodb`. Written by `make aws-models`."""

from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class AttributeDefinition(Shape):
    attribute_name: str | None = None
    attribute_type: str | None = None


class KeySchemaElement(Shape):
    attribute_name: str | None = None
    key_type: str | None = None


class Projection(Shape):
    projection_type: str | None = None
    non_key_attributes: tuple[str, ...] = ()


class LocalSecondaryIndex(Shape):
    index_name: str | None = None
    key_schema: tuple[KeySchemaElement, ...] = ()
    projection: Projection | None = None


class ProvisionedThroughput(Shape):
    read_capacity_units: int | None = None
    write_capacity_units: int | None = None


class OnDemandThroughput(Shape):
    max_read_request_units: int | None = None
    max_write_request_units: int | None = None


class GlobalIndex(Shape):
    index_name: str | None = None
    key_schema: tuple[KeySchemaElement, ...] = ()
    projection: Projection | None = None
    provisioned_throughput: ProvisionedThroughput | None = None
    on_demand_throughput: OnDemandThroughput | None = None


class StreamSpecification(Shape):
    stream_enabled: bool | None = None
    stream_view_type: str | None = None


class SSESpecification(Shape):
    enabled: bool | None = None
    sse_type: str | None = None
    kms_master_key_id: str | None = None
    kms_master_key_ref: Annotated[Reference | None, Link(linked.KEY, "kms_master_key_id")] = None


class ContinuousBackups(Shape):
    point_in_time_recovery_enabled: bool | None = None


class ProvisionedThroughputOverride(Shape):
    read_capacity_units: int | None = None


class ReplicaGlobalSecondaryIndex(Shape):
    index_name: str | None = None
    provisioned_throughput_override: ProvisionedThroughputOverride | None = None


class Replica(Shape):
    region_name: str | None = None
    kms_master_key_id: str | None = None
    provisioned_throughput_override: ProvisionedThroughputOverride | None = None
    global_secondary_indexes: tuple[ReplicaGlobalSecondaryIndex, ...] = ()
    table_class_override: str | None = None


class TimeToLive(Shape):
    attribute_name: str | None = None
    enabled: bool | None = None


class TableSpec(Shape):
    attribute_definitions: tuple[AttributeDefinition, ...]
    key_schema: Annotated[tuple[KeySchemaElement, ...], IMMUTABLE]
    table_name: str
    local_secondary_indexes: Annotated[tuple[LocalSecondaryIndex, ...], IMMUTABLE] = ()
    global_secondary_indexes: tuple[GlobalIndex, ...] = ()
    billing_mode: str | None = None
    provisioned_throughput: ProvisionedThroughput | None = None
    """Written when this value changes, so that auto scaling can move it."""
    stream_specification: StreamSpecification | None = None
    sse_specification: SSESpecification | None = None
    tags: tuple[Tag, ...] = ()
    table_class: str | None = None
    deletion_protection_enabled: bool | None = None
    resource_policy: str | None = None
    on_demand_throughput: OnDemandThroughput | None = None
    continuous_backups: ContinuousBackups | None = None
    contributor_insights: str | None = None
    table_replicas: tuple[Replica, ...] = ()
    """A replica that is dropped from this list is deleted, with its data."""
    time_to_live: TimeToLive | None = None


class ArchivalSummary(Shape):
    archival_date_time: datetime | None = None
    archival_reason: str | None = None
    archival_backup_arn: str | None = None


class TableClassSummary(Shape):
    table_class: str | None = None
    last_update_date_time: datetime | None = None


class ReplicaDescription(Shape):
    region_name: str | None = None
    replica_status: str | None = None
    replica_status_description: str | None = None
    replica_status_percent_progress: str | None = None
    kms_master_key_id: str | None = None
    provisioned_throughput_override: ProvisionedThroughputOverride | None = None
    global_secondary_indexes: tuple[ReplicaGlobalSecondaryIndex, ...] = ()
    replica_inaccessible_date_time: datetime | None = None
    replica_table_class_summary: TableClassSummary | None = None


class RestoreSummary(Shape):
    source_backup_arn: str | None = None
    source_table_arn: str | None = None
    restore_date_time: datetime | None = None
    restore_in_progress: bool | None = None


class ProvisionedThroughputDescription(Shape):
    last_increase_date_time: datetime | None = None
    last_decrease_date_time: datetime | None = None
    number_of_decreases_today: int | None = None
    read_capacity_units: int | None = None
    write_capacity_units: int | None = None


class GlobalSecondaryIndexDescription(Shape):
    index_name: str | None = None
    key_schema: tuple[KeySchemaElement, ...] = ()
    projection: Projection | None = None
    index_status: str | None = None
    backfilling: bool | None = None
    provisioned_throughput: ProvisionedThroughputDescription | None = None
    index_size_bytes: int | None = None
    item_count: int | None = None
    index_arn: str | None = None
    on_demand_throughput: OnDemandThroughput | None = None


class TableStatus(AckStatus):
    archival_summary: ArchivalSummary | None = None
    creation_date_time: datetime | None = None
    global_table_version: str | None = None
    item_count: int | None = None
    latest_stream_arn: str | None = None
    latest_stream_label: str | None = None
    replicas: tuple[ReplicaDescription, ...] = ()
    restore_summary: RestoreSummary | None = None
    table_id: str | None = None
    table_size_bytes: int | None = None
    table_status: str | None = None
    global_secondary_indexes_descriptions: tuple[GlobalSecondaryIndexDescription, ...] = ()
