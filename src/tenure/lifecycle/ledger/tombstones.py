"""Tombstones: the record of a resource that was let go. It is stored data, which the manual describes.

Tombstones live outside the object's namespace, where copying a manifest does not reach. So they outrank the
ledger: a resource that one names is never deleted. None is ever changed, and only the report of a leak is
ever removed. When a resource comes back to an object, a further tombstone with the next number says so.
"""

from __future__ import annotations

import asyncio
import dataclasses
import hashlib
from collections.abc import Container, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any, Literal

import msgspec

from tenure.kube.client.api import Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.base import Model
from tenure.kube.model.builtin import ConfigMap, Namespace
from tenure.kube.model.resource import Meta, Ref
from tenure.lifecycle.ledger import legacy
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import parse_marker, place_of
from tenure.lifecycle.ledger.policies import policy_annotations
from tenure.lifecycle.ledger.states import Moment

NAMESPACE = "tenure-tombstones"
PLACE_LABEL = "tenure.dev/place"
_VERSION = 2
_PLACES_A_READ = 64

Why = Literal[
    "retained",
    "abandoned",
    "orphaned",
    "uninstalled",
    "forced",
    "reclaimed",
    "unproven",
    "moved",
    "copy",
    "lost",
    "undeleted",
    "passed",
    "received",
    "leaked",
]

_LET_GO = ("retained", "abandoned", "orphaned", "uninstalled", "forced")


class Tombstone(Model):
    version: int
    owner: Ref
    why: Why
    at: Moment
    entry: Entry | None = None
    annotations: dict[str, str] | None = None
    """Those of the object's annotations that had a say in keeping the resource."""
    finalizer: str | None = None
    """In place of an entry: a finalizer whose resources are not known, as it had no ledger to go by."""
    ledger: str | None = None
    """With a finalizer: the text of a ledger that could not be read."""


@dataclasses.dataclass(frozen=True)
class Place:
    """The tombstones of one slot of one object, by name. One that cannot be read is None."""

    tombstones: Mapping[str, Tombstone | None]

    @property
    def next_generation(self) -> int:
        return max((m.generation + 1 for name in self.tombstones if (m := parse_marker(name))), default=0)

    def names(self, entry: Entry) -> bool:
        return name_for(entry) in self.tombstones

    def moved_away(self, entry: Entry) -> bool:
        return self.says(entry, "moved")

    def says(self, entry: Entry, why: Why) -> bool:
        tombstone = self.tombstones.get(name_for(entry))
        return tombstone is not None and tombstone.why == why

    def received(self) -> list[Entry]:
        """The entries that former objects have passed to this slot. Only these may have a `carried`."""
        return [t.entry for t in self.tombstones.values() if t and t.why == "received" and t.entry]

    def vouches_for(self, entry: Entry) -> bool:
        return entry.carried is None or any(each.carried == entry.carried for each in self.received())

    def copies(self, marker: str) -> tuple[str, ...]:
        entries = (t.entry for t in self.tombstones.values() if t and t.why == "copy" and t.entry)
        return tuple(sorted(entry.id for entry in entries if entry.id and entry.marker == marker))

    def history(self, marker: str) -> dict[int, Tombstone | None]:
        """A marker's tombstones that say who holds it, by number and in order."""
        parts = ((name.partition("."), tombstone) for name, tombstone in self.tombstones.items())
        numbered = {int(n or 0): t for (stem, _, n), t in parts if stem == marker and (n or "0").isdecimal()}
        return dict(sorted(numbered.items()))

    def returns(self, marker: str) -> int:
        """How many of a marker's tombstones are out of date, once its ledger is moved or restored here."""
        past = (n + 1 for n, t in self.history(marker).items() if t and t.why in ("moved", "reclaimed"))
        return max(past, default=0)

    def latest(self) -> Iterator[Tombstone]:
        """The last tombstone of each marker, the newest first."""
        markers = {name.partition(".")[0] for name in self.tombstones}
        last = (list(history.values())[-1] for marker in markers if (history := self.history(marker)))
        return iter(sorted(filter(None, last), key=lambda tombstone: tombstone.at, reverse=True))

    def has_let_go(self, marker: str, id: str) -> bool:
        """Whether the resource with this marker has no holder any more, or is only a clone."""
        records = (t.entry for t in self.latest() if t.why in _LET_GO and t.entry)
        return id in self.copies(marker) or any(e.marker == marker and e.id in (None, id) for e in records)


def name_for(entry: Entry, why: Why = "retained") -> str:
    if why == "copy":
        return f"{entry.marker}.copy-{_digest(entry.id)}"
    if why == "leaked":
        return f"{entry.marker}.leak-{_digest(entry.id)}"
    if why == "received":
        return f"{entry.marker}.from-{_digest(entry.carried)}"
    return f"{entry.marker}.{entry.returns}" if entry.returns else entry.marker


