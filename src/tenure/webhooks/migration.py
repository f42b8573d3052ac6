"""Preparing a CRD that has older versions, so that a later release can drop them.

Two things would make the API server refuse that release's CRD: `status.storedVersions`, and a `caBundle`
that another field manager has written. Every replica does this, since doing it twice changes nothing.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence
from typing import Any

import msgspec

from tenure.kube.client.api import FIELD_MANAGER, MERGE_PATCH, Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Kind, Resource
from tenure.runtime.logs import log

Json = dict[str, Any]

_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_SERVERS_FOLLOW_WITHIN = 10.0
"""Seconds within which every API server stores new objects in a CRD's new version."""
_LOOK_EVERY = 60.0
_AT_ONCE = 4
_ONLY_THE_BUNDLE: Json = {"f:spec": {"f:conversion": {"f:webhook": {"f:clientConfig": {"f:caBundle": {}}}}}}


@contextlib.asynccontextmanager
async def migrating(client: Client, kinds: Sequence[Kind], *, time_scale: float = 1.0) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(_keep_ready(client, kind, time_scale)) for kind in kinds if kind.older]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _keep_ready(client: Client, kind: Kind, scale: float) -> None:
    complaint = ""
    while True:
        pause = _LOOK_EVERY
        try:
            await _disown_bundle(client, kind)
            await _migrate(client, kind, scale)
            complaint = ""
        except TenureError as error:
            pause = _SERVERS_FOLLOW_WITHIN if not complaint else _LOOK_EVERY
            # The CRD may be missing or have just changed, or be another project's, which we may not touch.
            routine = isinstance(error, ApiError) and error.code in (403, 404, 409)
            if str(error) != complaint:
                write = log.info if routine else log.warning
                write("cannot migrate the stored objects yet", kind=kind.name, error=str(error))
            complaint = str(error)
        await asyncio.sleep(pause * scale)


async def _disown_bundle(client: Client, kind: Kind) -> None:
    """Server-side apply removes `conversion` only if nobody else owns a field in it. The value stays."""
    meta = (await _read(client, kind))["metadata"]
    entries = meta.get("managedFields", [])
    kept = [entry for entry in entries if entry.get("fieldsV1") != _ONLY_THE_BUNDLE]
    if kept and kept != entries:
        changes = {"metadata": {"resourceVersion": meta["resourceVersion"], "managedFields": kept}}
        await _patch(client, f"{_CRDS}/{kind.crd_name}", changes)


async def _migrate(client: Client, kind: Kind, scale: float) -> None:
    crd = await _read(client, kind)
    stored = crd["status"]["storedVersions"]
    storing = [version["name"] for version in crd["spec"]["versions"] if version["storage"]]
    if storing != [kind.version] or stored == storing:
        return
    await asyncio.sleep(_SERVERS_FOLLOW_WITHIN * scale)
    count = await _rewrite_all(client, kind)
    meta = (await _read(client, kind))["metadata"]
    if (meta["uid"], meta["generation"]) != (crd["metadata"]["uid"], crd["metadata"]["generation"]):
        raise TenureError("its CRD has changed meanwhile")
    changes = {
        "metadata": {"resourceVersion": meta["resourceVersion"]},
        "status": {"storedVersions": storing},
    }
    await _patch(client, f"{_CRDS}/{kind.crd_name}/status", changes)
    log.info(f"every {kind.name} is now stored as {kind.version}", objects=count)


async def _rewrite_all(client: Client, kind: Kind) -> int:
    """An empty patch makes the API server store an object again, and does nothing if it is up to date."""
    # The names first, since a snapshot can expire while its objects are being written.
    keys = [
        (meta.namespace, meta.name)
        async for page in client.pages(kind.path(), metadata_only=True)
        for meta in (msgspec.json.decode(item, type=Resource).metadata for item in page.items or ())
    ]
    left, failures = iter(keys), list[str]()

    async def rewrite() -> None:
        for key in left:
            try:
                await _patch(client, kind.path(*key), {})
            except TenureError as error:
                if not (isinstance(error, ApiError) and error.object_missing):
                    failures.append(f"{kind.ref(*key)}: {error}")

    await asyncio.gather(*(rewrite() for _ in range(_AT_ONCE)))
    if failures:
        raise TenureError(f"{len(failures)} of {len(keys)} cannot be written, such as {min(failures)}")
    return len(keys)


async def _read(client: Client, kind: Kind) -> Json:
    return msgspec.json.decode(await client.send("GET", f"{_CRDS}/{kind.crd_name}"), type=Json)


async def _patch(client: Client, path: str, changes: Json) -> None:
    await client.send(
        "PATCH", path, changes, params={"fieldManager": FIELD_MANAGER}, content_type=MERGE_PATCH
    )
