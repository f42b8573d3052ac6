"""What a plan says."""

from __future__ import annotations

import typing
from typing import Literal

import msgspec

from tenure.lifecycle.external.audit import FieldChange

Action = Literal["create", "update", "adopt", "replace", "retain", "delete"]
ACTIONS: tuple[Action, ...] = typing.get_args(Action)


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
