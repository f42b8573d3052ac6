"""What happened in a plan, short enough to read."""

from __future__ import annotations

import itertools
import time
from typing import NamedTuple

from tenure.explorer.plans import Call

_BEFORE_THE_FAULT, _LONGEST = 4, 18


class _Moment(NamedTuple):
    seconds: float
    what: Call | str
    fault: str

    @property
    def text(self) -> str:
        what = self.what
        text = what if isinstance(what, str) else f"{what.text} -> {what.result or 'no reply'}"
        return f"{text}  <== {self.fault}".lstrip() if self.fault else text


class Timeline:
    def __init__(self) -> None:
        self._began = time.monotonic()
        self._moments: list[_Moment] = []

    def add(self, what: Call | str, *, fault: str = "") -> None:
        self._moments.append(_Moment(time.monotonic() - self._began, what, fault))

    def lines(self) -> list[str]:
        """Steps, changes and faults, from just before the first fault. Reads show only if they met one."""
        shown = [m for m in self._moments if m.fault or isinstance(m.what, str) or m.what.mutates]
        runs = [list(run) for _, run in itertools.groupby(shown, key=lambda moment: moment.text)]
        faults = [i for i, run in enumerate(runs) if run[0].fault]
        first = max(faults[0] - _BEFORE_THE_FAULT, 0) if faults else max(len(runs) - _LONGEST, 0)
        kept = {*range(first, first + _LONGEST - 4), *range(len(runs) - 4, len(runs)), *faults}
        lines = []
        for i, run in enumerate(runs):
            if i in kept:
                lines.append(
                    f"{run[0].seconds:6.2f}s  {run[0].text}" + (f" ({len(run)} times)" if run[1:] else "")
                )
            elif not lines or lines[-1].strip() != "...":
                lines.append("    ...")
        return lines
