"""What a plan says."""

from __future__ import annotations

import re
import typing
from collections.abc import Callable
from typing import Literal

import msgspec

from tenure.kube.model.conditions import truncate
from tenure.lifecycle.declare.driver import Difference

Action = Literal["create", "update", "adopt", "replace", "retain", "delete"]
ACTIONS: tuple[Action, ...] = typing.get_args(Action)

HIDDEN = "(hidden)"

_SECRET_NAME = re.compile(
    r"passw|secret(?!s?(name|ref|keyref)\b)|token|credential|(private|api|access).?key", re.I
)
_LONGEST_VALUE = 1000


class FieldChange(msgspec.Struct, frozen=True):
    """The values are JSON text, or `HIDDEN`. None is an absent value."""

    field: str
    before: str | None
    after: str | None


class PlannedChange(msgspec.Struct, frozen=True, kw_only=True):
    """With neither a slot nor a child, the change is to the object itself, or to what `detail` names."""

    object: str
    action: Action
    slot: str | None = None
    child: str | None = None
    id: str | None = None
    driver: str | None = None
    warrant: str | None = None
    detail: str | None = None
    fields: tuple[FieldChange, ...] = ()


class Remark(msgspec.Struct, frozen=True):
    """Something that is not known about an object, or a warning that its reconcile would give."""

    object: str
    reason: str
    message: str
    error: bool = False


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    changes: list[PlannedChange]
    unknown: list[Remark]
    warnings: list[Remark]
    removed: list[str]
    """The objects that would finish deleting because of `--delete`."""
    in_doubt: list[str]
    """The objects that `--delete` reaches or may reach, and whose deletion is not known to its end."""
    unchanged: int
    """How many objects were planned to the end, and need nothing."""

    @property
    def is_safe(self) -> bool:
        destroys = any(change.action in ("delete", "replace") for change in self.changes)
        return not (destroys or self.in_doubt or any(remark.error for remark in self.unknown))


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
