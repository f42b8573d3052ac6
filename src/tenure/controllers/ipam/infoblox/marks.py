"""Which claim owns which address of a host record, as written in the record's comment.

A comment needs no attribute definition on the grid. Among other people's words it holds one mark for each
address of ours. This is stored data:

    tenure:TAG=192.0.2.7                 this address
    tenure:TAG=192.0.2.0/24!192.0.2.5    the address in this subnet that has no other mark, except .5

The grid chooses an address only while it stores the comment, so the request that allocates writes the
second form, and the next change to the record turns it into the first.
"""

from __future__ import annotations

import base64
import hashlib
import ipaddress
import re
from collections.abc import Iterable, Mapping

MAX_COMMENT = 256

_MARK = re.compile(r"(?:^|\s)tenure:([a-z0-9-]+)=([0-9a-f.:/!]*[0-9a-f:])")


class Unclear(Exception):
    """The comment does not say which address a tag owns."""


def tag(marker: str) -> str:
    """The marker, shortened so that a comment has room for several. It still starts with the installation."""
    if not marker.startswith("tenure-"):
        return marker  # A sweep knows only the tag.
    digest = base64.b32encode(hashlib.sha256(marker.encode()).digest()[:5]).decode().lower()
    return installation(marker) + digest


def installation(marker: str) -> str:
    return marker.removeprefix("tenure-")[:10]


def owners(comment: str, addresses: Iterable[str]) -> dict[str, str]:
    """The tag of each marked address. A mark whose address is not on the record means nothing."""
    held = list(addresses)
    marks = _MARK.findall(comment)
    found = {value: tag for tag, value in reversed(marks) if value in held}
    for tag, value in marks:
        subnet, *excepted = value.split("!")
        if "/" not in subnet or tag in found.values():
            continue
        try:
            network = ipaddress.ip_network(subnet)
        except ValueError:
            continue
        new = [a for a in held if a not in found and a not in excepted and ipaddress.ip_address(a) in network]
        if len(new) > 1:
            raise Unclear(
                f"{' and '.join(new)} both fit the mark tenure:{tag}={value}; "
                f"in the comment, replace {value} with the address that the claim got"
            )
        if new:
            found[new[0]] = tag
    return found


def is_bound(comment: str, tag: str, address: str) -> bool:
    """Whether the mark names the address itself."""
    return (tag, address) in _MARK.findall(comment)


def next_in(subnet: str, unmarked: Iterable[str]) -> str:
    """The value of a mark for the address that the grid is about to choose."""
    network = ipaddress.ip_network(subnet)
    return "!".join([str(network), *(a for a in unmarked if ipaddress.ip_address(a) in network)])


def with_marks(comment: str, marks: Mapping[str, str]) -> str:
    """The comment with exactly these marks, given as value to tag, after what other people wrote."""
    words = [_MARK.sub("", comment).strip(), *(f"tenure:{tag}={value}" for value, tag in marks.items())]
    return " ".join(filter(None, words))
