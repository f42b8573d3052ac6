"""IAMRoleSelector."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

from tenure import IMMUTABLE, Resource, kind_of, resource
from tenure.controllers.aws.models.shapes import Shape


class LabelSelector(Shape):
    match_labels: Mapping[str, str]


class NamespaceSelector(Shape):
    names: tuple[str, ...]
    label_selector: LabelSelector | None = None


class ResourceType(Shape):
    group: str
    version: str
    kind: str


class IAMRoleSelectorSpec(Shape):
    arn: Annotated[str, IMMUTABLE]
    """The role to assume."""
    namespace_selector: NamespaceSelector | None = None
    """The names and labels of the namespaces."""
    resource_type_selector: tuple[ResourceType, ...] = ()
    """The kinds. An empty group, version or kind stands for any."""
    resource_label_selector: LabelSelector | None = None
    """The labels of the objects."""


@resource("services.k8s.aws/v1alpha1", namespaced=False)
class IAMRoleSelector(Resource):
    """Chooses the IAM role for the objects that match all of its parts."""

    spec: IAMRoleSelectorSpec | None = None
    status: Mapping[str, Any] | None = None

    def selects(self, obj: Resource, namespace: Resource) -> bool:
        if self.spec is None:
            return False
        where, kinds = self.spec.namespace_selector, self.spec.resource_type_selector
        return (
            (where is None or not where.names or namespace.name in where.names)
            and (where is None or _has_labels(namespace, where.label_selector))
            and (not kinds or any(_has_type(obj, kind) for kind in kinds))
            and _has_labels(obj, self.spec.resource_label_selector)
        )


def _has_labels(obj: Resource, selector: LabelSelector | None) -> bool:
    return selector is None or selector.match_labels.items() <= obj.metadata.labels.items()


def _has_type(obj: Resource, wanted: ResourceType) -> bool:
    kind = kind_of(obj)
    pairs = (wanted.group, kind.group), (wanted.version, kind.version), (wanted.kind, kind.name)
    return all(given in ("", actual) for given, actual in pairs)
