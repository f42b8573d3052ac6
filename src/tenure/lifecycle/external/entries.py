"""The bookkeeping of one reconcile on its ledger's entries. No provider is called from here."""

from __future__ import annotations

import itertools
from collections.abc import AsyncIterator, Sequence

from tenure.kube.model.base import Model, from_json, replace
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Ref, kind_of
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Unmarked
from tenure.lifecycle.declare.sites import secret_names, site_model, whole_site
from tenure.lifecycle.external import attempts
from tenure.lifecycle.external.decisions import OUTCOME, is_searchable
from tenure.lifecycle.ledger.annotation import LEDGER, ledgers_in
from tenure.lifecycle.ledger.format import Entry, Policy
from tenure.lifecycle.ledger.markers import derive_marker, parse_marker, place_of
from tenure.lifecycle.ledger.states import Bound, Creating, Deleting, Held, Vacant
from tenure.lifecycle.ledger.tombstones import Place, Why
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.memory import Reply
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.logs import log

_LATER_GENERATIONS = 5


class Entries:
    def __init__(self, scope: Scope) -> None:
        self.asked: dict[str, int] = {}
        """The slots that this reconcile has asked for or kept, each with how many children came before."""
        self.renamed: dict[str, list[str]] = {}
        """Slots, each with the names that it had before."""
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
        try:
            return driver, from_json(entry.site, site_model(driver))
        except ValueError as error:
            raise Failure("LedgerCorrupt", f"the recorded site of {entry.slot} cannot be read") from error

    def ask(self, slot: str, children: int) -> None:
        if slot in self.asked:
            raise TypeError(f"slot {slot!r} was asked for twice in one reconcile; give each resource its own")
        if any(slot in former for former in self.renamed.values()):
            raise TypeError(f"slot {slot!r} has been renamed, so it cannot be asked for too")
        self.asked[slot] = children

    def rename(self, old: str, new: str) -> None:
        """The entry keeps its marker, so nothing changes at the provider."""
        if old in self.asked or new in self.asked:
            raise TypeError(f"call ctx.rename({old!r}, {new!r}) before asking for either slot")
        self.renamed[new] = [*self.renamed.get(new, ()), old, *self.renamed.pop(old, ())]
        ledger = self._transaction.ledger
        if (entry := ledger.entry(old)) is None:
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

        An earlier resource at the wanted site comes back, so that undoing a change destroys nothing.
        """
        ledger = self._transaction.ledger
        current, names = ledger.entry(slot), {entry.slot for entry in ledger.entries}
        family = [entry for entry in ledger.entries if entry is current or entry.replaced == slot]
        family.sort(key=lambda entry: entry is not current)
        wanted = next((entry for entry in family if self._is_at(entry, driver, site)), None)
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
        return old_driver is driver and (old_site == site or driver.same_place(old_site, site))

    async def open(
        self, slot: str, driver: AnyDriver, site: Model, policy: Policy, children: Sequence[str]
    ) -> Entry:
        """The slot's entry, brought up to date, or a new one that is not in the ledger yet."""
        self.ask(slot, len(children))
        entry = self._transaction.ledger.entry(slot)
        if entry is None:
            entry = await self.new(slot, driver, site, policy)
        else:
            if not self._is_at(entry, driver, site):
                raise Failure(
                    "SiteChanged",
                    f"{slot} is at {entry.driver} {entry.site}, and cannot move to {driver.name} "
                    f"{whole_site(site)}; change it back, or delete the object and make a new one",
                    permanent=True,
                )
            # A new site is stored only once its account has been checked. A new policy must hold at once.
            self.put(replace(entry, policy=policy))
            entry = replace(entry, policy=policy, site=whole_site(site), guards=self._guards(site))
        if children:
            entry = replace(entry, after=(*entry.after, *self._unnamed(entry, children)))
        if policy != "observe":
            for ref in entry.guards:
                secret = await self._scope.reads.peek(kind_of(Secret), ref.namespace, ref.name)
                self._scope.dependencies.add(ref, secret)
        return entry

    async def new(self, slot: str, driver: AnyDriver, site: Model, policy: Policy) -> Entry:
        if type(site) is not site_model(driver):
            raise TypeError(f"driver {driver.name} takes a {site_model(driver).__name__} as its site")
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
        return replace(entry, marker=marker, returns=0, copies=tombstones.copies(marker))

    async def tombstones(self, entry: Entry) -> Place:
        return await self._scope.services.tombstones.at(self._scope.obj.ref, entry.place or entry.slot)

    async def superseded(self, entry: Entry, tombstones: Place) -> Entry:
        """For an entry that a tombstone names: an entry for whatever the slot has got since."""
        note = (
            f"{entry.slot}: the ledger is out of date; {entry.id or 'its resource'} has a tombstone and stays"
        )
        self._scope.event("LedgerOutdated", note)
        return await self.with_new_marker(entry.with_state(Vacant()), tombstones)

    async def earlier_markers(self, entry: Entry, driver: AnyDriver) -> AsyncIterator[Entry]:
        """For a slot without a record: entries with the other markers that its resource may carry."""
        for name in self.renamed.get(entry.slot, ()):
            yield await self.with_new_marker(replace(entry, place=name))
        ledger, marker = self._transaction.ledger, parse_marker(entry.marker)
        had_a_past = self._scope.memory.history != "new" or ledger.lost or ledger.entry(entry.slot)
        if (
            marker
            and had_a_past
            and is_searchable(driver.identity)
            and not isinstance(driver.identity, Unmarked)
        ):
            # Tombstones count a slot's generations, and people delete tombstones.
            for more in range(1, _LATER_GENERATIONS + 1):
                yield replace(entry, marker=str(marker._replace(generation=marker.generation + more)))

    async def let_go(self, entry: Entry, why: Why, because: str, *, id: str | None = None) -> None:
        """Leaves the resource at the provider, with a tombstone, and drops the entry."""
        scope, entry = self._scope, entry.naming(id) if id else entry
        name = await scope.services.tombstones.write(scope.obj.ref, entry, why)
        self.drop(entry)
        note = f"{entry.slot}: {entry.id or 'the resource'} is left at the provider, {because}"
        log.info(note, object=str(scope.obj.ref), tombstone=name)
        scope.event("Retained" if why == "retained" else "NotOurs", note, warning=why != "retained")

    async def note_loss(self) -> None:
        self._scope.warn(
            "LedgerLost",
            f"{LEDGER} seems to have been removed or replaced while no controller ran, so the object may "
            "have forgotten a resource; `tenure sweep` lists what no ledger names",
        )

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

    def answer(self, entry: Entry) -> str | None:
        """What a person has said about the entry's resource: its ID, or `none`."""
        token, _, answer = self._scope.obj.metadata.annotations.get(OUTCOME, "").partition("=")
        return answer if answer and token == entry.token else None

    def apply(self, entry: Entry, reply: Reply) -> Entry:
        """Enters the end of a create, and remembers it in case the ledger cannot be stored."""
        self._scope.memory.effects.replies[entry.slot] = reply
        if reply.id:
            return self.put(attempts.answered(entry, reply.id, reply.earlier, self._scope.services.now()))
        if entry.pending > 1:  # A refusal says nothing about the creates before it.
            return self.put(entry.with_state(reply.earlier))
        self.drop(entry)
        return entry

    def recall(self) -> None:
        """Enters what this process, or a person, knows and the ledger lacks."""
        effects = self._scope.memory.effects
        if effects.done:
            effects.done = dict(effects.done.items() - (self._transaction.stored.done or {}).items())
            self._transaction.note_done(effects.done)
        effects.keep_slots({entry.slot for entry in self._transaction.ledger.entries})
        for entry in self._transaction.ledger.entries:
            if entry.attempt is None:
                continue
            reply, answer = effects.replies.get(entry.slot), self.answer(entry)
            settled = replace(entry.attempt, pending=0)
            if isinstance(entry.state, Held) and effects.deleted.get(entry.slot) == (entry.id, entry.token):
                self.put(attempts.moved_to(Deleting, entry))
            elif entry.id:
                continue
            elif reply := reply and reply.about(entry.attempt):
                self.apply(entry, reply)
            elif answer == "none" and self._transaction.ledger.lost:
                # Without its entry, the slot would be asked about again.
                self.put(attempts.with_attempt(entry, settled))
            elif answer == "none":
                self.drop(entry)
            elif answer:
                made = isinstance(entry.state, Creating)
                self.put(
                    entry.with_state(
                        Bound(id=answer, origin="created" if made else "recognised", attempt=settled)
                    )
                )
            else:
                self.redate(entry)

    def redate(self, entry: Entry) -> None:
        """Moves the window of an unanswered create to the last moment at which it can really have left."""
        call = self._scope.memory.effects.unanswered.get(entry.slot)
        if call and entry.attempt and call.token == entry.attempt.token:
            self.put(attempts.dated(entry, call.last_departure(entry.attempt.at, self._scope.services.now())))

    def unstored_refusal(self, slot: str) -> Reply | None:
        """The refusal of a create that the stored ledger still shows as pending."""
        stored, known = self._transaction.stored.entry(slot), self._scope.memory.effects.replies.get(slot)
        reply = known.about(stored.attempt) if known and stored else None
        return Reply(reply.sent, None, reply.earlier) if reply and not reply.id else None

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
