"""Finding and deleting provider resources that have this installation's marker but no ledger entry."""

from __future__ import annotations

import asyncio
import dataclasses
import json
import time
from collections.abc import Awaitable, Collection, Hashable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from tenure.cleanup.handles import Reader, SweepHandle
from tenure.cleanup.records import read_all_records, read_records, why_movable
from tenure.cleanup.verdicts import Verdict, Verdicts
from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model, from_json, unknown_fields
from tenure.kube.model.redaction import redact
from tenure.lifecycle.declare.controller import AnyDriver, Controller
from tenure.lifecycle.declare.driver import Driver, PartlyListed, Present
from tenure.lifecycle.declare.sites import site_model
from tenure.lifecycle.external import warrants
from tenure.lifecycle.external.calls import timing_of
from tenure.lifecycle.ledger.markers import installation_of, parse_marker
from tenure.lifecycle.ledger.tombstones import read_tombstones
from tenure.lifecycle.outcomes import describe

T = TypeVar("T")

_LONGEST_PAUSE = 10.0
_PATIENCE = 30.0
"""How many seconds refused deletes are retried after the last progress."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    installation: str
    namespace: str = ""
    """Use only the sites and credentials of this namespace. Ledgers are always read in all."""
    sites: Sequence[tuple[str, object]] = ()
    """Further namespaces and sites, for whichever drivers they fit."""
    never_moved: bool = False
    time_scale: float = 1.0


@dataclasses.dataclass(frozen=True)
class Listed:
    """A resource that a driver has listed, with this installation's marker."""

    controller: Controller[Any]
    driver: AnyDriver
    at: SweepHandle
    account: str | None
    found: Present[Any]

    @property
    def key(self) -> Hashable:
        """It leaves out the driver, since several drivers may list the same resource."""
        return self.account, self.found.id, self.found.marker

    @property
    def backend(self) -> Hashable:
        """Where it was listed."""
        return _backend_of(self.driver, self.at, self.account)


@dataclasses.dataclass(frozen=True)
class Leftover:
    """A listed resource that no ledger names."""

    listed: Listed
    verdict: Verdict
    why: str
    wait: float = 0.0
    """Seconds until it is known to be older than its driver's settle window."""


@dataclasses.dataclass
class Survey:
    """The result of listing every backend once."""

    leftovers: list[Leftover] = dataclasses.field(default_factory=list)
    in_use: int = 0
    seen: set[Hashable] = dataclasses.field(default_factory=set)
    """The keys of all listed resources, in use or not."""
    searched: set[Hashable] = dataclasses.field(default_factory=set)
    """The backends that were listed."""
    unread: dict[str, str] = dataclasses.field(default_factory=dict)
    without_site: list[str] = dataclasses.field(default_factory=list)
    """The drivers for which no site is known."""
    without_marked: list[str] = dataclasses.field(default_factory=list)
    """The drivers that cannot list their resources. That is how they are written, and no failure."""


