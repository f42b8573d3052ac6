"""Where a resource carries its marker: in one tag, unless it is a security group.

Neutron takes no tags in a create request, so the marker is also the last word of the description. On a
cloud without tags, that is the only place.
"""

from __future__ import annotations

from collections.abc import Iterable

from tenure import is_marker
from tenure.controllers.openstack.cloud.api import Record

_LONGEST_DESCRIPTION = 255


def stamped(description: str, marker: str) -> str:
    """The description with the marker as its last word, in place of any other marker there."""
    text, _, last_word = description.rpartition(" ")
    if not is_marker(last_word):
        text = description
    return f"{text[: _LONGEST_DESCRIPTION - len(marker) - 1]} {marker}".lstrip()


def marker_of(record: Record) -> str | None:
    """The tag takes precedence, because adopting most resources changes only their tags."""
    last_word = (record.get("description") or "").rpartition(" ")[2]
    return next(filter(is_marker, [*sorted(record.get("tags") or ()), last_word]), None)


def plain_tags(record: Record) -> tuple[str, ...]:
    return tuple(sorted({tag for tag in record.get("tags") or () if not is_marker(tag)}))


def tags_with(record: Record, wanted: Iterable[str], marker: str) -> list[str]:
    """The tags that the resource should have. Those that others have added stay."""
    return sorted({*plain_tags(record), *wanted, marker})
