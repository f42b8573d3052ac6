"""What people do to a life that is ready. None of it may cost the life a resource."""

import asyncio
import collections
import json

from benchmarks.soak.workloads.workload import markers_in
from tenure.lifecycle.ledger.annotation import ledger_texts


class People:
    def __init__(self, workload, random, provider):
        self.times, self.struck = collections.Counter(), collections.Counter()
        self._workload, self._namespace = workload, workload.namespace
        self._random, self._provider = random, provider

    async def act(self, life):
        actions = {"kubectl replace": self._replace, "old export applied": self._put_export_back}
        if self._workload.can_clone:
            actions["resource cloned"] = self._clone
        name = self._random.choice(list(actions))
        self.times[name] += 1
        met = await actions[name](life)
        self.struck[name] += met

    async def _replace(self, life):
        """With the first manifest, which drops annotations, finalizers and owners."""
        held = [(m, obj) for m, obj in await self._objects(life) if obj["metadata"].get("finalizers")]
        if not held:
            return False
        manifest, before = self._random.choice(held)
        if not await self._overwrite(before, manifest):
            return False
        finalizers = set(before["metadata"]["finalizers"])
        await self._until(life, manifest, lambda meta: finalizers <= set(meta.get("finalizers", ())))
        return True

    async def _put_export_back(self, life):
        """An export from before the object was ready, with the annotations and finalizers of that time."""
        older = [
            (manifest, obj, export)
            for manifest, obj in await self._objects(life)
            if (export := life.exports.get(_name(obj)))
            and _ledgers(export["metadata"]) != _ledgers(obj["metadata"])
        ]
        if not older:
            return False
        manifest, before, export = self._random.choice(older)
        if not await self._overwrite(before, export):
            return False
        await self._until(life, manifest, lambda meta: _ledgers(meta) != _ledgers(export["metadata"]))
        return True

    async def _overwrite(self, obj, manifest):
        """If the controller has since filled in an immutable field, a person copies the present spec in."""
        replace = self._namespace.replace
        return await replace(manifest) or await replace({**manifest, "spec": obj["spec"]})

    async def _clone(self, life):
        life.clones.append(await self._provider.clone(life))
        return True

    async def export_early(self, life):
        """Runs beside the life, and keeps the first version of each object that it sees with a ledger."""
        while waiting := [manifest for manifest in life.manifests if _name(manifest) not in life.exports]:
            for manifest in waiting:
                if (obj := await self._namespace.get(manifest)) and _ledgers(obj["metadata"]):
                    life.exports[_name(obj)] = obj
            await asyncio.sleep(self._workload.pause / 10)

    async def markers(self, life):
        return markers_in(json.dumps([obj["metadata"] for _, obj in await self._objects(life)]))

    async def _objects(self, life):
        pairs = [(manifest, await self._namespace.get(manifest)) for manifest in life.manifests]
        return [(manifest, obj) for manifest, obj in pairs if obj]

    async def _until(self, life, manifest, repaired):
        """An object that is deleted before its finalizer is back leaks, as docs/start/guarantees.md says."""
        life.unrepaired = manifest
        while not repaired((await self._namespace.get(manifest))["metadata"]):
            await asyncio.sleep(self._workload.pause)
        life.unrepaired = None


def _name(obj):
    return obj["kind"], obj["metadata"]["name"]


def _ledgers(meta):
    return ledger_texts(meta.get("annotations", {}))
