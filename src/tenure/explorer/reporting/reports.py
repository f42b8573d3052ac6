"""What an exploration found. Plans that went wrong in one way, at one point, make one violation."""

from __future__ import annotations

import dataclasses
from collections import Counter
from collections.abc import Callable, Hashable

from tenure.explorer.faults.plans import Fault, Plan, Recording, plan_id
from tenure.explorer.judging.invariants import Finding
from tenure.explorer.running.trial import Result

# To the controller, the faults of a family look alike.
_FAMILIES = {
    "crash-after": "crash-before",
    "error-409": "error-500",
    "error-429": "error-500",
    "outage": "error-500",
    "watch-gone": "watch-delay",
}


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
    """How many plans ran with all their faults fired, or found something."""
    violations: list[Violation]
    not_fired: list[str]
    """Plans that took another course than the clean run, and never came to the point of their fault."""
    seconds: float
    notes: list[str] = dataclasses.field(default_factory=list)
    """What the reader should know about how the plans were run."""

    def __str__(self) -> str:
        return "\n\n".join([*map(str, self.violations), *(f"note: {n}" for n in self.notes), self.summary])

    @property
    def summary(self) -> str:
        """The counts, in one line."""
        unfired = f" ({len(self.not_fired)} more never fired)" if self.not_fired else ""
        return (
            f"plans: {self.plans}{unfired}, violations: {len(self.violations)}, seconds: {self.seconds:.1f}"
        )


@dataclasses.dataclass
class Outcome:
    """All that is known of an exploration, which may not have finished."""

    prefix: str = ""
    """Goes before each plan's ID, to name the scenario."""
    on_note: Callable[[str], object] | None = None
    clean: Result | None = None
    plans: list[Plan] = dataclasses.field(default_factory=list)
    results: dict[Plan, Result] = dataclasses.field(default_factory=dict)
    notes: list[str] = dataclasses.field(default_factory=list)
    finished: bool = False
    failure: str = ""
    """Why it could not go on."""
    seconds: float = 0.0

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)
            if self.on_note:
                self.on_note(text)

    def id_of(self, plan: Plan) -> str:
        return self.prefix + plan_id(plan)

    def ended(self) -> list[Result]:
        """The clean run, and then the plans in their order."""
        results = [self.results[plan] for plan in self.plans if plan in self.results]
        return [self.clean, *results] if self.clean else []

    def violations(self) -> list[tuple[Violation, Result]]:
        found: dict[Hashable, tuple[Violation, Result]] = {}
        for result in sorted(self.ended(), key=lambda result: len(result.plan)):
            id = self.id_of(result.plan)
            for finding in result.findings:
                # A pair adds nothing to what one of its faults does alone.
                causes = [self._cause(finding, result, (fault,)) for fault in result.struck]
                cause = next(filter(found.__contains__, causes), self._cause(finding, result, result.struck))
                first = Violation(
                    finding.invariant, id, finding.detail, result.timeline.lines(), [], result.log
                )
                violation, _ = found.setdefault(cause, (first, result))
                if id != violation.plan and id not in violation.also:
                    violation.also.append(id)
        return list(found.values())

    def errors(self) -> list[str]:
        """Why some plans have no verdict. The first of each reason is shown in full."""
        alike: dict[str, list[Result]] = {}
        for result in (result for result in self.ended() if result.error):
            alike.setdefault(result.error.partition(":")[0], []).append(result)
        return [self.failure] * bool(self.failure) + [
            f"in {self.id_of(first.plan)}{f' and {len(rest)} more' if rest else ''}, {first.error}"
            for first, *rest in alike.values()
        ]

    def report(self) -> Report:
        results = self.ended()[1:]
        return Report(
            sum(result.verdict in ("passed", "inconclusive", "violation") for result in results),
            [violation for violation, _ in self.violations()],
            [self.id_of(result.plan) for result in results if result.verdict == "never fired"],
            self.seconds,
            [*self.notes, *self.closing_notes()],
        )

    def closing_notes(self) -> list[str]:
        notes = []
        if self.clean and self.clean.findings and self.plans:
            masked = sum(result.verdict == "inconclusive" for result in self.ended())
            notes.append(
                f"plans that went wrong as the clean run did, and so are inconclusive: {masked}. "
                "Fix the clean run first"
            )
        if lacking := [result for result in self.ended() if result.recording.incomplete]:
            more = f" and {len(lacking) - 1} more" if lacking[1:] else ""
            notes.append(
                f"in {self.id_of(lacking[0].plan)}{more}, a status never got a field that it had without "
                f"a fault: {lacking[0].recording.incomplete[0]}"
            )
        if waits := [result.requeued_after for result in self.ended() if result.requeued_after]:
            notes.append(
                f"runs that settled only after a timed requeue: {len(waits)}, within {max(waits):.0f} s"
            )
        if keeping := [result for result in self.ended() if result.recording.kept]:
            more = f" and {len(keeping) - 1} more" if keeping[1:] else ""
            notes.append(
                f"in {self.id_of(keeping[0].plan)}{more}, the controller kept what it could not prove it may "
                f"delete, and left a tombstone: {', '.join(sorted(keeping[0].recording.kept))}"
            )
        if died := [result for result in self.ended() if result.last_words and not result.error]:
            more = f" and {len(died) - 1} more" if died[1:] else ""
            notes.append(
                f"in {self.id_of(died[0].plan)}{more}, the controller ended by itself after the fault, "
                f"and recovered once restarted. Its last words:\n{died[0].last_words}"
            )
        if not self.finished:
            done = (
                f"after {len(self.results)} of {len(self.plans)} plans" if self.clean else "in the clean run"
            )
            notes.append(f"stopped {done}")
        return notes

    def _cause(self, finding: Finding, result: Result, faults: tuple[Fault, ...]) -> Hashable:
        assert self.clean
        how = _imbalance(result.recording, self.clean.recording) if finding.cause == "provider" else ""
        where = frozenset(
            (_FAMILIES.get(fault.kind, fault.kind), fault.target) for fault in faults if fault.kind != "aged"
        )
        return finding.invariant, finding.cause, how, where


def _imbalance(run: Recording, clean: Recording) -> str:
    """Tells a resource that was made once too often from one whose delete never came."""
    have, want = (
        Counter(c.label for c in recording.calls if c.provider and c.mutates and c.result[:1] in ("2", "d"))
        for recording in (run, clean)
    )
    return min(have - want, default="")
