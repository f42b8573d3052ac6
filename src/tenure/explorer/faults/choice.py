"""Which plans to run: single faults, the pairs that touch the same thing, and random pairs."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from tenure.explorer.faults.plans import Fault, Plan, Recording


class Choice(NamedTuple):
    plans: list[Plan]
    spares: list[Plan]
    """What the sample left out. Each plan that never fires makes room for the next of these."""


def related_pairs(faults: Collection[Fault], clean: Recording) -> Iterator[Plan]:
    """A write whose outcome the controller does not learn, while its view of the same thing is behind.

    Either fault alone is harmless to a controller that reads before it writes again.
    """
    possible = set(faults)
    for call in clean.calls:
        point = call.point
        behind = (
            Fault("stale-read", *point) if call.provider else Fault("watch-delay", call.stage, call.plural)
        )
        if {unanswered := Fault("reply-lost", *point), behind} <= possible:
            yield unanswered, behind


def aged_pairs(faults: Sequence[Fault], agings: Collection[Fault], clean: Recording) -> Iterator[Plan]:
    """Each fault at a deletion's request to the provider once more, after the settle window.

    Inside the window a careful controller does not believe that a resource is absent, which hides mistakes.
    """
    points = {call.point for call in clean.calls if call.provider and call.deleting}
    for aged in agings:
        yield from ((aged, fault) for fault in faults if fault.stage == aged.stage and fault[1:] in points)


def choose(
    faults: Sequence[Fault], related: Sequence[Plan] = (), *, sample: int | None, pairs: int, seed: int
) -> Choice:
    """The faults and related pairs, or a sample spread evenly over their kinds; and then random pairs."""
    dice = random.Random(seed)
    plans: list[Plan] = [*((fault,) for fault in faults), *related]
    if sample is not None and sample < len(plans):
        seen, ranks = Counter[tuple[str, ...]](), dict[Plan, int]()
        for plan in dice.sample(sorted(plans), len(plans)):
            seen[kinds := tuple(fault.kind for fault in plan)] += 1
            ranks[plan] = seen[kinds]
        plans = sorted(ranks, key=ranks.__getitem__)
    plans, spares = plans[:sample], [] if sample is None else plans[sample:]
    if not pairs:
        return Choice(plans, spares)
    ordered, taken = sorted(faults), {frozenset(plan) for plan in related}
    possible = [
        (a, b)
        for a in ordered
        for b in ordered
        if a[1:] < b[1:] and _can_follow(a, b) and frozenset((a, b)) not in taken
    ]
    return Choice(plans + dice.sample(possible, min(pairs, len(possible))), spares)


def _can_follow(first: Fault, second: Fault) -> bool:
    if first.kind == second.kind == "copied":
        return False
    # These deletions end a scenario, so that later stages never come.
    ends = first.kind in ("deleted", "crash-delete", "deleted-first", "edit-then-delete")
    return first.stage == second.stage or not ends
