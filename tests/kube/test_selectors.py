"""Label selectors, as text and as objects."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Selector
from tenure.kinds.meta import LabelSelector, LabelSelectorRequirement

TERMS = {
    "a": (("a", "Exists", None), lambda labels: "a" in labels),
    "!a": (("a", "DoesNotExist", None), lambda labels: "a" not in labels),
    "a=x": (("a", "In", ("x",)), lambda labels: labels.get("a") == "x"),
    "a=": (("a", "In", ("",)), lambda labels: labels.get("a") == ""),
    " b == y ": (("b", "In", ("y",)), lambda labels: labels.get("b") == "y"),
    "b!=x": (("b", "NotIn", ("x",)), lambda labels: labels.get("b") != "x"),
    "a in (x, y)": (("a", "In", ("x", "y")), lambda labels: labels.get("a") in ("x", "y")),
    "b notin (x,z)": (("b", "NotIn", ("x", "z")), lambda labels: labels.get("b") not in ("x", "z")),
}
LABELS = st.dictionaries(st.sampled_from("ab"), st.sampled_from(["x", "y", "z", ""]))


@given(st.lists(st.sampled_from(list(TERMS))), LABELS)
def test_selector_matches_when_all_of_its_terms_do_however_it_is_written(terms, labels):
    parts = [dict(zip(("key", "operator", "values"), TERMS[term][0], strict=True)) for term in terms]
    model = LabelSelector(match_expressions=tuple(LabelSelectorRequirement(**part) for part in parts))
    expected = all(TERMS[term][1](labels) for term in terms)
    for written in (",".join(terms), {"matchExpressions": parts}, model):
        assert Selector(written).matches(labels) == expected


@given(LABELS, LABELS)
def test_match_labels_must_all_be_present(wanted, labels):
    assert Selector({"matchLabels": wanted}).matches(labels) == (wanted.items() <= labels.items())


@pytest.mark.parametrize(
    ("written", "complaint"),
    [
        *((text, "not part of a label selector") for text in ("a in b", "a=b,", "a in (b c)", "a=b=c", "ä")),
        ({"matchExpressions": [{"key": "a", "operator": "In"}]}, r"matchExpressions\[0\] must be"),
        ({"matchExpressions": [{"key": "a", "operator": "Exists", "values": ["x"]}]}, "must be"),
        ({"matchLabels": ["a"]}, "matchLabels"),
    ],
)
def test_wrong_selector_is_refused(written, complaint):
    with pytest.raises(ValueError, match=complaint):
        Selector(written)
