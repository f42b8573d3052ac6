"""The source of a module of models. Text from a schema only ever enters it as a string literal."""

from __future__ import annotations

import itertools
import json
import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tenure.codegen.names import camel, class_name, field_name
from tenure.codegen.schemas import KindSchema
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import is_builtin, plural_of

Node = Mapping[str, Any]

_IMPORTS = (
    {"collections.abc": ["Mapping"], "datetime": ["datetime"], "typing": ["Any"]},
    {"tenure": ["Meta", "Model", "Resource", "field", "resource"]},
)
_SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}
_FORMATS = {"date-time": "datetime", "byte": "bytes", "int-or-string": "int | str"}
_KNOWN = {"ObjectMeta": "Meta", "IntOrString": "int | str", "Quantity": "str"}
_HEADER = ("apiVersion", "kind", "metadata")
_OF_RESOURCE = ("metadata", "name", "namespace", "deleting", "ref", "problems")


def write_module(schemas: Sequence[KindSchema]) -> str:
    module = _Module()
    names = [module.reserve(class_name(each.kind.name)) for each in schemas]
    for name, schema in zip(names, schemas, strict=True):
        try:
            module.add_kind(name, schema)
        except (AttributeError, TypeError, KeyError) as error:
            raise TenureError(f"the schema of {schema.kind.name} is malformed ({error!r})") from None
    return module.text()


class _Module:
    def __init__(self) -> None:
        self._names = {name for section in _IMPORTS for names in section.values() for name in names}
        self._classes: list[str] = []
        self._by_body: dict[tuple[str, str], str] = {}
        self._used = {"Resource", "resource"}
        self._shared: Node = {}
        self._open: list[str] = []

    def text(self) -> str:
        sections = ['"""Written by `tenure models`."""']
        for section in _IMPORTS:
            used = {source: [n for n in names if n in self._used] for source, names in section.items()}
            lines = [f"from {source} import {', '.join(names)}" for source, names in used.items() if names]
            sections += ["\n".join(lines)] if lines else []
        return "\n\n\n".join(["\n\n".join(sections), *self._classes]) + "\n"

    def reserve(self, *wishes: str) -> str:
        numbered = (f"{wishes[-1]}{number}" for number in itertools.count(2))
        name = next(name for name in itertools.chain(wishes, numbered) if name not in self._names)
        self._names.add(name)
        return name

    def add_kind(self, name: str, schema: KindSchema) -> None:
        kind, self._shared = schema.kind, schema.shared
        arguments = [_literal(kind.api_version)]
        arguments += [f"kind={_literal(kind.name)}"] * (kind.name != name)
        arguments += [f"plural={_literal(kind.plural)}"] * (kind.plural != plural_of(kind.name.lower()))
        arguments += ["namespaced=False"] * (not kind.namespaced)
        arguments += ["foreign=True"] * (not is_builtin(kind.group))
        body = _body(schema.root, self._fields(schema.root, [name], root=True))
        self._classes.append(f"@resource({', '.join(arguments)})\nclass {name}(Resource):\n{body}")

    def _fields(self, node: Node, path: list[str], *, root: bool = False) -> Iterator[str]:
        taken = set(_OF_RESOURCE if root else ())
        for wire_name, inner in (node.get("properties") or {}).items():
            if root and wire_name in _HEADER:
                continue
            taken.add(name := field_name(wire_name, taken))
            hint = self._type(inner, [*path, class_name(wire_name)])
            # Go writes an empty list or map as null, even where the schema requires it.
            required = wire_name in (node.get("required") or ()) and not inner.get("nullable")
            optional = not required or hint.startswith(("tuple[", "Mapping[", "Any", "datetime"))
            value = "None" if optional else ""
            if name.endswith("_") or camel(name) != wire_name:
                self._used.add("field")
                value = f"field({'default=None, ' * optional}name={_literal(wire_name)})"
            hint += " | None" * (optional and hint != "Any")
            yield f"    {name}: {hint}" + (f" = {value}" if value else "")
            yield from _docstring(inner)

    def _type(self, node: Node, path: list[str]) -> str:
        if reference := node.get("$ref") or (node.get("allOf") or [{}])[0].get("$ref"):
            return self._referenced(reference.rpartition("/")[2])
        if node.get("x-kubernetes-int-or-string"):
            return "int | str"
        form = node.get("type")
        if form == "array":
            return f"tuple[{self._type(node.get('items') or {}, path)}, ...]"
        if form == "string" and node.get("format") in _FORMATS:
            return self._use(_FORMATS[node["format"]])
        if form in _SCALARS:
            return _SCALARS[form]
        if node.get("properties"):
            return self._model(node, path)
        if form != "object":
            return self._use("Any")
        values = node.get("additionalProperties")
        return f"{self._use('Mapping')}[str, {self._type(values if isinstance(values, dict) else {}, path)}]"

    def _referenced(self, key: str) -> str:
        name = key.rpartition(".")[2]
        if key.startswith("io.k8s.apimachinery.") and name in _KNOWN:
            return self._use(_KNOWN[name])
        if key in self._open:
            return self._use("Any")  # A model cannot contain itself.
        self._open.append(key)
        hint = self._type(self._shared[key], [class_name(name)])
        self._open.pop()
        return hint

    def _model(self, node: Node, path: list[str]) -> str:
        """A CRD spells a type out at each use, so those of one name and shape become one class."""
        body = _body(node, self._fields(node, path))
        if (key := (path[-1], body)) not in self._by_body:
            wishes = ["".join([path[0], *path[start:]]) for start in range(len(path) - 1, 0, -1)]
            name = self._by_body[key] = self.reserve(*(wishes or path))
            self._classes.append(f"class {name}({self._use('Model')}):\n{body}")
        return self._by_body[key]

    def _use(self, name: str) -> str:
        self._used.add(name)
        return name


def _body(node: Node, fields: Iterator[str]) -> str:
    return "\n\n".join(filter(None, ["\n".join(_docstring(node)), "\n".join(fields)])) or "    pass"


def _docstring(node: Node) -> list[str]:
    """The first sentence of the description, and the values that are allowed today."""
    text = re.split(r"(?<=[a-z)]\.)\s+(?=[A-Z])|\n\n", (node.get("description") or "").strip())[0]
    if choices := node.get("enum"):
        text += f" One of: {', '.join(map(str, choices))}."
    lines = textwrap.wrap(_literal(" ".join(text.split()))[1:-1], 96, break_long_words=False)
    return ['    """' + "\n    ".join(lines) + '"""'] if lines else []


def _literal(text: str) -> str:
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False)
