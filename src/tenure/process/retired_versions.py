"""Objects whose `managedFields` name a version that their CRD no longer has.

The API server refuses every server-side apply to such an object, and never repairs it. The entries are given
the present version, so that an apply still removes the fields that its manager has stopped setting.
"""

from __future__ import annotations

import asyncio
import re
from typing import Any

import msgspec

from tenure.kube.client.api import MERGE_PATCH, Client
from tenure.kube.client.discovery import versions_serving
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.patches import merged
from tenure.kube.model.resource import Kind, Resource
from tenure.kube.model.versions import api_versions
from tenure.runtime.informer import Informer
from tenure.runtime.logs import log
from tenure.runtime.store import Key, key_of

_WRITTEN_AS = re.compile(rb'"apiVersion":"([^"]+)","fieldsType"')
_LOOK_EVERY = 60.0

Entry = dict[str, Any]


class RetiredVersions:
    """It sends no request unless an informer shows an entry in a version that the model does not know."""

    def __init__(self, client: Client, time_scale: float) -> None:
        self._client, self._scale = client, time_scale
        self._suspects: dict[Kind, dict[Key, set[str]]] = {}
        self._found = asyncio.Event()

    def watch(self, informer: Informer) -> None:
        kind, known = informer.kind, {version.encode() for version in api_versions(informer.kind)}

        def inspect(obj: Resource, data: bytes | msgspec.Raw) -> None:
            if unknown := set(_WRITTEN_AS.findall(data)) - known:
                self._suspects.setdefault(kind, {})[key_of(obj)] = {each.decode() for each in unknown}
                self._found.set()

        informer.inspectors.append(inspect)

    async def run(self) -> None:
        await self._found.wait()
        pause = 1.0  # Discovery shows a new CRD a moment late.
        while True:
            for kind, suspects in list(self._suspects.items()):
                try:
                    await self._repair_all(kind, suspects)
                except TenureError as error:
                    log.warning("cannot update managedFields, retrying", kind=kind.name, error=str(error))
            await asyncio.sleep(pause * self._scale)
            pause = min(2 * pause, _LOOK_EVERY)

    async def _repair_all(self, kind: Kind, suspects: dict[Key, set[str]]) -> None:
        """A version that is still served stays a suspect: the new CRD may come after the new process."""
        if not suspects:
            return
        served = {f"{kind.group}/{version}" for version in await versions_serving(self._client, kind)}
        failure = None
        for key in [key for key, versions in suspects.items() if versions - served]:
            try:
                await self._repair(kind, key, served)
                del suspects[key]
            except ApiError as error:
                failure = error
        if failure:
            raise failure

    async def _repair(self, kind: Kind, key: Key, served: set[str]) -> None:
        data = await self._client.fetch(kind, key[1], key[0])
        if data is None:
            return
        meta = msgspec.json.decode(data)["metadata"]
        entries = meta.get("managedFields", [])
        if (repaired := relabelled(entries, served, kind.api_version)) != entries:
            changes = {"metadata": {"resourceVersion": meta["resourceVersion"], "managedFields": repaired}}
            await self._client.send("PATCH", kind.path(*key), changes, content_type=MERGE_PATCH)


def relabelled(entries: list[Entry], served: set[str], present: str) -> list[Entry]:
    """A manager may have one entry for each version, so its entries for the present one are joined."""
    joined: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        entry = entry if entry["apiVersion"] in served else {**entry, "apiVersion": present}
        key = tuple(entry.get(part) for part in ("manager", "operation", "subresource", "apiVersion"))
        fields = merged(joined[key].get("fieldsV1", {}), entry.get("fieldsV1", {})) if key in joined else None
        joined[key] = entry if fields is None else {**entry, "fieldsV1": fields}
    return list(joined.values())
