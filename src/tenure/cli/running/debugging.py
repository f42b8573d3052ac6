"""Breakpoints in `tenure dev`: time stands still while a debugger has stopped the program."""

from __future__ import annotations

import asyncio
import contextlib
import pdb
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

_HEARTBEAT, _LONGEST_STEP = 0.5, 2.0


class PatientLoop(asyncio.SelectorEventLoop):
    """Its clock stops at pdb's prompt, even in another thread. So no call times out, and nothing is drawn.

    An editor's debugger stops the process without our knowing. The clock therefore also skips any long gap.
    """

    def __init__(self) -> None:
        self.prompts = 0
        self._read_at = self._now = time.monotonic()
        super().__init__()
        self._beat()

    def time(self) -> float:
        earlier, self._read_at = self._read_at, time.monotonic()
        if not self.prompts:
            self._now += min(self._read_at - earlier, _LONGEST_STEP)
        return self._now

    def _beat(self) -> None:
        """Without it, an idle loop would have long gaps too."""
        self.call_later(_HEARTBEAT, self._beat)


def is_at_a_prompt() -> bool:
    loop = asyncio.get_running_loop()
    return isinstance(loop, PatientLoop) and loop.prompts > 0


@contextlib.contextmanager
def pausing_at_prompts(clear_screen: Callable[[], None]) -> Iterator[None]:
    """Use it on a `PatientLoop`. pdb has no hook for its prompt, so its method is replaced."""
    loop, interact = asyncio.get_running_loop(), pdb.Pdb.interaction
    assert isinstance(loop, PatientLoop)

    def interaction(debugger: pdb.Pdb, *arguments: Any) -> None:
        loop.prompts += 1
        try:
            clear_screen()
            debugger.stdout = sys.stdout  # It was given the live table's stand-in for that.
            interact(debugger, *arguments)
        finally:
            loop.prompts -= 1

    with mock.patch.object(pdb.Pdb, "interaction", interaction):
        yield
