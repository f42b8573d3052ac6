"""Which children belong to which owner, judged from the children themselves."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Protocol

from tenure.kube.client.api import Client
from tenure.kube.model.decoding import Undecodable
from tenure.kube.model.resource import Kind, OwnerReference, Resource
from tenure.lifecycle.declare.controller import Owned
from tenure.runtime.index import Index
from tenure.runtime.store import Key

OWNER = "tenure.dev/owner"
"""On children whose spec does not name their owner. Unlike an owner reference, it survives a restore and
can name an owner in another namespace."""
MADE_BY = "tenure.dev/controller"
"""Beside it: the finalizer of the controller that made the child. No other one removes it."""
MADE_AS = "tenure.dev/made-as"
"""Beside it: the child's own name, with its namespace if that is not the owner's. On a copy it is wrong."""
OWNER_MISSING = "tenure.dev/owner-missing"
"""On a child in another namespace whose owner went without a teardown. No garbage collector removes it."""
KEPT = "tenure.dev/kept"
"""Why a child outlives its owner: it was `found`, or an earlier owner was `retained` or
`uninstalled`. When an owner asks for the child again, `retained` becomes `found`, and `uninstalled` goes."""
PASSED_FROM = "tenure.dev/passed-from"
"""The former name of a child's owner, until the owner has asked for the child under its new name."""
COPY_OF = "tenure.dev/copy-of"
"""On a Secret or ConfigMap that has taken another's place in a rename: the UID of that other."""
BOOKKEEPING = (OWNER, MADE_BY, MADE_AS)
HELD_FOR_OWNER = "tenure.dev/held-for-owner"
"""A finalizer on a stateful child, so that no cascade takes it while its owner's deletion waits."""

_HOLD_DATA = ("PersistentVolumeClaim", "PersistentVolume", "Namespace")


class ChildWatch(Protocol):
    """For children of which the cache has only those that are assigned to this process.

    `confirm_owner` is called before any write, and raises if the owner has changed.
    """

    async def gather(self, owner: Key, confirm_owner: Callable[[], Awaitable[None]]) -> None:
        """Returns once the cache has all the owner's children."""

    async def fetch(
        self, key: Key, owner: Key, confirm_owner: Callable[[], Awaitable[None]]
    ) -> Resource | None:
        """Reads whatever has the name, and assigns it to this process if it is the owner's child."""


