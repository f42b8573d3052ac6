"""The `tenure` command."""

from __future__ import annotations

import io
import sys
from typing import Annotated

import typer

from tenure.cli.commands import (
    abandon,
    check_move,
    crds,
    dev,
    explore,
    manifests,
    models,
    new,
    plan,
    run,
    stuck,
    sweep,
    undelete,
    unguard,
    validate,
    why,
)
from tenure.cli.commands.inventory import importing, resources
from tenure.cli.target_flags import TakesTargetFlags

# Without rich markup, help is plain text and rich is not imported for it.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
app.command()(new.new)
for runner in (dev.dev, run.run, manifests.manifests):
    app.command(cls=TakesTargetFlags)(runner)
app.command(cls=plan.TakesRunFlags)(plan.plan)
app.command(cls=TakesTargetFlags)(crds.crds)
app.command()(models.models)
app.command(cls=TakesTargetFlags)(validate.validate)
app.command()(explore.explore)
app.command(cls=TakesTargetFlags)(unguard.unguard)
for examiner in (stuck.stuck, why.why, undelete.undelete, abandon.abandon, check_move.check_move):
    app.command()(examiner)
app.command(cls=TakesTargetFlags)(sweep.sweep)
app.command()(resources.resources)
app.command("import", cls=TakesTargetFlags)(importing.import_)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tenure {version('tenure')}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Kubernetes controllers that neither leak nor get stuck deleting."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(
            errors="backslashreplace"
        )  # The locale's encoding may lack characters that the input has.
    try:
        app(prog_name="tenure")
    except Exception as error:
        from tenure.cli.output import printable
        from tenure.kube.errors import TenureError

        if not isinstance(error, TenureError):
            raise
        sys.exit("error: " + "\n".join(map(printable, str(error).split("\n"))))
