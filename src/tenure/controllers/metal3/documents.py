"""Writing a document as YAML that means the same to every reader."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import yaml

# PyYAML quotes only what it would misread itself, and leaves `n` and `1e3` for Go's readers to retype.
_WORD = re.compile(r"[A-Za-z][A-Za-z0-9_-]*")
_NOT_TEXT = frozenset({"y", "n", "yes", "no", "on", "off", "true", "false", "null"})


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text(dumper: yaml.SafeDumper, text: str) -> yaml.ScalarNode:
    plain = _WORD.fullmatch(text) and text.lower() not in _NOT_TEXT
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if plain else '"')


_Dumper.add_representer(str, _text)


def as_yaml(document: Mapping[str, Any]) -> bytes:
    """Block style, with sorted keys."""
    return yaml.dump(dict(document), Dumper=_Dumper, encoding="utf-8", width=2**20)
