"""The specs and statuses of `route53`. Written by `make aws-models`."""

from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE, field
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class VPC(Shape):
    vpc_region: str | None = None
    vpc_id: str | None = None


class HostedZoneConfig(Shape):
    comment: str | None = None
    private_zone: Annotated[bool, IMMUTABLE] | None = None


class HostedZoneSpec(Shape):
    name: Annotated[str, IMMUTABLE]
    vpc: VPC | None = None
    hosted_zone_config: HostedZoneConfig | None = None
    delegation_set_id: Annotated[str, IMMUTABLE] | None = None
    tags: tuple[Tag, ...] = ()
    vpcs: tuple[VPC, ...] = ()


class LinkedService(Shape):
    service_principal: str | None = None
    description: str | None = None


class DelegationSet(Shape):
    id: str | None = None
    caller_reference: str | None = None
    name_servers: tuple[str, ...] = ()


class HostedZoneStatus(AckStatus):
    id: str | None = None
    caller_reference: str | None = None
    config: HostedZoneConfig | None = None
    resource_record_set_count: int | None = None
    linked_service: LinkedService | None = None
    delegation_set: DelegationSet | None = None


class GeoLocation(Shape):
    continent_code: str | None = None
    country_code: str | None = None
    subdivision_code: str | None = None


class ResourceRecord(Shape):
    value: str | None = None


class AliasTarget(Shape):
    hosted_zone_id: str | None = None
    dns_name: str | None = None
    evaluate_target_health: bool | None = None


class CidrRoutingConfig(Shape):
    collection_id: str | None = None
    location_name: str | None = None


class RecordSetSpec(Shape):
    record_type: Annotated[str, IMMUTABLE]
    name: Annotated[str, IMMUTABLE] | None = None
    set_identifier: Annotated[str, IMMUTABLE] | None = None
    weight: int | None = None
    region: str | None = None
    geo_location: GeoLocation | None = None
    failover: str | None = None
    multi_value_answer: bool | None = None
    ttl: int | None = None
    resource_records: tuple[ResourceRecord, ...] = ()
    alias_target: AliasTarget | None = None
    health_check_id: str | None = None
    cidr_routing_config: CidrRoutingConfig | None = None
    hosted_zone_id: Annotated[str, IMMUTABLE] | None = None
    health_check_ref: Annotated[Reference | None, Link(linked.HEALTH_CHECK, "health_check_id")] = None
    hosted_zone_ref: Annotated[
        Reference | None, Link(linked.HOSTED_ZONE, "hosted_zone_id", required=True)
    ] = None


class RecordSetStatus(AckStatus):
    id: str | None = None
    status: str | None = None
    submitted_at: datetime | None = None


class AlarmIdentifier(Shape):
    region: str | None = None
    name: str | None = None


class HealthCheckConfig(Shape):
    ip_address: str | None = None
    port: int | None = None
    type: str | None = None
    resource_path: str | None = None
    fully_qualified_domain_name: str | None = None
    search_string: str | None = None
    request_interval: int | None = None
    failure_threshold: int | None = None
    measure_latency: bool | None = None
    inverted: bool | None = None
    disabled: bool | None = None
    health_threshold: int | None = None
    child_health_checks: tuple[str, ...] = ()
    enable_sni: bool | None = field(default=None, name="enableSNI")
    regions: tuple[str, ...] = ()
    alarm_identifier: AlarmIdentifier | None = None
    insufficient_data_health_status: str | None = None
    routing_control_arn: str | None = None


class HealthCheckSpec(Shape):
    health_check_config: HealthCheckConfig
    tags: tuple[Tag, ...] = ()


class Dimension(Shape):
    name: str | None = None
    value: str | None = None


class CloudWatchAlarmConfiguration(Shape):
    evaluation_periods: int | None = None
    threshold: float | None = None
    comparison_operator: str | None = None
    period: int | None = None
    metric_name: str | None = None
    namespace: str | None = None
    statistic: str | None = None
    dimensions: tuple[Dimension, ...] = ()


class HealthCheckStatus(AckStatus):
    id: str | None = None
    caller_reference: str | None = None
    linked_service: LinkedService | None = None
    health_check_version: int | None = None
    cloud_watch_alarm_configuration: CloudWatchAlarmConfiguration | None = None
