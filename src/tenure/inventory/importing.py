"""Asking drivers what exists at their providers, and keeping what no object holds."""

from __future__ import annotations

import asyncio
import dataclasses
import functools
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

from tenure.inventory.holders import Holders
from tenure.inventory.manifests import Candidate, manifests_of
from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model, from_json, unknown_fields
from tenure.kube.model.builtin import Namespace
from tenure.kube.model.redaction import redact
from tenure.kube.model.resource import Kind
from tenure.leaks.handles import Reader, SweepHandle
from tenure.lifecycle.declare.controller import AnyDriver, Controller
from tenure.lifecycle.declare.driver import Driver, Existing, Throttled
from tenure.lifecycle.declare.sites import site_model
from tenure.lifecycle.outcomes import describe

T = TypeVar("T")

_PAUSES = (1, 2, 4, 8, 16, 32)
"""Seconds before each further try of a call that is throttled."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Question:
    namespace: str
    """Where the objects will be, and so whose credentials are used."""
    kinds: Sequence[str] = ()
    tags: Sequence[tuple[str, str | None]] = ()
    """A resource must have them all. None stands for any value."""
    sites: Sequence[object] = ()
    time_scale: float = 1.0

    def wants(self, tags: Mapping[str, str]) -> bool:
        return all(key in tags and value in (None, tags[key]) for key, value in self.tags)


@dataclasses.dataclass
class Imported:
    manifests: list[dict[str, Any]] = dataclasses.field(default_factory=list)
    held: int = 0
    """How many resources match, and are left out because they have a holder."""
    unread: dict[str, str] = dataclasses.field(default_factory=dict)


async def import_resources(
    client: Client,
    controllers: Sequence[Controller[Any]],
    question: Question,
    on_progress: Callable[[str, int, int], None] = lambda kind, done, total: None,
) -> Imported:
    """Sends only GET requests, and calls no driver method that writes."""
    drivers = [
        (controller, driver() if isinstance(driver, type) else driver)
        for controller in controllers
        for driver in controller.drivers
    ]
    try:
        chosen = _chosen([(controller.kind, driver) for controller, driver in drivers], question)
        reader = Reader(client)
        if not await reader.get(Namespace, question.namespace, ""):
            raise TenureError(f"namespace {question.namespace} does not exist; create it, or name another")
        holders = await Holders.read(client, reader, controllers, question.namespace)
        search = _Search(reader, holders, question, on_progress)
        for kind, driver in chosen:
            await search.ask(kind, driver)
    finally:
        for _, driver in drivers:
            await driver.close()
    result = search.result
    result.manifests, invalid = manifests_of(search.free, holders, question.namespace)
    result.unread |= invalid
    return result


def _chosen(drivers: Sequence[tuple[Kind, AnyDriver]], question: Question) -> list[tuple[Kind, AnyDriver]]:
    able = [(kind, driver) for kind, driver in drivers if type(driver).existing is not Driver.existing]
    if not able:
        raise TenureError("no driver of these targets has the method `existing`, so nothing can be imported")
    for word in question.kinds:
        if not any(_is_called(kind, word) for kind, _ in able):
            known = ", ".join(dict.fromkeys(kind.name for kind, _ in able))
            raise TenureError(f"cannot import {word!r}; with these flags, the targets can import {known}")
    words = question.kinds
    able = [(kind, driver) for kind, driver in able if not words or any(_is_called(kind, w) for w in words)]
    for site in question.sites:
        if not any(_as_site(site, driver) for _, driver in able):
            fields = " or ".join({", ".join(site_model(d).__struct_fields__): None for _, d in able})
            raise TenureError(f"no driver takes the site {site}; a site has the fields {fields}")
    return able


def _is_called(kind: Kind, word: str) -> bool:
    return word.lower() in (kind.name.lower(), kind.plural, kind.crd_name, *kind.short_names)


def _as_site(site: object, driver: AnyDriver) -> Model | None:
    try:
        return None if unknown_fields(site_model(driver), site, "") else from_json(site, site_model(driver))
    except ValueError:
        return None


class _Search:
    def __init__(
        self,
        reader: Reader,
        holders: Holders,
        question: Question,
        on_progress: Callable[[str, int, int], None],
    ) -> None:
        self.result, self.free = Imported(), list[Candidate]()
        self._reader, self._holders = reader, holders
        self._question, self._on_progress = question, on_progress

    async def ask(self, kind: Kind, driver: AnyDriver) -> None:
        sites = await self._sites(driver)
        if not sites and not self._question.sites:
            self.result.unread[kind.name] = f"no site of {driver.name} is known; name one with --site"
        for backend, site in sites.items():
            at = SweepHandle(site, "", kind.ref(self._question.namespace, ""), self._reader)
            where = f"{kind.name} at {backend}" if len(sites) > 1 else kind.name
            try:
                account = await self._call(driver, functools.partial(driver.account, at))
                found = await self._list(kind, driver, at, where)
            except Exception as error:
                self.result.unread[where] = self._text(error)
                continue
            for each in found:
                if self._holders.holds(driver, account, site, each):
                    self._holders.learn_aliases(kind, each)
                    self.result.held += 1
                else:
                    self.free.append(Candidate(kind, each, f"{account}/{backend}/{each.id}"))

    async def _list(self, kind: Kind, driver: AnyDriver, at: SweepHandle, where: str) -> list[Existing]:
        listed = await self._call(driver, lambda: driver.existing(at, self._question.wants))
        found: dict[str, Existing] = {}
        remaining, done, errors = iter(listed), 0, list[str]()

        async def work() -> None:
            nonlocal done
            for item in remaining:
                try:
                    each = item if isinstance(item, Existing) else await self._call(driver, item)
                    if each and self._question.wants(each.tags):
                        found[each.id] = each
                except Exception as error:
                    errors.append(self._text(error))
                done += 1
                self._on_progress(kind.name, done, len(listed))

        await asyncio.gather(*(work() for _ in range(driver.concurrency)))
        for number, why in enumerate(sorted(errors), 1):
            self.result.unread[f"{where} ({number})"] = why
        return list(found.values())

    async def _sites(self, driver: AnyDriver) -> dict[Hashable, Model]:
        """One for each backend: those that were named, or else the driver's, or else the ledgers'."""
        question = self._question
        if question.sites:
            sites = [_as_site(site, driver) for site in question.sites]
        else:
            sites = [
                site for place, site in await driver.sites(self._reader) if place in ("", question.namespace)
            ]
            sites = sites or [_as_site(site, driver) for site in self._holders.sites(driver)]
        return {driver.backend(site): site for site in sites if site}

    async def _call(self, driver: AnyDriver, call: Callable[[], Awaitable[T]]) -> T:
        pauses = iter(_PAUSES)
        while True:
            try:
                return await asyncio.wait_for(call(), driver.timeout)
            except TimeoutError:
                raise TenureError(f"no answer within {driver.timeout:g} s") from None
            except Throttled as throttled:
                if (pause := next(pauses, None)) is None:
                    raise
                await asyncio.sleep((throttled.seconds or pause) * self._question.time_scale)

    def _text(self, error: Exception) -> str:
        return redact(describe(error), self._reader.secrets)
