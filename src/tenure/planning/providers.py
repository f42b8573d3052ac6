"""The calls to a driver during a plan. Reads are real; writes are recorded, and later reads show them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Hashable
from typing import Any

from tenure.kube.model.base import Model
from tenure.kube.model.resource import Resource
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Busy, Present, Unmarked
from tenure.lifecycle.external.calls import Calls, can_update, implements
from tenure.lifecycle.external.effects import Found, Seen
from tenure.lifecycle.external.warrants import Warrant
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.outcomes import Wait
from tenure.lifecycle.state.scope import Scope
from tenure.planning.journal import TRACE, Journal
from tenure.planning.overlay import Overlay
from tenure.planning.stand_ins import LATER, Later


@dataclasses.dataclass
class Providers:
    """How the providers would differ from what they show now."""

    journal: Journal
    overlay: Overlay
    created: set[tuple[str, str]] = dataclasses.field(default_factory=set)
    """By driver and marker."""
    markers: dict[Hashable, str] = dataclasses.field(default_factory=dict)
    deleted: set[Hashable] = dataclasses.field(default_factory=set)


class PlannedCalls(Calls):
    """Overrides every method of `Calls` that writes."""

    def __init__(
        self,
        providers: Providers,
        scope: Scope,
        driver: AnyDriver,
        site: Model,
        *,
        on_wait: Callable[[Wait], None],
    ) -> None:
        super().__init__(scope, driver, site, on_wait=on_wait)
        self._providers, self._journal = providers, providers.journal
        self._seen: dict[tuple[str, str | None], Seen] = {}

    async def create(self, entry: Entry, want: object) -> tuple[str, Found | None]:
        self._providers.created.add((self.driver.name, entry.marker))
        about: dict[str, Any] = {"slot": entry.slot, "driver": self.driver.name}
        earlier = self._scope.transaction.ledger.entries
        if old := next((each for each in earlier if each.replaced == entry.slot), None):
            kept = self.driver.stateful or old.policy != "delete"
            fate = "the old one is kept" if kept else "the old one is deleted once its users have moved"
            warrant = None if kept else "SlotDropped"
            self._journal.record(self._scope, "replace", id=old.id, warrant=warrant, detail=fate, **about)
        else:
            self._journal.record(self._scope, "create", **about)
        return LATER, None

    def may_update(self, entry: Entry, want: object, found: Found) -> bool:
        return found.id != LATER and can_update(self.driver)

    async def update(self, entry: Entry, want: object, found: Found) -> tuple[bool | str, Wait | None]:
        trace = TRACE.get()
        if (differences := self.differences(entry, want, found)) is None:
            trace.remark(
                "NoDifferences", f"{entry.slot}: driver {self.driver.name} cannot say what it would update"
            )
            return False, None
        if self._key(found) in self._providers.markers:
            differences = [each for each in differences if each.after != entry.marker]
        if differences:
            self._journal.record(self._scope, "update", differences, **self._about(entry, found))
            trace.updated = entry.slot
        return False, None

    async def mark(self, entry: Entry, found: Found) -> None:
        if not (implements(self.driver.mark) or isinstance(self.driver.identity, Unmarked)):
            return await super().mark(entry, found)  # The base class's, which only refuses.
        self._providers.markers[self._key(found)] = entry.marker
        return self._journal.record(self._scope, "adopt", **self._about(entry, found))

    async def delete(self, entry: Entry, found: Found, warrant: Warrant) -> None:
        self._providers.created.discard((self.driver.name, entry.marker))
        if found.id != LATER:
            self._providers.deleted.add(self._key(found))
        self._journal.record(self._scope, "delete", warrant=warrant.occasion, **self._about(entry, found))
        if found.id != LATER and self.driver.stateful and isinstance(obj := found.resource, Resource):
            # Others may wait for this object, as addresses do for their host, and only its driver knows
            # what the delete makes of it.
            kind = self._scope.services.cache.client.served(obj.__kind__)
            await self._providers.overlay.hide(kind.path(obj.namespace, obj.name), obj.metadata.uid)

    async def _find(self, entry: Entry) -> Seen:
        if (self.driver.name, entry.marker) in self._providers.created:
            return [Present(LATER, Later(f"the create of slot {entry.slot}"), marker=entry.marker)]
        if entry.id == LATER:
            return []
        # A planned write changes nothing at the provider, so the look that follows it need not be sent.
        asked = entry.carried or entry.marker, entry.id
        if asked not in self._seen:
            self._seen[asked] = await super()._find(entry)
        seen = self._seen[asked]
        if isinstance(seen, Busy):
            return seen
        markers = self._providers.markers
        return [
            dataclasses.replace(found, marker=markers[key]) if key in markers else found
            for found in seen
            if (key := self._key(found)) not in self._providers.deleted
        ]

    def _key(self, found: Found) -> Hashable:
        return self.driver.name, self._place, found.id

    def _about(self, entry: Entry, found: Found) -> dict[str, Any]:
        id = None if found.id == LATER else found.id
        return {"slot": entry.replaced or entry.slot, "id": id, "driver": self.driver.name}
