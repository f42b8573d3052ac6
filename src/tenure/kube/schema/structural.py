"""The structural schema of a model."""

from __future__ import annotations

import collections.abc
import enum
import functools
import types
import typing
from datetime import date, datetime
from typing import Annotated, Any, Literal
from uuid import UUID

import msgspec

from tenure.kube.errors import TenureError
from tenure.kube.model.base import Field, Model, Rule, Schema, fields_of, to_json
from tenure.kube.model.conditions import Condition
from tenure.kube.model.resource import Kind, Version
from tenure.kube.schema.check import INT_OR_STRING, KEEP_UNKNOWN, Node, check
from tenure.kube.schema.descriptions import class_description, field_descriptions

_SCALARS: dict[Any, Node] = {
    str: {"type": "string"},
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    bytes: {"type": "string", "format": "byte"},
    datetime: {"type": "string", "format": "date-time"},
    date: {"type": "string", "format": "date"},
    UUID: {"type": "string", "format": "uuid"},
    Any: {KEEP_UNKNOWN: True},
    object: {KEEP_UNKNOWN: True},
}
_LISTS = (tuple, list, collections.abc.Sequence)
_SETS = (frozenset, set, collections.abc.Set)
_MAPS = (collections.abc.Mapping, dict)
_LENGTH_UNITS = {"string": "Length", "array": "Items", "object": "Properties"}
_EMPTY: tuple[object, ...] = (None, "", [], {})

# Each attribute of Schema: its keyword, and the types that it can limit.
_LIMITS = {
    "minimum": ("minimum", ("integer", "number")),
    "maximum": ("maximum", ("integer", "number")),
    "min_length": ("minLength", ("string",)),
    "max_length": ("maxLength", ("string",)),
    "pattern": ("pattern", ("string",)),
    "format": ("format", ("string", "integer", "number")),
    "min_items": ("minItems", ("array",)),
    "max_items": ("maxItems", ("array",)),
    "min_properties": ("minProperties", ("object",)),
    "list_type": ("x-kubernetes-list-type", ("array",)),
    "list_map_keys": ("x-kubernetes-list-map-keys", ("array",)),
}


@functools.cache
def schema_of(kind: Kind) -> Node:
    """The schema of a whole object. It is shared: do not change it.

    The model of another project's kind may be partial, so its schema keeps unknown fields and
    sets no defaults.
    """
    return _Builder(partial=kind.origin != "own").root(kind.model)


@functools.cache
def older_schema(version: Version) -> Node:
    """The schema of an older version. It is shared: do not change it.

    It neither prunes nor sets defaults, so that the conversion functions alone decide what is stored.
    """
    if version.model is None:
        return {"type": "object", KEEP_UNKNOWN: True}
    return _Builder(partial=True).root(version.model)


