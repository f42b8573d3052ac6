"""The parameters that EC2 refuses and moto accepts."""

from __future__ import annotations

from typing import Any

from tenure.simulators.aws.wire import Call


def invalid(call: Call, backend: Any) -> tuple[str, str] | None:
    """The code and the message of the refusal."""
    given = call.parameters
    match call.operation:
        case "AllocateAddress" if pool := given.get("PublicIpv4Pool"):
            if "Address" in given:
                message = "The parameter PublicIpv4Pool cannot be used with the parameter Address"
                return "InvalidParameterCombination", message
            if pool != "amazon" and not pool.startswith("ipv4pool-"):
                return "InvalidParameterValue", f"invalid value for parameter pool: {pool}"
        case "CreateNatGateway" if given.get("AvailabilityMode") != "regional":
            return _invalid_gateway(given)
        case "CreateSecurityGroup":
            name, groups = given.get("GroupName", ""), backend.describe_security_groups()
            if any((g.vpc_id, g.name.lower()) == (given.get("VpcId"), name.lower()) for g in groups):
                return "InvalidGroup.Duplicate", f"The security group '{name}' already exists"
    return None


def _invalid_gateway(given: dict[str, str]) -> tuple[str, str] | None:
    subnet, address = given.get("SubnetId", ""), given.get("AllocationId")
    if address and not address.startswith("eipalloc-"):
        return "InvalidElasticIpID.Malformed", f"The elastic-ip ID '{address}' is malformed"
    if not address and given.get("ConnectivityType") != "private":
        advice = "Add the required parameter and retry the request."
        return "MissingParameter", f"The request must include the AllocationId parameter. {advice}"
    if not subnet.startswith("subnet-"):
        return "InvalidSubnet", f"The subnet ID '{subnet}' is malformed"
    return None
