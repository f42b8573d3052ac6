"""Label selectors in kubectl's syntax."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Mapping

_KEY = r"\s*(?P<key>[\w./-]+)\s*"
_EXISTS = re.compile(rf"\s*(?P<no>!)?{_KEY}")
_EQUALS = re.compile(rf"{_KEY}(?:(?P<no>!=)|==?)\s*(?P<values>[\w.-]*)\s*")
_AMONG = re.compile(rf"{_KEY}\s(?P<no>not)?in\s*\((?P<values>[\w.,\s-]*)\)\s*")
_OUTER_COMMA = re.compile(r",(?![^()]*\))")


@dataclasses.dataclass(frozen=True)
class _Term:
    key: str
    values: frozenset[str] | None
    negated: bool

    def matches(self, labels: Mapping[str, str]) -> bool:
        found = self.key in labels and (self.values is None or labels[self.key] in self.values)
        return found != self.negated


@dataclasses.dataclass(frozen=True)
class Selector:
    terms: tuple[_Term, ...]

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(term.matches(labels) for term in self.terms)


@functools.lru_cache(maxsize=16)
def parse_selector(text: str) -> Selector:
    """Raises ValueError."""
    return Selector(tuple(map(_term, _OUTER_COMMA.split(text))) if text.strip() else ())


def _term(text: str) -> _Term:
    if match := _EXISTS.fullmatch(text):
        return _Term(match["key"], None, bool(match["no"]))
    if match := _EQUALS.fullmatch(text) or _AMONG.fullmatch(text):
        return _Term(match["key"], frozenset(map(str.strip, match["values"].split(","))), bool(match["no"]))
    raise ValueError(f"{text!r} is not part of a label selector; write a=b, a!=b, a in (b,c), a or !a")
