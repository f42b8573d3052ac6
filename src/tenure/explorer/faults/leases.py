"""Moving a Lease into the plan's namespace, so that the managers of different plans all get to lead."""

from __future__ import annotations

import contextlib
import json

_MAGIC = b"k8s\0"
_OBJECT, _METADATA, _NAMESPACE = 2, 1, 3
"""Field numbers: in the envelope, in any object, and in its metadata."""


def in_namespace(body: bytes, namespace: str) -> bytes:
    """The object, as JSON or protobuf, with this namespace. Anything else is left as it is."""
    with contextlib.suppress(ValueError, LookupError, TypeError):
        if body.startswith(_MAGIC):
            return _MAGIC + _protobuf_in(body[len(_MAGIC) :], namespace)
        obj = json.loads(body)
        obj["metadata"]["namespace"] = namespace
        return json.dumps(obj).encode()
    return body


def _protobuf_in(envelope: bytes, namespace: str) -> bytes:
    # A message that comes twice is merged, and the later value of a string wins.
    addition = _field(_METADATA, _field(_NAMESPACE, namespace.encode()))
    fields, at = [], 0
    while at < len(envelope):
        # Each of the envelope's fields is a one-byte tag, a length and that many bytes.
        number, length, shift = envelope[at] >> 3, 0, 0
        while True:
            at += 1
            length, shift = length | (envelope[at] & 0x7F) << shift, shift + 7
            if envelope[at] < 0x80:
                break
        content, at = envelope[at + 1 : at + 1 + length], at + 1 + length
        fields.append(_field(number, content + addition if number == _OBJECT else content))
    return b"".join(fields)


def _field(number: int, content: bytes) -> bytes:
    head, length = [number << 3 | 2], len(content)
    while length >= 0x80:
        head.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes([*head, length]) + content
