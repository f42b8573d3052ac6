"""Whose ledger this is, and which of two versions counts. Pure functions: `reconcile/opening.py` acts.

The annotation travels with manifests, so people copy it, drop it and put old versions back. It is evidence
of what an object holds, and not proof.
"""

from __future__ import annotations

from datetime import timedelta
from typing import Literal

from tenure.kube.model.base import replace
from tenure.kube.model.resource import Meta
from tenure.lifecycle.ledger import legacy
from tenure.lifecycle.ledger.annotation import header_of
from tenure.lifecycle.ledger.format import Holder, Ledger

TAKE_OVER = "tenure.dev/take-over"

Custody = Literal["ours", "restored", "migrated", "moved", "taken", "copy"]

_CLOCK_SKEW, _MOVE_WITHIN = timedelta(minutes=5), timedelta(hours=1)


def custody_of(ledger: Ledger, us: Holder, meta: Meta, *, take_over: bool, edited: bool) -> Custody:
    """How a ledger came to be on this object. Only a `copy` is not bound to us."""
    holder = ledger.holder
    # No copy keeps its UID, so this is the same object even if the installation has been renamed.
    if holder.uid == us.uid:
        return "ours"
    if not ledger.entries:
        return "restored"
    if legacy.is_on_its_original(ledger, us, meta, edited=edited):
        return "migrated"
    here = (holder.installation, holder.cluster) == (us.installation, us.cluster)
    created, paused = meta.creation_timestamp, ledger.handover
    # Without the limit, a backup of a paused cluster would pass for a move for ever.
    if not here and created and paused and -_CLOCK_SKEW < created - paused < _MOVE_WITHIN:
        return "moved"
    if take_over or (holder.cluster or holder.installation) in meta.annotations.get(TAKE_OVER, "").split(","):
        return "taken"
    return "restored" if here else "copy"


def is_behind(found: str | None, known: str, uid: str) -> bool:
    """Whether an object's ledger is missing, or older than one that the same object had before."""
    if found is None:
        return True
    now, before = header_of(found), header_of(known)
    if now is None or before is None:
        return False
    return (now.holder.uid == uid, now.revision) < (before.holder.uid == uid, before.revision)


def merged(known: Ledger, found: Ledger | None) -> Ledger:
    """The newer ledger, with the slots and guards that only the older one has."""
    if found is None or (
        known.holder.uid != found.holder.uid and known.holder.installation != found.holder.installation
    ):
        return known
    slots, markers = {entry.slot for entry in known.entries}, {entry.marker for entry in known.entries}
    others = (entry for entry in found.entries if entry.slot not in slots and entry.marker not in markers)
    return replace(
        known,
        entries=(*known.entries, *others),
        guards=tuple(dict.fromkeys([*known.guards, *found.guards])),
        done={**(found.done or {}), **(known.done or {})} or None,
    )
