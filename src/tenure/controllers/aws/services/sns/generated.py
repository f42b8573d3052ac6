"""The specs and statuses of `sns`. Written by `make aws-models`."""

from typing import Annotated

from tenure import IMMUTABLE
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class TopicSpec(Shape):
    name: Annotated[str, IMMUTABLE]
    tags: tuple[Tag, ...] = ()
    data_protection_policy: str | None = None
    application_failure_feedback_role_arn: str | None = None
    application_success_feedback_role_arn: str | None = None
    application_success_feedback_sample_rate: str | None = None
    content_based_deduplication: str | None = None
    delivery_policy: str | None = None
    display_name: str | None = None
    fifo_throughput_scope: str | None = None
    fifo_topic: str | None = None
    firehose_failure_feedback_role_arn: str | None = None
    firehose_success_feedback_role_arn: str | None = None
    firehose_success_feedback_sample_rate: str | None = None
    http_failure_feedback_role_arn: str | None = None
    http_success_feedback_role_arn: str | None = None
    http_success_feedback_sample_rate: str | None = None
    kms_master_key_id: str | None = None
    lambda_failure_feedback_role_arn: str | None = None
    lambda_success_feedback_role_arn: str | None = None
    lambda_success_feedback_sample_rate: str | None = None
    policy: str | None = None
    signature_version: str | None = None
    sqs_failure_feedback_role_arn: str | None = None
    sqs_success_feedback_role_arn: str | None = None
    sqs_success_feedback_sample_rate: str | None = None
    tracing_config: str | None = None
    application_failure_feedback_role_ref: Annotated[
        Reference | None, Link(linked.ROLE, "application_failure_feedback_role_arn")
    ] = None
    application_success_feedback_role_ref: Annotated[
        Reference | None, Link(linked.ROLE, "application_success_feedback_role_arn")
    ] = None
    firehose_failure_feedback_role_ref: Annotated[
        Reference | None, Link(linked.ROLE, "firehose_failure_feedback_role_arn")
    ] = None
    firehose_success_feedback_role_ref: Annotated[
        Reference | None, Link(linked.ROLE, "firehose_success_feedback_role_arn")
    ] = None
    http_failure_feedback_role_ref: Annotated[
        Reference | None, Link(linked.ROLE, "http_failure_feedback_role_arn")
    ] = None
    http_success_feedback_role_ref: Annotated[
        Reference | None, Link(linked.ROLE, "http_success_feedback_role_arn")
    ] = None
    kms_master_key_ref: Annotated[Reference | None, Link(linked.KEY_ID, "kms_master_key_id")] = None
    lambda_failure_feedback_role_ref: Annotated[
        Reference | None, Link(linked.ROLE, "lambda_failure_feedback_role_arn")
    ] = None
    lambda_success_feedback_role_ref: Annotated[
        Reference | None, Link(linked.ROLE, "lambda_success_feedback_role_arn")
    ] = None
    policy_ref: Annotated[Reference | None, Link(linked.POLICY_TEXT, "policy")] = None
    sqs_failure_feedback_role_ref: Annotated[
        Reference | None, Link(linked.ROLE, "sqs_failure_feedback_role_arn")
    ] = None
    sqs_success_feedback_role_ref: Annotated[
        Reference | None, Link(linked.ROLE, "sqs_success_feedback_role_arn")
    ] = None


class TopicStatus(AckStatus):
    topic_arn: str | None = None
    effective_delivery_policy: str | None = None
    owner: str | None = None


class SubscriptionSpec(Shape):
    protocol: str
    endpoint: Annotated[str, IMMUTABLE] | None = None
    topic_arn: str | None = None
    delivery_policy: str | None = None
    filter_policy: str | None = None
    filter_policy_scope: str | None = None
    raw_message_delivery: str | None = None
    redrive_policy: str | None = None
    subscription_role_arn: str | None = None
    subscription_role_ref: Annotated[Reference | None, Link(linked.ROLE, "subscription_role_arn")] = None
    topic_ref: Annotated[Reference | None, Link(linked.TOPIC, "topic_arn", required=True)] = None


class SubscriptionStatus(AckStatus):
    confirmation_was_authenticated: str | None = None
    effective_delivery_policy: str | None = None
    owner: str | None = None
    pending_confirmation: str | None = None
