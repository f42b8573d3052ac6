"""Writes the specs and statuses of ACK's kinds from botocore's shapes: `make aws-models`.

Each service's `models.toml` says where ACK departs from the SDK. A shape without an entry is taken whole.
No description is taken from botocore.
"""

from __future__ import annotations

import importlib.resources
import re
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import botocore.session
import msgspec
from botocore import xform_name

from tenure.controllers.aws.models.catalog import KINDS, sdk_name

_SCALARS = {"string": "str", "blob": "str", "boolean": "bool", "timestamp": "datetime"}
_SCALARS |= {"integer": "int", "long": "int", "double": "float", "float": "float"}
_MODELS = "tenure.controllers.aws.models"
_IMPORTS = (
    {"collections.abc": ["Mapping"], "datetime": ["datetime"], "typing": ["Annotated"]},
    {
        "tenure": ["IMMUTABLE", "field"],
        _MODELS: ["linked"],
        f"{_MODELS}.objects": ["AckStatus", "Link", "Reference", "SecretKey"],
        f"{_MODELS}.shapes": ["Shape"],
        f"{_MODELS}.tags": ["Tag"],
    },
)


class Entry(msgspec.Struct, forbid_unknown_fields=True):
    """One model. A text that lists names has spaces between them."""

    shapes: str = msgspec.field(default="", name="from")
    """The botocore shapes that have its fields. A nested model stands for these wherever they occur."""
    only: str | None = None
    without: str = ""
    add: dict[str, str] = {}
    """By type, the fields that botocore lacks or has with another type."""
    refs: dict[str, str] = {}
    """For each reference: its target in `linked`, the field that it fills, and the switches of its `Link`."""
    required: str = ""
    immutable: str = ""
    optional: str = ""
    """The lists for which leaving out and being empty mean different things."""
    wire: dict[str, str] = {}
    """The names that `ack_name` does not give."""
    doc: str = ""
    docs: dict[str, str] = {}


class Module:
    def __init__(self, service: str, table: str) -> None:
        self._service = service
        self._entries = msgspec.convert(tomllib.loads(table), dict[str, Entry])
        self._sdk = botocore.session.get_session().get_service_model(sdk_name(service))
        self._roots = [kind + part for kind in KINDS[service] for part in ("Spec", "Status")]
        self._named = {"Tag": "Tag"}
        for name, entry in reversed(self._entries.items()):
            self._named |= dict.fromkeys(() if name in self._roots else entry.shapes.split(), name)
        self._classes: dict[str, str] = {}

    def source(self) -> str:
        for name in self._roots:
            self._define(name, self._entries[name])
        if unused := self._entries.keys() - self._classes.keys():
            raise ValueError(f"{self._service}/models.toml: nothing uses {', '.join(sorted(unused))}")
        body = "\n\n\n".join(self._classes.values())
        title = f'"""The specs and statuses of `{self._service}`. Written by `make aws-models`."""'
        imports = ["\n".join(_imports(group, body)) for group in _IMPORTS]
        return "\n\n".join(filter(None, [title, *imports])) + f"\n\n\n{body}\n"

    def _define(self, name: str, entry: Entry) -> None:
        if name in self._classes:
            return
        lines = _docstring(entry.doc)
        lines += [""] if lines else []
        for field, type in self._types(entry).items():
            lines += [f"    {field}: {_declaration(field, type, entry)}", *_docstring(entry.docs.get(field))]
        for field, link in entry.refs.items():
            lines += [f"    {field}: {_reference(field, link)}", *_docstring(entry.docs.get(field))]
        base = "AckStatus" if name in self._roots and name.endswith("Status") else "Shape"
        self._classes[name] = "\n".join([f"class {name}({base}):", *(lines or ["    pass"])])

    def _types(self, entry: Entry) -> dict[str, str]:
        members: dict[str, tuple[str, Any]] = {}
        for shape in entry.shapes.split():
            for member, inner in self._sdk.shape_for(shape).members.items():
                members.setdefault(member.lower(), (xform_name(member), inner))
        added = {field: type for type, fields in entry.add.items() for field in fields.split()}
        whole = [field for field, _ in members.values() if field not in (*entry.without.split(), *added)]
        fields = whole if entry.only is None else entry.only.split()
        types = {field: self._type(members[field.replace("_", "")][1]) for field in fields}
        for word in re.findall(r"\w+", " ".join(entry.add)):
            if word in self._entries:
                self._define(word, self._entries[word])
        types |= added
        # An attribute that is called `field` hides the function from those after it.
        order = sorted((*entry.required.split(), *types), key=lambda name: name == "field")
        return {field: types[field] for field in order}

    def _type(self, shape: Any) -> str:
        if shape.type_name == "list":
            return f"tuple[{self._type(shape.member)}, ...]"
        if shape.type_name == "map":
            return f"Mapping[str, {self._type(shape.value)}]"
        if shape.type_name != "structure":
            return _SCALARS[shape.type_name]
        name: str = self._named.get(shape.name, shape.name)
        if name != "Tag":
            self._define(name, self._entries.get(name, Entry(shapes=shape.name)))
        return name


def _declaration(field: str, type: str, entry: Entry) -> str:
    is_list = type.startswith("tuple[") and field not in entry.optional.split()
    if field in entry.immutable.split():
        type = f"Annotated[{type}, IMMUTABLE]"
    wire = f'name="{entry.wire[field]}"' if field in entry.wire else ""
    if field in entry.required.split():
        return f"{type} = field({wire})" if wire else type
    type, default = (type, "()") if is_list else (f"{type} | None", "None")
    return f"{type} = field(default={default}, {wire})" if wire else f"{type} = {default}"


def _reference(field: str, link: str) -> str:
    target, fills, *switches = link.split()
    arguments = ", ".join([f"linked.{target}", f'"{fills}"', *(f"{each}=True" for each in switches)])
    type, default = (
        ("tuple[Reference, ...]", "()") if field.endswith("_refs") else ("Reference | None", "None")
    )
    return f"Annotated[{type}, Link({arguments})] = {default}"


def _docstring(text: str | None) -> list[str]:
    return (
        textwrap.wrap(f'"""{text}"""', 110, initial_indent="    ", subsequent_indent="    ") if text else []
    )


def _imports(group: dict[str, list[str]], body: str) -> Iterator[str]:
    for module, names in group.items():
        if used := [name for name in names if re.search(rf"[ \[(]{name}([\[\](),.:]| \|| =|$)", body, re.M)]:
            yield f"from {module} import {', '.join(used)}"


def sources() -> dict[Path, str]:
    """By the file that each belongs in, before formatting."""
    services = Path(str(importlib.resources.files("tenure.controllers.aws.services")))
    return {
        services / name / "generated.py": Module(name, (services / name / "models.toml").read_text()).source()
        for name in KINDS
    }


if __name__ == "__main__":
    for path, source in sources().items():
        path.write_text(source)
        print(path)
