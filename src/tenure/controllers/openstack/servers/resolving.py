"""Turning the references of a server's spec into IDs."""

from __future__ import annotations

from collections.abc import Sequence

from tenure import Failure, Wait, find_condition
from tenure.controllers.capi.cluster import CLUSTER_NAME
from tenure.controllers.openstack.cloud import compute
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.cloud.site import PartSite
from tenure.controllers.openstack.models.image import Image
from tenure.controllers.openstack.models.machine import OpenStackServer, Resolved
from tenure.controllers.openstack.models.machine_spec import ByName, ImageFilter, ImageSource
from tenure.controllers.openstack.models.ports import Port, PortSettings, ResolvedIP, ResolvedPort
from tenure.controllers.openstack.models.references import Reference, query
from tenure.controllers.openstack.servers.requests import has_trunk
from tenure.controllers.openstack.steps.lookups import Lookups, the_one

Cloud = Lookups[PartSite]


async def resolve(server: OpenStackServer, cloud: Cloud) -> Resolved:
    spec = server.spec
    return Resolved(
        image_id=await image_id(cloud, spec.image),
        flavor_id=spec.flavor_id or (await flavor_named(cloud, spec.flavor))["id"],
        server_group_id=await _server_group(cloud, spec.server_group) if spec.server_group else "",
        ports=tuple([await _port(server, cloud, i) for i in range(len(spec.ports))]),
    )


async def image_id(cloud: Cloud, source: ImageSource) -> str:
    if source.id:
        return source.id
    if source.image_ref:
        return _id_of(await cloud.ctx.need(Image, source.image_ref.name, reason="InstanceNotReady"))
    wanted = source.filter or ImageFilter()
    found = await cloud.consult("look up the image", lambda c: compute.images(c, wanted.name, wanted.tags))
    words = ", ".join(filter(None, [wanted.name, *(f"tag {tag}" for tag in wanted.tags)]))
    return str(the_one(f"spec.image ({words})", "images", found)["id"])


def _id_of(image: Image) -> str:
    available = find_condition(image.status.conditions, "Available")
    if available and available.status == "True" and image.status.id:
        return image.status.id
    progress = find_condition(image.status.conditions, "Progressing")
    current = progress and progress.observed_generation == image.metadata.generation
    if progress and current and progress.reason in ("InvalidConfiguration", "UnrecoverableError"):
        raise Failure("DependencyFailed", f"{image.ref} has failed: {progress.message}")
    raise Wait("InstanceNotReady", f"waiting for {image.ref} to be available")


async def flavor_named(cloud: Cloud, name: str) -> Record:
    for flavor in await cloud.consult("look up the flavor", compute.flavors):
        if flavor["name"] == name:
            return flavor
    raise Failure("NotFound", f"there is no flavor named {name}")


async def _server_group(cloud: Cloud, group: ByName) -> str:
    if group.id or not group.filter:
        return group.id
    listed = await cloud.consult("look up the server group", compute.server_groups)
    found = [each for each in listed if each["name"] == group.filter.name]
    return str(the_one(f"spec.serverGroup ({group.filter.name})", "server groups", found)["id"])


async def network_id(cloud: Cloud, port: Port, field: str) -> str:
    if port.network:
        return port.network.id or (await cloud.resolve(f"{field}.network", "networks", port.network))["id"]
    for address in port.fixed_ips:
        found = (
            await cloud.list(f"spec.{field}", "subnets", **query(address.subnet)) if address.subnet else ()
        )
        if len(found) == 1:
            return str(found[0]["network_id"])
    raise Failure(
        "NotFound", f"spec.{field} has no network, and none of its fixedIPs matches exactly one subnet"
    )


async def _port(server: OpenStackServer, cloud: Cloud, index: int) -> ResolvedPort:
    spec, port, field = server.spec, server.spec.ports[index], f"ports[{index}]"
    network, addresses = await network_id(cloud, port, field), []
    for i, address in enumerate(port.fixed_ips):
        at = f"{field}.fixedIPs[{i}].subnet"
        subnet = address.subnet and await cloud.resolve(at, "subnets", address.subnet, network_id=network)
        addresses.append(ResolvedIP(subnet=subnet["id"] if subnet else "", ip_address=address.ip_address))
    trunk = has_trunk(spec, index)
    if trunk and not await cloud.consult("list Neutron's extensions", lambda c: c.has_extension("trunk")):
        raise Failure("NotFound", f"spec.{field} asks for a trunk, but Neutron lacks the extension `trunk`")
    cluster = server.metadata.labels.get(CLUSTER_NAME, "")
    settings: Record = {name: getattr(port, name) for name in PortSettings.__struct_fields__} | {
        "description": port.description or f"Created by cluster-api-provider-openstack cluster {cluster}",
        "tags": tuple(dict.fromkeys([*spec.tags, *port.tags])),
        "trunk": trunk or None,
        "enable_port_security": port.port_security,
    }
    groups = (port.security_groups or spec.security_groups) if port.is_secured else ()
    return ResolvedPort(
        name=port.name_on(server.name, index),
        network_id=network,
        fixed_ips=tuple(addresses),
        security_groups=await _groups(cloud, groups, field),
        **settings,
    )


async def _groups(cloud: Cloud, references: Sequence[Reference], field: str) -> tuple[str, ...]:
    ids = []
    for reference in references:
        if reference.id:
            ids.append(reference.id)
            continue
        filters = query(reference)
        search = cloud.list if "project_id" in filters else cloud.own
        if not (found := await search("a security group", "security_groups", **filters)):
            raise Failure("NotFound", f"no security group matches {filters}, which spec.{field} needs")
        ids += sorted(group["id"] for group in found)
    return tuple(dict.fromkeys(ids))
