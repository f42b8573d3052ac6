"""Finding and deleting provider resources that have this installation's marker but no ledger entry."""

from __future__ import annotations

import asyncio
import dataclasses
import json
import time
from collections.abc import Awaitable, Collection, Hashable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from tenure.doctor.accounts import Accounts, Verdict, read_all_books, read_books, why_movable
from tenure.doctor.handles import Reader, SweepHandle
from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model, from_json, unknown_fields
from tenure.kube.model.redaction import redact
from tenure.kube.model.resource import Ref
from tenure.lifecycle.declare.controller import AnyDriver, Controller
from tenure.lifecycle.declare.driver import Driver, PartlyListed, Present
from tenure.lifecycle.declare.sites import site_model
from tenure.lifecycle.external import warrants
from tenure.lifecycle.ledger.markers import derive_marker, parse_marker
from tenure.lifecycle.ledger.tombstones import read_tombstones
from tenure.lifecycle.outcomes import describe

T = TypeVar("T")

_LONGEST_PAUSE = 10.0
_PATIENCE = 30.0
"""How many seconds refused deletes are retried after the last progress."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Terms:
    installation: str
    namespace: str = ""
    """Use only the sites and credentials of this namespace. Ledgers are always read in all."""
    sites: Sequence[tuple[str, object]] = ()
    """Further namespaces and sites, for whichever drivers they fit."""
    never_moved: bool = False
    time_scale: float = 1.0


@dataclasses.dataclass(frozen=True)
class Sighting:
    controller: Controller[Any]
    driver: AnyDriver
    at: SweepHandle
    account: str | None
    found: Present[Any]

    @property
    def key(self) -> Hashable:
        """Without the driver, since several may list the same resource."""
        return self.account, self.found.id, self.found.marker

    @property
    def place(self) -> Hashable:
        return _place(self.driver, self.at, self.account)


@dataclasses.dataclass(frozen=True)
class Finding:
    sighting: Sighting
    verdict: Verdict
    why: str
    wait: float = 0.0
    """Seconds until it is known to be older than its driver's settle window."""


@dataclasses.dataclass
class Survey:
    findings: list[Finding] = dataclasses.field(default_factory=list)
    in_use: int = 0
    seen: set[Hashable] = dataclasses.field(default_factory=set)
    searched: set[Hashable] = dataclasses.field(default_factory=set)
    unread: dict[str, str] = dataclasses.field(default_factory=dict)
    siteless: list[str] = dataclasses.field(default_factory=list)
    """The drivers for which no site is known."""


