"""The controller of OpenStackMachines. Teardown goes: members of the load balancer, then the server."""

from __future__ import annotations

from tenure import Context, Controller, Meta, Namespace, Paused, Secret, Wait, controller, replace
from tenure.controllers.capi.cluster import (
    CLUSTER_NAME,
    Cluster,
    follow_cluster,
    is_paused,
    stop_if_annotated,
)
from tenure.controllers.capi.machine import CONTROL_PLANE, Machine
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.openstack.drivers.members import Members
from tenure.controllers.openstack.drivers.servers import WAITING_FOR_BOOTSTRAP
from tenure.controllers.openstack.machines import children, conditions, ingress, relatives
from tenure.controllers.openstack.machines.server_spec import server_spec
from tenure.controllers.openstack.models.cluster import GROUP, OpenStackCluster
from tenure.controllers.openstack.models.identity import OpenStackClusterIdentity
from tenure.controllers.openstack.models.machine import MachineStatus, OpenStackMachine, OpenStackServer
from tenure.controllers.openstack.models.machine_spec import ServerSpec
from tenure.controllers.openstack.models.status import Initialization
from tenure.controllers.openstack.models.templates import OpenStackMachineTemplate
from tenure.controllers.openstack.servers import pairs
from tenure.controllers.openstack.servers.addresses import with_external
from tenure.controllers.openstack.steps.owner import passed_on
from tenure.controllers.openstack.steps.upstream import Upstream

_CLONED_FROM = "cluster.x-k8s.io/cloned-from-name"
_PROVISIONED = Initialization(provisioned=True)


def machine_controller(upstream: Upstream) -> Controller[OpenStackMachine]:
    async def pause(machine: OpenStackMachine, ctx: Context) -> None:
        await upstream.give_way(ctx)
        stop_if_annotated(machine)
        owner = await relatives.machine_of(machine, ctx)
        if not (owner or machine.deleting):
            raise Paused(f"{machine.ref} has no Machine as its owner")
        name = relatives.cluster_name_of(machine, owner)
        await follow_cluster(
            machine, name, ctx, missing=Paused(f"the Cluster of {machine.ref} does not exist")
        )

    declare = controller(
        OpenStackMachine,
        finalizer=f"openstackmachine.{GROUP}",
        reads=[Machine, Cluster, OpenStackCluster, OpenStackMachineTemplate],
        may_read=[Namespace],
        optional=[Machine, Cluster, OpenStackMachineTemplate],
        uses=[OpenStackClusterIdentity, Secret],
        owns=[children.server_of(OpenStackMachine, lambda machine: machine.name, last=True)],
        patches=[OpenStackServer],
        drivers=[Members],
        permissions=[READ_LEASES],
        pause=pause,
        inherit=ingress.inherit,
        report=conditions.report,
        resync=600,
    )
    return declare(_describe)


async def _describe(machine: OpenStackMachine, ctx: Context) -> MachineStatus:
    status = replace(machine.status, instance_id=machine.server_id)
    if machine.spec.provider_id:
        status = replace(status, initialization=_PROVISIONED)
    ctx.publish(status)
    owner = await relatives.machine_of(machine, ctx)
    assert owner, "the pause hook has checked it"
    name = relatives.cluster_name_of(machine, owner)
    cluster = await relatives.infrastructure_of(name, ctx)
    with ctx.step("Instance"):
        existing = next(iter(await ctx.children(OpenStackServer)), None)
        if existing and existing.status.instance_id:
            ctx.publish(
                status := replace(status, instance_id=status.instance_id or existing.status.instance_id)
            )
        if status.instance_id and (existing is None or existing.deleting):
            message = f"the OpenStackServer of server {status.instance_id} was deleted; delete the Machine"
            raise Wait(children.DELETED, message, seconds=600)
        server = await _server(machine, owner, cluster, existing, ctx)
        ctx.publish(status := conditions.with_state_of(server, status))
        children.wait_until_active(server)
    fault = children.trouble(server, "Ready")
    if fault and not machine.spec.provider_id:
        raise fault
    ctx.publish(status := replace(status, addresses=server.status.addresses or status.addresses))
    if CONTROL_PLANE in owner.metadata.labels:
        if cluster is None:
            raise Wait(ingress.WAITING_FOR_CLUSTER, f"the OpenStackCluster of Cluster {name} does not exist")
        if address := await _ingress(ingress.Ingress(machine, cluster, name, ctx), cluster, server, ctx):
            ctx.publish(status := replace(status, addresses=with_external(status.addresses, address)))
    if not machine.spec.provider_id:
        # Only the machine's own region counts: the Node's providerID usually has none.
        region = machine.spec.identity_ref.region if machine.spec.identity_ref else ""
        ctx.amend(spec=replace(machine.spec, provider_id=f"openstack://{region}/{server.status.instance_id}"))
    elif fault and children.lacks_a_resource(server):
        raise fault
    return replace(status, initialization=_PROVISIONED)


