"""The flags that targets declare. They follow their target, and take Go's spellings too (`--x=false`).

Which flags exist depends on the targets, so `TakesTargetFlags` first sorts the words into the command's own
and the targets'. Each `Setup` then has a typer command, built from its model, that reads the targets' words.
If the words name no target, those of the project in the working folder are put in.
"""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar

import typer
from typer.core import TyperCommand

from tenure.cli.options import flag
from tenure.cli.project import read_project

if TYPE_CHECKING:
    from tenure.kube.model.base import Model
    from tenure.process.setup import Setup

P = TypeVar("P", bound=str)

_KEY = "tenure.target_flags"
_POLICY = "--deletion-policy"
_SWITCH = "[=BOOL]"


@dataclasses.dataclass
class _Given:
    setups: list[tuple[str, Setup[Any]]] = dataclasses.field(default_factory=list)
    flags: list[tuple[str, str]] = dataclasses.field(default_factory=list)
    """The names and values of the targets' flags."""
    switches: dict[str, bool] = dataclasses.field(default_factory=dict)
    """The command's own switches, by parameter. Typer takes no value for a switch."""
    named: bool = False
    """Whether the command line has named a target."""
    of_project: bool = False
    """Whether the targets are the project's."""


class TakesTargetFlags(TyperCommand):
    """A command that leaves its targets' flags to `chosen_options`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = ctx.meta[_KEY] = _Given()
        rest = super().parse_args(ctx, list(self._own_words(ctx, iter(args), given)))
        ctx.params.update({name: on for name, on in given.switches.items() if name in ctx.params})
        return rest

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        for target, setup in ctx.meta.get(_KEY, _Given()).setups:
            with formatter.section(f"Options of {target}"):
                formatter.write_dl(describe_flags(setup))

    def _own_words(self, ctx: Any, words: Iterator[str], given: _Given) -> Iterator[str]:
        own, theirs = _by_name(self.get_params(ctx)), _by_name([])

        def take(targets: list[str]) -> list[str]:
            for target in targets:
                for setup in _setups_of(target):
                    given.setups.append((target, setup))
                    theirs.update(_by_name(_command_of(setup).params))
                    own.update({alias: own[name] for alias, name in setup.aliases.items() if name in own})
            return targets

        def unless_named() -> list[str]:
            if given.named or given.of_project:
                return []
            targets = read_project().targets
            given.of_project = bool(targets)
            return take(targets)

        for word in words:
            name, equals, value = word.partition("=")
            if name.startswith("--") and name != "--" and name not in own:
                yield from unless_named()  # It may be a flag of one of the project's targets.
            if name in theirs:
                if not equals:
                    value = "true" if theirs[name].metavar == _SWITCH else _value_after(name, words)
                given.flags.append((name, value))
                if name == _POLICY and name in own:
                    yield from (name, value)
            elif name in own and own[name].is_flag:
                asked = _truth(value, name) if equals else True
                given.switches[own[name].name] = not asked if name in own[name].secondary_opts else asked
                yield own[name].opts[0]
            elif name in own:
                yield from (own[name].opts[0], value if equals else _value_after(name, words))
            elif word.startswith("--"):
                # The command will refuse it. What follows may be its value rather than a target.
                yield from (word, *words)
                return
            elif word.startswith("-"):
                yield word
            elif given.of_project:
                raise typer.BadParameter(f"name {word} before any target's flags", param_hint="TARGET")
            else:
                given.named = True
                yield from take([word])
        yield from unless_named()


def are_the_projects(ctx: typer.Context) -> bool:
    """Whether the targets came from pyproject.toml."""
    return bool(ctx.meta[_KEY].of_project)


def chosen_options(ctx: typer.Context, targets: list[str]) -> dict[Setup[Any], Model]:
    """The options of each target that has some: from its flags, else its variables, else its defaults."""
    return {setup: _options(setup, ctx) for target in targets for setup in _setups_of(target)}


def runtime_policy(policy: P, options: Mapping[Setup[Any], Model]) -> P | Literal["delete"]:
    """A target with a `--deletion-policy` of its own has rules of its own for what overrides `retain`."""
    theirs = any(hasattr(each, "deletion_policy") for each in options.values())
    return "delete" if theirs and policy == "retain" else policy


def given_flags(ctx: typer.Context) -> list[str]:
    """The targets' flags as they were given, to be passed on."""
    return [f"{name}={value}" for name, value in ctx.meta[_KEY].flags]


