"""The ledger: all that an object holds outside itself. It is stored data, which the manual describes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import Any, Literal

from tenure.kube.model.base import Model, replace
from tenure.kube.model.resource import Ref
from tenure.lifecycle.ledger.markers import parse_marker, place_of
from tenure.lifecycle.ledger.states import Attempt, Copied, Held, Moment, Observed, State

VERSION = 3
MOST_SLOTS = 1000

Policy = Literal["delete", "retain", "observe"]
"""Whether an external resource goes with its object, outlives it, or is only ever read."""


class Entry(Model, forbid_unknown_fields=True):
    """One slot: where its resource is, and what state it is in."""

    slot: str
    driver: str
    site: Mapping[str, Any]
    marker: str
    policy: Policy
    state: State
    account: str | None = None
    guards: tuple[Ref, ...] = ()
    """The Secrets that the site names."""
    after: tuple[str, ...] = ()
    """Children, as `Kind/name`, that go after this resource, besides those that earlier entries name."""
    place: str | None = None
    """The name from which the marker was derived, if that is not the slot."""
    copies: tuple[str, ...] = ()
    """Other resources that carry the marker and are not ours. Each has a tombstone."""
    returns: int = 0
    """How many tombstones of this marker are out of date, because the resource has come back since."""
    replaced: str | None = None
    """The slot in which a newer resource has taken this one's place."""
    carried: str | None = None
    """After a rename: the former object's marker, which stands for `marker` until the resource is marked."""

    @property
    def id(self) -> str | None:
        return self.state.id

    @property
    def attempt(self) -> Attempt | None:
        return self.state.attempt

    @property
    def pending(self) -> int:
        return self.state.attempt.pending if self.state.attempt else 0

    @property
    def token(self) -> str:
        """Names the entry's present state in a person's answer, which must not apply to a later state."""
        return (self.attempt and self.attempt.token) or self.marker

    @property
    def may_hold(self) -> bool:
        """Whether the entry can stand for a resource of the object's own."""
        return not isinstance(self.state, Observed | Copied)

    @property
    def is_made(self) -> bool:
        return isinstance(self.state, Held) and self.state.is_made

    def is_for(self, owner: Ref) -> bool:
        """Whether the entry was made for this object, rather than copied from another."""
        marker = parse_marker(self.marker)
        return marker is not None and marker.place == place_of(owner, self.place or self.slot)

    def naming(self, id: str) -> Entry:
        """The entry for a tombstone about this resource, which need not be the recorded one."""
        return self if id == self.id and isinstance(self.state, Held) else self.with_state(Observed(id=id))

    def with_state(self, state: State) -> Entry:
        return self if state == self.state else replace(self, state=state)


class Holder(Model, forbid_unknown_fields=True):
    installation: str = ""
    """As in markers. Empty for a controller that has no driver."""
    cluster: str | None = None
    """A digest of the UID of `kube-system`, unless that is the installation's name. It exposes a drill."""
    uid: str = ""
    """The object's. Empty in a ledger that has yet to be bound to its object."""


class Loss(Model, forbid_unknown_fields=True):
    """The object had an earlier ledger, which is missing or was set back."""

    at: Moment
    rebuilding: bool = False
    """The finalizer outlived the ledger. Until a reconcile completes, entries may be missing."""
    steps: tuple[str, ...] = ()
    """The steps of `ctx.once` whose records are known to be right again."""


class Removed(Model, forbid_unknown_fields=True):
    """Something that an unfinished teardown has deleted or let go already."""

    what: str
    entry: Entry | None = None
    """For a resource that held data: the entry with which a successor's slot does not start empty."""
    child: Ref | None = None
    """A child that held data. A successor makes none of its kind without a person's word."""


# A field that is skipped would be lost at the next write, so a new field takes a new version.
class Ledger(Model, forbid_unknown_fields=True):
    version: int
    """The format that the ledger was read from. It is always written in the newest."""
    finalizer: str
    holder: Holder = Holder()
    revision: int = 0
    entries: tuple[Entry, ...] = ()
    guards: tuple[Ref, ...] = ()
    guard: str | None = None
    """The finalizer that guards the dependencies."""
    loss: Loss | None = None
    handover: Moment | None = None
    """When the object was paused, as `clusterctl move` does first. A copy made soon after takes over."""
    done: Mapping[str, str] | None = None
    """Each finished `ctx.once`, with a digest of its value."""
    notes: Mapping[str, str] | None = None
    """What the author keeps with `ctx.amend(notes=...)`."""
    retains: tuple[str, ...] = ()
    """The annotations that keep the object's resources. So an export from before them has an older ledger."""
    policies: Literal["current", "doubtful"] | None = None
    """Set if the function passes `policy=` to `ctx.external`. It is `doubtful` if the object has been edited,
    and the function has not reached every slot since."""
    removed: tuple[Removed, ...] = ()
    names: tuple[Ref, ...] = ()
    """After a rename: the object's former names, and last its own."""
    passed_to: Ref | None = None
    """The successor that has been given the object's resources. The object calls no provider any more."""
    passing: bool = False
    """Whether the successor may not have them yet."""

    @property
    def lost(self) -> datetime | None:
        """When an earlier ledger was found missing, if this one may still lack entries."""
        return self.loss.at if self.loss and self.loss.rebuilding else None

    def entry(self, slot: str) -> Entry | None:
        return next((entry for entry in self.entries if entry.slot == slot), None)

    def former_names(self, owner: Ref) -> tuple[Ref, ...]:
        """None for a ledger that came with another object's manifest."""
        return self.names[:-1] if self.names[-1:] == (owner,) else ()

    def removed_entries(self) -> list[Entry]:
        return [each.entry for each in self.removed if each.entry and not self.entry(each.entry.slot)]

    def removed_children(self) -> tuple[Removed, ...]:
        return tuple(each for each in self.removed if each.child)

    def held_by(self, owner: Ref) -> list[Entry]:
        """The entries that can stand for resources of this object's own."""
        return [entry for entry in self.entries if entry.may_hold and entry.is_for(owner)]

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
        # Entries that are stored as `like` another share its tuple, so this takes no longer than the text is.
        for guards in {id(entry.guards): entry.guards for entry in self.entries}.values():
            yield from guards

    @property
    def empty(self) -> bool:
        """Whether nothing in the ledger needs the finalizer."""
        has_past = self.lost or self.done or self.names or self.passed_to or self.removed_children()
        return not (self.entries or self.guards or has_past)

    @property
    def blank(self) -> bool:
        """Whether nothing in the ledger is worth keeping, even while the finalizer is there for children."""
        return self.empty and not (self.notes or self.loss or self.retains or self.removed)
