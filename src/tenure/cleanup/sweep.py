"""`tenure sweep`: a survey that reads every ledger in the cluster, and deleting what it has found."""

from __future__ import annotations

import asyncio
import dataclasses
import json
import time
from collections.abc import Collection, Hashable, Sequence
from typing import Any

from tenure.doctor.causes.ledgers import ledgers_on
from tenure.doctor.sources.live import Live
from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.builtin import Namespace
from tenure.kube.model.redaction import redact
from tenure.kube.model.resource import Ref, is_builtin
from tenure.leaks.handles import Reader
from tenure.leaks.records import Records
from tenure.leaks.survey import Leftover, Listed, Options, Surveyor, as_site_of, with_timeout
from tenure.leaks.verdicts import Verdict
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.external import warrants
from tenure.lifecycle.ledger.policies import DELETION_POLICY
from tenure.lifecycle.ledger.tombstones import remove_leak_reports
from tenure.lifecycle.outcomes import describe
from tenure.runtime.logs import log

_LONGEST_PAUSE = 10.0
_PATIENCE = 30.0
"""How many seconds refused deletes are retried after the last progress."""


class Sweeper(Surveyor):
    def __init__(self, client: Client, controllers: Sequence[Controller[Any]], options: Options) -> None:
        drivers = [
            (controller, driver() if isinstance(driver, type) else driver)
            for controller in controllers
            for driver in controller.drivers
        ]
        if not drivers:
            raise TenureError("these targets have no driver, so they make nothing that could be swept")
        for _, site in options.sites:
            if not any(as_site_of(site, driver) for _, driver in drivers):
                raise TenureError(f"no driver takes the site {json.dumps(site)}; copy one from a ledger")
        super().__init__(client, drivers, options)

    async def aclose(self) -> None:
        for _, driver in self._drivers:
            await driver.close()

    async def delete(
        self, chosen: Sequence[Leftover], allowed: Collection[Verdict], timeout: float
    ) -> dict[Hashable, str]:
        """Returns why each resource that was not seen to go is still there."""
        left = await self._delete_in_rounds(chosen, allowed, timeout)
        gone = [each.listed for each in chosen if each.listed.key not in left]
        try:
            await remove_leak_reports(self._client, {(g.driver.name, g.account, g.found.id) for g in gone})
        except TenureError as error:
            log.warning("cannot remove the tombstones of deleted leaks", error=describe(error))
        return left

    async def _delete_in_rounds(
        self, chosen: Sequence[Leftover], allowed: Collection[Verdict], timeout: float
    ) -> dict[Hashable, str]:
        """Every round checks the ledgers again, so a resource that an object has claimed since is kept.

        Resources that depend on each other are deleted over several rounds.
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
            await with_timeout(listed.driver, warrants.delete(listed.driver, at, found, warrant))
        except Exception as error:
            return redact(describe(error), at.reader.secrets)
        return ""

    async def _spared(
        self, leftover: Leftover, records: Sequence[Records], owner: Ref | None, reader: Reader
    ) -> Leftover:
        listed, waiting = leftover.listed, next((ref for each in records for ref in each.unfinished), None)
        if leftover.verdict not in ("leaked", "abandoned"):
            return leftover
        if leftover.verdict == "abandoned" and owner and owner.namespace:
            namespace = await reader.get(Namespace, owner.namespace, "")
            policy = namespace.metadata.annotations.get(DELETION_POLICY, "delete") if namespace else "delete"
            if policy != "delete":
                return Leftover(listed, "retained", f"{leftover.why}, whose namespace says {policy}")
        if waiting:
            why = f"{waiting} is not ready, and may still take it back; fix or delete that object first"
            return Leftover(listed, "unknown", why)
        return leftover

    async def _records_elsewhere(self) -> Records:
        """The ledgers on objects of any kind. A controller outside the targets may use the same driver."""
        records, source = Records(), await Live.open(self._client)
        for item in await source.everything():
            for ledger in ledgers_on(item):
                records.entries += [(item.ref, entry) for entry in ledger.entries]
        custom = (kind for kind in source.catalog.kinds.values() if not is_builtin(kind.group))
        records.doubts += [
            f"{kind.crd_name} cannot be listed" for kind in custom if kind.crd_name in source.unread
        ]
        return records
