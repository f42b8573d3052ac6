"""Node reuse: a released host is reserved for the next machine of the same group, whose disks it may hold."""

from __future__ import annotations

import dataclasses
from datetime import UTC, datetime, timedelta

from tenure import Context, Controller, Failure, controller, kind_of
from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.capi.machine import Machine
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.metal3.machines.templates import Reader, cloned_from, spec_of
from tenure.controllers.metal3.models.foreign import owner_of
from tenure.controllers.metal3.models.groups import (
    CONTROL_PLANE_GROUP,
    KubeadmControlPlane,
    MachineDeployment,
    MachineSet,
)
from tenure.controllers.metal3.models.hosts import NODE_REUSE, BareMetalHost
from tenure.controllers.metal3.models.machines import Metal3Machine, Metal3MachineTemplate
from tenure.controllers.metal3.neighbours.upstream import Upstream

_DEPLOYMENT_NAME = "cluster.x-k8s.io/deployment-name"
_LONGEST_LABEL = 63
_ARRIVAL = timedelta(minutes=10)


@dataclasses.dataclass(frozen=True)
class Reservation:
    label: str = ""
    """Empty if the host is simply released."""
    obstacle: str = ""
    """Why that is so although the template asks for reuse."""


async def group_of(machine: Machine, reader: Reader) -> str:
    """The node-reuse label of the hosts that are reserved for this Machine. Empty if it has no group."""
    for owner in machine.metadata.owner_references:
        if owner.group == CONTROL_PLANE_GROUP:
            return f"cp-{owner.name}"
    name = machine.metadata.labels.get(_DEPLOYMENT_NAME)
    if not name and (machine_set := await _machine_set(machine, reader)):
        deployment = owner_of(machine_set, MachineDeployment)
        name = deployment.name if deployment else None
    return f"md-{name}" if name else ""


async def reservation(metal3_machine: Metal3Machine, reader: Reader) -> Reservation | None:
    """What should become of the machine's host. None if the objects that say so have gone."""
    owner = owner_of(metal3_machine, Machine)
    machine = await spec_of(Machine, owner.name if owner else "", reader)
    if machine is None:
        return None
    name = await _template_named_now(machine, reader) or cloned_from(metal3_machine)
    template = await spec_of(Metal3MachineTemplate, name, reader)
    if template is None:
        return None
    if not template.spec.node_reuse:
        return Reservation()
    group = await group_of(machine, reader)
    if not group:
        return Reservation(obstacle=f"{machine.ref} belongs to no MachineDeployment and no control plane")
    if len(group) > _LONGEST_LABEL:
        return Reservation(obstacle=f"{group} is too long for the value of a label")
    return Reservation(group)


async def _machine_set(machine: Machine, reader: Reader) -> MachineSet | None:
    owner = owner_of(machine, MachineSet)
    return await spec_of(MachineSet, owner.name, reader) if owner else None


async def _template_named_now(machine: Machine, reader: Reader) -> str:
    if machine_set := await _machine_set(machine, reader):
        return machine_set.spec.template.spec.infrastructure_ref.name
    owner = owner_of(machine, KubeadmControlPlane)
    plane = await spec_of(KubeadmControlPlane, owner.name, reader) if owner else None
    return plane.spec.machine_template.spec.infrastructure_ref.name if plane else ""


def reservation_controller(upstream: Upstream) -> Controller[BareMetalHost]:
    """Reports a reservation that no machine will take up. It is never lifted, as the disks may hold data."""

    @controller(
        BareMetalHost,
        name="metal3-reservations",
        serves=lambda host: NODE_REUSE in host.metadata.labels and not host.machine,
        reads=[Cluster],
        may_read=[MachineDeployment, KubeadmControlPlane],
        permissions=[READ_LEASES],
        filtered=False,
    )
    async def report_if_abandoned(host: BareMetalHost, ctx: Context) -> None:
        await upstream.give_way(ctx)
        if missing := await _missing_holder(host, ctx):
            raise Failure(
                "ReservationAbandoned",
                f"the host is reserved for {missing}, which does not exist. Its disks may hold data; to free "
                f"it, remove the label {NODE_REUSE} and spec.consumerRef",
                permanent=True,
            )

    return report_if_abandoned


def reserving_cluster(host: BareMetalHost) -> str:
    consumer, kind = host.spec.consumer_ref, kind_of(Cluster)
    return consumer.names(kind.group, kind.name, host.namespace) if consumer else ""


async def _missing_holder(host: BareMetalHost, ctx: Context) -> str:
    sort, _, name = host.metadata.labels[NODE_REUSE].partition("-")
    cluster_name = reserving_cluster(host)
    cluster = await spec_of(Cluster, cluster_name, ctx)
    # A move or a restore may bring the host before its Cluster, and the paused Cluster before the group.
    if cluster and cluster.spec.paused:
        return ""
    due = (host.metadata.creation_timestamp or datetime.now(UTC)) + _ARRIVAL
    if cluster is None and datetime.now(UTC) < due:
        ctx.wake_at(due)
        return ""
    if cluster_name and cluster is None:
        return f"Cluster {cluster_name}"
    if sort == "md":
        return "" if await spec_of(MachineDeployment, name, ctx) else f"MachineDeployment {name}"
    # A control plane may be of any kind, and goes only with its Cluster.
    return "" if cluster or await spec_of(KubeadmControlPlane, name, ctx) else f"the control plane {name}"
