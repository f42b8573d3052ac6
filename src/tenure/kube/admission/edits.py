"""Whether an edit would be refused although the new version is valid, as when an immutable field changes."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, cast

from tenure.kube.admission.rules import Review, rules_of
from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.base import IMMUTABLE, Problem, from_json
from tenure.kube.model.resource import Kind
from tenure.kube.model.versions import convert
from tenure.kube.schema.check import Node, without_nulls
from tenure.kube.schema.structural import schema_of


async def edit_problems(
    old: Mapping[str, Any], new: Mapping[str, Any], kind: Kind, client: Client | None = None
) -> list[Problem]:
    """What `IMMUTABLE` and the kind's `@validates` functions refuse. Both may be in any of its versions.

    Without a client, the functions that read other objects are left out. Other CEL rules are not run.
    """
    schema = schema_of(kind)
    try:
        old, new = (_defaulted(schema, convert(body, kind, kind.api_version)) for body in (old, new))
        before, after = (rules_of(kind).defaulted(from_json(body, kind.model)) for body in (old, new))
    except (TenureError, ValueError):
        return []  # The check of the object itself reports this, and an edit may repair an old object.
    problems = [
        problem
        for name, node in schema["properties"].items()
        if name not in ("metadata", "status")
        for problem in _changed(node, old.get(name), new.get(name), name)
    ]
    if problems or getattr(before, "spec", None) == getattr(after, "spec", None):
        return problems
    for validator in rules_of(kind).validators:
        if client or not validator.reads:
            try:
                problems += (
                    await validator.check(Review(before, after, cast(Client, client), validator.reads)) or ()
                )
            except TenureError as refusal:
                problems.append(Problem("", str(refusal)))
    return problems


def _changed(node: Node, old: Any, new: Any, path: str) -> Iterator[Problem]:
    """As in the API server, a rule applies only where both versions have a value."""
    if old is None or new is None or old == new:
        return
    for rule in node.get("x-kubernetes-validations", ()):
        if rule["rule"] == IMMUTABLE.rule and _comparable(node, old) != _comparable(node, new):
            yield Problem(path, rule["message"])
            return
    if isinstance(old, dict) and isinstance(new, dict):
        for key in new:
            yield from _changed(_member(node, key), old.get(key), new[key], f"{path}.{key}")
    elif keys := node.get("x-kubernetes-list-map-keys"):
        earlier = {tuple(item.get(key) for key in keys): item for item in old}
        for index, item in enumerate(new):
            same = earlier.get(tuple(item.get(key) for key in keys))
            yield from _changed(node["items"], same, item, f"{path}[{index}]")


def _comparable(node: Node, value: Any) -> Any:
    """Sets and map lists are equal in any order."""
    if isinstance(value, dict):
        return {key: _comparable(_member(node, key), item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    items = [_comparable(node.get("items", {}), item) for item in value]
    is_ordered = node.get("x-kubernetes-list-type") not in ("set", "map")
    return items if is_ordered else sorted(json.dumps(item, sort_keys=True) for item in items)


def _defaulted(node: Node, value: Any) -> Any:
    """The value as the API server stores it."""
    if isinstance(value, list):
        return [_defaulted(node.get("items", {}), item) for item in value]
    if not isinstance(value, dict):
        return value
    defaults = {
        key: inner["default"] for key, inner in node.get("properties", {}).items() if "default" in inner
    }
    filled = defaults | without_nulls(node, value)
    return {key: _defaulted(_member(node, key), item) for key, item in filled.items()}


def _member(node: Node, key: str) -> Node:
    return node.get("properties", {}).get(key) or node.get("additionalProperties") or {}
