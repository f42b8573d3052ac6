"""Which resources have a holder already, and which names the namespace has given away."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, Self

from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model
from tenure.kube.model.resource import Kind, Ref
from tenure.leaks.handles import Reader
from tenure.lifecycle.declare.controller import AnyDriver, Controller
from tenure.lifecycle.declare.driver import Existing
from tenure.lifecycle.declare.sites import is_same_place, read_site
from tenure.lifecycle.ledger.annotation import ledger_texts, parse_ledger
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import parse_marker
from tenure.lifecycle.ledger.tombstones import Place, Tombstone, read_tombstones
from tenure.lifecycle.outcomes import Failure


class Holders:
    """The same evidence that adoption goes by, so that no manifest ends in `HeldByAnother`."""

    def __init__(self, namespace: str) -> None:
        self.taken: set[Ref] = set()
        """The objects that exist."""
        self.names: dict[tuple[Kind, str], str] = {}
        """By a resource's ID or alias, the name of the object in the namespace that holds it."""
        self._namespace = namespace
        self._entries: dict[tuple[str, str | None], list[tuple[Ref, Entry]]] = defaultdict(list)
        self._places: dict[str, dict[str, Tombstone | None]] = defaultdict(dict)

    @classmethod
    async def read(
        cls, client: Client, reader: Reader, controllers: Sequence[Controller[Any]], namespace: str
    ) -> Self:
        holders = cls(namespace)
        for kind in {controller.kind: None for controller in controllers if controller.drivers}:
            for obj in await reader.all(kind.model):
                holders.taken.add(obj.ref)
                for text in ledger_texts(obj.metadata.annotations).values():
                    try:
                        entries = parse_ledger(text).held_by(obj.ref)
                    except Failure as error:
                        raise TenureError(f"cannot tell what {obj.ref} holds: {error}") from None
                    for entry in entries:
                        holders._entries[entry.driver, entry.id].append((obj.ref, entry))
                        if entry.id and obj.namespace in ("", namespace) and not obj.deleting:
                            holders.names[kind, entry.id] = obj.name
        for name, tombstone in (await read_tombstones(client)).items():
            if marker := parse_marker(name.partition(".")[0]):
                holders._places[marker.place][name] = tombstone
        return holders

    def holds(self, driver: AnyDriver, account: str | None, site: Model, found: Existing) -> bool:
        """A marker names a holder, here or in another cluster, until a tombstone says that it has let go."""
        entries = self._entries.get((driver.name, found.id), ())
        if found.held or any(_is_at(driver, entry, account, site) for _, entry in entries):
            return True
        if not (found.marker and found.marker.startswith("tenure")):
            return False
        marker = parse_marker(found.marker)
        return not (marker and Place(self._places.get(marker.place, {})).has_let_go(found.marker, found.id))

    def learn_aliases(self, kind: Kind, found: Existing) -> None:
        if name := self.names.get((kind, found.id)):
            self.names |= {(kind, alias): name for alias in found.aliases}

    def sites(self, driver: AnyDriver) -> list[Mapping[str, Any]]:
        """The sites of the resources that objects in the namespace hold."""
        pairs = (pair for (name, _), pairs in self._entries.items() if name == driver.name for pair in pairs)
        return [entry.site for owner, entry in pairs if owner.namespace in ("", self._namespace)]


def _is_at(driver: AnyDriver, entry: Entry, account: str | None, site: Model) -> bool:
    """In doubt it is, since two holders could each delete the resource."""
    if account and entry.account and account != entry.account:
        return False
    try:
        recorded = read_site(driver, entry)
    except Failure:
        return True
    return driver.backend(recorded) == driver.backend(site) or is_same_place(driver, recorded, site)
