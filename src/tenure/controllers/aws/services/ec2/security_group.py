"""SecurityGroup."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Annotated

from tenure import Column, Failure, Handle, Index, Named, Problem, replace, resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.drivers.changes import Change
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.models import linked
from tenure.controllers.aws.models.objects import AckResource, AckStatus, Link, Reference
from tenure.controllers.aws.models.shapes import Data, Shape
from tenure.controllers.aws.models.tags import Tag
from tenure.controllers.aws.services.ec2.driver import API_VERSION, Ec2Driver
from tenure.controllers.aws.services.ec2.grants import GroupPair, Permission, grants, permission_of
from tenure.controllers.aws.services.ec2.group_rules import carries_traffic, revoke, rule_changes, rules_of


class SecurityGroupSpec(Shape):
    name: str
    description: str
    vpc_id: str | None = None
    vpc_ref: Annotated[Reference | None, Link(linked.VPC, "vpc_id", required=True)] = None
    ingress_rules: tuple[Permission, ...] = ()
    egress_rules: tuple[Permission, ...] = ()
    """Without any, nothing may leave: AWS's rule that allows everything is revoked."""
    tags: tuple[Tag, ...] = ()


class RuleStatus(Shape):
    security_group_rule_id: str | None = None
    is_egress: bool | None = None
    ip_protocol: str | None = None
    from_port: int | None = None
    to_port: int | None = None
    cidr_ipv4: str | None = None
    cidr_ipv6: str | None = None
    prefix_list_id: str | None = None
    description: str | None = None
    tags: tuple[Tag, ...] = ()


class SecurityGroupStatus(AckStatus):
    id: str | None = None
    rules: tuple[RuleStatus, ...] = ()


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


_DELETING = Index(SecurityGroup, lambda group: [group.id] if group.deleting and group.id else [])


class SecurityGroups(Ec2Driver[SecurityGroupSpec]):
    model = SecurityGroup
    stateful = False
    describe = "DescribeSecurityGroups", "SecurityGroups"
    deletes = "DeleteSecurityGroup"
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

    async def read_named(self, aws: Aws, spec: SecurityGroupSpec, found: Found) -> Data:
        rules = (*spec.egress_rules, *spec.ingress_rules)
        pairs = [pair for rule in rules for pair in rule.user_id_group_pairs if _name_only(pair)]
        if any(pair.vpc_ref for pair in pairs):
            peers = await self.matching(aws, {})
        else:
            places = dict.fromkeys((_name_only(pair), pair.vpc_id or found.data["VpcId"]) for pair in pairs)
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

    async def make(self, aws: Aws, spec: SecurityGroupSpec, tags: Mapping[str, str], token: str) -> str:
        reply = await aws(
            "CreateSecurityGroup",
            GroupName=spec.name,
            Description=spec.description,
            VpcId=spec.vpc_id,
            TagSpecifications=self.tagging(tags),
        )
        return str(reply["GroupId"])

    def changes(self, spec: SecurityGroupSpec, found: Found) -> Iterator[Change]:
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

    async def _named(self, aws: Aws, name: str, vpc: str) -> list[Found]:
        # Names are unique regardless of case, but a filter minds case, and takes * and ? as wildcards.
        for wanted in ({"group-name": name, "vpc-id": vpc}, {"vpc-id": vpc}):
            groups = await self.matching(aws, wanted)
            if found := [each for each in groups if each.data["GroupName"].lower() == name.lower()]:
                return found
        return []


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
