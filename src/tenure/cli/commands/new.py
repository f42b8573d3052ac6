"""`tenure new`."""

from __future__ import annotations

import shlex
from typing import Annotated

import typer


def new(name: Annotated[str, typer.Argument(metavar="NAME", help="The folder to make.")]) -> None:
    """Start a controller project, with tests that pass."""
    from pathlib import Path

    from tenure.scaffold import write_project

    try:
        written = write_project(Path(name))
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="NAME") from None
    print(*written, sep="\n")
    print(f"\nNext:\n\n  cd {shlex.quote(name)}\n  pip install -e '.[dev]'\n  pytest\n  tenure dev")
