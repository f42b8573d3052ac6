"""Sending the fixes that `Driver.fixes` yields, and slowing down a fix that never shows."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable

from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Difference, Fix
from tenure.lifecycle.external.updates import ENOUGH, SOON, repeated
from tenure.lifecycle.outcomes import Failure, Wait
from tenure.lifecycle.state.memory import SentFix

_MOST_REMEMBERED = 256


def differences_of(fixes: Iterable[Fix]) -> list[Difference]:
    """An error that follows some fixes is left for `Sender.send`, which raises it after sending them."""
    differences: list[Difference] = []
    try:
        for fix in fixes:
            differences += fix.differences
    except (Failure, Wait):
        if not differences:
            raise
    return differences


class Sender:
    """Sends one slot's fixes in one reconcile.

    Each fix is counted in `sent` as soon as the provider has accepted it, so the count survives a resource
    that is busy afterwards. A fix that was sent too often is held back, as each repeat may be a restart. The
    other fixes are still sent.
    """

    def __init__(
        self, slot: str, sent: dict[int, SentFix], version: Hashable, driver: AnyDriver, scale: float
    ) -> None:
        """A new `version`, such as the object's next generation, starts the counts again."""
        self._slot, self._sent, self._version = slot, sent, version
        # A provider that is slow to show a create may be slow to show a change too.
        self._first_pause = max(2 * SOON, driver.identity.settles_within / 5)
        self._longest_pause, self._scale = max(driver.recheck_every, SOON), scale

    async def send(self, fixes: Iterable[Fix]) -> tuple[str, Wait | None]:
        """Returns what was sent, and the wait for a fix that does not converge."""
        fixed: list[str] = []
        stuck: Wait | None = None
        provider_is_busy = False
        for fix in fixes:
            if not fix.differences:
                continue
            fields = ", ".join(dict.fromkeys(each.field for each in fix.differences))
            what = f"{fix.operation or 'the update'} for {fields}"
            key = hash((self._version, repr(fix.differences)))
            if provider_is_busy:
                message = f"{self._slot}: the provider takes one change at a time; next is {fields}"
                raise Wait("Updating", message)
            if pause := self._pause(key, what):
                stuck = stuck or pause
                continue
            await fix.send()
            fixed.append(what)
            provider_is_busy = fix.alone
            if self._count(key) >= ENOUGH:
                # The wait is short, since this time the change may have worked.
                stuck = repeated(self._slot, what, SOON)
        return ", ".join(fixed), stuck

    def _count(self, key: int) -> int:
        earlier = self._sent.pop(key, None)
        self._sent[key] = SentFix(earlier.times + 1 if earlier else 1, time.monotonic())
        if len(self._sent) > _MOST_REMEMBERED:
            del self._sent[next(iter(self._sent))]
        return self._sent[key].times

    def _pause(self, key: int, what: str) -> Wait | None:
        sent = self._sent.get(key)
        if sent is None or sent.times < ENOUGH:
            return None
        whole = min(self._first_pause * 2.0 ** min(sent.times - ENOUGH, 20), self._longest_pause)
        left = whole - (time.monotonic() - sent.at) / self._scale
        return repeated(self._slot, what, left) if left > 0 else None
