"""The steps of an undelete. Each can be repeated, so a run that was killed anywhere is finished by the next.

1. An annotation stops the teardown.
2. The manifest and the list of children are saved.
3. The children are detached, so that the garbage collector leaves them. Deleting ones are undeleted too.
4. Each resource gets a tombstone, from which any new object of this name takes it back with its rights.
5. The old object loses its finalizers and goes.
6. The new object is created, with the old one's ledger. If a GitOps tool was quicker, its object is used.
7. The children are attached to the new object, and what was saved is discarded.
"""

from __future__ import annotations

import asyncio
import contextlib
from typing import Any

import msgspec

from tenure.cleanup.dependencies import retain_dependencies
from tenure.cleanup.undelete import saved
from tenure.cleanup.undelete.preview import COLLECTORS, why_not
from tenure.cleanup.undelete.saved import Child, Saved
from tenure.doctor.evidence import references
from tenure.doctor.sources.kinds import Catalog
from tenure.doctor.sources.live import Live
from tenure.doctor.sources.source import Item
from tenure.kube.client.api import FIELD_MANAGER, MERGE_PATCH, Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.base import replace, to_json
from tenure.kube.model.resource import Kind, Meta, Ref
from tenure.lifecycle.ledger.annotation import dump_ledger, ledger_texts, ledgers_in, parse_ledger
from tenure.lifecycle.ledger.instructions import UNDELETING
from tenure.lifecycle.ledger.policies import ORPHANED
from tenure.lifecycle.ledger.tombstones import write_tombstone
from tenure.lifecycle.state.dependencies import CHILDREN
from tenure.lifecycle.state.ownership import HELD_FOR_OWNER, KEPT, OWNER, PASSED_FROM

Json = dict[str, Any]

_TRIES = 10
_COLLECTOR_WITHIN = 90.0
_CARRIED_OVER = ("labels", "annotations", "finalizers", "ownerReferences")


