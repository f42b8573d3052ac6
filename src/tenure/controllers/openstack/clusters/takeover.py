"""Taking over what upstream's controller built, and finding our own resources if the ledger was lost."""

from __future__ import annotations

from tenure import Context, Failure, Index, Inherited, replace
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.site import site_for
from tenure.controllers.openstack.clusters.balancing import BALANCER
from tenure.controllers.openstack.clusters.networking import GROUP_FIELDS
from tenure.controllers.openstack.drivers.balancers import Balancers
from tenure.controllers.openstack.drivers.floating_ips import FloatingIPs
from tenure.controllers.openstack.drivers.groups import SecurityGroups
from tenure.controllers.openstack.drivers.network import Networks, Routers, Subnets
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.references import query
from tenure.controllers.openstack.models.status import Named
from tenure.controllers.openstack.steps.build import Build
from tenure.controllers.openstack.steps.floating import BASTION_IP, FLOATING_IP, SPARE_IP, named_address
from tenure.controllers.openstack.steps.owner import STANDALONE, cluster_name

_BY_BASE = Index(OpenStackCluster, lambda cluster: [f"{cluster.namespace}-{cluster_name(cluster)}"])


async def inherit(cluster: OpenStackCluster, ctx: Context) -> list[Inherited]:
    """The resources, in the order in which a reconcile asks for them.

    An ID from the status is preferred to the name.
    """
    if not (name := cluster_name(cluster)):
        raise Failure(
            "ClusterUnknown",
            f"resources are named after the Cluster; annotate this object with {STANDALONE}=NAME",
        )
    spec, status = cluster.spec, cluster.status
    site = site_for(spec.identity_ref, cluster.namespace, name)
    build = Build(cluster, ctx, site)
    await _refuse_shared_names(cluster, build)
    found = [
        Inherited(f"{role}-group", SecurityGroups, site.of_group(role), _id(getattr(status, field)))
        for role, field in GROUP_FIELDS.items()
        if spec.managed_security_groups or getattr(status, field)
    ]
    if spec.managed_subnets:
        subnet = status.network.subnets[0] if status.network and status.network.subnets else None
        router = _id(status.router) or await _router_id(build)
        found.append(Inherited("network", Networks, site, _id(status.network)))
        if not spec.router:
            found.append(Inherited("router", Routers, site, router))
        found.append(Inherited("subnet", Subnets, replace(site, router=router or ""), _id(subnet)))
    if spec.balancer:
        own_network = bool(spec.managed_subnets) and not (spec.balancer.network or spec.balancer.subnets)
        balancer_site = replace(site, on_own_network=own_network, inherited=True)
        found.append(
            Inherited(BALANCER, Balancers, balancer_site, _id(status.api_server_managed_load_balancer))
        )
    return found + await _floating_ips(cluster, build)


async def _refuse_shared_names(cluster: OpenStackCluster, build: Build) -> None:
    """Namespace a-b with Cluster c has the same names as namespace a with Cluster b-c."""
    others = [
        other.ref for other in await build.ctx.list(_BY_BASE, build.site.base) if other.ref != cluster.ref
    ]
    if others and cluster.status.network is None:
        raise Failure(
            "Ambiguous",
            f"the resources of {others[0]} have the same names, and no status says which are this object's",
        )


async def _router_id(build: Build) -> str | None:
    async def read(cloud: Cloud) -> list[Record]:
        if not build.spec.router:
            return await cloud.own("routers", name=build.site.name)
        return await cloud.list("routers", **query(build.spec.router))

    routers = await build.consult("look up the router", read)
    return str(routers[0]["id"]) if len(routers) == 1 else None


async def _floating_ips(cluster: OpenStackCluster, build: Build) -> list[Inherited]:
    """The floating IPs that upstream allocated for the cluster, except those that the spec names."""
    spec, site, balancer = cluster.spec, build.site, cluster.status.api_server_managed_load_balancer

    async def read(cloud: Cloud) -> list[Record]:
        return await cloud.own("floatingips", description=site.description)

    kept = (spec.api.floating_ip, spec.bastion and spec.bastion.floating_ip)
    listed = sorted(await build.consult("look up the floating IPs", read), key=lambda ip: ip["id"])
    spare = [ip for ip in listed if ip["floating_ip_address"] not in kept]
    found = []
    if spec.wants_floating_ip:
        address = named_address(spec) or (balancer and balancer.ip)
        fitting = (
            ip for ip in spare if (ip["floating_ip_address"] == address if address else not ip["port_id"])
        )
        main = next(fitting, None)
        spare = [ip for ip in spare if ip is not main]
        found.append(Inherited(FLOATING_IP, FloatingIPs, site, main["id"] if main else None))
    bastions = (cluster.status.bastion or {}).get("floatingIP")
    for ip in [ip for ip in spare if spec.wants_bastion and ip["floating_ip_address"] == bastions]:
        spare.remove(ip)
        found.append(Inherited(BASTION_IP, FloatingIPs, site, ip["id"]))
    return found + [
        Inherited(SPARE_IP.format(i), FloatingIPs, site, ip["id"]) for i, ip in enumerate(spare, 1)
    ]


def _id(resource: Named | None) -> str | None:
    return resource.id if resource else None
