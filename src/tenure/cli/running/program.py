"""What `tenure dev` is asked to run, and loading it from its files as they are now."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from tenure.kube.admission.offline import validate
from tenure.kube.errors import TenureError
from tenure.kube.files.manifests import Document, read_manifests
from tenure.kube.model.base import Model, fields_of
from tenure.kube.schema.crd import crd_for
from tenure.lifecycle.settings import Settings
from tenure.process.setup import Setup
from tenure.runtime.logs import Format, Level
from tenure.targets import Options, kinds_of, load_targets, options_for, setups_of


class Values(NamedTuple):
    """The options of one `Setup`."""

    changed: Mapping[str, Any]
    """Those that differ from their defaults."""
    subclass: str
    """The name of their class, if `Setup.local` has returned one of its own."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Request:
    """It holds nothing of the targets' own classes, so that it can be sent to a process with newer code."""

    targets: Sequence[str]
    values: Mapping[tuple[str, int], Values]
    """For each `Setup`, by its target and its position there."""
    files: Sequence[str]
    piped: Sequence[Document]
    """What standard input held, if `-` is among the files."""
    settings: Settings
    report: Literal["live", "text", "json"]
    keep_running: bool
    timeout: float
    logs: tuple[Level, Format]


def values_of(targets: Sequence[str], options: Options) -> dict[tuple[str, int], Values]:
    def values(setup: Setup[Any]) -> Values:
        chosen, model = options[setup], type(options[setup])
        changed = (field.name for field in fields_of(model) if getattr(chosen, field.name) != field.default)
        subclass = "" if model is setup.options else model.__qualname__
        return Values({name: getattr(chosen, name) for name in changed}, subclass)

    return {(target, n): values(setup) for target in targets for n, setup in enumerate(setups_of(target))}


def documents_of(files: Sequence[str], piped: Sequence[Document]) -> list[Document]:
    return [document for file in files for document in (piped if file == "-" else read_manifests([file]))]


class Program:
    """The controllers and the manifests. Making one checks everything that needs no cluster."""

    def __init__(self, request: Request) -> None:
        self.documents = documents_of(request.files, request.piped)
        bodies = (document.body for document in self.documents)
        self.options = options_for(request.targets, bodies, _options_of(request))
        self.controllers = load_targets(request.targets, self.options)
        self.kinds = [kind for kind in kinds_of(self.controllers) if kind.origin != "builtin"]
        for kind in self.kinds:
            crd_for(kind)
        if errors := [str(found) for found in validate(self.documents, self.kinds) if not found.warning]:
            raise TenureError("\n".join(errors))


def _options_of(request: Request) -> Options:
    options = {}
    for target in request.targets:
        for position, setup in enumerate(setups_of(target)):
            given, subclass = request.values.get((target, position), Values({}, ""))
            model = _subclass_of(setup.options, subclass) if subclass else setup.options
            options[setup] = model(**{name: given[name] for name in given.keys() & model.__struct_fields__})
    return options


def _subclass_of(model: type[Model], name: str) -> type[Model]:
    left = model.__subclasses__()
    while left:
        if (found := left.pop()).__qualname__ == name:
            return found
        left += found.__subclasses__()
    # With the plain options, the controllers might call the real provider in place of its stand-in.
    raise TenureError(f"`local` returned a {name}; define that class at the top level of the target")