class Undeleting:
    def __init__(self, client: Client, catalog: Catalog) -> None:
        self._client, self._catalog = client, catalog

    async def carry_out(self, kind: Kind, ref: Ref) -> None:
        for _ in range(_TRIES):
            try:
                return await self._undelete(kind, ref)
            except ApiError as error:
                if error.code != 409:
                    raise TenureError(f"cannot undelete {ref}: {error}; run the command again") from None
        raise TenureError(f"{ref} keeps changing; run the command again")

    async def _undelete(self, kind: Kind, ref: Ref) -> None:
        old, record = await self._read(kind, ref), await saved.load(self._client, ref)
        if old and _meta(old).deletion_timestamp:
            record = await self._take_away(kind, ref, old, record)
        if record is None:
            raise TenureError(f"{ref} has finished deleting meanwhile, so nothing is left to bring back")
        new = await self._create(kind, ref, record.manifest)
        for child in record.children:
            await self._attach(child, _meta(new))
        await saved.discard(self._client, ref)

    async def _take_away(self, kind: Kind, ref: Ref, old: Json, earlier: Saved | None) -> Saved:
        """Steps 1 to 5."""
        await self._create(kind, ref, manifest_from(old), dry_run=True)
        old = await self._patch(kind, ref, old, {"annotations": {UNDELETING: "true"}})
        item, source = Item(kind, _meta(old)), Live(self._client, self._catalog)
        children = {c.ref: c for c in earlier.children} if earlier and earlier.uid == item.meta.uid else {}
        for each in await references.dependents(source, item):
            [owner] = {o.uid: o for o in each.meta.owner_references if o.uid == item.meta.uid}.values()
            children[each.ref] = Child(ref=each.ref, owner=owner)
        record = Saved(uid=item.meta.uid, manifest=manifest_from(old), children=tuple(children.values()))
        await saved.store(self._client, ref, record)
        for child in record.children:
            await self._detach(child, ref)
        await self._record(item, with_children=bool(children))
        if source.unread:
            await self._have_the_rest_detached(kind, ref, item.meta.uid)
        now = await self._read(kind, ref)
        if now and _meta(now).uid == item.meta.uid:
            await self._patch(kind, ref, now, {"finalizers": None})
        return record

    async def _detach(self, child: Child, owner: Ref) -> None:
        kind = self._kind_of(child.ref)
        obj = await self._read(kind, child.ref)
        if obj is None:
            if await saved.load(self._client, child.ref):
                await self._undelete(kind, child.ref)
            return
        meta, notes = _meta(obj), {}
        # Without a note, a child that has lost its owner reference would count as orphaned.
        if OWNER in meta.annotations and meta.annotations.get(KEPT, "found") == "found":
            notes[KEPT] = "retained" if KEPT in meta.annotations else "uninstalled"
        elif child.owner.controller and not {OWNER, KEPT} & meta.annotations.keys():
            notes[KEPT] = "uninstalled"  # An IPAddress would otherwise be released once its claim has gone.
        can_return = (
            not await why_not(Live(self._client, self._catalog), Item(kind, meta))
            if meta.deletion_timestamp
            else False
        )
        if meta.deletion_timestamp and not can_return and HELD_FOR_OWNER in meta.finalizers:
            notes[PASSED_FROM] = owner.name  # Its finalizer must not be taken off.
        others = [each for each in meta.owner_references if each.uid != child.owner.uid]
        if notes or len(others) < len(meta.owner_references):
            await self._patch(
                kind, child.ref, obj, {"annotations": notes, "ownerReferences": to_json(others)}
            )
        if can_return or (not meta.deletion_timestamp and await saved.load(self._client, child.ref)):
            await self._undelete(kind, child.ref)

    async def _record(self, item: Item, *, with_children: bool) -> None:
        """Until the new object exists, nothing else says that the resources and dependencies are wanted."""
        for ledger in ledgers_in(item.meta.annotations):
            # A copy of another cluster's object holds nothing.
            entries = ledger.held_by(item.ref) if ledger.holder.uid in ("", item.meta.uid) else []
            wanted = [*(entry.marker for entry in entries), *([CHILDREN] if with_children else [])]
            await retain_dependencies(self._client, item.ref, ledger, wanted)
            for entry in entries:
                await write_tombstone(self._client, item.ref, entry, "undeleted", item.meta.annotations)

    async def _have_the_rest_detached(self, kind: Kind, ref: Ref, uid: str) -> None:
        """There may be children of kinds that we cannot list. The garbage collector knows them all."""
        options = {"preconditions": {"uid": uid}, "propagationPolicy": "Orphan"}
        await self._client.send("DELETE", kind.path(ref.namespace, ref.name), options)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_COLLECTOR_WITHIN):
                while (obj := await self._read(kind, ref)) and "orphan" in _meta(obj).finalizers:
                    await asyncio.sleep(0.1)
                return
        raise TenureError(
            f"the garbage collector has not detached the children of {ref}; run the command again"
        )

    async def _create(self, kind: Kind, ref: Ref, manifest: Json, *, dry_run: bool = False) -> Json:
        """Whatever was saved, only an object of this kind and name is created."""
        metadata = {**manifest["metadata"], "name": ref.name, "namespace": ref.namespace}
        metadata["ownerReferences"] = await self._living_owners(ref, manifest)
        body = {**manifest, "apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
        params = {"fieldManager": FIELD_MANAGER, **({"dryRun": "All"} if dry_run else {})}
        try:
            created: Json = msgspec.json.decode(
                await self._client.send("POST", kind.path(ref.namespace), body, params=params)
            )
            return created
        except ApiError as error:
            # Admission comes first, so for a dry run this answer shows that the create would be accepted.
            existing = await self._read(kind, ref) if error.reason == "AlreadyExists" else None
            if existing is None:
                raise
            return existing

    async def _living_owners(self, ref: Ref, manifest: Json) -> Any:
        """The garbage collector would delete the new object at once if its owners had gone."""
        source, living = Live(self._client, self._catalog), []
        for owner in _meta(manifest).owner_references:
            found = await source.peek(Ref(owner.group, owner.kind, ref.namespace, owner.name))
            living += [owner] if found and found.meta.uid == owner.uid and not found.deleting else []
        return to_json(living)

    async def _attach(self, child: Child, owner: Meta) -> None:
        kind = self._kind_of(child.ref)
        obj = await self._read(kind, child.ref)
        if obj is None or owner.deletion_timestamp or _meta(obj).deletion_timestamp:
            return
        owners, annotations = _meta(obj).owner_references, _meta(obj).annotations
        changes: Json = {}
        if not any(each.uid == owner.uid or (each.controller and child.owner.controller) for each in owners):
            changes["ownerReferences"] = to_json([*owners, replace(child.owner, uid=owner.uid)])
        # Such a child may be of a controller that is not Tenure's, which would never remove the note.
        if OWNER not in annotations and annotations.get(KEPT) == "uninstalled":
            changes["annotations"] = {KEPT: None}
        if changes:
            await self._patch(kind, child.ref, obj, changes)

    def _kind_of(self, ref: Ref) -> Kind:
        if kind := self._catalog.kinds.get((ref.group, ref.kind)):
            return kind
        raise TenureError(f"the cluster does not serve the kind of {ref} just now; run the command again")

    async def _read(self, kind: Kind, ref: Ref) -> Json | None:
        data = await self._client.fetch(kind, ref.name, ref.namespace)
        return None if data is None else msgspec.json.decode(data)

    async def _patch(self, kind: Kind, ref: Ref, obj: Json, changes: Json) -> Json:
        guard = {key: obj["metadata"][key] for key in ("uid", "resourceVersion")}
        reply = await self._client.send(
            "PATCH",
            kind.path(ref.namespace, ref.name),
            {"metadata": changes | guard},
            params={"fieldManager": FIELD_MANAGER},
            content_type=MERGE_PATCH,
        )
        patched: Json = msgspec.json.decode(reply)
        return patched


def _meta(obj: Json) -> Meta:
    return msgspec.convert(obj["metadata"], Meta)


def manifest_from(old: Json) -> Json:
    """The new object. It has no status, which beside an earlier object's ledger would look like an edit."""
    metadata = {key: old["metadata"][key] for key in _CARRIED_OVER if key in old["metadata"]}
    metadata["finalizers"] = [name for name in metadata.get("finalizers", ()) if name not in COLLECTORS]
    annotations = {
        key: value
        for key, value in metadata.get("annotations", {}).items()
        if key not in (UNDELETING, ORPHANED)
    }
    for key, text in ledger_texts(annotations).items():
        if (ledger := parse_ledger(text)).removed:
            entries = (*ledger.entries, *ledger.removed_entries())
            annotations[key] = dump_ledger(
                replace(ledger, entries=entries, removed=ledger.removed_children())
            )
    rest = {key: value for key, value in old.items() if key != "status"}
    return {**rest, "metadata": metadata | {"annotations": annotations}}
