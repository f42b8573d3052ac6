"""The specs and statuses of `rds`. Written by `make aws-models`."""

from collections.abc import Mapping
from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE, field
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference, SecretKey
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class DBSubnetGroupSpec(Shape):
    description: str
    name: str
    subnet_ids: tuple[str, ...] = ()
    tags: tuple[Tag, ...] = ()
    subnet_refs: Annotated[tuple[Reference, ...], Link(linked.SUBNET, "subnet_ids", required=True)] = ()


class AvailabilityZone(Shape):
    name: str | None = None


class Outpost(Shape):
    arn: str | None = None


class Subnet(Shape):
    subnet_identifier: str | None = None
    subnet_availability_zone: AvailabilityZone | None = None
    subnet_outpost: Outpost | None = None
    subnet_status: str | None = None


class DBSubnetGroupStatus(AckStatus):
    subnet_group_status: str | None = None
    subnets: tuple[Subnet, ...] = ()
    supported_network_types: tuple[str, ...] = ()
    vpc_id: str | None = None


class ProcessorFeature(Shape):
    name: str | None = None
    value: str | None = None


class DBInstanceSpec(Shape):
    db_instance_class: str
    db_instance_identifier: str
    engine: str
    db_name: str | None = None
    allocated_storage: int | None = None
    """The least size, in GiB."""
    master_username: str | None = None
    vpc_security_group_ids: tuple[str, ...] = ()
    availability_zone: Annotated[str, IMMUTABLE] | None = None
    db_subnet_group_name: str | None = None
    preferred_maintenance_window: str | None = None
    db_parameter_group_name: str | None = None
    backup_retention_period: int | None = None
    preferred_backup_window: str | None = None
    port: int | None = None
    multi_az: bool | None = None
    engine_version: str | None = None
    """The least version. 16 is met by 16.4."""
    auto_minor_version_upgrade: bool | None = None
    license_model: str | None = None
    iops: int | None = None
    storage_throughput: int | None = None
    option_group_name: str | None = None
    character_set_name: str | None = None
    nchar_character_set_name: str | None = None
    publicly_accessible: bool | None = None
    tags: tuple[Tag, ...] = ()
    db_cluster_identifier: str | None = None
    storage_type: str | None = None
    tde_credential_arn: str | None = None
    tde_credential_password: str | None = None
    storage_encrypted: bool | None = None
    kms_key_id: str | None = None
    domain: str | None = None
    copy_tags_to_snapshot: bool | None = None
    monitoring_interval: int | None = None
    monitoring_role_arn: str | None = None
    domain_iam_role_name: str | None = None
    promotion_tier: int | None = None
    timezone: str | None = None
    enable_iam_database_authentication: bool | None = None
    database_insights_mode: str | None = None
    performance_insights_kms_key_id: str | None = None
    performance_insights_retention_period: int | None = None
    enable_cloudwatch_logs_exports: tuple[str, ...] | None = None
    processor_features: tuple[ProcessorFeature, ...] = ()
    deletion_protection: bool | None = None
    max_allocated_storage: int | None = None
    enable_customer_owned_ip: bool | None = None
    network_type: str | None = None
    backup_target: str | None = None
    custom_iam_instance_profile: str | None = None
    ca_certificate_identifier: str | None = None
    manage_master_user_password: bool | None = None
    master_user_secret_kms_key_id: str | None = None
    source_db_instance_identifier: str | None = None
    pre_signed_url: str | None = None
    use_default_processor_features: bool | None = None
    replica_mode: str | None = None
    source_region: str | None = None
    db_cluster_snapshot_identifier: str | None = None
    db_snapshot_identifier: str | None = None
    destination_region: str | None = None
    """Ignored: the region is that of the object."""
    master_user_password: SecretKey | None = None
    """It is sent again when the Secret changes."""
    performance_insights_enabled: bool | None = None
    db_parameter_group_ref: Annotated[
        Reference | None, Link(linked.DB_PARAMETER_GROUP, "db_parameter_group_name")
    ] = None
    db_subnet_group_ref: Annotated[Reference | None, Link(linked.DB_SUBNET_GROUP, "db_subnet_group_name")] = (
        None
    )
    kms_key_ref: Annotated[Reference | None, Link(linked.KEY, "kms_key_id")] = None
    master_user_secret_kms_key_ref: Annotated[
        Reference | None, Link(linked.KEY, "master_user_secret_kms_key_id")
    ] = None
    monitoring_role_ref: Annotated[Reference | None, Link(linked.ROLE, "monitoring_role_arn")] = None
    performance_insights_kms_key_ref: Annotated[
        Reference | None, Link(linked.KEY, "performance_insights_kms_key_id")
    ] = None
    vpc_security_group_refs: Annotated[
        tuple[Reference, ...], Link(linked.SECURITY_GROUP, "vpc_security_group_ids")
    ] = ()


