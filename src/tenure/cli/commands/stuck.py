"""`tenure stuck`."""

from __future__ import annotations

import re
from typing import Annotated

import typer

from tenure.cli.examining import Dumps, Logs, Probe, finish, namespace_flag, opened, show
from tenure.cli.options import Context, Kubeconfig, Output, flag
from tenure.cli.output import count, print_json

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = re.compile(r"([0-9]{1,9}(?:\.[0-9]{1,9})?)(ms|s|m|h|d)")


def seconds_of(duration: str) -> float:
    if duration != "0" and (not duration or _PART.sub("", duration)):
        raise typer.BadParameter(
            f"{duration!r} is not a time such as 90s, 5m or 1h30m", param_hint="--older-than"
        )
    return sum(float(number) * _UNITS[unit] for number, unit in _PART.findall(duration))


def stuck(
    namespace: Annotated[str, namespace_flag("Only this namespace and what is in it.")] = "",
    older_than: Annotated[
        str,
        flag(
            "--older-than", metavar="TIME", help="Show only objects that have been terminating for this long."
        ),
    ] = "5m",
    files: Dumps = None,
    output: Output = "text",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    _all: Annotated[
        bool, flag("--all-namespaces", "-A", help="All namespaces, which is the default.")
    ] = False,
    probe: Probe = False,
    logs: Logs = False,
) -> None:
    """List objects that are stuck terminating, grouped by root cause. Changes nothing."""
    seconds = seconds_of(older_than)
    from tenure.doctor.reports import answers, drawing
    from tenure.kube.model.base import to_json

    async def examine() -> answers.Stuck:
        async with opened(files, kubeconfig, context, probe, logs) as (source, _):
            return await answers.stuck(source, "" if _all else namespace, seconds, quoting=output == "json")

    report = finish(examine())
    if output == "json":
        print_json(to_json(report))
    else:
        total = f"{count(report.count, 'object')} terminating for {older_than} or more"
        total += f", with {count(len(report.roots), 'root cause')}" if report.count else ""
        show([*drawing.groups(report), total, *drawing.unread(report.unread)])
    raise typer.Exit(1 if report.count else 0)
