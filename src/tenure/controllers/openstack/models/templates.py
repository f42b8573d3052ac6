"""The templates from which Cluster API makes machines and clusters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from tenure import Conditions, Model, Problem, Resource, resource
from tenure.controllers.openstack.models import machine_rules, v1beta1
from tenure.controllers.openstack.models.cluster import CONTRACTS, GROUP
from tenure.controllers.openstack.models.machine_spec import MachineSpec
from tenure.controllers.openstack.models.spec import ClusterSpec


class MachineTemplate(Model):
    """What each OpenStackMachine gets."""

    spec: MachineSpec


class MachineTemplateSpec(Model):
    """Only the allowedAddressPairs of its ports can be changed."""

    template: MachineTemplate


class NodeInfo(Model):
    """What a node from this template will be."""

    operating_system: str = ""
    """The image's os_type."""


class MachineTemplateStatus(Model):
    """What the cluster autoscaler needs to scale up from zero."""

    capacity: Mapping[str, int | str] | None = None
    """The resources of one node."""
    node_info: NodeInfo | None = None
    conditions: Conditions = ()
    """Ready says whether the flavor and the image could be read."""


@resource(
    f"{GROUP}/v1beta2",
    short_names=["osmt"],
    categories=["cluster-api"],
    labels=CONTRACTS,
    older=[v1beta1.MACHINE_TEMPLATE],
)
class OpenStackMachineTemplate(Resource):
    """The machines of a control plane or a MachineDeployment."""

    spec: MachineTemplateSpec
    status: MachineTemplateStatus = MachineTemplateStatus()

    def problems(self) -> Iterator[Problem]:
        yield from machine_rules.of_machine(self.spec.template.spec, "spec.template.spec")
        if self.spec.template.spec.provider_id:
            yield Problem("spec.template.spec.providerID", "cannot be set in a template")


class TemplateMeta(Model):
    """The metadata of each OpenStackCluster."""

    labels: Mapping[str, str] | None = None
    """Its labels."""
    annotations: Mapping[str, str] | None = None
    """Its annotations."""


class ClusterTemplate(Model):
    """What each OpenStackCluster gets. A ClusterClass may patch it, so it need not be complete."""

    metadata: TemplateMeta | None = None
    spec: ClusterSpec


class ClusterTemplateSpec(Model):
    """Only the template's metadata can be changed."""

    template: ClusterTemplate


@resource(
    f"{GROUP}/v1beta2",
    short_names=["osct"],
    categories=["cluster-api"],
    labels=CONTRACTS,
    older=[v1beta1.CLUSTER_TEMPLATE],
)
class OpenStackClusterTemplate(Resource):
    """The infrastructure of the clusters of a ClusterClass."""

    spec: ClusterTemplateSpec
