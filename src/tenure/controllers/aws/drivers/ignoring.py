"""Fields that are left as they are in AWS. The spec gets AWS's value, so that no request overwrites it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from tenure import Model, replace

P = TypeVar("P", bound=Model)

Path = tuple[str, ...]
"""Names of attributes, which may end in the key of a map or a tag."""


def path_in(spec: type[Model], text: str) -> Path | None:
    """What `spec.a.b`, `a.b` or `tags[key]` names. None if the spec has no such field."""
    path: list[str] = []
    shape: msgspec.inspect.Type = msgspec.inspect.type_info(spec)
    rest = text.removeprefix("spec.")
    while rest:
        shape = _without_null(shape)
        if not isinstance(shape, msgspec.inspect.StructType):
            has_keys = isinstance(shape, msgspec.inspect.DictType) or path[-1].startswith("tag")
            return (*path, rest.removesuffix("]")) if has_keys else None
        name, rest = (*re.split(r"[.\[]", rest, maxsplit=1), "")[:2]
        field = next((each for each in shape.fields if each.encode_name.lower() == name.lower()), None)
        if field is None:
            return None
        path.append(field.name)
        shape = field.type
    return tuple(path) or None


def with_actual_values(spec: P, actual: P, paths: Iterable[Path]) -> P:
    for path in paths:
        spec = _with_actual(spec, actual, path)
    return spec


def _with_actual(want: Any, have: Any, path: Path) -> Any:
    if not path:
        return have
    name, rest = path[0], path[1:]
    if isinstance(want, Model):
        return replace(want, **{name: _with_actual(getattr(want, name), getattr(have, name, None), rest)})
    if isinstance(want, Mapping):
        others = {key: value for key, value in want.items() if key != name}
        return others | ({name: have[name]} if have and name in have else {})
    return want


def _without_null(shape: msgspec.inspect.Type) -> msgspec.inspect.Type:
    if isinstance(shape, msgspec.inspect.Metadata):
        return _without_null(shape.type)
    if isinstance(shape, msgspec.inspect.UnionType):
        return _without_null(next(t for t in shape.types if not isinstance(t, msgspec.inspect.NoneType)))
    return shape
