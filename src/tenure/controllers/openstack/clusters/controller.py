"""The controller of OpenStackClusters. It says what a cluster needs; teardown deletes that in reverse."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping

from tenure import Context, Controller, Namespace, Policy, Secret, Wait, controller
from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.capi.machine import Machine
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.openstack.cloud.api import Cloud
from tenure.controllers.openstack.cloud.site import site_for
from tenure.controllers.openstack.clusters import bastion, networking
from tenure.controllers.openstack.clusters.endpoint import api_endpoint
from tenure.controllers.openstack.clusters.takeover import inherit
from tenure.controllers.openstack.drivers.balancers import Balancers
from tenure.controllers.openstack.drivers.floating_ips import FloatingIPs
from tenure.controllers.openstack.drivers.groups import SecurityGroups
from tenure.controllers.openstack.drivers.network import Networks, Routers, Subnets
from tenure.controllers.openstack.machines.children import server_of
from tenure.controllers.openstack.models.cluster import GROUP, OpenStackCluster
from tenure.controllers.openstack.models.identity import OpenStackClusterIdentity
from tenure.controllers.openstack.models.machine import OpenStackServer
from tenure.controllers.openstack.models.status import ClusterStatus, FailureDomain, Initialization
from tenure.controllers.openstack.steps import owner
from tenure.controllers.openstack.steps.build import Build
from tenure.controllers.openstack.steps.conditions import report
from tenure.controllers.openstack.steps.floating import BASTION_IP, FLOATING_IP
from tenure.controllers.openstack.steps.upstream import UPSTREAM_INSTALLED, Upstream

MANAGED_BY = "cluster.x-k8s.io/managed-by"

_BESIDE = (
    "with --beside-upstream, Tenure makes the bastion's security group but not its server or floating IP"
)


def cluster_controller(upstream: Upstream | None) -> Controller[OpenStackCluster]:
    """Without `upstream` it runs beside that controller, and touches no OpenStackServer."""

    async def describe(cluster: OpenStackCluster, ctx: Context) -> ClusterStatus:
        site = site_for(cluster.spec.identity_ref, cluster.namespace, owner.cluster_name(cluster))
        build = Build(cluster, ctx, site)
        await _infrastructure(build)
        await _bastion(build, cluster, upstream)
        return build.status

    async def pause(cluster: OpenStackCluster, ctx: Context) -> None:
        # Upstream skips only the clusters that have the annotation.
        if upstream and MANAGED_BY not in cluster.metadata.annotations:
            await upstream.give_way(ctx)
        await owner.pause(cluster, ctx)

    async def gate(cluster: OpenStackCluster, ctx: Context) -> None:
        await owner.machines_are_gone(cluster, ctx)
        if upstream and cluster.deleting and cluster.status.bastion:
            await bastion.show_teardown(cluster, ctx)

    served = ("tenure", None) if upstream else ("tenure",)
    declare = controller(
        OpenStackCluster,
        finalizer=f"openstackcluster.{GROUP}",
        serves=lambda cluster: cluster.metadata.annotations.get(MANAGED_BY) in served,
        shares_finalizer=True,
        reads=[Cluster],
        optional=[Cluster, OpenStackServer] if upstream else [Cluster],
        may_read=[Machine, Namespace],
        uses=[OpenStackClusterIdentity, Secret],
        owns=[server_of(OpenStackCluster, bastion.server_name)] if upstream else [],
        patches=[OpenStackServer] if upstream else [],
        permissions=[READ_LEASES] if upstream else [],
        drivers=[SecurityGroups, Networks, Routers, Subnets, Balancers, FloatingIPs],
        pause=pause,
        gate=gate,
        inherit=inherit,
        policy=_keep_named_address,
        report=report,
        resync=600,
    )
    return declare(describe)


async def _infrastructure(build: Build) -> None:
    spec, ctx = build.spec, build.ctx
    with ctx.step("Login"):
        await build.log_in()
    with ctx.step("ExternalNetwork"):
        build.note(external_network=await networking.external_network(build))
    # The groups come first so that they go last, after the ports that may be using them.
    if spec.managed_subnets:
        with ctx.step("SecurityGroups"):
            await networking.security_groups(build, [spec.managed_subnets[0].cidr])
        network = await networking.managed_network(build, spec.managed_subnets[0])
    else:
        with ctx.step("ExistingNetwork"):
            network = await networking.existing_network(build, "", spec.network, spec.subnets)
            build.note(network=network)
        if spec.router:
            with ctx.step("ExistingRouter"):
                await networking.existing_router(build, spec.router)
        with ctx.step("SecurityGroups"):
            await networking.security_groups(build, [subnet.cidr for subnet in network.subnets])
    with ctx.step("Endpoint"):
        await api_endpoint(build, network)
    with ctx.step("FailureDomains"):
        build.note(failure_domains=build.status.failure_domains or await _failure_domains(build))
    build.note(initialization=Initialization(provisioned=True))


async def _bastion(build: Build, cluster: OpenStackCluster, upstream: Upstream | None) -> None:
    ctx, wanted = build.ctx, cluster.spec.bastion if cluster.spec.wants_bastion else None
    if not (wanted or build.status.bastion or (upstream and await ctx.children(OpenStackServer))):
        return
    if why := await upstream.objection(ctx) if upstream else _BESIDE:
        ctx.keep(BASTION_IP)
        if wanted:
            # Shown in a condition only: the reconcile is complete, and may still prune.
            with contextlib.suppress(Wait), ctx.step("Bastion"):
                raise Wait(UPSTREAM_INSTALLED if upstream else "NotImplemented", why)
        return
    with ctx.step("Bastion"):
        await (bastion.ensure_bastion(build, cluster, wanted) if wanted else bastion.remove_bastion(build))


async def _failure_domains(build: Build) -> tuple[FailureDomain, ...]:
    chosen, omitted = (
        build.spec.control_plane_availability_zones,
        build.spec.control_plane_omit_availability_zone,
    )
    zones = await build.consult("list the availability zones", Cloud.zones)
    return tuple(FailureDomain(name=z, control_plane=z in chosen if chosen else not omitted) for z in zones)


def _keep_named_address(cluster: OpenStackCluster) -> Mapping[str, Policy]:
    api: Policy = "retain" if cluster.spec.api.floating_ip else "delete"
    return {FLOATING_IP: api, BASTION_IP: bastion.policy_of_address(cluster)}
