"""A target whose controllers depend on flags of its own."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from typing import Any, Generic, Protocol, TypeVar

from tenure.kube.model.base import Model, bare, fields_of
from tenure.lifecycle.declare.controller import Controller

M = TypeVar("M", bound=Model)

_FLAG_TYPES = (str, bool, int, float, tuple[str, ...])


class Serve(Protocol):
    """What `Setup.local` is given to start a stand-in for a provider with."""

    def __call__(self, name: str, command: Callable[[int], Sequence[str]]) -> str:
        """Runs the command for a free loopback port until `tenure dev` ends. Returns its URL, once up."""


@dataclasses.dataclass(frozen=True, eq=False)
class Setup(Generic[M]):
    """Put one at the top level of a target, in place of its controllers or beside them.

    Each field of `options` is a flag of `tenure run` and `tenure dev`: `dry_run: bool = False` is
    `--dry-run` and TENURE_DRY_RUN, and the string below it is its help. A `tuple[str, ...]` is
    comma-separated and may be repeated. A ValueError from `__post_init__` is reported as wrong usage.
    """

    options: type[M]
    build: Callable[[M], Sequence[Controller[Any]]]
    """Makes the controllers. Commands that run nothing call it too, so it only declares."""
    _: dataclasses.KW_ONLY
    check: Callable[[M], Awaitable[None]] | None = None
    """Runs before the controllers start, and raises a TenureError if they could not work."""
    local: Callable[[M, Serve], M] | None = None
    """For `tenure dev`: starts a stand-in for the provider, and returns options that lead to it."""
    for_kinds: Callable[[M, Collection[tuple[str, str]]], M] | None = None
    """For a target with optional kinds. `tenure dev` and `tenure validate` pass the groups and kinds of
    their manifests, and it returns options that serve those too. `tenure manifests` passes none, and
    writes the lists that this changes into the installation. So spell out any that may widen later."""
    aliases: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """Other spellings of the command's own flags, such as `{"--metrics-addr": "--metrics-bind-address"}`."""

    def __post_init__(self) -> None:
        for field in fields_of(self.options):
            if field.required or bare(field.type) not in _FLAG_TYPES:
                raise TypeError(
                    f"{self.options.__name__}.{field.name} cannot be a flag; it needs a default, and one of "
                    "the types str, bool, int, float and tuple[str, ...]"
                )
