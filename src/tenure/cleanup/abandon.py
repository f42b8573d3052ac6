"""Removing a finalizer by force: show what that leaves behind, record it, and only then remove it."""

from __future__ import annotations

import dataclasses

import msgspec

from tenure.cleanup.dependencies import retain_dependencies
from tenure.clusterctl import DELETE_FOR_MOVE
from tenure.doctor.causes import ledgers
from tenure.doctor.causes.diagnosis import diagnose
from tenure.doctor.evidence import liveness, references
from tenure.doctor.evidence.finalizers import Known, known
from tenure.doctor.sources.source import Item, Source
from tenure.kube.client.api import FIELD_MANAGER, MERGE_PATCH, METADATA, Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Resource
from tenure.lifecycle.declare.controller import OWN_FINALIZER_PREFIX
from tenure.lifecycle.ledger import tombstones
from tenure.lifecycle.ledger.annotation import ledger_key, ledger_text
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.policies import is_annotated

_TRIES = 5


@dataclasses.dataclass(frozen=True)
class Preview:
    """What removing the finalizer would leave behind. The user confirms this."""

    item: Item
    finalizer: str
    entries: list[Entry]
    """What stays at the provider."""
    awaited: list[Item]
    """The objects that the finalizer will no longer wait for."""
    uncertainty: str
    """Why `entries` may be incomplete, if it may be."""
    known: Known | None
    """The description of a well-known finalizer."""
    dependents: list[Item]
    """What the object owns, directly or not."""
    applied: list[Item]
    """What Argo CD or Flux has applied for the object."""
    signs_of_life: tuple[str, ...]
    """Why its controller seems to be running, if it does."""
    unread: dict[str, str]


async def preview(source: Source, item: Item, finalizer: str | None) -> Preview:
    finalizer = _chosen(item, finalizer)
    if tombstones.NAMESPACE in (item.meta.namespace, item.meta.name if item.kind.name == "Namespace" else ""):
        raise TenureError(f"the tombstone of {item.ref} would go with it, so it cannot be abandoned")
    edges = (await diagnose(source, [item])).edges[item.ref]
    awaited = [edge.to for edge in edges if edge.via == finalizer and isinstance(edge.to, Item)]
    ours = ledgers.is_guard(finalizer) or await ledgers.is_tenures(source, item, finalizer)
    controller = await liveness.behind(source, item, finalizer)
    return Preview(
        item,
        finalizer,
        ledgers.entries_of(item, finalizer),
        awaited,
        _uncertainty(item, finalizer),
        None if ours else known(finalizer, item.kind.group),
        await _dependents(source, item),
        await references.in_inventory(source, item),
        controller.lines if controller.state == "running" else (),
        dict(sorted(source.unread.items())),
    )


async def _dependents(source: Source, item: Item) -> list[Item]:
    found = {item.ref: item}
    owners = [item]
    for owner in owners:
        new = [each for each in await references.dependents(source, owner) if each.ref not in found]
        found |= {each.ref: each for each in new}
        owners += new
    return owners[1:]


async def carry_out(client: Client, preview: Preview) -> list[str]:
    """Returns the names of the tombstones. An object that changed since the preview is left alone."""
    item, names = preview.item, list[str]()
    for _ in range(_TRIES):
        try:
            item = await _unchanged(client, preview)
            # A tombstone must not claim a removal that RBAC or a webhook is going to refuse.
            await _remove(client, item, preview.finalizer, dry_run=True)
            if ledger := ledgers.ledger_of(item, preview.finalizer):
                await retain_dependencies(client, item.ref, ledger, [e.marker for e in preview.entries])
            names = names or await _record(client, preview)
            await _remove(client, item, preview.finalizer, dry_run=False)
            return names
        except ApiError as error:
            if error.code != 409:
                raise TenureError(f"cannot abandon {item.ref}: {error}") from None
    raise TenureError(f"{item.ref} keeps changing, so {preview.finalizer} was not removed; try again")


