"""What the reconciles of one controller share."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Any

from tenure.kube.client.definitions import Definitions
from tenure.kube.model.resource import Kind
from tenure.lifecycle.declare.controller import AnyDriver, Controller
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.tombstones import Tombstones
from tenure.lifecycle.settings import Settings
from tenure.lifecycle.state.backends import Backends
from tenure.lifecycle.state.guards import Guards
from tenure.lifecycle.state.mover import Mover
from tenure.lifecycle.state.namespaces import Namespaces
from tenure.lifecycle.state.ownership import ChildWatch, Ownership
from tenure.lifecycle.state.replacements import Replacements
from tenure.lifecycle.state.tasks import Tasks
from tenure.lifecycle.state.users import UserFinder
from tenure.runtime.cache import Cache
from tenure.runtime.events import Recorder


@dataclasses.dataclass(frozen=True, kw_only=True)
class Services:
    controller: Controller[Any]
    settings: Settings
    cache: Cache
    recorder: Recorder
    guards: Guards
    children: Mapping[Kind, Ownership]
    drivers: Mapping[str, AnyDriver]
    backends: Backends
    installation: Callable[[], Awaitable[str]]
    cluster: Callable[[], Awaitable[str]]
    """The UID of `kube-system`, which is also the installation's name unless it has been given one."""
    definitions: Definitions
    peers: Mapping[Kind, Controller[Any]]
    """The process's controllers that serve every object of their kind."""
    check_lease: Callable[[], None]
    """Ends the reconcile if the process has stopped leading, as when something has blocked the loop."""
    aside: Callable[[], AbstractContextManager[None]]
    tombstones: Tombstones
    namespaces: Namespaces
    now: Callable[[], datetime]
    tasks: Tasks
    replacements: Replacements
    calls: Callable[..., Any]
    """Makes an `external.calls.Calls`, through which every call to a driver goes."""
    user_finder: UserFinder
    context: Callable[..., Any]
    """Makes the `reconcile.context.Context` that the function and the hooks are given."""
    mover: Mover
    child_watches: Mapping[Kind, ChildWatch] = dataclasses.field(default_factory=dict)
    """For each kind of child that is watched by the process's assignment."""
    lists: frozenset[str] = frozenset()
    """The drivers that have `find_many`."""
    without_subresource: set[Kind] = dataclasses.field(default_factory=set)
    """Kinds whose CRD has no status subresource, so that the status is part of the object."""

    def is_stateful(self, entry: Entry) -> bool:
        """A driver that this controller lacks has not said otherwise."""
        return entry.driver not in self.drivers or self.drivers[entry.driver].stateful

    def is_retainable(self, entry: Entry) -> bool:
        return self.is_stateful(entry) or entry.policy == "observe" or self.drivers[entry.driver].retainable

    def is_stateful_for(self, kind: Kind, entry: Entry) -> bool:
        """The same for an entry of another kind, whose controller this process may run too."""
        drivers = (d for c in self.user_finder.controllers if c.kind == kind for d in c.drivers)
        return next((driver.stateful for driver in drivers if driver.name == entry.driver), True)
