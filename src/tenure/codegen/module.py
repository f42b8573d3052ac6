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
from tenure.kube.schema.check import KEEP_UNKNOWN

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
    module = Module()
    names = [module.reserve(class_name(each.kind.name)) for each in schemas]
    for name, schema in zip(names, schemas, strict=True):
        try:
            module.add_kind(name, schema)
        except (AttributeError, TypeError, KeyError) as error:
            raise TenureError(f"the schema of {schema.kind.name} is malformed ({error!r})") from None
    return module.text("Written by `tenure models`.")


class Module:
    def __init__(self) -> None:
        self._names = {name for section in _IMPORTS for names in section.values() for name in names}
        self._classes: list[str] = []
        self._by_body: dict[tuple[str, str], str] = {}
        self._used: set[str] = set()
        self._shared: Node = {}
        self._open: list[str] = []
        self._builtin = False

    def text(self, docstring: str, *more_imports: str) -> str:
        sections = [f'"""{docstring}"""']
        for section, more in zip(_IMPORTS, ((), more_imports), strict=True):
            used = {source: [n for n in names if n in self._used] for source, names in section.items()}
            lines = [f"from {source} import {', '.join(names)}" for source, names in used.items() if names]
            sections += ["\n".join([*lines, *more])] if lines else []
        return "\n\n\n".join(["\n\n".join(sections), *self._classes]) + "\n"

    def reserve(self, *wishes: str) -> str:
        numbered = (f"{wishes[-1]}{number}" for number in itertools.count(2))
        name = next(name for name in itertools.chain(wishes, numbered) if name not in self._names)
        self._names.add(name)
        return name

    def add_kind(self, name: str, schema: KindSchema) -> None:
        kind, self._shared = schema.kind, schema.shared
        self._builtin = is_builtin(kind.group)
        self._used |= {"Resource", "resource"}
        arguments = [_literal(kind.api_version)]
        arguments += [f"kind={_literal(kind.name)}"] * (kind.name != name)
        arguments += [f"plural={_literal(kind.plural)}"] * (kind.plural != plural_of(kind.name.lower()))
        arguments += ["namespaced=False"] * (not kind.namespaced)
        arguments += ["foreign=True"] * (not self._builtin)
        root = schema.root
        if _takes_any_key(root):
            properties = {"spec": {}, "status": {}, **(root.get("properties") or {})}
            root = {key: root.get(key) for key in ("description", "required")} | {"properties": properties}
        body = self._body(root, self._fields(root, [name], root=True))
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
            # A built-in kind's schema shows Go's zero value as the default of a field that has none.
            if "default" in inner and (inner["default"] or not self._builtin):
                required = False
            optional = not required or hint.startswith(("tuple[", "Mapping[", "Any", "datetime"))
            value = "None" if optional else ""
            if name.endswith("_") or camel(name) != wire_name:
                self._used.add("field")
                value = f"field({'default=None, ' * optional}name={_literal(wire_name)})"
            hint += " | None" * (optional and hint != "Any")
            yield f"    {name}: {hint}" + (f" = {value}" if value else "")
            yield from self._docstring(inner)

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
        if node.get("properties") and not _takes_any_key(node):
            return self._model(node, path)
        if form != "object":
            return self._use("Any")
        values = None if node.get("properties") else node.get("additionalProperties")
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
        body = self._body(node, self._fields(node, path))
        if (key := (path[-1], body)) not in self._by_body:
            wishes = ["".join([path[0], *path[start:]]) for start in range(len(path) - 1, 0, -1)]
            name = self._by_body[key] = self.reserve(*(wishes or path))
            self._classes.append(f"class {name}({self._use('Model')}):\n{body}")
        return self._by_body[key]

    def _use(self, name: str) -> str:
        self._used.add(name)
        return name

    def _body(self, node: Node, fields: Iterator[str]) -> str:
        return "\n\n".join(filter(None, ["\n".join(self._docstring(node)), "\n".join(fields)])) or "    pass"

    def _docstring(self, node: Node) -> list[str]:
        """The first sentence of the description, and the values or keys that the schema names today."""
        text = re.split(r"(?<=[a-z)]\.)\s+(?=[A-Z])|\n\n", (node.get("description") or "").strip())[0]
        if choices := node.get("enum"):
            text += f" One of: {', '.join(map(str, choices))}."
        if _takes_any_key(node) and (keys := node.get("properties")):
            text += f" Takes any key, such as: {', '.join(keys)}."
        lines = textwrap.wrap(_literal(" ".join(text.split()))[1:-1], 96, break_long_words=False)
        return ['    """' + "\n    ".join(lines) + '"""'] if lines else []


def _takes_any_key(node: Node) -> bool:
    """A model would drop the keys that it has no field for, so such an object becomes a Mapping."""
    return any(
        node.get(key) for key in (KEEP_UNKNOWN, "additionalProperties", "x-kubernetes-embedded-resource")
    )


def _literal(text: str) -> str:
    return json.dumps(text.encode(errors="replace").decode(), ensure_ascii=False)
