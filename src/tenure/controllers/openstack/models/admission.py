"""The rules for a cluster's spec that a schema cannot express."""

from __future__ import annotations

import json
from collections.abc import Iterator

from tenure import Problem, is_marker
from tenure.controllers.openstack.models.addresses import is_address, parse_range
from tenure.controllers.openstack.models.bastion import machine_of
from tenure.controllers.openstack.models.references import ONE_OF, Reference, SubnetReference, query
from tenure.controllers.openstack.models.spec import (
    ClusterSpec,
    GroupRule,
    ManagedLoadBalancer,
    ManagedSubnet,
)

NEEDS_EXTERNAL_NETWORK = "apiServer.enableFloatingIP must be false when enableExternalNetwork is"

_BALANCER = "spec.apiServer.managedLoadBalancer"
_MOST_TAGS = 49  # Neutron allows 50, and one is the marker.


def problems(spec: ClusterSpec) -> Iterator[Problem]:
    for path, reference in _references(spec):
        if reference and (reference.id is None) == (reference.filter is None):
            yield Problem(path, ONE_OF)
        elif reference and not query(reference):
            yield Problem(path, "has an empty filter, so it works only if there is just one", warning=True)
    yield from _network(spec)
    yield from _endpoint(spec)
    if spec.balancer:
        yield from _balancer(spec.balancer)
    if groups := spec.managed_security_groups:
        for nodes, rules in {
            "cluster": groups.cluster_nodes_security_group_rules,
            "controlPlane": groups.control_plane_nodes_security_group_rules,
            "worker": groups.worker_nodes_security_group_rules,
        }.items():
            for i, rule in enumerate(rules):
                yield from _rule(
                    f"spec.managedSecurityGroups.{nodes}NodesSecurityGroupRules[{i}]", rule, spec
                )
    if len(spec.tags) > _MOST_TAGS:
        yield Problem("spec.tags", f"may have at most {_MOST_TAGS} tags")
    for i, tag in enumerate(spec.tags):
        if not 0 < len(tag) <= 255 or is_marker(tag):
            yield Problem(
                f"spec.tags[{i}]", "must have 1 to 255 characters, and must not be one of Tenure's markers"
            )
    if spec.bastion and spec.wants_bastion:
        for problem in machine_of(spec.bastion)[1]:
            yield Problem(problem.field, f"{problem.message}; no bastion is made from it", warning=True)


def _references(spec: ClusterSpec) -> Iterator[tuple[str, Reference | SubnetReference | None]]:
    yield "spec.network", spec.network
    yield "spec.router", spec.router
    yield "spec.externalNetwork", spec.external_network
    yield "spec.primarySubnet", spec.primary_subnet
    yield from ((f"spec.subnets[{i}]", subnet) for i, subnet in enumerate(spec.subnets))
    for i, address in enumerate(spec.managed_router.external_ips if spec.managed_router else ()):
        yield f"spec.managedRouter.externalIPs[{i}].subnet", address.subnet
    if spec.balancer:
        yield f"{_BALANCER}.network", spec.balancer.network
        yield from ((f"{_BALANCER}.subnets[{i}]", subnet) for i, subnet in enumerate(spec.balancer.subnets))


def _network(spec: ClusterSpec) -> Iterator[Problem]:
    if spec.managed_subnets:
        yield from _subnet("spec.managedSubnets[0]", spec.managed_subnets[0])
        unused = {"network": spec.network, "subnets": spec.subnets}
        why = "has no effect beside managedSubnets"
    else:
        unused = {"managedNetwork": spec.managed_network, "managedRouter": spec.managed_router}  # type: ignore[dict-item]
        why = "has no effect without managedSubnets"
        if not (spec.network or spec.subnets):
            yield Problem("spec", "needs managedSubnets, or an existing network or subnets")
    yield from (Problem(f"spec.{name}", why, warning=True) for name, value in unused.items() if value)


def _subnet(path: str, subnet: ManagedSubnet) -> Iterator[Problem]:
    if "/" not in subnet.cidr or not parse_range(subnet.cidr):
        yield Problem(f"{path}.cidr", f"{json.dumps(subnet.cidr)} is not a range such as 10.6.0.0/24")
    for i, server in enumerate(subnet.dns_nameservers):
        yield from _address(f"{path}.dnsNameservers[{i}]", server)
    for i, pool in enumerate(subnet.allocation_pools):
        yield from _address(f"{path}.allocationPools[{i}].start", pool.start)
        yield from _address(f"{path}.allocationPools[{i}].end", pool.end)


def _endpoint(spec: ClusterSpec) -> Iterator[Problem]:
    for name, address in {"floatingIP": spec.api.floating_ip, "fixedIP": spec.api.fixed_ip}.items():
        if address:
            yield from _address(f"spec.apiServer.{name}", address)
    if spec.enable_external_network is False:
        if spec.api.enable_floating_ip is not False:
            yield Problem("spec", NEEDS_EXTERNAL_NETWORK)
        if spec.bastion and spec.bastion.floating_ip:
            yield Problem("spec.bastion.floatingIP", "cannot be set when enableExternalNetwork is false")


def _balancer(balancer: ManagedLoadBalancer) -> Iterator[Problem]:
    for i, port in enumerate(balancer.additional_ports):
        if not 0 < port < 65536:
            yield Problem(f"{_BALANCER}.additionalPorts[{i}]", "must be from 1 to 65535")
    for i, text in enumerate(balancer.allowed_cidrs):
        if not parse_range(text):
            message = f"{json.dumps(text)} is not an address or range, and is left out"
            yield Problem(f"{_BALANCER}.allowedCIDRs[{i}]", message, warning=True)
        elif ":" in text:
            message = f"{json.dumps(text)} is left out unless the load balancer's address is IPv6"
            yield Problem(f"{_BALANCER}.allowedCIDRs[{i}]", message, warning=True)


def _rule(path: str, rule: GroupRule, spec: ClusterSpec) -> Iterator[Problem]:
    if sum(map(bool, (rule.remote_group_id, rule.remote_ip_prefix, rule.remote_managed_groups))) > 1:
        yield Problem(path, "may have only one of remoteGroupID, remoteIPPrefix and remoteManagedGroups")
    if rule.remote_ip_prefix and not parse_range(rule.remote_ip_prefix):
        yield Problem(
            f"{path}.remoteIPPrefix", f"{json.dumps(rule.remote_ip_prefix)} is not an address or range"
        )
    if "bastion" in rule.remote_managed_groups and not spec.wants_bastion:
        yield Problem(f"{path}.remoteManagedGroups", "names the bastion, which is not enabled")
    if (rule.port_range_min or rule.port_range_max) and not rule.protocol:
        yield Problem(f"{path}.protocol", "is required with a port range")


def _address(path: str, text: str) -> Iterator[Problem]:
    if not is_address(text):
        yield Problem(path, f"{json.dumps(text)} is not an IP address")
