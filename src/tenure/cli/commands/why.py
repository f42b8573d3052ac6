"""`tenure why`."""

from __future__ import annotations

from typing import Annotated, Literal

import typer

from tenure.cli.examining import (
    Dumps,
    Logs,
    ObjectNamespace,
    Probe,
    finish,
    object_argument,
    opened,
    show,
)
from tenure.cli.options import Context, Kubeconfig, flag
from tenure.cli.output import print_json


def why(
    words: Annotated[list[str], typer.Argument(metavar="KIND/NAME", help="As for kubectl, such as ns/team.")],
    namespace: ObjectNamespace = "",
    files: Dumps = None,
    output: Annotated[
        Literal["text", "json", "mermaid"], flag("--output", "-o", help="The output format.")
    ] = "text",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    probe: Probe = False,
    logs: Logs = False,
) -> None:
    """Show why an object is not gone, or not ready, down to the root causes. Changes nothing."""
    argument = object_argument(words)
    from tenure.doctor.reports import answers, drawing
    from tenure.kube.model.base import to_json

    async def examine() -> answers.Why:
        async with opened(files, kubeconfig, context, probe, logs) as (source, default):
            return await answers.why(source, argument, namespace or default, quoting=output == "json")

    report = finish(examine())
    if output == "json":
        print_json(to_json(report))
    else:
        show(drawing.mermaid(report) if output == "mermaid" else drawing.tree(report))
    raise typer.Exit(1 if report.stuck else 0)
