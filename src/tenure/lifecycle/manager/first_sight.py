"""What may have happened to an object's ledger before this process saw the object."""

from __future__ import annotations

from typing import Any

import msgspec

from tenure.kube.client.api import FIELD_MANAGER
from tenure.kube.model.base import to_json
from tenure.kube.model.deep_json import decode_json
from tenure.kube.model.resource import Resource
from tenure.lifecycle.state.memory import History


class _Writer(msgspec.Struct):
    manager: str = ""
    fields: msgspec.Raw = msgspec.field(default=msgspec.Raw(), name="fieldsV1")


class _Metadata(msgspec.Struct, rename="camel"):
    managed_fields: list[_Writer] = []


class _Object(msgspec.Struct):
    metadata: _Metadata


_OBJECT = msgspec.json.Decoder(_Object)


def written_by_another(data: bytes | msgspec.Raw, annotation: str) -> bool:
    """The API server records who last changed each field, which shows an old export that was put back."""
    field = f'"f:{annotation}"'.encode()
    writers = [
        w.manager for w in decode_json(_OBJECT, data).metadata.managed_fields if field in bytes(w.fields)
    ]
    return bool(writers) and FIELD_MANAGER not in writers


def history_without_ledger(obj: Resource) -> History:
    """`kubectl replace` drops annotations and finalizers, but leaves the status."""
    status: Any = getattr(obj, "status", None)
    if status is None or not to_json(status):
        return "new"
    conditions = getattr(status, "conditions", None)
    ready = conditions is None or any((c.type, c.status) == ("Ready", "True") for c in conditions)
    return "ready" if ready else "served"
