"""Decoding JSON that nests deeper than Python can recurse. The API server stores up to 10,000 levels."""

from __future__ import annotations

import re
from typing import TypeVar

import msgspec

T = TypeVar("T")

_KEPT_LEVELS = 100
_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"|[\[\]{}]')
# Harmless where it is skipped, but it fits no field, so no model is ever given a shortened value.
_CUT = b"1e999"
_CUT_ERROR = "Number out of range"


def decode_json(decoder: msgspec.json.Decoder[T], data: bytes | msgspec.Raw) -> T:
    try:
        return decoder.decode(data)
    except RecursionError:
        return decoder.decode(_without_depths(bytes(data)))


def explain(error: msgspec.ValidationError) -> str:
    """Why a value did not fit. A number out of range can only be our mark for too deep a value."""
    return str(error).replace(_CUT_ERROR, "Nested too deeply").replace("`$.", "`")


def _without_depths(data: bytes) -> bytes:
    kept, start, depth = [], 0, 0
    for token in _TOKEN.finditer(data):
        if token[0] in b"[{":
            depth += 1
            if depth == _KEPT_LEVELS + 1:
                kept.append(data[start : token.start()] + _CUT)
        elif token[0] in b"]}":
            depth -= 1
            if depth == _KEPT_LEVELS:
                start = token.end()
    return b"".join([*kept, data[start:]])
