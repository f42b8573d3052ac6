"""Tombstones: the record of a resource that was let go. This is stored data; see docs/stored-formats.md."""

from __future__ import annotations

import asyncio
import dataclasses
from datetime import UTC, datetime
from typing import Literal

import msgspec

from tenure.kube.client.api import Client
from tenure.kube.errors import ApiError
from tenure.kube.model.base import Model
from tenure.kube.model.builtin import ConfigMap, Namespace
from tenure.kube.model.resource import Meta, Ref
from tenure.lifecycle.ledger.format import Entry, Moment
from tenure.lifecycle.ledger.markers import parse_marker, place_of

NAMESPACE = "tenure-tombstones"
PLACE_LABEL = "tenure.dev/place"
_PLACES_A_READ = 64

Why = Literal["retained", "abandoned", "unproven", "moved"]


class Tombstone(Model):
    version: int
    owner: Ref
    why: Why
    at: Moment
    entry: Entry | None = None
    finalizer: str | None = None
    """In place of an entry: a finalizer that was removed while no ledger said what it stood for."""
    ledger: str | None = None
    """With a finalizer: the text of a ledger that could not be read."""


async def write_tombstone(client: Client, owner: Ref, entry: Entry, why: Why) -> None:
    """Stores a tombstone, unless its marker has one. It needs no provider credentials."""
    record = Tombstone(version=1, owner=owner, why=why, at=_now(), entry=entry)
    await _store(client, entry.marker, {PLACE_LABEL: place_of(owner, entry.slot)}, record)


async def write_removal(client: Client, owner: Ref, uid: str, finalizer: str, ledger: str | None) -> str:
    """Stores the tombstone of a finalizer, and returns its name."""
    name = f"finalizer-{place_of(owner, f'{uid}/{finalizer}')}"
    record = Tombstone(version=1, owner=owner, why="abandoned", at=_now(), finalizer=finalizer, ledger=ledger)
    await _store(client, name, {}, record)
    return name


async def read_tombstones(client: Client) -> dict[str, Tombstone | None]:
    """By name. One that is damaged or of a newer format is None."""
    stones = (await client.list(ConfigMap, NAMESPACE)).items
    return {
        stone.name: _parse((stone.data or {}).get("tombstone", ""))
        for stone in stones
        if "tombstone" in (stone.data or {}) or parse_marker(stone.name)
    }


def _parse(text: str) -> Tombstone | None:
    try:
        record = msgspec.json.decode(text, type=Tombstone)
    except (msgspec.DecodeError, RecursionError):
        return None
    return record if record.version == 1 else None


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


async def _store(client: Client, name: str, labels: dict[str, str], record: Tombstone) -> None:
    stone = ConfigMap(
        metadata=Meta(name=name, namespace=NAMESPACE, labels=labels),
        data={"tombstone": msgspec.json.encode(record).decode()},
    )
    try:
        await _create_once(client, stone)
    except ApiError as error:
        if error.code != 404:
            raise
        await _create_once(client, Namespace(metadata=Meta(name=NAMESPACE)))
        await _create_once(client, stone)


class Generations:
    """Finds the first marker generation in a place that no tombstone has.

    Every answer comes from a live read that began after the question. One read serves all who were waiting.
    """

    def __init__(self, client: Client) -> None:
        self._client = client
        self._one_read = asyncio.Lock()
        self._questions: list[_Question] = []

    async def next(self, owner: Ref, slot: str) -> int:
        question = _Question(place_of(owner, slot))
        self._questions.append(question)
        try:
            async with self._one_read:
                if question.answer is None:
                    await self._answer([question, *self._questions[:_PLACES_A_READ]])
        finally:
            self._questions.remove(question)
        return question.answer or 0

    async def _answer(self, questions: list[_Question]) -> None:
        places = ",".join({question.place for question in questions})
        stones = await self._client.list(ConfigMap, NAMESPACE, selector=f"{PLACE_LABEL} in ({places})")
        markers = [marker for stone in stones.items if (marker := parse_marker(stone.name))]
        for question in questions:
            question.answer = max((m.generation + 1 for m in markers if m.place == question.place), default=0)


@dataclasses.dataclass(eq=False)
class _Question:
    place: str
    answer: int | None = None


async def _create_once(client: Client, obj: ConfigMap | Namespace) -> None:
    try:
        await client.create(obj)
    except ApiError as error:
        if error.code != 409:
            raise
