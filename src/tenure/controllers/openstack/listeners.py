"""What a load balancer should hold for each port, and the next change towards that. Pure functions."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tenure.controllers.openstack.addresses import ranges
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.models.spec import Monitor

OVN = "ovn"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Layout:
    ports: Sequence[int]
    allowed_cidrs: Sequence[str]
    monitor: Monitor
    tags: Sequence[str]


class Parts(NamedTuple):
    """What a load balancer holds."""

    listeners: Sequence[Record]
    pools: Sequence[Record]
    monitors: Sequence[Record]


class Change(NamedTuple):
    collection: str
    id: str | None
    """None creates one."""
    fields: Record
    port: int


def in_error(parts: Parts, layout: Layout) -> list[str]:
    """The parts for our ports that are in ERROR. Octavia shows their load balancer as ACTIVE all the same."""
    failed = []
    for port in layout.ports:
        listener = _first(parts.listeners, protocol="TCP", protocol_port=port) or {}
        pool = _first(parts.pools, id=listener.get("default_pool_id")) or {}
        monitor = _first(parts.monitors, id=pool.get("healthmonitor_id")) or {}
        for kind, part in (("listener", listener), ("pool", pool), ("health monitor", monitor)):
            if part.get("provisioning_status") == "ERROR":
                failed.append(f"{kind} {part['id']}")
    return failed


def changes(balancer: Record, name: str, parts: Parts, layout: Layout) -> Iterator[Change]:
    """The next change for each port. Octavia takes one at a time, and each part needs its parent's ID."""
    for port in layout.ports:
        if change := _change(balancer, port, parts, _bodies(name, balancer["provider"], port, layout)):
            yield change


def _change(
    balancer: Record, port: int, parts: Parts, bodies: tuple[Record, Record, Record]
) -> Change | None:
    new_listener, new_pool, new_monitor = bodies
    listener = _first(parts.listeners, protocol="TCP", protocol_port=port)
    if listener is None:
        return Change("listeners", None, new_listener | {"loadbalancer_id": balancer["id"]}, port)
    allowed = new_listener.get("allowed_cidrs", [])
    if ranges(listener.get("allowed_cidrs") or ()) != tuple(allowed):
        return Change("listeners", listener["id"], {"allowed_cidrs": allowed}, port)
    pool = _first(parts.pools, id=listener.get("default_pool_id"))
    if pool is None:
        # A pool outlives its listener, and still has the members.
        if pool := _first(parts.pools, name=new_pool["name"], listeners=[]):
            return Change("listeners", listener["id"], {"default_pool_id": pool["id"]}, port)
        return Change("pools", None, new_pool | {"listener_id": listener["id"]}, port)
    monitor = _first(parts.monitors, id=pool.get("healthmonitor_id"))
    if monitor is None:
        return Change("healthmonitors", None, new_monitor | {"pool_id": pool["id"]}, port)
    timing = {key: new_monitor[key] for key in ("delay", "timeout", "max_retries", "max_retries_down")}
    return (
        None if timing.items() <= monitor.items() else Change("healthmonitors", monitor["id"], timing, port)
    )


def _bodies(name: str, provider: str, port: int, layout: Layout) -> tuple[Record, Record, Record]:
    named, timing = {"name": f"{name}-{port}"}, layout.monitor
    shared: Record = {**named, "protocol": "TCP", "tags": list(layout.tags)}
    listener = shared | {"protocol_port": port}
    if layout.allowed_cidrs and provider != OVN:
        listener["allowed_cidrs"] = list(layout.allowed_cidrs)
    pool = shared | {"lb_algorithm": "SOURCE_IP_PORT" if provider == OVN else "ROUND_ROBIN"}
    monitor = {
        **named,
        "type": "TCP",
        "delay": timing.delay or 10,
        "timeout": timing.timeout or 5,
        "max_retries": timing.max_retries or 5,
        "max_retries_down": timing.max_retries_down or 3,
    }
    return listener, pool, monitor


def _first(records: Sequence[Record], **values: object) -> Record | None:
    return next((record for record in records if values.items() <= record.items()), None)
