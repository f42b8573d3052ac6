"""The specs and statuses of `secretsmanager`. Written by `make aws-models`."""

from datetime import datetime
from typing import Annotated

from tenure import IMMUTABLE
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference, SecretKey
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class Replica(Shape):
    kms_key_id: str | None = None
    region: str | None = None


class SecretSpec(Shape):
    name: Annotated[str, IMMUTABLE]
    description: str | None = None
    kms_key_id: str | None = None
    tags: tuple[Tag, ...] = ()
    force_overwrite_replica_secret: bool | None = None
    replica_regions: tuple[Replica, ...] = ()
    secret_string: SecretKey | None = None
    kms_key_ref: Annotated[Reference | None, Link(linked.KEY_ID, "kms_key_id")] = None


class ReplicationStatusType(Shape):
    region: str | None = None
    kms_key_id: str | None = None
    status: str | None = None
    status_message: str | None = None
    last_accessed_date: datetime | None = None


class SecretStatus(AckStatus):
    version_id: str | None = None
    replication_status: tuple[ReplicationStatusType, ...] = ()
    id: str | None = None