class _Builder:
    def __init__(self, *, partial: bool) -> None:
        self._partial = partial
        self._open: list[Any] = []

    def root(self, model: type) -> Node:
        node = self._model(model, skip=("metadata", "apiVersion", "kind"))
        header = {
            "apiVersion": {"type": "string"},
            "kind": {"type": "string"},
            "metadata": {"type": "object"},
        }
        node["properties"] = {**header, **node.get("properties", {})}
        if status := node["properties"].get("status"):
            self._unobserved_at_first(status, f"{model.__name__}.status", node)
        return node

    def _unobserved_at_first(self, status: Node, where: str, root: Node) -> None:
        generation = status.get("properties", {}).get("observedGeneration", {})
        if generation.get("default") == -1:
            status["default"] = {**status.get("default", {}), "observedGeneration": -1}
            if missing := [name for name in status.get("required", ()) if name not in status["default"]]:
                raise _fault(where, f"a new object has no status yet, so give {', '.join(missing)} a default")
        elif "status" in root.get("required", ()) and not self._partial:
            raise _fault(where, "a new object has no status yet, so give this field a default")

    def _model(self, hint: Any, skip: tuple[str, ...] = ()) -> Node:
        model = typing.get_origin(hint) or hint
        try:
            fields = [field for field in fields_of(hint) if field.wire_name not in skip]
        except NameError as error:
            raise _fault(model.__name__, f"{error}; define its types at the top level of a module") from error
        self._open.append(hint)
        descriptions = field_descriptions(model)
        properties = {
            field.wire_name: self._field(
                field, f"{model.__name__}.{field.name}", descriptions.get(field.name)
            )
            for field in fields
        }
        self._open.pop()
        required = [field.wire_name for field in fields if field.required]
        if issubclass(model, Condition) and "lastTransitionTime" not in required:
            # Authors leave it out and the runtime fills it in; readers rely on it.
            required.append("lastTransitionTime")
        node = {
            "description": class_description(model),
            "type": "object",
            "required": required,
            "properties": properties,
            KEEP_UNKNOWN: self._partial,
        }
        return {key: value for key, value in node.items() if value}

    def _field(self, field: Field, where: str, description: str | None) -> Node:
        node = self._node(field.type, where)
        if description:
            node.pop("description", None)
            node = {"description": description, **node}
        if field.required:
            return node
        if field.default is None:
            # The API server drops a null here, and an absent field reads as None all the same.
            node.pop("nullable", None)
        default = to_json(field.default)
        has_inner_defaults = any("default" in inner for inner in node.get("properties", {}).values())
        if self._partial or (default in _EMPTY and not (default == {} and has_inner_defaults)):
            return node
        if not (faults := check(node, default, "")):
            node["default"] = default
        elif default:
            raise _fault(where, f"its default breaks its own limits ({faults[0]})")
        return node

    def _node(self, hint: Any, where: str) -> Node:
        origin, args = typing.get_origin(hint) or hint, typing.get_args(hint)
        if origin is Annotated:
            node = self._node(args[0], where)
            for annotation in args[1:]:
                _annotate(node, annotation, where)
            return node
        if origin in (typing.Union, types.UnionType):
            return self._union(args, where)
        if origin is Literal:
            return _choice(args, where)
        if origin in _SCALARS:
            return dict(_SCALARS[origin])
        if origin in _LISTS + _SETS:
            return self._list(origin, args, where)
        if origin in _MAPS:
            return self._map(args, where)
        if isinstance(origin, type) and issubclass(origin, enum.Enum):
            return _choice([member.value for member in origin], where)
        if isinstance(origin, type) and issubclass(origin, Model):
            if hint in self._open:
                raise _fault(
                    where, f"{origin.__name__} contains itself; refer to it by name, or type the field as Any"
                )
            return self._model(hint)
        # A NewType, or the alias of a `type` statement.
        if named := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
            if hint in self._open:
                raise _fault(where, f"{hint} contains itself; type the field as Any")
            self._open.append(hint)
            node = self._node(named, where)
            self._open.pop()
            return node
        name = getattr(hint, "__name__", hint)
        raise _fault(
            where, f"{name} has no form in a schema; use str, a number, a Model, a tuple or a Mapping"
        )

    def _union(self, args: tuple[Any, ...], where: str) -> Node:
        nodes = [self._node(arg, where) for arg in args if arg is not type(None)]
        found = sorted(node.get("type", "") for node in nodes)
        if len(nodes) == 1:
            node = nodes[0]
        elif all("enum" in node for node in nodes):
            node = _choice([value for node in nodes for value in node["enum"]], where)
        elif found == ["integer", "string"]:
            node = {INT_OR_STRING: True}
            for part in nodes:
                if "enum" in part or "x-kubernetes-validations" in part:
                    raise _fault(where, "limit an `int | str` with a Rule on the whole of it")
                node.update({key: value for key, value in part.items() if key != "type"})
        elif found == ["integer", "number"] and all(len(node) == 1 for node in nodes):
            node = {"type": "number"}
        else:
            raise _fault(
                where,
                "a schema has no unions but `X | None` and `int | str`; give each alternative an "
                "optional field of its own, and a Rule that allows only one",
            )
        return {**node, "nullable": True} if type(None) in args else node

    def _list(self, origin: Any, args: tuple[Any, ...], where: str) -> Node:
        if origin is tuple and args and args[1:] != (Ellipsis,):
            raise _fault(where, "a list has one item type; write tuple[X, ...] or use a Model")
        node = {"type": "array", "items": self._node(args[0] if args else Any, where)}
        return {**node, "x-kubernetes-list-type": "set"} if origin in _SETS else node

    def _map(self, args: tuple[Any, ...], where: str) -> Node:
        key, value = args or (str, Any)
        if self._node(key, where) != _SCALARS[str]:
            raise _fault(where, "the keys of a map are plain strings; write Mapping[str, X]")
        if value is Any:
            return {"type": "object", KEEP_UNKNOWN: True}
        return {"type": "object", "additionalProperties": self._node(value, where)}


def _choice(values: collections.abc.Sequence[Any], where: str) -> Node:
    present = [to_json(value) for value in values if value is not None]
    kinds = {type(value) for value in present}
    if len(kinds) != 1 or not kinds <= {str, int, bool}:
        raise _fault(where, "its choices must be all strings or all integers")
    node = {**_SCALARS[kinds.pop()], "enum": present}
    return {**node, "nullable": True} if None in values else node


def _annotate(node: Node, annotation: object, where: str) -> None:
    if isinstance(annotation, Rule):
        rule = {"rule": annotation.rule, "message": annotation.message}
        node.setdefault("x-kubernetes-validations", []).append(rule)
    elif isinstance(annotation, Schema):
        for attribute, (keyword, limits) in _LIMITS.items():
            value = getattr(annotation, attribute)
            if value is None or value == ():
                continue
            if (found := node.get("type")) and found not in limits:
                raise _fault(
                    where,
                    f"Schema({attribute}=...) cannot limit a value of type {found}; "
                    "to limit the items of a container, annotate the item type",
                )
            node[keyword] = to_json(value)
    elif isinstance(annotation, msgspec.Meta):
        node.update(_reading_limits(annotation, _LENGTH_UNITS.get(node.get("type", ""), "Length")))


def _reading_limits(meta: msgspec.Meta, unit: str) -> Node:
    """msgspec enforces these on reading, so the server must not admit an object that breaks them."""
    limits = {
        "minimum": meta.ge if meta.gt is None else meta.gt,
        "exclusiveMinimum": meta.gt is not None or None,
        "maximum": meta.le if meta.lt is None else meta.lt,
        "exclusiveMaximum": meta.lt is not None or None,
        "multipleOf": meta.multiple_of,
        "pattern": meta.pattern,
        f"min{unit}": meta.min_length,
        f"max{unit}": meta.max_length,
        "description": meta.description,
    }
    return {keyword: value for keyword, value in limits.items() if value is not None}


def _fault(where: str, message: str) -> TenureError:
    return TenureError(f"{where} cannot be part of a CRD: {message}")
