"""Rendering networkData from a template that has no problems. Pure functions."""

from __future__ import annotations

import re
from ipaddress import IPv4Network, IPv6Network
from typing import Any

from tenure.controllers.metal3.models.fields import Annotation, PoolRef
from tenure.controllers.metal3.models.foreign import Lease
from tenure.controllers.metal3.models.network_spec import (
    Bond,
    Gateway,
    Link,
    Links,
    Network,
    NetworkData,
    Route,
    Services,
    StaticNetwork,
)
from tenure.controllers.metal3.models.problems import ip_version
from tenure.controllers.metal3.rendering.inputs import BadInput, Inputs, Leases

Document = dict[str, Any]

_MAC = re.compile(r"[0-9a-fA-F]{2}([:-][0-9a-fA-F]{2}){5}")
_POOL_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


def network_pools(spec: NetworkData, inputs: Inputs) -> list[PoolRef]:
    """The pools that `render_network` needs a lease from."""
    pools = []
    for *_, network in spec.networks.each():
        pools.append(_address_pool(network, inputs))
        for route in network.routes:
            pools += [_gateway_pool(route.gateway, inputs), _dns_pool(route.services)]
    return [pool for pool in (*pools, _dns_pool(spec.services)) if pool]


def render_network(spec: NetworkData, inputs: Inputs, leases: Leases) -> Document:
    networks = []
    for _, version, rendered, network in spec.networks.each():
        entry: Document = {"type": rendered, "id": network.id, "link": network.link}
        if pool := _address_pool(network, inputs):
            lease = _lease(pool, version, leases)
            entry |= {"ip_address": lease.address, "netmask": netmask(lease.prefix, version)}
        networks.append(entry | {"routes": [_route(r, version, inputs, leases) for r in network.routes]})
    links = _links(spec.links, inputs)
    return {"links": links, "networks": networks, "services": _services(spec.services, leases)}


def netmask(prefix: int, version: int) -> str:
    try:
        return str((IPv4Network if version == 4 else IPv6Network)((0, prefix)).netmask)
    except ValueError:
        raise BadInput(f"{prefix} is not a prefix length for IPv{version}") from None


def _links(links: Links, inputs: Inputs) -> list[Document]:
    bonds = [_link(bond, "bond", inputs) | _bonding(bond) for bond in links.bonds]
    ethernets = [_link(ethernet, ethernet.type, inputs) for ethernet in links.ethernets]
    vlans = [
        _link(vlan, "vlan", inputs) | {"vlan_id": vlan.vlan_id, "vlan_link": vlan.vlan_link}
        for vlan in links.vlans
    ]
    return [*bonds, *ethernets, *vlans]


def _link(link: Link, rendered: str, inputs: Inputs) -> Document:
    mac_key = "vlan_mac_address" if rendered == "vlan" else "ethernet_mac_address"
    entry = {"type": rendered, "id": link.id, "mtu": link.mtu, mac_key: _mac(link, inputs)}
    return entry | {"name": link.name} if link.name else entry


def _bonding(bond: Bond) -> Document:
    return {
        "bond_mode": bond.bond_mode,
        "bond_xmit_hash_policy": bond.bond_xmit_hash_policy or "",
        "bond_links": None if bond.bond_links is None else list(bond.bond_links),
        **{f"bond_{parameter.name}": parameter.value for parameter in bond.parameters},
    }


def _mac(link: Link, inputs: Inputs) -> str:
    source = link.mac_address
    if source.string:
        mac = source.string
    elif source.from_host_interface:
        mac = inputs.mac_of(source.from_host_interface)
    elif source.from_annotation:
        mac = inputs.annotation(source.from_annotation)
    else:
        raise BadInput(f"link {link.id}: macAddress needs string, fromHostInterface or fromAnnotation")
    if not _MAC.fullmatch(mac):
        raise BadInput(f'link {link.id}: "{mac}" is not a MAC address such as 52:54:00:12:34:56')
    return mac


def _route(route: Route, version: int, inputs: Inputs, leases: Leases) -> Document:
    pool = _gateway_pool(route.gateway, inputs)
    gateway = _lease(pool, version, leases).gateway if pool else route.gateway.string
    return {
        "network": route.network,
        "netmask": netmask(route.prefix, version),
        "gateway": gateway or "",
        "services": _services(route.services, leases),
    }


def _services(services: Services, leases: Leases) -> list[Document]:
    pool = _dns_pool(services)
    servers = (*services.dns, *(leases[pool.name].dns_servers if pool else ()))
    return [{"type": "dns", "address": server} for server in servers]


def _lease(pool: PoolRef, version: int, leases: Leases) -> Lease:
    lease = leases[pool.name]
    if ip_version(lease.address) != version:
        raise BadInput(f'pool {pool.name} gave "{lease.address}", but is used for an IPv{version} network')
    return lease


def _address_pool(network: Network, inputs: Inputs) -> PoolRef | None:
    if not isinstance(network, StaticNetwork):
        return None
    return _pool(network.from_pool_annotation, network.from_pool_ref, network.ip_address_from_ip_pool, inputs)


def _gateway_pool(gateway: Gateway, inputs: Inputs) -> PoolRef | None:
    if gateway.string:
        return None
    return _pool(gateway.from_pool_annotation, gateway.from_pool_ref, gateway.from_ip_pool, inputs)


def _dns_pool(services: Services) -> PoolRef | None:
    return PoolRef(name=services.dns_from_ip_pool) if services.dns_from_ip_pool else None


def _pool(note: Annotation | None, ref: PoolRef | None, name: str | None, inputs: Inputs) -> PoolRef | None:
    if note is None:
        return ref or (PoolRef(name=name) if name else None)
    name = inputs.annotation(note)
    if not _POOL_NAME.fullmatch(name):
        holder = inputs.object(note.object).ref
        raise BadInput(f'annotation {note.annotation} of {holder} is not the name of a pool: "{name}"')
    return PoolRef(name=name)
