"""Which indexes of a template are in use. The Metal3Data objects decide; claims give only hints."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from tenure import Allocation, Taken, note_of
from tenure.controllers.metal3.models.fields import MOST_ITEMS
from tenure.controllers.metal3.models.kinds import HeldIndex, Metal3Data, Metal3DataClaim, template_ref

CHOSEN = "tenure.dev/index"
"""A claim's note, from before its Metal3Data is created, so that a retry uses a late create's name."""

_END = 2**31
_NUMBER = re.compile(r"0|[1-9][0-9]{0,9}")


def bound_index(claim: Metal3DataClaim) -> range | None:
    """The index that the claim's status has announced."""
    return _ending(claim.status.rendered_data.name) if claim.status.rendered_data else None


def expected_index(claim: Metal3DataClaim) -> range | None:
    return bound_index(claim) or _ending(note_of(claim, CHOSEN) or "")


def _ending(name: str) -> range | None:
    number = name.rpartition("-")[2]
    return range(int(number), int(number) + 1) if _NUMBER.fullmatch(number) and int(number) < _END else None


HELD = Allocation(
    Metal3Data, pool=lambda data: data.template, holds=lambda data: range(data.index, data.index + 1)
)

NAMED = Allocation(
    Metal3Data,
    pool=lambda data: template_ref(data.namespace, data.name.rpartition("-")[0]),
    holds=lambda data: _ending(data.name),
)
"""An old Metal3Data of another template can occupy the name that an index of this one needs."""

EXPECTED = Allocation(
    Metal3DataClaim,
    pool=lambda claim: claim.template,
    holds=lambda claim: None if claim.deleting else expected_index(claim),
)
"""Reserves the index of a missing Metal3Data for the claim that will create it again."""


def lowest_free(tables: Sequence[Taken]) -> range | None:
    """The lowest index that none of the tables has."""
    start = 0
    while True:
        found = [table.lowest_free([range(start, _END)]) for table in tables]
        starts = [span.start for span in found if span]
        if len(starts) < len(tables):
            return None
        if max(starts) == start:
            return range(start, start + 1)
        start = max(starts)


def listed(data: Iterable[Metal3Data]) -> tuple[HeldIndex, ...]:
    """As much of the table as a template's status admits."""
    claims = {each.index: each.spec.claim.name for each in data if each.spec.claim.name}
    return tuple(HeldIndex(name=claims[index], index=index) for index in sorted(claims)[:MOST_ITEMS])
