from datetime import UTC, datetime

from hypothesis import given
from hypothesis import strategies as st

from tenure import Condition, merge_conditions, replace, to_json
from tenure.kube.model.conditions import truncate
from tests.support.gadgets import Gadget, gadget

THEN = datetime(2020, 1, 1, tzinfo=UTC)
READY = Condition(type="Ready", status="True", reason="Ready", message="")
STORED = (
    replace(READY, type="Theirs", last_transition_time=THEN),
    replace(READY, last_transition_time=THEN, observed_generation=1),
)


def test_saying_the_same_again_changes_nothing():
    assert merge_conditions(STORED, [READY], 1) == STORED


def test_the_time_moves_only_with_the_status_and_other_writers_entries_stay():
    theirs, reworded = merge_conditions(STORED, [replace(READY, message="still")], 2)
    assert (theirs, reworded.last_transition_time, reworded.observed_generation) == (STORED[0], THEN, 2)
    _, flipped = merge_conditions(STORED, [replace(READY, status="False")], 2)
    assert flipped.last_transition_time > THEN


def test_any_reason_and_message_are_made_fit_for_the_server(gadgets, kube):
    reasons = {"404 Not-Found": "NotFound", "": "Unknown", "x" * 2000: "x" * 1024}
    changes = [replace(READY, type=f"T{i}", reason=r, message="é" * 40_000) for i, r in enumerate(reasons)]
    kube.create(gadget())
    status = {"conditions": to_json(merge_conditions((), changes, 1))}
    stored = kube.patch(Gadget, "a", {"status": status}, status=True)["status"]["conditions"]
    assert [condition["reason"] for condition in stored] == list(reasons.values())


@given(st.text(), st.integers(3, 20))
def test_truncation_keeps_a_prefix_within_the_limit(text, limit):
    short = truncate(text, limit)
    assert len(short.encode()) <= limit
    assert short == text if len(text.encode()) <= limit else text.startswith(short.removesuffix("..."))
