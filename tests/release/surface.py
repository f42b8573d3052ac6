"""Describes the public API as text. `make surface` records it in surface.txt."""

import ast
import dataclasses
import importlib
import inspect
import pkgutil
import re
from pathlib import Path

import typer.main

import tenure.kinds
from tenure import Context, Controller, Model, Review, Taken
from tenure.cli.app import app
from tenure.cli.target_flags import describe_flags
from tenure.kube.model.base import fields_of
from tenure.kube.model.versions import api_versions
from tenure.kube.schema.structural import schema_of
from tenure.targets import bundled_targets, kinds_of, load_targets, setups_of
from tenure.testing import plugin
from tenure.testing.background import Running
from tenure.testing.kube import Kube

RECORD = Path(__file__).with_name("surface.txt")
MODULES = [
    "tenure",
    "tenure.embedding",
    "tenure.explorer",
    "tenure.local",
    "tenure.testing",
    "tenure.testing.conformance",
    "tenure.testing.unit",
    "tenure.controllers.ipam.providers",
]
MADE_BY_TENURE = (Context, Controller, Kube, Review, Running, Taken)


def surface():
    lines = []
    for module in map(importlib.import_module, MODULES):
        for name in sorted(module.__all__):
            lines += _describe(f"{module.__name__}.{name}", getattr(module, name))
    for name, value in vars(plugin).items():
        if "fixture" in type(value).__name__.lower():
            lines.append(f"fixture {name}")
    lines += [*_describe("fixture kube: Kube", Kube), *_describe("fixture run_controllers: Running", Running)]
    for name, command in sorted(typer.main.get_command(app).commands.items()):
        lines += [_flag(name, param) for param in command.params if not getattr(param, "hidden", False)]
    for target in bundled_targets():
        lines += [f"tenure run {target} {flag}" for s in setups_of(target) for flag, _ in describe_flags(s)]
    return lines + _builtin_kinds() + _stored_names()


def _builtin_kinds():
    """Their fields are Kubernetes's own API, and tests/codegen compares them with the server's."""
    lines = []
    for found in pkgutil.iter_modules(tenure.kinds.__path__, "tenure.kinds."):
        values = vars(importlib.import_module(found.name)).items()
        names = sorted(name for name, value in values if hasattr(value, "__kind__"))
        lines.append(" ".join([f"{found.name}:", *names]).removesuffix(":"))
    return lines


def _stored_names():
    """Objects in users' clusters carry these finalizers and fields."""
    controllers = load_targets(bundled_targets())
    lines = [f"controller {each.name}: finalizer {each.finalizer}" for each in controllers]
    for kind in (kind for kind in kinds_of(controllers) if kind.origin == "own"):
        lines.append(f"kind {kind.crd_name}: {' '.join(api_versions(kind))}")
        lines += _objects(kind.name, schema_of(kind))
    return lines


def _objects(path, node):
    while inner := node.get("items") or node.get("additionalProperties"):
        node = inner
    if properties := node.get("properties"):
        yield f"{path}: {' '.join(name + '!' * (name in node.get('required', ())) for name in properties)}"
        for name in (name for name in properties if name != "conditions"):
            yield from _objects(f"{path}.{name}", properties[name])


def _describe(path, value):
    if inspect.isfunction(value):
        return [("async " if inspect.iscoroutinefunction(value) else "") + path + _signature(value)]
    if not (inspect.isclass(value) and value.__module__.startswith("tenure")):
        return [path]
    if issubclass(value, Model):
        lines = [path, *(f"{path}.{f.name}" + ("" if f.required else " = ...") for f in fields_of(value))]
    elif value in MADE_BY_TENURE or not inspect.isfunction(value.__init__) or vars(value).get("_is_protocol"):
        lines = [path]
    else:
        lines = [path + _signature(value)]
    if value is Controller:
        return lines
    fields = {f.name for f in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else set()
    for name, member in vars(value).items():
        if not (name.startswith(("_", "test_")) or name in fields or inspect.ismemberdescriptor(member)):
            lines += _describe(f"{path}.{name}", member)
    return lines


def _signature(function):
    """Without annotations, whose spelling differs between Python versions."""
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    text = str(signature.replace(parameters=bare, return_annotation=signature.empty))
    return re.sub(r" at 0x\w+", "", text)


def _flag(command, param):
    default = "" if param.default in (None, "", False, ()) else f" = {param.default}"
    return f"tenure {command} {' '.join([*param.opts, *param.secondary_opts])}{default}"


def extends(new, old):
    """Whether a program that was written for the old line works with the new one."""
    (name, bracket, given), (same, _, now) = old.partition("("), new.partition("(")
    if not bracket or name != same:
        return new == old
    before, after = (
        ast.parse(f"def f({re.sub('<(.*?)>', lambda m: repr(m[1]), text)}: pass").body[0].args
        for text in (given, now)
    )
    (positional, named), (later_positional, later_named) = map(_parameters, (before, after))
    added = [*later_positional[len(positional) :], *(each for each in later_named if each not in named)]
    kept = later_positional[: len(positional)] == positional and set(named) <= set(later_named)
    return kept and all(default is not None for _, default in added)


def _parameters(arguments):
    defaults = [None] * (len(arguments.args) - len(arguments.defaults)) + arguments.defaults
    groups = (
        zip(arguments.args, defaults, strict=True),
        zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    )
    return [[(name.arg, default and ast.unparse(default)) for name, default in group] for group in groups]


def grown(recorded):
    """The surface. A recorded signature that has since gained optional parameters stays in it."""
    earlier = [line for line in recorded if "(" in line]
    lines = []
    for line in surface():
        lines += [old for old in earlier if old != line and extends(line, old)] + [line]
    return lines


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in grown(RECORD.read_text().splitlines())))
