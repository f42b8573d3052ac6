"""The ledger: all that an object holds outside itself. This is stored data; see docs/stored-formats.md."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Collection, Iterator, Mapping
from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec

from tenure.kube.model.base import Model, replace
from tenure.kube.model.resource import Ref
from tenure.lifecycle.ledger.markers import parse_marker, place_of
from tenure.lifecycle.outcomes import Failure

LEDGER = "tenure.dev/ledger"
VERSION = 2
DELETION_POLICY = "tenure.dev/deletion-policy"

Policy = Literal["delete", "retain", "observe"]
"""Whether an external resource goes with its object, outlives it, or is only ever read."""
Origin = Literal["created", "adopting", "adopted", "inherited", "observed"]
Moment = Annotated[datetime, msgspec.Meta(tz=True)]

_SHARED = ("driver", "site", "account", "guards")


class Attempt(Model, forbid_unknown_fields=True):
    """The last request that created or marked the resource."""

    token: str
    at: Moment
    """The last moment at which the request can have left. The settle window starts then."""
    pending: int = 0
    """How many create requests have an unknown outcome."""
    unanswered: int = 0
    """How many creates were given up on after their window. Each may still produce one double."""
    unseen: bool = False
    """The create was answered, and no `find` has shown its resource yet."""
    deleted: bool = False
    """The provider has accepted a delete, so absence within the window is no longer surprising."""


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
    """Children, as `Kind/name`, that go after this resource, besides those that earlier entries name."""
    place: str | None = None
    """The name from which the marker was derived, if that is not the slot."""
    next_marker: str | None = None
    """After a takeover: this installation's marker, until the resource is seen to carry it."""
    copies: tuple[str, ...] = ()
    """Other resources that carry the marker and are not ours. Each has a tombstone."""
    doubles: tuple[str, ...] = ()
    """Other resources that our unanswered creates made, and that are being deleted."""
    returns: int = 0
    """How often the object has come back to this cluster after moving away."""
    replaced: str | None = None
    """The slot in which a newer resource has taken this one's place."""

    @property
    def pending(self) -> int:
        return self.attempt.pending if self.attempt else 0

    @property
    def token(self) -> str:
        """Names the entry's present state in a person's answer, which must not apply to a later one."""
        return (self.attempt and self.attempt.token) or self.marker


class Holder(Model, forbid_unknown_fields=True):
    installation: str
    """As in markers. Empty for a controller that has no driver."""
    uid: str


# A field that is skipped would be lost at the next write, so a new field takes a new version.
class Ledger(Model, forbid_unknown_fields=True):
    version: int
    finalizer: str
    holder: Holder | None = None
    revision: int = 0
    entries: tuple[Entry, ...] = ()
    guards: tuple[Ref, ...] = ()
    guard: str | None = None
    """The finalizer that guards the dependencies."""
    lost: Moment | None = None
    """When an earlier ledger was found missing. Until a reconcile completes, this one may lack entries."""
    handover: Moment | None = None
    """When the object was paused, as `clusterctl move` does first. A copy made soon after takes over."""
    done: Mapping[str, str] | None = None
    """Each finished `ctx.once`, with a digest of its value."""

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
        """The next entry inherits the children that had to go after this one."""
        entries, children = [], tuple[str, ...]()
        for entry in self.entries:
            if entry.slot == slot:
                children = entry.after
            elif children:
                entries.append(replace(entry, after=tuple(dict.fromkeys([*children, *entry.after]))))
                children = ()
            else:
                entries.append(entry)
        return replace(self, entries=tuple(entries))

    def all_guards(self) -> Iterator[Ref]:
        yield from self.guards
        for entry in self.entries:
            yield from entry.guards

    @property
    def empty(self) -> bool:
        return not (self.entries or self.guards or self.lost or self.done)


class _Holder(msgspec.Struct, frozen=True):
    uid: str = ""


class Header(msgspec.Struct, frozen=True):
    """What every format has, or can do without."""

    version: int
    finalizer: str | None = None
    holder: _Holder = _Holder()
    revision: int = 0


_HEADER = msgspec.json.Decoder(Header)


@functools.lru_cache(maxsize=32)
def header_of(text: str) -> Header | None:
    try:
        return _HEADER.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None