async def _ingress(
    way: ingress.Ingress, cluster: OpenStackCluster, server: OpenStackServer, ctx: Context
) -> str:
    if cluster.spec.balancer:
        with ctx.step("Member"):
            await way.join_balancer(server)
    elif cluster.spec.wants_floating_ip:
        with ctx.step("FloatingIP"):
            return await way.borrow_floating_ip(server)
    return ""


async def _server(
    machine: OpenStackMachine,
    owner: Machine,
    cluster: OpenStackCluster | None,
    existing: OpenStackServer | None,
    ctx: Context,
) -> OpenStackServer:
    labels = passed_on(machine) | {CLUSTER_NAME: relatives.cluster_name_of(machine, owner)}
    if existing is None:
        return await children.ensure(
            ctx, Meta(name=machine.name, labels=labels), _first_spec(machine, owner, cluster)
        )
    identity = machine.spec.identity_ref or (
        cluster.spec.identity_ref if cluster else existing.spec.identity_ref
    )
    metadata = Meta(
        name=existing.name, labels=labels, annotations=await _pairs(machine, owner, existing, ctx)
    )
    return await children.ensure(ctx, metadata, replace(existing.spec, identity_ref=identity))


def _first_spec(machine: OpenStackMachine, owner: Machine, cluster: OpenStackCluster | None) -> ServerSpec:
    if cluster is None or cluster.status.initialization != _PROVISIONED:
        raise Wait(ingress.WAITING_FOR_CLUSTER, "waiting for the OpenStackCluster to be provisioned")
    if not (secret := owner.spec.bootstrap.data_secret_name):
        raise Wait(WAITING_FOR_BOOTSTRAP, f"waiting for {owner.ref} to name its bootstrap data")
    is_control_plane = CONTROL_PLANE in owner.metadata.labels
    group = (
        cluster.status.control_plane_security_group
        if is_control_plane
        else cluster.status.worker_security_group
    )
    if cluster.spec.managed_security_groups and group is None:
        raise Wait(ingress.WAITING_FOR_CLUSTER, f"{cluster.ref} shows no security groups yet")
    return server_spec(machine.spec, cluster, group, owner.spec.failure_domain, secret)


async def _pairs(
    machine: OpenStackMachine, owner: Machine, server: OpenStackServer, ctx: Context
) -> dict[str, str]:
    """The annotation that tells the server of address pairs which differ from those in its spec."""
    edited = [port.allowed_address_pairs for port in machine.spec.ports]
    first = [port.allowed_address_pairs for port in server.spec.ports][: len(edited)]
    shared, name = pairs.stated_on(machine), machine.metadata.annotations.get(_CLONED_FROM)
    if name and CONTROL_PLANE not in owner.metadata.labels:
        template = await ctx.get(OpenStackMachineTemplate, name, status=False)
        stated = template and [port.allowed_address_pairs for port in template.spec.template.spec.ports]
        if template and stated and not is_paused(template) and (shared is not None or stated != first):
            ctx.amend(annotations={pairs.PAIRS: pairs.as_text(shared := stated)})
    wanted = pairs.of_machine(first, edited, shared)
    return (
        {pairs.PAIRS: pairs.as_text(wanted)}
        if wanted != first or pairs.PAIRS in server.metadata.annotations
        else {}
    )
