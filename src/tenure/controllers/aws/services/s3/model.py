"""The Bucket object."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Annotated

from tenure import IMMUTABLE, Problem, field, resource
from tenure.controllers.aws.drivers.comparing import parse_policy
from tenure.controllers.aws.models.objects import AckResource, AckStatus
from tenure.controllers.aws.models.shapes import Shape, given, wire_name
from tenure.controllers.aws.models.tags import Tag
from tenure.controllers.aws.services.s3 import directories, rules, settings
from tenure.controllers.aws.services.s3.acls import acl_problems
from tenure.controllers.aws.services.s3.comparison import is_empty


class DirectoryLocation(Shape):
    name: str | None = None
    type_: str | None = field(default=None, name="type")


class DirectoryKind(Shape):
    data_redundancy: str | None = None
    type_: str | None = field(default=None, name="type")


class Placement(Shape):
    location_constraint: str | None = None
    """The region. By default the object's."""
    location: DirectoryLocation | None = None
    """The zone of a directory bucket."""
    bucket: DirectoryKind | None = None
    """The type and the redundancy of a directory bucket."""


class BucketSpec(Shape):
    """A configuration that is left out is removed from the bucket, unless its description says otherwise."""

    name: Annotated[str, IMMUTABLE]
    namespace: Annotated[str, IMMUTABLE] | None = None
    """S3's namespace for the name: global or account-regional."""
    create_bucket_configuration: Placement | None = None
    object_ownership: str | None = None
    """The ownership at creation. Change it with ownershipControls."""
    object_lock_enabled_for_bucket: bool | None = None
    """Once on, it cannot be turned off."""
    acl: str | None = None
    """A canned ACL. The grant fields apply only without one."""
    grant_full_control: str | None = None
    grant_read: str | None = None
    grant_read_acp: str | None = None
    grant_write: str | None = None
    grant_write_acp: str | None = None
    abac: settings.Switch | None = None
    """If left out, it is filled in from the bucket."""
    accelerate: settings.Switch | None = None
    analytics: tuple[settings.Analytics, ...] = ()
    cors: settings.Cors | None = None
    encryption: settings.Encryption | None = None
    """If left out, it is filled in from the bucket."""
    intelligent_tiering: tuple[settings.IntelligentTiering, ...] = ()
    inventory: tuple[settings.Inventory, ...] = ()
    lifecycle: rules.Lifecycle | None = None
    logging: settings.Logging | None = None
    metrics: tuple[settings.Metrics, ...] = ()
    notification: settings.Notification | None = None
    object_lock_configuration: settings.ObjectLock | None = None
    ownership_controls: settings.OwnershipControls | None = None
    """If left out, it is filled in from the bucket."""
    policy: str | None = None
    """An IAM policy, as JSON."""
    public_access_block: settings.PublicAccessBlock | None = None
    """If left out, it is filled in from the bucket."""
    replication: rules.Replication | None = None
    request_payment: settings.RequestPayment | None = None
    tagging: settings.Tagging | None = None
    versioning: settings.Switch | None = None
    website: settings.Website | None = None


class BucketStatus(AckStatus):
    location: str | None = None


@resource("s3.services.k8s.aws/v1alpha1")
class Bucket(AckResource):
    """An S3 bucket and its configurations. It is deleted only once it is empty."""

    spec: BucketSpec | None = None
    status: BucketStatus | None = None

    @property
    def id(self) -> str | None:
        return self.spec.name if self.spec else None

    @property
    def tags(self) -> Sequence[Tag]:
        return self.spec.tagging.tag_set if self.spec and self.spec.tagging else ()

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        if (spec := self.spec) is None:
            return
        placement = spec.create_bucket_configuration
        if not spec.name:
            yield Problem("spec.name", "it is empty")
        if directories.is_directory(spec.name):
            for name, value in given(spec, but=directories.FIELDS).items():
                if not is_empty(value):
                    yield Problem(f"spec.{wire_name(BucketSpec, name)}", "a directory bucket cannot have it")
        elif placement and (placement.location or placement.bucket):
            yield Problem("spec.name", "the name of a directory bucket ends in --x-s3")
        if spec.policy and parse_policy(spec.policy) is None:
            yield Problem("spec.policy", "it is not a JSON object")
        yield from acl_problems(spec)
        for name in ("analytics", "intelligent_tiering", "inventory", "metrics"):
            ids = [entry.id for entry in getattr(spec, name)]
            if not all(ids) or len(set(ids)) < len(ids):
                yield Problem(f"spec.{wire_name(BucketSpec, name)}", "each entry needs an id of its own")
