"""The controller of OpenStackClusters. It says what a cluster needs; teardown deletes that in reverse."""

from __future__ import annotations

from collections.abc import Mapping

from tenure import Context, Controller, Namespace, Policy, Secret, controller, replace
from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.capi.machine import Machine
from tenure.controllers.openstack import networking, owner
from tenure.controllers.openstack.build import Build
from tenure.controllers.openstack.cloud.api import Cloud
from tenure.controllers.openstack.conditions import report
from tenure.controllers.openstack.drivers.balancers import Balancers
from tenure.controllers.openstack.drivers.floating_ips import FloatingIPs
from tenure.controllers.openstack.drivers.groups import SecurityGroups
from tenure.controllers.openstack.drivers.network import Networks, Routers, Subnets
from tenure.controllers.openstack.endpoint import api_endpoint
from tenure.controllers.openstack.floating import FLOATING_IP
from tenure.controllers.openstack.models.cluster import GROUP, OpenStackCluster
from tenure.controllers.openstack.models.identity import OpenStackClusterIdentity
from tenure.controllers.openstack.models.status import ClusterStatus, FailureDomain, Initialization
from tenure.controllers.openstack.site import site_for
from tenure.controllers.openstack.takeover import inherit

MANAGED_BY = "cluster.x-k8s.io/managed-by"


def cluster_controller(*, beside_upstream: bool) -> Controller[OpenStackCluster]:
    served = ("tenure",) if beside_upstream else ("tenure", None)
    declare = controller(
        OpenStackCluster,
        finalizer=f"openstackcluster.{GROUP}",
        serves=lambda cluster: cluster.metadata.annotations.get(MANAGED_BY) in served,
        shares_finalizer=True,
        reads=[Cluster],
        optional=[Cluster],
        may_read=[Machine, Namespace],
        uses=[OpenStackClusterIdentity, Secret],
        drivers=[SecurityGroups, Networks, Routers, Subnets, Balancers, FloatingIPs],
        pause=owner.pause,
        gate=owner.machines_are_gone,
        inherit=inherit,
        policy=_keep_named_address,
        report=report,
        resync=600,
    )
    return declare(_describe)


async def _describe(cluster: OpenStackCluster, ctx: Context) -> ClusterStatus:
    spec = cluster.spec
    build = Build(cluster, ctx, site_for(spec.identity_ref, cluster.namespace, owner.cluster_name(cluster)))
    with ctx.step("Login"):
        await _log_in(build)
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
    return replace(build.status, initialization=Initialization(provisioned=True))


async def _log_in(build: Build) -> None:
    async def nothing(cloud: Cloud) -> None:
        pass

    ctx, login = build.ctx, build.site.login
    # Before any guard, so that a namespace which may not use an identity cannot hold it either.
    await build.consult("log in", nothing)
    if login.identity:
        location = (await ctx.uses(OpenStackClusterIdentity, login.identity)).spec.secret_ref
        await ctx.uses(Secret, location.name, namespace=location.namespace)


async def _failure_domains(build: Build) -> tuple[FailureDomain, ...]:
    chosen, omitted = (
        build.spec.control_plane_availability_zones,
        build.spec.control_plane_omit_availability_zone,
    )
    zones = await build.consult("list the availability zones", Cloud.zones)
    return tuple(FailureDomain(name=z, control_plane=z in chosen if chosen else not omitted) for z in zones)


def _keep_named_address(cluster: OpenStackCluster) -> Mapping[str, Policy]:
    return {FLOATING_IP: "retain" if cluster.spec.api.floating_ip else "delete"}
