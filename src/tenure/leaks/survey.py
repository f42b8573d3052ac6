"""Finding provider resources that have this installation's marker but no ledger entry."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
import time
from collections.abc import Awaitable, Callable, Collection, Hashable, Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model, from_json, unknown_fields
from tenure.kube.model.redaction import redact
from tenure.kube.model.resource import Ref
from tenure.leaks.handles import Reader, SweepHandle
from tenure.leaks.records import Records, read_records, why_movable
from tenure.leaks.verdicts import Verdict, Verdicts
from tenure.lifecycle.declare.controller import AnyDriver, Controller
from tenure.lifecycle.declare.driver import Driver, PartlyListed, Present
from tenure.lifecycle.declare.sites import site_model
from tenure.lifecycle.external.calls import timing_of
from tenure.lifecycle.ledger.markers import installation_of, parse_marker
from tenure.lifecycle.ledger.tombstones import read_tombstones
from tenure.lifecycle.outcomes import describe

T = TypeVar("T")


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


class Surveyor:
    def __init__(
        self, client: Client, drivers: Sequence[tuple[Controller[Any], AnyDriver]], options: Options
    ) -> None:
        self._client, self._drivers, self._options = client, drivers, options
        self._controllers = list(dict.fromkeys(controller for controller, _ in drivers))
        self._installation = installation_of(options.installation)
        self._first_seen: dict[Hashable, float] = {}

    async def survey(
        self, new_reader: Callable[[], Reader] | None = None, *, only: Collection[AnyDriver] | None = None
    ) -> Survey:
        """With `only`, the other drivers list nothing. Their controllers' ledgers still count."""
        new_reader = new_reader or functools.partial(Reader, self._client)
        survey, reader = Survey(), new_reader()
        tombstones = await read_tombstones(self._client)
        let_go = [
            (tombstone.owner, tombstone.entry)
            for tombstone in tombstones.values()
            if tombstone and tombstone.entry
        ]
        all_listed: dict[Hashable, Listed] = {}
        for controller, driver in self._drivers:
            if only is not None and driver not in only:
                continue
            recorded = [*(await read_records(reader, controller)).entries, *let_go]
            sites = [
                (owner.namespace, entry.site) for owner, entry in recorded if entry.driver == driver.name
            ]
            for listed in await self._search(survey, reader, controller, driver, sites):
                all_listed.setdefault(listed.key, listed)
        survey.seen = set(all_listed)
        if all_listed:
            await self._judge(survey, list(all_listed.values()), new_reader())
        return survey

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
                account = await with_timeout(driver, driver.account(at))
                backend = _backend_of(driver, at, account)
                if backend not in survey.searched:
                    try:
                        found = await with_timeout(driver, driver.marked(at))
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
        sites += [(namespace, fit) for namespace, site in options.sites if (fit := as_site_of(site, driver))]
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

    async def _judge(self, survey: Survey, all_listed: Sequence[Listed], reader: Reader) -> None:
        options = self._options
        records = {controller: await read_records(reader, controller) for controller in self._controllers}
        elsewhere = await self._records_elsewhere()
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
                    leftover = Leftover(listed, *verdicts.judge(marker, listed.found.id, movable))
                    leftover = await self._spared(leftover, sharing, verdicts.last_owner(marker), reader)
                    survey.leftovers.append(self._with_age(leftover))

    async def _spared(
        self, leftover: Leftover, records: Sequence[Records], owner: Ref | None, reader: Reader
    ) -> Leftover:
        """Further reasons not to delete a resource, which are no reasons not to report it."""
        return leftover

    async def _records_elsewhere(self) -> Records:
        """The ledgers of other controllers, which a running process may not read."""
        return Records()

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


def as_site_of(site: object, driver: AnyDriver) -> Model | None:
    try:
        return None if unknown_fields(site_model(driver), site, "") else from_json(site, site_model(driver))
    except ValueError:
        return None


def _backend_of(driver: AnyDriver, at: SweepHandle, account: str | None) -> Hashable:
    return driver.name, account or at.owner.namespace, driver.backend(at.site)


async def with_timeout(driver: AnyDriver, call: Awaitable[T]) -> T:
    try:
        return await asyncio.wait_for(call, driver.timeout)
    except TimeoutError:
        raise TenureError(f"no answer within {driver.timeout:g} s") from None
