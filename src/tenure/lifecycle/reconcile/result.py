"""How one reconcile ended."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from tenure.kube.model.base import Model
from tenure.lifecycle.state.current import Gone
from tenure.lifecycle.state.memory import Lookup
from tenure.runtime.cache import Stale


class Result(Struct, frozen=True, kw_only=True):
    """All that `status.report` and `schedule.next_wakeup` need."""

    error: Exception | None = None
    """None if the object is settled or released."""
    status: Model | Mapping[str, Any] | None = None
    """What the controller's function returned or published."""
    steps: tuple[tuple[str, Exception | None], ...] = ()
    """Each `ctx.step`, with what ended it."""
    wake_in: float | None = None
    """Seconds until the time that the function gave to `ctx.wake_at`."""
    waits_on_provider: bool = False
    """Providers send no events, so such a wait is polled."""
    recheck_in: float | None = None
    """Seconds after which a settled object should be looked at again."""
    last_look_in: float | None = None
    """Seconds after which it should be looked at once more, even if nothing has changed by then."""
    lookups: tuple[Lookup, ...] = ()
    """The resources that a listing can show."""
    all_listed: bool = False
    """Whether the function has asked providers about nothing else."""
    children: int = 0
    """How many the function has asked for."""
    saved: bool = True
    """False if the ledger or the status could not be stored."""
    timed_out: bool = False

    @property
    def interrupted(self) -> bool:
        """Whether an object changed or went meanwhile. There is then nothing to report."""
        return isinstance(self.error, Stale | Gone)
