"""Lossless conversion: an annotation keeps the fields that the other version cannot express."""

from __future__ import annotations

import contextlib
import copy
import json
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

REMAINDER = "tenure.dev/conversion"
_PARTS = ("spec", "status")

Object: TypeAlias = dict[str, Any]
_Slot: TypeAlias = list[Any]
"""A value in a list of one, or an empty list for an absent field."""
_Edit: TypeAlias = tuple[list[str | int], _Slot, _Slot]
"""A path, what converting back puts there, and what belongs there."""


def losslessly(obj: Object, there: Callable[[Object], Object], back: Callable[[Object], Object]) -> Object:
    """Converts a copy with `there`, so that `losslessly(result, back, there)` gives the object again.

    The remainder is restored only to fields that have not been edited in between.
    """
    source = copy.deepcopy(obj)
    note = _take_note(source)
    result = there(copy.deepcopy(source))
    # Anyone can edit the annotation, and a conversion that fails makes the object unreadable.
    with contextlib.suppress(ValueError, TypeError, LookupError, AttributeError, RecursionError):
        restored = copy.deepcopy(result)
        for edit in json.loads(note):
            _restore(restored, *edit)
        back(copy.deepcopy(restored))
        result = restored
    returned = back(copy.deepcopy(result))
    if edits := [e for p in _PARTS for e in _differences([p], _slot(returned, p), _slot(source, p))]:
        metadata = result.setdefault("metadata", {})
        note = json.dumps(edits, separators=(",", ":"), sort_keys=True)
        metadata["annotations"] = {**(metadata.get("annotations") or {}), REMAINDER: note}
    return result


def _take_note(obj: Object) -> str:
    annotations = (obj.get("metadata") or {}).get("annotations") or {}
    if REMAINDER not in annotations:
        return ""
    note: str = annotations.pop(REMAINDER)
    if not annotations:
        del obj["metadata"]["annotations"]
    return note


def _differences(path: list[str | int], got: _Slot, wanted: _Slot) -> Iterator[_Edit]:
    match got, wanted:
        case [dict(have)], [dict(want)] if not _is_reference(want):
            for key in sorted(have.keys() | want.keys()):
                yield from _differences([*path, key], _slot(have, key), _slot(want, key))
        case [list(haves)], [list(wants)] if _names(haves) == _names(wants):
            for i, (one, other) in enumerate(zip(haves, wants, strict=True)):
                yield from _differences([*path, i], [one], [other])
        case _ if got != wanted:
            yield path, got, wanted


def _restore(obj: Any, path: list[str | int], got: _Slot, wanted: _Slot) -> None:
    if path[0] not in _PARTS:
        return
    for key in path[:-1]:
        if not (inner := _slot(obj, key)):
            return
        [obj] = inner
    if _slot(obj, path[-1]) != got:
        return
    if wanted:
        [obj[path[-1]]] = wanted
    else:
        del obj[path[-1]]


def _slot(container: Any, key: Any) -> _Slot:
    present = key in container if isinstance(container, dict) else key < len(container)
    return [container[key]] if present else []


def _is_reference(value: Object) -> bool:
    """Whether it must be restored whole: a UID must not come back beside another name."""
    return "name" in value and all(isinstance(item, str) for item in value.values())


def _names(items: list[Any]) -> list[Any]:
    return [item.get("name") if isinstance(item, dict) else None for item in items]
