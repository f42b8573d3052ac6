"""The soak's own way to the API server. It goes round the proxy, and waits outages out."""

import asyncio
import dataclasses
import json

from tenure.kube.errors import ApiError, TenureError

_REJECTED = (400, 422)


class Namespace:
    def __init__(self, client, catalog, name):
        self.name = name
        self._client, self._kinds = client, catalog.kinds

    async def create(self, manifest):
        await self._send("POST", self._path(manifest), manifest)

    async def get(self, manifest):
        return await self._send("GET", self._path(manifest, manifest["metadata"]["name"]))

    async def delete(self, manifest):
        await self._send("DELETE", self._path(manifest, manifest["metadata"]["name"]))

    async def replace(self, manifest):
        """`kubectl replace`. False if the API server refuses it, as for a field that cannot be changed."""
        name, parts = (
            manifest["metadata"]["name"],
            ("name", "labels", "annotations", "finalizers", "ownerReferences"),
        )
        metadata = {part: value for part, value in manifest["metadata"].items() if part in parts}
        while True:
            metadata["resourceVersion"] = (await self.get(manifest))["metadata"]["resourceVersion"]
            path = self._path(manifest, name) + "?fieldManager=kubectl-replace"
            try:
                return bool(await self._send("PUT", path, {**manifest, "metadata": metadata}))
            except ApiError as error:
                if error.code != 409:
                    return False

    async def list(self, group, kind):
        return (await self._send("GET", self._kinds[group, kind].path(self.name)))["items"]

    def _path(self, manifest, name=""):
        group, _, version = manifest["apiVersion"].rpartition("/")
        kind = dataclasses.replace(self._kinds[group, manifest["kind"]], version=version)
        return kind.path(self.name, name)

    async def _send(self, method, path, body=None):
        """None for an object that is missing, or that an earlier try has created."""
        while True:
            try:
                return json.loads(await self._client.send(method, path, body))
            except ApiError as error:
                if error.object_missing or error.reason == "AlreadyExists":
                    return None
                if error.code in _REJECTED or (method, error.code) == ("PUT", 409):
                    raise
            except TenureError:
                pass
            await asyncio.sleep(1)
