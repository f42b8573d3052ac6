"""The shapes of a bucket's configurations, as S3's API has them."""

from __future__ import annotations

from tenure import field
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class Switch(Shape):
    status: str | None = None


class TagsAndPrefix(Shape):
    prefix: str | None = None
    tags: tuple[Tag, ...] = ()


class Filter(Shape):
    and_: TagsAndPrefix | None = field(default=None, name="and")
    prefix: str | None = None
    tag: Tag | None = None


class ExportBucket(Shape):
    bucket: str | None = None
    bucket_account_id: str | None = None
    format: str | None = None
    prefix: str | None = None


class ExportDestination(Shape):
    s3_bucket_destination: ExportBucket | None = None


class DataExport(Shape):
    destination: ExportDestination | None = None
    output_schema_version: str | None = None


class StorageClassAnalysis(Shape):
    data_export: DataExport | None = None


class Analytics(Shape):
    id: str | None = None
    filter: Filter | None = None
    storage_class_analysis: StorageClassAnalysis | None = None


class CorsRule(Shape):
    id: str | None = None
    allowed_headers: tuple[str, ...] = ()
    allowed_methods: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    expose_headers: tuple[str, ...] = ()
    max_age_seconds: int | None = None


class Cors(Shape):
    cors_rules: tuple[CorsRule, ...] = ()


class DefaultEncryption(Shape):
    kms_master_key_id: str | None = None
    sse_algorithm: str | None = None


class EncryptionRule(Shape):
    apply_server_side_encryption_by_default: DefaultEncryption | None = None
    bucket_key_enabled: bool | None = None


class Encryption(Shape):
    rules: tuple[EncryptionRule, ...] = ()


class Tiering(Shape):
    access_tier: str | None = None
    days: int | None = None


class IntelligentTiering(Shape):
    id: str | None = None
    filter: Filter | None = None
    status: str | None = None
    tierings: tuple[Tiering, ...] = ()


class InventoryKey(Shape):
    key_id: str | None = None


class InventoryEncryption(Shape):
    sse_kms: InventoryKey | None = None


class InventoryBucket(Shape):
    account_id: str | None = None
    bucket: str | None = None
    encryption: InventoryEncryption | None = None
    format: str | None = None
    prefix: str | None = None


class InventoryDestination(Shape):
    s3_bucket_destination: InventoryBucket | None = None


class InventoryFilter(Shape):
    prefix: str | None = None


class Schedule(Shape):
    frequency: str | None = None


class Inventory(Shape):
    id: str | None = None
    destination: InventoryDestination | None = None
    filter: InventoryFilter | None = None
    included_object_versions: str | None = None
    is_enabled: bool | None = None
    optional_fields: tuple[str, ...] = ()
    schedule: Schedule | None = None


class MetricsConjunction(TagsAndPrefix):
    access_point_arn: str | None = None


class MetricsFilter(Shape):
    access_point_arn: str | None = None
    and_: MetricsConjunction | None = field(default=None, name="and")
    prefix: str | None = None
    tag: Tag | None = None


class Metrics(Shape):
    id: str | None = None
    filter: MetricsFilter | None = None


class Grantee(Shape):
    display_name: str | None = None
    email_address: str | None = None
    id: str | None = None
    type_: str | None = field(default=None, name="type_")
    uri: str | None = field(default=None, name="uRI")


class TargetGrant(Shape):
    grantee: Grantee | None = None
    permission: str | None = None


class LoggingTarget(Shape):
    target_bucket: str | None = None
    target_grants: tuple[TargetGrant, ...] = ()
    target_prefix: str | None = None


class Logging(Shape):
    logging_enabled: LoggingTarget | None = None


class KeyRule(Shape):
    name: str | None = None
    value: str | None = None


class KeyFilter(Shape):
    filter_rules: tuple[KeyRule, ...] = ()


class NotificationFilter(Shape):
    key: KeyFilter | None = None


class Subscription(Shape):
    id: str | None = None
    events: tuple[str, ...] = ()
    filter: NotificationFilter | None = None


class FunctionSubscription(Subscription):
    lambda_function_arn: str | None = None


class QueueSubscription(Subscription):
    queue_arn: str | None = None


class TopicSubscription(Subscription):
    topic_arn: str | None = None


class Notification(Shape):
    lambda_function_configurations: tuple[FunctionSubscription, ...] = ()
    queue_configurations: tuple[QueueSubscription, ...] = ()
    topic_configurations: tuple[TopicSubscription, ...] = ()


class Retention(Shape):
    days: int | None = None
    mode: str | None = None
    years: int | None = None


class LockRule(Shape):
    default_retention: Retention | None = None


class ObjectLock(Shape):
    rule: LockRule | None = None


class OwnershipRule(Shape):
    object_ownership: str | None = None


class OwnershipControls(Shape):
    rules: tuple[OwnershipRule, ...] = ()


class PublicAccessBlock(Shape):
    block_public_acls: bool | None = None
    block_public_policy: bool | None = None
    ignore_public_acls: bool | None = None
    restrict_public_buckets: bool | None = None


class RequestPayment(Shape):
    payer: str | None = None


class Tagging(Shape):
    tag_set: tuple[Tag, ...] = ()


class ErrorDocument(Shape):
    key: str | None = None


class IndexDocument(Shape):
    suffix: str | None = None


class RedirectAll(Shape):
    host_name: str | None = None
    protocol: str | None = None


class Redirect(RedirectAll):
    http_redirect_code: str | None = None
    replace_key_prefix_with: str | None = None
    replace_key_with: str | None = None


class RoutingCondition(Shape):
    http_error_code_returned_equals: str | None = None
    key_prefix_equals: str | None = None


class RoutingRule(Shape):
    condition: RoutingCondition | None = None
    redirect: Redirect | None = None


class Website(Shape):
    error_document: ErrorDocument | None = None
    index_document: IndexDocument | None = None
    redirect_all_requests_to: RedirectAll | None = None
    routing_rules: tuple[RoutingRule, ...] = ()
