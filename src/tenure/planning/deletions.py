"""What `--delete` and `--prune` do to the overlay, and what Kubernetes and other controllers then do."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Iterable, Iterator

from tenure.kube.errors import TenureError
from tenure.kube.model.patches import merged
from tenure.kube.model.resource import Kind
from tenure.kube.model.selectors import Selector
from tenure.lifecycle.ledger.policies import GUARD_PREFIX
from tenure.planning import pruning
from tenure.planning.changes import Remark
from tenure.planning.overlay import Address, Object, Overlay, address_of
from tenure.planning.owners import Node, Owners
from tenure.planning.writes import ref_of
from tenure.runtime.cache import Cache
from tenure.runtime.informer import KindMissing


class Deletions:
    """`ours` are the finalizers of the controllers that are planned."""

    def __init__(self, overlay: Overlay, cache: Cache, ours: Collection[str]) -> None:
        self.remarks: list[Remark] = []
        self._overlay, self._cache, self._ours = overlay, cache, ours
        self._owners = Owners(cache)

    async def start(self, named: Collection[tuple[Kind, str]], namespace: str, *, only: str) -> None:
        """Deletes the named objects. `only` is the namespace that the plan is limited to, if any."""
        owning = [kind for kind, _ in named if not _is_namespace(kind)]
        if owning:
            await self._owners.read(namespace if all(kind.namespaced for kind in owning) else "")
        for kind, name in named:
            if not await self._delete_directly(kind, namespace, name, only):
                raise TenureError(f"{kind.ref(namespace, name)} does not exist")

    async def prune(self, selector: Selector, applied: Collection[Address], *, only: str) -> None:
        """Deletes what matches the selector, except the objects that have a manifest."""
        await self._owners.read(only)
        known = [node for node in self._owners.known() if not only or node.meta.namespace in ("", only)]
        unread = {each.kind.name: each.failure for each in self._cache.informers() if each.failure}
        try:
            known += await pruning.namespaces(self._cache.client, only)
        except TenureError as error:
            unread["Namespace"] = error
        for name, failure in unread.items():
            if not isinstance(failure, KindMissing):
                message = f"it is not known which of these would be pruned: {failure}"
                self.remarks.append(Remark(name, "Failed", message, error=True))
        doomed = await pruning.pruned(self._overlay, known, selector, applied)
        await asyncio.gather(
            *(self._delete_directly(node.kind, node.meta.namespace, node.meta.name, only) for node in doomed)
        )

    async def _delete_directly(self, kind: Kind, namespace: str, name: str, only: str) -> bool:
        """Returns whether the object exists."""
        ref = kind.ref(namespace, name)
        if not await self._delete(kind.path(namespace, name)):
            return False
        if _is_namespace(kind):
            await self._delete_all(obj for obj in self._owners.watched() if obj.meta.namespace == name)
        if only and not kind.namespaced and not (_is_namespace(kind) and name == only):
            message = f"only namespace {only} is planned, so what the deletion does elsewhere is not known"
            self.remarks.append(Remark(str(ref), "OtherNamespaces", message))
        if kind.crd_name == "customresourcedefinitions.apiextensions.k8s.io":
            message = "every object of its kind goes with it, and the plan does not follow those"
            self.remarks.append(Remark(str(ref), "WholeKind", message))
        return True

    async def advance(self) -> bool:
        """Takes the next step that is not up to the planned controllers. Returns whether there was one."""
        return await self._delete_dependents() or self._release_others()

    def maybe_reached(self, kinds: Collection[Kind]) -> Iterator[Remark]:
        """The objects of these kinds that are left, but have an owner that could not be read."""
        served = {(kind.group, kind.name) for kind in kinds}
        for uid, why in self._owners.unreadable.items():
            for obj in self._owners.below(uid):
                if obj.ref[:2] in served and not self._was_deleted(obj):
                    yield Remark(
                        str(obj.ref), "OwnerUnreadable", f"the deletion may reach it through an owner; {why}"
                    )

    async def _delete_dependents(self) -> bool:
        """An owner that only other controllers hold counts as gone.

        Such a controller, as those of Cluster API do, deletes what the object owns before it lets go.
        Otherwise the garbage collector deletes the same objects afterwards.
        """
        going = {
            obj["metadata"]["uid"]
            for address, obj in self._overlay.deleted.items()
            if not any(name in self._ours for name in self._finalizers(address))
        }
        gone = going | self._owners.missing
        dependents = [
            obj
            for uid in going
            for obj in self._owners.dependents(uid)
            if not self._was_deleted(obj) and all(owner.uid in gone for owner in obj.meta.owner_references)
        ]
        return await self._delete_all(dependents)

    def _release_others(self) -> bool:
        """Lets other controllers finish with what the plan deletes, dependents before their owners."""
        held: dict[str, tuple[Address, Object]] = {}
        for address in self._overlay.deleted:
            obj = self._overlay.objects[address]
            if obj and not all(map(self._is_ours, self._finalizers(address))):
                held[obj["metadata"]["uid"]] = address, obj
        lowest = [uid for uid in held if not any(o.meta.uid in held for o in self._owners.below(uid))]
        for uid in lowest or held:  # Owner references can form a circle.
            address, obj = held[uid]
            finalizers = self._finalizers(address)
            others = ", ".join(name for name in finalizers if not self._is_ours(name))
            message = (
                f"{others} belongs to another controller; the plan assumes that it deletes only what "
                "this object owns, and then lets go"
            )
            self.remarks.append(Remark(str(ref_of(obj)), "OtherFinalizer", message))
            kept = [name for name in finalizers if self._is_ours(name)]
            self._overlay.put(address, obj, merged(obj, {"metadata": {"finalizers": kept}}))
        return bool(held)

    def _is_ours(self, finalizer: str) -> bool:
        return finalizer in self._ours or finalizer.startswith(GUARD_PREFIX)

    def _finalizers(self, address: Address) -> list[str]:
        obj = self._overlay.objects[address]
        return list(obj["metadata"].get("finalizers") or ()) if obj else []

    def _was_deleted(self, obj: Node) -> bool:
        return address_of(obj.path)[0] in self._overlay.deleted

    async def _delete_all(self, objects: Iterable[Node]) -> bool:
        paths = sorted({obj.path for obj in objects})
        return any(await asyncio.gather(*map(self._delete, paths)))

    async def _delete(self, path: str) -> bool:
        if obj := await self._overlay.load(path):
            self._overlay.delete(address_of(path)[0], obj)
        return obj is not None


def _is_namespace(kind: Kind) -> bool:
    return (kind.group, kind.name) == ("", "Namespace")
