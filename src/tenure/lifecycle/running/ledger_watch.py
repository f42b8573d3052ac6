"""Following each object's ledger between reconciles, to notice when someone drops it or sets it back."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from tenure.kube.client.api import FIELD_MANAGER
from tenure.kube.model.base import to_json
from tenure.kube.model.deep_json import decode_json
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.ledger.annotation import header_of, ledger_key, ledger_text
from tenure.lifecycle.state.memory import History, Memory
from tenure.runtime.store import Key, Store, key_of


class _Writer(msgspec.Struct):
    manager: str = ""
    fields: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="fieldsV1")


class _Metadata(msgspec.Struct, rename="camel"):
    managed_fields: list[_Writer] = []


class _Object(msgspec.Struct):
    metadata: _Metadata


_OBJECT = msgspec.json.Decoder(_Object)


class LedgerWatch:
    def __init__(self, finalizer: str, store: Store, memories: Mapping[Key, Memory]) -> None:
        self._finalizer = finalizer
        self._store = store
        self._memories = memories
        self._edited: set[str] = set()
        self._set_back: dict[Key, float] = {}

    def text(self, obj: Resource) -> str | None:
        return ledger_text(obj.metadata.annotations, self._finalizer)

    def inspect(self, obj: Resource, data: bytes | msgspec.Raw) -> None:
        """Called by the informer before `on_first_version`, while the managedFields are still there."""
        key = ledger_key(obj.metadata.annotations, self._finalizer)
        header = header_of(obj.metadata.annotations.get(key, ""))
        # A ledger with another UID came with a restore, which `reconcile/opening.py` sees by itself.
        if header and header.holder.uid in ("", obj.metadata.uid) and _written_by_another(data, key):
            self._edited.add(obj.metadata.uid)

    def on_first_version(self, obj: Resource, memory: Memory) -> None:
        text = self.text(obj)
        header = header_of(text or "")
        # A restored object has no status. With a status, another UID means that an old export was applied.
        another = (
            header
            and header.holder.uid not in ("", obj.metadata.uid)
            and _history_without_ledger(obj) != "new"
        )
        edited = memory.ledger_edited = bool(another) or obj.metadata.uid in self._edited
        memory.history = "edited" if edited else "new" if text else _history_without_ledger(obj)
        self._edited.discard(obj.metadata.uid)

    def see(self, obj: Resource, memory: Memory) -> None:
        text = self.text(obj)
        memory.see(obj.metadata, text)
        if memory.ledger != text:
            self._set_back.setdefault(memory.key, time.monotonic())
        else:
            self._set_back.pop(memory.key, None)

    def trust_last_leader(self, seconds: float) -> None:
        """Forgets ledgers that have been missing for long, since the last leader removed those on purpose."""
        for key, since in list(self._set_back.items()):
            obj, memory = self._store.objects.get(key), self._memories.get(key)
            if obj and memory and self.text(obj) is None and time.monotonic() - since > seconds:
                memory.ledger = None

    def forget(self, obj: Resource) -> None:
        self._edited.discard(obj.metadata.uid)
        self._set_back.pop(key_of(obj), None)

    def remembered(self) -> Iterator[tuple[Ref, str]]:
        """The objects whose ledgers are waiting to be restored, each with the ledger that we know."""
        for key in list(self._set_back):
            obj, memory = self._store.objects.get(key), self._memories.get(key)
            given_up = obj and obj.deleting and self._finalizer not in obj.metadata.finalizers
            if obj and memory and memory.ledger and memory.ledger != self.text(obj) and not given_up:
                yield obj.ref, memory.ledger
            else:
                del self._set_back[key]


def _written_by_another(data: bytes | msgspec.Raw, annotation: str) -> bool:
    """The API server records who last changed each field, which shows an old export that was put back."""
    field = f'"f:{annotation}"'.encode()
    writers = [
        w.manager for w in decode_json(_OBJECT, data).metadata.managed_fields if field in bytes(w.fields)
    ]
    return bool(writers) and FIELD_MANAGER not in writers


def _history_without_ledger(obj: Resource) -> History:
    """`kubectl replace` drops annotations and finalizers, but leaves the status."""
    status: Any = getattr(obj, "status", None)
    if status is None or not to_json(status):
        return "new"
    conditions = getattr(status, "conditions", None)
    ready = conditions is None or any((c.type, c.status) == ("Ready", "True") for c in conditions)
    return "ready" if ready else "served"
