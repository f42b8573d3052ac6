"""What the doctor's commands share: their flags, where they read from, and how they ask and print."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import AsyncIterator, Coroutine, Iterable
from typing import TYPE_CHECKING, Annotated, Any, TextIO, TypeVar

import typer

from tenure.cli.options import dns_label, flag
from tenure.cli.output import printable

if TYPE_CHECKING:
    from tenure.doctor.sources.source import Source

T = TypeVar("T")

_INTERRUPTED = 130


def namespace_flag(help: str) -> Any:
    return flag("--namespace", "-n", metavar="NAME", callback=dns_label, help=help)


ObjectNamespace = Annotated[str, namespace_flag("The object's namespace; by default the context's.")]
Dumps = Annotated[
    list[str] | None,
    flag(
        "--filename",
        "-f",
        metavar="FILE",
        help="Read saved objects instead: a file, a folder, or - for input.",
    ),
]
Probe = Annotated[
    bool,
    flag("--probe", help="Send dry runs and access reviews, to learn who refuses each blocked request."),
]
Logs = Annotated[
    bool, flag("--logs", help="Quote the latest error about each object from its controller's log.")
]
Yes = Annotated[bool, flag("--yes", "-y", help="Do not ask.")]


def object_argument(words: list[str] | None) -> str:
    """`KIND/NAME`, which may be given as two words too."""
    argument = "/".join(words or ())
    if not re.fullmatch(r"[^/]+/[^/]+", argument):
        raise typer.BadParameter("write KIND/NAME, such as namespace/team", param_hint="KIND/NAME")
    return argument


@contextlib.asynccontextmanager
async def opened(
    files: list[str] | None,
    kubeconfig: str | None,
    context: str | None,
    probe: bool = False,
    logs: bool = False,
) -> AsyncIterator[tuple[Source, str]]:
    """The dump or the cluster, and the namespace that is meant when none is named."""
    if files and (probe or logs):
        raise typer.BadParameter(
            "it needs a cluster, not a dump", param_hint="--probe" if probe else "--logs"
        )
    if files:
        from tenure.doctor.sources.dump import Dump
        from tenure.kube.files.manifests import read_manifests

        documents = read_manifests(files)
        dump = Dump(documents)
        namespaces = {item.meta.namespace for item in await dump.everything()} - {""}
        yield dump, namespaces.pop() if len(namespaces) == 1 else "default"
        return
    from tenure.doctor.sources.live import Live
    from tenure.doctor.sources.probing import Probing
    from tenure.kube.client.connect import connect

    async with await connect(kubeconfig, context=context) as client:
        source = await (Probing if probe else Live).open(client)
        source.reads_logs = logs
        yield source, client.transport.namespace


def finish(work: Coroutine[Any, Any, T]) -> T:
    """Runs the work to its end. An interrupted run must not look like a successful one."""
    import uvloop

    try:
        return uvloop.run(work)
    except KeyboardInterrupt:
        raise typer.Exit(_INTERRUPTED) from None


def show(lines: Iterable[str], file: TextIO | None = None) -> None:
    file = file or sys.stdout
    for line in lines:
        print(printable(line), file=file)
    file.flush()


def confirmed(question: str) -> bool:
    """Asks on standard error, to keep the report on standard output clean. End of input means no."""
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline() if sys.stdin else ""
    if not (answer.endswith("\n") and sys.stdin.isatty()):
        print(file=sys.stderr)
    return answer.strip().lower() in ("y", "yes")
