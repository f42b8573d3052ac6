"""`ctx.request`: any request to the API server."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

import msgspec

from tenure.kube.client.api import JSON, MERGE_PATCH, Client
from tenure.kube.errors import ApiError


async def request(
    client: Client,
    method: str,
    path: str,
    body: object,
    params: Mapping[str, str | int] | None,
    content_type: str | None,
) -> Any:
    if not path.startswith("/") or {".", ".."} & set(path.split("/")):
        raise ValueError(f"{path!r} is not a path on the API server, such as /api/v1/namespaces")
    content_type = content_type or (MERGE_PATCH if method == "PATCH" else JSON)
    try:
        # Quoted, so that a name from a spec cannot add a query.
        reply = await client.send(
            method,
            quote(path, safe="/:"),
            body,
            params=params,
            content_type=content_type,
            accept=f"{JSON}, */*",
        )
    except ApiError as error:
        if method == "GET" and error.object_missing:
            return None
        raise
    # A pod's log may happen to be JSON.
    return reply.decode(errors="replace") if path.endswith("/log") else _json_or_text(reply)


def _json_or_text(reply: bytes) -> Any:
    try:
        return msgspec.json.decode(reply)
    except msgspec.DecodeError:
        return reply.decode(errors="replace")
