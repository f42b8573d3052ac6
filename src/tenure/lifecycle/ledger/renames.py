"""What two objects' metadata says about a rename between them. Pure functions.

`reconcile/succession.py` acts on them, and the webhook for protected objects asks the same questions.
"""

from __future__ import annotations

from tenure.kube.model.resource import Meta, Ref
from tenure.lifecycle.ledger.annotation import ledgers_in
from tenure.lifecycle.ledger.instructions import MOVED_FROM, Name, instructions_in, may_be_moved_from
from tenure.lifecycle.ledger.policies import MOVED_TO
from tenure.lifecycle.outcomes import Failure


def moved_from(meta: Meta) -> Name | None:
    """None also if any instruction is wrong."""
    try:
        return instructions_in(meta).moved_from
    except Failure:
        return None


def names_to_go_back_to(ref: Ref, meta: Meta) -> list[Ref]:
    """The object's former names, the latest first, for as long as it is annotated as renamed."""
    if MOVED_FROM not in meta.annotations:
        return []
    former = [name for ledger in ledgers_in(meta.annotations) for name in ledger.former_names(ref)]
    return [name for name in dict.fromkeys(reversed(former)) if name != ref]


def is_rolled_back(ref: Ref, meta: Meta, other: Meta) -> bool:
    """Whether `other` is what an earlier revision has in this object's place.

    `helm rollback` and `git revert` bring an old manifest back, which says nothing of the later rename. Its
    object is either new, or still there and without its `moved-to`.
    """
    former = [(name.namespace, name.name) for name in names_to_go_back_to(ref, meta)]
    if other.deletion_timestamp or (other.namespace, other.name) not in former:
        return False
    ledgers = list(ledgers_in(other.annotations))
    if any(ledger.passed_to for ledger in ledgers):
        return MOVED_TO not in other.annotations and not any(ledger.passing for ledger in ledgers)
    # A third object may be renamed to the name that has become free.
    asks = MOVED_FROM in other.annotations or may_be_moved_from(other)
    return not asks or moved_from(other) in former
