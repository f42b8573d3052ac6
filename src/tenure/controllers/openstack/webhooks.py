"""What the webhooks add to the rules of the models."""

from __future__ import annotations

from collections.abc import Iterable

from tenure import Problem, Review, defaults, replace, validates
from tenure.controllers.openstack.models import updates
from tenure.controllers.openstack.models.cluster import OpenStackCluster


@defaults(OpenStackCluster)
def complete_the_endpoint(cluster: OpenStackCluster) -> OpenStackCluster:
    """Cluster API takes an endpoint without a port for none at all."""
    spec = cluster.spec
    if not spec.endpoint.host:
        return cluster
    endpoint = replace(spec.endpoint, port=spec.api_port)
    return replace(cluster, spec=replace(spec, control_plane_endpoint=endpoint))


@validates(OpenStackCluster)
async def keep_what_is_built(review: Review[OpenStackCluster]) -> Iterable[Problem]:
    old, new = review.old, review.new
    return updates.problems(old.spec, new.spec, old.status) if old and new else ()
