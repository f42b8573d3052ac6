"""The specs and statuses of `s3`. Written by `make aws-models`."""

from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE, field
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class LocationInfo(Shape):
    name: str | None = None
    type_: str | None = None


class BucketInfo(Shape):
    data_redundancy: str | None = None
    type_: str | None = None


class CreateBucketConfiguration(Shape):
    location_constraint: str | None = None
    """The region. By default the object's."""
    location: LocationInfo | None = None
    """The zone of a directory bucket."""
    bucket: BucketInfo | None = None
    """The type and the redundancy of a directory bucket."""


class Switch(Shape):
    status: str | None = None


class AnalyticsAndOperator(Shape):
    prefix: str | None = None
    tags: tuple[Tag, ...] = ()


class AnalyticsFilter(Shape):
    and_: AnalyticsAndOperator | None = None
    prefix: str | None = None
    tag: Tag | None = None


class AnalyticsS3BucketDestination(Shape):
    format: str | None = None
    bucket_account_id: str | None = None
    bucket: str | None = None
    prefix: str | None = None


class AnalyticsExportDestination(Shape):
    s3_bucket_destination: AnalyticsS3BucketDestination | None = None


class StorageClassAnalysisDataExport(Shape):
    output_schema_version: str | None = None
    destination: AnalyticsExportDestination | None = None


class StorageClassAnalysis(Shape):
    data_export: StorageClassAnalysisDataExport | None = None


class Analytics(Shape):
    id: str | None = None
    filter: AnalyticsFilter | None = None
    storage_class_analysis: StorageClassAnalysis | None = None


class CORSRule(Shape):
    id: str | None = None
    allowed_headers: tuple[str, ...] = ()
    allowed_methods: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    expose_headers: tuple[str, ...] = ()
    max_age_seconds: int | None = None


class Cors(Shape):
    cors_rules: tuple[CORSRule, ...] = ()


class DefaultEncryption(Shape):
    kms_master_key_id: str | None = None
    sse_algorithm: str | None = None


class EncryptionRule(Shape):
    apply_server_side_encryption_by_default: DefaultEncryption | None = None
    bucket_key_enabled: bool | None = None


class Encryption(Shape):
    rules: tuple[EncryptionRule, ...] = ()


class Tiering(Shape):
    days: int | None = None
    access_tier: str | None = None


class IntelligentTiering(Shape):
    id: str | None = None
    filter: AnalyticsFilter | None = None
    status: str | None = None
    tierings: tuple[Tiering, ...] = ()


class SSEKMS(Shape):
    key_id: str | None = None


class InventoryEncryption(Shape):
    sse_kms: SSEKMS | None = None


class InventoryS3BucketDestination(Shape):
    account_id: str | None = None
    bucket: str | None = None
    format: str | None = None
    prefix: str | None = None
    encryption: InventoryEncryption | None = None


class InventoryDestination(Shape):
    s3_bucket_destination: InventoryS3BucketDestination | None = None


class InventoryFilter(Shape):
    prefix: str | None = None


class InventorySchedule(Shape):
    frequency: str | None = None


class Inventory(Shape):
    destination: InventoryDestination | None = None
    is_enabled: bool | None = None
    filter: InventoryFilter | None = None
    id: str | None = None
    included_object_versions: str | None = None
    optional_fields: tuple[str, ...] = ()
    schedule: InventorySchedule | None = None


class LifecycleExpiration(Shape):
    date: datetime | None = None
    days: int | None = None
    expired_object_delete_marker: bool | None = None


class LifecycleRuleAndOperator(Shape):
    prefix: str | None = None
    tags: tuple[Tag, ...] = ()
    object_size_greater_than: int | None = None
    object_size_less_than: int | None = None


class LifecycleFilter(Shape):
    and_: LifecycleRuleAndOperator | None = None
    object_size_greater_than: int | None = None
    object_size_less_than: int | None = None
    prefix: str | None = None
    tag: Tag | None = None


class Transition(Shape):
    date: datetime | None = None
    days: int | None = None
    storage_class: str | None = None


