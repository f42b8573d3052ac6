"""Warrants: the permission to delete an external resource.

Data is destroyed only on proof, so each fact of a `Case` defaults to the value that keeps the resource, and
a situation that nobody foresaw ends with it kept. `judge` alone grants a warrant, and `delete` is the only
caller of `Driver.delete`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct, structs

from tenure.lifecycle.declare.controller import AnyDriver
from tenure.lifecycle.declare.driver import Handle, Present
from tenure.lifecycle.ledger.format import Entry, Policy
from tenure.lifecycle.ledger.policies import DELETION_POLICY
from tenure.lifecycle.ledger.states import Held
from tenure.runtime.logs import log

Occasion = Literal["OwnerDeleted", "SlotDropped", "OwnDouble", "Confirmed"]
Condition = Literal[
    "clean", "omissible", "gate", "unused", "holder", "policy", "made", "no tombstone", "spare", "disposable"
]

NOT_MADE = (
    "since this object found it and did not make it. An object deletes such a resource only if it is "
    f"annotated with {DELETION_POLICY}=delete"
)


class Case(Struct, frozen=True, kw_only=True):
    """The facts about one resource that might be deleted."""

    occasion: Occasion
    policy: Policy
    """As the object states it now. It is `retain` if the deletion was not aimed at the object."""
    holder: bool
    """Whether this installation holds the entry."""
    tombstoned: bool = False
    """It takes a live read, so `loop.py` fills it in just before it deletes."""
    gate_open: bool = False
    has_users: bool = True
    clean: bool = False
    """Whether the reconcile that omitted the slot had no `ctx` call that raised."""
    stateful: bool = True
    dropped_explicitly: bool = False
    made: bool = False
    """Whether the object made the resource, rather than found it."""
    consent: bool = False
    """Whether a person has annotated the object with the policy `delete`."""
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
    "made": lambda case: case.made or case.consent or not case.stateful,
    "no tombstone": lambda case: not case.tombstoned,
    "spare": lambda case: case.unanswered and not case.in_use,
    "disposable": lambda case: not case.stateful,
}

REQUIRED: dict[Occasion, tuple[Condition, ...]] = {
    "OwnerDeleted": ("gate", "unused", "holder", "policy", "no tombstone", "made"),
    "SlotDropped": ("holder", "clean", "omissible", "gate", "unused", "policy", "no tombstone", "made"),
    "OwnDouble": ("spare", "disposable", "holder", "policy", "no tombstone"),
    "Confirmed": (),
}


def judge(case: Case) -> Warrant | Condition:
    """A warrant, or the first condition that is not met.

    Assumes that the resource carries our marker, which `decisions.next_step` checks.
    """
    unmet = (name for name in REQUIRED[case.occasion] if not CONDITIONS[name](case))
    return next(unmet, None) or Warrant(case.occasion)


def judge_recorded(case: Case, entry: Entry) -> Warrant | Condition:
    """From the ledger alone. Whether a resource that has no ID yet was made, only the provider can show."""
    return judge(structs.replace(case, made=entry.is_made or not isinstance(entry.state, Held)))


async def delete(driver: AnyDriver, at: Handle[Any], found: Present[Any], warrant: Warrant) -> None:
    log.info("deleting", object=str(at.owner), driver=driver.name, id=found.id, warrant=warrant.occasion)
    await driver.delete(at, found.resource)
