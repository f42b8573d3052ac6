"""`tenure check-move`."""

from __future__ import annotations

from typing import Annotated

import typer

from tenure.cli.examining import finish, namespace_flag, opened, show
from tenure.cli.options import Context, Kubeconfig, Output
from tenure.cli.output import count, print_json


def check_move(
    namespace: Annotated[str, namespace_flag("The namespace to be moved; by default the context's.")] = "",
    output: Output = "text",
    kubeconfig: Kubeconfig = None,
    context: Context = None,
) -> None:
    """List what `clusterctl move` would leave behind or bring back to life. It only reads."""
    from tenure.doctor.reports.drawing import unread
    from tenure.doctor.reports.move_risks import move_risks

    async def examine() -> tuple[list[str], dict[str, str]]:
        async with opened(None, kubeconfig, context) as (source, default):
            return await move_risks(source, namespace or default), source.unread

    risks, gaps = finish(examine())
    if output == "json":
        print_json({"risks": risks, "unread": gaps})
    else:
        show([*risks, f"{count(len(risks), 'risk')} found", *unread(gaps)])
    raise typer.Exit(1 if risks or gaps else 0)
