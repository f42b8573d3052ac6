import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tenure.kube.model.managed_fields import union, without
from tenure.kube.model.patches import covers, difference, merged, set_fields
from tests.support.gadgets import GadgetSpec, Port

_KEYS = st.sampled_from("abc")
_VALUES = st.recursive(
    st.integers(0, 2) | st.booleans() | _KEYS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner),
    max_leaves=6,
)
OBJECTS = st.dictionaries(_KEYS, _VALUES)


@given(OBJECTS, OBJECTS)
@example({"a": {"b": 1}}, {"a": {}})
def test_a_difference_turns_the_old_into_the_new_and_is_empty_only_between_equals(old, new):
    patch = difference(old, new)
    assert merged(old, patch) == new
    assert bool(patch) == (old != new)


def test_a_difference_names_only_what_changed():
    assert difference({"a": {"b": 1, "c": 2}, "d": 3}, {"a": {"b": 1, "c": 4}, "d": 3}) == {"a": {"c": 4}}


def test_a_default_is_sent_only_where_another_value_is_stored():
    want = GadgetSpec(size=2, main_port=Port(name="p"))
    assert set_fields(want, want) == {"size": 2, "mainPort": {"name": "p"}}
    have = GadgetSpec(size=1, serial="ab", mode="off", tags=("x",), main_port=Port(name="p", number=1))
    assert set_fields(want, have) == {"size": 2, "mode": "on", "mainPort": {"name": "p", "number": 80}}


@pytest.mark.parametrize(
    ("stored", "sent", "expected"),
    [
        ({"a": 1, "theirs": 2}, {"a": 1}, True),
        ({}, {"data": {}, "value": "", "args": []}, True),
        ({}, {"automount": False}, False),
        ({"args": ["a", "b"]}, {"args": ["a"]}, False),
        ({"limits": {"cpu": "500m", "memory": "1Gi"}}, {"limits": {"cpu": "0.5", "memory": "1024Mi"}}, True),
        ({"limits": {"memory": "1G"}}, {"limits": {"memory": "1Gi"}}, False),
        ({"value": "500m"}, {"value": "0.5"}, False),
    ],
)
def test_stored_value_covers_what_was_sent_only_if_that_is_sure(stored, sent, expected):
    assert covers(stored, sent) is expected


TREES = st.recursive(
    st.just({}),
    lambda inner: st.dictionaries(st.sampled_from(["f:a", "f:b"]), inner, min_size=1),
    max_leaves=6,
)


def paths(tree, at=()):
    own = {at} if at and (not tree or "." in tree) else set()
    return own.union(*(paths(inner, (*at, key)) for key, inner in tree.items() if key != "."))


@given(TREES, TREES, TREES)
def test_field_trees_combine_as_sets_of_paths(one, other, third):
    both = union(one, other)
    assert paths(both) == paths(one) | paths(other)
    assert paths(without(both, third)) == paths(both) - paths(third)
