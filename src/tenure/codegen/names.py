"""Python names for the names in a schema."""

from __future__ import annotations

import keyword
import re
from collections.abc import Container

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|IPv\d|[A-Z]+\d*(?![a-z])|[A-Z]?[a-z]+\d*|\d+")
# A field of such a name would hide it from the rest of the class body.
_IN_CLASS_BODIES = ("field", "str", "int", "float", "bool", "bytes", "tuple", "datetime")


def field_name(wire_name: str, taken: Container[str]) -> str:
    name = "_".join(_WORD.findall(wire_name)).lower() or "value"
    name = f"n{name}" if name[0].isdigit() else name
    while keyword.iskeyword(name) or name in _IN_CLASS_BODIES or name in taken:
        name += "_"
    return name


def camel(name: str) -> str:
    """The name that a model gives this field on the wire, unless it is told another."""
    first, *rest = name.rstrip("_").split("_")
    return first + "".join(word.title() for word in rest)


def class_name(text: str) -> str:
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", text))
    return name if name[:1].isalpha() and not keyword.iskeyword(name) else f"Part{name}"
