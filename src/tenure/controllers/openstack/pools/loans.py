"""What a pool remembers about its addresses, and what follows from the claims. Pure functions.

An address goes: free, offered, lent, and then free again or returned. If its IPAddress disappears without
Tenure seeing the deletion, as in `clusterctl move`, the address may be in use elsewhere. It is then withheld:
neither handed out nor released.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterable, Mapping
from typing import Literal, NamedTuple

from tenure import InvalidSpec, Model, Resource, from_json, note_of, replace, to_json

RECORD = "tenure.dev/floating-ips"
"""A note: the pool's `PoolRecord`, as JSON."""
FREE = "tenure.dev/free-addresses"
"""An annotation with which a person frees withheld addresses. It is removed once that is done."""


class Loan(Model):
    state: Literal["offered", "lent", "returned", "withheld"]
    claim: str = ""


class PoolRecord(Model):
    slots: Mapping[str, str] | None = None
    """The address of each floating IP that the pool allocated, by its slot in the ledger."""
    loans: Mapping[str, Loan] | None = None
    """By address. A free address has no loan."""


class Holder(NamedTuple):
    """An IPAddress of the pool."""

    claim: str
    address: str
    given_back: bool


def record_of(pool: Resource) -> PoolRecord:
    try:
        return from_json(json.loads(note_of(pool, RECORD) or "{}"), PoolRecord)
    except ValueError as error:
        raise InvalidSpec(
            f"{RECORD}, in the ledger or the annotations, cannot be read", permanent=False
        ) from error


def as_text(slots: Mapping[str, str], loans: Mapping[str, Loan]) -> str:
    record = PoolRecord(slots=slots or None, loans=loans or None)
    return json.dumps(to_json(record), sort_keys=True, separators=(",", ":"))


def reviewed(
    loans: Mapping[str, Loan],
    holders: Iterable[Holder],
    waiting: Collection[str],
    releasable: Collection[str],
) -> dict[str, Loan]:
    """`waiting` claims have no IPAddress. `releasable` addresses go once they are given back."""
    now = {}
    for address, loan in loans.items():
        if loan.state == "offered" and loan.claim not in waiting:
            continue
        if loan.state != "returned" or address in releasable:
            now[address] = replace(loan, state="withheld") if loan.state == "lent" else loan
    # A living IPAddress comes last, so that it wins over an earlier one that is still going.
    for holder in sorted(holders, key=lambda holder: not holder.given_back):
        if not holder.given_back:
            now[holder.address] = Loan(state="lent", claim=holder.claim)
        elif holder.address in now and now[holder.address].claim not in (holder.claim, ""):
            continue
        elif holder.address in releasable:
            now[holder.address] = Loan(state="returned")
        else:
            now.pop(holder.address, None)
    return now
