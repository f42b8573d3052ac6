"""Who a port belongs to, which decides what teardown does about it. Pure functions."""

from __future__ import annotations

from collections.abc import Iterable

from tenure import Ref
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.cloud.site import Site

_NEUTRONS_OWN = ("network:dhcp", "network:distributed")
_INTERFACES = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)
_OCTAVIAS = ("octavia-", "ovn-lb-")
_MOST_NAMED = 10


def is_interface(port: Record, router: str) -> bool:
    return bool(router) and port["device_id"] == router and port["device_owner"] in _INTERFACES


def goes_with_the_network(port: Record, router: str) -> bool:
    """DHCP and metadata ports, and whatever our router has there."""
    return port["device_owner"] in _NEUTRONS_OWN or (bool(router) and port["device_id"] == router)


def is_left_by_a_machine(port: Record, owner: Ref, site: Site, project: str) -> bool:
    """For a port on the managed network: whether it was made for one of our machines, and is unattached."""
    name, description = port["name"], port.get("description") or ""
    return (
        bool(owner.name)
        and name.startswith((f"{owner.name}-", f"{owner.namespace}-{owner.name}-"))
        and not name.startswith(_OCTAVIAS)
        and not (port["device_id"] or port["device_owner"])
        and port["project_id"] == project
        # The names of cluster web-2 begin like those of cluster web.
        and description in ("", site.description, site.description_of_ports(owner.namespace))
    )


def is_of_balancer(port: Record, id: str) -> bool:
    name = port["name"]
    additional = name.startswith("ovn-lb-vip-additional-") and name.endswith(f"-{id}")
    return port["device_id"] == f"lb-{id}" or name in (f"octavia-lb-{id}", f"ovn-lb-vip-{id}") or additional


def name_ports(ports: Iterable[Record]) -> str:
    named = sorted(map(_name_port, ports))
    rest = f" and {len(named) - _MOST_NAMED} more" if len(named) > _MOST_NAMED else ""
    return ", ".join(named[:_MOST_NAMED]) + rest


def advice(ports: Iterable[Record]) -> str:
    """What to do about ports that Octavia may have left behind. They have no marker, so we leave them."""
    if any(port["name"].startswith(_OCTAVIAS) for port in ports):
        return "; if such a port's load balancer no longer exists, Octavia left it behind: delete the port"
    return ""


def _name_port(port: Record) -> str:
    device = port["device_id"]
    if device.startswith("lb-"):
        return f"port {port['id']} of load balancer {device.removeprefix('lb-')}"
    if device.startswith("ovn-lb-hm-"):
        return f"port {port['id']} for the health monitors of OVN load balancers"
    if device:
        return f"port {port['id']} of {port['device_owner'] or 'device'} {device}"
    return f"port {port['id']}" + (f" ({port['name']})" if port["name"] else "")
