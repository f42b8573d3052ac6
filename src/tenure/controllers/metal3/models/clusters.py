"""Metal3Cluster and its template."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated

from tenure import Column, Model, Problem, Resource, Schema, resource
from tenure.controllers.metal3.models import v1beta1
from tenure.controllers.metal3.models.contract import COLUMNS, CONTRACT_LABELS, ContractStatus, TemplateMeta
from tenure.controllers.metal3.models.fields import Text, keyed_by
from tenure.controllers.metal3.models.kinds import GROUP


class Endpoint(Model):
    """Where the workload cluster's API server is reached."""

    host: Text = ""
    """Its name or address."""
    port: Annotated[int, Schema(minimum=1, maximum=65535, format="int32")] | None = None
    """Its port; by default 6443."""


class FailureDomain(Model):
    """A set of hosts that can fail together."""

    name: Annotated[str, Schema(min_length=1, max_length=256)]
    """The value of the label infrastructure.cluster.x-k8s.io/failure-domain on those hosts."""
    control_plane: bool | None = None
    """Whether control-plane machines may be put there."""
    attributes: Mapping[str, str] = {}
    """Free-form facts about it."""


FailureDomains = Annotated[tuple[FailureDomain, ...], keyed_by("name", 100)]


class ClusterSpec(Model):
    """What a bare-metal cluster needs besides its machines."""

    control_plane_endpoint: Endpoint | None = None
    cloud_provider_enabled: bool | None = None
    """A cloud provider sets the Nodes' provider IDs, so Tenure does not."""
    failure_domains: FailureDomains = ()
    """The domains that Cluster API spreads machines over."""


class ClusterStatus(ContractStatus):
    """Whether machines can be made."""

    failure_domains: FailureDomains = ()
    """Those of the spec."""


@resource(
    f"{GROUP}/v1beta2",
    short_names=["m3c", "m3cluster", "m3clusters", "metal3c", "metal3cluster"],
    categories=["cluster-api"],
    columns=[*COLUMNS, Column("Endpoint", ".spec.controlPlaneEndpoint.host")],
    labels=CONTRACT_LABELS,
    older=[v1beta1.CLUSTER],
)
class Metal3Cluster(Resource):
    """The bare-metal side of a Cluster."""

    spec: ClusterSpec = ClusterSpec()
    status: ClusterStatus = ClusterStatus()

    def problems(self) -> Iterator[Problem]:
        if not (self.spec.control_plane_endpoint and self.spec.control_plane_endpoint.host):
            yield Problem("spec.controlPlaneEndpoint.host", "is required")


class ClusterPattern(Model):
    """What each Metal3Cluster starts as."""

    metadata: TemplateMeta | None = None
    spec: ClusterSpec


class ClusterTemplateSpec(Model):
    """The pattern. It needs no endpoint if the ClusterClass patches one in."""

    template: ClusterPattern


@resource(
    f"{GROUP}/v1beta2",
    short_names=["m3ct"],
    categories=["cluster-api"],
    labels=CONTRACT_LABELS,
    older=[v1beta1.CLUSTER_TEMPLATE],
)
class Metal3ClusterTemplate(Resource):
    """The pattern for the Metal3Clusters of a ClusterClass."""

    spec: ClusterTemplateSpec
