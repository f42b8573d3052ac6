"""YAML and JSON files as plain data, within limits.

Manifests and kubeconfigs both hold secrets, so no message here quotes a value.
"""

from __future__ import annotations

import base64
import dataclasses
import io
import json
import math
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import yaml

from tenure.kube.errors import TenureError
from tenure.kube.files.yaml_scalars import Scalar, resolve

MAX_BYTES = 32 * 2**20
MAX_DEPTH = 100
MAX_ALIASED_VALUES = 200_000
"""How many values the aliases of one file may stand for. Every 100 characters of text count as one more."""

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TAG = "tag:yaml.org,2002:"
_TAGGED_TYPES: dict[str, tuple[type, ...]] = {
    "int": (int,),
    "float": (int, float),
    "bool": (bool,),
    "null": (type(None),),
}
_TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep"
_BLANK = re.compile(r"\s*")
# `cat a.yaml b.yaml` leaves the second file's mark at the start of a line.
_INNER_BOM = re.compile("^\ufeff+", re.MULTILINE)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_NO_BREAK = "this line has a no-break space, as text copied from a web page does; retype its spaces"
_COMMON_MISTAKES = (
    (re.compile(r"^ *\t"), "indent with spaces, not tabs"),
    (re.compile(r"^\s*```"), "remove the Markdown fence"),
    (re.compile(r"^\s*//"), "a comment starts with #, and JSON has none"),
    (re.compile("(^ *|[:-])\xa0"), _NO_BREAK),
)
_MERGE = object()


class Parsed(NamedTuple):
    """One document that is not empty. `item_lines` has the line of each entry of a top-level `items`."""

    line: int
    value: Any
    item_lines: tuple[int, ...] = ()


class _Fault(Exception):
    def __init__(self, line: int, message: str) -> None:
        self.line = line
        self.message = message


def read_documents(file: IO[bytes], source: str, *, as_text: bool = False) -> list[Parsed]:
    """The documents of a file. Raises TenureError naming `source` and the line."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise TenureError(f"{source}: larger than {MAX_BYTES // 2**20} MiB; split it into several files")
    try:
        text = _decode(data)
        return _read_json(text) or list(_read_yaml(text, as_text))
    except _Fault as fault:
        raise TenureError(f"{source}:{fault.line}: {fault.message}") from None


def read_yaml(data: bytes, source: str, *, as_text: bool = False) -> list[Any]:
    """The documents of a YAML or JSON text, such as a Secret holds. Errors name `source` and a line.

    With `as_text`, unquoted numbers and booleans stay as they were typed, as a password 0123 must.
    """
    return [document.value for document in read_documents(io.BytesIO(data), source, as_text=as_text)]


def _decode(data: bytes) -> str:
    encoding = json.detect_encoding(data)
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object[: error.start].decode(error.encoding, errors="replace").count("\n") + 1
        raise _Fault(line, f"not valid {error.encoding.upper()} text; save the file as UTF-8") from None
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _INNER_BOM.sub("", text) if "\ufeff" in text else text


def _read_json(text: str) -> list[Parsed] | None:
    """A run of JSON objects, which YAML would refuse, as it would a surrogate pair. None if it is not one."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique, parse_float=_finite, parse_constant=_finite)
    documents, line, start, end = [], 1, 0, 0
    while (position := _BLANK.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        if text[position] != "{":
            return None
        line, start = line + text.count("\n", start, position), position
        try:
            value, end = decoder.raw_decode(text, start)
            json.dumps(value, ensure_ascii=False).encode()
        except (ValueError, RecursionError):
            # Either it is YAML in flow style, or the YAML reader will name the fault and its line.
            return None
        if _deeper_than(value, MAX_DEPTH):
            raise _Fault(line, _TOO_DEEP)
        documents.append(Parsed(line, value))
    return documents


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) != len(pairs):
        raise ValueError("duplicate key")
    return mapping


def _finite(text: str) -> Scalar:
    if isinstance(number := resolve(text), str):
        raise ValueError("not a finite number")
    return number


