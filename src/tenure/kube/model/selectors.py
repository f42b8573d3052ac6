"""Label selectors, in kubectl's syntax and as the LabelSelector objects of specs."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Mapping

import msgspec

from tenure.kube.model.base import to_json

_KEY, _VALUE = r"\s*(?P<key>[\w./-]+)", r"\s*(?:[\w.-]+\s*)?"
_EXISTS = re.compile(rf"(?:\s*(?P<no>!))?{_KEY}\s*", re.ASCII)
_EQUALS = re.compile(rf"{_KEY}\s*(?:(?P<no>!=)|==?)(?P<values>{_VALUE})", re.ASCII)
_AMONG = re.compile(rf"{_KEY}\s+(?P<no>not)?in\s*\((?P<values>{_VALUE}(?:,{_VALUE})*)\)\s*", re.ASCII)
_OUTER_COMMA = re.compile(r",(?![^()]*\))")


class _Expression(msgspec.Struct):
    key: str
    operator: str
    values: list[str] | None = None


class _LabelSelector(msgspec.Struct, rename="camel"):
    match_labels: dict[str, str] | None = None
    match_expressions: list[_Expression] | None = None


@dataclasses.dataclass(frozen=True)
class _Term:
    key: str
    values: frozenset[str] | None
    """None if any value will do."""
    negated: bool = False

    def matches(self, labels: Mapping[str, str]) -> bool:
        found = self.key in labels and (self.values is None or labels[self.key] in self.values)
        return found != self.negated


class Selector:
    """Tests labels as Kubernetes does. An empty selector, or None, matches everything.

    Give it text such as `tier=web,zone in (a,b)`, or a model or JSON with `matchLabels` and
    `matchExpressions`. It raises a ValueError that names the part that is wrong.
    """

    def __init__(self, selector: object) -> None:
        self._terms = _parse(selector) if isinstance(selector, str) else _read(selector)

    def matches(self, labels: Mapping[str, str]) -> bool:
        """Whether the labels meet every requirement."""
        return all(term.matches(labels) for term in self._terms)


def label_keys(selector: str) -> set[str]:
    """The labels that a selector looks at."""
    return {term.key for term in _parse(selector)}


@functools.lru_cache(maxsize=16)
def _parse(text: str) -> tuple[_Term, ...]:
    return tuple(map(_parse_term, _OUTER_COMMA.split(text))) if text.strip() else ()


def _parse_term(text: str) -> _Term:
    if match := _EXISTS.fullmatch(text):
        return _Term(match["key"], None, bool(match["no"]))
    if match := _EQUALS.fullmatch(text) or _AMONG.fullmatch(text):
        return _Term(match["key"], frozenset(map(str.strip, match["values"].split(","))), bool(match["no"]))
    raise ValueError(f"{text!r} is not part of a label selector; write a=b, a!=b, a in (b,c), a or !a")


def _read(selector: object) -> tuple[_Term, ...]:
    try:
        stated = msgspec.convert({} if selector is None else to_json(selector), _LabelSelector)
    except msgspec.ValidationError as error:
        raise ValueError(f"this is not a label selector: {error}") from None
    terms = [_Term(key, frozenset([value])) for key, value in (stated.match_labels or {}).items()]
    for i, each in enumerate(stated.match_expressions or ()):
        if each.operator not in (("In", "NotIn") if each.values else ("Exists", "DoesNotExist")):
            raise ValueError(
                f"matchExpressions[{i}] must be In or NotIn with values, or Exists or DoesNotExist without"
            )
        negated = each.operator in ("NotIn", "DoesNotExist")
        terms.append(_Term(each.key, frozenset(each.values) if each.values else None, negated))
    return tuple(terms)
