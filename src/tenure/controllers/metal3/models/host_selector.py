"""A machine's `hostSelector`. Its operators are those of kubectl's syntax, which a LabelSelector lacks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Annotated

from tenure import Model, Problem, Schema
from tenure.controllers.metal3.models.fields import MOST_ITEMS, Text, keyed_by

SUBDOMAIN = re.compile(r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
LABEL_VALUE = re.compile(r"([A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?)?", re.ASCII)

_INTEGER = re.compile(r"[0-9]{1,18}")
_AMONG, _NOT_AMONG = ("=", "==", "in"), ("!=", "notin")
_ABSENT = ("!", "doesnotexist")
_COMPARING = ("gt", "lt")


class Requirement(Model):
    """A test of one label."""

    key: Text
    """The label."""
    operator: str
    """One of =, ==, !=, in, notin, exists, !, doesnotexist, gt and lt, in any case."""
    values: Annotated[tuple[Text, ...], Schema(max_items=MOST_ITEMS, list_type="set")] = ()
    """What to compare its value with."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        operator, value = self.operator.lower(), labels.get(self.key)
        if operator in _COMPARING:
            if value is None or not _INTEGER.fullmatch(value):
                return False
            return int(value) > int(self.values[0]) if operator == "gt" else int(value) < int(self.values[0])
        if operator in _AMONG + _NOT_AMONG:
            return (value in self.values) == (operator in _AMONG)
        return (value is None) == (operator in _ABSENT)

    def fault(self) -> str:
        operator, count = self.operator.lower(), len(self.values)
        if operator in ("in", "notin"):
            return "" if count else f"{self.operator} needs at least one value"
        if operator in _AMONG + _NOT_AMONG:
            return "" if count == 1 else f"{self.operator} needs exactly one value"
        if operator in _COMPARING:
            is_number = count == 1 and _INTEGER.fullmatch(self.values[0])
            return "" if is_number else f"{self.operator} needs exactly one whole number"
        if operator in ("exists", *_ABSENT):
            return f"{self.operator} takes no values" if count else ""
        return "the operator must be one of =, ==, !=, in, notin, exists, !, doesnotexist, gt and lt"


class HostSelector(Model):
    """Which hosts a machine may take. They must meet every requirement."""

    match_labels: Mapping[str, str] = {}
    """Labels that the host must have."""
    match_expressions: Annotated[tuple[Requirement, ...], keyed_by("key")] = ()
    """Further tests of its labels."""

    def matches(self, labels: Mapping[str, str]) -> bool:
        """Assumes that there are no `problems`."""
        has_labels = self.match_labels.items() <= labels.items()
        return has_labels and all(each.matches(labels) for each in self.match_expressions)

    def problems(self, where: str) -> Iterator[Problem]:
        for key, value in self.match_labels.items():
            if fault := _label_fault(key, (value,)):
                yield Problem(f"{where}.matchLabels", fault)
        for i, each in enumerate(self.match_expressions):
            if fault := each.fault() or _label_fault(each.key, each.values):
                yield Problem(f"{where}.matchExpressions[{i}]", fault)


def _label_fault(key: str, values: tuple[str, ...]) -> str:
    prefix, slash, name = key.rpartition("/")
    if not (name and LABEL_VALUE.fullmatch(name)) or (slash and not SUBDOMAIN.fullmatch(prefix)):
        return f"{key[:100]!r} cannot be the key of a label"
    wrong = [value for value in values if not LABEL_VALUE.fullmatch(value)]
    return f"{wrong[0][:100]!r} cannot be the value of a label" if wrong else ""
