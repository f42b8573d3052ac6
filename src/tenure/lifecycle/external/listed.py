"""Which resources a listing may be asked for, and when its answer may stand in for a `find`.

A listing proves only that a settled resource is still there and still ours. Absence, and the last look before
any change, take a `find`. `running/listings.py` makes the listings.
"""

from __future__ import annotations

import functools
import time
from collections.abc import Hashable
from datetime import datetime

import msgspec

from tenure.kube.model.base import Model
from tenure.kube.model.resource import Resource
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Driver, Unmarked
from tenure.lifecycle.declare.sites import read_site
from tenure.lifecycle.external.calls import implements, timing_of
from tenure.lifecycle.external.decisions import may_still_double
from tenure.lifecycle.external.effects import Found
from tenure.lifecycle.ledger.annotation import ledger_text, readable
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.states import Bound
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.memory import Lookup
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services

_FRESH_FOR = 60.0
_ENCODER = msgspec.msgpack.Encoder(order="deterministic")


def lookups_in(services: Services, obj: Resource) -> tuple[tuple[Lookup, ...], bool]:
    """For an object that has not been reconciled yet, and whether they cover all its resources.

    Its reconcile checks the ledger before it uses any.
    """
    text = ledger_text(obj.metadata.annotations, services.controller.finalizer) if services.lists else None
    entries = ledger.entries if (ledger := readable(text)) else ()
    lookups = []
    for entry in entries:
        driver = services.drivers.get(entry.driver)
        if driver and can_be_listed(services, driver, entry, services.now()):
            try:
                lookups.append(lookup_for(driver, entry, read_site(driver, entry), obj.namespace))
            except Failure:
                return (), False
    return tuple(lookups), len(lookups) == len(entries)


def can_be_listed(services: Services, driver: AnyDriver, entry: Entry, now: datetime) -> bool:
    """Only a settled slot can. While a create may have made a double, only `find` would show that."""
    state = entry.state
    if driver.name not in services.lists or not isinstance(state, Bound):
        return False
    if state.attempt and (state.attempt.pending or state.attempt.unanswered):
        _, _, window = timing_of(driver, services.settings.time_scale)
        if may_still_double(entry, window, now):
            return False
    return not (state.doubles or entry.carried or entry.replaced)


def lookup_for(driver: AnyDriver, entry: Entry, site: Model, namespace: str) -> Lookup:
    """Objects share a listing only if they share its credentials.

    One namespace's Secret could lead to a server that lies about another's resources. So namespaces are kept
    apart, unless the driver names the account and the site names no Secret.
    """
    assert entry.id
    apart = namespace if entry.guards or entry.account is None else ""
    group = _shared((driver.name, driver.backend(site), entry.account, entry.guards, apart))
    return Lookup(entry.slot, driver.name, group, site, entry.marker, entry.id, entry.account)


def answer_for(scope: Scope, driver: AnyDriver, lookup: Lookup) -> Found | None:
    """What a listing has just shown for exactly this lookup, if the resource is ours."""
    listing = scope.listing
    if listing is None or time.monotonic() - listing.began > _FRESH_FOR:
        return None
    asked = next((each for each in listing.lookups if each.slot == lookup.slot), None)
    if asked is None or asked[:-1] != lookup[:-1]:
        return None
    found = listing.found[lookup.slot]
    return found if found.marker == lookup.marker or isinstance(driver.identity, Unmarked) else None


def fingerprint(found: Found) -> int | None:
    """None for a resource that is no plain data, whose changes might not show in it."""
    try:
        return hash(_ENCODER.encode((found.marker, found.resource)))
    except (TypeError, OverflowError, RecursionError):
        return None


def drivers_that_list(drivers: list[AnyDriver]) -> frozenset[str]:
    """An `update` without `differences` is called in every reconcile, and that takes a `find` anyway."""
    blind = [d for d in drivers if implements(d.update) and type(d).differences is Driver.differences]
    return frozenset(d.name for d in drivers if implements(d.find_many) and d not in blind)


@functools.lru_cache(maxsize=1024)
def _shared(group: Hashable) -> Hashable:
    """Thousands of objects then hold one tuple."""
    return group
