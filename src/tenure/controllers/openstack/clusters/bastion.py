"""The cluster's last step: the bastion's OpenStackServer and its floating IP."""

from __future__ import annotations

import functools
import hashlib
import json
from datetime import UTC, datetime

from tenure import Context, Failure, Meta, Policy, note_of, replace, to_json
from tenure.controllers.capi.cluster import CLUSTER_NAME
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.drivers.floating_ips import FloatingIPs
from tenure.controllers.openstack.drivers.marked import Want
from tenure.controllers.openstack.machines import children
from tenure.controllers.openstack.machines.ingress import ports_on_network
from tenure.controllers.openstack.machines.server_spec import server_spec
from tenure.controllers.openstack.models.bastion import machine_of
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.machine import OpenStackServer
from tenure.controllers.openstack.models.machine_spec import MachineSpec
from tenure.controllers.openstack.models.spec import Bastion
from tenure.controllers.openstack.steps.build import Build
from tenure.controllers.openstack.steps.floating import BASTION_IP
from tenure.controllers.openstack.steps.owner import cluster_name, passed_on

MADE_FROM = "tenure.dev/bastion-spec"
"""A note: a digest of what the user asked for. Only a change to that replaces the bastion's server."""
ALLOCATED = "tenure.dev/bastion-floating-ip"
"""A note: the address that was allocated for the bastion, so that naming it keeps it."""


def server_name(cluster: OpenStackCluster) -> str:
    return f"{cluster_name(cluster)}-bastion"


def policy_of_address(cluster: OpenStackCluster) -> Policy:
    named = cluster.spec.bastion and cluster.spec.bastion.floating_ip
    return "retain" if named and note_of(cluster, ALLOCATED) in (None, named) else "delete"


async def remove_bastion(build: Build) -> None:
    for server in await build.ctx.children(OpenStackServer):
        await build.ctx.discard(server)
    build.note(bastion=None)


async def show_teardown(cluster: OpenStackCluster, ctx: Context) -> None:
    """Teardown deletes the bastion first, and the cluster's status may outlast it for long."""
    going = {**(cluster.status.bastion or {}), "state": "DELETING"}
    ctx.publish(replace(cluster.status, bastion=going if await ctx.children(OpenStackServer) else None))


async def addresses_to_admit(build: Build, network: str) -> list[str]:
    """The bastion's addresses, for the load balancer's allow-list.

    The status lacks them after a move or a restore, until the cluster's last step has run. Meanwhile the
    addresses that the load balancer admits already, and that a port of the bastion's name has, stay.
    """
    keys = ("ip", "floatingIP") if build.status.external_network else ("ip",)
    shown = [str((build.status.bastion or {}).get(key, "")) for key in keys]
    if all(shown) or not build.spec.wants_bastion:
        return shown
    listener = f"{build.site.balancer_name}-{build.spec.api_port}"
    listeners = await build.own("the API's listener", "listeners", name=listener)
    admitted = {cidr.partition("/")[0] for each in listeners for cidr in each.get("allowed_cidrs") or ()}
    held = []
    for port in await build.own("the bastion's ports", "ports", network_id=network) if admitted else ():
        if port["name"].startswith(f"{server_name(build.cluster)}-"):
            floating = await build.list("the bastion's floating IP", "floatingips", port_id=port["id"])
            held += [ip["ip_address"] for ip in port["fixed_ips"]]
            held += [ip["floating_ip_address"] for ip in floating]
    return [*shown, *(address for address in held if address in admitted)]


async def ensure_bastion(build: Build, cluster: OpenStackCluster, bastion: Bastion) -> None:
    cluster, ctx = replace(cluster, status=build.status), build.ctx
    before = cluster.status.bastion or {}
    server = await _server(build, cluster, bastion)
    shown: Record = {
        "id": server.status.instance_id,
        "name": server.name,
        "state": server.status.instance_state,
    }
    shown |= {"sshKeyName": server.spec.ssh_key_name}
    kept = {key: before.get(key) for key in ("ip", "floatingIP") if before.get("id") == shown["id"]}
    if shown["id"]:
        _show(build, shown | kept)
    children.wait_until_active(server)
    port = (await ports_on_network(build, server, cluster))[0]
    _show(build, shown := shown | kept | {"ip": port["fixed_ips"][0]["ip_address"]})
    if cluster.spec.enable_external_network is not False and cluster.status.external_network:
        _show(build, shown | {"floatingIP": await _floating_ip(build, bastion, port)})
    if cluster.spec.balancer and cluster.spec.balancer.allowed_cidrs and build.status.bastion != before:
        ctx.wake_at(datetime.now(UTC))  # The load balancer has yet to admit these addresses.


def _show(build: Build, fields: Record) -> None:
    build.note(bastion={key: value for key, value in fields.items() if value})


async def _server(build: Build, cluster: OpenStackCluster, bastion: Bastion) -> OpenStackServer:
    machine, problems = machine_of(bastion)
    if machine is None:
        raise Failure("InvalidSpec", "; ".join(map(str, problems)), permanent=True)
    machine = replace(machine, identity_ref=None)
    digest = _digest(machine, bastion.availability_zone)
    existing = next(iter(await build.ctx.children(OpenStackServer)), None)
    made_from = note_of(cluster, MADE_FROM) or (existing and note_of(existing, MADE_FROM))
    if existing and made_from not in (None, digest):
        await build.ctx.discard(existing)
        existing = None
    if existing:
        spec = replace(existing.spec, identity_ref=cluster.spec.identity_ref)
    else:
        spec = server_spec(machine, cluster, cluster.status.bastion_security_group, bastion.availability_zone)
        build.note(bastion=None)
    labels = passed_on(cluster) | {CLUSTER_NAME: cluster_name(cluster)}
    metadata = Meta(name=server_name(cluster), labels=labels)
    build.ctx.amend(notes={MADE_FROM: digest})
    return await children.ensure(build.ctx, metadata, spec)


def _digest(machine: MachineSpec, zone: str) -> str:
    return hashlib.sha256(json.dumps([to_json(machine), zone], sort_keys=True).encode()).hexdigest()[:16]


async def _floating_ip(build: Build, bastion: Bastion, port: Record) -> str:
    """An address that the spec names is only borrowed. Its slot, if it has one, is let go by the policy."""
    ctx, named = build.ctx, bastion.floating_ip
    attached = await build.list("the bastion's floating IP", "floatingips", port_id=port["id"])
    if named:
        found = await build.list(f"floating IP {named}", "floatingips", floating_ip_address=named)
        if not found and ctx.origin(BASTION_IP) and note_of(build.cluster, ALLOCATED) != named:
            raise Failure("NotFound", f"floating IP {named} is not allocated to this project")
        ip = found[0] if found else await _allocate(build, floating_ip_address=named)
    elif attached and ctx.recorded(BASTION_IP, FloatingIPs) is None:
        ip = attached[0]
    else:
        ip = await _allocate(build)
    if not ip["port_id"]:
        for other in attached:  # A port takes only one.
            detach = functools.partial(Cloud.attach, ip=other, port=None)
            await build.adjust(f"detach {other['floating_ip_address']}", detach)
    await build.attach(ip, port["id"])
    return str(ip["floating_ip_address"])


async def _allocate(build: Build, **fields: str) -> Record:
    assert build.status.external_network
    want = Want(
        tags=build.spec.tags, fields={"floating_network_id": build.status.external_network.id, **fields}
    )
    ip = await build.ensure(BASTION_IP, FloatingIPs, want, adopt=None)
    build.ctx.amend(notes={ALLOCATED: str(ip["floating_ip_address"])})
    return ip
