"""What happened in a plan, short enough to read."""

from __future__ import annotations

import itertools
import time
from collections import Counter
from typing import NamedTuple

from tenure.explorer.faults.plans import Call

Arrow = tuple[str, str]
"""From whom to whom: the user, the API server, the controller or the provider."""

_READS_NAMED = 2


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

    @property
    def is_plain_read(self) -> bool:
        return isinstance(self.what, Call) and not (self.what.mutates or self.fault)


def action_of(run: list[Moment]) -> str:
    """One line for a moment and its repetitions, or for a run of reads."""
    counts = Counter(moment.action for moment in run)
    told = [action + (f" ({count} times)" if count > 1 else "") for action, count in counts.items()]
    others = sum(list(counts.values())[_READS_NAMED:])
    return ", ".join(told[:_READS_NAMED]) + (f", and {others} more reads" if others else "")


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
        """Steps, requests and faults, from `before` the first fault.

        Each item is a moment with its repetitions, or a run of reads. An empty one stands for a gap.
        """
        shown = itertools.dropwhile(lambda moment: moment.is_plain_read, self._moments)
        runs = [
            list(run) for _, run in itertools.groupby(shown, lambda m: m.arrow if m.is_plain_read else m.text)
        ]
        faults = [i for i, run in enumerate(runs) if run[0].fault]
        first = max(faults[0] - before, 0) if faults else max(len(runs) - longest, 0)
        kept = {*range(first, first + longest - 4), *range(len(runs) - 4, len(runs)), *faults}
        return [run if i in kept else [] for i, run in enumerate(runs) if i in kept or i - 1 in kept or not i]

    def lines(self) -> list[str]:
        return [_line(run) if run else "    ..." for run in self.excerpt(before=6, longest=28)]


def _line(run: list[Moment]) -> str:
    fault = f"<== {run[0].fault}" if run[0].fault else ""
    return "  ".join(filter(None, [f"{run[0].seconds:6.2f}s", action_of(run), fault]))
