"""The specs and statuses of `cloudwatchlogs`. Written by `make aws-models`."""

from collections.abc import Mapping
from typing import Annotated

from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape


class SubscriptionFilter(Shape):
    destination_arn: str | None = None
    distribution: str | None = None
    filter_name: str | None = None
    filter_pattern: str | None = None
    role_arn: str | None = None


class LogGroupSpec(Shape):
    name: str
    kms_key_id: str | None = None
    tags: Mapping[str, str] | None = None
    retention_days: int | None = None
    subscription_filters: tuple[SubscriptionFilter, ...] = ()
    kms_key_ref: Annotated[Reference | None, Link(linked.KEY, "kms_key_id")] = None


class LogGroupStatus(AckStatus):
    creation_time: int | None = None
    data_protection_status: str | None = None
    metric_filter_count: int | None = None
    retention_in_days: int | None = None
    stored_bytes: int | None = None
