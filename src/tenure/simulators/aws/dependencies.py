"""The deletes that AWS refuses and moto allows."""

from __future__ import annotations

from typing import Any

from tenure.simulators.aws.wire import Call

_VIOLATION = "DependencyViolation"


def obstacle(call: Call, backend: Any) -> tuple[str, str] | None:
    """The code and the message of the refusal."""
    given = call.parameters
    match call.operation:
        case "DeleteVpc" if _vpc_is_used(backend, given["VpcId"]):
            return _VIOLATION, f"{given['VpcId']} has dependencies"
        case "DeleteSubnet" if any(eni.subnet.id == given["SubnetId"] for eni in backend.enis.values()):
            return _VIOLATION, f"{given['SubnetId']} has dependencies"
        case "DeleteSecurityGroup" if _group_is_used(backend, given.get("GroupId")):
            return _VIOLATION, f"{given['GroupId']} has a dependent object"
        case "DetachInternetGateway" if any(
            a.eni.vpc_id == given["VpcId"] for a in backend.addresses if a.eni
        ):
            return _VIOLATION, f"{given['VpcId']} has mapped public addresses"
        case "ReleaseAddress" if any(
            a.allocation_id == given.get("AllocationId") for a in backend.addresses if a.eni
        ):
            return "InvalidIPAddress.InUse", f"{given['AllocationId']} is in use"
    return None


def _vpc_is_used(backend: Any, vpc: str) -> bool:
    attached = any(gateway.vpc and gateway.vpc.id == vpc for gateway in backend.internet_gateways.values())
    return attached or any(group.vpc_id == vpc and group.name != "default" for group in _groups(backend))


def _group_is_used(backend: Any, id: str | None) -> bool:
    others = [group for group in _groups(backend) if group.id != id]
    rules = [rule for group in others for rule in (*group.ingress_rules, *group.egress_rules)]
    named = any((rule.source_group or {}).get("GroupId") == id for rule in rules)
    return id is not None and (
        named or any(g.id == id for eni in backend.enis.values() for g in eni.group_set)
    )


def _groups(backend: Any) -> list[Any]:
    return list(backend.describe_security_groups())
