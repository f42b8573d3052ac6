"""What the cluster records about resources in use: the ledgers, and the signs that some may be missing."""

from __future__ import annotations

import dataclasses
from typing import Any

import msgspec

from tenure.kube.client.api import METADATA, Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import to_json
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Kind, Ref, Resource
from tenure.leaks.handles import Reader
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.ledger.annotation import ledger_text, parse_ledger
from tenure.lifecycle.ledger.format import Entry, Ledger
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.reconcile.status import was_ready_at
from tenure.lifecycle.state.ownership import Ownership

_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_CLUSTERCTL = "clusterctl.cluster.x-k8s.io"


@dataclasses.dataclass
class Records:
    """The ledger entries of objects in every namespace."""

    entries: list[tuple[Ref, Entry]] = dataclasses.field(default_factory=list)
    without_ledger: list[Ref] = dataclasses.field(default_factory=list)
    """The objects that have no entry."""
    unfinished: list[Ref] = dataclasses.field(default_factory=list)
    """Living objects that may have come back, and have yet to look for all their resources."""
    doubts: list[str] = dataclasses.field(default_factory=list)
    """Why some object may have a resource that no entry names."""


async def read_records(reader: Reader, controller: Controller[Any]) -> Records:
    records, objects = Records(), await reader.all(controller.kind.model)
    for obj in objects:
        text = ledger_text(obj.metadata.annotations, controller.finalizer)
        try:
            ledger = parse_ledger(text) if text is not None else None
        except Failure:
            records.doubts.append(f"the ledger of {obj.ref} cannot be read")
            continue
        is_served = isinstance(obj, Undecodable) or not controller.serves or controller.serves(obj)
        if is_served and _may_yet_look(obj, ledger):
            records.unfinished.append(obj.ref)
        if ledger:
            records.without_ledger += [] if ledger.entries or ledger.passed_to else [obj.ref]
            records.entries += [(obj.ref, entry) for entry in ledger.entries]
            records.doubts += [f"{obj.ref} has lost an earlier ledger"] if ledger.lost else []
        elif is_served:
            records.without_ledger.append(obj.ref)
            if controller.finalizer in obj.metadata.finalizers or not (obj.deleting or _was_reconciled(obj)):
                records.doubts.append(f"{obj.ref} has no ledger, as after a restore")
    owners = {(obj.namespace, obj.name) for obj in objects}
    for owned in (owned for owned in controller.owns if owned.orphaned):
        ownership = Ownership(controller.kind, owned)
        for child in await reader.all(owned.model):
            if not child.deleting and ownership.owner_key(child) not in (None, *owners):
                records.doubts.append(f"{child.ref} still exists, but its owner does not")
    return records


async def why_movable(client: Client, kind: Kind) -> str:
    """Why `clusterctl move` may have taken objects of this kind. It takes only kinds with its label."""
    if kind.origin == "builtin":
        return f"clusterctl moves {kind.plural}" if kind.name in ("ConfigMap", "Secret") else ""
    try:
        reply = await client.send("GET", f"{_CRDS}/{kind.crd_name}", accept=METADATA)
    except TenureError:
        return f"the CRD of {kind.name} cannot be read, so clusterctl may have moved its object"
    labels = msgspec.json.decode(reply, type=Resource).metadata.labels
    return f"clusterctl moves {kind.plural}" if _CLUSTERCTL in labels else ""


def _may_yet_look(obj: Resource, ledger: Ledger | None) -> bool:
    """Only its function knows an object's slots, and so its markers."""
    if obj.deleting or was_ready_at(obj, obj.metadata.generation) or (ledger and ledger.passed_to):
        return False
    if ledger is None or not ledger.entries:
        return True
    return ledger.loss is not None or ledger.holder.uid not in ("", obj.metadata.uid)


def _was_reconciled(obj: Resource) -> bool:
    return bool(to_json(getattr(obj, "status", None) or {}).get("conditions"))
