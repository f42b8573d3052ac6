"""`next_step` against a model of a provider whose creates are lost, late, refused and slow to show."""

import dataclasses
import itertools
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from tenure import Idempotent, Named, Present, Tagged, Unfindable
from tenure.lifecycle.external import attempts, decisions, effects
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.states import Bound, Deleting, Vacant

WINDOW = 10
MARKER = "ours"
EPOCH = datetime(2030, 1, 1, tzinfo=UTC)
BLANK = Entry(slot="main", driver="D", site={}, marker=MARKER, policy="delete", state=Vacant())
IDENTITIES = [
    Tagged(settles_within=WINDOW),
    Named(settles_within=WINDOW),
    Idempotent(settles_within=WINDOW),
    Idempotent(settles_within=WINDOW, searchable=False),
    Unfindable(settles_within=WINDOW),
]


@dataclasses.dataclass
class Thing:
    id: str
    marker: str | None
    token: str = ""
    visible_at: int = 0


class Slot(RuleBasedStateMachine):
    """One slot of one object. Only `entry` survives a crash."""

    def __init__(self, identity, decide):
        super().__init__()
        self.identity, self.decide = identity, decide
        self.searchable = getattr(identity, "searchable", not isinstance(identity, Unfindable))
        self.numbers = itertools.count()
        self.clock, self.things, self.in_flight, self.tokens = 0, [], [], {}
        self.entry, self.wanted, self.released = None, True, False
        self.last = None

    @property
    def ours(self):
        return [thing for thing in self.things if thing.marker == MARKER]

    def land(self, token, visible_at):
        """The ID of what a create has made, or None if the provider refuses it."""
        if isinstance(self.identity, Named) and self.things:
            return None
        if isinstance(self.identity, Idempotent) and token in self.tokens:
            return self.tokens[token]
        self.things.append(Thing(f"id-{next(self.numbers)}", MARKER, token, visible_at))
        self.tokens[token] = self.things[-1].id
        return self.things[-1].id

    @rule(seconds=st.integers(1, WINDOW + 1))
    def time_passes(self, seconds):
        self.clock += seconds
        for due, token in [request for request in self.in_flight if request[0] <= self.clock]:
            self.in_flight.remove((due, token))
            self.land(token, due)

    @rule()
    def object_is_deleted(self):
        self.wanted = False

    @rule()
    def process_crashes(self):
        if self.entry and isinstance(self.entry.state, Deleting):
            self.entry = attempts.moved_to(Bound, self.entry)

    @precondition(lambda self: not (isinstance(self.identity, Named) and self.things))
    @rule(marker=st.sampled_from([None, "theirs"]))
    def stranger_makes_one(self, marker):
        self.things.append(Thing(f"id-{next(self.numbers)}", marker))

    @precondition(lambda self: not self.released)
    @rule(fate=st.sampled_from(["answered", "refused", "late", "dropped"]), delay=st.integers(0, WINDOW - 1))
    def step(self, fate, delay):
        if self.entry is None and not self.wanted:
            self.released = True
            return
        entry, now = self.entry or BLANK, EPOCH + timedelta(seconds=self.clock)
        shown = [
            t for t in self.things if t.visible_at <= self.clock and (self.searchable or t.id == entry.id)
        ]
        request = effects.Request(
            aim="have" if self.wanted else "remove",
            identity=self.identity,
            window=WINDOW,
            stateful=False,
            create=self.wanted,
            token=f"token-{next(self.numbers)}",
        )
        after, self.last = self.decide(
            entry, request, [Present(t.id, t, marker=t.marker) for t in shown], now
        )
        match self.last:
            case effects.Create():
                self.create(entry, after, now, fate, delay)
            case effects.Store():
                self.entry = after
            case effects.Delete(found) | effects.Use(found) | effects.Mark(found) if found.marker != MARKER:
                raise AssertionError("acted on a stranger's resource")
            case effects.Delete(found) if fate != "refused":
                self.things.remove(found.resource)
                self.entry = attempts.moved_to(Deleting, entry)
            case effects.Drop():
                self.entry = None

    def create(self, before, opened, now, fate, delay):
        assert self.wanted
        self.entry = opened
        if fate == "late":
            self.in_flight.append((self.clock + delay, opened.attempt.token))
        elif fate == "answered" and (id := self.land(opened.attempt.token, self.clock + delay)):
            self.entry = attempts.bound(opened, id, "created", now)
        elif fate != "dropped":
            self.entry = before if opened.pending > 1 else None

    @invariant()
    def nothing_exists_or_can_still_appear_without_an_entry(self):
        can_land = [token for _, token in self.in_flight if not (self.dedupes and token in self.tokens)]
        assert self.entry or not (self.ours or can_land)

    @invariant()
    def there_is_no_duplicate(self):
        assert len(self.ours) <= 1

    @property
    def dedupes(self):
        return isinstance(self.identity, Idempotent)

    def teardown(self):
        """Once faults stop, the slot settles, or says why it cannot."""
        for _ in range(6):
            self.time_passes(WINDOW)
            if not self.released:
                self.step("answered", 0)
        asks_a_person = not self.searchable and getattr(self.last, "reason", "") == "OutcomeUnknown"
        name_is_taken = isinstance(self.identity, Named) and self.wanted and self.things and not self.ours
        assert self.released or isinstance(self.last, effects.Use) or asks_a_person or name_is_taken


@pytest.mark.parametrize("identity", IDENTITIES, ids=repr)
def test_no_leak_no_duplicate_and_no_harm_in_any_history(identity):
    run_state_machine_as_test(
        lambda: Slot(identity, decisions.next_step), settings=settings(stateful_step_count=25)
    )


def test_model_catches_a_decision_that_believes_absence_too_early():
    def hasty(entry, request, seen, now):
        return decisions.next_step(entry, msgspec.structs.replace(request, window=0), seen, now)

    slot = Slot(IDENTITIES[0], hasty)
    slot.step("late", 5)
    slot.object_is_deleted()
    slot.step("answered", 0)
    with pytest.raises(AssertionError):
        slot.nothing_exists_or_can_still_appear_without_an_entry()
