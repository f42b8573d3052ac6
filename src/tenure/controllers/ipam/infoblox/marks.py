"""Which claim owns which address of a host record, as written in the record's comment.

A comment needs no attribute definition on the grid. Among other people's words it holds one mark for each
address of ours. This is stored data:

    tenure:MARKER=192.0.2.7                 this address
    tenure:MARKER=192.0.2.0/24!192.0.2.5    the address in this subnet that has no other mark, except .5

The grid chooses an address only while it stores the comment, so the request that allocates writes the
second form, and the next change to the record turns it into the first.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Mapping

MAX_COMMENT = 256

_MARK = re.compile(r"(?:^|\s)tenure:([a-z0-9-]+)=([0-9a-f.:/!]*[0-9a-f:])")


class Unclear(Exception):
    """The comment does not say which address a marker owns."""


def owners(comment: str, addresses: Iterable[str]) -> dict[str, str]:
    """The marker of each marked address. A mark whose address is not on the record means nothing."""
    held = list(addresses)
    marks = _MARK.findall(comment)
    found = {value: marker for marker, value in reversed(marks) if value in held}
    for marker, value in marks:
        subnet, *excepted = value.split("!")
        if "/" not in subnet or marker in found.values():
            continue
        try:
            network = ipaddress.ip_network(subnet)
        except ValueError:
            continue
        new = [a for a in held if a not in found and a not in excepted and ipaddress.ip_address(a) in network]
        if len(new) > 1:
            raise Unclear(
                f"{' and '.join(new)} both fit the mark tenure:{marker}={value}; "
                f"in the comment, replace {value} with the address that the claim got"
            )
        if new:
            found[new[0]] = marker
    return found


def is_bound(comment: str, marker: str, address: str) -> bool:
    """Whether the mark names the address itself."""
    return (marker, address) in _MARK.findall(comment)


def next_in(subnet: str, unmarked: Iterable[str]) -> str:
    """The value of a mark for the address that the grid is about to choose."""
    network = ipaddress.ip_network(subnet)
    return "!".join([str(network), *(a for a in unmarked if ipaddress.ip_address(a) in network)])


def with_marks(comment: str, marks: Mapping[str, str]) -> str:
    """The comment with exactly these marks, given as value to marker, after what other people wrote."""
    words = [_MARK.sub("", comment).strip(), *(f"tenure:{marker}={value}" for value, marker in marks.items())]
    return " ".join(filter(None, words))
