"""`tenure explore`."""

from __future__ import annotations

import contextlib
import gc
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from tenure.cli.options import Output, flag
from tenure.cli.output import print_json, printable

if TYPE_CHECKING:
    from tenure.explorer import Report, Scenario


_PROGRESS_EVERY = 60.0


def explore(
    files: Annotated[
        list[str], typer.Argument(metavar="SCENARIO.py...", help="Files that define scenarios.")
    ],
    fault: Annotated[
        list[str] | None, flag("--fault", metavar="KIND", help="Only this kind of fault.")
    ] = None,
    sample: Annotated[
        int | None, flag("--sample", min=0, metavar="N", help="Only N of the single faults.")
    ] = None,
    pairs: Annotated[int, flag("--pairs", min=0, metavar="N", help="Also N plans of two faults.")] = 0,
    seed: Annotated[int, flag("--seed", metavar="N", help="Chooses the sample and the pairs.")] = 0,
    replay: Annotated[
        str | None, flag("--replay", metavar="PLAN", help="Only the plan with this ID.")
    ] = None,
    jobs: Annotated[int | None, flag("--jobs", "-j", min=1, metavar="N", help="Plans at once.")] = None,
    output: Output = "text",
) -> None:
    """Run a controller under every fault, and look for lost resources, leaks and stuck objects."""
    from tenure import explorer
    from tenure.cli.shutdown import interrupt_on_stop_signals
    from tenure.explorer.plans import parse_plan
    from tenure.kube.errors import TenureError
    from tenure.local import ControlPlane

    interrupt_on_stop_signals()
    reports: dict[str, Report] = {}
    with _as_wrong_usage():
        scenarios = _load(files)
        several = len(scenarios) > 1
        if replay:
            name, _, replay = replay.rpartition("/")
            parse_plan(replay)
            if several and name not in scenarios:
                raise TenureError(f"begin the plan with its scenario and a slash: {', '.join(scenarios)}")
            scenarios = {name: scenarios[name]} if several else scenarios
    # With Python's defaults the collector keeps walking the modules, and the plans that are under way.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)
    with ControlPlane() as plane:
        for name, scenario in scenarios.items():
            with _as_wrong_usage(), _progress_bar(name) as progress:
                report = explorer.explore(
                    scenario,
                    faults=fault or (),
                    sample=sample,
                    pairs=pairs,
                    seed=seed,
                    replay=replay,
                    jobs=jobs,
                    control_plane=plane,
                    progress=progress,
                )
            reports[name] = _named(report, name) if several else report
            if output == "text":
                _print(name, reports[name], with_log=bool(replay))
    if output == "json":
        print_json(_as_json(reports))
    raise typer.Exit(1 if any(report.violations for report in reports.values()) else 0)


def _load(files: list[str]) -> dict[str, Scenario]:
    from pathlib import Path

    from tenure.explorer import Scenario
    from tenure.kube.errors import TenureError
    from tenure.targets import load_module

    # As with `python -m`, so that a scenario can import from the project that it is run in.
    sys.path.append(str(Path.cwd()))
    scenarios: dict[str, Scenario] = {}
    for file in files:
        found = {
            name: value for name, value in vars(load_module(file)).items() if isinstance(value, Scenario)
        }
        if not found:
            raise TenureError(f"{file} has no scenario; assign a Scenario(...) at its top level")
        stem = Path(file).stem
        scenarios |= {f"{stem}.{name}" if len(found) > 1 else stem: value for name, value in found.items()}
    return scenarios


@contextlib.contextmanager
def _as_wrong_usage() -> Iterator[None]:
    from tenure.kube.errors import TenureError

    try:
        yield
    except TenureError as error:
        print("error: " + "\n".join(map(printable, str(error).split("\n"))), file=sys.stderr)
        raise typer.Exit(2) from None


@contextlib.contextmanager
def _progress_bar(name: str) -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield _progress_lines(name)
        return

    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
    )
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(f"{name}: clean run", total=None)
        yield lambda done, total: bar.update(task, description=name, completed=done, total=total)


def _progress_lines(name: str) -> Callable[[int, int], None]:
    """For a CI log, where a long silence looks like a hang."""
    said = time.monotonic()

    def progress(done: int, total: int) -> None:
        nonlocal said
        if time.monotonic() - said >= _PROGRESS_EVERY:
            said = time.monotonic()
            print(f"{printable(name)}: {done} of {total} plans", file=sys.stderr, flush=True)

    return progress


def _named(report: Report, name: str) -> Report:
    """The report with plan IDs that say which scenario they belong to."""
    from dataclasses import replace

    violations = [
        replace(v, plan=f"{name}/{v.plan}", also=[f"{name}/{id}" for id in v.also]) for v in report.violations
    ]
    return replace(report, violations=violations, not_fired=[f"{name}/{id}" for id in report.not_fired])


def _print(name: str, report: Report, *, with_log: bool) -> None:
    parts = [f"{violation}\n" for violation in report.violations]
    if with_log and report.violations:
        parts.append(f"The controller's log ends:\n{report.violations[0].log}")
    parts += [f"never fired: {plan}" for plan in report.not_fired]
    for line in "\n".join([*parts, f"{name}: {report.summary}"]).split("\n"):
        print(printable(line), flush=True)


def _as_json(reports: dict[str, Report]) -> dict[str, object]:
    from dataclasses import asdict

    return {
        "plans": sum(report.plans for report in reports.values()),
        "violations": [asdict(violation) for report in reports.values() for violation in report.violations],
        "notFired": [plan for report in reports.values() for plan in report.not_fired],
        "scenarios": [
            {"name": name, "plans": r.plans, "violations": len(r.violations), "seconds": r.seconds}
            for name, r in reports.items()
        ],
    }
