"""The rules that each security group should have, and how they differ from those it has. Pure functions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.models.addresses import is_address, parse_range, ranges
from tenure.controllers.openstack.models.spec import (
    DEFAULT_API_PORT,
    ClusterSpec,
    GroupRule,
    ManagedSecurityGroups,
    Role,
)

# Neutron treats a protocol's name and its number as the same rule.
_PROTOCOLS = {
    "1": "icmp",
    "2": "igmp",
    "4": "ipip",
    "6": "tcp",
    "8": "egp",
    "17": "udp",
    "33": "dccp",
    "41": "ipv6-encap",
    "43": "ipv6-route",
    "44": "ipv6-frag",
    "46": "rsvp",
    "47": "gre",
    "50": "esp",
    "51": "ah",
    "58": "ipv6-icmp",
    "59": "ipv6-nonxt",
    "60": "ipv6-opts",
    "89": "ospf",
    "112": "vrrp",
    "113": "pgm",
    "132": "sctp",
    "136": "udplite",
    "icmpv6": "ipv6-icmp",
}
_NODE_PORTS = (30000, 32767)


class Rule(NamedTuple):
    """A normalised rule, so that rules which Neutron treats as the same are equal."""

    direction: str
    ethertype: str
    protocol: str | None
    port_range_min: int | None
    port_range_max: int | None
    remote_ip_prefix: str | None
    remote_group_id: str | None
    remote_address_group_id: str | None = None


def rule(
    protocol: str | None = None,
    ports: tuple[int | None, int | None] = (None, None),
    *,
    direction: str = "ingress",
    ethertype: str | None = None,
    prefix: str | None = None,
    group: str | None = None,
) -> Rule:
    remote = parse_range(prefix) if prefix else None
    ethertype = ethertype or f"IPv{remote.version if remote else 4}"
    name = (protocol or "").lower()
    name = str(int(name)) if name.isascii() and name.isdigit() else name
    name = _PROTOCOLS.get(name, name)
    if (name, ethertype) == ("icmp", "IPv6"):
        name = "ipv6-icmp"
    if "icmp" not in name and ports in ((1, 65535), (0, 0)):
        ports = (None, None)
    anywhere = remote is None or remote.prefixlen == 0
    return Rule(direction, ethertype, name or None, *ports, None if anywhere else str(remote), group or None)


def wanted(spec: ClusterSpec, role: Role, ids: Mapping[Role, str], subnets: Sequence[str]) -> dict[Rule, str]:
    """The rules of one group, each with its description. `subnets` are the cluster's ranges."""
    found: dict[Rule, str] = {}
    groups = spec.managed_security_groups or ManagedSecurityGroups()
    for one, description in _standard(spec, role, ids, subnets, groups.allow_all_in_cluster_traffic):
        found.setdefault(one, description)
    own = {
        "controlplane": groups.control_plane_nodes_security_group_rules,
        "worker": groups.worker_nodes_security_group_rules,
    }
    for written in (*groups.cluster_nodes_security_group_rules, *own[role]) if role in own else ():
        for one in _expand(written, ids):
            found.setdefault(one, written.description)
    return found


def _standard(
    spec: ClusterSpec, role: Role, ids: Mapping[Role, str], subnets: Sequence[str], allow_all: bool
) -> Iterator[tuple[Rule, str]]:
    for ethertype in ("IPv4", "IPv6"):
        yield rule(direction="egress", ethertype=ethertype), "Full open"
    # IPv4 always, so that the rules of a cluster that upstream built are all kept.
    for version in (4, 6) if ranges(subnets, 6) else (4,):
        for one, description in _ingress(spec, role, ids, ranges(subnets, version), allow_all):
            yield one._replace(ethertype=f"IPv{version}"), description


def _ingress(
    spec: ClusterSpec, role: Role, ids: Mapping[Role, str], subnets: Sequence[str], allow_all: bool
) -> Iterator[tuple[Rule, str]]:
    nodes = ids["controlplane"], ids["worker"]
    if "bastion" in ids:
        yield rule("tcp", (22, 22), group=None if role == "bastion" else ids["bastion"]), "SSH"
    if role == "bastion":
        return
    for group in nodes:
        if allow_all:
            yield rule(group=group), "In-cluster Ingress"
        else:
            yield rule("tcp", (10250, 10250), group=group), "Kubelet API"
    if role == "worker":
        for protocol in ("tcp", "udp"):
            sources = [rule(protocol, _NODE_PORTS, prefix=cidr) for cidr in subnets]
            sources += [rule(protocol, _NODE_PORTS, group=group) for group in nodes]
            yield from ((source, "Node Port Services") for source in sources)
        return
    yield rule("tcp", (DEFAULT_API_PORT, DEFAULT_API_PORT)), "Kubernetes API"
    # A port that only comes with a DNS name is that of someone else's load balancer, not of the nodes.
    if spec.balancer or spec.api.port == spec.api_port or is_address(spec.endpoint.host):
        yield rule("tcp", (spec.api_port, spec.api_port)), "Kubernetes API"
    for port in spec.balancer.additional_ports if spec.balancer else ():
        yield rule("tcp", (port, port)), "Additional port"
    if not allow_all:
        yield rule("tcp", (2379, 2380), group=ids["controlplane"]), "Etcd"


def _expand(written: GroupRule, ids: Mapping[Role, str]) -> Iterator[Rule]:
    for group in [ids[role] for role in written.remote_managed_groups] or [written.remote_group_id]:
        yield rule(
            written.protocol,
            (written.port_range_min, written.port_range_max),
            direction=written.direction,
            ethertype=written.ether_type,
            prefix=written.remote_ip_prefix,
            group=group,
        )


def compare(rules: Iterable[Rule], records: Sequence[Record]) -> tuple[list[Rule], list[str]]:
    """The rules to create, and the IDs of those to delete."""
    missing, surplus = list(rules), []
    for record in records:
        found = rule_of(record)
        if found in missing:
            missing.remove(found)
        else:
            surplus.append(record["id"])
    return missing, surplus


def rule_of(record: Record) -> Rule:
    return rule(
        record["protocol"],
        (record["port_range_min"], record["port_range_max"]),
        direction=record["direction"],
        ethertype=record["ethertype"],
        prefix=record["remote_ip_prefix"],
        group=record["remote_group_id"],
    )._replace(remote_address_group_id=record.get("remote_address_group_id"))


def spelt(one: Rule) -> str:
    """Such as `ingress IPv4 tcp 80-81 from 10.0.0.0/8`."""
    ports = "-".join(
        str(port) for port in dict.fromkeys([one.port_range_min, one.port_range_max]) if port is not None
    )
    peer = one.remote_ip_prefix or one.remote_group_id or one.remote_address_group_id or "anywhere"
    words = (
        one.direction,
        one.ethertype,
        one.protocol,
        ports,
        "from" if one.direction == "ingress" else "to",
        peer,
    )
    return " ".join(filter(None, words))


def body(one: Rule, description: str, group: str) -> Record:
    fields = {name: value for name, value in one._asdict().items() if value is not None}
    return fields | {"description": description, "security_group_id": group}
