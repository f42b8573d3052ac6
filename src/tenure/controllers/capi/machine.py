"""The Machine of Cluster API."""

from __future__ import annotations

from tenure import Model, Resource, resource
from tenure.controllers.capi import v1beta1
from tenure.controllers.capi.cluster import InfrastructureRef

CONTROL_PLANE = "cluster.x-k8s.io/control-plane"


class NamedObject(Model):
    """Another object."""

    name: str = ""
    """Its name."""


class Bootstrap(Model):
    """How a Machine becomes a node."""

    data_secret_name: str = ""
    """The Secret with its user data, once there is one."""
    config_ref: NamedObject | None = None
    """What makes that Secret, unless a person does."""


class MachineSpec(Model):
    """The part of a Machine's spec that Tenure reads."""

    cluster_name: str = ""
    """The Cluster that it belongs to."""
    bootstrap: Bootstrap = Bootstrap()
    failure_domain: str = ""
    """The zone that it should run in."""
    infrastructure_ref: InfrastructureRef | None = None


class MachineCondition(Model):
    """One aspect of a Machine's state. In v1beta1, only the type and the status are sure to be there."""

    type: str
    """The aspect."""
    status: str
    """Whether it holds."""
    reason: str = ""
    """Why."""


class MachineStatus(Model):
    """The part of a Machine's status that Tenure reads."""

    node_ref: NamedObject | None = None
    """Its Node, once Cluster API has found that."""
    conditions: tuple[MachineCondition, ...] = ()
    """Its state."""


@resource(
    "cluster.x-k8s.io/v1beta2",
    foreign=True,
    short_names=["ma"],
    categories=["cluster-api"],
    older=[v1beta1.SAME_FIELDS],
)
class Machine(Resource):
    """A node of a Cluster."""

    spec: MachineSpec = MachineSpec()
    status: MachineStatus = MachineStatus()
