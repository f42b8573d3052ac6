"""The changes that a cluster's spec allows. Any other would replace a resource under running machines."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tenure import Problem, replace, to_json
from tenure.controllers.openstack.models.references import Reference, SubnetReference
from tenure.controllers.openstack.models.spec import APIServer, ClusterSpec, Endpoint
from tenure.controllers.openstack.models.status import ClusterStatus

_TO_IDS = "except from a filter to the ID in the status"
_ONCE = "except once, when the floating IP is disabled"

EXCEPTIONS = {
    "network": _TO_IDS,
    "subnets": _TO_IDS,
    "controlPlaneEndpoint": "once it has a host",
    "apiServer.floatingIP": "except from nothing to the floating IP in use",
    "apiServer.fixedIP": _ONCE,
    "apiServer.port": _ONCE,
}
KEEP_GROUPS = "cannot be removed"
DISABLE_FIRST = "cannot be removed while it is enabled"


def problems(old: ClusterSpec, new: ClusterSpec, status: ClusterStatus) -> Iterator[Problem]:
    if old.managed_security_groups and not new.managed_security_groups:
        yield Problem("spec.managedSecurityGroups", KEEP_GROUPS)
    if old.wants_bastion and not new.bastion:
        yield Problem("spec.bastion", DISABLE_FIRST)
    allowed = _with_allowed_changes(old, new, status)
    for path in _differences(to_json(_fixed_part(allowed)), to_json(_fixed_part(new)), ""):
        yield Problem(f"spec.{path}", f"cannot be changed {EXCEPTIONS.get(path, '')}".strip())


def _fixed_part(spec: ClusterSpec) -> ClusterSpec:
    """Without the fields that may change freely, and with sets in one order."""
    if balancer := spec.api.managed_load_balancer:
        ports = tuple(sorted(balancer.additional_ports))
        balancer = replace(balancer, allowed_cidrs=(), monitor=None, additional_ports=ports)
    return replace(
        spec,
        identity_ref=replace(spec.identity_ref, type="Secret", name="", cloud_name=""),
        managed_subnets=tuple(replace(subnet, dns_nameservers=()) for subnet in spec.managed_subnets),
        api_server=replace(spec.api, managed_load_balancer=balancer),
        tags=tuple(sorted(spec.tags)),
        primary_subnet=None,
        control_plane_availability_zones=(),
        control_plane_omit_availability_zone=None,
        managed_security_groups=None,
        bastion=None,
    )


def _with_allowed_changes(old: ClusterSpec, new: ClusterSpec, status: ClusterStatus) -> ClusterSpec:
    spec = replace(old, api_server=_api_server(old, new.api, status))
    if not old.endpoint.host or old.endpoint == Endpoint(host=new.endpoint.host):
        spec = replace(spec, control_plane_endpoint=new.control_plane_endpoint)
    if (shown := status.network) is None:
        return spec
    if old.network and old.network.filter and new.network == Reference(id=shown.id):
        spec = replace(spec, network=new.network)
    subnets = list(old.subnets)
    for i, (before, after, subnet) in enumerate(zip(old.subnets, new.subnets, shown.subnets, strict=False)):
        if before.filter and after == SubnetReference(id=subnet.id):
            subnets[i] = after
    return replace(spec, subnets=tuple(subnets))


def _api_server(old: ClusterSpec, new: APIServer, status: ClusterStatus) -> APIServer:
    api = old.api
    if not old.wants_floating_ip:
        return replace(api, fixed_ip=api.fixed_ip or new.fixed_ip, port=api.port or new.port)
    if balancer := status.api_server_managed_load_balancer:
        in_use = "" if balancer.ip == balancer.internal_ip else balancer.ip
    else:
        in_use = "" if old.balancer else old.endpoint.host
    return replace(api, floating_ip=api.floating_ip or in_use) if new.floating_ip == in_use else api


def _differences(old: Any, new: Any, path: str) -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict) and path not in EXCEPTIONS:
        for key in sorted(old.keys() | new.keys()):
            yield from _differences(old.get(key), new.get(key), f"{path}.{key}".lstrip("."))
    elif old != new:
        yield path
