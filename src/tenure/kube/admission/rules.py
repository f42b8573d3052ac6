"""Admission rules beyond a model's own `problems()`: defaults, and checks that need more than the object.

Rules are kept on the model that they are for. A webhook server takes them once, when it starts, so it
enforces what its targets declared and nothing that the process imports afterwards.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from tenure.kube.client.api import Client
from tenure.kube.model.base import Problem
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Kind, Resource, kind_of

T = TypeVar("T", bound=Resource)
K = TypeVar("K", bound=Resource)

_ATTRIBUTE = "__admission__"


@dataclasses.dataclass(frozen=True)
class Review(Generic[T]):
    """A request to create an object (no `old`), to change its spec, or to delete it (no `new`)."""

    old: T | None
    new: T | None
    _client: Client = dataclasses.field(repr=False)
    _reads: Sequence[Kind] = dataclasses.field(repr=False)
    dry_run: bool = False
    """Whether the request will store nothing."""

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


@dataclasses.dataclass(frozen=True)
class Rules:
    defaulters: tuple[Callable[[Any], Any], ...] = ()
    validators: tuple[Validator, ...] = ()

    def defaulted(self, obj: T) -> T:
        for fill in self.defaulters:
            obj = fill(obj)
        return obj


def rules_of(kind: Kind) -> Rules:
    """The rules that the kind's model has now. A module that is imported later does not change the result."""
    rules: Rules = vars(kind.model).get(_ATTRIBUTE, Rules())
    return rules


def _attach(models: Iterable[type[Resource]], more: Rules) -> None:
    for model in models:
        had = rules_of(kind_of(model))
        setattr(model, _ATTRIBUTE, Rules(had.defaulters + more.defaulters, had.validators + more.validators))


def defaults(*models: type[T]) -> Callable[[Callable[[T], T]], Callable[[T], T]]:
    """Adds a function to these models that fills in defaults which a schema cannot express.

    The function returns the changed object. The webhook stores the changes, and `tenure validate`
    applies them before it checks a manifest.
    """

    def attach(fill: Callable[[T], T]) -> Callable[[T], T]:
        _attach(models, Rules(defaulters=(fill,)))
        return fill

    return attach


def validates(
    *models: type[T], reads: Sequence[type[Resource]] = (), deletes: bool = False
) -> Callable[[Check[T]], Check[T]]:
    """Adds an async check to these models. The webhook calls it for objects that satisfy `problems()`.

    Problems that it returns make the request invalid (422). A Failure that it raises refuses the
    request (400). With `deletes` it is called for deletions too. It must have no side effects.
    """

    def attach(check: Check[T]) -> Check[T]:
        _attach(models, Rules(validators=(Validator(check, tuple(map(kind_of, reads)), deletes),)))
        return check

    return attach
