"""The steps of an update. A plan shows their differences, and `update` sends their requests."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from tenure import Difference, to_json
from tenure.controllers.aws.cloud import Aws

Send: TypeAlias = Callable[[Aws], Awaitable[object]]


class Change(NamedTuple):
    differences: Sequence[Difference]
    send: Send


def change(field: str, before: object, after: object, send: Send) -> Change:
    return Change([difference(field, before, after)], send)


def difference(field: str, before: object, after: object) -> Difference:
    """Models are shown as a manifest has them."""
    return Difference(field, to_json(before), to_json(after))


def request(operation: str, /, **parameters: Any) -> Send:
    return lambda aws: aws(operation, **parameters)
