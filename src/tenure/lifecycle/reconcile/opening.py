"""Opening an object's ledger: putting back what was lost, and finding out how far it can be trusted.

`ledger/custody.py` decides whose it is. No provider is called from here.
"""

from __future__ import annotations

import asyncio
import contextlib

from tenure.kube.model.base import replace
from tenure.lifecycle.declare.driver import Unmarked
from tenure.lifecycle.declare.sites import whole_site
from tenure.lifecycle.external import attempts, past, replies
from tenure.lifecycle.external.calls import implements
from tenure.lifecycle.external.entries import Entries
from tenure.lifecycle.external.holders import other_holders
from tenure.lifecycle.ledger.annotation import LEDGER, readable
from tenure.lifecycle.ledger.custody import Custody, custody_of, is_behind, merged
from tenure.lifecycle.ledger.format import VERSION, Entry, Holder, Ledger
from tenure.lifecycle.ledger.markers import derive_marker, installation_of
from tenure.lifecycle.ledger.policies import keeping_annotations, protections
from tenure.lifecycle.ledger.states import Copied, Held, Observed, Remarking, Vacant
from tenure.lifecycle.ledger.tombstones import NAMESPACE, Place
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.reconcile.hooks import asked_policy
from tenure.lifecycle.state.scope import Scope


async def restore_ledger(scope: Scope) -> None:
    """If the ledger is missing or older than one that we have seen, stores the two merged.

    Whatever dropped the ledger has probably dropped a `retain` annotation and guards too, so they come back.
    """
    transaction, memory, obj = scope.transaction, scope.memory, scope.obj
    known, text = memory.ledger, transaction.text
    if known is None or known == text or not is_behind(text, known, obj.metadata.uid):
        return
    # Whoever takes the finalizer off a deleting object has given up on it.
    if obj.deleting and not transaction.has_finalizer:
        return
    try:
        before, found = readable(known), transaction.read()
    except Failure:
        return
    if before is None or before.blank or await _custody(scope, before) == "copy":
        return
    memory.ledger_edited, meta = True, memory.with_ledger or obj.metadata
    annotations, guards = protections(meta.annotations, meta.finalizers)
    dropped = {key: value for key, value in annotations.items() if key not in obj.metadata.annotations}
    scope.current.amend(dropped)
    transaction.revise(merged(before, found))
    await transaction.commit(rewrite=True, guards=guards)
    how = "set back to an older version" if found else "removed"
    scope.warn(
        "LedgerRestored",
        f"{LEDGER} was {how}, and has been restored" + "".join(f", with {k}" for k in dropped),
    )


async def open_ledger(scope: Scope, entries: Entries) -> None:
    """Reads the ledger and binds it to this object and installation, unless it is another's copy."""
    transaction, memory, us = scope.transaction, scope.memory, await _holder(scope)
    is_first = memory.open_ledger(transaction.text)
    stored = transaction.read()
    guard = scope.services.guards.name if scope.services.controller.uses else None
    transaction.revise(
        replace(transaction.ledger, retains=tuple(keeping_annotations(scope.obj.metadata.annotations)))
    )
    if stored is None:
        transaction.revise(replace(transaction.ledger, holder=us, guard=guard))
        return
    foreign = [entry for entry in stored.entries if not entry.is_for(scope.obj.ref)]
    for entry in foreign:
        transaction.drop(entry.slot)
        scope.event("LedgerCopied", f"slot {entry.slot} was made for another object and is ignored")
    custody = await _custody(scope, transaction.ledger)
    # A deleting copy, and a deleting object that retains, call no provider.
    if not (scope.obj.deleting and (custody == "copy" or asked_policy(scope.obj))):
        await _check_carried(scope, entries)
    # An old export that was put back while no controller ran may lack entries, or a later `retain`.
    broken = custody in ("ours", "restored") and memory.history == "edited"
    if broken:
        await entries.note_loss(anew=True)
    if scope.services.drivers and (custody != "ours" or memory.ledger_edited):
        custody = await _check_entries(scope, entries, custody, demote=broken and custody == "ours")
    for entry in foreign:
        if isinstance(entry.state, Held | Copied) and scope.services.is_stateful(entry):
            entries.put_last(await _as_copied(scope, entry))
    if custody != "copy":
        transaction.revise(
            replace(transaction.ledger, version=VERSION, holder=us, guard=guard, handover=None)
        )
        if is_first:
            replies.allow_for_another_clock(scope, entries)
    moved_in = transaction.ledger.holder != stored.holder or not transaction.has_finalizer
    if broken or (moved_in and not transaction.ledger.empty):
        # The rewrite makes the annotation ours again, so that the next start does not warn of the same edit.
        await transaction.commit(rewrite=broken)
        memory.history = "new" if broken else memory.history
    if custody == "taken":
        scope.event("TakenOver", "this installation now holds the object's external resources", warning=False)


