"""Tombstones: the record of a resource that was let go. This is stored data; see docs/stored-formats.md."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Literal

import msgspec

from tenure.kube.client import Client
from tenure.kube.core import ConfigMap, Namespace
from tenure.kube.errors import ApiError
from tenure.kube.model import Model
from tenure.kube.resource import Meta, Ref
from tenure.lifecycle.ledger import Entry
from tenure.lifecycle.markers import parse_marker, place_of

NAMESPACE = "tenure-tombstones"
PLACE_LABEL = "tenure.dev/place"

Why = Literal["retained", "abandoned", "unproven"]


class Tombstone(Model):
    version: int
    owner: Ref
    why: Why
    at: datetime
    entry: Entry


async def write_tombstone(client: Client, owner: Ref, entry: Entry, why: Why) -> None:
    """Stores a tombstone, unless its marker has one. It needs no provider credentials."""
    record = Tombstone(
        version=1, owner=owner, why=why, at=datetime.now(UTC).replace(microsecond=0), entry=entry
    )
    stone = ConfigMap(
        metadata=Meta(
            name=entry.marker, namespace=NAMESPACE, labels={PLACE_LABEL: place_of(owner, entry.slot)}
        ),
        data={"tombstone": msgspec.json.encode(record).decode()},
    )
    try:
        await _create_once(client, stone)
    except ApiError as error:
        if error.code != 404:
            raise
        await _create_once(client, Namespace(metadata=Meta(name=NAMESPACE)))
        await _create_once(client, stone)


async def next_generation(client: Client, owner: Ref, slot: str) -> int:
    """The first marker generation in this place that no tombstone has. Always a live read."""
    stones = await client.list(ConfigMap, NAMESPACE, selector=f"{PLACE_LABEL}={place_of(owner, slot)}")
    markers = (parse_marker(stone.name) for stone in stones.items)
    return max((marker.generation + 1 for marker in markers if marker), default=0)


async def _create_once(client: Client, obj: ConfigMap | Namespace) -> None:
    try:
        await client.create(obj)
    except ApiError as error:
        if error.code != 409:
            raise
