"""Standard conditions, and a status that kstatus tools (Flux, Argo CD, `kubectl wait`) read correctly."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated, Literal

from tenure.kube.model.base import Model, Schema, replace

_MAX_MESSAGE = 32768
_MAX_REASON = 1024
_NOT_IN_REASON = re.compile(r"^[^A-Za-z]+|[^A-Za-z0-9_]")


class Condition(Model):
    """One aspect of the state of an object."""

    type: Annotated[str, Schema(max_length=316)]
    """The aspect, such as Ready."""
    status: Literal["True", "False", "Unknown"]
    """Whether it holds."""
    reason: Annotated[str, Schema(min_length=1, max_length=_MAX_REASON)]
    """Why, as one word for programs."""
    message: Annotated[str, Schema(max_length=_MAX_MESSAGE)]
    """Why, as a sentence for people."""
    last_transition_time: datetime | None = None
    """When the status last changed."""
    observed_generation: Annotated[int, Schema(minimum=0)] | None = None
    """The generation of the object that this condition describes."""


Conditions = Annotated[tuple[Condition, ...], Schema(list_type="map", list_map_keys=("type",), max_items=32)]
"""The type of a status's `conditions` field."""


class Status(Model):
    """What the controller last observed."""

    observed_generation: int = -1
    """The generation that the controller last acted on; -1 before the first reconcile."""
    conditions: Conditions = ()
    """The state of the object. Ready says what it is waiting for, during deletion too."""

    @property
    def is_ready(self) -> bool:
        """Whether the Ready condition is True."""
        ready = find_condition(self.conditions, "Ready")
        return ready is not None and ready.status == "True"


def find_condition(conditions: Iterable[Condition], type: str) -> Condition | None:
    """The condition of that type, or None."""
    return next((condition for condition in conditions if condition.type == type), None)


def merge_conditions(
    stored: Iterable[Condition], changes: Iterable[Condition], generation: int
) -> tuple[Condition, ...]:
    """The stored conditions with the changes applied, in a form that the API server accepts.

    Other writers' entries stay, and a transition time moves only when the status does.
    """
    merged = {condition.type: condition for condition in stored}
    for change in changes:
        old = merged.get(change.type)
        if change == old and old.last_transition_time:
            continue
        since = old.last_transition_time if old and old.status == change.status else None
        merged[change.type] = replace(
            change,
            reason=_NOT_IN_REASON.sub("", change.reason)[:_MAX_REASON] or "Unknown",
            message=truncate(change.message, _MAX_MESSAGE),
            last_transition_time=since or datetime.now(UTC).replace(microsecond=0),
            observed_generation=generation or None,
        )
    return tuple(merged.values())


def truncate(text: str, limit: int) -> str:
    """The text in at most `limit` bytes of valid UTF-8."""
    encoded = text.encode(errors="replace")
    if len(encoded) <= limit:
        return encoded.decode()
    return encoded[: limit - 3].decode(errors="ignore") + "..."
