"""Addresses as integers, and sets of them as ranges. Nothing here loops over addresses.

Each family has its own range of integers, so an IPv4 address never equals an IPv6 one.
"""

from __future__ import annotations

import ipaddress
import json
import re
from collections.abc import Iterable, Sequence

IPV6 = range(1 << 128)
IPV4 = range(IPV6.stop, IPV6.stop + (1 << 32))

_LENGTH = re.compile(r"0|[1-9][0-9]{0,2}")
_LONGEST_QUOTE = 100


def parse_address(text: str) -> int:
    """Raises ValueError for anything but one address. A zone, as in fe80::1%eth0, is ignored."""
    try:
        if ":" not in text:
            return IPV4.start + int(ipaddress.IPv4Address(text))
        return int(ipaddress.IPv6Address(text))
    except ValueError:
        pass
    raise ValueError(f"{quoted(text)} is not an IP address")


def parse_cidr(text: str) -> tuple[int, int]:
    """The address as written, host bits included, and the prefix length."""
    written, _, length = text.partition("/")
    try:
        address = parse_address(written)
        if "%" not in written and _LENGTH.fullmatch(length) and int(length) <= width(address):
            return address, int(length)
    except ValueError:
        pass
    raise ValueError(f"{quoted(text)} is not a CIDR; write an address, a slash and a prefix length")


def parse_entry(text: str) -> range:
    """An address, an inclusive range `first-last`, or a CIDR, which means its whole network."""
    if "/" in text:
        return network(*parse_cidr(text))
    if "-" not in text:
        return network(address := parse_address(text), width(address))
    try:
        first, last = map(parse_address, text.split("-"))
    except ValueError:
        raise ValueError(f"{quoted(text)} is not a range; write both ends in full") from None
    if family(first) != family(last):
        raise ValueError(f"{quoted(text)} mixes IPv4 and IPv6")
    if first > last:
        raise ValueError(f"{quoted(text)} ends before it begins")
    return range(first, last + 1)


def format_address(address: int) -> str:
    if address in IPV4:
        return str(ipaddress.IPv4Address(address - IPV4.start))
    parsed = ipaddress.IPv6Address(address)
    return f"::ffff:{parsed.ipv4_mapped}" if parsed.ipv4_mapped else parsed.compressed


def family(address: int) -> str:
    return "IPv4" if address in IPV4 else "IPv6"


def width(address: int) -> int:
    return 32 if address in IPV4 else 128


def network(address: int, length: int) -> range:
    block = 1 << (width(address) - length)
    first = address - address % block
    return range(first, first + block)


def size(spans: Iterable[range]) -> int:
    # len() stops at 2**63.
    return sum(span.stop - span.start for span in spans)


def union(spans: Iterable[range]) -> list[range]:
    """The same numbers as ascending ranges that neither overlap nor touch."""
    merged: list[range] = []
    for span in sorted(filter(None, spans), key=lambda span: span.start):
        if merged and span.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, span.stop))
        else:
            merged.append(span)
    return merged


def subtract(spans: Iterable[range], holes: Iterable[range]) -> list[range]:
    """The numbers in `spans` and not in `holes`, in the form that `union` gives."""
    left: list[range] = []
    ahead = union(holes)[::-1]
    for span in union(spans):
        start = span.start
        while ahead and ahead[-1].start < span.stop:
            left.append(range(start, ahead[-1].start))
            start = max(start, ahead[-1].stop)
            if start > span.stop:
                break
            ahead.pop()
        left.append(range(start, span.stop))
    return list(filter(None, left))


def whole_blocks(spans: Sequence[range], block: int) -> list[range]:
    """Each range cut down to the aligned blocks of this size that lie wholly inside it."""
    cut = (range(-(-span.start // block) * block, span.stop // block * block) for span in spans)
    return list(filter(None, cut))


def quoted(text: str) -> str:
    return json.dumps(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")
