"""Who read what, so that a change wakes exactly its readers."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Protocol

Cause = tuple[str, str] | None
"""The change behind a wake-up: a UID and its new resourceVersion, which is empty if the object went."""


class Reader(Protocol):
    def wake(self, cause: Cause) -> None: ...


class Interests:
    def __init__(self) -> None:
        # Dicts rather than sets, so that readers wake in the order in which they began to wait.
        self._readers: dict[Hashable, dict[Reader, None]] = {}

    def __contains__(self, topic: Hashable) -> bool:
        return topic in self._readers

    def add(self, topic: Hashable, reader: Reader) -> None:
        self._readers.setdefault(topic, {})[reader] = None

    def discard(self, topic: Hashable, reader: Reader) -> None:
        if (readers := self._readers.get(topic)) is not None:
            readers.pop(reader, None)
            if not readers:
                del self._readers[topic]

    def notify(self, topic: Hashable, cause: Cause = None) -> None:
        for reader in self._readers.get(topic, ()):
            reader.wake(cause)
