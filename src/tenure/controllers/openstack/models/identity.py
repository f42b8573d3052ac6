"""The OpenStackClusterIdentity: credentials that several namespaces may use without reading them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tenure import Model, Problem, Resource, Selector, resource
from tenure.controllers.openstack.models.cluster import GROUP


class Requirement(Model):
    """A test of one label."""

    key: str
    """The label."""
    operator: str
    """In, NotIn, Exists or DoesNotExist."""
    values: tuple[str, ...] = ()
    """For In and NotIn."""


class NamespaceSelector(Model):
    """The namespaces that may use the identity; by default all."""

    match_labels: Mapping[str, str] | None = None
    """Labels that they must have."""
    match_expressions: tuple[Requirement, ...] = ()
    """Label expressions that the namespace must match."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        """A selector that is wrong matches no namespace."""
        try:
            return Selector(self).matches(labels)
        except ValueError:
            return False


class SecretLocation(Model):
    """The Secret that holds clouds.yaml."""

    name: str
    """Its name."""
    namespace: str
    """Its namespace."""


class IdentitySpec(Model):
    """Which credentials, and for whom."""

    secret_ref: SecretLocation
    namespace_selector: NamespaceSelector | None = None


@resource(f"{GROUP}/v1alpha1", namespaced=False, short_names=["osci"], categories=["cluster-api"])
class OpenStackClusterIdentity(Resource):
    """Credentials that clusters in several namespaces may use."""

    spec: IdentitySpec

    def problems(self) -> Iterator[Problem]:
        try:
            Selector(self.spec.namespace_selector)
        except ValueError as error:
            yield Problem("spec.namespaceSelector", str(error))
