"""The specs and statuses of `sqs`. Written by `make aws-models`."""

from collections.abc import Mapping
from typing import Annotated

from tenure import IMMUTABLE
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape


class QueueSpec(Shape):
    queue_name: Annotated[str, IMMUTABLE]
    tags: Mapping[str, str] | None = None
    content_based_deduplication: str | None = None
    deduplication_scope: str | None = None
    delay_seconds: str | None = None
    fifo_queue: str | None = None
    fifo_throughput_limit: str | None = None
    kms_data_key_reuse_period_seconds: str | None = None
    kms_master_key_id: str | None = None
    maximum_message_size: str | None = None
    message_retention_period: str | None = None
    """Seconds. Shortening it deletes older messages."""
    policy: str | None = None
    """An IAM policy, as JSON. An empty string removes it."""
    receive_message_wait_time_seconds: str | None = None
    redrive_allow_policy: str | None = None
    redrive_policy: str | None = None
    sqs_managed_sse_enabled: str | None = None
    visibility_timeout: str | None = None
    kms_master_key_ref: Annotated[Reference | None, Link(linked.KEY_ID, "kms_master_key_id")] = None
    policy_ref: Annotated[Reference | None, Link(linked.POLICY_TEXT, "policy")] = None


class QueueStatus(AckStatus):
    queue_url: str | None = None
    queue_arn: str | None = None
