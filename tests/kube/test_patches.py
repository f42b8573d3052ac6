from hypothesis import example, given
from hypothesis import strategies as st

from tenure import ConfigMap, Meta, from_json, replace, to_json
from tenure.kube.model.patches import difference, merged, repairs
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


def test_fields_left_unset_belong_to_others():
    have = GadgetSpec(size=1, serial="ab", tags=("x",), weights={"a": 1}, main_port=Port(name="p"))
    assert repairs(have, GadgetSpec(size=1)) == {}


def test_a_repair_restores_defaults_owns_maps_whole_and_needs_no_second():
    have = GadgetSpec(size=1, mode="off", weights={"a": 1, "b": 2}, ports=(Port(name="p", number=1),))
    want = GadgetSpec(size=2, weights={"a": 1}, ports=(Port(name="p"),))
    patch = repairs(have, want)
    assert patch == {"size": 2, "mode": "on", "weights": {"b": None}, "ports": [{"name": "p"}]}
    assert repairs(from_json(merged(to_json(have), patch), GadgetSpec), want) == {}


def test_an_empty_map_that_the_server_leaves_out_needs_no_repair():
    have = ConfigMap(metadata=Meta(name="a"))
    assert repairs(have, replace(have, data={})) == {}