class DBInstanceRole(Shape):
    role_arn: str | None = None
    feature_name: str | None = None
    status: str | None = None


class CertificateDetails(Shape):
    ca_identifier: str | None = field(default=None, name="cAIdentifier")
    valid_till: datetime | None = None


class DBInstanceAutomatedBackupsReplication(Shape):
    db_instance_automated_backups_arn: str | None = None


class DbParameterGroup(Shape):
    db_parameter_group_name: str | None = None
    parameter_apply_status: str | None = None


class SubnetGroup(Shape):
    db_subnet_group_name: str | None = None
    db_subnet_group_description: str | None = None
    vpc_id: str | None = None
    subnet_group_status: str | None = None
    subnets: tuple[Subnet, ...] = ()
    db_subnet_group_arn: str | None = None
    supported_network_types: tuple[str, ...] = ()


class DomainMembership(Shape):
    domain: str | None = None
    status: str | None = None
    fqdn: str | None = field(default=None, name="fQDN")
    iam_role_name: str | None = None


class Endpoint(Shape):
    address: str | None = None
    port: int | None = None
    hosted_zone_id: str | None = None


class MasterUserSecret(Shape):
    secret_arn: str | None = None
    secret_status: str | None = None
    kms_key_id: str | None = None


class OptionGroupMembership(Shape):
    option_group_name: str | None = None
    status: str | None = None


class PendingCloudwatchLogsExports(Shape):
    log_types_to_enable: tuple[str, ...] = ()
    log_types_to_disable: tuple[str, ...] = ()


class PendingModifiedValues(Shape):
    db_instance_class: str | None = None
    allocated_storage: int | None = None
    master_user_password: str | None = None
    port: int | None = None
    backup_retention_period: int | None = None
    multi_az: bool | None = None
    engine_version: str | None = None
    license_model: str | None = None
    iops: int | None = None
    storage_throughput: int | None = None
    db_instance_identifier: str | None = None
    storage_type: str | None = None
    ca_certificate_identifier: str | None = None
    db_subnet_group_name: str | None = None
    pending_cloudwatch_logs_exports: PendingCloudwatchLogsExports | None = None
    processor_features: tuple[ProcessorFeature, ...] = ()
    automation_mode: str | None = None
    resume_full_automation_mode_time: datetime | None = None
    iam_database_authentication_enabled: bool | None = None


class DBInstanceStatusInfo(Shape):
    status_type: str | None = None
    normal: bool | None = None
    status: str | None = None
    message: str | None = None


class VpcSecurityGroupMembership(Shape):
    vpc_security_group_id: str | None = None
    status: str | None = None


class DBInstanceStatus(AckStatus):
    activity_stream_engine_native_audit_fields_included: bool | None = None
    activity_stream_kms_key_id: str | None = None
    activity_stream_kinesis_stream_name: str | None = None
    activity_stream_mode: str | None = None
    activity_stream_policy_status: str | None = None
    activity_stream_status: str | None = None
    associated_roles: tuple[DBInstanceRole, ...] = ()
    automatic_restart_time: datetime | None = None
    automation_mode: str | None = None
    aws_backup_recovery_point_arn: str | None = None
    certificate_details: CertificateDetails | None = None
    customer_owned_ip_enabled: bool | None = None
    db_instance_automated_backups_replications: tuple[DBInstanceAutomatedBackupsReplication, ...] = ()
    db_instance_port: int | None = None
    db_instance_status: str | None = None
    db_parameter_groups: tuple[DbParameterGroup, ...] = ()
    db_subnet_group: SubnetGroup | None = None
    db_system_id: str | None = None
    dbi_resource_id: str | None = None
    domain_memberships: tuple[DomainMembership, ...] = ()
    enabled_cloudwatch_logs_exports: tuple[str, ...] = ()
    endpoint: Endpoint | None = None
    enhanced_monitoring_resource_arn: str | None = None
    iam_database_authentication_enabled: bool | None = None
    instance_create_time: datetime | None = None
    latest_restorable_time: datetime | None = None
    listener_endpoint: Endpoint | None = None
    master_user_secret: MasterUserSecret | None = None
    option_group_memberships: tuple[OptionGroupMembership, ...] = ()
    pending_modified_values: PendingModifiedValues | None = None
    read_replica_db_cluster_identifiers: tuple[str, ...] = ()
    read_replica_db_instance_identifiers: tuple[str, ...] = ()
    read_replica_source_db_cluster_identifier: str | None = None
    read_replica_source_db_instance_identifier: str | None = None
    resume_full_automation_mode_time: datetime | None = None
    secondary_availability_zone: str | None = None
    status_infos: tuple[DBInstanceStatusInfo, ...] = ()
    vpc_security_groups: tuple[VpcSecurityGroupMembership, ...] = ()


