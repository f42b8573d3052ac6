"""The seam for a process that serves only some of the objects of its kinds. `tenure/sharding` fills it in.

The classes here are for a process that serves all objects, and so they do almost nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from typing import Any

from tenure.kube.model.resource import Kind, Resource
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.state.guards import Guards
from tenure.lifecycle.state.ownership import ChildWatch, Ownership
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services
from tenure.runtime.queue import Queue
from tenure.runtime.store import Key


class Membership:
    """How one controller's objects leave this process. `on_deleted` is told of those that were deleted."""

    def __init__(self, on_deleted: Callable[[Resource], None]) -> None:
        self.queues: Sequence[Queue[Any]] = ()
        self.on_delete_event = on_deleted
        """Takes the last state of an object that the watch shows as deleted."""
        self.on_missing = on_deleted
        """Takes the last state of an object that a request has found missing."""

    async def was_deleted(self, last: Resource) -> bool:
        """Whether an object that has left the cache was deleted, rather than given to another process."""
        return True

    async def lets_go(self, scope: Scope) -> bool:
        """Whether the object is being handed to another process, in place of this reconcile."""
        return False


class Partition:
    partial_kinds: Collection[Kind] = ()
    """The controllers' kinds of which the cache holds only some objects."""
    guards: type[Guards] = Guards
    queues: Sequence[Queue[Any]] = ()
    """Work of the partition's own, to run while the process holds its Lease."""

    def child_watches(
        self, controller: Controller[Any], children: Iterable[Ownership]
    ) -> Mapping[Kind, ChildWatch]:
        """For the kinds of children that are watched by the process's assignment."""
        return {}

    def join(
        self,
        services: Services,
        queue: Queue[Key],
        served: Container[Key],
        on_deleted: Callable[[Resource], None],
    ) -> Membership:
        return Membership(on_deleted)
