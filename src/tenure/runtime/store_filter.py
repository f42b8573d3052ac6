"""Keeps other parties' objects out of a store, so that memory does not grow with them.

The informer still watches the whole kind. An object is kept if an index files it, or if a reader waits for
its name, and then stays until it is deleted. Whoever needs one that was dropped has it loaded.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from tenure.kube.model.resource import Resource
from tenure.runtime.index import Index
from tenure.runtime.store import Key, Store, key_of

_BITS = 1 << 21


class Load:
    """A live read of objects that the store lacks. It must not undo what the watch brings meanwhile."""

    def __init__(self) -> None:
        self.changed: set[Key] = set()
        self.relisted = False

    def is_outdated(self, key: Key) -> bool:
        return self.relisted or key in self.changed


class StoreFilter:
    def __init__(self, store: Store) -> None:
        self.indexes: dict[Index[Any], bool] = {}
        """Each with whether the store has every object that it files."""
        self._store = store
        # One bit for each hash of a dropped name. A collision only costs a request.
        self._dropped = bytearray()
        self._loads: set[Load] = set()

    def keep(self, index: Index[Any]) -> bool:
        """Keeps what the index files from now on. Returns whether nothing of that has been dropped."""
        return self.indexes.setdefault(index, not self._dropped)

    def passes(self, obj: Resource) -> bool:
        key, store = key_of(obj), self._store
        if key in store.objects or store.is_awaited(key) or any(index.keys(obj) for index in self.indexes):
            return True
        self._dropped = self._dropped or bytearray(_BITS // 8)
        byte, bit = divmod(hash(key) % _BITS, 8)
        self._dropped[byte] |= 1 << bit
        return False

    def may_have_dropped(self, key: Key) -> bool:
        byte, bit = divmod(hash(key) % _BITS, 8)
        return bool(self._dropped and self._dropped[byte] >> bit & 1)

    @contextlib.contextmanager
    def loading(self) -> Iterator[Load]:
        self._loads.add(load := Load())
        try:
            yield load
        finally:
            self._loads.remove(load)

    def on_event(self, key: Key) -> None:
        for load in self._loads:
            load.changed.add(key)

    def on_list(self) -> None:
        for load in self._loads:
            load.relisted = True
