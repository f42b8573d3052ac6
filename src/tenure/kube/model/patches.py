"""Comparing JSON values, and merge patches between them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fractions import Fraction
from typing import Any

from tenure.kube.model.base import Model, fields_of, to_json

_QUANTITY = re.compile(r"(\d{1,20}(?:\.\d{1,20})?|\.\d{1,20})([a-zA-Z]*)")
_UNITS = {unit: Fraction(1000) ** power for power, unit in enumerate(["m", "", *"kMGTPE"], -1)} | {
    f"{unit}i": Fraction(1024) ** power for power, unit in enumerate("KMGTPE", 1)
}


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


def set_fields(want: Model, have: Model | None) -> dict[str, Any]:
    """`want` as JSON. A value that equals the model's default is included only where `have` has another."""
    body: dict[str, Any] = to_json(want)
    for field in fields_of(type(want)) if type(have) is type(want) else ():
        actual, wanted = getattr(have, field.name), getattr(want, field.name)
        if wanted == actual or wanted is None or isinstance(wanted, tuple | list | Mapping):
            continue
        value = set_fields(wanted, actual) if isinstance(wanted, Model) else to_json(wanted)
        if value != {}:
            body[field.wire_name] = value
    return body


def covers(actual: Any, wanted: Any, *, quantities: bool = False) -> bool:
    """Whether a stored JSON value surely has all that was sent. Only the server can say that it does not."""
    if actual is None:
        return wanted in (None, "", [], {})
    if isinstance(wanted, dict) and isinstance(actual, dict):
        return all(
            covers(actual.get(key), value, quantities=quantities or key in ("requests", "limits"))
            for key, value in wanted.items()
        )
    if isinstance(wanted, list) and isinstance(actual, list):
        return len(actual) == len(wanted) and all(map(covers, actual, wanted))
    return bool(actual == wanted or (quantities and _amount(wanted) == _amount(actual)))


def _amount(quantity: object) -> object:
    """The server stores `0.5` as `500m`, and `1024Mi` as `1Gi`."""
    match = _QUANTITY.fullmatch(str(quantity))
    return Fraction(match[1]) * _UNITS[match[2]] if match and match[2] in _UNITS else quantity


def merged(target: Any, patch: Any) -> Any:
    """What the API server makes of a JSON value under a merge patch."""
    if not isinstance(patch, Mapping):
        return patch
    old = target if isinstance(target, Mapping) else {}
    kept = {key: value for key, value in old.items() if key not in patch}
    return kept | {key: merged(old.get(key), value) for key, value in patch.items() if value is not None}
