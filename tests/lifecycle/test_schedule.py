import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Failure, Paused, Wait
from tenure.lifecycle.reconcile.result import Result
from tenure.lifecycle.running.schedule import After, Backoff, gathering_time, next_wakeup
from tenure.runtime.cache import Stale

SECONDS = st.none() | st.floats(0, 10**6)
ERRORS = st.one_of(
    st.builds(Wait, st.just("R"), st.just("m"), seconds=SECONDS),
    st.builds(Failure, st.just("R"), st.just("m"), permanent=st.booleans()),
    st.sampled_from([Paused(), Stale(), KeyError()]),
)


def wakeup(deleting=False, waited=0, jitter=0, **result):
    return next_wakeup(Result(**result), deleting=deleting, waited=waited, scale=1, jitter=jitter)


@given(ERRORS, st.booleans(), st.booleans(), st.floats(0, 10**6))
def test_deleting_object_is_always_looked_at_again_within_a_minute(error, saved, polls, waited):
    timer = wakeup(deleting=True, waited=waited, error=error, saved=saved, waits_on_provider=polls)
    assert (timer.cap if isinstance(timer, Backoff) else timer.seconds) <= 60


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({}, None),
        ({"recheck_in": 100, "jitter": 1}, After(90, background=True)),
        ({"error": Wait("R", "m")}, After(60, background=True)),
        ({"error": Wait("R", "m", seconds=120)}, After(120)),
        ({"error": Wait("R", "m"), "waits_on_provider": True, "waited": 30}, After(3)),
        ({"error": Failure("R", "m")}, Backoff(300)),
        ({"error": Failure("R", "m", permanent=True)}, None),
        ({"error": Failure("R", "m", permanent=True), "saved": False}, Backoff(300)),
        ({"error": Paused()}, None),
        ({"error": Stale()}, Backoff(5)),
    ],
)
def test_living_object_wakes_when_its_result_says(result, expected):
    assert wakeup(**result) == expected


def test_changes_to_many_children_are_gathered_for_a_bounded_time():
    assert gathering_time(3) == 0 < gathering_time(300) < gathering_time(1000) < gathering_time(10**6) == 5
