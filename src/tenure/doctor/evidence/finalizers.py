"""The table of well-known finalizers, which is in finalizers.toml."""

from __future__ import annotations

import functools
from collections.abc import Iterable
from fnmatch import fnmatchcase
from importlib import resources

import msgspec


class Awaited(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    on: str
    kind: str
    whose: str = ""
    named_in: str = ""
    unless: str = ""


class Known(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    project: str
    finalizers: tuple[str, ...]
    protects: str
    leaks: str
    way_out: str
    source: str
    groups: tuple[str, ...] = ("*",)
    runs_as: tuple[str, ...] = ()
    waits_for: tuple[Awaited, ...] = ()
    drains: bool = False


@functools.cache
def table() -> tuple[Known, ...]:
    data = resources.files("tenure.doctor.evidence").joinpath("finalizers.toml").read_bytes()
    return msgspec.toml.decode(data, type=dict[str, tuple[Known, ...]])["finalizer"]


@functools.cache
def known(finalizer: str, group: str) -> Known | None:
    """The first entry for this finalizer on an object of this API group."""
    fitting = (each for each in table() if fits(finalizer, each.finalizers) and fits(group, each.groups))
    return next(fitting, None)


def fits(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
