"""Addresses and ranges, in the spelling that OpenStack gives back."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable


def parse_range(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    """A bare address is a range of one, and host bits are dropped."""
    try:
        return ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None


def is_address(text: str) -> bool:
    return "/" not in text and parse_range(text) is not None


def ranges(texts: Iterable[str], version: int | None = None) -> tuple[str, ...]:
    """The valid ranges, optionally of one IP version: normalised, sorted and without repeats."""
    parsed = map(parse_range, texts)
    return tuple(sorted({str(found) for found in parsed if found and version in (None, found.version)}))
