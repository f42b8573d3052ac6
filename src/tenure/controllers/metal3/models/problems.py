"""The rules for a template's sections that a schema cannot express."""

from __future__ import annotations

from collections.abc import Iterator
from ipaddress import ip_address

from tenure import Problem
from tenure.controllers.metal3.models.metadata_spec import MetaData
from tenure.controllers.metal3.models.network_spec import NetworkData, Route, Services, StaticNetwork

_FIXED_BOND_KEYS = ("mode", "xmit_hash_policy", "links")


def metadata_problems(spec: MetaData) -> Iterator[Problem]:
    for i, entry in enumerate(spec.from_host_interfaces):
        if bool(entry.interface) == entry.from_boot_mac:
            where = f"spec.metaData.fromHostInterfaces[{i}]"
            yield Problem(where, "set exactly one of interface and fromBootMAC: true")


def network_problems(spec: NetworkData) -> Iterator[Problem]:
    for i, bond in enumerate(spec.links.bonds):
        for name in (parameter.name for parameter in bond.parameters if parameter.name in _FIXED_BOND_KEYS):
            where = f"spec.networkData.links.bonds[{i}].parameters"
            yield Problem(where, f'"{name}" would replace bond_{name}, which has a field of its own')
    for path, version, _, network in spec.networks.each():
        where = f"spec.networkData.networks.{path}"
        if isinstance(network, StaticNetwork) and not (
            network.from_pool_annotation or network.from_pool_ref or network.ip_address_from_ip_pool
        ):
            yield Problem(where, "set one of fromPoolAnnotation, fromPoolRef and ipAddressFromIPPool")
        for i, route in enumerate(network.routes):
            yield from _route_problems(route, version, f"{where}.routes[{i}]")
    yield from _service_problems(spec.services, None, "spec.networkData")


def ip_version(text: str) -> int | None:
    try:
        return ip_address(text).version
    except ValueError:
        return None


def _route_problems(route: Route, version: int, where: str) -> Iterator[Problem]:
    yield from _address_problems(route.network, version, f"{where}.network")
    if route.gateway.string:
        yield from _address_problems(route.gateway.string, version, f"{where}.gateway.string")
    if version == 4 and route.prefix > 32:
        yield Problem(f"{where}.prefix", f"{route.prefix} is too long for IPv4")
    yield from _service_problems(route.services, version, where)


def _service_problems(services: Services, version: int | None, where: str) -> Iterator[Problem]:
    for i, server in enumerate(services.dns):
        yield from _address_problems(server, version, f"{where}.services.dns[{i}]")


def _address_problems(text: str, version: int | None, where: str) -> Iterator[Problem]:
    if ip_version(text) not in ([version] if version else [4, 6]):
        yield Problem(where, f'"{text}" is not an {f"IPv{version}" if version else "IP"} address')
