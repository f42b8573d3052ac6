"""The record of what Tenure does at providers: a log line and an event for every write, with no secret."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

import msgspec

from tenure.kube.model.conditions import truncate
from tenure.kube.model.redaction import REDACTED
from tenure.lifecycle.declare.driver import Difference, Fix
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.logs import log

T = TypeVar("T")

HIDDEN = "(hidden)"
DEEDS = frozenset({"Created", "Updated", "Deleted", "Adopted", "Marked", "StepDone"})
"""The reasons of the events that say what was done, and not what an object waits for."""

_SECRET_NAME = re.compile(
    r"passw|passphrase|secret(?!s?(name|ref|keyref)\b)|token|credential|(private|api|access).?key", re.I
)
_LONGEST_VALUE, _LONGEST_LIST = 1000, 4000
_PIECE = 3500


class FieldChange(msgspec.Struct, frozen=True):
    """The values are JSON text, or `HIDDEN`. None is an absent value."""

    field: str
    before: str | None
    after: str | None

    def __str__(self) -> str:
        return f"{self.field}: {self.before or '(none)'} -> {self.after or '(none)'}"


def record(scope: Scope, deed: str, **about: str | None) -> None:
    """After a write that the provider has accepted. `deed` names the event and the log line."""
    fields = {name: value for name, value in about.items() if value}
    log.info(deed.lower(), object=str(scope.obj.ref), **fields)
    note = ", ".join(f"{name} {value}" for name, value in fields.items())
    scope.event(deed, note, warning=False, each=True)


async def updating(
    scope: Scope,
    send: Callable[[], Awaitable[T]],
    differences: Sequence[Difference],
    about: Mapping[str, str],
) -> T:
    """Sends an update and records it. A result that is false says that nothing was changed."""
    try:
        result = await send()
    except BaseException:
        # The request may have had an effect all the same. The reconcile's failure gets the event.
        log.warning(
            "an update failed", object=str(scope.obj.ref), **about, changes=listed(scope, differences)
        )
        raise
    if result:
        named = scope.reads.redact(result) if isinstance(result, str) else None
        record(scope, "Updated", **about, changes=listed(scope, differences) or named)
    return result


def of_fix(scope: Scope, fix: Fix, about: Mapping[str, str]) -> Fix:
    """The same fix, recorded when it is sent."""

    async def send() -> bool:
        await fix.send()
        return True

    return dataclasses.replace(fix, send=lambda: updating(scope, send, fix.differences, about))


def listed(scope: Scope, differences: Iterable[Difference]) -> str:
    return truncate("; ".join(str(shown(each, scope.reads.redact)) for each in differences), _LONGEST_LIST)


def shown(difference: Difference, redact: Callable[[str], str]) -> FieldChange:
    """If either value holds a Secret's contents, both are hidden: the other is what the Secret was before."""
    values = difference.before, difference.after
    plain = [_without_secrets(msgspec.to_builtins(v, enc_hook=str, str_keys=True)) for v in values]
    holds_one = any(redact(each).count(REDACTED) > each.count(REDACTED) for each in _texts(plain))
    is_secret = holds_one or difference.sensitive or _SECRET_NAME.search(difference.field)

    def text(value: object) -> str | None:
        if value is None:
            return None
        return HIDDEN if is_secret else truncate(redact(msgspec.json.encode(value).decode()), _LONGEST_VALUE)

    return FieldChange(redact(difference.field), *map(text, plain))


def _texts(value: object) -> Iterator[str]:
    """The strings in a value, in overlapping pieces, since redacting cuts a long text."""
    if isinstance(value, str):
        yield from (value[at : at + 2 * _PIECE] for at in range(0, len(value), _PIECE))
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _without_secrets(value: object) -> object:
    if isinstance(value, dict):
        # As in a list of environment variables, parameters or tags.
        if any(k.lower().endswith(("name", "key")) and _SECRET_NAME.search(str(v)) for k, v in value.items()):
            value = {k: HIDDEN if k.lower().endswith("value") else inner for k, inner in value.items()}
        return {
            k: HIDDEN if _SECRET_NAME.search(k) else _without_secrets(inner) for k, inner in value.items()
        }
    return [_without_secrets(item) for item in value] if isinstance(value, list | tuple) else value