class ScalingConfiguration(Shape):
    min_capacity: int | None = None
    max_capacity: int | None = None
    auto_pause: bool | None = None
    seconds_until_auto_pause: int | None = None
    timeout_action: str | None = None
    seconds_before_timeout: int | None = None


class ServerlessV2ScalingConfiguration(Shape):
    min_capacity: float | None = None
    max_capacity: float | None = None
    seconds_until_auto_pause: int | None = None


class DBClusterSpec(Shape):
    db_cluster_identifier: str
    engine: str
    availability_zones: tuple[str, ...] = ()
    backup_retention_period: int | None = None
    character_set_name: str | None = None
    database_name: str | None = None
    db_cluster_parameter_group_name: str | None = None
    vpc_security_group_ids: tuple[str, ...] = ()
    db_subnet_group_name: str | None = None
    engine_version: str | None = None
    port: int | None = None
    master_username: str | None = None
    option_group_name: str | None = None
    preferred_backup_window: str | None = None
    preferred_maintenance_window: str | None = None
    replication_source_identifier: str | None = None
    tags: tuple[Tag, ...] = ()
    storage_encrypted: bool | None = None
    kms_key_id: str | None = None
    pre_signed_url: str | None = None
    enable_iam_database_authentication: bool | None = None
    backtrack_window: int | None = None
    enable_cloudwatch_logs_exports: tuple[str, ...] | None = None
    engine_mode: str | None = None
    scaling_configuration: ScalingConfiguration | None = None
    db_cluster_instance_class: str | None = None
    allocated_storage: int | None = None
    storage_type: str | None = None
    iops: int | None = None
    publicly_accessible: bool | None = None
    auto_minor_version_upgrade: bool | None = None
    deletion_protection: bool | None = None
    global_cluster_identifier: str | None = None
    enable_http_endpoint: bool | None = field(default=None, name="enableHTTPEndpoint")
    copy_tags_to_snapshot: bool | None = None
    domain: str | None = None
    domain_iam_role_name: str | None = None
    enable_global_write_forwarding: bool | None = None
    network_type: str | None = None
    serverless_v2_scaling_configuration: ServerlessV2ScalingConfiguration | None = None
    monitoring_interval: int | None = None
    monitoring_role_arn: str | None = None
    database_insights_mode: str | None = None
    enable_performance_insights: bool | None = None
    performance_insights_kms_key_id: str | None = None
    performance_insights_retention_period: int | None = None
    db_system_id: str | None = None
    manage_master_user_password: bool | None = None
    master_user_secret_kms_key_id: str | None = None
    source_region: str | None = None
    restore_type: str | None = None
    source_db_cluster_identifier: str | None = None
    restore_to_time: datetime | None = None
    use_latest_restorable_time: bool | None = None
    destination_region: str | None = None
    snapshot_identifier: str | None = None
    master_user_password: SecretKey | None = None
    db_cluster_parameter_group_ref: Annotated[
        Reference | None, Link(linked.DB_CLUSTER_PARAMETER_GROUP, "db_cluster_parameter_group_name")
    ] = None
    db_subnet_group_ref: Annotated[Reference | None, Link(linked.DB_SUBNET_GROUP, "db_subnet_group_name")] = (
        None
    )
    kms_key_ref: Annotated[Reference | None, Link(linked.KEY, "kms_key_id")] = None
    master_user_secret_kms_key_ref: Annotated[
        Reference | None, Link(linked.KEY, "master_user_secret_kms_key_id")
    ] = None
    monitoring_role_ref: Annotated[Reference | None, Link(linked.ROLE, "monitoring_role_arn")] = None
    performance_insights_kms_key_ref: Annotated[
        Reference | None, Link(linked.KEY, "performance_insights_kms_key_id")
    ] = None
    vpc_security_group_refs: Annotated[
        tuple[Reference, ...], Link(linked.SECURITY_GROUP, "vpc_security_group_ids")
    ] = ()


