"""Refusing the DELETE of a protected object, so that it does not even begin to terminate.

The webhook fails open. The finalizer does the real protecting: see `lifecycle/reconcile/intent.py`.
"""

from __future__ import annotations

from typing import Any

import msgspec

from tenure.clusterctl import DELETE_FOR_MOVE
from tenure.kube.client.api import Client
from tenure.kube.errors import ApiError
from tenure.kube.model.builtin import Namespace
from tenure.kube.model.decoding import metadata_of
from tenure.kube.model.resource import Kind, Meta, Resource
from tenure.lifecycle.declare.controller import OWN_FINALIZER_PREFIX
from tenure.lifecycle.ledger.annotation import ledgers_in
from tenure.lifecycle.ledger.instructions import instructions_in, may_be_moved_from
from tenure.lifecycle.ledger.policies import DELETION_POLICY
from tenure.lifecycle.ledger.renames import is_rolled_back
from tenure.lifecycle.outcomes import Failure

Json = dict[str, Any]

PROTECT = "/protect"


async def refuse_protected(request: Json, client: Client, default: str) -> Json:
    """`default` is the installation's policy. A delete that is part of a move or a rename is admitted."""
    meta = msgspec.convert(request["oldObject"]["metadata"], Meta)
    if meta.deletion_timestamp or DELETE_FOR_MOVE in meta.annotations:
        return {"allowed": True}
    try:
        source = await _protected_by(meta, client, default)
    except Failure:
        source = None  # The teardown reports the annotation, and deletes nothing.
    if source is None or await _goes_with_namespace(meta, client) or await _is_renamed(request, meta, client):
        return {"allowed": True}
    is_own = DELETION_POLICY in meta.annotations
    lift = "remove that annotation" if is_own else f"annotate it with {DELETION_POLICY}=delete"
    message = f"{meta.name} is protected by {source}. To delete it, first {lift}"
    return {"allowed": False, "status": {"code": 403, "reason": "Forbidden", "message": message}}


async def _protected_by(meta: Meta, client: Client, default: str) -> str | None:
    if policy := instructions_in(meta).policy:
        return f"its annotation {DELETION_POLICY}" if policy == "protect" else None
    held = any(name.startswith(OWN_FINALIZER_PREFIX) for name in meta.finalizers)
    if not (held or any(ledgers_in(meta.annotations))):
        return None
    namespace = await client.get(Namespace, meta.namespace) if meta.namespace else None
    if namespace and (policy := instructions_in(namespace.metadata).policy):
        return str(namespace.ref) if policy == "protect" else None
    return "--deletion-policy" if default == "protect" else None


async def _goes_with_namespace(meta: Meta, client: Client) -> bool:
    """A refusal cannot save the namespace. A terminating object keeps its children, and can move out."""
    try:
        namespace = await client.get(Namespace, meta.namespace) if meta.namespace else None
    except ApiError:
        return False
    return namespace is not None and namespace.deleting


async def _is_renamed(request: Json, meta: Meta, client: Client) -> bool:
    if instructions_in(meta).moved_to or any(each.passed_to for each in ledgers_in(meta.annotations)):
        return True
    served, name = request["resource"], request["kind"]["kind"]
    kind = Kind(Resource, served["group"], served["version"], name, served["resource"], bool(meta.namespace))
    old = kind.ref(meta.namespace, meta.name)
    async for page in client.pages(kind.path(meta.namespace), metadata_only=True):
        for other in map(metadata_of, page.items or ()):
            # The annotation stays in Git after its move, and then says nothing about this object.
            asks = meta.name in may_be_moved_from(other) and not other.deletion_timestamp
            if is_rolled_back(old, meta, other):
                return True
            if asks and not any(old in ledger.names[:-1] for ledger in ledgers_in(other.annotations)):
                return True
    return False