class Sweeper:
    def __init__(self, client: Client, controllers: Sequence[Controller[Any]], terms: Terms) -> None:
        self._client, self._terms = client, terms
        self._controllers = [controller for controller in controllers if controller.drivers]
        self._drivers = [
            (controller, driver() if isinstance(driver, type) else driver)
            for controller in self._controllers
            for driver in controller.drivers
        ]
        if not self._drivers:
            raise TenureError("these targets have no driver, so they make nothing that could be swept")
        for _, site in terms.sites:
            if not any(_fitted(site, driver) for _, driver in self._drivers):
                raise TenureError(f"no driver takes the site {json.dumps(site)}; copy one from a ledger")
        self._installation = derive_marker(terms.installation, Ref("", "", "", ""), "").installation
        self._first_seen: dict[Hashable, float] = {}

    async def aclose(self) -> None:
        for _, driver in self._drivers:
            await driver.close()

    async def survey(self) -> Survey:
        survey, reader = Survey(), Reader(self._client)
        stones = await read_tombstones(self._client)
        buried = [(stone.owner, stone.entry) for stone in stones.values() if stone and stone.entry]
        sightings: dict[Hashable, Sighting] = {}
        for controller, driver in self._drivers:
            recorded = [*(await read_books(reader, controller)).entries, *buried]
            sites = [
                (owner.namespace, entry.site) for owner, entry in recorded if entry.driver == driver.name
            ]
            for sighting in await self._search(survey, reader, controller, driver, sites):
                sightings.setdefault(sighting.key, sighting)
        survey.seen = set(sightings)
        if sightings:
            await self._judge(survey, list(sightings.values()))
        return survey

    async def delete(
        self, chosen: Sequence[Finding], allowed: Collection[Verdict], timeout: float
    ) -> dict[Hashable, str]:
        """Returns why each resource that was not seen to go is still there.

        Every round checks the ledgers again, so a resource that an object has claimed since the user
        confirmed is kept. Resources that depend on each other are deleted over several rounds.
        """
        left = {finding.sighting.key: finding.sighting.place for finding in chosen}
        refusals: dict[Hashable, str] = {}
        began = moved = time.monotonic()
        patience, pause = _PATIENCE * self._terms.time_scale, 0.05
        while True:
            survey, now = await self.survey(), time.monotonic()
            gone = [key for key, place in left.items() if place in survey.searched and key not in survey.seen]
            left = {key: place for key, place in left.items() if key not in gone}
            due = {f.sighting.key: f.sighting for f in survey.findings if f.verdict in allowed}
            due = {key: due[key] for key in reversed(left) if key in due}
            if gone or not all(refusals.get(key) for key in due):
                moved = now
            if not due or now - moved > patience or (refusals and now - began > timeout):
                spared = "it no longer counts as leaked"
                return {
                    key: (refusals.get(key) or "it is not gone yet") if key in due else spared for key in left
                }
            for key, sighting in due.items():
                if refusals.get(key) != "":
                    refusals[key] = await self._delete(sighting)
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE * self._terms.time_scale)

    async def _delete(self, sighting: Sighting) -> str:
        """Returns the refusal, if there is one."""
        found = sighting.found
        at = dataclasses.replace(sighting.at, marker=found.marker or "", id=found.id)
        warrant = warrants.judge(warrants.Case(occasion="Confirmed", policy="delete", holder=True))
        assert isinstance(warrant, warrants.Warrant)
        try:
            await _within(sighting.driver, warrants.delete(sighting.driver, at, found, warrant))
        except Exception as error:
            return redact(describe(error), at.reader.secrets)
        return ""

    async def _search(
        self,
        survey: Survey,
        reader: Reader,
        controller: Controller[Any],
        driver: AnyDriver,
        recorded: Sequence[tuple[str, object]],
    ) -> list[Sighting]:
        if type(driver).marked is Driver.marked:
            survey.unread[driver.name] = "the driver has no `marked`, so its resources cannot be listed"
            return []
        sites = await self._sites(survey, reader, driver, recorded)
        sightings = []
        for namespace, site in sites:
            at = SweepHandle(
                site, f"tenure-{self._installation}-", controller.kind.ref(namespace, ""), reader
            )
            where = f"{driver.name} for namespace {namespace}" if namespace else driver.name
            try:
                account = await _within(driver, driver.account(at))
                if (place := _place(driver, at, account)) not in survey.searched:
                    try:
                        found = await _within(driver, driver.marked(at))
                    except PartlyListed as partly:
                        found, survey.unread[where] = partly.found, redact(str(partly), reader.secrets)
                    survey.searched.add(place)
                    ours = (each for each in found if self._is_ours(driver, each.marker))
                    sightings += [Sighting(controller, driver, at, account, each) for each in ours]
            except Exception as error:
                survey.unread[where] = redact(describe(error), reader.secrets)
        return sightings

    async def _sites(
        self, survey: Survey, reader: Reader, driver: AnyDriver, recorded: Sequence[tuple[str, object]]
    ) -> list[tuple[str, Model]]:
        """One for each backend in each namespace."""
        terms, sites = self._terms, list(await driver.sites(reader))
        sites += [(namespace, fit) for namespace, site in terms.sites if (fit := _fitted(site, driver))]
        for namespace, site in recorded:
            try:
                sites.append((namespace, from_json(site, site_model(driver))))
            except ValueError as error:
                survey.unread[f"a recorded site of {driver.name}"] = str(error)
        distinct: dict[Hashable, tuple[str, Model]] = {}
        for namespace, model in sites:
            if not terms.namespace or namespace in ("", terms.namespace):
                distinct.setdefault((namespace, driver.backend(model)), (namespace, model))
        if not distinct:
            survey.siteless.append(driver.name)
        return list(distinct.values())

    def _is_ours(self, driver: AnyDriver, marker: str | None) -> bool:
        """Checked again here, because providers ignore filters that they do not know."""
        if type(driver).abbreviate is not Driver.abbreviate:
            return self._installation in (marker or "")
        parsed = parse_marker(marker or "")
        return parsed is not None and parsed.installation == self._installation

    async def _judge(self, survey: Survey, sightings: Sequence[Sighting]) -> None:
        reader, terms = Reader(self._client), self._terms
        books = {controller: await read_books(reader, controller) for controller in self._controllers}
        elsewhere = await read_all_books(self._client)
        # After the ledgers: an entry leaves its ledger only once its tombstone is stored.
        stones = await read_tombstones(self._client)
        for controller, driver in self._drivers:
            own = [sighting for sighting in sightings if sighting.driver is driver]
            if not own:
                continue
            sharing = [books[other] for other, its in self._drivers if its.name == driver.name]
            accounts = Accounts(driver, terms.installation, [*sharing, elsewhere], stones)
            movable = "" if terms.never_moved else await why_movable(self._client, controller.kind)
            for sighting in own:
                marker = sighting.found.marker or ""
                if accounts.is_in_use(marker, sighting.account, sighting.found.id):
                    survey.in_use += 1
                else:
                    survey.findings.append(
                        self._aged(Finding(sighting, *accounts.judge(marker, sighting.found.id, movable)))
                    )

    def _aged(self, finding: Finding) -> Finding:
        sighting, now = finding.sighting, time.monotonic()
        # The marker does not say which of a controller's drivers made the resource.
        settles = max(d.identity.settles_within for c, d in self._drivers if c is sighting.controller)
        window = (settles + max(settles / 4, 5)) * self._terms.time_scale
        age = now - self._first_seen.setdefault(sighting.key, now)
        if created := sighting.found.created:
            age = max(age, (datetime.now(UTC) - created).total_seconds())
        if finding.verdict != "leaked" or age >= window:
            return finding
        if created:
            return Finding(
                sighting, "young", f"it is younger than its driver's settle window of {window:.0f} s"
            )
        why = f"{finding.why}, but its age is unknown; --delete first watches it for {window:.0f} s"
        return Finding(sighting, "unaged", why, window - age)


def _fitted(site: object, driver: AnyDriver) -> Model | None:
    try:
        return None if unknown_fields(site_model(driver), site, "") else from_json(site, site_model(driver))
    except ValueError:
        return None


def _place(driver: AnyDriver, at: SweepHandle, account: str | None) -> Hashable:
    return driver.name, account or at.owner.namespace, driver.backend(at.site)


async def _within(driver: AnyDriver, call: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(call, driver.timeout)
    except TimeoutError:
        raise TenureError(f"no answer within {driver.timeout:g} s") from None
