"""The ledger: all that an object holds outside itself. This is stored data; see docs/stored-formats.md."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec

from tenure.kube.model.base import Model, replace
from tenure.kube.model.resource import Ref
from tenure.lifecycle.ledger.markers import parse_marker, place_of
from tenure.lifecycle.outcomes import Failure

LEDGER = "tenure.dev/ledger"
VERSION = 1

Policy = Literal["delete", "retain", "observe"]
Origin = Literal["created", "adopting", "adopted", "inherited", "observed"]
Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Attempt(Model, forbid_unknown_fields=True):
    token: str
    at: Moment
    """When a create was last about to be sent, or answered. The settle window starts then."""
    pending: int = 0
    """How many create requests have an unknown outcome."""


class Entry(Model, forbid_unknown_fields=True):
    slot: str
    driver: str
    site: Mapping[str, Any]
    marker: str
    origin: Origin
    policy: Policy
    id: str | None = None
    attempt: Attempt | None = None
    account: str | None = None
    guards: tuple[Ref, ...] = ()
    after: tuple[str, ...] = ()
    """Children, as `Kind/name`, that were made before this and so go after it."""

    @property
    def pending(self) -> int:
        return self.attempt.pending if self.attempt else 0


# A field that is skipped would be lost at the next write, so a new field takes a new version.
class Ledger(Model, forbid_unknown_fields=True):
    version: int
    finalizer: str
    entries: tuple[Entry, ...] = ()
    guards: tuple[Ref, ...] = ()
    lost: Moment | None = None
    """When an earlier ledger was found missing. Until a reconcile completes, this one may lack entries."""

    def entry(self, slot: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.slot == slot), None)

    def with_entry(self, entry: Entry, *, after: str | None = None) -> Ledger:
        """Replaces the slot's entry. A new one goes behind the slot `after`, or else first."""
        if entry in self.entries:
            return self
        slots = [known.slot for known in self.entries]
        entries = list(self.entries)
        if entry.slot in slots:
            entries[slots.index(entry.slot)] = entry
        else:
            entries.insert(slots.index(after) + 1 if after in slots else 0, entry)
        return replace(self, entries=tuple(entries))

    def without(self, slot: str) -> Ledger:
        return replace(self, entries=tuple(entry for entry in self.entries if entry.slot != slot))

    def all_guards(self) -> Iterator[Ref]:
        yield from self.guards
        for entry in self.entries:
            yield from entry.guards

    @property
    def empty(self) -> bool:
        return not (self.entries or self.guards or self.lost)


class _Versioned(msgspec.Struct):
    version: int


def dump_ledger(ledger: Ledger) -> str:
    return msgspec.json.encode(ledger).decode()


@functools.lru_cache(maxsize=128)
def parse_ledger(text: str) -> Ledger:
    """Raises a Failure for a ledger that cannot be trusted to be complete. It is never dropped."""
    try:
        version = msgspec.json.decode(text, type=_Versioned).version
        if version > VERSION:
            raise Failure(
                "LedgerTooNew",
                f"annotation {LEDGER} has format {version}, and this release reads up to {VERSION}; "
                "run the newer release again",
            )
        ledger = msgspec.json.decode(text, type=Ledger)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _corrupt(str(error)) from None
    if version < 1:
        raise _corrupt(f"there is no format {version}")
    if len({entry.slot for entry in ledger.entries}) < len(ledger.entries):
        raise _corrupt("a slot appears twice")
    for entry in ledger.entries:
        if parse_marker(entry.marker) is None:
            raise _corrupt(f"slot {entry.slot} has no valid marker")
    return ledger


def is_bound(entry: Entry, owner: Ref) -> bool:
    """Whether the entry was made for this object, rather than copied from another."""
    marker = parse_marker(entry.marker)
    return marker is not None and marker.place == place_of(owner, entry.slot)


def only_ids_are_new(old: Ledger, new: Ledger, drivers: Collection[str]) -> bool:
    """Whether all that differs is that single creates by these drivers have found their resources."""
    if (
        not drivers
        or len(old.entries) != len(new.entries)
        or (old.guards, old.lost) != (new.guards, new.lost)
    ):
        return False
    return all(
        before == after
        or (
            before.driver in drivers
            and (before.id, before.pending, after.pending) == (None, 1, 0)
            and after.id is not None
            and before == replace(after, id=None, attempt=before.attempt)
        )
        for before, after in zip(old.entries, new.entries, strict=True)
    )


def _corrupt(why: str) -> Failure:
    return Failure(
        "LedgerCorrupt",
        f"annotation {LEDGER} cannot be read ({why}); put it back from a backup, "
        "or remove it from a living object to have it rebuilt from the markers",
    )
