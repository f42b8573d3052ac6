"""`tenure explore`."""

from __future__ import annotations

import contextlib
import dataclasses
import gc
import itertools
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tenure.cli.exploring.progress import progress_bar
from tenure.cli.options import Output, flag
from tenure.cli.output import print_json, printable

if TYPE_CHECKING:
    from tenure.explorer.reporting.reports import Outcome

_NOT_FOR_A_REPLAY = ("--fault", "--sample", "--pairs", "--seed", "--replay", "--report", "--junit")
_INTERRUPTED = 130


def explore(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="SCENARIO.py... | -- COMMAND...",
            help="Files that define scenarios; or, with -f, the command that starts the controller.",
        ),
    ],
    samples: Annotated[
        list[str] | None,
        flag(
            "--samples", "-f", metavar="PATH", help="Objects to apply: a file, a folder or a kustomization."
        ),
    ] = None,
    crds: Annotated[
        list[str] | None, flag("--crds", metavar="PATH", help="With -f: CRDs and webhook configurations.")
    ] = None,
    provider: Annotated[
        str | None, flag("--provider", metavar="NAME", help="With -f: aws, or FILE.py:FUNCTION.")
    ] = None,
    no_webhooks: Annotated[bool, flag("--no-webhooks", help="With -f: call none of its webhooks.")] = False,
    fault: Annotated[
        list[str] | None, flag("--fault", metavar="KIND", help="Only this kind of fault.")
    ] = None,
    without: Annotated[
        list[str] | None, flag("--without", metavar="KIND", help="Not this kind of fault.")
    ] = None,
    sample: Annotated[int | None, flag("--sample", min=0, metavar="N", help="Only N of the plans.")] = None,
    pairs: Annotated[int, flag("--pairs", min=0, metavar="N", help="Also N random pairs of faults.")] = 0,
    seed: Annotated[int, flag("--seed", metavar="N", help="Chooses the sample and the pairs.")] = 0,
    replay: Annotated[
        str | None, flag("--replay", metavar="PLAN", help="Only the plan with this ID.")
    ] = None,
    jobs: Annotated[int | None, flag("--jobs", "-j", min=1, metavar="N", help="Plans at once.")] = None,
    patience: Annotated[
        int | None,
        flag("--patience", min=1, metavar="SECONDS", help="How long the controller may be silent; 10."),
    ] = None,
    longest_requeue: Annotated[
        int | None,
        flag("--longest-requeue", min=0, metavar="SECONDS", help="A timer to wait out before a verdict; 60."),
    ] = None,
    report: Annotated[Path | None, flag("--report", metavar="FILE.html", help="Also write a page.")] = None,
    junit: Annotated[Path | None, flag("--junit", metavar="FILE", help="Also write JUnit XML.")] = None,
    output: Output = "text",
) -> None:
    """Run a controller under every fault, and look for lost resources, leaks and stuck objects."""
    from tenure.cli.exploring.scenarios import from_files, from_samples
    from tenure.cli.running.shutdown import interrupt_on_stop_signals
    from tenure.explorer.exploration import Exploration
    from tenure.explorer.reporting.reports import Outcome
    from tenure.kube.errors import TenureError
    from tenure.local import ControlPlane

    interrupt_on_stop_signals()
    with _as_wrong_usage():
        if samples:
            scenarios = from_samples(files, samples, crds or (), provider, webhooks=not no_webhooks)
        elif crds or provider or no_webhooks:
            raise TenureError(
                "--crds, --provider and --no-webhooks go with -f, which names the samples to apply"
            )
        else:
            scenarios = from_files(files)
        several = len(scenarios) > 1
        if replay:
            name, _, replay = replay.rpartition("/")
            if several and name not in scenarios:
                raise TenureError(f"begin the plan with its scenario and a slash: {', '.join(scenarios)}")
            scenarios = {name: scenarios[name]} if several else scenarios
        explorations = {}
        for name, scenario in scenarios.items():
            scenario = dataclasses.replace(
                scenario,
                without=[*scenario.without, *(without or ())],
                patience=patience or scenario.patience,
                longest_requeue=scenario.longest_requeue if longest_requeue is None else longest_requeue,
            )
            outcome = Outcome(prefix=f"{name}/" if several else "", on_note=_tell)
            explorations[name] = Exploration(
                scenario, fault or (), sample, pairs, seed, replay, jobs, outcome
            )
        # Now, because a path that cannot be written would otherwise show only when the work is done.
        for path in filter(None, (report, junit)):
            _write(path, "", mode="a")
    # With Python's defaults the collector keeps walking the modules, and the plans that are under way.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)
    outcomes, status = dict[str, Outcome](), 0
    with contextlib.ExitStack() as stack:
        plane = stack.enter_context(ControlPlane())
        for name, exploration in explorations.items():
            outcome = outcomes[name] = exploration.outcome
            try:
                with progress_bar(name) as progress:
                    exploration.run(plane, progress, may_restart_it=True)
            except KeyboardInterrupt:
                status = _INTERRUPTED
            except TenureError as error:
                outcome.failure = str(error)
            if output == "text" and outcome.clean:
                _print(name, outcome, with_log=bool(replay))
            for message in outcome.errors():
                _tell(message, "error")
            if status == _INTERRUPTED:
                break
            status = max(status, 2 if outcome.errors() else 1 if outcome.violations() else 0)
        if output == "json":
            print_json(_as_json(outcomes))
        with _as_wrong_usage():
            _write_reports(outcomes, report, junit)
    raise typer.Exit(status)


