"""Immutable models, and the annotations that shape their schema."""

from __future__ import annotations

import dataclasses
import functools
import types
import typing
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NoReturn, TypeVar, dataclass_transform

import msgspec
from msgspec import field

M = TypeVar("M", bound="Model")


class _ModelMeta(msgspec.StructMeta):
    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any], **options: Any) -> Any:
        # msgspec does not pass kw_only on to subclasses.
        return super().__new__(mcs, name, bases, namespace, **{"kw_only": True, **options})


if typing.TYPE_CHECKING:

    @dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
    class _Struct:
        __struct_fields__: typing.ClassVar[tuple[str, ...]]

        def __init_subclass__(cls, **msgspec_options: object) -> None: ...

else:

    class _Struct(msgspec.Struct, metaclass=_ModelMeta, frozen=True, rename="camel", omit_defaults=True):
        pass


class Model(_Struct):
    """The base of every spec, status and part of one. Its instances are immutable.

    Fields are keyword-only and camelCase in JSON; `field(name="vpcID")` spells one differently. A string
    below a field is its description. Write lists as `tuple[X, ...]` and maps as `Mapping[str, X]`. Unknown
    fields are skipped on reading.
    """


@dataclasses.dataclass(frozen=True)
class Rule:
    """A CEL rule that the API server checks. Attach it with `Annotated`."""

    rule: str
    message: str


IMMUTABLE = Rule("self == oldSelf", "cannot be changed")
"""The rule for a field that cannot be changed, as in `Annotated[str, IMMUTABLE]`."""


@dataclasses.dataclass(frozen=True, kw_only=True)
class Schema:
    """Limits on a field, attached with `Annotated`.

    They are enforced on admission and by `tenure validate`, not on reading: an object that was
    stored under a laxer CRD must still be readable.
    """

    minimum: int | None = None
    maximum: int | None = None
    min_length: int | None = None
    max_length: int | None = None
    pattern: str | None = None
    format: str | None = None
    min_items: int | None = None
    max_items: int | None = None
    min_properties: int | None = None
    list_type: Literal["atomic", "set", "map"] | None = None
    list_map_keys: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Problem:
    """One fault in an object, such as `Problem("spec.addresses[1]", '"x" is not an address')`."""

    field: str
    message: str
    warning: bool = False

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class FrozenDict(dict[str, Any]):
    """A dict that refuses changes, for maps that many readers of the cache share."""

    __slots__ = ()

    def _refuse(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError("objects are immutable; build a new dict from this one")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[Any, ...]:
        return FrozenDict, (dict(self),)


@dataclasses.dataclass(frozen=True)
class Field:
    """One field of a model. `type` keeps its `Annotated` parts, and `default` is None if it is required."""

    name: str
    wire_name: str
    type: Any
    required: bool
    default: Any


def fields_of(model: type[Model]) -> tuple[Field, ...]:
    if model not in _FIELDS:
        _FIELDS[model] = tuple(
            Field(info.name, info.encode_name, info.type, info.required, _default(info))
            for info in msgspec.structs.fields(model)  # type: ignore[arg-type]
        )
    return _FIELDS[model]


_FIELDS: dict[type[Model], tuple[Field, ...]] = {}


def _default(info: msgspec.structs.FieldInfo) -> Any:
    if info.default_factory is not msgspec.NODEFAULT:
        return info.default_factory()
    return None if info.required else info.default


def bare(hint: Any) -> Any:
    """The type without `Annotated` and `| None`."""
    origin, args = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        return bare(args[0])
    if origin in (typing.Union, types.UnionType):
        others = [arg for arg in args if arg is not type(None)]
        if len(others) == 1:
            return bare(others[0])
    return hint


def replace(model: M, /, **changes: Any) -> M:
    """A copy of the model with some fields changed."""
    return msgspec.structs.replace(model, **changes)  # type: ignore[type-var]


def to_json(model: object) -> Any:
    """The model as plain dicts and lists, as the API server would get it."""
    return msgspec.json.decode(msgspec.json.encode(model))


def from_json(data: object, model: type[M]) -> M:
    """Plain dicts and lists as a model. Raises ValueError naming the field that does not fit."""
    return msgspec.json.decode(msgspec.json.encode(data), type=model)


@functools.cache
def _shape(hint: Any) -> tuple[Mapping[str, Any] | None, Any]:
    """The fields of a model by wire name, or else the element type of a container."""
    hint = bare(hint)
    if isinstance(hint, type) and issubclass(hint, Model):
        return {f.wire_name: f.type for f in fields_of(hint)}, None
    args = [arg for arg in typing.get_args(hint) if arg is not Ellipsis]
    return None, args[-1] if args else None


def unknown_fields(hint: Any, value: object, path: str) -> list[str]:
    """The paths in a JSON value that the type has no field for."""
    if not isinstance(value, dict | list):
        return []
    known, element = _shape(hint)
    if known is None and element is None:
        return []
    if isinstance(value, list):
        return [p for i, item in enumerate(value) for p in unknown_fields(element, item, f"{path}[{i}]")]
    found = []
    for key, item in value.items():
        inner = f"{path}.{key}" if path else key
        if known is not None and key not in known:
            found.append(inner)
        elif isinstance(item, dict | list):
            found += unknown_fields(known[key] if known else element, item, inner)
    return found
