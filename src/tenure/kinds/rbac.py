"""The `rbac` types of Kubernetes. Written by `make kinds`."""

from tenure import Model, Resource, field, resource
from tenure.kinds import meta


class PolicyRule(Model):
    api_groups: tuple[str, ...] | None = None
    non_resource_urls: tuple[str, ...] | None = field(default=None, name="nonResourceURLs")
    resource_names: tuple[str, ...] | None = None
    resources: tuple[str, ...] | None = None
    verbs: tuple[str, ...] | None = None


@resource("rbac.authorization.k8s.io/v1")
class Role(Resource):
    rules: tuple[PolicyRule, ...] | None = None


class RoleRef(Model):
    api_group: str
    kind: str
    name: str


class Subject(Model):
    api_group: str | None = None
    kind: str
    name: str
    namespace: str | None = None


@resource("rbac.authorization.k8s.io/v1")
class RoleBinding(Resource):
    role_ref: RoleRef
    subjects: tuple[Subject, ...] | None = None


class AggregationRule(Model):
    cluster_role_selectors: tuple[meta.LabelSelector, ...] | None = None


@resource("rbac.authorization.k8s.io/v1", namespaced=False)
class ClusterRole(Resource):
    aggregation_rule: AggregationRule | None = None
    rules: tuple[PolicyRule, ...] | None = None


@resource("rbac.authorization.k8s.io/v1", namespaced=False)
class ClusterRoleBinding(Resource):
    role_ref: RoleRef
    subjects: tuple[Subject, ...] | None = None
