import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure.explorer import State
from tenure.explorer.judging.collisions import collisions

VALUES = st.lists(st.sampled_from(["10.0.0.1", "10.0.0.2", "10.0.0.3", 7, 8]), max_size=4)


def state(values, part="spec", field="address"):
    return State({("Address", f"a{i}"): {part: {field: value}} for i, value in enumerate(values)}, {})


@given(VALUES, VALUES)
def test_collision_is_a_repeat_among_values_that_all_differed(clean, now):
    expected = len(set(clean)) == len(clean) > 1 and len(set(now)) < len(now)
    assert bool(list(collisions(state(now), state(clean)))) == expected
    resources = [State({}, {str(i): {"ips": [v, v]} for i, v in enumerate(each)}) for each in (now, clean)]
    assert bool(list(collisions(*resources))) == expected


@pytest.mark.parametrize(
    ("part", "field", "values"),
    [
        ("status", "observedGeneration", [1, 2]),
        ("status", "since", ["2026-01-01T10:00:00Z", "2026-01-01T10:00:01Z"]),
        ("status", "ready", [True, False]),
        ("data", "password", ["a", "b"]),
    ],
)
def test_what_differs_by_chance_or_is_secret_never_collides(part, field, values):
    assert list(collisions(state(values[:1] * 2, part, field), state(values, part, field))) == []
