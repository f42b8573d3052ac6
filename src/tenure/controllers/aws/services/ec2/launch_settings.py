"""The settings of an instance, as an Instance and a LaunchTemplate both have them."""

from __future__ import annotations

from datetime import datetime

from tenure.controllers.aws.models.shapes import Shape


class CapacityReservationTarget(Shape):
    capacity_reservation_id: str | None = None
    capacity_reservation_resource_group_arn: str | None = None


class CapacityReservationSpecification(Shape):
    capacity_reservation_preference: str | None = None
    capacity_reservation_target: CapacityReservationTarget | None = None


class CreditSpecification(Shape):
    cpu_credits: str | None = None


class ElasticGpu(Shape):
    type_: str | None = None


class Switch(Shape):
    enabled: bool | None = None


class HibernationOptions(Shape):
    configured: bool | None = None


class IamInstanceProfile(Shape):
    arn: str | None = None
    name: str | None = None


class SpotOptions(Shape):
    block_duration_minutes: int | None = None
    instance_interruption_behavior: str | None = None
    max_price: str | None = None
    spot_instance_type: str | None = None
    valid_until: datetime | None = None


class InstanceMarketOptions(Shape):
    market_type: str | None = None
    spot_options: SpotOptions | None = None


class Ipv6Address(Shape):
    ipv6_address: str | None = None


class License(Shape):
    license_configuration_arn: str | None = None


class MaintenanceOptions(Shape):
    auto_recovery: str | None = None


class MetadataOptions(Shape):
    http_endpoint: str | None = None
    http_protocol_ipv6: str | None = None
    http_put_response_hop_limit: int | None = None
    http_tokens: str | None = None
    instance_metadata_tags: str | None = None


class Ipv4Prefix(Shape):
    ipv4_prefix: str | None = None


class Ipv6Prefix(Shape):
    ipv6_prefix: str | None = None


class PrivateAddress(Shape):
    primary: bool | None = None
    private_ip_address: str | None = None


class PrivateDnsNameOptions(Shape):
    enable_resource_name_dns_aaaa_record: bool | None = None
    enable_resource_name_dns_a_record: bool | None = None
    hostname_type: str | None = None
