"""The Bucket object."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tenure import Problem, resource
from tenure.controllers.aws.drivers.comparing import parse_policy
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import given, wire_name
from tenure.controllers.aws.models.tags import Tag
from tenure.controllers.aws.services.s3 import directories
from tenure.controllers.aws.services.s3.acls import acl_problems
from tenure.controllers.aws.services.s3.comparison import is_empty
from tenure.controllers.aws.services.s3.generated import BucketSpec, BucketStatus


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
