"""What a report says of an object that is not as a step wants it, and of a controller that only reads."""

import pytest

from tenure.explorer import State, Wait
from tenure.explorer.faults.plans import Call
from tenure.explorer.faults.timeline import Timeline
from tenure.explorer.judging.invariants import INCOMPLETE
from tenure.explorer.judging.readiness import SettledLike
from tenure.explorer.judging.waits import unmet


def disk(**status):
    return {"metadata": {"generation": 2}, "status": status}


def ready(status, **more):
    return disk(conditions=[{"type": "Ready", "status": status, **more}])


def finding(wait, obj, model=None):
    [found] = unmet([wait], State({("Disk", "d"): obj}, {}), model and State({("Disk", "d"): model}, {}))
    return found


def has_grown(obj):
    return obj["status"]["parts"][0].get("size") == 2


@pytest.mark.parametrize(
    ("until", "obj", "model", "said"),
    [
        ((), disk(), None, "the condition Ready is missing, wanted True"),
        ((), ready("False"), None, "the condition Ready is False, wanted True"),
        ((), ready("True", observedGeneration=1), None, "the condition Ready is of generation 1, wanted 2"),
        ([SettledLike(ready("True"))], ready("Unknown"), None, "the condition Ready is Unknown, wanted True"),
        ([SettledLike(disk(phase="Bound"))], disk(phase="Lost"), None, "status.phase is Lost, wanted Bound"),
        ([has_grown], disk(parts=[{"size": 1}]), None, "status.parts.0.size is 1"),
        (
            [has_grown],
            disk(),
            disk(parts=[{"size": 2}]),
            "status.parts.0.size is missing, and was 2 in the clean run",
        ),
    ],
)
def test_stuck_names_the_field_with_what_is_wanted_and_what_is_there(until, obj, model, said):
    found = finding(Wait("Disk", "d", *until), obj, model)
    assert (found.invariant, found.detail) == ("stuck", f"Disk d is not ready: {said}")


def test_missing_status_field_of_a_sample_is_not_stuck():
    found = finding(Wait("Disk", "d", SettledLike(disk(id="x", note="y"))), disk(id="z"))
    assert (found.invariant, found.detail) == (INCOMPLETE, "Disk d: status.note is missing")


def test_timeline_folds_the_reads_of_a_controller_that_polls():
    timeline = Timeline()
    timeline.add_users("apply Disk d")
    for path in ["a", "b"] * 50 + ["c", "d"]:
        timeline.add(Call("", f"provider: GET /{path}", mutates=False, provider=True, result="200"))
    timeline.add(Call("", "provider: GET /a", mutates=False, provider=True, result="500"), fault="struck")
    assert [line.partition("s  ")[2] for line in timeline.lines()] == [
        "user: apply Disk d",
        "provider: GET /a -> 200 (50 times), provider: GET /b -> 200 (50 times), and 2 more reads",
        "provider: GET /a -> 500  <== struck",
    ]
