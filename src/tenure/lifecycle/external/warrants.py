"""Warrants: the permission to delete an external resource.

Absence is never permission: not a slot that was not asked for, not a resource that is not the recorded one,
not a ledger that happens to be on the object. `judge` alone grants a warrant, and `delete` is the only caller
of `Driver.delete`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Handle, Present
from tenure.lifecycle.ledger.format import Policy
from tenure.runtime.logs import log

Occasion = Literal["OwnerDeleted", "SlotDropped", "OwnDouble", "Confirmed"]
Condition = Literal["clean", "omissible", "gate", "unused", "holder", "policy", "no tombstone", "spare"]


class Case(Struct, frozen=True, kw_only=True):
    """The facts about one resource that might be deleted."""

    occasion: Occasion
    policy: Policy
    """As the object states it now."""
    holder: bool
    """Whether this installation holds the entry."""
    tombstoned: bool = False
    """It takes a live read, so `Removal` fills it in just before it deletes."""
    gate_open: bool = False
    has_users: bool = True
    clean: bool = False
    """Whether the reconcile that omitted the slot had no `ctx` call that raised."""
    stateful: bool = True
    dropped_explicitly: bool = False
    unanswered: bool = False
    """Whether one of our own unanswered creates accounts for the resource."""
    in_use: bool = True


class Warrant(Struct, frozen=True):
    occasion: Occasion


CONDITIONS: dict[Condition, Callable[[Case], bool]] = {
    "clean": lambda case: case.clean,
    "omissible": lambda case: case.dropped_explicitly or not case.stateful,
    "gate": lambda case: case.gate_open,
    "unused": lambda case: not case.has_users,
    "holder": lambda case: case.holder,
    "policy": lambda case: case.policy == "delete",
    "no tombstone": lambda case: not case.tombstoned,
    "spare": lambda case: case.unanswered and not case.in_use,
}

REQUIRED: dict[Occasion, tuple[Condition, ...]] = {
    "OwnerDeleted": ("gate", "unused", "holder", "policy", "no tombstone"),
    "SlotDropped": ("holder", "clean", "omissible", "gate", "unused", "policy", "no tombstone"),
    "OwnDouble": ("spare", "holder", "policy", "no tombstone"),
    "Confirmed": (),
}


def judge(case: Case) -> Warrant | Condition:
    """A warrant, or the first condition that is not met.

    Assumes that the resource carries our marker, which `decisions.next_step` checks.
    """
    unmet = (name for name in REQUIRED[case.occasion] if not CONDITIONS[name](case))
    return next(unmet, None) or Warrant(case.occasion)


async def delete(driver: AnyDriver, at: Handle[Any], found: Present[Any], warrant: Warrant) -> None:
    log.info("deleting", object=str(at.owner), driver=driver.name, id=found.id, warrant=warrant.occasion)
    await driver.delete(at, found.resource)
