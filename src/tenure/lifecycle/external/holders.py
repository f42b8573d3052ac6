"""Who holds a resource. Adoption takes only one that has no holder, so that no two objects can delete it."""

from __future__ import annotations

import functools
import time
from typing import Any

from tenure.kube.model.resource import Kind, Ref, Resource
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Unmarked
from tenure.lifecycle.declare.sites import is_same_place, read_site
from tenure.lifecycle.external.effects import Found
from tenure.lifecycle.ledger.custody import TAKE_OVER
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import parse_marker, place_of
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.users import ledgers_of
from tenure.runtime.index import Index


async def check_adoptable(scope: Scope, driver: AnyDriver, entry: Entry, found: Found) -> None:
    """Raises a Failure that names the holder, unless there is none or a person has overruled it.

    A marker names the holder, until a tombstone says that it has let go. Where a resource has no room for a
    marker, the holder is any other ledger that this process can see and that has the same site and ID.
    """
    tombstones, quoted = (
        scope.services.tombstones,
        scope.obj.metadata.annotations.get(TAKE_OVER, "").split(","),
    )
    if isinstance(driver.identity, Unmarked):
        for holder, theirs in await other_holders(scope, driver, entry, found.id):
            if theirs.marker not in quoted:
                raise _held(entry, found, str(holder), theirs.marker)
            # Nothing at the provider will show the change, so this keeps the loser from deleting it.
            await tombstones.write(holder, theirs, "moved")
    elif found.marker and found.marker.startswith("tenure") and found.marker not in quoted:
        marker = parse_marker(found.marker)
        if not (marker and (await tombstones.at(marker.place)).has_let_go(found.marker, found.id)):
            holders = [
                ref for ref, e in await _entries_with(scope, entry, found.id) if e.marker == found.marker
            ]
            raise _held(entry, found, str(holders[0]) if holders else "an object elsewhere", found.marker)


async def check_not_taken(scope: Scope, driver: AnyDriver, entry: Entry) -> None:
    """Before a write. Nothing at the provider shows that another object has taken an unmarked resource."""
    if not (isinstance(driver.identity, Unmarked) and entry.id):
        return
    holders = await other_holders(scope, driver, entry, entry.id)
    place = place_of(scope.obj.ref, entry.place or entry.slot)
    if holders and (await scope.services.tombstones.at(place)).moved_away(entry):
        raise Failure(
            "NotOurs",
            f"{entry.slot}: {holders[0][0]} has taken {entry.id} over, so it is left alone. Deleting this "
            "object does not delete it",
        )


async def other_holders(scope: Scope, driver: AnyDriver, entry: Entry, id: str) -> list[tuple[Ref, Entry]]:
    """The entries of other objects that have this ID at the entry's site."""
    site = read_site(driver, entry)
    return [pair for pair in await _entries_with(scope, entry, id) if _is_at(driver, pair[1], site)]


def _is_at(driver: AnyDriver, theirs: Entry, site: Any) -> bool:
    try:
        recorded = read_site(driver, theirs)
        return is_same_place(driver, recorded, site) or driver.shares_ids(recorded, site)
    except Failure:
        return False


async def _entries_with(scope: Scope, entry: Entry, id: str) -> list[tuple[Ref, Entry]]:
    stores, key = await scope.services.user_finder.stores(time.monotonic()), (entry.driver, id)
    others = (obj for kind, store in stores for obj in store.view(_by_resource(kind)).get(key))
    return [
        (obj.ref, theirs)
        for obj in others
        for theirs in _held_by(obj)
        if obj.ref != scope.obj.ref and (theirs.driver, theirs.id) == key
    ]


def _held_by(obj: Resource) -> list[Entry]:
    return [entry for ledger in ledgers_of(obj) if not ledger.passed_to for entry in ledger.held_by(obj.ref)]


@functools.cache
def _by_resource(kind: Kind) -> Index[Any]:
    return Index(kind.model, lambda obj: {(entry.driver, entry.id) for entry in _held_by(obj)})


def _held(entry: Entry, found: Found, holder: str, marker: str) -> Failure:
    return Failure(
        "HeldByAnother",
        f"{entry.slot}: {found.id} belongs to {holder}, and is not adopted. Delete that object with the "
        f"policy `retain` first. To take the resource all the same, annotate this object with "
        f"{TAKE_OVER}={marker}",
    )
