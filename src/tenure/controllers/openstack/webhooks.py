"""What the webhooks add to the rules of the models."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tenure import Problem, Review, defaults, replace, validates
from tenure.controllers.openstack.models import machine_rules, updates
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.machine import OpenStackMachine, OpenStackServer
from tenure.controllers.openstack.models.templates import OpenStackClusterTemplate, OpenStackMachineTemplate

_TOPOLOGY_DRY_RUN = "topology.cluster.x-k8s.io/dry-run"
_NEW_TEMPLATE = "make a new template"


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


@validates(OpenStackMachine)
async def keep_the_machine(review: Review[OpenStackMachine]) -> Iterable[Problem]:
    if not (review.old and review.new):
        return ()
    old, new = (machine_rules.fixed_in_machine(each.spec) for each in (review.old, review.new))
    return machine_rules.changes(old, new, "spec", "replace the Machine")


@validates(OpenStackServer)
async def keep_the_server(review: Review[OpenStackServer]) -> Iterable[Problem]:
    if not (review.old and review.new) or _is_a_trial(review):
        return ()
    old, new = (
        replace(each.spec, identity_ref=machine_rules.fixed_in_identity(each.spec.identity_ref))
        for each in (review.old, review.new)
    )
    return machine_rules.changes(old, new, "spec", "make a new OpenStackServer")


@validates(OpenStackMachineTemplate)
async def keep_the_machine_template(review: Review[OpenStackMachineTemplate]) -> Iterable[Problem]:
    if not (review.old and review.new) or _is_a_trial(review):
        return ()
    old, new = (machine_rules.fixed_in_template(each.spec.template.spec) for each in (review.old, review.new))
    return machine_rules.changes(old, new, "spec.template.spec", _NEW_TEMPLATE)


@validates(OpenStackClusterTemplate)
async def keep_the_cluster_template(review: Review[OpenStackClusterTemplate]) -> Iterable[Problem]:
    if not (review.old and review.new):
        return ()
    old, new = review.old.spec.template.spec, review.new.spec.template.spec
    return machine_rules.changes(old, new, "spec.template.spec", _NEW_TEMPLATE)


def _is_a_trial(review: Review[Any]) -> bool:
    """Cluster API finds out by a dry run whether a ClusterClass has changed a template."""
    return review.dry_run and review.new is not None and _TOPOLOGY_DRY_RUN in review.new.metadata.annotations
