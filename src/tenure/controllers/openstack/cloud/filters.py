"""Applying a list request's filters to its results.

OpenStack can ignore filters without saying so: Octavia with `allow_filtering = false`, and Neutron without
its `filter-validation` extension. Trusting such a reply would mean acting on other people's resources.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tenure.controllers.openstack.models.addresses import parse_range

_ADDRESSES = ("cidr", "gateway_ip", "floating_ip_address")


def matches(record: Mapping[str, Any], filters: Mapping[str, str]) -> bool:
    return all(_matches(record, name, value) for name, value in filters.items())


def _matches(record: Mapping[str, Any], name: str, value: str) -> bool:
    if "tags" in name:
        tags = {_folded(tag) for tag in record.get("tags") or ()}
        present = [_folded(tag) in tags for tag in value.split(",")]
        return (any if name.endswith("-any") else all)(present) != name.startswith("not-")
    if name in ("loadbalancer_id", "load_balancer_id"):
        return any(parent["id"] == value for parent in record.get("loadbalancers") or ())
    found = record.get(name)
    if name in _ADDRESSES:
        return bool(found) and parse_range(str(found)) == parse_range(value)
    values = found if isinstance(found, list) else [] if found is None else [found]
    return _folded(value) in map(_folded, values)


def _folded(value: object) -> str:
    """Most clouds run on MySQL, which ignores case and trailing spaces."""
    return str(value).rstrip(" ").casefold()
