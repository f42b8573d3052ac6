"""The kinds of Cluster API that make machines from a template, with the fields that node reuse reads."""

from __future__ import annotations

from tenure import Model, Resource, resource
from tenure.controllers.capi.cluster import InfrastructureRef

CONTROL_PLANE_GROUP = "controlplane.cluster.x-k8s.io"


class MemberSpec(Model):
    """What each machine of a group is made from."""

    infrastructure_ref: InfrastructureRef = InfrastructureRef()


class Member(Model):
    """The pattern for a group's machines."""

    spec: MemberSpec = MemberSpec()


class MachineSetSpec(Model):
    """The part of a MachineSet's spec that Tenure reads."""

    template: Member = Member()


@resource("cluster.x-k8s.io/v1beta2", foreign=True, categories=["cluster-api"])
class MachineSet(Resource):
    """Worker machines of one revision."""

    spec: MachineSetSpec = MachineSetSpec()


@resource("cluster.x-k8s.io/v1beta2", foreign=True, categories=["cluster-api"])
class MachineDeployment(Resource):
    """A group of worker machines."""


class ControlPlaneSpec(Model):
    """The part of a control plane's spec that Tenure reads."""

    machine_template: Member = Member()


@resource(f"{CONTROL_PLANE_GROUP}/v1beta2", foreign=True, categories=["cluster-api"])
class KubeadmControlPlane(Resource):
    """The group of control-plane machines."""

    spec: ControlPlaneSpec = ControlPlaneSpec()