async def hand_over(scope: Scope) -> None:
    """For a paused object: lets a move go on, and lets the copy that it makes take over."""
    transaction = scope.transaction
    if not (scope.services.drivers and scope.services.mover.is_held_back(scope.obj)):
        return
    with contextlib.suppress(Failure):
        if (ledger := transaction.read()) is None:
            return
        if not ledger.handover and await _custody(scope, ledger) != "copy":
            transaction.revise(replace(ledger, handover=scope.services.now()))
        await transaction.commit()


async def _holder(scope: Scope) -> Holder:
    services, uid = scope.services, scope.obj.metadata.uid
    if not services.drivers:
        return Holder(uid=uid)
    name, cluster = installation_of(await services.installation()), installation_of(await services.cluster())
    return Holder(installation=name, cluster=None if cluster == name else cluster, uid=uid)


async def _custody(scope: Scope, ledger: Ledger) -> Custody:
    us, take_over = await _holder(scope), scope.services.settings.take_over
    return custody_of(ledger, us, scope.obj.metadata, take_over=take_over, edited=scope.memory.ledger_edited)


async def _as_copied(scope: Scope, entry: Entry) -> Entry:
    """All that is kept of another object's entry: that the slot had a resource with data in it."""
    marker = str(derive_marker(await scope.services.installation(), scope.obj.ref, entry.place or entry.slot))
    state = Copied(previous=entry.state.id) if isinstance(entry.state, Held) else entry.state
    blank = Entry(slot=entry.slot, driver=entry.driver, site={}, marker=marker, policy="observe", state=state)
    return replace(blank, place=entry.place)


async def _check_carried(scope: Scope, entries: Entries) -> None:
    """Anyone could write another's marker into a ledger as `carried`, so a tombstone must vouch for it."""
    for entry in scope.transaction.ledger.entries:
        if entry.carried and not (await entries.tombstones(entry)).vouches_for(entry):
            raise Failure(
                "MoveUnproven",
                f"{entry.slot}: the ledger says that {entry.id or 'the resource'} came from another object, "
                f"and no tombstone confirms that; restore the namespace {NAMESPACE} too",
            )


async def _check_entries(scope: Scope, entries: Entries, custody: Custody, *, demote: bool) -> Custody:
    """For a ledger that was copied or edited: checks each entry against what this cluster knows."""
    transaction, memory = scope.transaction, scope.memory
    listed = transaction.ledger.entries
    places = await asyncio.gather(*map(entries.tombstones, listed))
    if custody == "restored" and any(p.moved_away(e) for e, p in zip(listed, places, strict=True)):
        custody = "copy"
    memory.ledger_edited |= custody == "restored"
    for entry, tombstones in zip(listed, places, strict=True):
        if memory.ledger_edited or custody != "migrated":
            entry = await _without_unproven_id(scope, entries, entry)
        if entry.may_hold and custody != "copy":
            entry = await _checked(scope, entries, entry, tombstones, custody)
        if demote and entry.is_made and scope.services.is_stateful(entry):
            entry = entry.with_state(replace(entry.state, origin="recognised"))
        transaction.put(entry)
    return custody


async def _without_unproven_id(scope: Scope, entries: Entries, entry: Entry) -> Entry:
    """A forged ID must not lead to another's resource. For most drivers, the marker prevents that."""
    if isinstance(entry.state, Observed):
        return entry.with_state(Observed())
    with contextlib.suppress(Failure):
        driver, _ = entries.recorded(entry)
        unmarked = isinstance(driver.identity, Unmarked)
        if unmarked and entry.id and await other_holders(scope, driver, entry, entry.id):
            return entry.with_state(Vacant(previous=entry.id))
    return entry


async def _checked(
    scope: Scope, entries: Entries, entry: Entry, tombstones: Place, custody: Custody
) -> Entry:
    if custody != "ours":
        entry = replace(entry, returns=tombstones.returns(entry.marker))
    if tombstones.says(entry, "undeleted") and custody == "restored":
        entry = await past.reclaim(
            scope, entries, replace(entry, returns=entry.returns + 1), steps_known=True
        )
    if tombstones.names(entry):
        passing = scope.transaction.ledger.passing and tombstones.says(entry, "passed")
        return (
            entry if passing or tombstones.moved_away(entry) else await entries.superseded(entry, tombstones)
        )
    copies = tuple(dict.fromkeys([*entry.copies, *tombstones.copies(entry.marker)]))
    entry = replace(attempts.without_doubles(entry), copies=copies)
    try:
        driver, site = entries.recorded(entry)
    except Failure:
        return entry  # It blocks later on.
    if custody == "migrated":
        # The site may lack its defaults, and a later version of the driver may change them.
        entry = replace(entry, site={**whole_site(site), **entry.site})
    if custody == "taken" and implements(driver.mark) and isinstance(entry.state, Held) and not entry.carried:
        marker = (await entries.with_new_marker(entry, tombstones)).marker
        entry = entry if marker == entry.marker else attempts.moved_to(Remarking, entry, marker=marker)
    return entry
