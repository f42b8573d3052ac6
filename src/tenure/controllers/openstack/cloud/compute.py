"""The requests to Nova, Cinder and Glance. They too may ignore a filter, so each result is checked."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from tenure import Failure
from tenure.controllers.openstack.cloud.api import Cloud, Record, part
from tenure.controllers.openstack.cloud.errors import ApiError

MICROVERSION = "2.53"
"""With this, Nova takes tags in a create."""
MULTIATTACH = "2.60"
PORT_RESOURCES = "2.72"
"""For a port that needs resources on its host, such as guaranteed bandwidth."""

SOFT_DELETED = "SOFT_DELETED"


class NovaTooOld(Failure):
    def __init__(self, version: str) -> None:
        message = f"this cloud's Nova lacks microversion {version}, which Tenure needs for machines"
        super().__init__("NovaTooOld", message)


async def nova(
    cloud: Cloud,
    method: str,
    path: str,
    body: object = None,
    query: Mapping[str, str] | None = None,
    version: str = MICROVERSION,
) -> Any:
    headers = {"OpenStack-API-Version": f"compute {version}", "X-OpenStack-Nova-API-Version": version}
    try:
        return await cloud.request("compute", method, path, query, body, headers)
    except ApiError as error:
        if error.status == 406:
            raise NovaTooOld(version) from None
        raise


async def cinder(
    cloud: Cloud, method: str, path: str, body: object = None, query: Mapping[str, str] | None = None
) -> Any:
    return await cloud.request("block_storage", method, path, query, body)


def path_of(collection: str, id: str) -> str:
    return f"/{collection}/{quote(id, safe='')}"


async def servers(cloud: Cloud, **filters: str) -> list[Record]:
    """The project's servers. A list omits those of an unreachable cell, so it never shows absence."""
    found = await cloud.pages(
        "servers", lambda query: nova(cloud, "GET", "/servers/detail", None, query), filters
    )
    return [each for each in found if each.get("tenant_id") == cloud.project]


async def server(cloud: Cloud, id: str) -> Record | None:
    """None only if Nova itself says that there is no such server."""
    try:
        return dict(part(await nova(cloud, "GET", path_of("servers", id)), "server", dict))
    except ApiError as error:
        if error.says_missing:
            return None
        raise


async def volumes(cloud: Cloud, *, name: str = "", metadata: Mapping[str, str] | None = None) -> list[Record]:
    filters = ({"name": name} if name else {}) | ({"metadata": json.dumps(metadata)} if metadata else {})
    found = await cloud.pages(
        "volumes", lambda query: cinder(cloud, "GET", "/volumes/detail", None, query), filters
    )
    return [
        each
        for each in found
        if name in ("", each["name"]) and (metadata or {}).items() <= (each.get("metadata") or {}).items()
    ]


async def volume(cloud: Cloud, id: str) -> Record | None:
    try:
        return dict(part(await cinder(cloud, "GET", path_of("volumes", id)), "volume", dict))
    except ApiError as error:
        if error.says_missing:
            return None
        raise


async def flavors(cloud: Cloud) -> list[Record]:
    return await cloud.pages("flavors", lambda query: nova(cloud, "GET", "/flavors/detail", None, query), {})


async def server_groups(cloud: Cloud) -> list[Record]:
    return list(part(await nova(cloud, "GET", "/os-server-groups"), "server_groups", list))


async def images(cloud: Cloud, name: str, tags: Sequence[str]) -> list[Record]:
    filters = ({"name": name} if name else {}) | ({"tag": tags[0]} if tags else {})
    found = await cloud.pages(
        "images", lambda query: cloud.request("image", "GET", "/images", query), filters
    )
    return [each for each in found if name in ("", each["name"]) and set(tags) <= set(each["tags"])]
