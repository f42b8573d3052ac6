"""A server's ports and trunks."""

from __future__ import annotations

from tenure import Handle, Wait
from tenure.controllers.openstack.cloud import compute
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.cloud.site import PartSite
from tenure.controllers.openstack.drivers.marked import Want
from tenure.controllers.openstack.drivers.parts import NeutronParts


class Ports(NeutronParts):
    name = "openstack-port"
    stateful = False
    collection = "ports"

    async def body(self, cloud: Cloud, at: Handle[PartSite], want: Want) -> Record:
        body = await super().body(cloud, at, want)
        if "trusted" in body and not await cloud.has_extension("port-trusted-vif"):
            body["binding:profile"] = {**body.get("binding:profile", {}), "trusted": body.pop("trusted")}
        return body

    async def delete(self, at: Handle[PartSite], found: Record) -> None:
        cloud = await connect(at)
        await _wait_until_free(cloud, found, at.owner.name)
        if trunk := found.get("trunk_details"):
            raise Wait(
                "InUse", f"port {found['id']} is the parent of trunk {trunk['trunk_id']}, which is not ours"
            )
        if found["device_id"]:
            # Its server has gone or is soft-deleted. Neutron lets no member delete a port that names one.
            await cloud.update_unchanged(self.collection, found, device_id="", device_owner="")
        await cloud.delete(self.collection, found["id"])


class Trunks(NeutronParts):
    """Deleting a trunk frees its subports, which others made and which stay."""

    name = "openstack-trunk"
    stateful = False
    collection = "trunks"

    async def delete(self, at: Handle[PartSite], found: Record) -> None:
        cloud = await connect(at)
        for parent in await cloud.list("ports", id=found["port_id"]):
            await _wait_until_free(cloud, parent, at.owner.name)
        await cloud.delete(self.collection, found["id"])


async def _wait_until_free(cloud: Cloud, port: Record, own_server: str) -> None:
    if not (device := port["device_id"]):
        return
    if not port["device_owner"].startswith("compute:"):
        raise Wait("InUse", f"port {port['id']} is in use by {port['device_owner'] or 'device'} {device}")
    # Nova can leave its name on the port of a server that has gone.
    if (server := await compute.server(cloud, device)) is None:
        return
    # A soft delete keeps the ports for hours or days. Someone else's server may be wanted back with them.
    if (server["status"], server["name"]) != (compute.SOFT_DELETED, own_server):
        raise Wait("InUse", f"port {port['id']} is in use by server {device}, which is {server['status']}")
