"""Sending the fixes that `Driver.fixes` yields, and slowing down a fix that never shows."""

from __future__ import annotations

import time
from collections.abc import Hashable, Iterable

from tenure.lifecycle.declare.driver import Difference, Fix
from tenure.lifecycle.external.updates import ENOUGH, SOON, pause_after, repeated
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
        self, slot: str, sent: dict[int, SentFix], version: Hashable, *, longest_pause: float, scale: float
    ) -> None:
        """A new `version`, such as the object's next generation, starts the counts again."""
        self._slot, self._sent, self._version = slot, sent, version
        self._longest_pause, self._scale = longest_pause, scale

    async def send(self, fixes: Iterable[Fix]) -> tuple[str, Wait | None]:
        """Returns the fields that were fixed, and the wait for a fix that does not converge."""
        fixed: list[str] = []
        stuck: Wait | None = None
        provider_is_busy = False
        for fix in fixes:
            if not fix.differences:
                continue
            fields = ", ".join(dict.fromkeys(each.field for each in fix.differences))
            key = hash((self._version, repr(fix.differences)))
            if provider_is_busy:
                message = f"{self._slot}: the provider takes one change at a time; next is {fields}"
                raise Wait("Updating", message)
            if pause := self._pause(key, fields):
                stuck = stuck or pause
                continue
            await fix.send()
            fixed.append(fields)
            provider_is_busy = fix.alone
            if self._count(key) >= ENOUGH:
                # The wait is short, since this time the change may have worked.
                stuck = repeated(self._slot, f"the change to {fields}", SOON)
        return ", ".join(fixed), stuck

    def _count(self, key: int) -> int:
        earlier = self._sent.pop(key, None)
        self._sent[key] = SentFix(earlier.times + 1 if earlier else 1, time.monotonic())
        if len(self._sent) > _MOST_REMEMBERED:
            del self._sent[next(iter(self._sent))]
        return self._sent[key].times

    def _pause(self, key: int, fields: str) -> Wait | None:
        sent = self._sent.get(key)
        if sent is None or sent.times < ENOUGH:
            return None
        left = pause_after(sent.times, self._longest_pause) - (time.monotonic() - sent.at) / self._scale
        return repeated(self._slot, f"the change to {fields}", left) if left > 0 else None
