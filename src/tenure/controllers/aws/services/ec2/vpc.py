"""VPC."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

from tenure import Column, Failure, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import unchangeable
from tenure.controllers.aws.drivers.changes import AwsFix, change, request
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, wire_name
from tenure.controllers.aws.services.ec2.cidrs import canonical
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver, filters
from tenure.controllers.aws.services.ec2.generated import VPCSpec, VPCStatus
from tenure.controllers.aws.services.ec2.group_rules import revoke, rules_of

# Each attribute: its spec field, and what leaving that out means. None leaves it alone.
_ATTRIBUTES = {
    "EnableDnsSupport": ("enable_dns_support", True),
    "EnableDnsHostnames": ("enable_dns_hostnames", False),
    "EnableNetworkAddressUsageMetrics": ("enable_network_address_usage_metrics", None),
}


@resource(API_VERSION, columns=[Column("ID", ".status.vpcID"), Column("state", ".status.state")])
class VPC(AckResource):
    """A virtual network."""

    id_field = "vpc_id"
    spec: VPCSpec | None = None
    status: VPCStatus | None = None


class Vpcs(Ec2Driver[VPCSpec]):
    model = VPC
    stateful = False
    describe = "DescribeVpcs", "Vpcs"
    creates, deletes = ("CreateVpc", "Vpc"), "DeleteVpc"
    id_key, id_prefix, tagged_as = "VpcId", "vpc", "vpc"
    not_found = ("InvalidVpcID.NotFound",)
    terminal_codes = ("InvalidParameterValue",)
    fixed = ("instance_tenancy",)
    late = "enable_network_address_usage_metrics", "instance_tenancy"
    create_only = (
        "amazon_provided_ipv6_cidr_block",
        "ipv4_ipam_pool_id",
        "ipv4_netmask_length",
        "ipv6_cidr_block",
        "ipv6_cidr_block_network_border_group",
        "ipv6_ipam_pool_id",
        "ipv6_netmask_length",
        "ipv6_pool",
    )

    async def read_more(self, aws: Aws, found: Found) -> Data:
        more: Data = {"DefaultRules": await _default_rules(aws, found.id)}
        for name in _ATTRIBUTES:
            reply = await aws("DescribeVpcAttribute", VpcId=found.id, Attribute="e" + name[1:])
            more[name] = reply[name]["Value"]
        return more

    def busy(self, found: Found) -> str | None:
        if found.data["State"] != "available":
            return f"is {found.data['State']}"
        changing = _blocks(found.data, "associating", "disassociating")
        return f"is changing its block {min(changing)}" if changing else ipv6_progress(found.data)

    def failure(self, found: Found) -> Failure | None:
        states = _ipv6_states(found.data)
        if not states or any(each["State"] not in ("failing", "failed") for each in states):
            return None
        why = states[0].get("StatusMessage", "it gave no reason")
        return Failure("BlockFailed", f"AWS could not add the IPv6 block: {why}")

    def spec_fields(self, data: Data) -> Data:
        return {"cidr_blocks": list(dict.fromkeys([data["CidrBlock"], *_blocks(data, "associated")]))}

    def status_fields(self, data: Data) -> Data:
        return {"security_group_default_rules_exist": bool(data["DefaultRules"])}

    def check_fixed(self, spec: VPCSpec, found: Found) -> None:
        super().check_fixed(spec, found)
        if spec.cidr_blocks and canonical(spec.cidr_blocks[0]) != canonical(found.data["CidrBlock"]):
            raise unchangeable("cidrBlocks[0]", found.data["CidrBlock"])

    def create_fields(self, spec: VPCSpec) -> Data:
        given = {name: getattr(spec, name) for name in (*self.create_only, *self.fixed)}
        return given | {"CidrBlock": next(iter(spec.cidr_blocks), None)}

    def changes(self, spec: VPCSpec, found: Found) -> Iterator[AwsFix]:
        for name, (field, default) in _ATTRIBUTES.items():
            wanted = default if getattr(spec, field) is None else getattr(spec, field)
            if wanted not in (None, found.data[name]):
                send = request("ModifyVpcAttribute", VpcId=found.id, **{name: {"Value": wanted}})
                yield change(wire_name(VPCSpec, field), found.data[name], wanted, send)
        if spec.disallow_security_group_default_rules and (rules := found.data["DefaultRules"]):
            send = partial(revoke, group=rules[0]["GroupId"], rules=rules)
            yield change("disallowSecurityGroupDefaultRules", False, True, send)
        yield from _block_changes([canonical(block) for block in spec.cidr_blocks], found)


def ipv6_progress(data: Data) -> str | None:
    """For a VPC or a subnet. Until a block is associated it may have no CIDR, and cannot be used."""
    associating = any(each["State"] == "associating" for each in _ipv6_states(data))
    return "is getting its IPv6 block" if associating else None


def _ipv6_states(data: Data) -> list[Data]:
    return [block["Ipv6CidrBlockState"] for block in data.get("Ipv6CidrBlockAssociationSet", ())]


def _block_changes(wanted: Sequence[str], found: Found) -> Iterator[AwsFix]:
    have, failed = _blocks(found.data, "associated"), _blocks(found.data, "failing", "failed")
    for block, association in have.items():
        if block not in (*wanted, canonical(found.data["CidrBlock"])):
            send = request("DisassociateVpcCidrBlock", AssociationId=association["AssociationId"])
            yield change("cidrBlocks", block, None, send)
    for block in dict.fromkeys(block for block in wanted[1:] if block not in have):
        if block in failed:
            why = failed[block]["CidrBlockState"].get("StatusMessage", "it gave no reason")
            raise Failure("BlockFailed", f"AWS could not add the block {block}: {why}")
        yield change(
            "cidrBlocks", None, block, request("AssociateVpcCidrBlock", VpcId=found.id, CidrBlock=block)
        )


def _blocks(data: Data, *states: str) -> dict[str, Data]:
    associations = data.get("CidrBlockAssociationSet", ())
    return {canonical(a["CidrBlock"]): a for a in associations if a["CidrBlockState"]["State"] in states}


async def _default_rules(aws: Aws, vpc: str) -> list[Data]:
    """What is left of the rules that the default group came with: all egress, and ingress from itself."""
    wanted = filters({"vpc-id": vpc, "group-name": "default"})
    rules = []
    for group in await aws.all("DescribeSecurityGroups", "SecurityGroups", Filters=wanted):
        rules += await rules_of(aws, group["GroupId"])
    return [rule for rule in rules if rule["IpProtocol"] == "-1" and _is_default(rule)]


def _is_default(rule: Data) -> bool:
    if rule["IsEgress"]:
        return rule.get("CidrIpv4") == "0.0.0.0/0" or rule.get("CidrIpv6") == "::/0"
    return bool(rule.get("ReferencedGroupInfo", {}).get("GroupId") == rule["GroupId"])
