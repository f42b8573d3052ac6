"""Indexes over cached objects, kept up to date change by change."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, Generic, TypeVar

from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Kind, Resource, kind_of
from tenure.runtime.logs import log

R = TypeVar("R", bound=Resource)


class Index(Generic[R]):
    """Files the objects of a kind under the keys that a function gives. Declare it once, at module level."""

    def __init__(self, model: type[R], keys: Callable[[R], Iterable[Hashable]]) -> None:
        self.kind = kind_of(model)
        self._keys = keys

    def keys(self, obj: R) -> Collection[Hashable]:
        """The keys that the object is listed under."""
        try:
            return tuple(self._keys(obj))
        except Exception as error:
            # An undecodable object has metadata alone, which is enough for some indexes.
            if not isinstance(obj, Undecodable):
                log.error("an index function failed", object=str(obj.ref), exc_info=error)
            return ()

    def _new_view(self) -> Buckets[R]:
        return Buckets(self)


class Buckets(Generic[R]):
    """The contents of an index for one store."""

    def __init__(self, index: Index[R]) -> None:
        self._index = index
        self._buckets: dict[Hashable, dict[str, R]] = {}

    def get(self, key: Hashable) -> Collection[R]:
        bucket = self._buckets.get(key)
        return bucket.values() if bucket else ()

    def update(self, old: R | None, new: R | None) -> Iterable[Hashable]:
        """Returns the keys of both versions, so that a former owner is woken too."""
        before = self._index.keys(old) if old else ()
        after = self._index.keys(new) if new else ()
        if old:
            for key in before:
                if key not in after and (bucket := self._buckets.get(key)):
                    del bucket[old.metadata.uid]
                    if not bucket:
                        del self._buckets[key]
        if new:
            for key in after:
                self._buckets.setdefault(key, {})[new.metadata.uid] = new
        return after if before == after else {*before, *after}


@functools.cache
def by_namespace(kind: Kind) -> Index[Any]:
    """Every object under its namespace, and under the empty string."""
    return Index(kind.model, lambda obj: {obj.namespace, ""})


@functools.cache
def by_label(kind: Kind, label: str) -> Index[Any]:
    """Objects under `(namespace, value)` and `("", value)`."""

    def keys(obj: Resource) -> Iterable[Hashable]:
        value = obj.metadata.labels.get(label)
        return () if value is None else {(obj.namespace, value), ("", value)}

    return Index(kind.model, keys)
