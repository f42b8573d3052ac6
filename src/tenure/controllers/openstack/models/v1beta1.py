"""Converting clusters, machines and their templates between v1beta1 and v1beta2. Pure functions."""

from __future__ import annotations

from collections.abc import Callable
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
    _machine_up(_at(obj, "spec.bastion"), _at(obj, "status.bastion"))
    if (domains := _at(obj, "status.failureDomains")) is not None:
        obj["status"]["failureDomains"] = [{"name": name, **domains[name]} for name in sorted(domains)]
    return _status_up(obj)


def _down(obj: Object) -> Object:
    if (balancer := _at(obj, "spec.apiServer.managedLoadBalancer")) is not None:
        balancer.setdefault("enabled", True)
    for old, new, negated in _MOVES:
        _move(obj, new, old, negated)
    for section in _NEW_SECTIONS:
        _take(obj, section)
    _machine_down(_at(obj, "spec.bastion"), _at(obj, "status.bastion"))
    if (domains := _at(obj, "status.failureDomains")) is not None:
        obj["status"]["failureDomains"] = {domain.pop("name"): domain for domain in domains}
    return _status_down(obj)


def _machine_up(holder: Object | None, status: Object | None) -> None:
    """`holder` has the machine's spec under `spec`."""
    for port in _ports(holder, status):
        _move(port, "disablePortSecurity", "enablePortSecurity", True)
    if machine := _at(holder, "spec"):
        name, id = machine.pop("flavor", None), machine.pop("flavorID", None)
        if isinstance(name, dict):
            raise ValueError("flavor is a name in v1beta1; change apiVersion, or write the name or flavorID")
        if id or name:
            machine["flavor"] = {"id": id} if id else {"filter": {"name": name}}


def _machine_down(holder: Object | None, status: Object | None) -> None:
    for port in _ports(holder, status):
        _move(port, "enablePortSecurity", "disablePortSecurity", True)
    if machine := _at(holder, "spec"):
        flavor = machine.pop("flavor", None) or {}
        if _at(flavor, "id"):
            machine["flavorID"] = flavor["id"]
        elif name := _at(flavor, "filter.name"):
            machine["flavor"] = name


def _ports(holder: Object | None, status: Object | None) -> list[Object]:
    return [*(_at(holder, "spec.ports") or ()), *(_at(status, "resolved.ports") or ())]


def _status_up(obj: Object) -> Object:
    if status := obj.get("status"):
        for gone in ("ready", "failureReason", "failureMessage"):
            status.pop(gone, None)
        for condition in status.get("conditions") or ():
            condition.pop("severity", None)
            condition.setdefault("message", "")
            condition["reason"] = condition.get("reason") or "NoReasonReported"
    return obj


def _status_down(obj: Object, *, has_ready: bool = True) -> Object:
    if (status := obj.get("status")) is not None:
        conditions = status.get("conditions") or ()
        if has_ready:
            status["ready"] = any((c.get("type"), c.get("status")) == ("Ready", "True") for c in conditions)
        for condition in conditions:
            condition.pop("observedGeneration", None)
    return obj


def _machine_version(path: str) -> Version:
    """For a kind that has a machine's spec below this path."""

    def up(obj: Object) -> Object:
        _machine_up(_at(obj, path), obj.get("status"))
        return _status_up(obj)

    def down(obj: Object) -> Object:
        _machine_down(_at(obj, path), obj.get("status"))
        return _status_down(obj, has_ready=not path)

    return Version("v1beta1", up=up, down=down, keep_remainder=True)


def _in_template(convert: Callable[[Object], Object]) -> Callable[[Object], Object]:
    def converted(obj: Object) -> Object:
        if template := _at(obj, "spec.template"):
            convert(template).pop("metadata", None)  # Only v1beta2 has it.
        return obj

    return converted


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
CLUSTER_TEMPLATE = Version("v1beta1", up=_in_template(_up), down=_in_template(_down), keep_remainder=True)
MACHINE, MACHINE_TEMPLATE = _machine_version(""), _machine_version("spec.template")
