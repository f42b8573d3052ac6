"""What `decisions.next_step` is asked, and the effects that it can answer with."""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from tenure.lifecycle.declare.driver import Adopt, Busy, Identity, Present
from tenure.lifecycle.outcomes import AlreadyExists, Failure, Missing, OutcomeUnknown, ProviderWait

Found: TypeAlias = Present[Any]
Seen: TypeAlias = Sequence[Found] | Busy[Any]
"""What `find` showed. An empty sequence stands for `Absent`."""

Aim = Literal["have", "remove", "read", "inherit"]


def shown(seen: Seen) -> Sequence[Found]:
    return seen if not isinstance(seen, Busy) else [seen.found] if seen.found else []


class Request(Struct, frozen=True, kw_only=True):
    """What is asked of a slot, and all that is known besides its entry.

    Permissions come from here and never from the entry, since the ledger can be edited.
    """

    aim: Aim
    identity: Identity
    window: float
    """The settle window, in seconds."""
    stateful: bool = True
    create: bool = False
    adopt: Adopt | None = None
    token: str = ""
    """An unused idempotency token."""
    answer: str | None = None
    """What a person has said about this entry: an ID, or `none`."""
    replied: str | None = None
    """The ID with which the provider answered this process's create. That proves as much as a marker."""
    ledger_edited: bool = False
    """Whether someone else wrote the ledger last."""
    lost: datetime | None = None
    """When an earlier ledger was found missing, if this one is still being rebuilt."""
    shared_finalizer: bool = False
    """Whether another project's controller could have put our finalizer on the object."""
    sent: frozenset[type | str] = frozenset()
    """What this reconcile has already sent for the slot: `Create`, `Mark`, and the ID of each delete."""


class Store(Struct, frozen=True):
    """Store the new entry, and decide again."""


class Create(Struct, frozen=True):
    """Store the new entry, and then send a create."""

    again: str | None = None
    """The resource that the slot had before, if it has vanished."""


class Mark(Struct, frozen=True):
    """Store the new entry, and then put our marker on the resource."""

    found: Found
    adopts: bool = False
    """Whether the resource was not ours until now. It must then have no other holder."""


class Use(Struct, frozen=True):
    """The slot has the resource that was asked for. `None` ends an `inherit`, which needs no resource."""

    found: Found | None


class Delete(Struct, frozen=True):
    """The resource is ours and not wanted. Deleting it still takes a warrant."""

    found: Found


class Extra(Struct, frozen=True):
    """Another resource carries our marker. Unless it is our own double, it is somebody's copy."""

    found: Found
    unanswered: bool
    """Whether one of our creates that got no answer can account for it."""


class Hold(Struct, frozen=True):
    """Wait for the provider."""

    reason: str
    message: str


class Block(Struct, frozen=True):
    """Fail, since only a person can end this."""

    reason: str
    message: str


class Drop(Struct, frozen=True):
    """The entry stands for nothing. The resource `left` may have been ours, so it gets a tombstone."""

    left: str | None = None
    then: Block | None = None
    because: str = "because it does not carry our marker"


Effect: TypeAlias = Store | Create | Mark | Use | Delete | Extra | Hold | Block | Drop


def error_for(effect: Hold | Block, message: str) -> Exception:
    """The error that ends the reconcile. Errors that a controller may want to catch have their own type."""
    match effect:
        case Hold("OutcomeUnknown"):
            return OutcomeUnknown(message)
        case Hold():
            return ProviderWait(effect.reason, message)
        case Block("AlreadyExists"):
            return AlreadyExists(message)
        case Block("NotFound"):
            return Missing(message)
        case Block("Vanished"):
            return Missing(message, lost=True)
        case Block("NeverSeen"):
            return Missing(message, lost=True, ever_seen=False)
    return Failure(effect.reason, message)
