"""Resources that a controller keeps because a fault has left it without proof that it may delete them.

Such a resource is no leak and no duplicate, provided that a tombstone names it. A tombstone excuses nothing
else: a controller that keeps a resource for no reason still leaks.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence

from tenure.explorer.faults.plans import AT_A_CALL, Call, Fault
from tenure.explorer.kubernetes.cluster import Cluster
from tenure.lifecycle.ledger.states import Held
from tenure.lifecycle.ledger.tombstones import Tombstone, read_tombstones

_LOSE_A_LEDGER = {"replaced", "old-export"}


def may_explain(fault: Fault, calls: Sequence[Call], window: float) -> bool:
    """A fault at a request explains a second resource only if the controller waited before repeating it.

    Otherwise the double comes from a create that retries, or from an error that was taken for a refusal.
    """
    if fault.kind not in AT_A_CALL:
        return True
    alike = [call for call in calls if call.label == fault.target]
    return any(call.point == fault[1:] and alike[-1].sent - call.sent >= window for call in alike)


async def kept_in_doubt(
    cluster: Cluster, fired: Collection[Fault], resources: Collection[str], overdue: Collection[str]
) -> list[str]:
    """Those of the resources that a tombstone of this plan excuses.

    `overdue` are those that the clean run deleted. Any other that the controller retains is in the scenario's
    own count already, and excusing it again would hide a leak.
    """
    kinds = {fault.kind for fault in fired}
    if kinds.isdisjoint({*_LOSE_A_LEDGER, *AT_A_CALL}):
        return []
    kept = set()
    for tombstone in filter(None, (await read_tombstones(cluster.server.client)).values()):
        owner = tombstone.owner
        if cluster.namespace not in (owner.namespace or owner.name):
            continue
        named = {id for id in resources if _names(tombstone, id)}
        if tombstone.why == "copy":
            kept |= named
        elif kinds & _LOSE_A_LEDGER and _was_known_by_its_marker_alone(tombstone):
            kept |= named.intersection(overdue)
    return sorted(kept)


def _names(tombstone: Tombstone, id: str) -> bool:
    """A provider that has several sorts of resource may list them with a prefix, as in `ports/ID`."""
    return tombstone.entry is not None and tombstone.entry.id in (id, id.split("/", 1)[-1])


def _was_known_by_its_marker_alone(tombstone: Tombstone) -> bool:
    state = tombstone.entry.state if tombstone.entry else None
    return tombstone.why == "retained" and isinstance(state, Held) and state.origin == "recognised"