def _digest(text: str | None) -> str:
    return hashlib.sha256((text or "").encode()).hexdigest()[:12]


class Tombstones:
    """Every answer comes from a live read that began after the question. One read serves all who waited."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._one_read = asyncio.Lock()
        self._questions: list[_Question] = []

    async def at(self, place: str) -> Place:
        question = _Question(place)
        self._questions.append(question)
        try:
            async with self._one_read:
                if question.answer is None:
                    await self._answer([question, *self._questions[:_PLACES_A_READ]])
        except TenureError as error:
            raise TenureError("cannot read the tombstones") from error
        finally:
            self._questions.remove(question)
        return Place(question.answer or {})

    async def write(self, owner: Ref, entry: Entry, why: Why, notes: Mapping[str, str] | None = None) -> str:
        return await write_tombstone(self._client, owner, entry, why, notes)

    async def write_loss(self, owner: Ref, uid: str, finalizer: str) -> None:
        await write_removal(self._client, owner, uid, finalizer, None, "lost")

    async def _answer(self, questions: list[_Question]) -> None:
        places = ",".join({question.place for question in questions})
        found = await self._client.list(ConfigMap, NAMESPACE, selector=f"{PLACE_LABEL} in ({places})")
        for question in questions:
            here = (each for each in found.items if each.metadata.labels.get(PLACE_LABEL) == question.place)
            question.answer = {each.name: _parse(each) for each in here}


@dataclasses.dataclass(eq=False)
class _Question:
    place: str
    answer: dict[str, Tombstone | None] | None = None


async def write_tombstone(
    client: Client, owner: Ref, entry: Entry, why: Why, notes: Mapping[str, str] | None = None
) -> str:
    """Stores a tombstone unless it exists, and returns its name. `notes` are the object's annotations."""
    name, place = name_for(entry, why), place_of(owner, entry.place or entry.slot)
    said = policy_annotations(notes or {}) or None
    record = Tombstone(version=_VERSION, owner=owner, why=why, at=_now(), entry=entry, annotations=said)
    await _store(client, name, {PLACE_LABEL: place}, record)
    return name


async def write_removal(
    client: Client, owner: Ref, uid: str, finalizer: str, ledger: str | None, why: Why = "abandoned"
) -> str:
    """Stores the tombstone of a finalizer whose resources are not known, and returns its name."""
    name = f"{'lost' if why == 'lost' else 'finalizer'}-{place_of(owner, f'{uid}/{finalizer}')}"
    record = Tombstone(version=_VERSION, owner=owner, why=why, at=_now(), finalizer=finalizer, ledger=ledger)
    await _store(client, name, {}, record)
    return name


async def read_tombstones(client: Client) -> dict[str, Tombstone | None]:
    """By name. One that is damaged or of a newer format is None."""
    return {
        each.name: _parse(each)
        for each in (await client.list(ConfigMap, NAMESPACE)).items
        if "tombstone" in (each.data or {}) or parse_marker(each.name)
    }


async def remove_leak_reports(client: Client, gone: Container[tuple[str, str | None, str | None]]) -> None:
    """For resources that no longer exist, each as its driver, account and ID."""
    for stored in (await client.list(ConfigMap, NAMESPACE)).items:
        record = _parse(stored)
        entry = record.entry if record and record.why == "leaked" else None
        if entry and (entry.driver, entry.account, entry.id) in gone:
            await client.delete(stored)


def _parse(stored: ConfigMap) -> Tombstone | None:
    try:
        fields = msgspec.json.decode((stored.data or {}).get("tombstone", ""), type=dict[str, Any])
        record = msgspec.convert(legacy.tombstone_fields(fields), Tombstone)
    except (msgspec.DecodeError, RecursionError):
        return None
    return record if 1 <= record.version <= _VERSION else None


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


async def _store(client: Client, name: str, labels: dict[str, str], record: Tombstone) -> None:
    stored = ConfigMap(
        metadata=Meta(name=name, namespace=NAMESPACE, labels=labels),
        data={"tombstone": msgspec.json.encode(record).decode()},
    )
    try:
        await _create_once(client, stored)
    except ApiError as error:
        if error.code != 404:
            raise
        await _create_once(client, Namespace(metadata=Meta(name=NAMESPACE)))
        await _create_once(client, stored)


async def _create_once(client: Client, obj: ConfigMap | Namespace) -> None:
    try:
        await client.create(obj)
    except ApiError as error:
        if error.reason != "AlreadyExists":
            raise
