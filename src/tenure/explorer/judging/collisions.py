"""The invariant `collision`: two things share a value that was different for each in the clean run."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from tenure.explorer.judging.invariants import Finding
from tenure.explorer.scenario import State

# These differ by chance, and name nothing that could be handed out.
_INCIDENTAL = re.compile(
    r"(conditions|message|reason|phase|state|status|generation|version|revision|hash|time|timestamp|duration"
    r"|count|attempts|retries|reconciles|replicas|total|used|free)$",
    re.IGNORECASE,
)
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")

Holders = dict[object, list[str]]
"""The names of those that have each value."""


def collisions(state: State, clean: State) -> Iterator[Finding]:
    before = _fields(clean)
    for (kind, path), holders in _fields(state).items():
        there = before.get((kind, path), {})
        if len(there) < 2 or any(len(names) > 1 for names in there.values()):
            continue
        for value, names in holders.items():
            if len(names) > 1:
                who = f"{kind} {' and '.join(sorted(names))}".strip()
                detail = f"{who} have the same {path}, {value}; in the clean run each had its own"
                yield Finding("collision", detail, f"{kind} {path}")
                break


def _fields(state: State) -> dict[tuple[str, str], Holders]:
    """By kind and path. Only spec and status count, so the data of a Secret is never shown."""
    things = [
        (kind, name, part, obj.get(part))
        for (kind, name), obj in state.objects.items()
        for part in ("spec", "status")
    ]
    things += [("", id, "", fields) for id, fields in state.resources.items() if isinstance(fields, Mapping)]
    found: dict[tuple[str, str], Holders] = {}
    for kind, name, start, tree in things:
        for path, value in dict.fromkeys(_leaves(start, tree)):
            found.setdefault((kind, path), {}).setdefault(value, []).append(name)
    return found


def _leaves(path: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            if not _INCIDENTAL.search(str(key)):
                yield from _leaves(f"{path}.{key}".lstrip("."), item)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(f"{path}[]", item)
    elif type(value) is int or (isinstance(value, str) and value and not _TIME.match(value)):
        yield path, value
