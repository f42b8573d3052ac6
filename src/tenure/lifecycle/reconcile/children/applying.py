"""Keeping a child's contents as its controller describes them, by server-side apply.

The cache has no managedFields, and a settled child must cost no request. So a child carries a fingerprint of
the fields that were last applied, which shows when one is dropped, and its values are compared here. Where
that is not conclusive, as with an injected sidecar, a dry run decides, and its answer is remembered.
"""

from __future__ import annotations

import hashlib
from typing import Any, TypeVar

import msgspec

from tenure.kube.client.api import FIELD_MANAGER
from tenure.kube.errors import ApiError
from tenure.kube.model.base import replace, to_json
from tenure.kube.model.field_paths import fingerprint
from tenure.kube.model.managed_fields import handed_to
from tenure.kube.model.patches import covers, set_fields
from tenure.kube.model.resource import Resource
from tenure.lifecycle.ledger import legacy
from tenure.lifecycle.ledger.annotation import ledger_texts
from tenure.lifecycle.state.ownership import BOOKKEEPING
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.assignment import ASSIGNED_PREFIX
from tenure.runtime.cache import Stale

C = TypeVar("C", bound=Resource)

APPLIED = "applied.tenure.dev/"


def manager_of(scope: Scope) -> str:
    """Not `tenure`, under which a child's own controller writes its ledger and finalizer."""
    return f"{FIELD_MANAGER}/{scope.services.controller.name}"


def note_of(scope: Scope) -> str:
    return APPLIED + scope.services.controller.name


def stamped(scope: Scope, want: C) -> C:
    """The child with the fingerprint of its fields. That has no value outside a list, so none of a Secret."""
    annotations = {**want.metadata.annotations, note_of(scope): fingerprint(_content(want, None))}
    return replace(want, metadata=replace(want.metadata, annotations=annotations))


async def apply(scope: Scope, have: C, want: C) -> C | None:
    """Returns the child as it now is, or None if it has gone. `want` is `stamped`."""
    content, note = _content(want, have), note_of(scope)
    body = _with_bookkeeping(content, have, want)
    cache, manager = scope.services.cache, manager_of(scope)
    if have.metadata.annotations.get(note) == want.metadata.annotations[note]:
        stored = _content(have, None)
        if covers(stored, content):
            return have
        applied = scope.memory.effects.applied
        if applied.get(have.ref) == (state := _digest([stored, content])):
            return have
        if (trial := await cache.apply(have, body, manager=manager, dry_run=True)) is None:
            return None
        if _content(trial, None) == stored:
            applied[have.ref] = state
            return have
    current = await _claim_fields(scope, have, is_first=note not in have.metadata.annotations)
    return current and scope.current.wrote(current, await cache.apply(current, body, manager=manager))


async def _claim_fields(scope: Scope, child: C, *, is_first: bool) -> C | None:
    client = scope.services.cache.client
    kind = client.served(child.__kind__)
    try:
        entries = await client.managed_fields(child)
    except ApiError as error:
        if error.object_missing:
            raise Stale(f"{child.ref} has gone") from None
        raise
    annotations = child.metadata.annotations
    has_other_writers = ledger_texts(annotations) or any(key.startswith(APPLIED) for key in annotations)
    earlier = legacy.child_fields(entries, kind.api_version) if is_first and not has_other_writers else None
    wanted = handed_to(manager_of(scope), entries, kind.api_version, earlier)
    return (
        child
        if wanted == entries
        else await scope.current.patch(child, {"metadata": {"managedFields": wanted}})
    )


def _content(obj: Resource, have: Resource | None) -> dict[str, Any]:
    """What the author describes: all but the status and the metadata that `making.py` keeps."""
    body = set_fields(obj, have)
    body.pop("status", None)
    annotations = {k: v for k, v in obj.metadata.annotations.items() if k not in BOOKKEEPING}
    return body | {"metadata": {"labels": dict(obj.metadata.labels), "annotations": annotations}}


def _with_bookkeeping(content: dict[str, Any], have: Resource, want: Resource) -> dict[str, Any]:
    """Our owners, finalizer, annotations and label came with the create, so omitting them removes them."""
    old, new = have.metadata, want.metadata
    notes = {key: old.annotations[key] for key in BOOKKEEPING if key in old.annotations}
    assigned = {key: value for key, value in old.labels.items() if key.startswith(ASSIGNED_PREFIX)}
    metadata = {
        "name": have.name,
        "labels": content["metadata"]["labels"] | assigned,
        "annotations": content["metadata"]["annotations"] | notes,
        "finalizers": [name for name in new.finalizers if name in old.finalizers],
        "ownerReferences": to_json(
            [owner for owner in new.owner_references if owner in old.owner_references]
        ),
    }
    body = _with_account_alias(content) if want.__kind__.origin == "builtin" else content
    return {**body, "metadata": {key: value for key, value in metadata.items() if value}}


def _with_account_alias(value: Any) -> Any:
    """The server copies a pod's serviceAccountName to serviceAccount and back, so both must go together."""
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("containers"), list) and "serviceAccountName" in value:
        return {**value, "serviceAccount": value["serviceAccountName"]}
    return {key: _with_account_alias(inner) for key, inner in value.items()}


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]
