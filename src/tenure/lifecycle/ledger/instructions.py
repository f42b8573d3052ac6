"""The annotations by which a person tells any controller what to do with one object.

A value that is not known is an error, and so is a key that nearly matches or a label in place of an
annotation. Taking any of them for "nothing was asked" could destroy what the person meant to keep.
"""

from __future__ import annotations

import difflib
import functools
import re
from collections.abc import Iterator
from typing import Literal, TypeAlias, cast

from msgspec import Struct

from tenure.kube.model.resource import Meta
from tenure.lifecycle.ledger.policies import DELETION_POLICY, MOVED_TO
from tenure.lifecycle.outcomes import Failure

PAUSED = "tenure.dev/paused"
DRIFT = "tenure.dev/drift"
IGNORE_FIELDS = "tenure.dev/ignore-fields"
MOVED_FROM = "tenure.dev/moved-from"
UNDELETING = "tenure.dev/undeleting"
"""Set by `tenure undelete` on the deleting object, whose teardown then stops."""

DeletionPolicy = Literal["delete", "retain", "protect"]
Name: TypeAlias = tuple[str, str]
"""A namespace and a name."""

_CHOICES = {
    DELETION_POLICY: ("retain", "protect", "delete"),
    PAUSED: ("true", "", "false"),
    DRIFT: ("report", "repair"),
}
_KEYS = {key.partition("/")[2]: key for key in (*_CHOICES, IGNORE_FIELDS, MOVED_FROM, MOVED_TO)}
_NAME = re.compile(r"(?:([a-z0-9][-a-z0-9]{0,62})/)?([a-z0-9][-.:a-z0-9]{0,252})")
_FIELD = re.compile(r"[^\s,]{1,256}")


class Instructions(Struct, frozen=True, kw_only=True):
    policy: DeletionPolicy | None = None
    paused: bool = False
    reports_drift: bool = False
    ignored: tuple[str, ...] = ()
    moved_from: Name | None = None
    moved_to: Name | None = None


_NONE = Instructions()


def instructions_in(meta: Meta) -> Instructions:
    """Raises a Failure if any is wrong."""
    given = {}
    for key, meant, value in _attempts(meta):
        if meant not in meta.annotations:
            problem = f"{key}={value[:80]} has no effect; use the annotation {meant}"
            raise Failure("InvalidAnnotation", problem)
        given[meant] = meta.annotations[meant]
    if not given:
        return _NONE
    for key, choices in _CHOICES.items():
        if given.get(key, choices[0]) not in choices:
            raise _invalid(key, given[key], " or ".join(f"`{choice}`" for choice in choices if choice))
    ignored = tuple(filter(None, map(str.strip, given.get(IGNORE_FIELDS, "").split(","))))
    if not all(map(_FIELD.fullmatch, ignored)):
        raise _invalid(IGNORE_FIELDS, given[IGNORE_FIELDS], "field names with commas between them")
    return Instructions(
        policy=cast("DeletionPolicy | None", given.get(DELETION_POLICY)),
        paused=given.get(PAUSED, "false") != "false",
        reports_drift=given.get(DRIFT) == "report",
        ignored=ignored,
        moved_from=_other_object(meta, MOVED_FROM),
        moved_to=_other_object(meta, MOVED_TO),
    )


def may_be_moved_from(meta: Meta) -> set[str]:
    """The names in its own namespace from which the object seems to be moved, however badly it says so.

    An object with such a name waits, rather than be destroyed while somebody corrects a spelling.
    """
    names = set()
    for _, meant, value in _attempts(meta):
        if meant == MOVED_FROM:
            valid = _NAME.fullmatch(value)
            if not valid or valid[1] in (None, meta.namespace):
                names.add(value.rpartition("/")[2].strip().lower())
    return names


def _attempts(meta: Meta) -> Iterator[tuple[str, str, str]]:
    """Each annotation and label that is meant as an instruction: its key, the right key, and its value."""
    for part in (meta.annotations, meta.labels):
        for key, value in part.items():
            if meant := _meant_by(key):
                yield key, meant, value


@functools.lru_cache(maxsize=1024)
def _meant_by(key: str) -> str | None:
    prefix, _, name = key.lower().rpartition("/")
    if not key.lower().startswith("tenure"):
        return _KEYS.get(name) if difflib.get_close_matches(prefix, ["tenure.dev"], cutoff=0.85) else None
    if "polic" in name or "protect" in name:
        return DELETION_POLICY
    close = difflib.get_close_matches(name, _KEYS, n=1, cutoff=0.8)
    return _KEYS[close[0]] if close else None


def _other_object(meta: Meta, key: str) -> Name | None:
    if key not in meta.annotations:
        return None
    match = _NAME.fullmatch(meta.annotations[key])
    if match is None or (match[1] and not meta.namespace):
        forms = "NAME or NAMESPACE/NAME" if meta.namespace else "NAME"
        raise _invalid(key, meta.annotations[key], f"the {forms} of an object of the same kind")
    name = match[1] or meta.namespace, match[2]
    if name == (meta.namespace, meta.name):
        raise _invalid(key, meta.annotations[key], "the name of another object")
    return name


def _invalid(key: str, value: str, allowed: str) -> Failure:
    return Failure("InvalidAnnotation", f"annotation {key} can only be {allowed}, not {value[:80]!r}")
