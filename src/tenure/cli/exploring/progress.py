"""Showing how far an exploration has come."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

from tenure.cli.output import printable

_PROGRESS_EVERY = 60.0


@contextlib.contextmanager
def progress_bar(name: str) -> Iterator[Callable[[int, int], None]]:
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