class NoncurrentVersionTransition(Shape):
    noncurrent_days: int | None = None
    storage_class: str | None = None
    newer_noncurrent_versions: int | None = None


class NoncurrentVersionExpiration(Shape):
    noncurrent_days: int | None = None
    newer_noncurrent_versions: int | None = None


class AbortIncompleteMultipartUpload(Shape):
    days_after_initiation: int | None = None


class LifecycleRule(Shape):
    expiration: LifecycleExpiration | None = None
    id: str | None = None
    prefix: str | None = None
    filter: LifecycleFilter | None = None
    status: str | None = None
    transitions: tuple[Transition, ...] = ()
    noncurrent_version_transitions: tuple[NoncurrentVersionTransition, ...] = ()
    noncurrent_version_expiration: NoncurrentVersionExpiration | None = None
    abort_incomplete_multipart_upload: AbortIncompleteMultipartUpload | None = None


class Lifecycle(Shape):
    rules: tuple[LifecycleRule, ...] = ()


class Grantee(Shape):
    display_name: str | None = None
    email_address: str | None = None
    id: str | None = None
    type_: str | None = field(default=None, name="type_")
    uri: str | None = field(default=None, name="uRI")


class TargetGrant(Shape):
    grantee: Grantee | None = None
    permission: str | None = None


class LoggingEnabled(Shape):
    target_bucket: str | None = None
    target_grants: tuple[TargetGrant, ...] = ()
    target_prefix: str | None = None


class Logging(Shape):
    logging_enabled: LoggingEnabled | None = None


class MetricsAndOperator(Shape):
    prefix: str | None = None
    tags: tuple[Tag, ...] = ()
    access_point_arn: str | None = None


class MetricsFilter(Shape):
    access_point_arn: str | None = None
    and_: MetricsAndOperator | None = None
    prefix: str | None = None
    tag: Tag | None = None


class MetricsModel(Shape):
    id: str | None = None
    filter: MetricsFilter | None = None


class FilterRule(Shape):
    name: str | None = None
    value: str | None = None


class S3KeyFilter(Shape):
    filter_rules: tuple[FilterRule, ...] = ()


class NotificationConfigurationFilter(Shape):
    key: S3KeyFilter | None = None


class TopicConfiguration(Shape):
    id: str | None = None
    topic_arn: str | None = None
    events: tuple[str, ...] = ()
    filter: NotificationConfigurationFilter | None = None


class QueueConfiguration(Shape):
    id: str | None = None
    queue_arn: str | None = None
    events: tuple[str, ...] = ()
    filter: NotificationConfigurationFilter | None = None


class LambdaFunctionConfiguration(Shape):
    id: str | None = None
    lambda_function_arn: str | None = None
    events: tuple[str, ...] = ()
    filter: NotificationConfigurationFilter | None = None


class Notification(Shape):
    topic_configurations: tuple[TopicConfiguration, ...] = ()
    queue_configurations: tuple[QueueConfiguration, ...] = ()
    lambda_function_configurations: tuple[LambdaFunctionConfiguration, ...] = ()


class DefaultRetention(Shape):
    days: int | None = None
    mode: str | None = None
    years: int | None = None


class LockRule(Shape):
    default_retention: DefaultRetention | None = None


class ObjectLock(Shape):
    rule: LockRule | None = None


class OwnershipRule(Shape):
    object_ownership: str | None = None


class OwnershipControls(Shape):
    rules: tuple[OwnershipRule, ...] = ()


class PublicAccessBlock(Shape):
    block_public_acls: bool | None = None
    ignore_public_acls: bool | None = None
    block_public_policy: bool | None = None
    restrict_public_buckets: bool | None = None


class SourceSelectionCriteria(Shape):
    replica_modifications: Switch | None = None
    sse_kms_encrypted_objects: Switch | None = None


class AccessControlTranslation(Shape):
    owner: str | None = None


class EncryptionConfiguration(Shape):
    replica_kms_key_id: str | None = None


class ReplicationTimeValue(Shape):
    minutes: int | None = None


