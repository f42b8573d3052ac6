"""A server's volumes. Nova deletes them with the server, but only logs it if that fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tenure import Busy, Failure, Fix, Handle, Present, Seen, Tagged, Wait, is_marker
from tenure.controllers.openstack.cloud import compute
from tenure.controllers.openstack.cloud.api import Cloud, Record, part
from tenure.controllers.openstack.cloud.errors import ApiError
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.cloud.site import PartSite
from tenure.controllers.openstack.drivers.marked import Want
from tenure.controllers.openstack.drivers.parts import Parts, with_prefix

MARKER_KEY = "tenure-marker"

_DELETABLE = ("available", "error", "error_restoring", "error_extending")
_LISTED_FOR_EACH, _LONGEST_PAGE = 10, 1000


class Volumes(Parts):
    name = "openstack-volume"
    collection = "volumes"
    identity = Tagged(settles_within=60)
    stateful = True

    async def find(self, at: Handle[PartSite]) -> Seen[Record]:
        cloud = await connect(at)
        records = await compute.volumes(cloud, metadata={MARKER_KEY: at.marker})
        if at.id and all(record["id"] != at.id for record in records):
            records += filter(None, [await compute.volume(cloud, at.id)])
        if at.deleting:
            records = [each for each in records if not await _left_to_nova(cloud, each)]
        found = list(map(present, records))
        for each in found:
            if each.resource["status"] == "deleting" and at.id in (None, each.id):
                return Busy(f"volume {at.site.name} ({each.id}) is being deleted", each)
        return found

    async def find_many(self, ats: Sequence[Handle[PartSite]]) -> list[Present[Record]]:
        """Cinder filters by no IDs. So this reads the project's newest volumes, a few for each wanted one."""
        cloud, missing, found = await connect(ats[0]), {at.id for at in ats}, []
        query, left = dict[str, str](), _LISTED_FOR_EACH * len(ats)
        while missing and left > 0:
            query["limit"] = str(min(left, _LONGEST_PAGE))
            reply = await compute.cinder(cloud, "GET", "/volumes/detail", None, query)
            page = part(reply, "volumes", list)
            found += [
                present(each) for each in page if each["id"] in missing and each["status"] != "deleting"
            ]
            missing -= {each["id"] for each in page}
            if not (page and reply.get("volumes_links")):
                break
            query["marker"], left = page[-1]["id"], left - len(page)
        return found

    async def body(self, cloud: Cloud, at: Handle[PartSite], want: Want) -> Record:
        return {**want.fields, "name": at.site.name, "metadata": {MARKER_KEY: at.marker}}

    async def post(self, cloud: Cloud, at: Handle[PartSite], want: Want, body: Record) -> Record:
        return dict(part(await compute.cinder(cloud, "POST", "/volumes", {"volume": body}), "volume", dict))

    def fixes(self, at: Handle[PartSite], want: Want, found: Record) -> Iterator[Fix]:
        return iter(())

    async def mark(self, at: Handle[PartSite], found: Record) -> None:
        path = f"{compute.path_of('volumes', found['id'])}/metadata"
        await compute.cinder(await connect(at), "POST", path, {"metadata": {MARKER_KEY: at.marker}})

    async def delete(self, at: Handle[PartSite], found: Record) -> None:
        cloud, state = await connect(at), found["status"]
        named = f"volume {found['name']} ({found['id']})"
        if servers := attached_to(found):
            raise Wait("InUse", f"{named} is attached to server {', '.join(sorted(servers))}")
        if state == "error_deleting":
            raise Failure("VolumeError", f"{named} is {state}; an administrator must reset its state")
        if state not in _DELETABLE:
            raise Wait("Busy", f"{named} is {state}")
        listed = await compute.cinder(cloud, "GET", "/snapshots", query={"volume_id": found["id"]})
        if ids := [
            each["id"] for each in part(listed, "snapshots", list) if each["volume_id"] == found["id"]
        ]:
            raise Wait("InUse", f"{named} has snapshots, which are not ours: {', '.join(sorted(ids))}")
        try:
            await compute.cinder(cloud, "DELETE", compute.path_of("volumes", found["id"]))
        except ApiError as error:
            if not error.says_missing:
                raise

    async def marked(self, at: Handle[PartSite]) -> list[Present[Record]]:
        cloud = await connect(at)
        records = await compute.volumes(cloud) if await cloud.offers("block-storage") else []
        ours = with_prefix(list(map(present, records)), at.marker)
        return [each for each in ours if not await _left_to_nova(cloud, each.resource)]


def present(volume: Record) -> Present[Record]:
    marker = (volume.get("metadata") or {}).get(MARKER_KEY, "")
    return Present(volume["id"], volume, marker=marker if is_marker(marker) else None)


def attached_to(volume: Record) -> set[str]:
    return {str(attachment["server_id"]) for attachment in volume.get("attachments") or ()}


async def _left_to_nova(cloud: Cloud, volume: Record) -> bool:
    """Whether only a soft-deleted server has the volume, and Nova will delete both together."""
    servers = attached_to(volume)
    server = await compute.server(cloud, servers.pop()) if len(servers) == 1 else None
    if server is None or server["status"] != compute.SOFT_DELETED:
        return False
    disks = server.get("os-extended-volumes:volumes_attached") or ()
    return any(disk["id"] == volume["id"] and disk.get("delete_on_termination") for disk in disks)
