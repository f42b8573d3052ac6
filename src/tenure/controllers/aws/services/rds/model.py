"""The DBInstance object."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE, Column, Problem, field, resource
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import AckStatus, Link, NamedResource, Reference
from tenure.controllers.aws.models.shapes import Shape, wire_name
from tenure.controllers.aws.models.tags import Tag
from tenure.controllers.aws.services.rds.snapshots import snapshot_problems

SOURCES = "db_snapshot_identifier", "db_cluster_snapshot_identifier", "source_db_instance_identifier"


class SecretKey(Shape):
    key: str
    name: str | None = None
    namespace: str | None = None


class ProcessorFeature(Shape):
    name: str | None = None
    value: str | None = None


class DBInstanceSpec(Shape):
    db_instance_class: str
    db_instance_identifier: str
    engine: str
    allocated_storage: int | None = None
    """The least size, in GiB."""
    auto_minor_version_upgrade: bool | None = None
    availability_zone: Annotated[str, IMMUTABLE] | None = None
    backup_retention_period: int | None = None
    backup_target: str | None = None
    ca_certificate_identifier: str | None = None
    character_set_name: str | None = None
    copy_tags_to_snapshot: bool | None = None
    custom_iam_instance_profile: str | None = None
    database_insights_mode: str | None = None
    db_cluster_identifier: str | None = None
    db_cluster_snapshot_identifier: str | None = None
    db_name: str | None = None
    db_parameter_group_name: str | None = None
    db_parameter_group_ref: Annotated[
        Reference | None, Link(linked.DB_PARAMETER_GROUP, "db_parameter_group_name")
    ] = None
    db_snapshot_identifier: str | None = None
    db_subnet_group_name: str | None = None
    db_subnet_group_ref: Annotated[Reference | None, Link(linked.DB_SUBNET_GROUP, "db_subnet_group_name")] = (
        None
    )
    deletion_protection: bool | None = None
    destination_region: str | None = None
    """Ignored: the region is that of the object."""
    domain: str | None = None
    domain_iam_role_name: str | None = None
    enable_cloudwatch_logs_exports: tuple[str, ...] | None = None
    enable_customer_owned_ip: bool | None = None
    enable_iam_database_authentication: bool | None = None
    engine_version: str | None = None
    """The least version. 16 is met by 16.4."""
    iops: int | None = None
    kms_key_id: str | None = None
    kms_key_ref: Annotated[Reference | None, Link(linked.KEY, "kms_key_id")] = None
    license_model: str | None = None
    manage_master_user_password: bool | None = None
    master_user_password: SecretKey | None = None
    """It is sent again when the Secret changes."""
    master_user_secret_kms_key_id: str | None = None
    master_user_secret_kms_key_ref: Annotated[
        Reference | None, Link(linked.KEY, "master_user_secret_kms_key_id")
    ] = None
    master_username: str | None = None
    max_allocated_storage: int | None = None
    monitoring_interval: int | None = None
    monitoring_role_arn: str | None = None
    monitoring_role_ref: Annotated[Reference | None, Link(linked.ROLE, "monitoring_role_arn")] = None
    multi_az: bool | None = None
    nchar_character_set_name: str | None = None
    network_type: str | None = None
    option_group_name: str | None = None
    performance_insights_enabled: bool | None = None
    performance_insights_kms_key_id: str | None = None
    performance_insights_kms_key_ref: Annotated[
        Reference | None, Link(linked.KEY, "performance_insights_kms_key_id")
    ] = None
    performance_insights_retention_period: int | None = None
    port: int | None = None
    pre_signed_url: str | None = None
    preferred_backup_window: str | None = None
    preferred_maintenance_window: str | None = None
    processor_features: tuple[ProcessorFeature, ...] = ()
    promotion_tier: int | None = None
    publicly_accessible: bool | None = None
    replica_mode: str | None = None
    source_db_instance_identifier: str | None = None
    source_region: str | None = None
    storage_encrypted: bool | None = None
    storage_throughput: int | None = None
    storage_type: str | None = None
    tde_credential_arn: str | None = None
    tde_credential_password: str | None = None
    timezone: str | None = None
    use_default_processor_features: bool | None = None
    vpc_security_group_ids: tuple[str, ...] = ()
    vpc_security_group_refs: Annotated[
        tuple[Reference, ...], Link(linked.SECURITY_GROUP, "vpc_security_group_ids")
    ] = ()
    tags: tuple[Tag, ...] = ()


class AssociatedRole(Shape):
    feature_name: str | None = None
    role_arn: str | None = None
    status: str | None = None


class Certificate(Shape):
    ca_identifier: str | None = field(default=None, name="cAIdentifier")
    valid_till: datetime | None = None


class DbInstanceAutomatedBackupsReplication(Shape):
    db_instance_automated_backups_arn: str | None = None


class DbParameterGroup(Shape):
    db_parameter_group_name: str | None = None
    parameter_apply_status: str | None = None


class SubnetAvailabilityZone(Shape):
    name: str | None = None


class SubnetOutpost(Shape):
    arn: str | None = None


class GroupSubnet(Shape):
    subnet_availability_zone: SubnetAvailabilityZone | None = None
    subnet_identifier: str | None = None
    subnet_outpost: SubnetOutpost | None = None
    subnet_status: str | None = None


class SubnetGroup(Shape):
    db_subnet_group_arn: str | None = None
    db_subnet_group_description: str | None = None
    db_subnet_group_name: str | None = None
    subnet_group_status: str | None = None
    subnets: tuple[GroupSubnet, ...] = ()
    supported_network_types: tuple[str, ...] = ()
    vpc_id: str | None = None


class DomainMembership(Shape):
    domain: str | None = None
    fqdn: str | None = field(default=None, name="fQDN")
    iam_role_name: str | None = None
    status: str | None = None


class Address(Shape):
    address: str | None = None
    hosted_zone_id: str | None = None
    port: int | None = None


class MasterUserSecret(Shape):
    kms_key_id: str | None = None
    secret_arn: str | None = None
    secret_status: str | None = None


class OptionGroupMembership(Shape):
    option_group_name: str | None = None
    status: str | None = None


class PendingExports(Shape):
    log_types_to_disable: tuple[str, ...] = ()
    log_types_to_enable: tuple[str, ...] = ()


class PendingValues(Shape):
    allocated_storage: int | None = None
    automation_mode: str | None = None
    backup_retention_period: int | None = None
    ca_certificate_identifier: str | None = None
    db_instance_class: str | None = None
    db_instance_identifier: str | None = None
    db_subnet_group_name: str | None = None
    engine_version: str | None = None
    iam_database_authentication_enabled: bool | None = None
    iops: int | None = None
    license_model: str | None = None
    master_user_password: str | None = None
    multi_az: bool | None = None
    pending_cloudwatch_logs_exports: PendingExports | None = None
    port: int | None = None
    processor_features: tuple[ProcessorFeature, ...] = ()
    resume_full_automation_mode_time: datetime | None = None
    storage_throughput: int | None = None
    storage_type: str | None = None


class StatusInfo(Shape):
    message: str | None = None
    normal: bool | None = None
    status: str | None = None
    status_type: str | None = None


class VpcSecurityGroup(Shape):
    status: str | None = None
    vpc_security_group_id: str | None = None


class DBInstanceStatus(AckStatus):
    activity_stream_engine_native_audit_fields_included: bool | None = None
    activity_stream_kms_key_id: str | None = None
    activity_stream_kinesis_stream_name: str | None = None
    activity_stream_mode: str | None = None
    activity_stream_policy_status: str | None = None
    activity_stream_status: str | None = None
    associated_roles: tuple[AssociatedRole, ...] = ()
    automatic_restart_time: datetime | None = None
    automation_mode: str | None = None
    aws_backup_recovery_point_arn: str | None = None
    certificate_details: Certificate | None = None
    customer_owned_ip_enabled: bool | None = None
    db_instance_automated_backups_replications: tuple[DbInstanceAutomatedBackupsReplication, ...] = ()
    db_instance_port: int | None = None
    db_instance_status: str | None = None
    db_parameter_groups: tuple[DbParameterGroup, ...] = ()
    db_subnet_group: SubnetGroup | None = None
    db_system_id: str | None = None
    dbi_resource_id: str | None = None
    domain_memberships: tuple[DomainMembership, ...] = ()
    enabled_cloudwatch_logs_exports: tuple[str, ...] = ()
    endpoint: Address | None = None
    enhanced_monitoring_resource_arn: str | None = None
    iam_database_authentication_enabled: bool | None = None
    instance_create_time: datetime | None = None
    latest_restorable_time: datetime | None = None
    listener_endpoint: Address | None = None
    master_user_secret: MasterUserSecret | None = None
    option_group_memberships: tuple[OptionGroupMembership, ...] = ()
    pending_modified_values: PendingValues | None = None
    read_replica_db_cluster_identifiers: tuple[str, ...] = ()
    read_replica_db_instance_identifiers: tuple[str, ...] = ()
    read_replica_source_db_cluster_identifier: str | None = None
    read_replica_source_db_instance_identifier: str | None = None
    resume_full_automation_mode_time: datetime | None = None
    secondary_availability_zone: str | None = None
    status_infos: tuple[StatusInfo, ...] = ()
    vpc_security_groups: tuple[VpcSecurityGroup, ...] = ()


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
