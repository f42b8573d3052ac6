"""Writing a document with the same bytes as upstream, which uses the Go library sigs.k8s.io/yaml.

That library and libyaml lay text out in the same way. They differ in the order of keys, in which strings
they quote and in how they write fractions, so those three are decided here.
"""

from __future__ import annotations

import contextlib
import functools
import math
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

import yaml

_KEYWORDS = frozenset(
    spelling
    for word in ("y", "n", "yes", "no", "on", "off", "true", "false", "null", "", "~")
    for spelling in (word, word.title(), word.upper())
)
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.ASCII | re.IGNORECASE)
_OTHER_BASE = re.compile(r"[-+]?0(x[0-9a-f]+|o[0-7]+|b[01]+)", re.ASCII | re.IGNORECASE)
_BASE_60 = re.compile(r"[-+]?\d[\d_]*(:[0-5]?\d)+(\.[\d_]*)?", re.ASCII)
_CLOCK = r"\d\d?:\d\d?:\d\d?([.,]\d+)?"
_TIME = re.compile(rf"\d{{4}}-\d\d?-\d\d?([Tt]{_CLOCK}(Z|[-+]\d\d:\d\d)| +{_CLOCK})?", re.ASCII)
_DIGITS = re.compile(r"[0-9]*")


def as_yaml(document: Mapping[str, Any]) -> bytes:
    events = [yaml.StreamStartEvent(), yaml.DocumentStartEvent(), *_events(document)]
    events += [yaml.DocumentEndEvent(), yaml.StreamEndEvent()]
    text: str = yaml.emit(events, Dumper=getattr(yaml, "CSafeDumper", yaml.SafeDumper), allow_unicode=True)
    # libyaml ends the document explicitly after a block of text with trailing blank lines.
    return re.sub(r"(?<=\n)\.\.\.\n\Z", "", text).encode()


def _events(value: object) -> Iterator[yaml.Event]:
    if isinstance(value, Mapping):
        yield yaml.MappingStartEvent(None, None, True)
        for key in sorted(value, key=functools.cmp_to_key(_compare)):
            # Upstream leaves this key bare, and then its own reader takes it for a merge.
            yield _scalar(key, '"' if key == "<<" else _style(key))
            yield from _events(value[key])
        yield yaml.MappingEndEvent()
    elif isinstance(value, list | tuple):
        yield yaml.SequenceStartEvent(None, None, True)
        for item in value:
            yield from _events(item)
        yield yaml.SequenceEndEvent()
    elif isinstance(value, str):
        yield _scalar(value, _style(value))
    elif isinstance(value, float):
        yield _scalar(_fraction(value))
    else:
        yield _scalar("null" if value is None else str(value).lower())


def _scalar(text: str, style: str | None = None) -> yaml.ScalarEvent:
    return yaml.ScalarEvent(None, None, (True, True), text, style=style)


def _style(text: str) -> str | None:
    """None leaves the text bare, or in single quotes where YAML's syntax needs them."""
    if "\n" in text:
        return "|"
    retyped = text in _KEYWORDS or _NOT_FINITE.fullmatch(text) or _BASE_60.fullmatch(text)
    return '"' if retyped or _is_number(text) or _is_time(text) else None


def _is_number(text: str) -> bool:
    if text.startswith("_") or (text.startswith(".") and re.search(r"\D_|_(\D|\Z)", text)):
        return False
    digits = re.sub(r"\A0b([-+])", r"\g<1>0b", text.replace("_", ""))  # Go also reads 0b-1 as a number.
    if _OTHER_BASE.fullmatch(digits):
        number = int(digits, 0)
        return -(2**63) <= number < (2**63 if digits[0] == "+" else 2**64)
    return bool(_DECIMAL.fullmatch(digits)) and math.isfinite(float(digits))


def _is_time(text: str) -> bool:
    if _TIME.fullmatch(text):
        year, month, day, hour, minute, second = map(int, [*re.findall(r"\d+", text), 0, 0, 0][:6])
        with contextlib.suppress(ValueError):
            return bool(datetime(year or 2000, month, day, hour, minute, second))  # noqa: DTZ001
    return False


def _fraction(value: float) -> str:
    """Go writes an exponent from a million up, but JSON has already made whole numbers integers."""
    if value.is_integer() and abs(value) < 2**63:
        return str(int(value))
    if abs(value) < 1e6:
        return repr(value)
    return f"{value:.{len(Decimal(repr(value)).normalize().as_tuple().digits) - 1}e}"


def _compare(a: str, b: str) -> int:
    """Natural order: eth2 comes before eth10, and a letter after any other character."""
    shared = a[: next((i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(b))]
    if shared in (a, b):
        return len(a) - len(b)
    within_a_number = re.search(r"[1-9][0-9]*\Z", shared) is not None

    def rank(text: str) -> tuple[bool, int, int, str]:
        rest = text[len(shared) :]
        digits = _DIGITS.findall(rest)[0]
        return rest[0].isalpha(), int(("1" if within_a_number else "0") + digits), len(digits), rest[0]

    return -1 if rank(a) < rank(b) else 1
