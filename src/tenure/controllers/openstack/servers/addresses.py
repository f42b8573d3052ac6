"""A server's addresses, and the floating IP that it gets from a pool."""

from __future__ import annotations

from collections.abc import Sequence

from tenure import Context, Failure, Meta, Wait
from tenure.controllers.capi.ipam import ClaimSpec, IPAddress, IPAddressClaim, PoolRef
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.cloud.site import PartSite
from tenure.controllers.openstack.drivers import port_owners
from tenure.controllers.openstack.models.machine import Address, OpenStackServer
from tenure.controllers.openstack.models.machine_spec import TypedRef
from tenure.controllers.openstack.steps.lookups import Lookups
from tenure.controllers.openstack.steps.owner import passed_on

_TYPES = {"fixed": "InternalIP", "floating": "ExternalIP"}


def addresses_of(server: Record) -> tuple[Address, ...]:
    networks = server.get("addresses") or {}
    found = [
        Address(type=_TYPES[each["OS-EXT-IPS:type"]], address=each["addr"])
        for name in sorted(networks)
        for each in sorted(networks[name], key=lambda each: each["version"])
        if each.get("OS-EXT-IPS:type") in _TYPES
    ]
    return *found, Address(type="InternalDNS", address=server["name"])


def with_external(addresses: Sequence[Address], ip: str) -> tuple[Address, ...]:
    """Nova shows a floating IP only some time after it was attached."""
    external = Address(type="ExternalIP", address=ip)
    return tuple(addresses) if external in addresses else (*addresses[:-1], external, *addresses[-1:])


async def claim_address(server: OpenStackServer, pool: TypedRef, ctx: Context) -> str:
    metadata = Meta(name=f"{server.name}-floating-ip-address", labels=passed_on(server))
    spec = ClaimSpec(pool_ref=PoolRef(api_group=pool.api_group, kind=pool.kind, name=pool.name))
    claim = await ctx.owns(IPAddressClaim(metadata=metadata, spec=spec))
    if not claim.status.address_ref:
        raise Wait("InstanceNotReady", f"waiting for {pool.kind} {pool.name} to give {claim.ref} an address")
    return (await ctx.need(IPAddress, claim.status.address_ref.name, reason="InstanceNotReady")).spec.address


async def attach_address(cloud: Lookups[PartSite], address: str, ports: Sequence[Record]) -> None:
    ip = await cloud.floating_ip(address)
    if any(port["id"] == ip["port_id"] for port in ports):
        return None
    for port in ports:
        if await _has_route(cloud, port, ip["floating_network_id"]):
            return await cloud.attach(ip, port["id"])
    raise Failure("NotFound", f"no port of the server has a router to the network of floating IP {address}")


async def _has_route(cloud: Lookups[PartSite], port: Record, external: str) -> bool:
    subnets = {each["subnet_id"] for each in port["fixed_ips"]}
    for other in await cloud.list("the network's routers", "ports", network_id=port["network_id"]):
        shares = subnets & {each["subnet_id"] for each in other["fixed_ips"]}
        if shares and port_owners.is_interface(other, other["device_id"]):
            for router in await cloud.list("a router", "routers", id=other["device_id"]):
                if (router["external_gateway_info"] or {}).get("network_id") == external:
                    return True
    return False
