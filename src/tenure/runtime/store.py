"""The cached objects of one kind. It never goes back in time.

Two sources feed it. The watch is complete but late. Replies to our own requests are current but
cover single objects; they are kept as soon as they arrive, and the watch's older events are skipped.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, Protocol, TypeVar

from tenure.kube.model.base import replace
from tenure.kube.model.resource import Resource
from tenure.runtime.interests import Interests

Key = tuple[str, str]
"""A namespace and a name."""

Listener = Callable[[Resource | None, Resource | None], None]
"""Told of each change as (old, new). Both have one UID: a reused name is a removal and an addition."""


class View(Protocol):
    """Something derived from the objects. `update` returns the keys whose readers should wake."""

    def update(self, old: Any, new: Any) -> Iterable[Hashable]: ...


V = TypeVar("V", bound=View)
V_co = TypeVar("V_co", bound=View, covariant=True)


class ViewSource(Protocol[V_co]):
    def _new_view(self) -> V_co: ...


class _Gone(NamedTuple):
    """The last object of a name that we saw go before the watch did. Without a UID, it may come back."""

    uid: str
    version: int


def key_of(obj: Resource) -> Key:
    return obj.metadata.namespace, obj.metadata.name


def order(resource_version: str) -> int:
    """The version's place among those of its kind, or 0 if it has none that we can tell."""
    return int(resource_version) if resource_version.isdecimal() else 0


class Store:
    def __init__(self, interests: Interests) -> None:
        self.objects: dict[Key, Resource] = {}
        self.listeners: list[Listener] = []
        self._interests = interests
        self._views: dict[object, Any] = {}
        self._complete_to = 0
        self._gone: dict[Key, _Gone] = {}

    def view(self, source: ViewSource[V]) -> V:
        view: V | None = self._views.get(source)
        if view is None:
            view = self._views[source] = source._new_view()
            for obj in self.objects.values():
                view.update(None, obj)
        return view

    def topic(self, key: Key, *, status: bool = True) -> Hashable:
        """What to be interested in to hear of changes to one object."""
        return self, key, status

    def is_awaited(self, key: Key) -> bool:
        return self.topic(key) in self._interests or self.topic(key, status=False) in self._interests

    def wake_readers(self, obj: Resource) -> None:
        """Wakes whoever has read the object, by name or in a list, as if it had changed."""
        cause = obj.metadata.uid, obj.metadata.resource_version
        for view in self._views.values():
            for view_key in view.update(obj, obj):
                self._interests.notify((view, view_key), cause)
        self._interests.notify(self.topic(key_of(obj)), cause)

    def has(self, key: Key, resource_version: str) -> bool:
        """Whether the store has seen this version of the object, or a later one."""
        return 0 < order(resource_version) <= max(self._complete_to, self._version_at(key))

    def on_event(self, obj: Resource, *, deleted: bool) -> None:
        """Takes an event from the watch."""
        key, version = key_of(obj), order(obj.metadata.resource_version)
        is_newer = not self._knows_better(key, obj)
        if deleted and key in self._gone and self._gone[key].uid in (obj.metadata.uid, ""):
            del self._gone[key]
        if version:
            if version <= self._complete_to:
                return
            self._complete_to = version
        if is_newer:
            self._set(key, None if deleted else obj)

    def skip_event(self, obj: Resource) -> None:
        """Takes an event about an object that is not to be stored."""
        self._complete_to = max(self._complete_to, order(obj.metadata.resource_version))

    def on_list(self, items: Iterable[Resource], resource_version: str, *, restart: bool) -> None:
        """Takes a snapshot. With `restart` the watch begins again from it, and is not running."""
        version = order(resource_version)
        # A server that lists an older state than it showed before was restored from a backup.
        rewound = not version or version < self._complete_to
        if rewound and version and not restart:
            return
        if rewound:
            self._gone.clear()
        self._complete_to = version
        listed = {key_of(obj): obj for obj in items}
        for key in [key for key in self.objects if key not in listed]:
            if rewound or self._version_at(key) <= version:
                self._set(key, None)
        for key, obj in listed.items():
            # A snapshot has the last word on every version up to its own, even where we saw a later one.
            if (
                rewound
                or (restart and 0 < self._version_at(key) <= version)
                or not self._knows_better(key, obj)
            ):
                self._set(key, obj)
        self._gone = {
            key: gone
            for key, gone in self._gone.items()
            if gone.version > version or (key in listed and listed[key].metadata.uid == gone.uid)
        }

    def on_reply(self, obj: Resource) -> None:
        """Takes an object that a write or a live read returned."""
        key = key_of(obj)
        if order(obj.metadata.resource_version) > self._complete_to and not self._knows_better(key, obj):
            self._set(key, obj)

    def on_loaded(self, obj: Resource) -> None:
        """Takes an object that was not stored when the watch brought it."""
        if not self._knows_better(key := key_of(obj), obj):
            self._set(key, obj)

    def on_left(self, key: Key, resource_version: str) -> None:
        """Notes that at this version, no object of the name matches the watch's selector."""
        if key in self.objects and self._version_at(key) <= (version := order(resource_version)):
            self._gone[key] = _Gone("", version)
            self._set(key, None)

    def on_gone(self, obj: Resource) -> None:
        """Notes that this object no longer exists. A later one of the same name may."""
        key, version = key_of(obj), order(obj.metadata.resource_version)
        stored = self.objects.get(key)
        is_stored = stored is not None and stored.metadata.uid == obj.metadata.uid
        if is_stored or (version > self._complete_to and not self._knows_better(key, obj)):
            self._gone[key] = _Gone(obj.metadata.uid, version)
            self._set(key, None)

    def _knows_better(self, key: Key, obj: Resource) -> bool:
        """Whether we have seen a later state of this name."""
        version, gone = order(obj.metadata.resource_version), self._gone.get(key)
        if gone and (gone.uid == obj.metadata.uid or 0 < version < gone.version):
            return True
        return 0 < version < self._version_at(key)

    def _version_at(self, key: Key) -> int:
        stored = self.objects.get(key)
        return order(stored.metadata.resource_version) if stored else 0

    def _set(self, key: Key, new: Resource | None) -> None:
        old = self.objects.get(key)
        if old and (new is None or old.metadata.uid != new.metadata.uid):
            del self.objects[key]
            self._announce(key, old, None, (old.metadata.uid, ""))
            old = None
        if new and (old is None or old.metadata.resource_version != new.metadata.resource_version):
            self.objects[key] = new
            self._announce(key, old, new, (new.metadata.uid, new.metadata.resource_version))

    def _announce(self, key: Key, old: Resource | None, new: Resource | None, cause: tuple[str, str]) -> None:
        interests = self._interests
        for view in self._views.values():
            for view_key in view.update(old, new):
                interests.notify((view, view_key), cause)
        interests.notify(self.topic(key), cause)
        if (topic := self.topic(key, status=False)) in interests and not _only_status_differs(old, new):
            interests.notify(topic, cause)
        for listener in self.listeners:
            listener(old, new)


def _only_status_differs(old: Resource | None, new: Resource | None) -> bool:
    if old is None or new is None or not old.metadata.generation or type(old) is not type(new):
        return False
    return replace(old.metadata, resource_version=new.metadata.resource_version) == new.metadata
