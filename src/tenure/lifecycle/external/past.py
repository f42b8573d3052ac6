"""Where else the resource of a slot may be when its ledger has no record of one.

A slot never starts on an empty resource while it has another. `loop.py` asks the provider about each entry
that these functions suggest, and goes on with the first whose resource exists.
"""

from __future__ import annotations

from collections.abc import AsyncIterator
from functools import reduce

from tenure.kube.model.base import replace
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Unmarked
from tenure.lifecycle.external.decisions import is_searchable
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import parse_marker
from tenure.lifecycle.ledger.policies import RETAINED_FOR, with_retained
from tenure.lifecycle.ledger.states import Bound, Held, State, Vacant
from tenure.lifecycle.state.ownership import controller_of
from tenure.lifecycle.state.scope import Scope

LATER_GENERATIONS = 5


async def earlier_markers(
    scope: Scope, entries: Entries, entry: Entry, driver: AnyDriver
) -> AsyncIterator[Entry]:
    """For a slot without a record: entries with the other markers that its resource may carry."""
    place = await entries.tombstones(entry, fresh=False)
    for given in place.received():
        # After a rename, the resource may still carry the former object's marker.
        if given.driver == entry.driver and given.id and not place.history(given.marker):
            state = Bound(id=given.id, origin="recognised")
            yield replace(entry, marker=given.marker, carried=given.carried, state=state)
    for name in entries.renamed.get(entry.slot, ()):
        yield await entries.with_new_marker(replace(entry, place=name))
    ledger, marker = scope.transaction.ledger, parse_marker(entry.marker)
    had_a_past = scope.memory.history != "new" or ledger.loss or ledger.entry(entry.slot)
    if marker and had_a_past and is_searchable(driver.identity) and not isinstance(driver.identity, Unmarked):
        # The generation comes from the tombstones. If someone has deleted those, it is too low.
        for more in range(1, LATER_GENERATIONS + 1):
            yield replace(entry, marker=str(marker._replace(generation=marker.generation + more)))


async def reclaimable(scope: Scope, entries: Entries, entry: Entry) -> AsyncIterator[Entry]:
    """For a slot without a resource: entries for those that have a tombstone, and that it may take back.

    Any object of the same name may, if the last object went with its CRD, or was orphaned, forced away or
    undeleted. A retained resource goes back in two cases only, and then counts as found. Either the ledger is
    from a backup and names the resource, or the object is a child, which its owner has made again unasked.
    """
    previous = entry.state.previous if isinstance(entry.state, Vacant) else None
    for name in (entry.place or entry.slot, *entries.renamed.get(entry.slot, ())):
        here = replace(entry, place=None if name == entry.slot else name)
        place = await entries.tombstones(here, fresh=False)
        for tombstone in place.latest():
            old, why = tombstone.entry, tombstone.why
            if old is None or old.driver != entry.driver or old.replaced or previous not in (None, old.id):
                continue
            wanted_back = (
                (previous or controller_of(scope.obj))
                and why in ("retained", "abandoned")
                and scope.services.is_stateful(old)
            )
            if not (wanted_back or why in ("orphaned", "uninstalled", "forced", "reclaimed", "undeleted")):
                continue
            state: State = Vacant()
            if isinstance(old.state, Held):
                unbroken = old.policy == "delete" and (why == "uninstalled" or (previous and why == "forced"))
                keeps = unbroken or why == "undeleted" or old.state.origin == "adopted"
                state = Bound(id=old.state.id, origin=old.state.origin if keeps else "recognised")
            returns, copies = max(place.history(old.marker)) + 1, place.copies(old.marker)
            carried = old.carried if place.vouches_for(old) else None
            yield replace(
                here, marker=old.marker, state=state, returns=returns, copies=copies, carried=carried
            )


async def reclaim(scope: Scope, entries: Entries, entry: Entry, *, steps_known: bool) -> Entry:
    """Records that a resource has come back, so that no other object adopts it as one that was let go.

    What other objects have retained may still live inside it, so the list of those comes back too.
    """
    *_, last = (await entries.tombstones(entry, fresh=False)).history(entry.marker).values()
    notes = (last and last.annotations) or {}
    if RETAINED_FOR in notes:
        listed = scope.obj.metadata.annotations.get(RETAINED_FOR)
        scope.current.amend({RETAINED_FOR: reduce(with_retained, notes[RETAINED_FOR].split(", "), listed)})
    if not steps_known:
        entries.doubt_steps()
    await scope.services.tombstones.write(scope.obj.ref, entry, "reclaimed", notes)
    scope.event("Reclaimed", f"{entry.slot}: {entry.id or 'its resource'} has been taken back", warning=False)
    return replace(entry, returns=entry.returns + 1)
