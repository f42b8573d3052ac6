"""The record of what Tenure does at providers: a log line and an event for every write, with no secret."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import msgspec

from tenure.kube.model.conditions import truncate
from tenure.lifecycle.declare.driver import Difference, Fix
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.logs import log

T = TypeVar("T")

HIDDEN = "(hidden)"

_SECRET_NAME = re.compile(
    r"passw|passphrase|secret(?!s?(name|ref|keyref)\b)|token|credential|(private|api|access).?key", re.I
)
_LONGEST_VALUE, _LONGEST_LIST = 1000, 4000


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
    def text(value: object) -> str | None:
        if value is None:
            return None
        if difference.sensitive or _SECRET_NAME.search(difference.field):
            return HIDDEN
        plain = _without_secrets(msgspec.to_builtins(value, enc_hook=str, str_keys=True))
        return truncate(redact(msgspec.json.encode(plain).decode()), _LONGEST_VALUE)

    return FieldChange(redact(difference.field), text(difference.before), text(difference.after))


def _without_secrets(value: object) -> object:
    if isinstance(value, dict):
        return {
            k: HIDDEN if _SECRET_NAME.search(k) else _without_secrets(inner) for k, inner in value.items()
        }
    return [_without_secrets(item) for item in value] if isinstance(value, list | tuple) else value
