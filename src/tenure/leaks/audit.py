"""The leak audit: a process reports resources that have its marker and no ledger. It never deletes."""

from __future__ import annotations

import asyncio
import functools
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeVar, cast

from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Resource, kind_of
from tenure.leaks.handles import Reader
from tenure.leaks.survey import Listed, Options, Surveyor
from tenure.leaks.verdicts import IN_DOUBT
from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Driver
from tenure.lifecycle.declare.sites import whole_site
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.markers import derive_marker, parse_marker
from tenure.lifecycle.ledger.states import Observed
from tenure.lifecycle.ledger.tombstones import write_tombstone
from tenure.lifecycle.outcomes import describe
from tenure.lifecycle.state.services import Services
from tenure.runtime.cache import Cache
from tenure.runtime.logs import log

K = TypeVar("K", bound=Resource)

_FIRST_AFTER, _CONFIRMED_AFTER, _RETRIED_AFTER = 30.0, 15.0, 600.0


class Audit:
    def __init__(self, controllers: Sequence[Services]) -> None:
        self.leaked: Counter[str] = Counter()
        """By driver, as of its last audit."""
        self._controllers = [each for each in controllers if each.drivers]
        self._reported: set[Hashable] = set()

    async def run(self) -> None:
        """A driver is audited no more often than it is checked for drift, since listings may be costly."""
        drivers = [d for each in self._controllers for d in each.drivers.values() if _can_list(d)]
        if not drivers:
            return
        settings, loop = self._controllers[0].settings, asyncio.get_running_loop()
        due = dict.fromkeys(drivers, loop.time() + _FIRST_AFTER * settings.time_scale)
        while True:
            await asyncio.sleep(min(due.values()) - loop.time())
            now = max(loop.time(), min(due.values()))
            chosen = [driver for driver in drivers if due[driver] <= now]
            finished = await self._try(chosen)
            for driver in chosen:
                pause = max(settings.audit_every, driver.recheck_every) if finished else _RETRIED_AFTER
                due[driver] = now + pause * settings.time_scale

    async def _try(self, drivers: Sequence[AnyDriver]) -> bool:
        """Returns False if another try may help."""
        try:
            await self._audit(drivers)
        except Exception as error:
            log.warning("the leak audit could not finish", error=describe(error))
            # With Roles only, a process cannot tell another namespace's resources from leaks.
            return isinstance(error, ApiError) and error.code == 403
        return True

    async def _audit(self, drivers: Sequence[AnyDriver]) -> None:
        services = self._controllers[0]
        settings, cache = services.settings, services.cache
        options = Options(
            installation=await services.installation(),
            namespace=settings.namespace,
            # A move waits for a running replica, which leaves tombstones.
            never_moved=True,
            time_scale=settings.time_scale,
        )
        pairs = [(each.controller, driver) for each in self._controllers for driver in each.drivers.values()]
        surveyor = Surveyor(cache.client, pairs, options)
        sees_all = not (settings.namespace or cache.assignment)
        live = functools.partial(Reader, cache.client)
        leaks = await _suspects(surveyor, functools.partial(_Cached, cache) if sees_all else live, drivers)
        if leaks.keys() - self._reported:
            # A resource that was deleted after the listing has no ledger either, but is not listed again.
            await asyncio.sleep(_CONFIRMED_AFTER * settings.time_scale)
            again = await _suspects(surveyor, live, list({each.driver for each in leaks.values()}))
            leaks = {key: listed for key, listed in again.items() if key in leaks}
        for key, listed in leaks.items():
            if key not in self._reported:
                await self._report(services, listed, options.installation)
                self._reported.add(key)
        for driver in drivers:
            self.leaked[driver.name] = len(
                {k for k, each in leaks.items() if each.driver.name == driver.name}
            )

    async def _report(self, services: Services, listed: Listed, installation: str) -> None:
        found, owner = listed.found, listed.at.owner
        # A driver may report less than the whole marker, and an entry needs a whole one.
        marker = parse_marker(found.marker or "") or derive_marker(installation, owner, "")
        entry = Entry(
            slot="",
            driver=listed.driver.name,
            site=whole_site(listed.at.site),
            marker=str(marker),
            policy="observe",
            state=Observed(id=found.id),
            account=listed.account,
        )
        log.warning(
            "a resource has our marker and no ledger; `tenure sweep` can delete it",
            driver=entry.driver,
            id=found.id,
            marker=found.marker,
        )
        try:
            await write_tombstone(services.cache.client, owner, entry, "leaked")
        except TenureError as error:
            raise TenureError(f"cannot write the tombstone of {found.id}") from error


class _Cached(Reader):
    """Has the controllers' own objects from the cache, so that an audit which finds nothing lists none."""

    def __init__(self, cache: Cache) -> None:
        super().__init__(cache.client)
        self._cache = cache

    async def all(self, model: type[K]) -> Sequence[K]:
        for informer in self._cache.informers():
            if informer.kind == kind_of(model) and informer.synced and not informer.store_filter:
                return cast("list[K]", list(informer.store.objects.values()))
        return await super().all(model)


async def _suspects(
    surveyor: Surveyor, reader: Callable[[], Reader], drivers: Sequence[AnyDriver]
) -> dict[Hashable, Listed]:
    """Age does not matter: a create's ledger is stored first, and is read here after the listing."""
    survey = await surveyor.survey(reader, only=drivers)
    for what, why in survey.unread.items():
        log.warning("the leak audit cannot list some resources", of=what, error=why)
    if doubtful := [each for each in survey.leftovers if each.why.startswith(IN_DOUBT)]:
        about = {"id": doubtful[0].listed.found.id, "why": doubtful[0].why, "count": len(doubtful)}
        log.warning("the leak audit cannot judge a resource that no ledger names", **about)
    leaks = (each.listed for each in survey.leftovers if each.verdict in ("leaked", "unaged", "young"))
    return {listed.key: listed for listed in leaks}


def _can_list(driver: Driver[Any, Any, Any]) -> bool:
    return type(driver).marked is not Driver.marked
