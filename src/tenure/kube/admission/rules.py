"""Admission rules beyond a model's own `problems()`: defaults, and checks that need more than the object."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from tenure.kube.client.api import Client
from tenure.kube.model.base import Problem
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Kind, Resource, kind_of

T = TypeVar("T", bound=Resource)
K = TypeVar("K", bound=Resource)


@dataclasses.dataclass(frozen=True)
class Review(Generic[T]):
    """A request to create an object (no `old`), to change its spec, or to delete it (no `new`)."""

    old: T | None
    new: T | None
    _client: Client = dataclasses.field(repr=False)
    _reads: Sequence[Kind] = dataclasses.field(repr=False)

    async def list(self, model: type[K], *, namespace: str = "") -> Sequence[K]:
        """A live list, by default of all namespaces."""
        if kind_of(model) not in self._reads:
            raise TypeError(f"add {model.__name__} to `reads=` of the @validates function")
        found = await self._client.list(model, namespace)
        return [obj for obj in found.items if not isinstance(obj, Undecodable)]


Check = Callable[[Review[T]], Awaitable[Iterable[Problem] | None]]


@dataclasses.dataclass(frozen=True)
class Validator:
    check: Check[Any]
    reads: tuple[Kind, ...]
    deletes: bool


@dataclasses.dataclass
class Rules:
    defaulters: list[Callable[[Any], Any]] = dataclasses.field(default_factory=list)
    validators: list[Validator] = dataclasses.field(default_factory=list)

    def defaulted(self, obj: T) -> T:
        for fill in self.defaulters:
            obj = fill(obj)
        return obj


_RULES: defaultdict[Kind, Rules] = defaultdict(Rules)


def rules_of(kind: Kind) -> Rules:
    return _RULES[kind]


def defaults(*models: type[T]) -> Callable[[Callable[[T], T]], Callable[[T], T]]:
    """Registers a function that returns the object with defaults filled in that a schema cannot express.

    The webhook stores what it changes, and `tenure validate` applies it before checking.
    """

    def register(fill: Callable[[T], T]) -> Callable[[T], T]:
        for model in models:
            rules_of(kind_of(model)).defaulters.append(fill)
        return fill

    return register


def validates(
    *models: type[T], reads: Sequence[type[Resource]] = (), deletes: bool = False
) -> Callable[[Check[T]], Check[T]]:
    """Registers an async function that the webhook asks about each object that has passed `problems()`.

    Problems that it returns make the request invalid (422). A Failure that it raises refuses the
    request (400). With `deletes` it is asked about deletions too. It must have no effects.
    """

    def register(check: Check[T]) -> Check[T]:
        for model in models:
            rules_of(kind_of(model)).validators.append(Validator(check, tuple(map(kind_of, reads)), deletes))
        return check

    return register
