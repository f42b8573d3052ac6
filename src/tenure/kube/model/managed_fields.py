"""Editing `metadata.managedFields`, so that a server-side apply removes the fields that it stops setting.

An apply removes a field only if its manager set it by an earlier apply, and no other manager has it too.
Fields that came with a create, or from an earlier operator, must therefore be handed to it first.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

Fields: TypeAlias = dict[str, "Fields"]
"""A `fieldsV1` tree. An empty one is a field, and `.` is a list item or a map itself."""


def handed_to(
    manager: str, entries: Sequence[Mapping[str, Any]], api_version: str, also: Fields | None = None
) -> list[Mapping[str, Any]]:
    """The entries, with all of the manager's fields and `also` in one apply that no update shares."""

    def is_comparable(entry: Mapping[str, Any]) -> bool:
        return entry.get("apiVersion") == api_version and not entry.get("subresource")

    own = [entry for entry in entries if entry.get("manager") == manager and is_comparable(entry)]
    fields = also or {}
    for entry in own:
        fields = union(fields, entry.get("fieldsV1", {}))
    if not fields:
        return list(entries)
    applied = {"manager": manager, "operation": "Apply", "apiVersion": api_version, "fieldsType": "FieldsV1"}
    result: list[Mapping[str, Any]] = [] if own else [{**applied, "fieldsV1": fields}]
    for entry in entries:
        if own and entry is own[0]:
            result.append({**entry, **applied, "fieldsV1": fields})
        elif entry in own:
            continue
        elif entry.get("operation") != "Update" or not is_comparable(entry):
            result.append(entry)
        elif left := without(entry.get("fieldsV1", {}), fields):
            result.append({**entry, "fieldsV1": left})
    return result


def union(one: Fields, other: Fields) -> Fields:
    shared = (one.keys() & other.keys()) - {"."}
    both = {key: union(_spelt_out(one[key]), _spelt_out(other[key])) for key in shared}
    return {**one, **other, **{key: _shortened(inner) for key, inner in both.items()}}


def without(fields: Fields, taken: Fields) -> Fields:
    left = {}
    for key, inner in fields.items():
        if key not in taken:
            left[key] = inner
        elif key != "." and (rest := without(_spelt_out(inner), _spelt_out(taken[key]))):
            left[key] = _shortened(rest)
    return left


def _spelt_out(fields: Fields) -> Fields:
    return fields or {".": {}}


def _shortened(fields: Fields) -> Fields:
    return {} if fields == {".": {}} else fields
