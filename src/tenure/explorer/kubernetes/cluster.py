"""One plan's part of the cluster, as an administrator sees and changes it. Nothing here uses the proxy."""

from __future__ import annotations

import asyncio
import json
import secrets
import time
from collections.abc import Awaitable, Callable, Collection, Mapping
from typing import Any

from tenure.explorer.kubernetes.api_server import CRDS, ApiServer
from tenure.explorer.scenario import Object
from tenure.kube.client.api import MERGE_PATCH
from tenure.kube.client.apply import apply, install_crds
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Kind

PLAN_LABEL = "explore.tenure.dev/plan"
"""Stands in for the namespace on cluster-scoped objects."""

_SERVER_ACTS_WITHIN = 60.0

Key = tuple[str, str]
"""A kind, and a name in which `$namespace` stands for the plan's."""


class Cluster:
    def __init__(self, server: ApiServer, namespace: str = "") -> None:
        self.server = server
        self.namespace = namespace or f"plan-{secrets.token_hex(5)}"
        self.written: list[Key] = []
        """What the controller has written to, in order."""
        self.first_written: dict[Key, Object] = {}
        """The metadata of each object as the controller's first write left it."""
        self.is_second = bool(namespace)
        self.labels = {PLAN_LABEL: self.namespace}
        """What every applied object gets."""
        self.shared_kinds: set[str] = set()
        self.leases: set[tuple[Kind, str]] = set()
        """Those that the controller has asked for by name."""
        self._kinds: dict[str, Kind] = {}
        self._stated_owners: dict[Key, list[Object]] = {}
        self._deleted_crds: dict[str, Object] = {}

    async def open(self) -> None:
        await self.server.client.send("POST", "/api/v1/namespaces", {"metadata": {"name": self.namespace}})

    def neutral(self, name: str) -> str:
        return name.replace(self.namespace, "$namespace")

    def notice(self, kind: Kind, name: str) -> None:
        self.written.append((self._learn(kind), self.neutral(name)))

    def notice_reply(self, kind: Kind, name: str, obj: Object | None) -> None:
        if obj and "uid" in obj["metadata"]:
            self.first_written.setdefault((self._learn(kind), self.neutral(name)), obj["metadata"])

    def twin_on(self, server: ApiServer) -> Cluster:
        """The same namespace in another cluster."""
        twin = Cluster(server, self.namespace)
        twin.shared_kinds, twin._kinds = self.shared_kinds, dict(self._kinds)
        return twin

    async def apply(self, manifest: Object) -> tuple[Key, Object]:
        metadata = {
            key: value for key, value in (manifest.get("metadata") or {}).items() if key != "namespace"
        }
        metadata["labels"] = {**(metadata.get("labels") or {}), **self.labels}
        metadata = await self._with_owner_uids(metadata)
        obj = await apply(self.server.client, {**manifest, "metadata": metadata}, namespace=self.namespace)
        kind = next(kind for kind in await self.server.kinds(obj["apiVersion"]) if kind.name == obj["kind"])
        key = self._learn(kind), self.neutral(metadata["name"])
        self._stated_owners[key] = metadata.get("ownerReferences") or []
        if "status" in manifest and "status" not in obj:
            obj = await self.patch(key, {"status": manifest["status"]}, status=True) or obj
        return key, obj

    async def share(self, manifest: Object) -> None:
        namespace = {"name": manifest["metadata"]["namespace"]}
        await apply(self.server.client, {"apiVersion": "v1", "kind": "Namespace", "metadata": namespace})
        await apply(self.server.client, manifest)

    async def get(self, key: Key) -> Object | None:
        return await self._request("GET", self._path(key)) if key[0] in self._kinds else None

    async def patch(self, key: Key, changes: Mapping[str, Any], *, status: bool = False) -> Object | None:
        path = self._path(key) + ("/status" if status else "")
        if isinstance(changes.get("metadata"), dict):
            changes = {**changes, "metadata": await self._with_owner_uids(changes["metadata"])}
        return await self._request("PATCH", path, changes, content_type=MERGE_PATCH)

    async def replace(self, key: Key, replacement: Callable[[Object], Object]) -> None:
        """Puts what the function makes of the object in its place, whatever its resourceVersion."""
        while obj := await self.get(key):
            new = replacement(obj)
            metadata = new["metadata"] | {part: obj["metadata"][part] for part in ("name", "resourceVersion")}
            metadata = await self._with_owner_uids(metadata)
            try:
                await self._request("PUT", self._path(key), {**new, "metadata": metadata})
                return
            except ApiError as error:
                if error.code != 409:
                    raise

    async def delete(self, key: Key) -> None:
        await self._request("DELETE", self._path(key))

    async def touch(self, kind: Kind, name: str) -> None:
        note = {"metadata": {"annotations": {"explore.tenure.dev/touched": secrets.token_hex(4)}}}
        await self._request("PATCH", kind.path(self.namespace, name), note, content_type=MERGE_PATCH)

    async def edit_finalizers(
        self, key: Key, *, add: Collection[str] = (), remove: Collection[str] = ()
    ) -> None:
        while obj := await self.get(key):
            meta = obj["metadata"]
            names = [name for name in meta.get("finalizers", ()) if name not in remove] + list(add)
            try:
                await self.patch(
                    key, {"metadata": {"finalizers": names, "resourceVersion": meta["resourceVersion"]}}
                )
                return
            except ApiError as error:
                if error.code != 409:
                    raise

    async def objects(self) -> dict[Key, Object]:
        kinds = dict(self._kinds)
        lists = await asyncio.gather(*map(self._list, kinds.values()))
        return {
            (name, self.neutral(obj["metadata"]["name"])): {
                "apiVersion": kind.api_version,
                "kind": kind.name,
                **obj,
            }
            for (name, kind), items in zip(kinds.items(), lists, strict=True)
            for obj in items
        }

    async def restore(self, objects: Mapping[Key, Object], *, owners: bool, finalizers: bool) -> None:
        """Removes the objects by force, and makes them again."""
        for key in objects:
            await self.patch(key, {"metadata": {"finalizers": None}})
            await self.delete(key)
        await self.create_all(objects, {}, owners=owners, finalizers=finalizers)

    async def create_all(
        self, objects: Mapping[Key, Object], uids: dict[str, str], *, owners: bool, finalizers: bool
    ) -> None:
        """Makes the objects, owners first, with new UIDs and no status. `uids` maps old UIDs to new ones."""
        waiting = {obj["metadata"]["uid"]: key for key, obj in objects.items()}
        while waiting:
            references = {
                uid: objects[key]["metadata"].get("ownerReferences", ()) for uid, key in waiting.items()
            }
            uid = min(waiting, key=lambda uid: sum(owner["uid"] in waiting for owner in references[uid]))
            key = waiting.pop(uid)
            kept = ("name", "generateName", "labels", "annotations", *(["finalizers"] if finalizers else []))
            metadata = {field: value for field, value in objects[key]["metadata"].items() if field in kept}
            # What a manifest states is not the controller's to repair: whoever applied it would do that.
            tied = references[uid] if owners else self._stated_owners.get(key, ())
            metadata["ownerReferences"] = [{**o, "uid": uids.get(o["uid"], o["uid"])} for o in tied]
            body = {**objects[key], "metadata": metadata, "status": None}
            created = await self.server.client.send("POST", self._kinds[key[0]].path(self.namespace), body)
            uids[uid] = json.loads(created)["metadata"]["uid"]

    async def delete_crds(self, kinds: Collection[str]) -> None:
        """Only for a cluster that no other plan uses."""
        for name in (self._kinds[kind].crd_name for kind in kinds):
            self._deleted_crds[name] = json.loads(await self.server.client.send("GET", f"{CRDS}/{name}"))
        for name in self._deleted_crds:
            await self.server.client.send("DELETE", f"{CRDS}/{name}")

    async def install_crds_again(self) -> None:
        """Call it once all their objects have gone."""

        async def crds_have_gone() -> bool:
            return not any([await self._request("GET", f"{CRDS}/{name}") for name in self._deleted_crds])

        await _until(crds_have_gone, "the API server has not finished deleting the CRDs")
        crds = [{k: v for k, v in crd.items() if k != "status"} for crd in self._deleted_crds.values()]
        await install_crds(self.server.client, crds)
        self._deleted_crds.clear()
        await asyncio.to_thread(self.server.plane.restart_controller_manager)

    async def until_collected(self, owners: Collection[str]) -> None:
        """Waits for the garbage collector to delete what has no owners but those with these UIDs."""

        def is_garbage(meta: Object) -> bool:
            uids = {owner["uid"] for owner in meta.get("ownerReferences", ())}
            return bool(uids) and uids.issubset(owners) and "deletionTimestamp" not in meta

        async def collected() -> bool:
            return not any(is_garbage(obj["metadata"]) for obj in (await self.objects()).values())

        await _until(collected, "the garbage collector has not deleted the children of deleted objects")

    async def expire_leases(self) -> None:
        """Spares a restarted controller the wait for its predecessor's Lease."""
        for kind, name in list(self.leases):
            await self._request("DELETE", kind.path(self.namespace, name))
        self.leases.clear()

    async def _with_owner_uids(self, metadata: Object) -> Object:
        if not metadata.get("ownerReferences"):
            return metadata
        owners = []
        for owner in metadata["ownerReferences"]:
            if not owner.get("uid"):
                key = str(owner.get("kind")), self.neutral(str(owner.get("name")))
                if not (obj := await self.get(key)):
                    raise TenureError(
                        f"the owner {' '.join(key)} does not exist; apply it before what it owns"
                    )
                owner = {**owner, "uid": obj["metadata"]["uid"]}
            owners.append(owner)
        return {**metadata, "ownerReferences": owners}

    def _learn(self, kind: Kind) -> str:
        """The name that the kind goes by here: with its group, if another has the plain one."""
        first = self._kinds.setdefault(kind.name, kind)
        name = kind.name if first.group == kind.group else f"{kind.name}_{kind.group.replace('.', '_')}"
        self._kinds.setdefault(name, kind)
        return name

    def _path(self, key: Key) -> str:
        if key[0] not in self._kinds:
            raise TenureError(f"no object of kind {key[0]} has been applied or written; check the spelling")
        return self._kinds[key[0]].path(self.namespace, key[1].replace("$namespace", self.namespace))

    async def _list(self, kind: Kind) -> list[Object]:
        params = None if kind.namespaced else {"labelSelector": f"{PLAN_LABEL}={self.namespace}"}
        found = await self._request("GET", kind.path(self.namespace), params=params)
        return (found or {}).get("items") or []

    async def _request(self, method: str, path: str, body: object = None, **options: Any) -> Object | None:
        try:
            return dict(json.loads(await self.server.client.send(method, path, body, **options)))
        except ApiError as error:
            if error.object_missing or (error.code == 404 and self._deleted_crds):
                return None
            raise


async def _until(check: Callable[[], Awaitable[bool]], otherwise: str) -> None:
    deadline = time.monotonic() + _SERVER_ACTS_WITHIN
    while not await check():
        if time.monotonic() > deadline:
            raise TenureError(f"after {_SERVER_ACTS_WITHIN:g} s, {otherwise}")
        await asyncio.sleep(0.1)
