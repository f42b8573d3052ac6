"""The bookkeeping of one reconcile on its ledger's entries. No provider is called from here."""

from __future__ import annotations

from datetime import UTC, datetime

from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model, from_json, replace, to_json
from tenure.kube.model.builtin import Secret
from tenure.kube.model.resource import Ref, kind_of
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.sites import secret_names, site_model
from tenure.lifecycle.external import decisions
from tenure.lifecycle.ledger.format import Entry, Policy
from tenure.lifecycle.ledger.markers import derive_marker
from tenure.lifecycle.outcomes import Failure
from tenure.lifecycle.state.memory import Reply
from tenure.lifecycle.state.scope import Scope


class Entries:
    def __init__(self, scope: Scope) -> None:
        self.asked: list[str] = []
        """The slots that this reconcile has asked for, in order."""
        self._scope = scope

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

    async def open(
        self, slot: str, driver: AnyDriver, site: Model, policy: Policy, after: tuple[str, ...]
    ) -> Entry:
        """The slot's entry, brought up to date, or a new one that is not in the ledger yet."""
        if slot in self.asked:
            raise TypeError(f"slot {slot!r} was asked for twice in one reconcile; give each resource its own")
        self.asked.append(slot)
        entry = self._scope.transaction.ledger.entry(slot)
        if entry is None:
            entry = replace(await self.new(slot, driver, site, policy), after=after)
        else:
            old_driver, old_site = self.recorded(entry)
            if old_driver is not driver or not (old_site == site or driver.same_place(old_site, site)):
                raise Failure(
                    "SiteChanged",
                    f"{slot} is at {entry.driver} {entry.site}, and cannot move to {driver.name} "
                    f"{to_json(site)}; change it back, or delete the object and make a new one",
                    permanent=True,
                )
            # A new site is stored only once its account has been checked. A new policy must hold at once.
            self.put(replace(entry, policy=policy))
            entry = replace(entry, policy=policy, site=to_json(site), guards=self._guards(site), after=after)
        if policy != "observe":
            for ref in entry.guards:
                secret = await self._scope.reads.peek(kind_of(Secret), ref.namespace, ref.name)
                self._scope.dependencies.add(ref, secret)
        return entry

    async def new(self, slot: str, driver: AnyDriver, site: Model, policy: Policy) -> Entry:
        services, owner = self._scope.services, self._scope.obj.ref
        if type(site) is not site_model(driver):
            raise TypeError(f"driver {driver.name} takes a {site_model(driver).__name__} as its site")
        try:
            generation = await services.generations.next(owner, slot)
        except TenureError as error:
            raise TenureError("cannot read the tombstones") from error
        marker = derive_marker(await services.installation(), owner, slot, generation)
        return Entry(
            slot=slot,
            driver=driver.name,
            site=to_json(site),
            marker=str(marker),
            origin="created",
            policy=policy,
            guards=self._guards(site),
        )

    def put(self, entry: Entry) -> None:
        """Entries stand in the order in which a reconcile asks for them, and teardown goes the other way."""
        ledger = self._scope.transaction.ledger
        earlier = self.asked[: self.asked.index(entry.slot)] if entry.slot in self.asked else []
        after = next((slot for slot in reversed(earlier) if ledger.entry(slot)), None)
        self._scope.transaction.put(entry, after=after)

    def put_last(self, entry: Entry) -> None:
        ledger = self._scope.transaction.ledger
        self._scope.transaction.put(entry, after=ledger.entries[-1].slot if ledger.entries else None)

    async def commit(self, entry: Entry) -> Entry:
        self.put(entry)
        await self._scope.commit()
        return entry

    def drop(self, entry: Entry) -> None:
        self._scope.transaction.drop(entry.slot)

    def apply(self, entry: Entry, reply: Reply) -> None:
        """Enters the end of a create, and remembers it in case the ledger cannot be stored."""
        self._scope.memory.effects.replies[entry.slot] = reply
        if reply.id:
            self.put(decisions.with_id(entry, reply.id, datetime.now(UTC)))
        elif kept := decisions.after_refusal(entry, reply.earlier):
            self.put(kept)
        else:
            self.drop(entry)

    def recall(self) -> None:
        """Closes the open attempts whose end this process, or a person, knows."""
        scope = self._scope
        token, _, answer = scope.obj.metadata.annotations.get(decisions.OUTCOME, "").partition("=")
        for entry in scope.transaction.ledger.entries:
            if entry.id or not entry.attempt:
                continue
            reply = scope.memory.effects.replies.get(entry.slot)
            if reply and reply.sent == entry.attempt.at:
                self.apply(entry, reply)
            elif token == entry.attempt.token and answer == "none":
                self.drop(entry)
            elif token == entry.attempt.token and answer:
                self.put(replace(entry, id=answer, attempt=replace(entry.attempt, pending=0)))

    def _guards(self, site: Model) -> tuple[Ref, ...]:
        namespace = self._scope.obj.namespace
        return tuple(kind_of(Secret).ref(namespace, name) for name in dict.fromkeys(secret_names(site)))
