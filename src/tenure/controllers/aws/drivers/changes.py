"""What the driver of a kind yields from `changes`, and ways to build it."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Container, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias, TypeVar

from tenure import Difference, Model, to_json
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.drivers.comparing import covers
from tenure.controllers.aws.models.shapes import Data, wire_name

T = TypeVar("T")

Send: TypeAlias = Callable[[Aws], Awaitable[object]]


@dataclasses.dataclass(frozen=True, repr=False)
class _Request:
    operation: str
    parameters: Data
    names: Data = dataclasses.field(default_factory=dict)
    """What names the resource. Only those that the operation takes are sent."""

    async def __call__(self, aws: Aws) -> Data:
        names = await aws.taken_by(self.operation, self.names) if self.names else {}
        return await aws(self.operation, **names, **self.parameters)


class AwsFix(NamedTuple):
    """A `Fix` whose request still needs a login. `AwsDriver.fixes` supplies that."""

    differences: Sequence[Difference]
    send: Send
    alone: bool = False
    """AWS takes no further change until it has finished this one."""
    applies: Sequence[str] = ()
    """The names in the driver's `tracked` that this sends."""

    @property
    def operation(self) -> str:
        """Empty unless `send` is one plain request."""
        return self.send.operation if isinstance(self.send, _Request) else ""


def change(field: str, before: object, after: object, send: Send) -> AwsFix:
    return AwsFix([difference(field, before, after)], send)


def difference(field: str, before: object, after: object) -> Difference:
    """Models are shown as a manifest has them."""
    return Difference(field, to_json(before), to_json(after))


def request(operation: str, /, **parameters: Any) -> Send:
    return _Request(operation, parameters)


def request_about(names: Data, operation: str, /, **parameters: Any) -> Callable[[Aws], Awaitable[Data]]:
    return _Request(operation, parameters, names)


def by_key(
    field: str,
    want: Mapping[str, T],
    have: Mapping[str, T],
    *,
    put: Callable[[T], Send],
    drop: Callable[[T], Send],
    droppable: Container[str] | None = None,
    same: Callable[[T, T], bool] = covers,
) -> Iterator[AwsFix]:
    """For a list whose items AWS changes one by one. What is added comes before what is dropped.

    With `droppable`, any other item that the spec lacks stays.
    """
    for key, item in want.items():
        if key not in have or not same(item, have[key]):
            yield change(f"{field}[{key}]", have.get(key), item, put(item))
    for key, item in have.items():
        if key not in want and (droppable is None or key in droppable):
            yield change(f"{field}[{key}]", item, None, drop(item))


async def all_or_none(aws: Aws, steps: Sequence[tuple[Send, Send]], last: Send) -> None:
    """Sends the first of each pair, and then `last`. If AWS refuses one, the second ones undo the rest."""
    undo: list[Send] = []
    try:
        for do, reverse in steps:
            await do(aws)
            undo.append(reverse)
        await last(aws)
    except AwsError as error:
        for reverse in reversed(undo) if error.changed_nothing else ():
            await reverse(aws)
        raise


async def with_room(aws: Aws, add: Send, limit: str, spare: Sequence[tuple[Send, Send]]) -> bool:
    """Sends `add`. If it is refused with the code `limit`, the `spare` steps make room, as in `all_or_none`.

    Returns whether they were needed.
    """
    try:
        await add(aws)
    except AwsError as error:
        if error.code != limit or not spare:
            raise
        await all_or_none(aws, spare, add)
        return True
    return False


class Edit:
    """Gathers the differences that one request fixes."""

    def __init__(self) -> None:
        self.differences: list[Difference] = []
        self.parameters: Data = {}

    def add(self, field: str, have: object, want: object, /, **parameters: Any) -> None:
        self.differences.append(difference(field, have, want))
        self.parameters |= parameters

    def values(self, want: Model | None, have: Model | None, *names: str, under: str = "") -> None:
        """Fields that the request takes under their own names. An unset field is not changed."""
        for name in names if want else ():
            assert want
            wanted, actual = getattr(want, name), getattr(have, name, None)
            if not covers(wanted, actual):
                self.add(under + wire_name(type(want), name), actual, wanted, **{name: wanted})

    def members(self, field: str, have: Iterable[str] | None, want: Iterable[str] | None, name: str) -> None:
        """A set that the request changes by Add<name> and Remove<name>. None leaves it alone."""
        before, after = set(have or ()), set(want or ())
        if want is not None and before != after:
            steps = {f"Add{name}": after - before, f"Remove{name}": before - after}
            self.add(field, sorted(before), sorted(after), **{k: sorted(v) for k, v in steps.items() if v})

    def nest(self, name: str, inner: Edit) -> None:
        self.differences += inner.differences
        self.parameters |= {name: inner.parameters} if inner.parameters else {}

    def as_request(self, operation: str, /, **ids: Any) -> Iterator[AwsFix]:
        """Nothing, if nothing differs."""
        if self.differences:
            yield AwsFix(self.differences, request(operation, **ids, **self.parameters))
