"""Domain names, as Route 53 shows them."""

from __future__ import annotations

import re


def normal(name: str) -> str:
    """In lower case, with an octal escape for any character but a letter, a digit, `-`, `_` and `.`."""
    plain = re.sub(r"\\([0-3][0-7]{2})", lambda match: chr(int(match[1], 8)), name).lower()
    return re.sub(r"[^a-z0-9._-]", lambda match: f"\\{ord(match[0]):03o}", plain)


def absolute(name: str) -> str:
    return normal(name).removesuffix(".") + "."


def in_zone(name: str | None, zone: str) -> str:
    """As ACK reads the name of a record: it is under the zone's, unless it ends in a dot."""
    return absolute(name if name and name.endswith(".") else f"{name}.{zone}" if name else zone)


def readable(name: str) -> str:
    return name.replace("\\052", "*")
