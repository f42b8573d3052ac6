"""Which stage and phase a request of the controller belongs to.

A phase is the controller's answer to one move of the user: a run of edits, or a run of deletes. It begins
when the controller is shown that move, not when the user makes it. Until then a request is left over from
the phase before, as a timed recheck is, and must not draw a fault that is meant for a teardown.
"""

from __future__ import annotations

import math
import time
from typing import NamedTuple

UNPLANNED = 0
"""The phase after a fault has made a move of its own. Only a plan that a person writes can name it."""

_SIGNS_OF_DELETION = (b'"deletionTimestamp"', b'"type":"DELETED"')


class Phase(NamedTuple):
    stage: int = 0
    number: int = 1
    deleting: bool = False


class Phases:
    def __init__(self, lag: float) -> None:
        self._lag, self._current = lag, Phase()
        self._due: dict[Phase, set[bytes]] = {}
        """The moves that the controller has not been shown, in order, with the UIDs that each deletes."""
        self._edit_is_known_at = math.inf

    @property
    def current(self) -> Phase:
        # No event tells of an edit to a kind that is not watched, or of one at the provider.
        if time.monotonic() >= self._edit_is_known_at:
            self.show(b"")
        return self._current

    def expect(self, phase: Phase, uid: str = "") -> None:
        """Call it before the move. A deletion needs the UID of its object."""
        if not phase.deleting:
            self._edit_is_known_at = math.inf
        if phase != self._current:
            self._due.setdefault(phase, set()).update([uid.encode()] if uid else ())

    def edit_is_made(self, *, unseen: bool = False) -> None:
        self._edit_is_known_at = time.monotonic() + (0 if unseen else self._lag)

    def leave_the_plan(self, stage: int) -> None:
        self._due.clear()
        self._current = Phase(stage, UNPLANNED)

    def begun_by(self, news: bytes) -> Phase | None:
        """The phase that would begin if the controller were sent this event or reply."""
        deletes = any(sign in news for sign in _SIGNS_OF_DELETION)
        for phase, uids in reversed(self._due.items()):
            if not phase.deleting or (deletes and any(uid in news for uid in uids)):
                return phase
        return None

    def show(self, news: bytes) -> None:
        self._edit_is_known_at = math.inf
        if phase := self.begun_by(news):
            self._current = phase
            self._due = {later: uids for later, uids in self._due.items() if later > phase}
