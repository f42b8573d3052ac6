"""SecurityGroup."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence

from tenure import Column, Failure, Handle, Index, Named, Problem, replace, resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.drivers.changes import AwsFix
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.generated import (
    GroupPair,
    Permission,
    SecurityGroupSpec,
    SecurityGroupStatus,
)
from tenure.controllers.aws.services.ec2.grants import grants, permission_of
from tenure.controllers.aws.services.ec2.group_rules import carries_traffic, revoke, rule_changes, rules_of


@resource(API_VERSION, columns=[Column("ID", ".status.id")])
class SecurityGroup(AckResource):
    """The traffic that network interfaces may send and receive."""

    id_field = "id"
    spec: SecurityGroupSpec | None = None
    status: SecurityGroupStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        lists = {"ingress": self.spec.ingress_rules, "egress": self.spec.egress_rules} if self.spec else {}
        for direction, rules in lists.items():
            for index, rule in enumerate(rules):
                place = f"spec.{direction}Rules[{index}]"
                if not rule.ip_protocol:
                    yield Problem(place, 'it has no ipProtocol; "-1" stands for all')
                if not (
                    rule.ip_ranges or rule.ipv6_ranges or rule.prefix_list_ids or rule.user_id_group_pairs
                ):
                    yield Problem(place, "it names no peer, so it allows nothing", warning=True)


_LETTERS_SPELLED = 5
_DELETING = Index(SecurityGroup, lambda group: [group.id] if group.deleting and group.id else [])


class SecurityGroups(Ec2Driver[SecurityGroupSpec]):
    model = SecurityGroup
    stateful = False
    describe = "DescribeSecurityGroups", "SecurityGroups"
    creates, deletes = ("CreateSecurityGroup", "GroupId"), "DeleteSecurityGroup"
    id_key, id_prefix, tagged_as = "GroupId", "sg", "security-group"
    found_again = Named
    not_found = ("InvalidGroup.NotFound",)
    fixed = "name", "description", "vpc_id"

    def key(self, spec: SecurityGroupSpec) -> dict[str, str]:
        return {"name": spec.name, "vpc": spec.vpc_id} if spec.vpc_id else {}

    async def with_name(self, aws: Aws, key: Mapping[str, str]) -> list[Found]:
        return await self._named(aws, key["name"], key["vpc"]) if "name" in key else []

    async def read_more(self, aws: Aws, found: Found) -> Data:
        return {"Rules": await rules_of(aws, found.id)}

    async def read_more_of(self, aws: Aws, many: Sequence[Found]) -> list[Data]:
        rules: dict[str, list[Data]] = {found.id: [] for found in many}
        for rule in await rules_of(aws, *rules):
            rules[rule["GroupId"]].append(rule)
        return [{"Rules": rules[found.id]} for found in many]

    async def read_named(self, aws: Aws, spec: SecurityGroupSpec, found: Found) -> Data:
        rules = (*spec.egress_rules, *spec.ingress_rules)
        pairs = [pair for rule in rules for pair in rule.user_id_group_pairs if _name_only(pair)]
        places = dict.fromkeys(
            (_name_only(pair), None if pair.vpc_ref else pair.vpc_id or found.data["VpcId"]) for pair in pairs
        )
        peers = [peer for name, vpc in places for peer in await self._named(aws, name, vpc)]
        return {
            "Peers": {(peer.data.get("VpcId"), peer.data["GroupName"].lower()): peer.id for peer in peers}
        }

    def spec_fields(self, data: Data) -> Data:
        def listed(egress: bool) -> list[Permission]:
            rules = [permission_of(rule) for rule in data["Rules"] if rule["IsEgress"] == egress]
            return [grant.permission(peer) for grant, peer in grants(rules, data["GroupId"]).items()]

        return {"name": data["GroupName"], "ingress_rules": listed(False), "egress_rules": listed(True)}

    def arn(self, id: str, login: Login) -> str:
        return f"arn:{login.partition}:ec2:{login.region}:{login.account}:security-group/{id}"

    def create_fields(self, spec: SecurityGroupSpec) -> Data:
        return {"GroupName": spec.name, "Description": spec.description, "VpcId": spec.vpc_id}

    def changes(self, spec: SecurityGroupSpec, found: Found) -> Iterator[AwsFix]:
        # Egress comes first, so that a bad ingress rule cannot leave AWS's allow-all rule in place.
        for egress, given in ((True, spec.egress_rules), (False, spec.ingress_rules)):
            wanted = [_with_ids(permission, found) for permission in given]
            yield from rule_changes(found.id, found.data["Rules"], wanted, egress=egress)

    async def after_refusal(self, aws: Aws, at: Handle[Site], found: Found) -> None:
        """Groups that name each other would wait for ever, so revoke the rules that hold another one up.

        Only if that group is being deleted too and neither has an interface, so that no traffic changes.
        """
        blocking = []
        for rule in await rules_of(aws, found.id):
            peer = rule.get("ReferencedGroupInfo", {}).get("GroupId", found.id)
            if peer != found.id and await at.list(_DELETING, peer) and not await carries_traffic(aws, peer):
                blocking.append(rule)
        if blocking and not await carries_traffic(aws, found.id):
            await revoke(aws, found.id, blocking)

    async def _named(self, aws: Aws, name: str, vpc: str | None) -> list[Found]:
        groups = await self.matching(
            aws, {"group-name": in_any_case(name), **({"vpc-id": vpc} if vpc else {})}
        )
        return [each for each in groups if each.data["GroupName"].lower() == name.lower()]


def in_any_case(name: str) -> list[str]:
    """Filter values that match the name in any case, and few other names.

    Names are unique regardless of case, but a filter minds case. So some letters are given in both cases, and
    the others as a wildcard. A `*` in the name is a wildcard too.
    """
    letters = [index for index, character in enumerate(name) if character.isalpha()]
    spelled = letters[:: -(len(letters) // _LETTERS_SPELLED + 1)]
    choices = [
        (each.lower(), each.upper()) if index in spelled else "?" if each.isalpha() or each in "*[" else each
        for index, each in enumerate(name)
    ]
    return ["".join(each) for each in itertools.product(*choices)]


def _name_only(pair: GroupPair) -> str:
    """The name of the group, if nothing else identifies it."""
    return "" if pair.group_id or pair.group_ref else pair.group_name or ""


def _with_ids(permission: Permission, found: Found) -> Permission:
    def with_id(pair: GroupPair) -> GroupPair:
        if not (name := _name_only(pair)):
            return pair
        vpc = pair.vpc_id or found.data["VpcId"]
        if id := found.data.get("Peers", {}).get((vpc, name.lower())):
            return replace(pair, group_id=id)
        raise Failure("PeerMissing", f"a rule names the group {name!r}, which {vpc} lacks")

    return replace(permission, user_id_group_pairs=tuple(map(with_id, permission.user_id_group_pairs)))
