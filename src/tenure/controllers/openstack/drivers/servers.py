"""The server itself."""

from __future__ import annotations

import base64
import dataclasses
import functools
from collections.abc import Iterator, Sequence

from tenure import (
    Busy,
    Context,
    Difference,
    Failure,
    Fix,
    Handle,
    InvalidSpec,
    Present,
    Refused,
    Secret,
    Seen,
    Wait,
)
from tenure.controllers.openstack.cloud import compute
from tenure.controllers.openstack.cloud.api import Cloud, Record, in_requests, part
from tenure.controllers.openstack.cloud.errors import ApiError, LoginFailed
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.cloud.site import PartSite
from tenure.controllers.openstack.drivers.marked import Want, fix
from tenure.controllers.openstack.drivers.marks import marker_of, plain_tags, tags_with
from tenure.controllers.openstack.drivers.parts import Parts, is_meant, with_prefix

WAITING_FOR_BOOTSTRAP = "WaitingForBootstrapData"

_TAGGABLE = ("ACTIVE", "PAUSED", "SUSPENDED", "SHUTOFF")
_GONE = ("DELETED", compute.SOFT_DELETED)
_MOST_TAGS, _MOST_USER_DATA = 50, 65535


@dataclasses.dataclass(frozen=True, kw_only=True)
class ServerWant(Want):
    hints: Record = dataclasses.field(default_factory=dict)
    user_data_secret: str = ""
    microversion: str = compute.MICROVERSION


class Servers(Parts):
    name = "openstack-server"
    collection = "servers"
    stateful = True

    def __init__(self) -> None:
        self._asked: set[str] = set()
        """The servers that we have asked Nova to delete."""

    async def find(self, at: Handle[PartSite]) -> Seen[Record]:
        cloud = await connect(at)
        records = await compute.servers(cloud, tags=at.marker)
        if at.id and all(record["id"] != at.id for record in records):
            records += filter(None, [await compute.server(cloud, at.id)])
        found = [_with_proof(at, cloud, record) for record in records if record["status"] not in _GONE]
        found = [each for each in found if is_meant(at, each)]
        for each in found:
            if each.resource.get("OS-EXT-STS:task_state") == "deleting" and at.id in (None, each.id):
                return Busy(f"server {each.id} is being deleted", each)
        if at.id and not found:
            self._asked.discard(at.id)
        return found

    async def find_many(self, ats: Sequence[Handle[PartSite]]) -> list[Present[Record]]:
        """Nova filters by many tags, and not by many IDs."""
        cloud = await connect(ats[0])
        return [
            Present(record["id"], record, marker=marker_of(record))
            for markers in in_requests([at.marker for at in ats])
            for record in await compute.servers(cloud, **{"tags-any": ",".join(markers)})
            if record["status"] not in _GONE and not record.get("OS-EXT-STS:task_state")
        ]

    async def body(self, cloud: Cloud, at: Handle[PartSite], want: Want) -> Record:
        assert isinstance(want, ServerWant)
        body = {**want.fields, "name": at.site.name, "tags": [*want.tags, at.marker]}
        if want.user_data_secret:
            body["user_data"] = await user_data(at, want.user_data_secret)
        return {"server": body} | ({"os:scheduler_hints": want.hints} if want.hints else {})

    async def post(self, cloud: Cloud, at: Handle[PartSite], want: Want, body: Record) -> Record:
        assert isinstance(want, ServerWant)
        try:
            reply = await _boot(cloud, body, want.microversion)
        except (LoginFailed, compute.NovaTooOld) as error:
            raise Refused(str(error), reason=error.reason) from None
        except ApiError as error:
            # Nova quotes the value of a field that it rejects, or the whole request.
            if error.changed_nothing and "user_data" in str(error):
                raise Refused(
                    f"Nova refused the request ({error.status}), and quoted its user data"
                ) from None
            raise
        return dict(part(reply, "server", dict))

    def fixes(self, at: Handle[PartSite], want: Want, found: Record) -> Iterator[Fix]:
        if takes_marker(found) and at.marker not in found["tags"]:
            shown = Difference("marker", marker_of(found), at.marker)
            yield fix(at, [shown], functools.partial(_set_marker, found, at.marker))

    async def mark(self, at: Handle[PartSite], found: Record) -> None:
        if takes_marker(found):
            await _set_marker(found, at.marker, await connect(at))

    async def delete(self, at: Handle[PartSite], found: Record) -> None:
        id = found["id"]
        try:
            await compute.nova(await connect(at), "DELETE", compute.path_of("servers", id))
        except ApiError as error:
            if not error.says_missing:
                raise
        if id in self._asked and found["status"] == "ERROR":
            raise Failure("InstanceDeleteFailed", f"Nova failed to delete server {id}{fault_of(found)}")
        self._asked.add(id)

    async def marked(self, at: Handle[PartSite]) -> list[Present[Record]]:
        records = [each for each in await compute.servers(await connect(at)) if each["status"] not in _GONE]
        return with_prefix([Present(each["id"], each, marker=marker_of(each)) for each in records], at.marker)


async def user_data(reader: Context | Handle[PartSite], name: str) -> str:
    """The Secret's data in base64. No message shows any of it."""
    secret = await reader.need(Secret, name, reason=WAITING_FOR_BOOTSTRAP)
    if "value" not in (secret.data or {}):
        raise Wait(WAITING_FOR_BOOTSTRAP, f"{secret.ref} has no key `value`")
    encoded = base64.b64encode((secret.data or {})["value"]).decode()
    if len(encoded) > _MOST_USER_DATA:
        raise InvalidSpec(
            f"the data of {secret.ref} has {len(encoded)} characters in base64; Nova takes {_MOST_USER_DATA}",
            permanent=False,
        )
    return encoded


def takes_marker(server: Record) -> bool:
    return server["status"] in _TAGGABLE and len(plain_tags(server)) < _MOST_TAGS


def fault_of(server: Record) -> str:
    message = (server.get("fault") or {}).get("message")
    return f": {message[:500]}" if message and "user_data" not in message else ""


async def _boot(cloud: Cloud, body: Record, version: str) -> object:
    try:
        return await compute.nova(cloud, "POST", "/servers", body, version=version)
    except ApiError as error:
        # Only administrators can see that a port needs resources, so Nova's refusal is the only sign.
        if not (error.changed_nothing and f"microversion {compute.PORT_RESOURCES}" in str(error)):
            raise
    return await compute.nova(cloud, "POST", "/servers", body, version=compute.PORT_RESOURCES)


def _with_proof(at: Handle[PartSite], cloud: Cloud, server: Record) -> Present[Record]:
    marker = marker_of(server)
    if at.site.by_id and not marker:
        # The site can be edited, so the name has to be the object's own.
        ours = server["id"], server.get("name"), server.get("tenant_id")
        marker = at.marker if ours == (at.id, at.owner.name, cloud.project) else None
    return Present(server["id"], server, marker=marker)


async def _set_marker(server: Record, marker: str, cloud: Cloud) -> None:
    path = f"{compute.path_of('servers', server['id'])}/tags"
    await compute.nova(cloud, "PUT", path, {"tags": tags_with(server, (), marker)})