def _deeper_than(value: Any, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return levels == 0 or any(_deeper_than(item, levels - 1) for item in items)


def _read_yaml(text: str, as_text: bool) -> Iterator[Parsed]:
    if control := _UNPRINTABLE.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise _Fault(line, f"the control character U+{ord(control[0]):04X} is not allowed in YAML")
    builder = _Builder(text, as_text)
    try:
        yield from builder.documents()
    except UnicodeDecodeError:
        raise _Fault(builder.line, "the tag that comes next is not valid UTF-8") from None
    except yaml.MarkedYAMLError as error:
        raise _syntax_fault(error, text.split("\n")) from None


def _syntax_fault(error: yaml.MarkedYAMLError, lines: list[str]) -> _Fault:
    line = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
    if "nesting depth" in str(error.problem):  # Newer builds of libyaml have a limit too.
        return _Fault(line, _TOO_DEEP)
    message = f"not valid YAML: {error.problem}"
    if error.context_mark and error.context_mark.line + 1 != line:
        message += f" {error.context} that starts on line {error.context_mark.line + 1}"
    # The parser often notices a fault only on the line after it.
    for number in range(line, max(line - 2, 0), -1):
        for mistake, advice in _COMMON_MISTAKES:
            if mistake.search(lines[number - 1]):
                return _Fault(number, f"not valid YAML: {advice}")
    return _Fault(line, message)


@dataclasses.dataclass(slots=True)
class _Anchor:
    value: Any
    size: int


class _Builder:
    """Builds values from parser events, so that reading stops as soon as a limit is exceeded."""

    def __init__(self, text: str, as_text: bool) -> None:
        self.line = 1
        self._as_text = as_text
        self._parser = _Parser(text)
        self._anchors: dict[str, _Anchor] = {}
        self._item_lines: list[int] = []
        self._size = 0
        self._aliased = 0

    def documents(self) -> Iterator[Parsed]:
        while not isinstance(event := self._next(), yaml.StreamEndEvent):
            if isinstance(event, yaml.DocumentStartEvent):
                self._anchors, self._item_lines = {}, []
                first = self._next()
                if (value := self._value(first, 0)) is not None:
                    yield Parsed(_line(first), value, tuple(self._item_lines))

    def _next(self) -> Any:
        event = self._parser.get_event()
        self.line = _line(event)
        return event

    def _value(self, event: Any, depth: int, lines: list[int] | None = None) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, depth)
        before = self._size
        self._size += 1
        value: Any
        if isinstance(event, yaml.ScalarEvent):
            self._size += len(event.value) // 100
            value = _scalar(event)
            if self._as_text and isinstance(value, int | float):
                value = event.value
        elif depth == MAX_DEPTH:
            raise _Fault(_line(event), _TOO_DEEP)
        elif event.tag not in (None, "!", _TAG + "map", _TAG + "seq"):
            raise _unknown_tag(event)
        elif isinstance(event, yaml.MappingStartEvent):
            value = self._mapping(depth + 1)
        else:
            value = self._sequence(depth + 1, lines)
        if event.anchor:
            self._anchors[event.anchor] = _Anchor(value, self._size - before)
        return value

    def _sequence(self, depth: int, lines: list[int] | None) -> list[Any]:
        items = []
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            if lines is not None:
                lines.append(_line(event))
            items.append(self._value(event, depth))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        seen: dict[str, int] = {}
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            key, line = self._key(event, depth), _line(event)
            lines = self._item_lines if depth == 1 and key == "items" else None
            value = self._value(self._next(), depth, lines)
            if key is _MERGE:
                for name, item in _merged(value, line).items():
                    if name in seen and mapping[name] != item:
                        raise _Fault(
                            line,
                            f"kubectl lets this << replace {json.dumps(name)} of line {seen[name]}, and "
                            "other tools do not; move the << above that line",
                        )
                    mapping[name] = item
            elif key in seen:
                hint = "; is a --- missing?" if depth == 1 else ""
                raise _Fault(line, f"the key {json.dumps(key)} is already set on line {seen[key]}{hint}")
            else:
                seen[key] = line
                mapping[key] = value
        return mapping

    def _key(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.ScalarEvent) and event.value == "<<" and event.implicit[0]:
            return _MERGE
        key = self._value(event, depth)
        if isinstance(key, str) and key.startswith("\xa0") and not getattr(event, "style", None):
            # As indentation it parses, but as something else.
            raise _Fault(_line(event), _NO_BREAK)
        if key is None or isinstance(key, dict | list):
            hint = "; render the template first" if isinstance(key, dict) else ""
            raise _Fault(_line(event), f"a key must be text{hint}")
        return key if isinstance(key, str) else json.dumps(key)

    def _alias(self, event: Any, depth: int) -> Any:
        anchor = self._anchors.get(event.anchor)
        if anchor is None:
            raise _Fault(
                _line(event), "this alias has no finished anchor before it; quote a value that starts with *"
            )
        self._size += anchor.size
        self._aliased += anchor.size
        if self._aliased > MAX_ALIASED_VALUES:
            raise _Fault(_line(event), f"aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        if _deeper_than(anchor.value, MAX_DEPTH - depth):
            raise _Fault(_line(event), _TOO_DEEP)
        return _copy(anchor.value)


def _merged(value: Any, line: int) -> dict[str, Any]:
    sources = value if isinstance(value, list) else [value]
    if not all(isinstance(source, dict) for source in sources):
        raise _Fault(line, "<< takes a mapping or a list of mappings")
    return {key: item for source in reversed(sources) for key, item in source.items()}


def _scalar(event: Any) -> Scalar:
    text: str = event.value
    tag = event.tag.removeprefix(_TAG) if event.tag else None
    if tag in ("!", "str", "timestamp") or (tag is None and not event.implicit[0]):
        return text
    if tag == "binary":
        try:
            return base64.b64decode("".join(text.split()), validate=True).decode()
        except ValueError:
            raise _Fault(_line(event), "a !!binary value must be UTF-8 text in base64") from None
    if tag is not None and tag not in _TAGGED_TYPES:
        raise _unknown_tag(event)
    value = resolve(text)
    if tag is not None and type(value) not in _TAGGED_TYPES[tag]:
        raise _Fault(_line(event), f"the value is not a !!{tag}")
    if isinstance(value, float) and not math.isfinite(value):
        raise _Fault(_line(event), "Kubernetes has no infinite or undefined numbers; quote the value")
    return value


def _unknown_tag(event: Any) -> _Fault:
    return _Fault(_line(event), "Kubernetes does not know this tag; quote a value that starts with !")


def _copy(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _copy(item) for key, item in value.items()}
    return [_copy(item) for item in value] if isinstance(value, list) else value


def _line(event: Any) -> int:
    line: int = event.start_mark.line + 1
    return line
