"""What one version of an object cannot hold, kept in an annotation for the way back.

Each note is a path, the value that converting back would put there, and the value that was there. A
note applies only where the first value is still found, so an edit made in between always wins.
"""

from __future__ import annotations

import copy
import functools
import json
from collections.abc import Callable, Iterator
from typing import Any

from tenure import Version

Object = dict[str, Any]
Change = Callable[[Object], None]

REMAINDER = "tenure.dev/conversion"

_PARTS = ("spec", "status")
_INDIVISIBLE = ("parameters", "indexes", "template", "claim", "renderedData")


def lossless(name: str, *, up: Change, down: Change) -> Version:
    """A version whose conversions undo each other, from two that change an object in place and may not."""
    return Version(name, up=functools.partial(_convert, up, down), down=functools.partial(_convert, down, up))


def _convert(forth: Change, back: Change, obj: Object) -> Object:
    result = copy.deepcopy(obj)
    notes = _take_notes(result)
    forth(result)
    for note in notes:
        _apply(note, result)
    returned = copy.deepcopy(result)
    back(returned)
    if lost := [note for part in _PARTS for note in _differences([part], returned, obj)]:
        metadata = result.setdefault("metadata", {})
        text = json.dumps(lost, separators=(",", ":"), sort_keys=True)
        metadata["annotations"] = {**(metadata.get("annotations") or {}), REMAINDER: text}
    return result


def _take_notes(obj: Object) -> list[Any]:
    annotations = (obj.get("metadata") or {}).get("annotations") or {}
    if REMAINDER not in annotations:
        return []
    text = annotations.pop(REMAINDER)
    if not annotations:
        del obj["metadata"]["annotations"]
    # Anyone can edit the annotation, and an object that failed to convert could no longer be read.
    try:
        notes = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return notes if isinstance(notes, list) else []


def _differences(path: list[Any], returned: Any, original: Any) -> Iterator[list[Any]]:
    """Compares what two containers have at the end of the path."""
    here, there = _slot(returned, path[-1]), _slot(original, path[-1])
    if here == there:
        return
    if here and there and path[-1] not in _INDIVISIBLE and (keys := _shared_keys(here[0], there[0])):
        for key in keys:
            yield from _differences([*path, key], here[0], there[0])
    else:
        yield [path, here, there]


def _shared_keys(one: Any, other: Any) -> list[Any]:
    if isinstance(one, dict) and isinstance(other, dict):
        return sorted({*one, *other})
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return list(range(len(one)))
    return []


def _slot(container: Any, key: Any) -> list[Any]:
    """The value as a list of one, or of none if it is absent."""
    return [container[key]] if isinstance(container, list) or key in container else []


def _apply(note: Any, obj: Object) -> None:
    try:
        path, expected, original = note
        holder = functools.reduce(lambda container, key: container[key], path[:-1], obj)
        if path[0] in _PARTS and _slot(holder, path[-1]) == expected:
            if original:
                holder[path[-1]] = original[0]
            else:
                del holder[path[-1]]
    except (LookupError, TypeError, ValueError):
        return  # The place has been edited away, or the note has been tampered with.
