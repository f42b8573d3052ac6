"""What an object remembers of its earlier specs, in a note of its ledger.

Losing it destroys nothing: what is forgotten is left alone, or is written once more.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping

import msgspec

from tenure import Resource, note_of
from tenure.controllers.aws.models.annotations import PREFIX

MEMO = PREFIX + "tenure-applied"


class Memo(msgspec.Struct, omit_defaults=True):
    listed: set[str] = msgspec.field(default_factory=set)
    """What the spec has listed, such as a subnet or an index. Nothing else is detached or removed."""
    sent: dict[str, str] = msgspec.field(default_factory=dict)
    """The last values applied of the fields that AWS moves by itself, or does not show."""
    authors: dict[str, str] = msgspec.field(default_factory=dict)
    """Whether a person wrote each safeguard of the spec. Only `safeguards.py` interprets it."""
    adopted_by_ack: bool = False
    """ACK's own annotation says so too, but no manifest has it, so `kubectl replace` drops it."""

    @classmethod
    def of(cls, obj: Resource) -> Memo:
        try:
            return msgspec.json.decode(note_of(obj, MEMO) or "{}", type=cls)
        except msgspec.DecodeError:
            return cls()

    def is_new(self, name: str, tracked: Mapping[str, str]) -> bool:
        """Whether the spec has another value than the one last applied."""
        return name in tracked and self.sent.get(name) != tracked[name]

    @property
    def text(self) -> str | None:
        return msgspec.json.encode(self, order="sorted").decode() if self != Memo() else None


def digest(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()[:16]