class DBClusterMember(Shape):
    db_instance_identifier: str | None = None
    is_cluster_writer: bool | None = None
    db_cluster_parameter_group_status: str | None = None
    promotion_tier: int | None = None


class DBClusterOptionGroupStatus(Shape):
    db_cluster_option_group_name: str | None = None
    status: str | None = None


class ClusterPendingModifiedValues(Shape):
    pending_cloudwatch_logs_exports: PendingCloudwatchLogsExports | None = None
    db_cluster_identifier: str | None = None
    master_user_password: str | None = None
    iam_database_authentication_enabled: bool | None = None
    engine_version: str | None = None
    backup_retention_period: int | None = None
    allocated_storage: int | None = None
    iops: int | None = None


class DBClusterStatus(AckStatus):
    activity_stream_kms_key_id: str | None = None
    activity_stream_kinesis_stream_name: str | None = None
    activity_stream_mode: str | None = None
    activity_stream_status: str | None = None
    associated_roles: tuple[DBInstanceRole, ...] = ()
    automatic_restart_time: datetime | None = None
    backtrack_consumed_change_records: int | None = None
    capacity: int | None = None
    clone_group_id: str | None = None
    cluster_create_time: datetime | None = None
    cross_account_clone: bool | None = None
    custom_endpoints: tuple[str, ...] = ()
    db_cluster_members: tuple[DBClusterMember, ...] = ()
    db_cluster_option_group_memberships: tuple[DBClusterOptionGroupStatus, ...] = ()
    db_cluster_parameter_group: str | None = None
    db_cluster_resource_id: str | None = None
    db_subnet_group: str | None = None
    domain_memberships: tuple[DomainMembership, ...] = ()
    earliest_backtrack_time: datetime | None = None
    earliest_restorable_time: datetime | None = None
    enabled_cloudwatch_logs_exports: tuple[str, ...] = ()
    endpoint: str | None = None
    global_write_forwarding_requested: bool | None = None
    global_write_forwarding_status: str | None = None
    hosted_zone_id: str | None = None
    http_endpoint_enabled: bool | None = None
    iam_database_authentication_enabled: bool | None = None
    latest_restorable_time: datetime | None = None
    master_user_secret: MasterUserSecret | None = None
    multi_az: bool | None = None
    pending_modified_values: ClusterPendingModifiedValues | None = None
    percent_progress: str | None = None
    performance_insights_enabled: bool | None = None
    read_replica_identifiers: tuple[str, ...] = ()
    reader_endpoint: str | None = None
    status: str | None = None
    tag_list: tuple[Tag, ...] = ()
    vpc_security_groups: tuple[VpcSecurityGroupMembership, ...] = ()


class DBParameterGroupSpec(Shape):
    description: str
    family: str
    name: str
    tags: tuple[Tag, ...] = ()
    parameter_overrides: Mapping[str, str] | None = None


class Parameter(Shape):
    parameter_name: str | None = None
    parameter_value: str | None = None
    description: str | None = None
    source: str | None = None
    apply_type: str | None = None
    data_type: str | None = None
    allowed_values: str | None = None
    is_modifiable: bool | None = None
    minimum_engine_version: str | None = None
    apply_method: str | None = None
    supported_engine_modes: tuple[str, ...] = ()


class DBParameterGroupStatus(AckStatus):
    parameter_override_statuses: tuple[Parameter, ...] = ()


class DBClusterParameterGroupSpec(Shape):
    description: str
    family: str
    name: str
    tags: tuple[Tag, ...] = ()
    parameter_overrides: Mapping[str, str] | None = None
    parameters: tuple[Parameter, ...] = ()


class DBClusterParameterGroupStatus(AckStatus):
    parameter_override_statuses: tuple[Parameter, ...] = ()
