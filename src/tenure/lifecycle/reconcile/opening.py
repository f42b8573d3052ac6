"""Opening an object's ledger: putting back what was lost, and finding out whether we hold it.

`ledger/custody.py` decides. No provider is called from here.
"""

from __future__ import annotations

import asyncio
import contextlib

from tenure.kube.model.base import Model, replace
from tenure.lifecycle.declare.sites import whole_site
from tenure.lifecycle.external import attempts
from tenure.lifecycle.external.calls import implements
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.ledger.annotation import LEDGER, parse_ledger
from tenure.lifecycle.ledger.custody import BLOCK_MOVE, Standing, can_be_moved, is_behind, merged, standing_of
from tenure.lifecycle.ledger.format import VERSION, Entry, Holder, Ledger
from tenure.lifecycle.ledger.markers import installation_of
from tenure.lifecycle.ledger.states import Held, Remarking
from tenure.lifecycle.ledger.tombstones import Place
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.scope import Scope


async def restore_ledger(scope: Scope) -> None:
    """If the ledger is missing or older than one that we have seen, stores the two merged."""
    transaction, known, obj = scope.transaction, scope.memory.ledger, scope.obj
    if known is None or known == transaction.text or not is_behind(transaction.text, known, obj.metadata.uid):
        return
    # Whoever takes the finalizer off a deleting object has given up on it.
    if obj.deleting and not transaction.has_finalizer:
        return
    try:
        before, found = parse_ledger(known), transaction.read()
    except Failure:
        return
    if before.empty or await _standing(scope, before) == "copy":
        return
    scope.memory.ledger_edited = True
    transaction.revise(merged(before, found))
    await transaction.commit(rewrite=True)
    note = f"{LEDGER} was {'set back to an older version' if found else 'removed'}, and has been restored"
    scope.warn("LedgerRestored", note)


async def open_ledger(scope: Scope, entries: Entries) -> None:
    """Reads the ledger and binds it to this object and installation, unless it is another's copy."""
    transaction, memory, us = scope.transaction, scope.memory, await _holder(scope)
    memory.open_ledger(transaction.text)
    stored = transaction.read()
    guard = scope.services.guards.name if scope.services.controller.uses else None
    if stored is None:
        transaction.revise(replace(transaction.ledger, holder=us, guard=guard))
        return
    for entry in stored.entries:
        if not entry.is_for(scope.obj.ref):
            transaction.drop(entry.slot)
            scope.event("LedgerCopied", f"slot {entry.slot} was made for another object and is ignored")
    standing = await _standing(scope, transaction.ledger)
    ledger = replace(transaction.ledger, guard=guard)
    if standing in ("ours", "restored") and memory.history == "edited":
        await entries.note_loss()
    if standing != "copy" and (standing != "ours" or memory.ledger_edited):
        ledger, standing = await _check_tombstones(scope, entries, ledger, standing)
    if standing != "copy":
        ledger = replace(ledger, version=VERSION, holder=us, handover=None)
    transaction.revise(ledger)
    if not ledger.empty and (ledger.holder != stored.holder or not transaction.has_finalizer):
        await transaction.commit()
    if standing == "taken":
        scope.event("TakenOver", "this installation now holds the object's external resources", warning=False)


async def hand_over(scope: Scope) -> None:
    """For a paused object: lets `clusterctl move` go on, and lets the copy that it makes take over."""
    transaction = scope.transaction
    if not (
        scope.services.drivers and BLOCK_MOVE in scope.obj.metadata.annotations and can_be_moved(scope.obj)
    ):
        return
    with contextlib.suppress(Failure):
        if (ledger := transaction.read()) is None:
            return
        if ledger.holder.uid and not ledger.handover and await _standing(scope, ledger) != "copy":
            transaction.revise(replace(ledger, handover=scope.services.now()))
        await transaction.commit()


async def _holder(scope: Scope) -> Holder:
    services = scope.services
    installation = installation_of(await services.installation()) if services.drivers else ""
    return Holder(installation=installation, uid=scope.obj.metadata.uid)


async def _standing(scope: Scope, ledger: Ledger) -> Standing:
    take_over = scope.services.settings.take_over
    return standing_of(ledger, await _holder(scope), scope.obj.metadata, take_over=take_over)


async def _check_tombstones(
    scope: Scope, entries: Entries, ledger: Ledger, standing: Standing
) -> tuple[Ledger, Standing]:
    """Brings a ledger that has travelled up to date with what this cluster has let go meanwhile."""
    if not scope.services.drivers:
        return ledger, standing
    places = await asyncio.gather(*map(entries.tombstones, ledger.entries))
    pairs = list(zip(ledger.entries, places, strict=True))
    if standing == "restored" and any(place.moved_away(entry) for entry, place in pairs):
        return ledger, "copy"
    if standing == "restored":
        scope.memory.ledger_edited = True
    return replace(
        ledger, entries=tuple([await _checked(scope, entries, *pair, standing) for pair in pairs])
    ), standing


async def _checked(
    scope: Scope, entries: Entries, entry: Entry, tombstones: Place, standing: Standing
) -> Entry:
    if not entry.may_hold:
        return entry
    if standing != "ours":
        entry = tombstones.welcome_back(entry)
    if tombstones.names(entry):
        return entry if tombstones.moved_away(entry) else await entries.superseded(entry, tombstones)
    copies = tuple(dict.fromkeys([*entry.copies, *tombstones.copies(entry.marker)]))
    entry = replace(attempts.without_doubles(entry), copies=copies)
    can_mark, site = _recorded(entries, entry)
    if standing == "migrated" and site:
        # Format 1 left defaults out, and a later version of the driver may change them.
        entry = replace(entry, site={**whole_site(site), **entry.site})
    if standing == "taken" and can_mark and isinstance(entry.state, Held):
        marker = (await entries.with_new_marker(entry, tombstones)).marker
        entry = entry if marker == entry.marker else attempts.moved_to(Remarking, entry, marker=marker)
    return entry


def _recorded(entries: Entries, entry: Entry) -> tuple[bool, Model | None]:
    """Whether the entry's driver can mark, and its site. An entry that is beyond us blocks later on."""
    try:
        driver, site = entries.recorded(entry)
    except Failure:
        return False, None
    return implements(driver.mark), site
