"""`tenure dev`."""

from __future__ import annotations

import sys
from typing import Annotated

import typer

from tenure.cli.options import (
    LogFormat,
    LogLevel,
    OptionalFiles,
    OptionalTargets,
    Output,
    TimeScale,
    flag,
    positive_flag,
)
from tenure.cli.project import read_project
from tenure.cli.target_flags import are_the_projects, chosen_options


def dev(
    ctx: typer.Context,
    targets: OptionalTargets = None,
    files: OptionalFiles = None,
    keep_running: Annotated[
        bool | None,
        flag(
            "--keep-running/--once",
            help="Run and reload until interrupted (the default on a terminal), or until all is ready.",
        ),
    ] = None,
    timeout: Annotated[
        float,
        positive_flag("--timeout", metavar="SECONDS", help="How long to wait for every object to be ready."),
    ] = 60,
    output: Output = "text",
    log_level: LogLevel = "warning",
    log_format: LogFormat = "auto",
    time_scale: TimeScale = 1.0,
) -> None:
    """Run controllers and manifests on a throwaway local cluster.

    With no target, it runs the targets and manifests in pyproject.toml, or the bundled targets that serve
    the kinds in the manifests.
    """
    from tenure.cli.running.program import Request, documents_of, values_of
    from tenure.cli.running.sandbox import Sandbox
    from tenure.kube.files.manifests import read_manifests
    from tenure.lifecycle.settings import Settings
    from tenure.runtime.logs import configure_logs
    from tenure.targets import targets_serving

    configure_logs(log_level, log_format)
    named = bool(targets) and not are_the_projects(ctx)
    manifests = files or ([] if named else read_project().manifests)
    piped = read_manifests(["-"]) if "-" in manifests else []
    targets = targets or []
    if not named and (files or not targets):
        targets += targets_serving(
            (document.body for document in documents_of(manifests, piped)), beside=targets
        )
    terminal = sys.stdout.isatty() and output == "text"
    keep_running = terminal if keep_running is None else keep_running
    request = Request(
        targets=targets,
        values=values_of(targets, chosen_options(ctx, targets)),
        files=manifests,
        piped=piped,
        settings=Settings(time_scale=time_scale),
        report="live" if terminal and keep_running else output,
        keep_running=keep_running,
        timeout=timeout,
        logs=(log_level, log_format),
    )
    raise typer.Exit(0 if Sandbox(request).run() else 1)
