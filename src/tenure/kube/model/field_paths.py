"""The fields of a JSON object by path, and a compact record of which ones it has."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Iterator
from typing import Any, TypeAlias

import msgspec

Path: TypeAlias = tuple[str, ...]
"""Keys, and `[name]` for an item of a list whose items all have different names."""

_WIDTH = 6
_MOST_FIELDS = 2000


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, list) and value and len(_names(value)) == len(value):
        value = {f"[{item['name']}]": item for item in value}
    if isinstance(value, dict) and (value or not path):
        for key, inner in value.items():
            yield from leaves(inner, (*path, key))
    else:
        yield path, value


def marks(path: Path, value: Any) -> list[str]:
    """One for the path. Only the server can tell a list's items apart, so another covers a list's value."""
    return [_mark(path), _mark([path, value])] if isinstance(value, list) else [_mark(path)]


def fingerprint(value: Any) -> str:
    """The marks of all fields in one string. For a very large object, a dash and one mark of them all."""
    every = sorted({mark for leaf in leaves(value) for mark in marks(*leaf)})
    return "".join(every) if len(every) <= _MOST_FIELDS else "-" + _mark(every)


def marks_in(text: str) -> set[str] | None:
    """None if the fingerprint does not tell."""
    if not text or text.startswith("-"):
        return None
    return {text[start : start + _WIDTH] for start in range(0, len(text), _WIDTH)}


def spell(path: Path) -> str:
    return "".join(part if part.startswith("[") else f".{part}" for part in path).removeprefix(".")


def _names(items: list[Any]) -> set[str]:
    return {item["name"] for item in items if isinstance(item, dict) and isinstance(item.get("name"), str)}


def _mark(value: object) -> str:
    digest = hashlib.sha256(msgspec.json.encode(value, order="sorted")).digest()
    return base64.b64encode(digest)[:_WIDTH].decode()
