"""What all of ACK's kinds have in common."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, ClassVar

from tenure import Column, ConfigMap, Problem, Resource, field, resource
from tenure.controllers.aws.models.annotations import annotation_problems
from tenure.controllers.aws.models.linked import Target
from tenure.controllers.aws.models.shapes import Shape
from tenure.controllers.aws.models.tags import MARKERS, Tag, as_tags


class AckCondition(Shape):
    """One aspect of the state of an object."""

    type: str
    status: str
    reason: str | None = None
    message: str | None = None
    last_transition_time: datetime | None = None


class ResourceMetadata(Shape):
    """Where the resource is. It is set once the resource exists."""

    owner_account_id: str
    region: str
    partition: str | None = None
    arn: str | None = None


class AckStatus(Shape):
    ack_resource_metadata: ResourceMetadata | None = None
    conditions: tuple[AckCondition, ...] = ()
    """The state of the object. Ready says what it is waiting for, during deletion too."""

    def holds(self, type: str) -> bool:
        return any(condition.type == type and condition.status == "True" for condition in self.conditions)


class ObjectName(Shape):
    name: str | None = None
    namespace: str | None = None
    """By default the namespace of the object that refers."""


class Reference(Shape):
    """Another object, whose resource is meant."""

    source: ObjectName | None = field(default=None, name="from")


class SecretKey(Shape):
    key: str
    name: str | None = None
    namespace: str | None = None


@dataclasses.dataclass(frozen=True)
class Link:
    """Says, in `Annotated`, what a reference leads to, and which field takes that value."""

    target: Target
    fills: str
    _: dataclasses.KW_ONLY
    required: bool = False
    """Either the ID or the reference must be given."""
    mutual: bool = False
    """The target may refer back, so it need not be synced, and the resource is created without it."""
    at_create: bool = False
    """Only the create needs it. A target that is being deleted waits for that."""


class AckResource(Resource):
    id_field: ClassVar[str]
    """The field of the status that holds the ID. Its name on the wire is the key in adoption-fields."""

    spec: Any = None
    status: Any = None

    @property
    def id(self) -> str | None:
        found: str | None = getattr(self.status, self.id_field, None)
        return found

    @property
    def arn(self) -> str | None:
        metadata = self.status.ack_resource_metadata if self.status else None
        return metadata.arn if metadata else None

    @property
    def state(self) -> str | None:
        """The resource's last known state, for a kind whose driver has `dead` ones."""
        return getattr(self.status, "state", None)

    @property
    def tags(self) -> Sequence[Tag]:
        tags = getattr(self.spec, "tags", None) or ()
        return as_tags(tags) if isinstance(tags, Mapping) else tags

    @property
    def was_made(self) -> bool:
        """Whether the status shows that a create has succeeded."""
        return bool(self.id)

    def problems(self) -> Iterator[Problem]:
        yield from annotation_problems(self.metadata.annotations)
        for tag in self.tags:
            if not tag.key:
                yield Problem("spec", "a tag without a key is ignored", warning=True)
            elif tag.key in MARKERS or tag.key.startswith("aws:"):
                yield Problem("spec", f"the tag key {tag.key!r} is reserved")


class NamedResource(AckResource):
    """Its ID is the name in its ARN, which unlike the spec cannot be edited, and AWS's unique ID."""

    @property
    def id(self) -> str | None:
        unique = super().id
        return f"{re.split('[:/]', self.arn)[-1]}:{unique}" if self.arn and unique else None


class ArnResource(AckResource):
    """Its ID is its ARN."""

    @property
    def id(self) -> str | None:
        return self.arn


ARN_COLUMN = Column("ARN", ".status.ackResourceMetadata.arn", wide=True)
SYNCED_COLUMN = Column("Synced", '.status.conditions[?(@.type=="ACK.ResourceSynced")].status')


@resource("v1", kind="ConfigMap")
class NamedConfigMap(ConfigMap):
    """Role maps and export targets may be in any namespace, among many large ConfigMaps."""

    cache_contents = False