class Ownership:
    """The relation between a controller's kind and one kind of child."""

    def __init__(self, owner: Kind, owned: Owned[Any]) -> None:
        self.owned = owned
        self.kind = owned.kind
        self.index = Index(owned.model, self._keys)
        """Children by the key of their owner."""
        self.anywhere = owned.anywhere or (owner.namespaced and not self.kind.namespaced)
        """Whether children can be outside their owner's namespace."""
        # A custom resource can stand for anything, a database included.
        self.is_custom = self.kind.origin != "builtin"
        may_hold_data = owned.immutable or self.is_custom or self.kind.name in _HOLD_DATA
        self.stateful = may_hold_data if owned.stateful is None else owned.stateful
        self.has_data = self.stateful and not owned.parent
        """A child that names its owner in its spec, such as an IPAddress, holds no data of its own."""
        self.passes_retain = self.stateful and self.is_custom and not owned.parent
        """Whether a child may have resources of its own that its owner's `retain` must keep."""
        self.prunes = not self.stateful if owned.prune is None else owned.prune
        self.finalizer = HELD_FOR_OWNER if self.stateful and owned.finalizer is None else owned.finalizer
        """The finalizer that the children have, or may get."""
        self._owner = owner
        self._prefix = f"{owner.group}/{owner.name}/"

    def owner_key(self, child: Resource) -> Key | None:
        if self.owned.parent and not isinstance(child, Undecodable):
            name = self.owned.parent(child)
        elif child.metadata.annotations.get(MADE_AS, child.name) not in (child.name, _place(child)):
            name = None
        elif controlling := controller_of(child):
            name = controlling.name if self._is_owner_kind(controlling) else None
        elif (note := child.metadata.annotations.get(OWNER)) is not None:
            name = note.removeprefix(self._prefix) if note.startswith(self._prefix) else None
        else:
            name = (
                self.owned.adopt(child) if self.owned.adopt and not isinstance(child, Undecodable) else None
            )
        namespace, _, name = (name or "").rpartition("/")
        if not name or not (self.anywhere or namespace in ("", child.namespace)):
            return None
        return (namespace or child.namespace if self._owner.namespaced else ""), name

    def is_child(self, child: Resource, owner: Resource) -> bool:
        if self.owner_key(child) != (owner.namespace, owner.name):
            return False
        controlling = controller_of(child)
        of_an_earlier_owner = (
            controlling is not None
            and self._is_owner_kind(controlling)
            and controlling.uid != owner.metadata.uid
        )
        if self.owned.accepts and not isinstance(child, Undecodable) and not isinstance(owner, Undecodable):
            return self.owned.accepts(owner, child)
        # A child of an earlier owner may have come from a backup. If it is terminating, it is not ours.
        return not (of_an_earlier_owner and child.deleting)

    def was_orphaned(self, child: Resource, owner: Resource) -> bool:
        """Whether the child has lost the reference to its owner, as `--cascade=orphan` makes it."""
        annotations = child.metadata.annotations
        named = OWNER in annotations and not self.owned.parent and annotations.get(KEPT, "found") == "found"
        return named and controller_of(child) is None and not is_remote(child, owner)

    def is_found(self, child: Resource) -> bool:
        """Whether the child may hold data that its present owner did not make."""
        annotations = child.metadata.annotations
        if not self.stateful or KEPT in annotations or OWNER in annotations or self.owned.parent:
            return self.stateful and KEPT in annotations
        # Any reference to the owner hands the child over, since the garbage collector would delete it too.
        _, name = self.owner_key(child) or ("", "")
        return not any(self._is_owner_kind(r) and r.name == name for r in child.metadata.owner_references)

    def annotations(self, child: Resource, owner: Resource, finalizer: str) -> dict[str, str]:
        name, own = (_place(owner), _place(child)) if is_remote(child, owner) else (owner.name, child.name)
        return {} if self.owned.parent else {OWNER: self._prefix + name, MADE_BY: finalizer, MADE_AS: own}

    def disowning(self) -> dict[str, str | None]:
        """Annotations for a child that is left behind. An empty owner keeps `adopt` from taking it back."""
        return dict.fromkeys([*BOOKKEEPING, KEPT]) | {OWNER: "" if self.owned.adopt else None}

    def _keys(self, child: Resource) -> Iterable[Key]:
        key = self.owner_key(child)
        return (key,) if key else ()

    def _is_owner_kind(self, reference: OwnerReference) -> bool:
        return reference.kind == self._owner.name and reference.group == self._owner.group


def _place(obj: Resource) -> str:
    return f"{obj.namespace}/{obj.name}"


def is_remote(child: Resource, owner: Resource) -> bool:
    """Whether an owner reference cannot reach the owner. The garbage collector would delete such a child."""
    return owner.namespace not in ("", child.namespace)


def controller_of(obj: Resource) -> OwnerReference | None:
    for reference in obj.metadata.owner_references:
        if reference.controller:
            return reference
    return None


def reference_to(owner: Resource, client: Client, *, controller: bool, blocks: bool = True) -> OwnerReference:
    return OwnerReference(
        api_version=client.served(owner.__kind__).api_version,
        kind=owner.__kind__.name,
        name=owner.name,
        uid=owner.metadata.uid,
        controller=controller,
        block_owner_deletion=blocks or None,
    )


def with_owners(
    have: Iterable[OwnerReference], wanted: Iterable[OwnerReference]
) -> tuple[OwnerReference, ...]:
    """Adds the wanted owners, replacing those of the same name. Another controller is never replaced."""
    owners = {(owner.group, owner.kind, owner.name): owner for owner in have}
    for owner in wanted:
        key = owner.group, owner.kind, owner.name
        if not (owner.controller and any(other.controller for k, other in owners.items() if k != key)):
            owners[key] = owner
    return tuple(owners.values())
