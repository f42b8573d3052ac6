"""The bookkeeping of one reconcile on its ledger's entries. No provider is called from here."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from tenure.kube.model.base import Model, replace
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Ref, kind_of
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.sites import is_same_place, read_site, secret_names, whole_site
from tenure.lifecycle.ledger.annotation import LEDGER, ledgers_in
from tenure.lifecycle.ledger.format import Entry, Loss, Policy
from tenure.lifecycle.ledger.markers import derive_marker, parse_marker, place_of
from tenure.lifecycle.ledger.states import Copied, Unseen, Vacant
from tenure.lifecycle.ledger.tombstones import Place, Why
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.logs import log


class Entries:
    def __init__(self, scope: Scope) -> None:
        self.asked: dict[str, int] = {}
        """The slots that this reconcile has asked for or kept, each with how many children came before."""
        self.renamed: dict[str, list[str]] = {}
        """Slots, each with the names that it had before."""
        self._asked_as: dict[str, str] = {}
        self._places: dict[str, Place] = {}
        self._scope = scope
        self._transaction = scope.transaction

    def driver(self, wanted: type[AnyDriver]) -> AnyDriver:
        services = self._scope.services
        for driver in services.drivers.values():
            if type(driver) is wanted:
                return driver
        raise TypeError(f"add {wanted.__name__} to `drivers=` of controller {services.controller.name}")

    def recorded(self, entry: Entry) -> tuple[AnyDriver, Model]:
        """The entry's driver and site. If either is beyond us, the entry blocks and is kept."""
        driver = self._scope.services.drivers.get(entry.driver)
        if driver is None:
            raise Failure(
                "UnknownDriver",
                f"{entry.slot} was made by driver {entry.driver}, which this controller lacks; "
                "run one that has it",
            )
        return driver, read_site(driver, entry)

    def resolve(self, slot: str, driver: type[AnyDriver] | None = None) -> str:
        """The slot's name in the ledger. After a rollback, the function asks by the name before a rename."""
        ledger = self._transaction.ledger
        for entry in () if ledger.entry(slot) else ledger.entries:
            spoken_for = (
                entry.replaced or entry.slot in self.renamed or self._asked_as.get(entry.slot, slot) != slot
            )
            if entry.place == slot and not spoken_for and (driver is None or driver.name == entry.driver):
                return entry.slot
        return slot

    def ask(self, slot: str, children: int, name: str) -> None:
        """`name` is what the function called the slot."""
        if self._asked_as.setdefault(slot, name) != name:
            raise Failure(
                "SlotTaken",
                f"{self._asked_as[slot]} is the former name of slot {slot}, so both would get one resource; "
                f"choose another name, or ask for {slot} first",
            )
        if slot in self.asked:
            raise TypeError(f"slot {slot!r} was asked for twice in one reconcile; give each resource its own")
        if any(slot in former for former in self.renamed.values()):
            raise TypeError(f"slot {slot!r} has been renamed, so it cannot be asked for too")
        self.asked[slot] = children

    def keep(self, name: str, children: int) -> str:
        slot = self.resolve(name)
        self._asked_as.setdefault(slot, name)
        self.asked.setdefault(slot, children)
        return slot

    def rename(self, old: str, new: str) -> None:
        """The entry keeps its marker, so nothing changes at the provider."""
        if old in self.asked or new in self.asked:
            raise TypeError(f"call ctx.rename({old!r}, {new!r}) before asking for either slot")
        self.renamed[new] = [*self.renamed.get(new, ()), old, *self.renamed.pop(old, ())]
        ledger = self._transaction.ledger
        entry = ledger.entry(old)
        if entry is None and ledger.entry(new) is None:
            # After a rollback, the slot has a name that only a later version knows.
            entry = next((each for each in ledger.entries if each.place == old and not each.replaced), None)
        if entry is None:
            return
        if ledger.entry(new):
            raise Failure(
                "SlotTaken",
                f"slot {old} cannot be renamed to {new}, which has a resource of its own; drop one",
            )
        place = entry.place or old
        renamed = replace(entry, slot=new, place=None if place == new else place)
        entries = tuple(renamed if each is entry else each for each in ledger.entries)
        self._transaction.revise(replace(ledger, entries=entries))

    def make_way(self, slot: str, driver: AnyDriver, site: Model, policy: Policy) -> None:
        """If the slot's resource is at another site, moves it to a slot that nobody asks for.

        If the slot has an earlier resource at the wanted site, that resource is used again. So undoing a
        change destroys nothing.
        """
        ledger = self._transaction.ledger
        current, names = ledger.entry(slot), {entry.slot for entry in ledger.entries}
        if current and isinstance(current.state, Copied):
            return
        if current and current.carried and isinstance(current.state, Unseen) and driver.stateful:
            return  # The site has changed with the object's name, and a rename must not start empty.
        related = [entry for entry in ledger.entries if entry is current or entry.replaced == slot]
        related.sort(key=lambda entry: entry is not current)
        wanted = next((entry for entry in related if self._is_at(entry, driver, site)), None)
        free = next(name for n in itertools.count(1) if (name := f"{slot}~{n}") not in names)

        def moved(entry: Entry) -> Entry:
            place = entry.place or entry.slot
            if entry is wanted:
                return replace(entry, slot=slot, replaced=None, place=None if place == slot else place)
            if entry is current:
                entry = replace(entry, slot=free, replaced=slot, place=place)
            # What is only read, or no longer ours to delete, is not deleted for having been replaced.
            return replace(entry, policy="retain") if entry.replaced == slot and policy != "delete" else entry

        self._transaction.revise(replace(ledger, entries=tuple(map(moved, ledger.entries))))

    def _is_at(self, entry: Entry, driver: AnyDriver, site: Model) -> bool:
        old_driver, old_site = self.recorded(entry)
        return old_driver is driver and is_same_place(driver, old_site, site)

    async def open(
        self, slot: str, driver: AnyDriver, site: Model, policy: Policy, children: Sequence[str]
    ) -> Entry:
        """The slot's entry, brought up to date, or a new one that is not in the ledger yet."""
        entry = self._transaction.ledger.entry(slot)
        if entry is None:
            entry = await self.new(slot, driver, site, policy)
        elif isinstance(entry.state, Copied):
            entry = (await self.new(slot, driver, site, policy)).with_state(
                Vacant(previous=entry.state.previous)
            )
        else:
            # A new policy must hold at once. A new site is stored only once it has shown the resource.
            self.put(replace(entry, policy=policy))
            if not self._is_at(entry, driver, site):
                way_out = "delete the object and make a new one"
                if entry.carried:
                    way_out = "if the site depends on the object's name, move it back to its former name"
                raise Failure(
                    "SiteChanged",
                    f"{slot} is at {entry.driver} {entry.site}, and cannot move to {driver.name} "
                    f"{whole_site(site)}; change it back, or {way_out}",
                    permanent=True,
                )
            entry = replace(entry, policy=policy, site=whole_site(site), guards=self._guards(site))
        if children:
            entry = replace(entry, after=(*entry.after, *self._unnamed(entry, children)))
        if policy != "observe":
            for ref in entry.guards:
                secret = await self._scope.reads.peek(kind_of(Secret), ref.namespace, ref.name)
                self._scope.dependencies.add(ref, secret)
        return entry

    async def new(self, slot: str, driver: AnyDriver, site: Model, policy: Policy) -> Entry:
        entry = Entry(
            slot=slot,
            driver=driver.name,
            site=whole_site(site),
            marker="",
            policy=policy,
            state=Vacant(),
            guards=self._guards(site),
        )
        entry = await self.with_new_marker(replace(entry, place=self._own_place(entry)))
        self._transaction.check_room(entry)
        return entry

    async def with_new_marker(self, entry: Entry, tombstones: Place | None = None) -> Entry:
        """The entry with this installation's marker, in the first generation that nothing else has."""
        owner, name = self._scope.obj.ref, entry.place or entry.slot
        tombstones = tombstones or await self.tombstones(entry)
        # A renamed slot still uses the place of its old name.
        others = (each for each in self._transaction.ledger.entries if each.slot != entry.slot and each.place)
        taken = [
            m for each in others if (m := parse_marker(each.marker)) and m.place == place_of(owner, name)
        ]
        generation = max([tombstones.next_generation, *(marker.generation + 1 for marker in taken)])
        marker = str(derive_marker(await self._scope.services.installation(), owner, name, generation))
        return replace(entry, marker=marker, returns=0, copies=tombstones.copies(marker), carried=None)

    async def tombstones(self, entry: Entry, *, fresh: bool = True) -> Place:
        """From a live read, which without `fresh` may be an earlier one of this reconcile."""
        name = entry.place or entry.slot
        if not fresh and name in self._places:
            return self._places[name]
        self._places[name] = await self._scope.services.tombstones.at(place_of(self._scope.obj.ref, name))
        return self._places[name]

    async def superseded(self, entry: Entry, tombstones: Place) -> Entry:
        """A new entry in place of one whose resource has a tombstone. The slot may have a newer resource."""
        note = (
            f"{entry.slot}: the ledger is out of date; {entry.id or 'its resource'} has a tombstone and stays"
        )
        self._scope.event("LedgerOutdated", note)
        return await self.with_new_marker(entry.with_state(Vacant(previous=entry.id)), tombstones)

    async def let_go(self, entry: Entry, why: Why, because: str, *, id: str | None = None) -> None:
        """Leaves the resource at the provider, with a tombstone, and drops the entry."""
        scope, entry = self._scope, entry.naming(id) if id else entry
        name = await scope.services.tombstones.write(
            scope.obj.ref, entry, why, scope.obj.metadata.annotations
        )
        self.drop(entry)
        note = f"{entry.slot}: {entry.id or 'the resource'} is left at the provider, {because}"
        expected = because == "as asked"
        (log.info if expected else log.warning)(note, object=str(scope.obj.ref), tombstone=name)
        scope.event("NotOurs" if why == "unproven" else "Retained", note, warning=not expected)

    async def note_loss(self, *, anew: bool = False, rebuilding: bool = False) -> None:
        """Records the loss of an earlier ledger: in this one, and in a tombstone that outlasts the object."""
        scope, ledger = self._scope, self._transaction.ledger
        if ledger.loss and not anew:
            return
        if scope.services.drivers:
            await scope.services.tombstones.write_loss(
                scope.obj.ref, scope.obj.metadata.uid, ledger.finalizer
            )
        loss = Loss(at=scope.services.now(), rebuilding=rebuilding or bool(ledger.lost))
        self._transaction.revise(replace(self._transaction.ledger, loss=loss))
        scope.warn(
            "LedgerLost",
            f"{LEDGER} seems to have been removed or replaced while no controller ran, so the object may "
            "have forgotten a resource; `tenure sweep` lists what no ledger names",
        )

    def doubt_steps(self) -> None:
        """For a resource that another object has had. What `ctx.once` did to it is not in this ledger."""
        ledger = self._transaction.ledger
        self._transaction.revise(replace(ledger, loss=ledger.loss or Loss(at=self._scope.services.now())))

    def put(self, entry: Entry) -> Entry:
        """Entries stand in the order in which a reconcile asks for them, and teardown goes the other way."""
        ledger, after = self._transaction.ledger, None
        if entry.slot in self.asked and ledger.entry(entry.slot) is None:
            earlier = list(self.asked)[: list(self.asked).index(entry.slot)]
            after = next((slot for slot in reversed(earlier) if ledger.entry(slot)), None)
        self._transaction.put(entry, after=after)
        return entry

    def put_last(self, entry: Entry) -> None:
        entries = self._transaction.ledger.entries
        self._transaction.put(entry, after=entries[-1].slot if entries else None)

    async def commit(self, entry: Entry) -> Entry:
        self.put(entry)
        await self._scope.commit()
        return entry

    def drop(self, entry: Entry) -> None:
        self._transaction.drop(entry.slot)

    def forget_old_children(self, children: Sequence[str]) -> None:
        """After a clean reconcile, leaves each entry with just the children that came before it."""
        ledger, entries, named = self._transaction.ledger, [], 0
        if not any(entry.after for entry in ledger.entries):
            return
        if any(entry.slot not in self.asked for entry in ledger.entries):
            return
        for entry in ledger.entries:
            entries.append(replace(entry, after=tuple(children[named : self.asked[entry.slot]])))
            named = max(named, self.asked[entry.slot])
        self._transaction.revise(replace(ledger, entries=tuple(entries)))

    def _unnamed(self, entry: Entry, children: Sequence[str]) -> list[str]:
        """The children that neither this entry nor one before it names yet."""
        ledger, named = self._transaction.ledger, set(entry.after)
        recorded = ledger.entry(entry.slot) is not None
        for each in ledger.entries:
            if each.slot == entry.slot or not (recorded or each.slot in self.asked):
                break
            named.update(each.after)
        return [child for child in children if child not in named]

    def _own_place(self, entry: Entry) -> str | None:
        """Markers come from slot names, and another controller of this object may use the same name."""
        finalizer = self._transaction.ledger.finalizer
        others = (
            each for each in ledgers_in(self._scope.obj.metadata.annotations) if each.finalizer != finalizer
        )
        theirs = [(each, e) for each in others for e in each.entries if (e.place or e.slot) == entry.slot]
        for ledger, other in theirs:
            if other.driver == entry.driver and other.site.items() <= entry.site.items():
                raise Failure(
                    "LedgerForeign",
                    f"{entry.slot} is kept at the same site by the controller of {ledger.finalizer}; "
                    "use that finalizer, or another slot",
                )
        return f"{finalizer}/{entry.slot}" if theirs else None

    def _guards(self, site: Model) -> tuple[Ref, ...]:
        namespace = self._scope.obj.namespace
        return tuple(kind_of(Secret).ref(namespace, name) for name in dict.fromkeys(secret_names(site)))
