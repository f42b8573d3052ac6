"""Deciding from the cluster's records whether a marked resource has leaked. In doubt, it has not."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Literal

from tenure.kube.model.resource import Ref
from tenure.leaks.records import Records
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.external.past import LATER_GENERATIONS
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import derive_marker, parse_marker
from tenure.lifecycle.ledger.policies import is_annotated, is_kept
from tenure.lifecycle.ledger.states import Remarking
from tenure.lifecycle.ledger.tombstones import NAMESPACE, Tombstone

Verdict = Literal["leaked", "unaged", "young", "abandoned", "retained", "moved", "unknown"]

IN_DOUBT = "it may be in use"
_BY_TOMBSTONE: dict[str, Verdict] = {
    "abandoned": "abandoned",
    "forced": "abandoned",
    "retained": "retained",
    "uninstalled": "retained",
    "orphaned": "retained",
    "moved": "moved",
}


class Verdicts:
    """The verdicts for one driver's resources.

    The records must have been read after the provider was listed. Tenure stores an entry before it sends the
    create, so every listed resource that is in use then has its entry in the records.
    """

    def __init__(
        self,
        driver: AnyDriver,
        installation: str,
        records: Sequence[Records],
        tombstones: dict[str, Tombstone | None],
    ) -> None:
        self._driver = driver
        self._installation = installation
        self._records = records
        self._tombstones = tombstones
        self._entries = [pair for each in records for pair in each.entries]
        self._ids = {(entry.account, entry.id) for _, entry in self._entries if entry.driver == driver.name}
        # An entry that has no ID yet may stand for any resource with its marker.
        self._marked = {
            (driver.abbreviate(marker), entry.id)
            for _, entry in self._entries
            for marker in (
                entry.carried or entry.marker,
                entry.state.marker if isinstance(entry.state, Remarking) else entry.marker,
            )
        }
        self._doubts = [doubt for each in records for doubt in each.doubts]

    def is_in_use(self, marker: str, account: str | None, id: str) -> bool:
        return bool({(marker, id), (marker, None)} & self._marked) or (account, id) in self._ids

    @functools.cached_property
    def _by_marker(self) -> dict[tuple[str, str | None], tuple[str, Tombstone | None]]:
        """The latest tombstone of each marker. A copy has the original's marker, so its key adds its ID."""
        return {
            (self._driver.abbreviate(name.partition(".")[0]), _copied_id(tombstone)): (name, tombstone)
            for name, tombstone in sorted(self._tombstones.items(), key=lambda pair: (len(pair[0]), pair[0]))
            if not (tombstone and tombstone.why in ("received", "leaked"))
        }

    @functools.cached_property
    def _renamed(self) -> dict[str, str]:
        """By the marker that a resource has carried through its renames: the marker of its last holder."""
        last = {}
        for tombstone in filter(None, self._tombstones.values()):
            if tombstone.why == "received" and tombstone.entry and tombstone.entry.carried:
                marker = self._driver.abbreviate(tombstone.entry.marker)
                if not self._was_passed(marker):
                    last[self._driver.abbreviate(tombstone.entry.carried)] = marker
        return last

    def _was_passed(self, marker: str) -> bool:
        _, tombstone = self._by_marker.get((marker, None), ("", None))
        return tombstone is not None and tombstone.why == "passed"

    @functools.cached_property
    def _searched_for(self) -> dict[str, str]:
        """The markers that an existing object may still search for, each with the reason.

        A slot's generation is counted from its tombstones. People delete those, so several generations count.
        """
        reasons = {}
        slots = {entry.slot for entry in (*(e for _, e in self._entries), *_entries_in(self._tombstones))}
        for ref in (ref for each in self._records for ref in each.without_ledger):
            for slot, generation in itertools.product(slots, range(LATER_GENERATIONS + 1)):
                marker = derive_marker(self._installation, ref, slot, generation)
                reasons[self._driver.abbreviate(str(marker))] = (
                    f"{ref} exists, and would find it by its marker"
                )
        for ref, entry in self._entries:
            why = (
                f"{ref} records another resource for {entry.slot}; this may be a copy, or one that it forgot"
            )
            own = parse_marker(entry.marker)
            if own:
                for generation in range(own.generation + LATER_GENERATIONS + 1):
                    reasons[self._driver.abbreviate(str(own._replace(generation=generation)))] = why
        return reasons

    def last_owner(self, marker: str) -> Ref | None:
        """The object that a tombstone names for the marker."""
        _, tombstone = self._by_marker.get((self._renamed.get(marker, marker), None), ("", None))
        return tombstone.owner if tombstone else None

    def judge(self, marker: str, id: str, movable: str) -> tuple[Verdict, str]:
        """The verdict on a resource that no ledger names, whatever its age."""
        if self._was_passed(marker) and (marker, id) not in self._by_marker:
            _, passed = self._by_marker[marker, None]
            if passed and passed.entry and passed.entry.id == id:
                marker = self._renamed.get(marker, marker)
        found = self._by_marker.get((marker, id)) or self._by_marker.get((marker, None))
        if found:
            name, tombstone = found
            if tombstone and tombstone.why == "copy":
                return "unknown", f"it is somebody's copy of a resource of {tombstone.owner}"
            if tombstone is None or tombstone.why not in _BY_TOMBSTONE:
                return "unknown", f"see its tombstone, ConfigMap {NAMESPACE}/{name}"
            if tombstone.entry and tombstone.entry.id not in (None, id):
                return (
                    "unknown",
                    f"it has the marker of {tombstone.entry.id}, and may be somebody's copy of that",
                )
            entry, how = tombstone.entry, f"{tombstone.why} by {tombstone.owner} on {tombstone.at:%Y-%m-%d}"
            notes = tombstone.annotations or {}
            kept = is_annotated(notes, "protect") or (
                entry and is_kept(entry, notes, stateful=self._driver.stateful)
            )
            if kept and _BY_TOMBSTONE[tombstone.why] == "abandoned":
                return "retained", f"{how}, whose teardown would have kept it"
            return _BY_TOMBSTONE[tombstone.why], how
        if marker in self._searched_for:
            return "unknown", self._searched_for[marker]
        if self._doubts:
            return "unknown", f"{IN_DOUBT}: {self._doubts[0]}"
        if movable:
            advice = "if no object has left this cluster, pass --never-moved"
            return "unknown", f"it may belong to an object in another cluster: {movable}; {advice}"
        return "leaked", "no ledger and no tombstone names it"


def _copied_id(tombstone: Tombstone | None) -> str | None:
    return tombstone.entry.id if tombstone and tombstone.entry and tombstone.why == "copy" else None


def _entries_in(tombstones: dict[str, Tombstone | None]) -> Iterator[Entry]:
    return (tombstone.entry for tombstone in tombstones.values() if tombstone and tombstone.entry)
