"""What an exploration found. Plans that went wrong in one way make one violation."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Sequence

from tenure.explorer.plans import Recording, plan_id
from tenure.explorer.trial import Result


@dataclasses.dataclass(frozen=True)
class Violation:
    """An invariant that was broken, and the plan of faults that broke it."""

    invariant: str
    plan: str
    """The ID to replay."""
    detail: str
    timeline: list[str]
    also: list[str]
    """Other plans with the same cause."""
    log: str
    """The end of the controller's log."""

    def __str__(self) -> str:
        lines = [f"{self.invariant}: {self.detail}", *(f"  {line}" for line in self.timeline)]
        lines.append(f"  replay with --replay {self.plan}")
        if self.also:
            more = f" and {len(self.also) - 3} more" if len(self.also) > 3 else ""
            lines.append(f"  the same in {', '.join(self.also[:3])}{more}")
        return "\n".join(lines)


@dataclasses.dataclass(frozen=True)
class Report:
    """What an exploration found. `str` gives it as `tenure explore` prints it."""

    plans: int
    """How many plans ran with all their faults fired."""
    violations: list[Violation]
    not_fired: list[str]
    """Plans that took another course than the clean run, and never came to the point of their fault."""
    seconds: float

    def __str__(self) -> str:
        return "\n\n".join([*map(str, self.violations), self.summary])

    @property
    def summary(self) -> str:
        """The counts, in one line."""
        unfired = f" ({len(self.not_fired)} more never fired)" if self.not_fired else ""
        return (
            f"plans: {self.plans}{unfired}, violations: {len(self.violations)}, seconds: {self.seconds:.1f}"
        )


def report_on(results: Sequence[Result], clean: Recording, seconds: float) -> Report:
    violations: dict[tuple[str, str, str], Violation] = {}
    for result in results:
        id = plan_id(result.plan)
        for finding in result.findings:
            how = _imbalance(result.recording, clean) if finding.cause == "provider" else ""
            first = Violation(finding.invariant, id, finding.detail, result.timeline, [], result.log[-4000:])
            violation = violations.setdefault((finding.invariant, finding.cause, how), first)
            if id != violation.plan and id not in violation.also:
                violation.also.append(id)
    fired = sum(result.fired for result in results if result.plan)
    not_fired = [plan_id(result.plan) for result in results if not result.fired]
    return Report(fired, list(violations.values()), not_fired, round(seconds, 1))


def _imbalance(run: Recording, clean: Recording) -> str:
    """Tells a resource that was made once too often from one whose delete never came."""
    have, want = (
        Counter(c.label for c in recording.calls if c.provider and c.mutates and c.result[:1] in ("2", "d"))
        for recording in (run, clean)
    )
    return min(have - want, default="")
