"""Taking over a server that upstream's controller built. In doubt about a resource, it is not taken."""

from __future__ import annotations

import re
from collections.abc import Sequence

from tenure import Context, Failure, Inherited, replace
from tenure.controllers.capi.cluster import CLUSTER_NAME
from tenure.controllers.openstack.cloud import compute
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.cloud.site import part_site_for
from tenure.controllers.openstack.drivers import volumes
from tenure.controllers.openstack.drivers.marks import marker_of
from tenure.controllers.openstack.drivers.ports import Ports, Trunks
from tenure.controllers.openstack.drivers.servers import Servers, takes_marker
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.machine import OpenStackMachine, OpenStackServer
from tenure.controllers.openstack.servers import requests
from tenure.controllers.openstack.servers.resolving import Cloud, network_id
from tenure.controllers.openstack.steps.lookups import Lookups
from tenure.controllers.openstack.steps.owner import owner_named


def cloud_of(server: OpenStackServer, ctx: Context) -> Cloud:
    cluster = server.metadata.labels.get(CLUSTER_NAME, "")
    return Lookups(ctx, Ports, part_site_for(server.spec.identity_ref, server.namespace, cluster))


async def known_id(server: OpenStackServer, ctx: Context) -> str:
    """The ID of the server that this object has had, as anything but the ledger records it."""
    if server.status.instance_id:
        return server.status.instance_id
    name = owner_named(server, OpenStackMachine)
    machine = await ctx.get(OpenStackMachine, name) if name else None
    return machine.server_id if machine else ""


async def inherit(server: OpenStackServer, ctx: Context) -> list[Inherited]:
    """The resources, in the order in which a reconcile asks for them. Without an ID, the marker decides."""
    cloud, id = cloud_of(server, ctx), await known_id(server, ctx) or await _bastion_id(server, ctx)
    networks = [await _network(server, cloud, i) for i in range(len(server.spec.ports))]
    candidates = [await _ports(server, cloud, i, network) for i, network in enumerate(networks)]
    if id:
        record = await cloud.consult("look up the server", lambda c: compute.server(c, id))
    else:
        record = await _by_name(server, cloud, [port for each in candidates for port in each])
        id = record["id"] if record else ""
    if not (record or any(candidates)):
        await _confirm_project(cloud, id, networks)
    found = []
    for i, port in enumerate(server.spec.ports):
        site = replace(cloud.site, name=port.name_on(server.name, i))
        ours = _recorded_port(server, i) or _choose_port(site.name, candidates[i], id, networks[i])
        found.append(Inherited(requests.PORT.format(i), Ports, site, ours))
        if requests.has_trunk(server.spec, i):
            trunks = await cloud.own("a trunk", "trunks", port_id=ours) if ours else ()
            found.append(Inherited(requests.TRUNK.format(i), Trunks, site, _only(site.name, trunks)))
    for disk in requests.disks_of(server):
        site = replace(cloud.site, name=disk.name)
        found.append(Inherited(disk.slot, volumes.Volumes, site, await _volume(cloud, disk, record)))
    if id:
        site = replace(cloud.site, name=server.name, by_id=record is None or not takes_marker(record))
        found.append(Inherited(requests.SERVER, Servers, site, id))
    return found


async def _bastion_id(server: OpenStackServer, ctx: Context) -> str:
    name = owner_named(server, OpenStackCluster)
    cluster = await ctx.get(OpenStackCluster, name) if name else None
    return str((cluster.status.bastion or {}).get("id", "")) if cluster else ""


async def _network(server: OpenStackServer, cloud: Cloud, index: int) -> str:
    """Empty if it can no longer be found."""
    if (resolved := server.status.resolved) and index < len(resolved.ports):
        return resolved.ports[index].network_id
    try:
        return await network_id(cloud, server.spec.ports[index], f"ports[{index}]")
    except Failure as error:
        if error.reason in ("NotFound", "Ambiguous"):
            return ""
        raise


def _recorded_port(server: OpenStackServer, index: int) -> str | None:
    ports = server.status.resources.ports if server.status.resources else ()
    return ports[index].id if index < len(ports) else None


async def _ports(server: OpenStackServer, cloud: Cloud, index: int, network: str) -> Sequence[Record]:
    if id := _recorded_port(server, index):
        return await cloud.own("a port", "ports", id=id)
    name = server.spec.ports[index].name_on(server.name, index)
    found = await cloud.own("a port", "ports", name=name)
    return [port for port in found if port["name"] == name and network in ("", port["network_id"])]


def _choose_port(name: str, candidates: Sequence[Record], server: str, network: str) -> str | None:
    attached = [port for port in candidates if server and port["device_id"] == server]
    free = [port for port in candidates if network and not (port["device_id"] or marker_of(port))]
    return _only(name, attached or free)


async def _by_name(server: OpenStackServer, cloud: Cloud, ports: Sequence[Record]) -> Record | None:
    # Nova takes the name for a pattern, in whatever dialect its database has.
    pattern = re.sub(r"[^a-z0-9-]", ".", server.name)
    listed = await cloud.consult("look up the server", lambda c: compute.servers(c, name=f"^{pattern}$"))
    named = [each for each in listed if each["name"] == server.name]
    ours = [each for each in named if any(port["device_id"] == each["id"] for port in ports)]
    # A server that has not got far has no ports yet. It can be ours only if ours are there, and free.
    if not ours and ports and not any(port["device_id"] for port in ports):
        for each in named:
            portless = not await cloud.list("the server's ports", "ports", device_id=each["id"])
            if portless and each["status"] == "BUILD":
                raise Failure(
                    "Ambiguous", f"server {each['id']} has our name, but has no ports yet to prove it"
                )
            ours += [each] if portless and each["status"] == "ERROR" else []
    return ours[0] if _only(server.name, ours) else None


async def _confirm_project(cloud: Cloud, id: str, networks: Sequence[str]) -> None:
    """With another project's credentials everything would seem to have gone."""
    if not id:
        return
    for network in filter(None, networks):
        if await cloud.list("the server's network", "networks", id=network):
            return
    raise Failure(
        "NotFound",
        f"neither server {id} nor its ports or networks can be seen; check that the credentials are for its "
        "project, or if all that has gone, annotate this object with tenure.dev/deletion-policy=retain",
    )


async def _volume(cloud: Cloud, disk: requests.Disk, server: Record | None) -> str | None:
    listed = await cloud.consult("look up a volume", lambda c: compute.volumes(c, name=disk.name))
    named = [each for each in listed if each["description"] == disk.description]
    if server and server["status"] not in ("ERROR", "SOFT_DELETED"):
        held = {each["id"] for each in server["os-extended-volumes:volumes_attached"]}
        if held or server["status"] != "BUILD":
            return _only(disk.name, [each for each in named if each["id"] in held])
    attached = [each for each in named if server and server["id"] in volumes.attached_to(each)]
    free = [each for each in named if not (volumes.attached_to(each) or volumes.present(each).marker)]
    return _only(disk.name, attached or free)


def _only(name: str, found: Sequence[Record]) -> str | None:
    if len(found) > 1:
        ids = ", ".join(sorted(each["id"] for each in found))
        raise Failure("Ambiguous", f"{ids} could all be {name}; rename or delete those that are not")
    return str(found[0]["id"]) if found else None
