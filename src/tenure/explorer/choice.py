"""Which plans to run: single faults, the pairs that touch the same thing, and random pairs."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from tenure.explorer.plans import Fault, Plan, Recording


def related_pairs(faults: Collection[Fault], clean: Recording) -> Iterator[Plan]:
    """A write whose outcome the controller does not learn, while its view of the same thing is behind.

    Either fault alone is harmless to a controller that reads before it writes again.
    """
    possible = set(faults)
    for call in clean.calls:
        point = call.stage, call.label, call.nth
        behind = (
            Fault("stale-read", *point) if call.provider else Fault("watch-delay", call.stage, call.plural)
        )
        if {unanswered := Fault("reply-lost", *point), behind} <= possible:
            yield unanswered, behind


def choose(
    faults: Sequence[Fault], related: Sequence[Plan] = (), *, sample: int | None, pairs: int, seed: int
) -> list[Plan]:
    """The faults and related pairs, or a sample spread evenly over their kinds; and then random pairs."""
    dice = random.Random(seed)
    plans: list[Plan] = [*((fault,) for fault in faults), *related]
    if sample is not None and sample < len(plans):
        seen, ranks = Counter[tuple[str, ...]](), dict[Plan, int]()
        for plan in dice.sample(sorted(plans), len(plans)):
            seen[kinds := tuple(fault.kind for fault in plan)] += 1
            ranks[plan] = seen[kinds]
        plans = sorted(ranks, key=ranks.__getitem__)[:sample]
    if not pairs:
        return plans
    ordered, taken = sorted(faults), {frozenset(plan) for plan in related}
    possible = [
        (a, b)
        for a in ordered
        for b in ordered
        if a[1:] < b[1:] and _can_follow(a, b) and frozenset((a, b)) not in taken
    ]
    return plans + dice.sample(possible, min(pairs, len(possible)))


def _can_follow(first: Fault, second: Fault) -> bool:
    if first.kind == second.kind == "copied":
        return False
    # These deletions end a scenario, so that later stages never come.
    ends = first.kind in ("deleted", "crash-delete", "deleted-first", "edit-then-delete")
    return first.stage == second.stage or not ends
