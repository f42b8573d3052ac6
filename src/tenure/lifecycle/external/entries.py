"""The bookkeeping of one reconcile on its ledger's entries. No provider is called from here."""

from __future__ import annotations

import itertools
from collections.abc import AsyncIterator, Sequence
from datetime import timedelta

from tenure.kube.model.base import Model, replace
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Ref, Resource, kind_of
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Unmarked
from tenure.lifecycle.declare.sites import is_same_place, read_site, secret_names, whole_site
from tenure.lifecycle.external import attempts
from tenure.lifecycle.external.calls import timeout_of
from tenure.lifecycle.external.decisions import OUTCOME, is_searchable
from tenure.lifecycle.ledger.annotation import LEDGER, ledgers_in
from tenure.lifecycle.ledger.format import Entry, Loss, Policy
from tenure.lifecycle.ledger.markers import derive_marker, parse_marker, place_of
from tenure.lifecycle.ledger.states import Bound, Copied, Creating, Deleting, Held, State, Unseen, Vacant
from tenure.lifecycle.ledger.tombstones import Place, Why
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.memory import Reply
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.logs import log

_LATER_GENERATIONS = 5
_CLOCK_SKEW = timedelta(minutes=5)


def answer_to(obj: Resource, token: str) -> str | None:
    """What a person has said, in the annotation for which a message with this token has asked."""
    asked, _, answer = obj.metadata.annotations.get(OUTCOME, "").partition("=")
    return answer if answer and asked == token else None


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
        if current and isinstance(current.state, Copied):
            return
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
                raise Failure(
                    "SiteChanged",
                    f"{slot} is at {entry.driver} {entry.site}, and cannot move to {driver.name} "
                    f"{whole_site(site)}; change it back, or delete the object and make a new one",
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
        return replace(entry, marker=marker, returns=0, copies=tombstones.copies(marker))

    async def tombstones(self, entry: Entry) -> Place:
        """From a live read."""
        name = entry.place or entry.slot
        self._places[name] = await self._scope.services.tombstones.at(place_of(self._scope.obj.ref, name))
        return self._places[name]

    async def superseded(self, entry: Entry, tombstones: Place) -> Entry:
        """For an entry that a tombstone names: an entry for whatever the slot has got since."""
        note = (
            f"{entry.slot}: the ledger is out of date; {entry.id or 'its resource'} has a tombstone and stays"
        )
        self._scope.event("LedgerOutdated", note)
        return await self.with_new_marker(entry.with_state(Vacant(previous=entry.id)), tombstones)

    async def earlier_markers(self, entry: Entry, driver: AnyDriver) -> AsyncIterator[Entry]:
        """For a slot without a record: entries with the other markers that its resource may carry."""
        for name in self.renamed.get(entry.slot, ()):
            yield await self.with_new_marker(replace(entry, place=name))
        ledger, marker = self._transaction.ledger, parse_marker(entry.marker)
        had_a_past = self._scope.memory.history != "new" or ledger.loss or ledger.entry(entry.slot)
        if (
            marker
            and had_a_past
            and is_searchable(driver.identity)
            and not isinstance(driver.identity, Unmarked)
        ):
            # Tombstones count a slot's generations, and people delete tombstones.
            for more in range(1, _LATER_GENERATIONS + 1):
                yield replace(entry, marker=str(marker._replace(generation=marker.generation + more)))

    async def reclaimable(self, entry: Entry) -> AsyncIterator[Entry]:
        """For a slot without a resource: entries for those that have a tombstone, and that it may take back.

        Any object of the same name may, if the last one did not mean to let go. One that was retained goes
        back only to an object whose ledger, from a backup, names it. It then counts as found.
        """
        previous = entry.state.previous if isinstance(entry.state, Vacant) else None
        for name in (entry.place or entry.slot, *self.renamed.get(entry.slot, ())):
            here = replace(entry, place=None if name == entry.slot else name)
            place = self._places.get(name) or await self.tombstones(here)
            for tombstone in place.latest():
                old, why = tombstone.entry, tombstone.why
                if (
                    old is None
                    or old.driver != entry.driver
                    or old.replaced
                    or previous not in (None, old.id)
                ):
                    continue
                wanted_back = (
                    previous and why in ("retained", "abandoned") and self._scope.services.is_stateful(old)
                )
                if not (wanted_back or why in ("uninstalled", "forced", "reclaimed")):
                    continue
                state: State = Vacant()
                if isinstance(old.state, Held):
                    unbroken = old.policy == "delete" and (
                        why == "uninstalled" or (previous and why == "forced")
                    )
                    keeps = unbroken or old.state.origin == "adopted"
                    state = Bound(id=old.state.id, origin=old.state.origin if keeps else "recognised")
                returns, copies = max(place.history(old.marker)) + 1, place.copies(old.marker)
                yield replace(here, marker=old.marker, state=state, returns=returns, copies=copies)

    async def reclaim(self, entry: Entry, *, steps_known: bool) -> Entry:
        """Records that a resource has come back, so that no other object adopts it as one that was let go."""
        scope = self._scope
        if not steps_known:
            self.doubt_steps()
        await scope.services.tombstones.write(scope.obj.ref, entry, "reclaimed")
        scope.event(
            "Reclaimed", f"{entry.slot}: {entry.id or 'its resource'} has been taken back", warning=False
        )
        return replace(entry, returns=entry.returns + 1)

    async def let_go(self, entry: Entry, why: Why, because: str, *, id: str | None = None) -> None:
        """Leaves the resource at the provider, with a tombstone, and drops the entry."""
        scope, entry = self._scope, entry.naming(id) if id else entry
        name = await scope.services.tombstones.write(scope.obj.ref, entry, why)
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

    def allow_for_another_clock(self) -> None:
        """Reopens the windows of creates that another process dated, whose clock may have been behind ours.

        Such a create was sent at the latest one timeout from now, whatever any clock says.
        """
        services = self._scope.services
        scale, now = services.settings.time_scale, services.now()
        for entry in self._transaction.ledger.entries:
            driver, attempt = services.drivers.get(entry.driver), entry.attempt
            if driver and attempt and (attempt.pending or isinstance(entry.state, Unseen)):
                latest = min(attempt.at + _CLOCK_SKEW, now + timedelta(seconds=timeout_of(driver, scale)))
                if (
                    latest > attempt.at
                    and (now - latest).total_seconds() < 2 * driver.identity.settles_within
                ):
                    self.put(attempts.dated(entry, latest))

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
        return answer_to(self._scope.obj, entry.token)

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
