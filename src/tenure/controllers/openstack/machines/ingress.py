"""Leading the API's address to a control-plane machine. This uses the cluster's credentials."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

from tenure import Context, Failure, Index, Inherited, Wait, replace
from tenure.controllers.capi.machine import CONTROL_PLANE
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.site import PartSite, part_site_for, site_for
from tenure.controllers.openstack.drivers.marked import Want
from tenure.controllers.openstack.drivers.members import Members, members_of
from tenure.controllers.openstack.machines import relatives
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.machine import OpenStackMachine, OpenStackServer
from tenure.controllers.openstack.steps.floating import named_address
from tenure.controllers.openstack.steps.lookups import Lookups

WAITING_FOR_CLUSTER = "WaitingForClusterInfrastructure"

_MEMBER = "member-{}"
_BY_PORT = Index(
    OpenStackServer,
    lambda server: [port.id for port in server.status.resources.ports] if server.status.resources else [],
)


class Ingress:
    def __init__(
        self, machine: OpenStackMachine, cluster: OpenStackCluster, cluster_name: str, ctx: Context
    ) -> None:
        identity, namespace = cluster.spec.identity_ref, cluster.namespace
        self._machine, self._cluster, self._ctx = machine, cluster, ctx
        self._cloud = Lookups(ctx, Members, part_site_for(identity, namespace, cluster_name))
        self._balancer_name = site_for(identity, namespace, cluster_name).balancer_name

    async def join_balancer(self, server: OpenStackServer) -> None:
        await self._cloud.log_in()
        status, balancer = self._cluster.status, self._cluster.status.api_server_managed_load_balancer
        if not (balancer and status.network and status.network.subnets):
            raise Wait(WAITING_FOR_CLUSTER, f"{self._cluster.ref} shows no load balancer yet")
        subnet = status.network.subnets[0].id
        if primary := self._cluster.spec.primary_subnet:
            subnet = (
                await self._cloud.resolve("primarySubnet", "subnets", primary, network_id=status.network.id)
            )["id"]
        own = [ip for port in await self._ports(server) for ip in port["fixed_ips"]]
        own.sort(key=lambda ip: (ip["subnet_id"] != subnet, ":" in ip["ip_address"]))
        elsewhere = (balancer.load_balancer_network or status.network).id != status.network.id
        for port, site in self._sites().items():
            # A member that works stays, even if another address would be chosen today.
            recorded = self._ctx.recorded(_MEMBER.format(port), Members)
            ip = next((ip for ip in own if recorded and ip["ip_address"] == recorded.address), own[0])
            fields = {"balancer": balancer.id, "protocol_port": port}
            want = Want(
                tags=self._cluster.spec.tags,
                fields=fields | ({"subnet_id": ip["subnet_id"]} if elsewhere else {}),
            )
            site = replace(site, address=ip["ip_address"])
            await self._ctx.external(_MEMBER.format(port), Members, site, want, replace=True)

    async def borrow_floating_ip(self, server: OpenStackServer) -> str:
        """The API's floating IP if this machine has it. It is never taken from another, or released."""
        if not (address := named_address(self._cluster.spec)):
            return ""
        ip, ports = await self._cloud.floating_ip(address), await self._ports(server)
        if ip["port_id"] and all(port["id"] != ip["port_id"] for port in ports):
            # Having read the server that holds it, we are woken when that goes.
            await self._ctx.list(_BY_PORT, ip["port_id"])
            return ""
        await self._cloud.attach(ip, ip["port_id"] or ports[0]["id"])
        return address

    async def inherited(self) -> list[Inherited]:
        found = []
        for port, site in self._sites().items():
            members = await self._cloud.consult(
                "look up the members", functools.partial(_members_named, site)
            )
            if len(members) > 1:
                raise Failure("Ambiguous", f"pool {site.pool} has {len(members)} members named {site.name}")
            for member in members:
                at = replace(site, address=member["address"])
                found.append(Inherited(_MEMBER.format(port), Members, at, member["id"]))
        return found

    def _sites(self) -> dict[int, PartSite]:
        spec = self._cluster.spec
        ports = [spec.api_port, *spec.balancer.additional_ports] if spec.balancer else []
        pools = {port: f"{self._balancer_name}-{port}" for port in ports}
        return {
            port: replace(self._cloud.site, pool=pool, name=f"{pool}-{self._machine.name}")
            for port, pool in pools.items()
        }

    async def _ports(self, server: OpenStackServer) -> Sequence[Record]:
        return await ports_on_network(self._cloud, server, self._cluster)


async def ports_on_network(
    cloud: Lookups[Any], server: OpenStackServer, cluster: OpenStackCluster
) -> Sequence[Record]:
    """The server's own ports that have an address on the cluster's network, in the order of its spec."""
    if cluster.status.network is None:
        raise Wait(WAITING_FOR_CLUSTER, f"{cluster.ref} shows no network yet")
    network, id = cluster.status.network.id, server.status.instance_id
    listed = await cloud.list("the server's ports", "ports", device_id=id, network_id=network)
    by_id = {port["id"]: port for port in listed if port["fixed_ips"]}
    own = server.status.resources.ports if server.status.resources else ()
    if found := [by_id[port.id] for port in own if port.id in by_id]:
        return found
    raise Failure("NotFound", f"server {id} has no address on the cluster's network {network}")


async def inherit(machine: OpenStackMachine, ctx: Context) -> list[Inherited]:
    """The members that upstream made. It needs the cluster's spec, but not its status, which a move loses."""
    owner = await relatives.machine_of(machine, ctx)
    name = relatives.cluster_name_of(machine, owner)
    if owner and CONTROL_PLANE not in owner.metadata.labels:
        return []
    cluster = await relatives.infrastructure_of(name, ctx)
    return await Ingress(machine, cluster, name, ctx).inherited() if cluster else []


async def _members_named(site: PartSite, cloud: Cloud) -> list[Record]:
    members = [
        each for pool in await cloud.own("pools", name=site.pool) for each in await members_of(cloud, pool)
    ]
    return [each.resource for each in members if each.resource["name"] == site.name]
