"""Differences that a person has told Tenure to leave: `tenure.dev/ignore-fields` and `tenure.dev/drift`."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping, Sequence

from tenure.kube.model.base import Model, fields_of, replace
from tenure.lifecycle.declare.driver import Difference
from tenure.lifecycle.ledger.instructions import DRIFT, IGNORE_FIELDS
from tenure.lifecycle.ledger.markers import is_marker
from tenure.lifecycle.outcomes import Failure, Wait


def is_ignored(difference: Difference, ignored: Iterable[str]) -> bool:
    """A name covers its parts, so `tags` covers `tags[team]`."""
    if is_bookkeeping(difference):
        return False
    field = _plain(difference.field)
    names = map(_plain, ignored)
    return any(field == name or field.startswith((name + ".", name + "[")) for name in names)


def is_bookkeeping(difference: Difference) -> bool:
    """Whether the difference is about the marker, or another tag of Tenure's own."""
    return "tenure" in difference.field or (isinstance(difference.after, str) and is_marker(difference.after))


def with_actual_values(want: object, differences: Iterable[Difference]) -> object:
    """What is wanted, with the provider's present value in each field that has a difference's name.

    One request often carries every field, and would otherwise overwrite those that are ignored.
    """
    actual = {_plain(each.field): each.before for each in differences if not each.sensitive}
    if isinstance(want, Model):
        names = [field.name for field in fields_of(type(want))]
        return replace(want, **{name: actual[_plain(name)] for name in names if _plain(name) in actual})
    if dataclasses.is_dataclass(want) and not isinstance(want, type):
        names = [field.name for field in dataclasses.fields(want) if field.init]
        return dataclasses.replace(want, **{n: actual[_plain(n)] for n in names if _plain(n) in actual})
    if isinstance(want, Mapping):
        return {key: actual.get(_plain(str(key)), value) for key, value in want.items()}
    return want


def heeded(slot: str, differences: Sequence[Difference], ignored: Sequence[str]) -> Sequence[Difference]:
    """The differences that one request may remove. Raises if it would remove an ignored one too."""
    wanted = [each for each in differences if not is_ignored(each, ignored)]
    if wanted and len(wanted) < len(differences):
        left = ", ".join(dict.fromkeys(each.field for each in differences if each not in wanted))
        raise Failure(
            "CannotIgnore",
            f"{slot}: the request that changes {wanted[0].field} would also overwrite {left}, so it is not "
            f"sent; put the provider's value into the spec, or take the field out of {IGNORE_FIELDS}",
        )
    return wanted


def cannot_tell(slot: str, driver: str) -> Failure:
    return Failure(
        "CannotIgnore",
        f"{slot}: driver {driver} cannot say what it would change, so nothing is changed; remove "
        f"{IGNORE_FIELDS}, or give the driver `differences` or `fixes`",
    )


def reported(findings: Sequence[str], seconds: float | None) -> Wait:
    return Wait("Drifted", f"{'. '.join(findings)}. Left as it is, since {DRIFT}=report", seconds=seconds)


def _plain(name: str) -> str:
    """So that `spec.maxSize` in an annotation names a driver's `max_size`."""
    return name.removeprefix("spec.").replace("_", "").lower()