@contextlib.contextmanager
def _as_wrong_usage() -> Iterator[None]:
    from tenure.kube.errors import TenureError

    try:
        yield
    except TenureError as error:
        _tell(str(error), "error")
        raise typer.Exit(2) from None


def _tell(text: str, level: str = "note") -> None:
    print(f"{level}: " + "\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)


def _print(name: str, outcome: Outcome, *, with_log: bool) -> None:
    report = outcome.report()
    parts = [f"{violation}\n" for violation in report.violations]
    if with_log:
        replayed = outcome.ended()[-1]
        parts += [] if replayed.findings else [*replayed.timeline.lines(), ""]
        parts.append(f"The controller's log ends:\n{replayed.log or '(empty)'}")
    parts += [f"never fired: {plan}" for plan in report.not_fired]
    parts += [f"note: {note}" for note in outcome.closing_notes()]
    for line in "\n".join([*parts, f"{name}: {report.summary}"]).split("\n"):
        print(printable(line), flush=True)


def _as_json(outcomes: dict[str, Outcome]) -> dict[str, object]:
    reports = {name: outcome.report() for name, outcome in outcomes.items()}
    return {
        "plans": sum(report.plans for report in reports.values()),
        "violations": [dataclasses.asdict(v) for report in reports.values() for v in report.violations],
        "notFired": [plan for report in reports.values() for plan in report.not_fired],
        "scenarios": [
            {"name": name, "plans": r.plans, "violations": len(r.violations), "seconds": r.seconds}
            for name, r in reports.items()
        ],
        "notes": [note for report in reports.values() for note in report.notes],
        "errors": [error for outcome in outcomes.values() for error in outcome.errors()],
        "finished": all(outcome.finished for outcome in outcomes.values()),
    }


def _write_reports(outcomes: dict[str, Outcome], report: Path | None, junit: Path | None) -> None:
    from tenure.explorer.reporting.junit import junit_of
    from tenure.explorer.reporting.page import page_of

    if report:
        _write(report, page_of(outcomes, lambda plan: replay_command(sys.argv[1:], plan)))
    if junit:
        _write(junit, junit_of(outcomes))


def replay_command(arguments: list[str], plan: str) -> str:
    """The command line for one plan, without the flags that choose plans or would overwrite the reports."""
    words, kept = iter(arguments), []
    for word in itertools.takewhile("--".__ne__, words):
        if word in _NOT_FOR_A_REPLAY:
            next(words, None)
        elif word.partition("=")[0] not in _NOT_FOR_A_REPLAY:
            kept.append(word)
    command = list(words)
    return shlex.join(["tenure", *kept, "--replay", plan, *(["--", *command] if command else [])])


def _write(path: Path, text: str, mode: str = "w") -> None:
    from tenure.kube.errors import TenureError

    try:
        with path.open(mode, encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except OSError as error:
        raise TenureError(f"cannot write {path}: {error.strerror}") from None