class ReplicationTime(Shape):
    status: str | None = None
    time: ReplicationTimeValue | None = None


class Metrics(Shape):
    status: str | None = None
    event_threshold: ReplicationTimeValue | None = None


class Destination(Shape):
    bucket: str | None = None
    account: str | None = None
    storage_class: str | None = None
    access_control_translation: AccessControlTranslation | None = None
    encryption_configuration: EncryptionConfiguration | None = None
    replication_time: ReplicationTime | None = None
    metrics: Metrics | None = None


class ReplicationRule(Shape):
    id: str | None = None
    priority: int | None = None
    prefix: str | None = None
    filter: AnalyticsFilter | None = None
    status: str | None = None
    source_selection_criteria: SourceSelectionCriteria | None = None
    destination: Destination | None = None
    delete_marker_replication: Switch | None = None
    existing_object_replication: Switch | None = None


class Replication(Shape):
    role: str | None = None
    rules: tuple[ReplicationRule, ...] = ()
    role_ref: Annotated[Reference | None, Link(linked.ROLE, "role")] = None


class RequestPayment(Shape):
    payer: str | None = None


class Tagging(Shape):
    tag_set: tuple[Tag, ...] = ()


class ErrorDocument(Shape):
    key: str | None = None


class IndexDocument(Shape):
    suffix: str | None = None


class RedirectAllRequestsTo(Shape):
    host_name: str | None = None
    protocol: str | None = None


class Condition(Shape):
    http_error_code_returned_equals: str | None = None
    key_prefix_equals: str | None = None


class Redirect(Shape):
    host_name: str | None = None
    http_redirect_code: str | None = None
    protocol: str | None = None
    replace_key_prefix_with: str | None = None
    replace_key_with: str | None = None


class RoutingRule(Shape):
    condition: Condition | None = None
    redirect: Redirect | None = None


class Website(Shape):
    error_document: ErrorDocument | None = None
    index_document: IndexDocument | None = None
    redirect_all_requests_to: RedirectAllRequestsTo | None = None
    routing_rules: tuple[RoutingRule, ...] = ()


class BucketSpec(Shape):
    """A configuration that is left out is removed from the bucket, unless its description says otherwise."""

    name: Annotated[str, IMMUTABLE]
    acl: str | None = None
    """A canned ACL. The grant fields apply only without one."""
    create_bucket_configuration: CreateBucketConfiguration | None = None
    grant_full_control: str | None = None
    grant_read: str | None = None
    grant_read_acp: str | None = None
    grant_write: str | None = None
    grant_write_acp: str | None = None
    object_lock_enabled_for_bucket: bool | None = None
    """Once on, it cannot be turned off."""
    object_ownership: str | None = None
    """The ownership at creation. Change it with ownershipControls."""
    namespace: Annotated[str, IMMUTABLE] | None = None
    """S3's namespace for the name: global or account-regional."""
    policy: str | None = None
    """An IAM policy, as JSON."""
    abac: Switch | None = None
    """If left out, it is filled in from the bucket."""
    accelerate: Switch | None = None
    versioning: Switch | None = None
    analytics: tuple[Analytics, ...] = ()
    cors: Cors | None = None
    encryption: Encryption | None = None
    """If left out, it is filled in from the bucket."""
    intelligent_tiering: tuple[IntelligentTiering, ...] = ()
    inventory: tuple[Inventory, ...] = ()
    lifecycle: Lifecycle | None = None
    logging: Logging | None = None
    metrics: tuple[MetricsModel, ...] = ()
    notification: Notification | None = None
    object_lock_configuration: ObjectLock | None = None
    ownership_controls: OwnershipControls | None = None
    """If left out, it is filled in from the bucket."""
    public_access_block: PublicAccessBlock | None = None
    """If left out, it is filled in from the bucket."""
    replication: Replication | None = None
    request_payment: RequestPayment | None = None
    tagging: Tagging | None = None
    website: Website | None = None


class BucketStatus(AckStatus):
    location: str | None = None
