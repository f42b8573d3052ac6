"""The smallest JSON merge patch for a change. It names no field that the models do not know."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tenure.kube.model.base import Model, fields_of, to_json


def difference(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    """The patch that turns one JSON object into another."""
    patch: dict[str, Any] = {key: None for key in old if key not in new}
    for key, value in new.items():
        before = old.get(key)
        if value != before:
            both_objects = isinstance(value, Mapping) and isinstance(before, Mapping)
            patch[key] = difference(before, value) if both_objects else value  # type: ignore[arg-type]
    return patch


def without_nones(value: Any) -> Any:
    """A JSON value without the fields that are null, at any depth."""
    if isinstance(value, Mapping):
        return {key: without_nones(item) for key, item in value.items() if item is not None}
    return [without_nones(item) for item in value] if isinstance(value, list) else value


def repairs(have: Model, want: Model, *, skip: tuple[str, ...] = ()) -> dict[str, Any]:
    """The patch that gives `have` every value set in `want`.

    A field left None or empty belongs to the server and to other writers. A map is owned whole.
    """
    patch: dict[str, Any] = {}
    for field in fields_of(type(want)):
        if field.name in skip:
            continue
        actual, wanted = getattr(have, field.name), getattr(want, field.name)
        if wanted is None or (not wanted and isinstance(field.default, tuple | Mapping)):
            continue
        if isinstance(wanted, Model) and isinstance(actual, Model):
            if inner := repairs(actual, wanted):
                patch[field.wire_name] = inner
        elif isinstance(wanted, Mapping):
            if inner := difference(to_json(actual or {}), to_json(wanted)):
                patch[field.wire_name] = inner
        elif not _covers(actual, wanted):
            patch[field.wire_name] = to_json(wanted)
    return patch


def _covers(actual: object, wanted: object) -> bool:
    if isinstance(wanted, Model) and isinstance(actual, Model):
        return not repairs(actual, wanted)
    if isinstance(wanted, tuple | list):
        items = actual if isinstance(actual, tuple | list) else ()
        return len(items) == len(wanted) and all(map(_covers, items, wanted))
    return actual == wanted


def merged(target: Any, patch: Any) -> Any:
    """What the API server makes of a JSON value under a merge patch."""
    if not isinstance(patch, Mapping):
        return patch
    old = target if isinstance(target, Mapping) else {}
    kept = {key: value for key, value in old.items() if key not in patch}
    return kept | {key: merged(old.get(key), value) for key, value in patch.items() if value is not None}