class Sweeper:
    def __init__(self, client: Client, controllers: Sequence[Controller[Any]], options: Options) -> None:
        self._client, self._options = client, options
        self._controllers = [controller for controller in controllers if controller.drivers]
        self._drivers = [
            (controller, driver() if isinstance(driver, type) else driver)
            for controller in self._controllers
            for driver in controller.drivers
        ]
        if not self._drivers:
            raise TenureError("these targets have no driver, so they make nothing that could be swept")
        for _, site in options.sites:
            if not any(_as_site_of(site, driver) for _, driver in self._drivers):
                raise TenureError(f"no driver takes the site {json.dumps(site)}; copy one from a ledger")
        self._installation = installation_of(options.installation)
        self._first_seen: dict[Hashable, float] = {}

    async def aclose(self) -> None:
        for _, driver in self._drivers:
            await driver.close()

    async def survey(self) -> Survey:
        survey, reader = Survey(), Reader(self._client)
        tombstones = await read_tombstones(self._client)
        let_go = [
            (tombstone.owner, tombstone.entry)
            for tombstone in tombstones.values()
            if tombstone and tombstone.entry
        ]
        all_listed: dict[Hashable, Listed] = {}
        for controller, driver in self._drivers:
            recorded = [*(await read_records(reader, controller)).entries, *let_go]
            sites = [
                (owner.namespace, entry.site) for owner, entry in recorded if entry.driver == driver.name
            ]
            for listed in await self._search(survey, reader, controller, driver, sites):
                all_listed.setdefault(listed.key, listed)
        survey.seen = set(all_listed)
        if all_listed:
            await self._judge(survey, list(all_listed.values()))
        return survey

    async def delete(
        self, chosen: Sequence[Leftover], allowed: Collection[Verdict], timeout: float
    ) -> dict[Hashable, str]:
        """Returns why each resource that was not seen to go is still there.

        Every round checks the ledgers again, so a resource that an object has claimed since the user
        confirmed is kept. Resources that depend on each other are deleted over several rounds.
        """
        left = {leftover.listed.key: leftover.listed.backend for leftover in chosen}
        # An empty refusal means that the provider accepted the delete.
        refusals: dict[Hashable, str] = {}
        began = progressed = time.monotonic()
        patience, pause = _PATIENCE * self._options.time_scale, 0.05
        while True:
            survey, now = await self.survey(), time.monotonic()
            gone = [
                key for key, backend in left.items() if backend in survey.searched and key not in survey.seen
            ]
            left = {key: backend for key, backend in left.items() if key not in gone}
            due = {f.listed.key: f.listed for f in survey.leftovers if f.verdict in allowed}
            due = {key: due[key] for key in reversed(left) if key in due}
            if gone or not all(refusals.get(key) for key in due):
                progressed = now
            if not due or now - progressed > patience or (refusals and now - began > timeout):
                spared = "it no longer counts as leaked"
                return {
                    key: (refusals.get(key) or "it is not gone yet") if key in due else spared for key in left
                }
            for key, listed in due.items():
                if refusals.get(key) != "":
                    refusals[key] = await self._delete(listed)
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE * self._options.time_scale)

    async def _delete(self, listed: Listed) -> str:
        """Returns the refusal, if there is one."""
        found = listed.found
        at = dataclasses.replace(listed.at, marker=found.marker or "", id=found.id)
        warrant = warrants.judge(warrants.Case(occasion="Confirmed", policy="delete", holder=True))
        assert isinstance(warrant, warrants.Warrant)
        try:
            await _with_timeout(listed.driver, warrants.delete(listed.driver, at, found, warrant))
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
    ) -> list[Listed]:
        if type(driver).marked is Driver.marked:
            survey.without_marked.append(driver.name)
            return []
        sites = await self._sites(survey, reader, driver, recorded)
        all_listed = []
        for namespace, site in sites:
            at = SweepHandle(
                site, f"tenure-{self._installation}-", controller.kind.ref(namespace, ""), reader
            )
            where = f"{driver.name} for namespace {namespace}" if namespace else driver.name
            try:
                account = await _with_timeout(driver, driver.account(at))
                backend = _backend_of(driver, at, account)
                if backend not in survey.searched:
                    try:
                        found = await _with_timeout(driver, driver.marked(at))
                    except PartlyListed as partly:
                        found, survey.unread[where] = partly.found, redact(str(partly), reader.secrets)
                    survey.searched.add(backend)
                    ours = (each for each in found if self._is_ours(driver, each.marker))
                    all_listed += [Listed(controller, driver, at, account, each) for each in ours]
            except Exception as error:
                survey.unread[where] = redact(describe(error), reader.secrets)
        return all_listed

    async def _sites(
        self, survey: Survey, reader: Reader, driver: AnyDriver, recorded: Sequence[tuple[str, object]]
    ) -> list[tuple[str, Model]]:
        """The sites to search: one for each backend in each namespace."""
        options, sites = self._options, list(await driver.sites(reader))
        sites += [(namespace, fit) for namespace, site in options.sites if (fit := _as_site_of(site, driver))]
        for namespace, site in recorded:
            try:
                sites.append((namespace, from_json(site, site_model(driver))))
            except ValueError as error:
                survey.unread[f"a recorded site of {driver.name}"] = str(error)
        distinct: dict[Hashable, tuple[str, Model]] = {}
        for namespace, model in sites:
            if not options.namespace or namespace in ("", options.namespace):
                distinct.setdefault((namespace, driver.backend(model)), (namespace, model))
        if not distinct:
            survey.without_site.append(driver.name)
        return list(distinct.values())

    def _is_ours(self, driver: AnyDriver, marker: str | None) -> bool:
        """The driver has filtered by marker already, but providers ignore filters that they do not know."""
        if type(driver).abbreviate is not Driver.abbreviate:
            return self._installation in (marker or "")
        parsed = parse_marker(marker or "")
        return parsed is not None and parsed.installation == self._installation

    async def _judge(self, survey: Survey, all_listed: Sequence[Listed]) -> None:
        reader, options = Reader(self._client), self._options
        records = {controller: await read_records(reader, controller) for controller in self._controllers}
        elsewhere = await read_all_records(self._client)
        # Read these after the ledgers. A tombstone is stored before its entry is removed, so one is seen.
        tombstones = await read_tombstones(self._client)
        for controller, driver in self._drivers:
            own = [listed for listed in all_listed if listed.driver is driver]
            if not own:
                continue
            sharing = [records[other] for other, its in self._drivers if its.name == driver.name]
            verdicts = Verdicts(driver, options.installation, [*sharing, elsewhere], tombstones)
            movable = "" if options.never_moved else await why_movable(self._client, controller.kind)
            for listed in own:
                marker = listed.found.marker or ""
                if verdicts.is_in_use(marker, listed.account, listed.found.id):
                    survey.in_use += 1
                else:
                    survey.leftovers.append(
                        self._with_age(Leftover(listed, *verdicts.judge(marker, listed.found.id, movable)))
                    )

    def _with_age(self, leftover: Leftover) -> Leftover:
        listed, now = leftover.listed, time.monotonic()
        # The marker does not say which of a controller's drivers made the resource.
        drivers = [driver for controller, driver in self._drivers if controller is listed.controller]
        timings = [timing_of(driver, self._options.time_scale) for driver in drivers]
        window = max(window for _, _, window in timings)
        age = now - self._first_seen.setdefault(listed.key, now)
        created = listed.found.created
        if created:
            age = max(age, (datetime.now(UTC) - created).total_seconds())
        if leftover.verdict != "leaked" or age >= window:
            return leftover
        if created:
            return Leftover(
                listed, "young", f"it is younger than its driver's settle window of {window:.0f} s"
            )
        why = f"{leftover.why}, but its age is unknown; --delete first watches it for {window:.0f} s"
        return Leftover(listed, "unaged", why, window - age)


def _as_site_of(site: object, driver: AnyDriver) -> Model | None:
    try:
        return None if unknown_fields(site_model(driver), site, "") else from_json(site, site_model(driver))
    except ValueError:
        return None


def _backend_of(driver: AnyDriver, at: SweepHandle, account: str | None) -> Hashable:
    return driver.name, account or at.owner.namespace, driver.backend(at.site)


async def _with_timeout(driver: AnyDriver, call: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(call, driver.timeout)
    except TimeoutError:
        raise TenureError(f"no answer within {driver.timeout:g} s") from None
