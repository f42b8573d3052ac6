"""Deciding from the cluster's records whether a marked resource has leaked. If unsure, it has not."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec

from tenure.doctor.handles import Reader
from tenure.doctor.ledgers import ledger_of
from tenure.doctor.live import Live
from tenure.kube.client.api import METADATA, Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import to_json
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Kind, Ref, Resource, is_builtin
from tenure.lifecycle.declare.controller import AnyDriver, Controller
from tenure.lifecycle.ledger.format import LEDGER, Entry, parse_ledger
from tenure.lifecycle.ledger.markers import derive_marker
from tenure.lifecycle.ledger.tombstones import NAMESPACE, Tombstone
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.ownership import Ownership

Verdict = Literal["leaked", "unaged", "young", "abandoned", "retained", "moved", "unknown"]

_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_CLUSTERCTL = "clusterctl.cluster.x-k8s.io"
_BY_TOMBSTONE: dict[str, Verdict] = {"abandoned": "abandoned", "retained": "retained", "moved": "moved"}


@dataclasses.dataclass
class Books:
    """The ledger entries of objects in every namespace."""

    entries: list[tuple[Ref, Entry]] = dataclasses.field(default_factory=list)
    without_ledger: list[Ref] = dataclasses.field(default_factory=list)
    gaps: list[str] = dataclasses.field(default_factory=list)
    """Why some object may have a resource that no entry names."""


async def read_books(reader: Reader, controller: Controller[Any]) -> Books:
    books, objects = Books(), await reader.all(controller.kind.model)
    for obj in objects:
        text = obj.metadata.annotations.get(LEDGER)
        try:
            ledger = parse_ledger(text) if text is not None else None
        except Failure:
            books.gaps.append(f"the ledger of {obj.ref} cannot be read")
            continue
        if ledger:
            books.entries += [(obj.ref, entry) for entry in ledger.entries]
            books.gaps += [f"{obj.ref} has lost an earlier ledger"] if ledger.lost else []
        elif isinstance(obj, Undecodable) or not controller.serves or controller.serves(obj):
            books.without_ledger.append(obj.ref)
            if controller.finalizer in obj.metadata.finalizers or not (obj.deleting or _was_reconciled(obj)):
                books.gaps.append(f"{obj.ref} has no ledger, as after a restore")
    owners = {(obj.namespace, obj.name) for obj in objects}
    for owned in (owned for owned in controller.owns if owned.orphaned):
        kin = Ownership(controller.kind, owned)
        for child in await reader.all(owned.model):
            if not child.deleting and kin.owner_key(child) not in (None, *owners):
                books.gaps.append(f"{child.ref} still exists, but its owner does not")
    return books


async def read_all_books(client: Client) -> Books:
    """The ledgers on objects of any kind. A controller outside the targets may use the same driver."""
    books, source = Books(), await Live.open(client)
    for item in await source.everything():
        if ledger := ledger_of(item):
            books.entries += [(item.ref, entry) for entry in ledger.entries]
    custom = (kind for kind in source.catalog.kinds.values() if not is_builtin(kind.group))
    books.gaps += [f"{kind.crd_name} cannot be listed" for kind in custom if kind.crd_name in source.gaps]
    return books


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


class Accounts:
    """Built after the provider was listed. An entry is stored before its create, so none can be missed."""

    def __init__(
        self,
        driver: AnyDriver,
        installation: str,
        books: Sequence[Books],
        stones: dict[str, Tombstone | None],
    ) -> None:
        entries = [entry for each in books for _, entry in each.entries]
        self._markers = {driver.abbreviate(entry.marker) for entry in entries}
        self._ids = {(entry.account, entry.id) for entry in entries if entry.driver == driver.name}
        self._stones = {driver.abbreviate(name): (name, stone) for name, stone in stones.items()}
        slots = {entry.slot for entry in (*entries, *_entries_in(stones))}
        self._derivable = {
            driver.abbreviate(str(derive_marker(installation, ref, slot))): ref
            for each in books
            for ref in each.without_ledger
            for slot in slots
        }
        self._gaps = [gap for each in books for gap in each.gaps]

    def is_in_use(self, marker: str, account: str | None, id: str) -> bool:
        return marker in self._markers or (account, id) in self._ids

    def judge(self, marker: str, movable: str) -> tuple[Verdict, str]:
        """The verdict on a resource that no ledger names, whatever its age."""
        if marker in self._stones:
            name, stone = self._stones[marker]
            if stone is None or stone.why not in _BY_TOMBSTONE:
                return "unknown", f"see its tombstone, ConfigMap {NAMESPACE}/{name}"
            return _BY_TOMBSTONE[stone.why], f"{stone.why} by {stone.owner} on {stone.at:%Y-%m-%d}"
        if marker in self._derivable:
            return "unknown", f"{self._derivable[marker]} exists, and would find it by its marker"
        if self._gaps:
            return "unknown", f"it may be in use: {self._gaps[0]}"
        if movable:
            advice = "if no object has left this cluster, pass --never-moved"
            return "unknown", f"it may belong to an object in another cluster: {movable}; {advice}"
        return "leaked", "no ledger and no tombstone names it"


def _entries_in(stones: dict[str, Tombstone | None]) -> Iterator[Entry]:
    return (stone.entry for stone in stones.values() if stone and stone.entry)


def _was_reconciled(obj: Resource) -> bool:
    return bool(to_json(getattr(obj, "status", None) or {}).get("conditions"))
