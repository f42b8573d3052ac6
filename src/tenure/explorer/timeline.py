"""What happened in a plan, short enough to read."""

from __future__ import annotations

import itertools
import time
from typing import NamedTuple

from tenure.explorer.plans import Call

Arrow = tuple[str, str]
"""From whom to whom: the user, the API server, the controller or the provider."""


class Moment(NamedTuple):
    seconds: float
    what: Call | str
    fault: str
    arrow: Arrow | None

    @property
    def action(self) -> str:
        what = self.what
        return what if isinstance(what, str) else f"{what.text} -> {what.result or 'no reply'}"

    @property
    def text(self) -> str:
        return f"{self.action}  <== {self.fault}".lstrip() if self.fault else self.action


class Timeline:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._moments: list[Moment] = []

    def add(self, what: Call | str, *, fault: str = "", arrow: Arrow | None = None) -> None:
        if isinstance(what, Call):
            arrow = "controller", "provider" if what.provider else "API server"
        self._moments.append(Moment(time.monotonic() - self._began, what, fault, arrow))

    def add_users(self, action: str, at: str = "API server") -> None:
        self.add(f"user: {action}", arrow=("user", at))

    def excerpt(self, *, before: int, longest: int) -> list[list[Moment]]:
        """Steps, changes and faults, from `before` the first fault. Reads show only if they met one.

        Each item is a moment with its repetitions. An empty one stands for what is left out.
        """
        shown = [m for m in self._moments if m.fault or isinstance(m.what, str) or m.what.mutates]
        runs = [list(run) for _, run in itertools.groupby(shown, key=lambda moment: moment.text)]
        faults = [i for i, run in enumerate(runs) if run[0].fault]
        first = max(faults[0] - before, 0) if faults else max(len(runs) - longest, 0)
        kept = {*range(first, first + longest - 4), *range(len(runs) - 4, len(runs)), *faults}
        return [run if i in kept else [] for i, run in enumerate(runs) if i in kept or i - 1 in kept or not i]

    def lines(self) -> list[str]:
        return [
            f"{run[0].seconds:6.2f}s  {run[0].text}" + (f" ({len(run)} times)" if run[1:] else "")
            if run
            else "    ..."
            for run in self.excerpt(before=4, longest=18)
        ]