def ledger_key(annotations: Mapping[str, str], finalizer: str) -> str:
    """The annotation that has a controller's ledger, or will. The first on an object gets `LEDGER`."""
    if (own := _own_key(finalizer)) in annotations:
        return own
    header = header_of(annotations[LEDGER]) if LEDGER in annotations else None
    return own if header and header.finalizer not in (None, finalizer) else LEDGER


def ledger_text(annotations: Mapping[str, str], finalizer: str) -> str | None:
    return annotations.get(ledger_key(annotations, finalizer))


def ledger_texts(annotations: Mapping[str, str]) -> dict[str, str]:
    """The ledgers of all controllers, by annotation."""
    return {key: text for key, text in annotations.items() if key == LEDGER or key.startswith(LEDGER + "-")}


@functools.lru_cache(maxsize=256)
def _own_key(finalizer: str) -> str:
    return f"{LEDGER}-{hashlib.sha256(finalizer.encode()).hexdigest()[:8]}"


def dump_ledger(ledger: Ledger) -> str:
    """An entry with the driver, site, account and guards of an earlier one refers to it with `like`."""
    if len(ledger.entries) < 2 or ledger.version < 2:
        return msgspec.json.encode(ledger).decode()
    plain, firsts = msgspec.to_builtins(ledger), dict[bytes, int]()
    for index, entry in enumerate(plain["entries"]):
        first = firsts.setdefault(msgspec.json.encode([entry.get(field) for field in _SHARED]), index)
        if first != index:
            entry["like"] = first
            for field in _SHARED:
                entry.pop(field, None)
    return msgspec.json.encode(plain).decode()


@functools.lru_cache(maxsize=32)
def parse_ledger(text: str) -> Ledger:
    """Raises a Failure for a ledger that cannot be trusted to be complete. It is never dropped."""
    try:
        version = _HEADER.decode(text).version
        if version > VERSION:
            raise Failure(
                "LedgerTooNew",
                f"annotation {LEDGER} has format {version}, and this release reads up to {VERSION}; "
                "run the newer release again",
            )
        ledger = msgspec.json.decode(_expanded(text) if '"like"' in text else text, type=Ledger)
    except (msgspec.DecodeError, RecursionError) as error:
        raise _corrupt(str(error)) from None
    if version < 1:
        raise _corrupt(f"there is no format {version}")
    if version > 1 and ledger.holder is None:
        raise _corrupt("it names no holder")
    if len({entry.slot for entry in ledger.entries}) < len(ledger.entries):
        raise _corrupt("a slot appears twice")
    for entry in ledger.entries:
        marker, successor = parse_marker(entry.marker), parse_marker(entry.next_marker or entry.marker)
        if not (marker and successor and marker.place == successor.place):
            raise _corrupt(f"slot {entry.slot} has no valid marker")
    return ledger


class _Loose(msgspec.Struct):
    entries: list[dict[str, Any]] = []


def _expanded(text: str) -> bytes:
    entries = msgspec.json.decode(text, type=_Loose).entries
    for index, entry in enumerate(entries):
        if (like := entry.pop("like", None)) is not None:
            if not (isinstance(like, int) and 0 <= like < index):
                raise _corrupt("`like` names no earlier entry")
            entry |= {field: entries[like][field] for field in _SHARED if field in entries[like]}
    return msgspec.json.encode(msgspec.json.decode(text) | {"entries": entries})


def is_bound(entry: Entry, owner: Ref) -> bool:
    """Whether the entry was made for this object, rather than copied from another."""
    marker = parse_marker(entry.marker)
    return marker is not None and marker.place == place_of(owner, entry.place or entry.slot)


def only_ids_are_new(old: Ledger, new: Ledger, drivers: Collection[str]) -> bool:
    """Whether all that differs is that single creates by these drivers have found their resources."""
    if not drivers or len(old.entries) != len(new.entries) or replace(new, entries=old.entries) != old:
        return False
    return all(
        before == after
        or (
            before.driver in drivers
            and (before.id, before.pending, after.pending) == (None, 1, 0)
            and after.id is not None
            and after.next_marker is None
            and not (after.attempt and (after.attempt.unseen or after.attempt.unanswered))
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
