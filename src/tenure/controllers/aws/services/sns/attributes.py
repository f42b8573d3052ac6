"""What topics and subscriptions share: a map of texts, of which one request sets one."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

from tenure.controllers.aws.drivers.changes import AwsFix, change
from tenure.controllers.aws.drivers.kind import Found, P
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.models.shapes import wire_name

_SWITCHES = "fifo_topic", "content_based_deduplication", "raw_message_delivery"


class SnsDriver(NamedDriver[P]):
    service, adoption_key = "sns", "arn"
    not_found = ("NotFound",)
    terminal_codes = ("InvalidParameter",)
    sets: ClassVar[str]
    """The operation that sets an attribute."""

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field in _SWITCHES:
            return str(want or "false").lower() == str(have or "false").lower()
        if field == "delivery_policy" and want and have:
            with contextlib.suppress(ValueError, RecursionError):
                return _is_within(json.loads(want), json.loads(have))
        return super().same(field, want, have)

    def attribute_changes(self, wanted: Mapping[str, str], found: Found) -> Iterator[AwsFix]:
        have = self.spec_of(found, ())
        for name, value in wanted.items():
            if not self.same(name, value, actual := getattr(have, name)):
                # SNS refuses an empty text for these two.
                sent = value or {"filter_policy": "{}", "redrive_policy": None}.get(name, "")
                send = self.call(found, self.sets, AttributeName=attribute(name), AttributeValue=sent)
                yield change(wire_name(type(have), name), actual, value, send)


def attribute(field: str) -> str:
    return "".join(
        word.upper() if word in ("http", "sqs") else word.capitalize() for word in field.split("_")
    )


def _is_within(want: Any, have: Any) -> bool:
    """SNS fills in what a delivery policy leaves out."""
    if isinstance(want, dict) and isinstance(have, dict):
        return all(_is_within(value, have.get(key)) for key, value in want.items())
    return want is None or bool(want == have)
