"""The flags that targets declare. They follow their target, and take Go's spellings too (`--x=false`)."""

from __future__ import annotations

import os
from collections import deque
from typing import TYPE_CHECKING, Any

import typer
from typer.core import TyperCommand

from tenure.cli.options import variable_of

if TYPE_CHECKING:
    from tenure.kube.model.base import Field, Model
    from tenure.process.setup import Setup

_KEY = "tenure.target_flags"
_TRUTH = dict.fromkeys(("true", "t", "1", "yes", "on"), True) | dict.fromkeys(
    ("false", "f", "0", "no", "off"), False
)


class TakesTargetFlags(TyperCommand):
    """A command that leaves its targets' flags to `chosen_options`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        flags = ctx.meta[_KEY] = _Flags()
        options: list[Any] = [param for param in self.get_params(ctx) if param.param_type_name == "option"]
        known = {name for option in options for name in (*option.opts, *option.secondary_opts)}
        valued = {name for option in options if not option.is_flag for name in option.opts}
        rest = super().parse_args(ctx, flags.take(deque(args), known, valued))
        # Leaving such a flag out would not do, since its variable would then decide.
        ctx.params.update({option.name: False for option in options if flags.turned_off & set(option.opts)})
        return rest

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        for target, setup in ctx.meta[_KEY].setups if _KEY in ctx.meta else ():
            with formatter.section(f"Options of {target}"):
                formatter.write_dl(describe_flags(setup))


def chosen_options(ctx: typer.Context, targets: list[str]) -> dict[Setup[Any], Model]:
    """The options of each target that has some: from its flags, else its variables, else its defaults."""
    from tenure.targets import setups_of

    given = ctx.meta[_KEY].given
    return {setup: _options(setup, given) for target in targets for setup in setups_of(target)}


def given_flags(ctx: typer.Context) -> list[str]:
    """The targets' flags as they were given, to be passed on."""
    return [f"{name}={value}" for name, values in ctx.meta[_KEY].given.items() for value in values]


class _Flags:
    def __init__(self) -> None:
        self.setups: list[tuple[str, Setup[Any]]] = []
        self.given: dict[str, list[str]] = {}
        self.turned_off: set[str] = set()
        """The command's own switches that were given as `--x=false`."""
        self._switches: dict[str, bool] = {}
        self._aliases: dict[str, str] = {}

    def take(self, words: deque[str], known: set[str], valued: set[str]) -> list[str]:
        """Returns the words that are the command's own. Of its `known` flags, the `valued` take a value."""
        rest = []
        while words:
            word = words.popleft()
            name, equals, value = word.partition("=")
            if name in self._switches:
                if not equals and not self._switches[name] and not words:
                    raise typer.BadParameter("it needs a value", param_hint=name)
                value = value if equals else "true" if self._switches[name] else words.popleft()
                self.given.setdefault(name, []).append(value)
            elif (own := self._aliases.get(name)) in valued:
                words.appendleft(f"{own}{equals}{value}")
            elif own or (equals and name in known - valued):
                on = not equals or _convert(name, bool, [value])
                rest += [own or name] if on else []
                self.turned_off = self.turned_off - {own or name} | (set() if on else {own or name})
            elif word in valued and words:
                rest += [word, words.popleft()]
            elif word.startswith("--") and name not in known:
                # The command will refuse it. What follows may be its value rather than a target.
                return [*rest, word, *words]
            elif word.startswith("-"):
                rest.append(word)
            else:
                self._learn(word)
                rest.append(word)
        return rest

    def _learn(self, target: str) -> None:
        from tenure.kube.model.base import bare, fields_of
        from tenure.targets import setups_of

        for setup in setups_of(target):
            self.setups.append((target, setup))
            self._switches |= {_flag(field): bare(field.type) is bool for field in fields_of(setup.options)}
            self._aliases |= setup.aliases


def _flag(field: Field) -> str:
    return "--" + field.name.replace("_", "-")


def _options(setup: Setup[Any], given: dict[str, list[str]]) -> Model:
    from tenure.kube.model.base import bare, fields_of

    values = {}
    for field in fields_of(setup.options):
        name = _flag(field)
        if name in given:
            values[field.name] = _convert(name, bare(field.type), given[name])
        elif text := os.environ.get(variable_of(name)):
            values[field.name] = _convert(variable_of(name), bare(field.type), [text])
    try:
        options: Model = setup.options(**values)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None
    return options


def _convert(source: str, kind: Any, texts: list[str]) -> Any:
    if kind == tuple[str, ...]:
        return tuple(item.strip() for text in texts for item in text.split(",") if item.strip())
    try:
        return _TRUTH[texts[-1].lower()] if kind is bool else kind(texts[-1])
    except (KeyError, ValueError):
        wanted = {bool: "true or false", int: "a whole number", float: "a number"}[kind]
        raise typer.BadParameter(f"{texts[-1]!r} is not {wanted}", param_hint=source) from None


def describe_flags(setup: Setup[Any]) -> list[tuple[str, str]]:
    from tenure.kube.model.base import bare, fields_of
    from tenure.kube.schema.descriptions import field_descriptions

    texts, rows = field_descriptions(setup.options), []
    for field in fields_of(setup.options):
        name, kind = _flag(field), bare(field.type)
        value = {bool: "[=BOOL]", str: " TEXT", int: " N", float: " N"}.get(kind, " LIST")
        default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
        notes = f"env var: {variable_of(name)}" + (f"; default: {default}" if default else "")
        rows.append((name + value, f"{texts.get(field.name, '')}  [{notes}]".lstrip()))
    return rows + [(alias, f"The same as {own}.") for alias, own in setup.aliases.items()]
