"""NetworkACL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import TypeAlias

from tenure import Column, Failure, Idempotent, Problem, replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.changes import AwsFix, Send, change, request, with_room
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data, from_reply, given
from tenure.controllers.aws.services.ec2.cidrs import canonical
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    NetworkAclAssociation,
    NetworkAclEntry,
    NetworkACLSpec,
    NetworkACLStatus,
)

_PROTOCOLS = {"all": "-1", "icmp": "1", "tcp": "6", "udp": "17", "icmpv6": "58"}
_CLOSING_RULES = 32767, 32768


@resource(API_VERSION, columns=[Column("ID", ".status.id")])
class NetworkACL(AckResource):
    """Numbered rules for the traffic that enters and leaves some subnets."""

    id_field = "id"
    spec: NetworkACLSpec | None = None
    status: NetworkACLStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        keys = [(bool(e.egress), e.rule_number) for e in (self.spec.entries if self.spec else ())]
        if len(set(keys)) < len(keys) or any(number is None for _, number in keys):
            yield Problem("spec.entries", "each entry needs a ruleNumber of its own in its direction")


class NetworkAcls(Ec2Driver[NetworkACLSpec]):
    model = NetworkACL
    stateful = False
    describe = "DescribeNetworkAcls", "NetworkAcls"
    creates, deletes = ("CreateNetworkAcl", "NetworkAcl"), "DeleteNetworkAcl"
    id_key, id_prefix, tagged_as = "NetworkAclId", "acl", "network-acl"
    found_again = Idempotent
    not_found = ("InvalidNetworkAclID.NotFound",)
    fixed = ("vpc_id",)

    def spec_fields(self, data: Data) -> Data:
        return {
            "entries": list(
                rules_of(from_reply(e, NetworkAclEntry) for e in data.get("Entries", ())).values()
            ),
            "associations": [
                NetworkAclAssociation(subnet_id=a["SubnetId"]) for a in data.get("Associations", ())
            ],
        }

    def listed(self, spec: NetworkACLSpec) -> set[str]:
        return {each.subnet_id for each in spec.associations if each.subnet_id}

    def create_fields(self, spec: NetworkACLSpec) -> Data:
        return {"VpcId": spec.vpc_id}

    def changes(self, spec: NetworkACLSpec, found: Found) -> Iterator[AwsFix]:
        """A subnet arrives only once the rules are there, and no rule goes before its successor has come."""
        have = self.spec_of(found, ())
        yield from _rule_changes(found.id, rules_of(have.entries), rules_of(spec.entries))
        for subnet in sorted(self.listed(spec) - self.listed(have)):
            yield change("associations", None, subnet, self._move(found, subnet, found.id))
        # A subnet that leaves the default ACL has nowhere to go.
        leaving = set() if found.data.get("IsDefault") else self.listed(have) & found.memo.listed
        for subnet in sorted(leaving - self.listed(spec)):
            yield change("associations", subnet, None, self._move(found, subnet, None))

    async def remove(self, aws: Aws, found: Found) -> None:
        if found.data.get("IsDefault"):
            raise blocked(self.deletes, "it is the VPC's default ACL, which goes only with the VPC")
        if others := self.unlisted(found):
            raise blocked(self.deletes, f"it also serves {', '.join(others)}, which this object never listed")
        subnets = sorted(self.listed(self.spec_of(found, ())))
        steps = [(self._move(found, each, None), self._move(found, each, found.id)) for each in subnets]
        await self.remove_after(aws, found, steps)

    def _move(self, found: Found, subnet: str, to: str | None) -> Send:
        """None is the VPC's default ACL."""

        async def send(aws: Aws) -> None:
            acls = await self.matching(aws, {"vpc-id": found.data["VpcId"]})
            links = [a for acl in acls for a in acl.data.get("Associations", ()) if a["SubnetId"] == subnet]
            if to and not links:
                raise Failure("SubnetMissing", f"{found.data['VpcId']} has no subnet {subnet}")
            target = to or next(acl.id for acl in acls if acl.data.get("IsDefault"))
            # Another ACL may have taken the subnet since it was seen here.
            for link in (each for each in links if to or each["NetworkAclId"] == found.id):
                await aws(
                    "ReplaceNetworkAclAssociation",
                    AssociationId=link["NetworkAclAssociationId"],
                    NetworkAclId=target,
                )

        return send


_Rules: TypeAlias = dict[tuple[bool, int | None], NetworkAclEntry]


def _rule_changes(acl: str, before: _Rules, after: _Rules) -> Iterator[AwsFix]:
    # A rule that goes early to make room is taken out of this. Rules that deny stay longest.
    unwanted = [rule for key, rule in before.items() if key not in after]
    unwanted.sort(key=lambda rule: rule.rule_action == "deny")

    def create(rule: NetworkAclEntry) -> Send:
        return request("CreateNetworkAclEntry", NetworkAclId=acl, **given(rule))

    def delete(rule: NetworkAclEntry) -> Send:
        return request(
            "DeleteNetworkAclEntry", NetworkAclId=acl, Egress=rule.egress, RuleNumber=rule.rule_number
        )

    async def add(aws: Aws, rule: NetworkAclEntry) -> None:
        # Each direction has a quota for IPv4 and one for IPv6.
        spare = [
            old for old in unwanted if (old.egress, not old.cidr_block) == (rule.egress, not rule.cidr_block)
        ]
        steps = [(delete(old), create(old)) for old in spare[:1]]
        if await with_room(aws, create(rule), "NetworkAclEntryLimitExceeded", steps):
            unwanted.remove(spare[0])

    for key, rule in after.items():
        if key not in before:
            yield change(_field(rule), None, rule, partial(add, rule=rule))
        elif rule != before[key]:
            send = request("ReplaceNetworkAclEntry", NetworkAclId=acl, **given(rule))
            yield change(_field(rule), before[key], rule, send)
    for rule in unwanted:
        yield change(_field(rule), rule, None, delete(rule))


def _field(rule: NetworkAclEntry) -> str:
    return f"entries[{'egress' if rule.egress else 'ingress'} {rule.rule_number}]"


def rules_of(entries: Iterable[NetworkAclEntry]) -> _Rules:
    """By direction and number, as AWS stores them, without the rules with which it ends every ACL."""
    rules = [_normal(entry) for entry in entries if entry.rule_number not in _CLOSING_RULES]
    return {(bool(rule.egress), rule.rule_number): rule for rule in rules}


def _normal(entry: NetworkAclEntry) -> NetworkAclEntry:
    protocol = entry.protocol and _PROTOCOLS.get(entry.protocol.lower(), entry.protocol)
    return replace(
        entry,
        egress=bool(entry.egress),
        protocol=protocol,
        rule_action=entry.rule_action and entry.rule_action.lower(),
        cidr_block=canonical(entry.cidr_block) if entry.cidr_block else None,
        ipv6_cidr_block=canonical(entry.ipv6_cidr_block) if entry.ipv6_cidr_block else None,
        port_range=entry.port_range if protocol in ("6", "17") else None,
        icmp_type_code=entry.icmp_type_code if protocol in ("1", "58") else None,
    )
