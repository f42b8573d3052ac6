"""Whether an object is in the state that a step waits for, and if not, what it has instead."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tenure.explorer.judging import invariants
from tenure.explorer.judging.invariants import INCOMPLETE, Finding
from tenure.explorer.judging.readiness import SettledLike, condition_shortfall
from tenure.explorer.scenario import Object, State, Wait, is_ready

Field = tuple[str | int, ...]

_MOST_FIELDS, _LONGEST_VALUE = 3, 80


def unmet(waits: Sequence[Wait], state: State, clean: State | None = None) -> Iterator[Finding]:
    """`clean` is the same moment in the clean run. It shows which values would have done."""
    for wait in waits:
        key = wait.kind, wait.name
        obj, name, cause = state.objects.get(key), " ".join(key), f"{wait.kind} is never ready"
        if wait.until is None:
            if obj:
                yield invariants.stuck(name, obj)
        elif not obj:
            yield Finding("stuck", f"{name} does not exist", cause)
        elif not _holds(wait, obj):
            why = _shortfall(wait, obj, clean.objects.get(key) if clean else None)
            if isinstance(wait.until, SettledLike) and not wait.until.signs:
                yield Finding(INCOMPLETE, f"{name}: {why}", f"{name}: {why}")
            else:
                yield Finding("stuck", f"{name} is not ready: {why}{invariants.says(obj)}", cause)


def _holds(wait: Wait, obj: Object) -> bool:
    try:
        return bool(wait.until and wait.until(obj))
    except LookupError:
        return False


def _shortfall(wait: Wait, obj: Object, model: Object | None) -> str:
    if wait.until is is_ready:
        return condition_shortfall(obj, "Ready")
    if isinstance(wait.until, SettledLike):
        return "; ".join(wait.until.shortfalls(obj))
    fields = _fields_read(wait, obj)
    if model:
        # The test stops at a missing key. In the clean run it goes on to the field that it is after.
        fields = [f for f in _fields_read(wait, model) if _shown(obj, f) != _shown(model, f)] or fields
    told = [
        f"{'.'.join(map(str, field))} is {_shown(obj, field)}"
        + (f", and was {_shown(model, field)} in the clean run" if model else "")
        for field in fields[:_MOST_FIELDS]
    ]
    return "; ".join(told) or "the test of its Wait step is false"


def _fields_read(wait: Wait, obj: Object) -> list[Field]:
    """The innermost fields that the step's own test looks at."""
    read: dict[Field, None] = {}
    _holds(wait, _watched(obj, (), read))
    outer = {field[:length] for field in read for length in range(len(field))}
    return [field for field in read if field not in outer]


def _watched(value: Any, field: Field, read: dict[Field, None]) -> Any:
    if isinstance(value, list):
        return [_watched(item, (*field, i), read) for i, item in enumerate(value)]
    return _Watched(value, field, read) if isinstance(value, Mapping) else value


class _Watched(dict[str, Any]):
    def __init__(self, value: Mapping[str, Any], field: Field, read: dict[Field, None]) -> None:
        super().__init__({key: _watched(item, (*field, key), read) for key, item in value.items()})
        self._field, self._read = field, read

    def __getitem__(self, key: str) -> Any:
        self._read[*self._field, key] = None
        return super().__getitem__(key)

    def __contains__(self, key: object) -> bool:
        self._read[*self._field, str(key)] = None
        return super().__contains__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self._read[*self._field, key] = None
        return super().get(key, default)


def _shown(obj: Any, field: Field) -> str:
    try:
        for part in field:
            obj = obj[part]
    except (LookupError, TypeError):
        return "missing"
    text = json.dumps(obj, ensure_ascii=False)
    return text if len(text) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."
