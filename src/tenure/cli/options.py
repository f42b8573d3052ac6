"""The arguments and flags that several commands take."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

import typer


def flag(name: str, *aliases: str, help: str, **details: Any) -> Any:
    """A flag and its variable: `--watch-filter` is also TENURE_WATCH_FILTER."""
    return typer.Option(name, *aliases, help=help, envvar=variable_of(name), **details)


def variable_of(name: str) -> str:
    return "TENURE_" + name.partition("/")[0].removeprefix("--").upper().replace("-", "_")


def _positive(value: float) -> float:
    if not 0 < value < float("inf"):
        raise typer.BadParameter("must be a number above 0")
    return value


def dns_label(name: str) -> str:
    if name and not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", name):
        raise typer.BadParameter(f"{name!r} is not one name of lower-case letters, digits and dashes")
    return name


def label_value(name: str) -> str:
    """A name that is good for an object and for a label."""
    word = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"
    if name and not (len(name) <= 63 and re.fullmatch(rf"{word}(\.{word})*", name)):
        raise typer.BadParameter(f"{name!r} is not up to 63 lower-case letters, digits, dashes and dots")
    return name


def _label_selector(text: str) -> str:
    from tenure.kube.model.selectors import Selector

    try:
        Selector(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    return text.strip()


def positive_flag(name: str, *, help: str, **details: Any) -> Any:
    return flag(name, help=help, callback=_positive, **details)


_TARGET = typer.Argument(
    metavar="TARGET",
    help="A bundled target such as ipam, a module or a .py file. By default those in pyproject.toml.",
    show_default=False,
)
_FILE = flag(
    "--filename", "-f", metavar="FILE", help="A manifest file, a folder of them, or - for standard input."
)

Targets = Annotated[list[str], _TARGET]
OptionalTargets = Annotated[list[str] | None, _TARGET]
OptionalFiles = Annotated[list[str] | None, _FILE]
Output = Annotated[Literal["text", "json"], flag("--output", "-o", help="The output format.")]
LogLevel = Annotated[
    Literal["debug", "info", "warning", "error"], flag("--log-level", help="The lowest level to log.")
]
LogFormat = Annotated[
    Literal["auto", "text", "json"], flag("--log-format", help="auto is text on a terminal, else JSON.")
]
TimeScale = Annotated[float, positive_flag("--time-scale", help="Multiplies every delay.", hidden=True)]
LabelSelector = Annotated[
    str,
    flag(
        "--selector",
        metavar="LABELS",
        callback=_label_selector,
        help="Serve only objects whose labels match, as in tier=web,!canary.",
    ),
]
DeletionPolicy = Annotated[
    Literal["delete", "retain", "protect"],
    flag("--deletion-policy", help="For objects that state none, in namespaces that state none."),
]
Kubeconfig = Annotated[
    str | None,
    flag("--kubeconfig", metavar="FILE", help="By default KUBECONFIG, the pod's cluster, or ~/.kube/config."),
]
Context = Annotated[
    str | None, flag("--context", metavar="NAME", help="A context other than the current one.")
]
