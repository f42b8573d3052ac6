"""Turning what earlier releases stored into today's format. No other module knows the older ones.

Formats 1 and 2 kept a slot's state in separate fields and flags. Format 1 also names no holder, and left the
defaults out of sites. A ledger is converted whenever it is read, and stored anew at its next reconcile.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Any, Literal

import msgspec

from tenure.kube.client.api import FIELD_MANAGER
from tenure.kube.model.base import Model, replace
from tenure.kube.model.managed_fields import Fields
from tenure.kube.model.resource import Meta
from tenure.lifecycle.ledger import states
from tenure.lifecycle.ledger.format import Holder, Ledger
from tenure.lifecycle.ledger.markers import parse_marker
from tenure.lifecycle.ledger.policies import GUARD_PREFIX

_CLOCK_SKEW = timedelta(minutes=5)


class _Attempt(states.Attempt):
    unseen: bool = False
    deleted: bool = False


class _Flags(Model):
    origin: Literal["created", "adopting", "adopted", "inherited", "observed"]
    id: str | None = None
    attempt: _Attempt | None = None
    next_marker: str | None = None
    doubles: tuple[str, ...] = ()


def ledger_fields(stored: dict[str, Any]) -> dict[str, Any]:
    """The fields of a ledger other than its entries."""
    if stored.get("version") in (1, 2) and (lost := stored.pop("lost", None)):
        stored["loss"] = {"at": lost, "rebuilding": True}
    return stored


def entry_fields(old: dict[str, Any]) -> dict[str, Any]:
    """An entry of format 1 or 2, as format 3 would have stored it."""
    state = msgspec.to_builtins(_state(msgspec.convert(old, _Flags)))
    kept = {name: old[name] for name in old.keys() - {"origin", "id", "attempt", "nextMarker", "doubles"}}
    # Format 2 stored whatever policy the author had passed, such as "Retain". Only a clear one deletes.
    policy = old.get("policy") if old.get("policy") in ("delete", "observe") else "retain"
    return kept | {"state": state, "policy": policy}


def tombstone_fields(stored: dict[str, Any]) -> dict[str, Any]:
    """A tombstone of format 1 has an entry of ledger format 1 or 2."""
    old = stored.get("version") == 1 and isinstance(stored.get("entry"), dict)
    return stored | {"entry": entry_fields(stored["entry"])} if old else stored


def _state(old: _Flags) -> states.State:
    flags = old.attempt
    attempt = flags and states.Attempt(
        token=flags.token, at=flags.at, pending=flags.pending, unanswered=flags.unanswered
    )
    if old.origin == "observed":
        return states.Observed(id=old.id)
    if old.origin == "adopting":
        return states.Adopting(id=old.id, attempt=attempt)
    # A resource that was recognised by its marker was stored as created, but without a create's token.
    origin: states.Origin = (
        "recognised" if old.origin == "created" and not (flags and flags.token) else old.origin
    )
    if old.id is None:
        sent = attempt if origin == "created" else None
        return states.Creating(attempt=sent) if sent else states.Vacant(origin=origin, attempt=attempt)
    held: dict[str, Any] = {"id": old.id, "origin": origin, "attempt": attempt, "doubles": old.doubles}
    if flags and flags.deleted:
        return states.Deleting(**held)
    if old.next_marker:
        return states.Remarking(**held, marker=old.next_marker)
    return states.Unseen(**held) if flags and flags.unseen else states.Bound(**held)


def with_holder(ledger: Ledger) -> Ledger:
    """The ledger with its holder. In format 1, only the markers say which installation that is."""
    if ledger.version == 2 and not ledger.holder.uid:
        raise ValueError("it names no holder")
    if ledger.version > 1:
        return ledger
    marker = parse_marker(ledger.entries[0].marker) if ledger.entries else None
    return replace(ledger, holder=Holder(installation=marker.installation if marker else ""))


def is_on_its_original(ledger: Ledger, us: Holder, meta: Meta, *, edited: bool) -> bool:
    """Whether a ledger of format 1 is on the object that it was written for, or at least in its cluster.

    An installation that is named after its cluster settles that. Otherwise a restore shows in that someone
    else wrote the ledger, or in an object that is younger than its resources.
    """
    if ledger.version > 1 or ledger.holder.installation != us.installation:
        return False
    dates = [entry.attempt.at + _CLOCK_SKEW for entry in ledger.entries if entry.attempt]
    younger = bool(dates and meta.creation_timestamp and meta.creation_timestamp > max(dates))
    return us.cluster is None or not (edited or younger)


def old_guard_name(controller: str, namespace: str = "") -> str:
    """The guard that goes with format 1. It lacks the API group."""
    return (
        GUARD_PREFIX
        + controller
        + (f".{hashlib.sha256(namespace.encode()).hexdigest()[:8]}" if namespace else "")
    )


def is_old_guard(guard: str) -> bool:
    return "_" not in guard


def is_child_by_its_writers(managed_fields: Sequence[Mapping[str, Any]]) -> bool:
    """Children of earlier releases do not carry their own name, so only this tells them from copies."""
    return any(each.get("manager", "").partition("/")[0] == FIELD_MANAGER for each in managed_fields)


def child_fields(entries: Sequence[Mapping[str, Any]], api_version: str) -> Fields | None:
    """What was set on a child before children had a field manager of their own. None if that is unclear."""
    ours = [entry for entry in entries if entry.get("manager") == FIELD_MANAGER]
    if len(ours) != 1 or ours[0].get("subresource") or ours[0].get("apiVersion") != api_version:
        return None
    fields: Fields = dict(ours[0].get("fieldsV1", {}))
    metadata = fields.pop("f:metadata", {})
    annotations = {k: v for k, v in metadata.get("f:annotations", {}).items() if "tenure.dev/" not in k}
    parts = {"f:labels": metadata.get("f:labels", {}), "f:annotations": annotations}
    metadata = {key: part for key, part in parts.items() if part}
    return {**fields, "f:metadata": metadata} if metadata else fields
