"""The specs and statuses of `ecr`. Written by `make aws-models`."""

from datetime import datetime
from typing import Annotated

from tenure import field
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import Tag


class ImageTagMutabilityExclusionFilter(Shape):
    filter_type: str | None = None
    filter: str | None = None


class ImageScanningConfiguration(Shape):
    scan_on_push: bool | None = None


class EncryptionConfiguration(Shape):
    encryption_type: str | None = None
    kms_key: str | None = None
    kms_key_ref: Annotated[Reference | None, Link(linked.KEY, "kms_key")] = None


class RepositorySpec(Shape):
    name: str
    registry_id: str | None = None
    tags: tuple[Tag, ...] = ()
    image_tag_mutability: str | None = None
    image_tag_mutability_exclusion_filters: tuple[ImageTagMutabilityExclusionFilter, ...] = ()
    image_scanning_configuration: ImageScanningConfiguration | None = None
    encryption_configuration: EncryptionConfiguration | None = None
    lifecycle_policy: str | None = None
    policy: str | None = None


class RepositoryStatus(AckStatus):
    created_at: datetime | None = None
    repository_uri: str | None = field(default=None, name="repositoryURI")
