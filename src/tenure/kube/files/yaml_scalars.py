"""The type of an unquoted YAML scalar, decided as kubectl decides it.

PyYAML's own rules differ: they make dates, and read `12:30:45` or an all-digit IPv6 address as a
number in base 60.
"""

from __future__ import annotations

import math
import re

Scalar = str | int | float | bool | None


def _spellings(words: str) -> list[str]:
    return [form for word in words.split() for form in (word, word.capitalize(), word.upper())]


_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(["", *_spellings("~ null")], None),
    **dict.fromkeys(_spellings("y yes true on"), True),
    **dict.fromkeys(_spellings("n no false off"), False),
    **dict.fromkeys([".inf", ".Inf", ".INF", "+.inf", "+.Inf", "+.INF"], math.inf),
    **dict.fromkeys(["-.inf", "-.Inf", "-.INF"], -math.inf),
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_INT64 = range(-(2**63), 2**63)


def resolve(text: str) -> Scalar:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if match := _INTEGER.fullmatch(digits):
        integer = int(digits, 8 if match["octal"] else 0)
        if _INT64.start <= integer < 2**64:
            return integer
    if _FLOAT.fullmatch(digits) and math.isfinite(number := float(digits)):
        # kubectl goes through JSON, where 1.0 is written 1.
        return int(number) if number.is_integer() and int(number) in _INT64 else number
    return text
