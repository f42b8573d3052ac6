"""The managed network, its router and its subnet. They are created in that order and deleted in reverse."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence

from tenure import Difference, Failure, Fix, Handle, Present, TenureError, Wait
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.cloud.site import Site
from tenure.controllers.openstack.drivers import port_owners
from tenure.controllers.openstack.drivers.marked import Marked, Want, fix, listed_by_id
from tenure.controllers.openstack.models.addresses import parse_range


class Networks(Marked[Want]):
    name = "openstack-network"
    stateful = False
    collection = "networks"
    find_many = listed_by_id

    def description_at(self, site: Site) -> str:
        return ""

    async def delete(self, at: Handle[Site], found: Record) -> None:
        cloud = await connect(at)
        # Neutron would delete these along with the network. Our own subnet is gone by now.
        if subnets := await cloud.list("subnets", network_id=found["id"]):
            named = ", ".join(sorted(subnet["id"] for subnet in subnets))
            raise Wait("InUse", f"network {found['id']} has subnets that are not ours: {named}")
        await _vacate(cloud, at, found["id"], at.site.router)
        await cloud.delete(self.collection, found["id"])


class Routers(Marked[Want]):
    name = "openstack-router"
    stateful = False
    collection = "routers"
    find_many = listed_by_id

    def fixes(self, at: Handle[Site], want: Want, found: Record) -> Iterator[Fix]:
        yield from super().fixes(at, want, found)
        wanted, gateway = want.fields["external_gateway_info"], found["external_gateway_info"] or {}
        have, addresses = gateway.get("external_fixed_ips", ()), wanted.get("external_fixed_ips", ())
        shown = []
        if gateway.get("network_id") != wanted["network_id"]:
            shown.append(Difference("externalNetwork", gateway.get("network_id"), wanted["network_id"]))
        if not all(any(address.items() <= held.items() for held in have) for address in addresses):
            shown.append(Difference("managedRouter.externalIPs", have, addresses))
        if shown:
            yield fix(
                at, shown, lambda cloud: cloud.update("routers", found["id"], external_gateway_info=wanted)
            )

    async def delete(self, at: Handle[Site], found: Record) -> None:
        cloud = await connect(at)
        attached = await cloud.list("ports", device_id=found["id"])
        if interfaces := [port for port in attached if port_owners.is_interface(port, found["id"])]:
            raise in_use(f"router {found['id']}", interfaces)
        await cloud.delete(self.collection, found["id"])


class Subnets(Marked[Want]):
    """The router's interface counts as part of the subnet, so it is removed from any router."""

    name = "openstack-subnet"
    stateful = False
    collection = "subnets"

    async def find_many(self, ats: Sequence[Handle[Site]]) -> list[Present[Record]]:
        routers, found = {at.id: at.site.router for at in ats}, await listed_by_id(self, ats)
        wanted = sorted(set(filter(None, routers.values())))
        ports = await (await connect(ats[0])).with_any("ports", "device_id", wanted)
        for each in found:
            router = routers.get(each.id)
            each.resource["attached"] = _attached(each.resource, router, ports) if router else False
        return found

    async def read_more(self, cloud: Cloud, at: Handle[Site], found: Record) -> Record:
        router = at.site.router
        return {
            "attached": bool(router) and _attached(found, router, await cloud.list("ports", device_id=router))
        }

    def fixes(self, at: Handle[Site], want: Want, found: Record) -> Iterator[Fix]:
        id, router = found["id"], at.site.router
        if parse_range(found["cidr"]) != parse_range(want.fields["cidr"]):
            raise Failure(
                "Immutable", f"subnet {id} is {found['cidr']}, and cannot become {want.fields['cidr']}"
            )
        yield from super().fixes(at, want, found)
        servers = list(want.fields["dns_nameservers"])
        if list(map(parse_range, found["dns_nameservers"])) != list(map(parse_range, servers)):
            shown = Difference("managedSubnets[0].dnsNameservers", found["dns_nameservers"], servers)
            yield fix(at, [shown], lambda cloud: cloud.update("subnets", id, dns_nameservers=servers))
        if router and not found["attached"]:
            yield fix(
                at, [Difference("router", None, router)], lambda cloud: _interface(cloud, "add", router, id)
            )

    async def delete(self, at: Handle[Site], found: Record) -> None:
        cloud = await connect(at)
        # A sweep's site may be another cluster's.
        router = at.site.router if at.owner.name else await _router_of(cloud, found)
        # Check for users first, so that they keep their route while we wait for them.
        if not _attached(found, router, await _vacate(cloud, at, found["network_id"], router)):
            return await cloud.delete(self.collection, found["id"])
        await _interface(cloud, "remove", router, found["id"])
        try:
            await cloud.delete(self.collection, found["id"])
        except TenureError:
            # A policy may forbid the delete, or a port may just have appeared. The subnet must keep working.
            with contextlib.suppress(TenureError):
                await _interface(cloud, "add", router, found["id"])
            raise


async def _interface(cloud: Cloud, verb: str, router: str, subnet: str) -> None:
    await cloud.send("PUT", "routers", router, f"{verb}_router_interface", body={"subnet_id": subnet})


def in_use(what: str, users: Sequence[Record]) -> Wait:
    return Wait("InUse", f"{what} is in use by {port_owners.name_ports(users)}{port_owners.advice(users)}")


def _attached(subnet: Record, router: str, candidates: Sequence[Record]) -> bool:
    interfaces = (port for port in candidates if port_owners.is_interface(port, router))
    return any(ip["subnet_id"] == subnet["id"] for port in interfaces for ip in port["fixed_ips"])


async def _router_of(cloud: Cloud, subnet: Record) -> str:
    found = await cloud.list("ports", network_id=subnet["network_id"])
    return next((port["device_id"] for port in found if _attached(subnet, port["device_id"], [port])), "")


async def _vacate(cloud: Cloud, at: Handle[Site], network: str, router: str) -> list[Record]:
    """Waits for other people's ports to go, then deletes those that our machines left. Returns all ports."""
    found = await cloud.list("ports", network_id=network)
    others = [port for port in found if not port_owners.goes_with_the_network(port, router)]
    if foreign := [
        p for p in others if not port_owners.is_left_by_a_machine(p, at.owner, at.site, cloud.project)
    ]:
        raise in_use(f"network {network}", foreign)
    for port in others:
        await cloud.delete("ports", port["id"])
    return found
