"""Converting an OpenStackCluster between v1beta1 and v1beta2. Pure functions on plain data."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from tenure import Version

Object = dict[str, Any]

# The path in v1beta1, the path in v1beta2, and whether the one is the other's negation.
_MOVES = (
    ("spec.apiServerPort", "spec.apiServer.port", False),
    ("spec.apiServerFixedIP", "spec.apiServer.fixedIP", False),
    ("spec.apiServerFloatingIP", "spec.apiServer.floatingIP", False),
    ("spec.disableAPIServerFloatingIP", "spec.apiServer.enableFloatingIP", True),
    ("spec.apiServerLoadBalancer", "spec.apiServer.managedLoadBalancer", False),
    ("spec.disableExternalNetwork", "spec.enableExternalNetwork", True),
    ("spec.networkMTU", "spec.managedNetwork.mtu", False),
    ("spec.disablePortSecurity", "spec.managedNetwork.enablePortSecurity", True),
    ("spec.externalRouterIPs", "spec.managedRouter.externalIPs", False),
    (
        "spec.managedSecurityGroups.allNodesSecurityGroupRules",
        "spec.managedSecurityGroups.clusterNodesSecurityGroupRules",
        False,
    ),
    ("status.apiServerLoadBalancer", "status.apiServerManagedLoadBalancer", False),
)
_NEW_SECTIONS = ("spec.apiServer", "spec.managedNetwork", "spec.managedRouter")


def _up(obj: Object) -> Object:
    for path in (*_NEW_SECTIONS, *(new for _, new, _ in _MOVES)):
        if _at(obj, path) is not None:
            raise ValueError(f"{path} is a field of v1beta2; change apiVersion, or use its v1beta1 name")
    if _at(obj, "spec.externalRouterIPs") == []:  # v1beta2 does not allow an empty list.
        del obj["spec"]["externalRouterIPs"]
    # An endpoint that is not set yet is often written as an empty host and port 0, which v1beta2 refuses.
    endpoint = _take(obj, "spec.controlPlaneEndpoint") or {}
    if endpoint := {key: value for key, value in endpoint.items() if value}:
        obj["spec"]["controlPlaneEndpoint"] = endpoint
    for old, new, negated in _MOVES:
        _move(obj, old, new, negated)
    for port in _bastion_ports(obj):
        _move(port, "disablePortSecurity", "enablePortSecurity", True)
    if machine := _at(obj, "spec.bastion.spec"):
        name, id = machine.pop("flavor", None), machine.pop("flavorID", None)
        if id or name:
            machine["flavor"] = {"id": id} if id else {"filter": {"name": name}}
    if status := obj.get("status"):
        for gone in ("ready", "failureReason", "failureMessage"):
            status.pop(gone, None)
        if (domains := status.get("failureDomains")) is not None:
            status["failureDomains"] = [{"name": name, **domains[name]} for name in sorted(domains)]
        for condition in status.get("conditions") or ():
            condition.pop("severity", None)
            condition.setdefault("message", "")
            condition["reason"] = condition.get("reason") or "NoReasonReported"
    return obj


def _down(obj: Object) -> Object:
    if (balancer := _at(obj, "spec.apiServer.managedLoadBalancer")) is not None:
        balancer.setdefault("enabled", True)
    for old, new, negated in _MOVES:
        _move(obj, new, old, negated)
    for section in _NEW_SECTIONS:
        _take(obj, section)
    for port in _bastion_ports(obj):
        _move(port, "enablePortSecurity", "disablePortSecurity", True)
    if machine := _at(obj, "spec.bastion.spec"):
        flavor = machine.pop("flavor", None) or {}
        if flavor.get("id"):
            machine["flavorID"] = flavor["id"]
        elif name := _at(flavor, "filter.name"):
            machine["flavor"] = name
    if (status := obj.get("status")) is not None:
        conditions = status.get("conditions") or ()
        status["ready"] = any((c.get("type"), c.get("status")) == ("Ready", "True") for c in conditions)
        if (domains := status.get("failureDomains")) is not None:
            status["failureDomains"] = {domain.pop("name"): domain for domain in domains}
        for condition in conditions:
            condition.pop("observedGeneration", None)
    return obj


def _bastion_ports(obj: Object) -> Iterator[Object]:
    for path in ("spec.bastion.spec.ports", "status.bastion.resolved.ports"):
        yield from _at(obj, path) or ()


def _at(value: Any, path: str) -> Any:
    for key in filter(None, path.split(".")):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _take(obj: Object, path: str) -> Any:
    section, _, key = path.rpartition(".")
    parent = _at(obj, section)
    return parent.pop(key, None) if isinstance(parent, dict) else None


def _move(obj: Object, source: str, target: str, negated: bool) -> None:
    if (value := _take(obj, source)) is None:
        return
    if negated and not isinstance(value, bool):
        raise ValueError(f"{source} must be true or false")
    *sections, key = target.split(".")
    for section in sections:
        obj[section] = obj = obj.get(section) or {}
    obj[key] = not value if negated else value


V1BETA1 = Version("v1beta1", up=_up, down=_down, keep_remainder=True)
