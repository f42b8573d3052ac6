"""Security group rules, taken apart into single grants so that they can be compared. Pure functions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from tenure import replace
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.ec2.cidrs import canonical
from tenure.controllers.aws.services.ec2.generated import (
    GroupPair,
    IpRange,
    Ipv6Range,
    Permission,
    PrefixList,
)

_PROTOCOLS = {"1": "icmp", "6": "tcp", "17": "udp", "58": "icmpv6", "all": "-1"}


Peer = IpRange | Ipv6Range | PrefixList | GroupPair
PeerField = Literal["ip_ranges", "ipv6_ranges", "prefix_list_ids", "user_id_group_pairs"]


class Grant(NamedTuple):
    """What makes two rules the same to AWS."""

    protocol: str
    from_port: int | None
    to_port: int | None
    field: PeerField
    peer: str

    def permission(self, *peers: Peer) -> Permission:
        bare = Permission(ip_protocol=self.protocol, from_port=self.from_port, to_port=self.to_port)
        return replace(bare, **{self.field: peers})


def grants(permissions: Iterable[Permission], own_id: str) -> dict[Grant, Peer]:
    """Each grant, with its peer as AWS takes it. A pair whose reference has no ID yet is left out."""
    return {
        Grant(*_traffic(permission), field, name): peer
        for permission in permissions
        for field, name, peer in _peers(permission, own_id)
    }


def permission_of(rule: Data) -> Permission:
    """One item of DescribeSecurityGroupRules."""
    note, group = rule.get("Description") or None, rule.get("ReferencedGroupInfo", {})
    v4, v6, listed = rule.get("CidrIpv4"), rule.get("CidrIpv6"), rule.get("PrefixListId")
    other_owner = group.get("UserId") if group.get("UserId") != rule.get("GroupOwnerId") else None
    pair = GroupPair(group_id=group.get("GroupId"), user_id=other_owner, description=note)
    return Permission(
        ip_protocol=rule["IpProtocol"],
        from_port=rule.get("FromPort"),
        to_port=rule.get("ToPort"),
        ip_ranges=(IpRange(cidr_ip=v4, description=note),) if v4 else (),
        ipv6_ranges=(Ipv6Range(cidr_ipv6=v6, description=note),) if v6 else (),
        prefix_list_ids=(PrefixList(prefix_list_id=listed, description=note),) if listed else (),
        user_id_group_pairs=(pair,) if pair.group_id else (),
    )


def _traffic(permission: Permission) -> tuple[str, int | None, int | None]:
    given = (permission.ip_protocol or "").lower()
    protocol, first, last = _PROTOCOLS.get(given, given), permission.from_port, permission.to_port
    if protocol in ("tcp", "udp"):
        return protocol, first, last
    if protocol in ("icmp", "icmpv6"):
        return protocol, -1 if first is None else first, -1 if last is None else last
    return protocol, None, None


def _peers(permission: Permission, own_id: str) -> Iterator[tuple[PeerField, str, Peer]]:
    for v4 in permission.ip_ranges:
        block = canonical(v4.cidr_ip or "")
        yield "ip_ranges", block, replace(v4, cidr_ip=block)
    for v6 in permission.ipv6_ranges:
        block = canonical(v6.cidr_ipv6 or "")
        yield "ipv6_ranges", block, replace(v6, cidr_ipv6=block)
    for listed in permission.prefix_list_ids:
        yield "prefix_list_ids", listed.prefix_list_id or "", listed
    for pair in permission.user_id_group_pairs:
        if not pair.group_ref:
            id = pair.group_id or own_id
            yield "user_id_group_pairs", id, replace(pair, group_id=id, group_name=None)
