"""The OpenStackClusterIdentity: credentials that several namespaces may use without reading them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tenure import Model, Problem, Resource, resource
from tenure.controllers.openstack.models.cluster import GROUP


class Requirement(Model):
    """A test of one label."""

    key: str
    """The label."""
    operator: str
    """In, NotIn, Exists or DoesNotExist."""
    values: tuple[str, ...] = ()
    """For In and NotIn."""

    @property
    def valid(self) -> bool:
        return self.operator in (("In", "NotIn") if self.values else ("Exists", "DoesNotExist"))

    def matches(self, labels: Mapping[str, str]) -> bool:
        holds = labels.get(self.key) in self.values if self.values else self.key in labels
        return self.valid and holds == (self.operator in ("In", "Exists"))


class Selector(Model):
    """The namespaces that may use the identity; by default all."""

    match_labels: Mapping[str, str] | None = None
    """Labels that they must have."""
    match_expressions: tuple[Requirement, ...] = ()
    """Label expressions that the namespace must match."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        has_labels = (self.match_labels or {}).items() <= labels.items()
        return has_labels and all(requirement.matches(labels) for requirement in self.match_expressions)


class SecretLocation(Model):
    """The Secret that holds clouds.yaml."""

    name: str
    """Its name."""
    namespace: str
    """Its namespace."""


class IdentitySpec(Model):
    """Which credentials, and for whom."""

    secret_ref: SecretLocation
    namespace_selector: Selector | None = None


@resource(f"{GROUP}/v1alpha1", namespaced=False, short_names=["osci"], categories=["cluster-api"])
class OpenStackClusterIdentity(Resource):
    """Credentials that clusters in several namespaces may use."""

    spec: IdentitySpec

    def problems(self) -> Iterator[Problem]:
        for i, requirement in enumerate((self.spec.namespace_selector or Selector()).match_expressions):
            if not requirement.valid:
                yield Problem(
                    f"spec.namespaceSelector.matchExpressions[{i}]",
                    "must be In or NotIn with values, or Exists or DoesNotExist without",
                )
