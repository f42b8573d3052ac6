"""The shapes of lifecycle and replication rules, as S3's API has them."""

from __future__ import annotations

from datetime import datetime
from typing import Annotated

from tenure import field
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag
from tenure.controllers.aws.services.s3.settings import Filter, Switch, TagsAndPrefix


class AbortUploads(Shape):
    days_after_initiation: int | None = None


class Expiration(Shape):
    date: datetime | None = None
    days: int | None = None
    expired_object_delete_marker: bool | None = None


class SizeConjunction(TagsAndPrefix):
    object_size_greater_than: int | None = None
    object_size_less_than: int | None = None


class LifecycleFilter(Shape):
    and_: SizeConjunction | None = field(default=None, name="and")
    object_size_greater_than: int | None = None
    object_size_less_than: int | None = None
    prefix: str | None = None
    tag: Tag | None = None


class NoncurrentExpiration(Shape):
    newer_noncurrent_versions: int | None = None
    noncurrent_days: int | None = None


class NoncurrentTransition(NoncurrentExpiration):
    storage_class: str | None = None


class Transition(Shape):
    date: datetime | None = None
    days: int | None = None
    storage_class: str | None = None


class LifecycleRule(Shape):
    id: str | None = None
    status: str | None = None
    prefix: str | None = None
    filter: LifecycleFilter | None = None
    abort_incomplete_multipart_upload: AbortUploads | None = None
    expiration: Expiration | None = None
    noncurrent_version_expiration: NoncurrentExpiration | None = None
    noncurrent_version_transitions: tuple[NoncurrentTransition, ...] = ()
    transitions: tuple[Transition, ...] = ()


class Lifecycle(Shape):
    rules: tuple[LifecycleRule, ...] = ()


class OwnerOverride(Shape):
    owner: str | None = None


class ReplicaEncryption(Shape):
    replica_kms_key_id: str | None = None


class Minutes(Shape):
    minutes: int | None = None


class ReplicationMetrics(Switch):
    event_threshold: Minutes | None = None


class ReplicationTime(Switch):
    time: Minutes | None = None


class ReplicaDestination(Shape):
    access_control_translation: OwnerOverride | None = None
    account: str | None = None
    bucket: str | None = None
    encryption_configuration: ReplicaEncryption | None = None
    metrics: ReplicationMetrics | None = None
    replication_time: ReplicationTime | None = None
    storage_class: str | None = None


class SourceSelection(Shape):
    replica_modifications: Switch | None = None
    sse_kms_encrypted_objects: Switch | None = None


class ReplicationRule(Shape):
    id: str | None = None
    status: str | None = None
    prefix: str | None = None
    priority: int | None = None
    filter: Filter | None = None
    destination: ReplicaDestination | None = None
    delete_marker_replication: Switch | None = None
    existing_object_replication: Switch | None = None
    source_selection_criteria: SourceSelection | None = None


class Replication(Shape):
    role: str | None = None
    role_ref: Annotated[Reference | None, Link(linked.ROLE, "role")] = None
    rules: tuple[ReplicationRule, ...] = ()