def _chosen(item: Item, asked: str | None) -> str:
    held = list(dict.fromkeys(item.meta.finalizers))
    if not item.deleting:
        raise TenureError(f"{item.ref} is not being deleted; delete it first, which may be enough")
    if item.ref[:2] == ("", "Namespace") and (asked == "kubernetes" or not held):
        raise TenureError(
            f"forcing {item.ref} would leave its contents in storage, out of sight; "
            f"abandon what `tenure why {item.argument}` names instead"
        )
    if not held:
        raise TenureError(f"{item.ref} has no finalizer; see `tenure why {item.argument}`")
    if asked is None and len(held) > 1:
        raise TenureError(f"{item.ref} has several finalizers; name one with --finalizer: {', '.join(held)}")
    if asked is not None and asked not in held:
        raise TenureError(f"{item.ref} has no finalizer {asked}, only {', '.join(held)}")
    return asked or held[0]


def _uncertainty(item: Item, finalizer: str) -> str:
    ledger = ledgers.ledger_of(item, finalizer)
    if ledgers.is_guard(finalizer):
        return "its users may need it to release what they hold"
    if ledger:
        return "an earlier ledger was lost, so this one may lack entries" if ledger.lost else ""
    if ledger_text(item.meta.annotations, finalizer) is not None:
        return "the ledger cannot be read; the tombstone keeps its text"
    if finalizer.startswith(OWN_FINALIZER_PREFIX):
        return "the object has no ledger"
    return "no ledger says what this finalizer would have cleaned up"


async def _unchanged(client: Client, preview: Preview) -> Item:
    was = preview.item
    try:
        reply = await client.send("GET", was.kind.path(was.meta.namespace, was.meta.name), accept=METADATA)
    except ApiError as error:
        if error.object_missing:
            raise TenureError(f"{was.ref} has gone meanwhile") from None
        raise
    now = Item(was.kind, msgspec.json.decode(reply, type=Resource).metadata)
    if now.meta.uid != was.meta.uid:
        raise TenureError(f"{was.ref} has been replaced by another object of that name, which is left alone")
    if (
        preview.finalizer not in now.meta.finalizers
        or ledgers.entries_of(now, preview.finalizer) != preview.entries
    ):
        raise TenureError(f"what {was.ref} holds has changed since it was shown; run the command again")
    return now


async def _record(client: Client, preview: Preview) -> list[str]:
    item, annotations = preview.item, preview.item.meta.annotations
    for entry in preview.entries:
        kept = entry.policy != "delete" or is_annotated(annotations, "retain")
        why: tombstones.Why = (
            "moved" if DELETE_FOR_MOVE in annotations else "retained" if kept else "abandoned"
        )
        await tombstones.write_tombstone(client, item.ref, entry, why, annotations)
    names = [tombstones.name_for(entry) for entry in preview.entries]
    if preview.uncertainty or not names:
        unreadable = (
            None
            if ledgers.ledger_of(item, preview.finalizer)
            else ledger_text(annotations, preview.finalizer)
        )
        names.append(
            await tombstones.write_removal(client, item.ref, item.meta.uid, preview.finalizer, unreadable)
        )
    return names


async def _remove(client: Client, item: Item, finalizer: str, *, dry_run: bool) -> None:
    meta, ledger = item.meta, ledgers.ledger_of(item, finalizer)
    changes: dict[str, object] = {
        "uid": meta.uid,
        "resourceVersion": meta.resource_version,
        "finalizers": [name for name in meta.finalizers if name != finalizer],
    }
    if ledger:
        # While other finalizers keep the object, its controller would go on tearing down from the ledger.
        changes["annotations"] = {ledger_key(meta.annotations, finalizer): None}
    await client.send(
        "PATCH",
        item.kind.path(meta.namespace, meta.name),
        {"metadata": changes},
        params={"fieldManager": FIELD_MANAGER, **({"dryRun": "All"} if dry_run else {})},
        content_type=MERGE_PATCH,
        accept=METADATA,
    )
