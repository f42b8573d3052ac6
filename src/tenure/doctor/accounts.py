"""Deciding from the cluster's records whether a marked resource has leaked. If unsure, it has not."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import msgspec

from tenure.doctor.handles import Reader
from tenure.doctor.ledgers import ledgers_on
from tenure.doctor.live import Live
from tenure.kube.client.api import METADATA, Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import to_json
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Kind, Ref, Resource, is_builtin
from tenure.lifecycle.declare.controller import AnyDriver, Controller
from tenure.lifecycle.ledger.annotation import ledger_text, parse_ledger
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import derive_marker, parse_marker
from tenure.lifecycle.ledger.states import Remarking
from tenure.lifecycle.ledger.tombstones import NAMESPACE, Tombstone
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.ownership import Ownership

Verdict = Literal["leaked", "unaged", "young", "abandoned", "retained", "moved", "unknown"]

_CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_GENERATIONS = 6
_CLUSTERCTL = "clusterctl.cluster.x-k8s.io"
_BY_TOMBSTONE: dict[str, Verdict] = {
    "abandoned": "abandoned",
    "forced": "abandoned",
    "retained": "retained",
    "uninstalled": "retained",
    "orphaned": "retained",
    "moved": "moved",
}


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
        text = ledger_text(obj.metadata.annotations, controller.finalizer)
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
        for ledger in ledgers_on(item):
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
        self._driver = driver
        self._installation = installation
        self._books = books
        self._stones = stones
        self._entries = [pair for each in books for pair in each.entries]
        self._ids = {(entry.account, entry.id) for _, entry in self._entries if entry.driver == driver.name}
        # An entry that has no ID yet may stand for any resource with its marker.
        self._marked = {
            (driver.abbreviate(marker), entry.id)
            for _, entry in self._entries
            for marker in (
                entry.marker,
                entry.state.marker if isinstance(entry.state, Remarking) else entry.marker,
            )
        }
        self._gaps = [gap for each in books for gap in each.gaps]

    def is_in_use(self, marker: str, account: str | None, id: str) -> bool:
        return bool({(marker, id), (marker, None)} & self._marked) or (account, id) in self._ids

    @functools.cached_property
    def _tombstones(self) -> dict[tuple[str, str | None], tuple[str, Tombstone | None]]:
        """By marker, and for a copy by its ID too. A later tombstone of a marker replaces an earlier one."""
        return {
            (self._driver.abbreviate(name.partition(".")[0]), _copied_id(stone)): (name, stone)
            for name, stone in sorted(self._stones.items())
        }

    @functools.cached_property
    def _living(self) -> dict[str, str]:
        """Why each marker may still matter to an object, in whatever generation: tombstones get deleted."""
        reasons = {}
        slots = {entry.slot for entry in (*(e for _, e in self._entries), *_entries_in(self._stones))}
        for ref in (ref for each in self._books for ref in each.without_ledger):
            for slot, generation in itertools.product(slots, range(_GENERATIONS)):
                marker = derive_marker(self._installation, ref, slot, generation)
                reasons[self._driver.abbreviate(str(marker))] = (
                    f"{ref} exists, and would find it by its marker"
                )
        for ref, entry in self._entries:
            why = (
                f"{ref} records another resource for {entry.slot}; this may be a copy, or one that it forgot"
            )
            if own := parse_marker(entry.marker):
                for generation in range(own.generation + _GENERATIONS):
                    reasons[self._driver.abbreviate(str(own._replace(generation=generation)))] = why
        return reasons

    def judge(self, marker: str, id: str, movable: str) -> tuple[Verdict, str]:
        """The verdict on a resource that no ledger names, whatever its age."""
        if found := self._tombstones.get((marker, id)) or self._tombstones.get((marker, None)):
            name, stone = found
            if stone and stone.why == "copy":
                return "unknown", f"it is somebody's copy of a resource of {stone.owner}"
            if stone is None or stone.why not in _BY_TOMBSTONE:
                return "unknown", f"see its tombstone, ConfigMap {NAMESPACE}/{name}"
            if stone.entry and stone.entry.id not in (None, id):
                return "unknown", f"it has the marker of {stone.entry.id}, and may be somebody's copy of that"
            return _BY_TOMBSTONE[stone.why], f"{stone.why} by {stone.owner} on {stone.at:%Y-%m-%d}"
        if marker in self._living:
            return "unknown", self._living[marker]
        if self._gaps:
            return "unknown", f"it may be in use: {self._gaps[0]}"
        if movable:
            advice = "if no object has left this cluster, pass --never-moved"
            return "unknown", f"it may belong to an object in another cluster: {movable}; {advice}"
        return "leaked", "no ledger and no tombstone names it"


def _copied_id(stone: Tombstone | None) -> str | None:
    return stone.entry.id if stone and stone.entry and stone.why == "copy" else None


def _entries_in(stones: dict[str, Tombstone | None]) -> Iterator[Entry]:
    return (stone.entry for stone in stones.values() if stone and stone.entry)


def _was_reconciled(obj: Resource) -> bool:
    return bool(to_json(getattr(obj, "status", None) or {}).get("conditions"))
