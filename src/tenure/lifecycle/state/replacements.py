"""Who has caught up with an object whose resource is being replaced.

The old resource must outlast every use of it. A user has moved once it has completed a reconcile in which it
read the object as it is now. That is known only within one process; after a restart, every user reconciles.
"""

from __future__ import annotations

from collections.abc import Iterable

from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.state.users import Stores, all_users, ledgers_of

_ANY_VERSION = "*"


def is_replacing(obj: Resource) -> bool:
    return any(entry.replaced for ledger in ledgers_of(obj) for entry in ledger.entries)


class Replacements:
    def __init__(self) -> None:
        # By the object's UID, and then by the user's UID and finalizer: the version that the user has read.
        self._read: dict[str, dict[tuple[str, str], str]] = {}

    def moved(self, user: Resource, finalizer: str, used: Iterable[tuple[Resource, bool]]) -> None:
        """After a user's complete reconcile. Each object comes with whether the user looks at its status."""
        for obj, status in used:
            version = obj.metadata.resource_version if status else _ANY_VERSION
            self._read.setdefault(obj.metadata.uid, {})[user.metadata.uid, finalizer] = version

    def behind(self, stores: Stores, obj: Resource) -> list[Ref] | None:
        """The users that have yet to move, or None if some are not known to this process."""
        if (users := all_users(stores, obj)) is None:
            return None
        read, current = self._read.get(obj.metadata.uid, {}), (obj.metadata.resource_version, _ANY_VERSION)
        return [
            user.ref
            for user in users
            for ledger in ledgers_of(user)
            if obj.ref in ledger.all_guards()
            and read.get((user.metadata.uid, ledger.finalizer)) not in current
        ]

    def on_change(self, old: Resource | None, new: Resource | None) -> None:
        """A store's listener."""
        if old and old.metadata.uid in self._read and not (new and is_replacing(new)):
            del self._read[old.metadata.uid]
