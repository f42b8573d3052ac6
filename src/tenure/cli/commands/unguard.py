"""`tenure unguard`."""

from __future__ import annotations

from typing import Annotated

import typer

from tenure.cli.options import Context, Kubeconfig, Output, Targets, flag
from tenure.cli.output import count, print_json, printable
from tenure.cli.target_flags import chosen_options


def unguard(
    ctx: typer.Context,
    targets: Targets,
    dry_run: Annotated[bool, flag("--dry-run", help="Only show the guards.")] = False,
    kubeconfig: Kubeconfig = None,
    context: Context = None,
    output: Output = "text",
) -> None:
    """Remove the targets' guard finalizers from Secrets and other dependencies, after uninstalling.

    No other finalizer is touched. A controller that still runs puts its guards back.
    """
    import asyncio

    from tenure.install.unguard import lift_guards
    from tenure.kube.client.connect import connect
    from tenure.targets import load_targets

    async def lift() -> list[str]:
        async with await connect(kubeconfig, context=context) as client:
            return [str(ref) async for ref in lift_guards(controllers, client, dry_run=dry_run)]

    controllers = load_targets(targets, chosen_options(ctx, targets))
    lifted = asyncio.run(lift())
    if output == "json":
        print_json({"objects": lifted, "lifted": not dry_run})
    else:
        total = f"{'guards on' if dry_run else 'lifted the guards on'} {count(len(lifted), 'object')}"
        print("\n".join([*map(printable, lifted), total]))
