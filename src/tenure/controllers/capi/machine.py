"""The Machine of Cluster API."""

from __future__ import annotations

from tenure import Model, Resource, resource
from tenure.controllers.capi import v1beta1

CONTROL_PLANE = "cluster.x-k8s.io/control-plane"


class Bootstrap(Model):
    """How a Machine becomes a node."""

    data_secret_name: str = ""
    """The Secret with its user data, once there is one."""


class MachineSpec(Model):
    """The part of a Machine's spec that Tenure reads."""

    cluster_name: str = ""
    """The Cluster that it belongs to."""
    bootstrap: Bootstrap = Bootstrap()
    failure_domain: str = ""
    """The zone that it should run in."""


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
