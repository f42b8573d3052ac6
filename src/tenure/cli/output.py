"""Writing reports."""

from __future__ import annotations

import json


def print_json(report: object) -> None:
    print(json.dumps(report, indent=2), flush=True)


def printable(text: str) -> str:
    """The text with control characters spelled out, so that a file or an object cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}" + ("" if number == 1 else "s")
