"""What a load balancer should hold for each port, and the changes towards that. Pure functions."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tenure import Difference
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.models.addresses import ranges
from tenure.controllers.openstack.models.spec import Monitor

OVN = "ovn"

_TIMING = {
    "delay": "delay",
    "timeout": "timeout",
    "max_retries": "maxRetries",
    "max_retries_down": "maxRetriesDown",
}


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
    differences: Sequence[Difference]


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
    """Each part needs its parent's ID, so the change that creates one stands for the parts below it too."""
    for port in layout.ports:
        yield from _changes(balancer, port, parts, _bodies(name, balancer["provider"], port, layout))


def _changes(
    balancer: Record, port: int, parts: Parts, bodies: tuple[Record, Record, Record]
) -> Iterator[Change]:
    def shown(field: str, before: object, after: object) -> list[Difference]:
        return [Difference(f"ports[{port}]{field}", before, after)]

    new_listener, new_pool, new_monitor = bodies
    listener = _first(parts.listeners, protocol="TCP", protocol_port=port)
    if listener is None:
        fields = new_listener | {"loadbalancer_id": balancer["id"]}
        yield Change("listeners", None, fields, shown("", None, "a listener with its pool and monitor"))
        return
    allowed, have = new_listener.get("allowed_cidrs", []), ranges(listener.get("allowed_cidrs") or ())
    if have != tuple(allowed):
        yield Change(
            "listeners", listener["id"], {"allowed_cidrs": allowed}, shown(".allowedCIDRs", have, allowed)
        )
    pool = _first(parts.pools, id=listener.get("default_pool_id"))
    # A pool outlives its listener, and still has the members.
    if pool is None and (pool := _first(parts.pools, name=new_pool["name"], listeners=[])):
        yield Change(
            "listeners", listener["id"], {"default_pool_id": pool["id"]}, shown(".pool", None, pool["id"])
        )
    if pool is None:
        fields = new_pool | {"listener_id": listener["id"]}
        yield Change("pools", None, fields, shown(".pool", None, "a pool with its monitor"))
        return
    monitor = _first(parts.monitors, id=pool.get("healthmonitor_id"))
    timing = {key: new_monitor[key] for key in _TIMING}
    if monitor is None:
        after = {_TIMING[key]: value for key, value in timing.items()}
        yield Change(
            "healthmonitors", None, new_monitor | {"pool_id": pool["id"]}, shown(".monitor", None, after)
        )
    elif keys := [key for key in timing if monitor.get(key) != timing[key]]:
        each = [
            one for key in keys for one in shown(f".monitor.{_TIMING[key]}", monitor.get(key), timing[key])
        ]
        yield Change("healthmonitors", monitor["id"], timing, each)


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