def pinned_flags(ctx: typer.Context, chosen: Mapping[Setup[Any], Model]) -> list[str]:
    """As `given_flags`, with lists of optional kinds spelled out, so that a newer image serves no more."""
    pinned = {}
    for setup, options in chosen.items():
        spelled = setup.for_kinds(options, ()) if setup.for_kinds else options
        for name in options.__struct_fields__:
            if isinstance(value := getattr(spelled, name), tuple) and value != getattr(options, name):
                pinned["--" + name.replace("_", "-")] = ",".join(value)
    others = [word for word in given_flags(ctx) if word.partition("=")[0] not in pinned]
    return [*(f"{name}={value}" for name, value in pinned.items()), *others]


def describe_flags(setup: Setup[Any]) -> list[tuple[str, str]]:
    command = _command_of(setup)
    records = [param.get_help_record(command.context_class(command)) for param in command.params]
    rows = [(usage.replace(f" {_SWITCH}", _SWITCH), text) for usage, text in records]
    return rows + [(alias, f"The same as {own}.") for alias, own in setup.aliases.items()]


def _options(setup: Setup[Any], ctx: typer.Context) -> Model:
    command, words = _command_of(setup), []
    for name, option in _by_name(command.params).items():
        if values := [value for each, value in ctx.meta[_KEY].flags if each == name]:
            words += [name, ",".join(values) if option.metavar == "LIST" else values[-1]]
    try:
        parsed = command.make_context(ctx.info_name, words)
        chosen = [name for name in parsed.params if parsed.get_parameter_source(name).name != "DEFAULT"]
        options: Model = setup.options(**{name: parsed.params[name] for name in chosen})
    except typer.BadParameter as error:
        error.ctx = ctx  # For the usage line of the real command.
        raise
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    return options


@functools.cache
def _command_of(setup: Setup[Any]) -> Any:
    """A command with an option for each field. Its defaults serve the help; the model applies its own."""
    from tenure.kube.model.base import bare, fields_of
    from tenure.kube.schema.descriptions import field_descriptions

    texts, parameters = field_descriptions(setup.options), []
    for field in fields_of(setup.options):
        kind = bare(field.type)
        default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
        shown = str(default) if default else None
        option = flag(
            "--" + field.name.replace("_", "-"),
            help=texts.get(field.name, ""),
            metavar={bool: _SWITCH, str: "TEXT", int: "N", float: "N"}.get(kind, "LIST"),
            parser={bool: _truth, tuple[str, ...]: _items}.get(kind),
        )
        annotation = Annotated[kind if kind in (int, float) else str, option]  # type: ignore[valid-type]
        parameters.append(
            inspect.Parameter(
                field.name, inspect.Parameter.KEYWORD_ONLY, default=shown, annotation=annotation
            )
        )

    def function(**_: object) -> None: ...

    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {each.name: each.annotation for each in parameters}
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(function)
    return typer.main.get_command(app)


def _setups_of(word: str) -> list[Setup[Any]]:
    from tenure.targets import setups_of

    return list(setups_of(word))


def _by_name(params: list[Any]) -> dict[str, Any]:
    options = [param for param in params if param.param_type_name == "option"]
    return {name: option for option in options for name in (*option.opts, *option.secondary_opts)}


def _value_after(name: str, words: Iterator[str]) -> str:
    value = next(words, None)
    if value is None:
        raise typer.BadParameter("it needs a value", param_hint=name)
    return value


def _truth(text: str, flag_name: str | None = None) -> bool:
    if text.lower() not in ("true", "t", "1", "yes", "on", "false", "f", "0", "no", "off"):
        raise typer.BadParameter(f"{text!r} is not true or false", param_hint=flag_name)
    return text.lower() in ("true", "t", "1", "yes", "on")


def _items(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",") if item.strip())
