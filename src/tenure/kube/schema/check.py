"""Checking a JSON value against a structural schema, as the API server would. CEL rules are not run."""

from __future__ import annotations

import base64
import difflib
import ipaddress
import json
import re
from collections.abc import Callable, Iterator
from datetime import date, datetime
from typing import Any
from uuid import UUID

from tenure.kube.model.base import Problem

Node = dict[str, Any]

UNKNOWN_FIELD = "is not a known field"
KEEP_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
INT_OR_STRING = "x-kubernetes-int-or-string"

_NOUNS = {
    "string": "a string",
    "integer": "an integer",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
_JSON_TYPES = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[-+]\d\d:\d\d)", re.ASCII)
_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)

# Each format: what to call it, and a test that is false or raises ValueError.
_FORMATS: dict[str, tuple[str, Callable[[str], object]]] = {
    "byte": ("base64", lambda text: base64.b64decode(text.replace("\n", ""), validate=True) is not None),
    "date-time": (
        "a time such as 2026-01-31T12:00:00Z",
        lambda text: _TIMESTAMP.fullmatch(text.upper()) and datetime.fromisoformat(text.upper()),
    ),
    "date": ("a date such as 2026-01-31", lambda text: _DATE.fullmatch(text) and date.fromisoformat(text)),
    "uuid": ("a UUID", UUID),
    "ipv4": ("an IPv4 address", ipaddress.IPv4Address),
    "ipv6": ("an IPv6 address", lambda text: "%" not in text and ipaddress.IPv6Address(text)),
    "cidr": ("a network such as 10.0.0.0/24", lambda text: "/" in text and ipaddress.ip_interface(text)),
}


def check(node: Node, value: Any, path: str) -> list[Problem]:
    """Every fault in the value. No message quotes it, because it may be a Secret's."""
    return list(_faults(node, value, path))


def without_nulls(node: Node, value: Any) -> Any:
    """The value without the null fields that the API server drops."""
    if isinstance(value, list) and "items" in node:
        return [without_nulls(node["items"], item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for key, item in value.items():
        inner = _member(node, key)
        if inner is None:
            kept[key] = item
        elif item is not None or inner.get("nullable"):
            kept[key] = without_nulls(inner, item)
    return kept


def _member(node: Node, key: str) -> Node | None:
    member: Node | None = node.get("properties", {}).get(key, node.get("additionalProperties"))
    return member


def _faults(node: Node, value: Any, path: str) -> Iterator[Problem]:
    if value is None and node.get("nullable"):
        return
    if message := _wrong_type(node, value):
        yield Problem(path, message)
        return
    if "enum" in node and value not in node["enum"]:
        choices = ", ".join(json.dumps(choice, ensure_ascii=False) for choice in node["enum"])
        yield Problem(path, f"must be one of {choices}")
    if isinstance(value, dict):
        yield from _object_faults(node, value, path)
    elif isinstance(value, list):
        yield from _list_faults(node, value, path)
    elif isinstance(value, str):
        yield from (Problem(path, message) for message in _string_faults(node, value))
    elif isinstance(value, int | float):
        yield from (Problem(path, message) for message in _number_faults(node, value))


def _wrong_type(node: Node, value: Any) -> str | None:
    wanted = ["integer", "string"] if node.get(INT_OR_STRING) else [node["type"]] if "type" in node else []
    found = _JSON_TYPES.get(type(value), "null")
    if not wanted or found in wanted or (found == "integer" and "number" in wanted):
        return None
    message = f"must be {' or '.join(_NOUNS[name] for name in wanted)}, not {_NOUNS[found]}"
    if "string" in wanted and found in ("integer", "number", "boolean"):
        return message + "; put it in quotes"
    return message


def _object_faults(node: Node, value: dict[str, Any], path: str) -> Iterator[Problem]:
    prefix, properties = f"{path}." if path else "", node.get("properties", {})
    for name in node.get("required", ()):
        if name not in value:
            yield Problem(prefix + name, "is required")
    size = len(value.keys() | {name for name, inner in properties.items() if "default" in inner})
    yield from (Problem(path, message) for message in _size_faults(node, size, "Properties", "field"))
    for key, item in value.items():
        if (inner := _member(node, key)) is not None:
            yield from _faults(inner, item, prefix + key)
        elif "type" in node and not node.get(KEEP_UNKNOWN):
            spelled = {name.lower(): name for name in properties}
            close = difflib.get_close_matches(key.lower(), spelled, n=1, cutoff=0.75)
            hint = f"; did you mean {spelled[close[0]]}?" if close else ""
            yield Problem(prefix + key, UNKNOWN_FIELD + hint)


def _list_faults(node: Node, value: list[Any], path: str) -> Iterator[Problem]:
    yield from (Problem(path, message) for message in _size_faults(node, len(value), "Items", "item"))
    if "items" not in node:
        return
    keys = node.get("x-kubernetes-list-map-keys")
    first: dict[str, int] = {}
    for index, item in enumerate(value):
        yield from _faults(node["items"], item, f"{path}[{index}]")
        if keys and isinstance(item, dict):
            identity = [item.get(key, (_member(node["items"], key) or {}).get("default")) for key in keys]
        elif node.get("x-kubernetes-list-type") == "set":
            identity = item
        else:
            continue
        if (earlier := first.setdefault(json.dumps(identity, sort_keys=True), index)) != index:
            what = f"has the same {' and '.join(keys)} as" if keys else "repeats"
            yield Problem(f"{path}[{index}]", f"{what} {path}[{earlier}]")


def _string_faults(node: Node, value: str) -> Iterator[str]:
    yield from _size_faults(node, len(value), "Length", "character")
    if "pattern" in node and not _matches(node["pattern"], value):
        yield f"must match {node['pattern']}"
    if node.get("format") in _FORMATS:
        noun, test = _FORMATS[node["format"]]
        try:
            fits = test(value)
        except ValueError:
            fits = False
        if not fits:
            yield f"must be {noun}"


def _matches(pattern: str, value: str) -> bool:
    # In Go, `$` does not match before a final line break, and `\d` and `\w` are ASCII.
    pattern = re.sub(r"(\\.|\[(?:\\.|[^\]\\])*\])|\$", lambda match: match[1] or r"\Z", pattern)
    try:
        return re.search(pattern, value, re.ASCII) is not None
    except re.error:
        # Syntax that only Go has, such as \pL, is left to the API server.
        return True


def _number_faults(node: Node, value: float) -> Iterator[str]:
    low, high = node.get("minimum"), node.get("maximum")
    if low is not None and (value < low or (value == low and node.get("exclusiveMinimum"))):
        yield f"must be {'more than' if node.get('exclusiveMinimum') else 'at least'} {low}"
    if high is not None and (value > high or (value == high and node.get("exclusiveMaximum"))):
        yield f"must be {'less than' if node.get('exclusiveMaximum') else 'at most'} {high}"
    if node.get("type") == "integer" and not -(2**63) <= value < 2**63:
        yield "must fit in 64 bits"


def _size_faults(node: Node, size: int, keyword: str, unit: str) -> Iterator[str]:
    low, high = node.get(f"min{keyword}", 0), node.get(f"max{keyword}", size)
    if size < low:
        yield "must not be empty" if low == 1 else f"must have at least {low} {unit}s, not {size}"
    if size > high:
        yield f"must have at most {high} {unit}{'' if high == 1 else 's'}, not {size}"
