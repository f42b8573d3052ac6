"""The steps for the networks, the router and the security groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tenure import Failure, note_of, replace, to_json
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.drivers import rules
from tenure.controllers.openstack.drivers.groups import SecurityGroups, rule_changes
from tenure.controllers.openstack.drivers.marked import Want
from tenure.controllers.openstack.drivers.network import Networks, Routers, Subnets
from tenure.controllers.openstack.models.addresses import parse_range
from tenure.controllers.openstack.models.references import Reference, SubnetReference, query
from tenure.controllers.openstack.models.spec import ManagedNetwork, ManagedSubnet, Role
from tenure.controllers.openstack.models.status import (
    Named,
    NetworkStatus,
    RouterStatus,
    SubnetStatus,
    Tagged,
)
from tenure.controllers.openstack.steps.build import Build, shown

# Groups are deleted in reverse order, so a bastion's group that is still in use blocks no other.
GROUP_FIELDS: dict[Role, str] = {
    "bastion": "bastion_security_group",
    "worker": "worker_security_group",
    "controlplane": "control_plane_security_group",
}
EXTERNAL_NETWORK = "tenure.dev/external-network"
"""The annotation with which a person chooses among several external networks."""
_CHOSEN_NETWORK = "tenure.dev/chosen-external-network"
"""A note: the ID of the one in use, for a restore that loses the status."""
_EXTERNAL = {"router:external": "true"}


async def external_network(build: Build) -> Tagged | None:
    reference = build.spec.external_network
    if build.spec.enable_external_network is False:
        return None
    if reference and query(reference):
        also = {} if reference.id else _EXTERNAL
        return shown(Tagged, await build.resolve("externalNetwork", "networks", reference, **also))
    found = await build.list("the external networks", "networks", **_EXTERNAL)
    # Keep the earlier choice, so that a second external network does not break a running cluster.
    in_status = build.status.external_network
    noted = build.annotations.get(EXTERNAL_NETWORK) or note_of(build.cluster, _CHOSEN_NETWORK)
    chosen = in_status.id if in_status else noted
    found = [network for network in found if network["id"] == chosen] or found
    if len(found) > 1:
        ids = ", ".join(sorted(network["id"] for network in found))
        raise Failure(
            "Ambiguous",
            f"the cloud has several external networks ({ids}); "
            f"choose one with the annotation {EXTERNAL_NETWORK}=ID",
        )
    if reference and not found:
        raise Failure("NotFound", "spec.externalNetwork is set, but the cloud has no external network")
    if found:
        build.ctx.amend(notes={_CHOSEN_NETWORK: found[0]["id"]})
    return shown(Tagged, found[0]) if found else None


async def existing_network(
    build: Build, prefix: str, network: Reference | None, subnets: Sequence[SubnetReference]
) -> NetworkStatus:
    """A network that is only read, from the fields `network` and `subnets` below a prefix."""
    record = await build.resolve(f"{prefix}network", "networks", network) if network else None
    within = {"network_id": record["id"]} if record else {}
    found: list[Record] = []
    for i, subnet in enumerate(subnets):
        found.append(await build.resolve(f"{prefix}subnets[{i}]", "subnets", subnet, **within))
        within = {"network_id": found[0]["network_id"]}
    record = record or await build.resolve(
        f"{prefix}subnets[0]", "networks", Reference(id=within["network_id"])
    )
    if not subnets:
        found = await build.list(f"the subnets of spec.{prefix}network", "subnets", **within)
        found.sort(key=lambda subnet: (subnet["ip_version"], subnet.get("created_at") or "", subnet["id"]))
    if not found:
        raise Failure("NotFound", f"spec.{prefix}network is {record['id']}, which has no subnet")
    return _network_status(record, found)


async def existing_subnet(build: Build, field: str, reference: SubnetReference, network: str) -> SubnetStatus:
    subnet = await build.resolve(field, "subnets", reference, network_id=network)
    return shown(SubnetStatus, subnet, cidr=subnet["cidr"])


async def existing_router(build: Build, reference: Reference) -> str:
    return _note_router(build, await build.resolve("router", "routers", reference))


async def managed_network(build: Build, subnet: ManagedSubnet) -> NetworkStatus:
    spec = build.spec
    settings = spec.managed_network or ManagedNetwork()
    fields: Record = {"admin_state_up": True} | ({"mtu": settings.mtu} if settings.mtu else {})
    if settings.enable_port_security is False:
        fields["port_security_enabled"] = False
    with build.ctx.step("Network"):
        network = await build.ensure("network", Networks, Want(tags=spec.tags, fields=fields))
    if not build.status.network or build.status.network.id != network["id"]:
        build.note(network=_network_status(network, []))

    with build.ctx.step("RouterForSubnet" if spec.router else "Router"):
        router = await (existing_router(build, spec.router) if spec.router else _managed_router(build))

    cidr = parse_range(subnet.cidr)
    assert cidr, "admission has checked it"
    fields = {"network_id": network["id"], "cidr": str(cidr), "ip_version": cidr.version}
    fields["dns_nameservers"] = list(dict.fromkeys(subnet.dns_nameservers))
    if subnet.allocation_pools:
        fields["allocation_pools"] = to_json(subnet.allocation_pools)
    site = replace(build.site, router=router)
    with build.ctx.step("Subnet"):
        made = await build.ensure("subnet", Subnets, Want(tags=spec.tags, fields=fields), site)
    build.note(network=(status := _network_status(network, [made])))
    return status


async def _managed_router(build: Build) -> str:
    spec, external = build.spec, build.status.external_network
    if external is None:
        if build.ctx.origin("router"):
            raise Failure("NotFound", "the router's external network is no longer listed")
        return ""
    gateway: dict[str, Any] = {"network_id": external.id}
    for i, address in enumerate(spec.managed_router.external_ips if spec.managed_router else ()):
        field = f"managedRouter.externalIPs[{i}].subnet"
        subnet = await build.resolve(field, "subnets", address.subnet, network_id=external.id)
        chosen = {"ip_address": address.fixed_ip} if address.fixed_ip else {}
        gateway.setdefault("external_fixed_ips", []).append({"subnet_id": subnet["id"], **chosen})
    want = Want(tags=spec.tags, fields={"external_gateway_info": gateway})
    return _note_router(build, await build.ensure("router", Routers, want))


async def security_groups(build: Build, subnets: Sequence[str]) -> None:
    spec = build.spec
    groups: dict[Role, Record] = {}
    for role, field in GROUP_FIELDS.items():
        if spec.managed_security_groups and (role != "bastion" or spec.wants_bastion):
            site = build.site.of_group(role)
            groups[role] = await build.ensure(f"{role}-group", SecurityGroups, Want(tags=spec.tags), site)
        build.note(**{field: shown(Named, groups[role]) if role in groups else None})
    ids = {role: group["id"] for role, group in groups.items()}
    for role, group in groups.items():
        step = rule_changes(group, rules.wanted(spec, role, ids, subnets))
        if step.differences:
            await build.adjust(f"set the rules of {group['name']}", step.send, step.differences)


def _note_router(build: Build, router: Record) -> str:
    addresses = (router["external_gateway_info"] or {}).get("external_fixed_ips", ())
    ips = tuple(sorted({address["ip_address"] for address in addresses}))
    build.note(router=shown(RouterStatus, router, ips=ips))
    return str(router["id"])


def _network_status(network: Record, subnets: Sequence[Record]) -> NetworkStatus:
    listed = tuple(shown(SubnetStatus, subnet, cidr=subnet["cidr"]) for subnet in subnets)
    return shown(NetworkStatus, network, subnets=listed)
