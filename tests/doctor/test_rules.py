"""The table of finalizers, and the rules that read what other controllers write."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tenure.doctor.evidence.finalizers import known, table
from tenure.doctor.evidence.statuses import in_status
from tests.support.clinic import HOLD, invoke, manifest, report_of
from tests.support.staging import conditions


def test_no_entry_of_the_table_hides_a_later_one():
    for entry in table():
        for pattern in entry.finalizers:
            assert known(pattern.replace("*", "x"), entry.groups[0].replace("*", "x")) == entry
    assert known(HOLD, "") is None


def test_each_wait_in_the_table_goes_one_way():
    rules = [rule for entry in table() for rule in entry.waits_for]
    assert rules and all(bool(rule.whose) != bool(rule.named_in) for rule in rules)


@pytest.mark.parametrize(
    ("type", "quoted_when"),
    [
        ("Ready", ["False", "Unknown"]),
        ("FailoverReady", ["False", "Unknown"]),
        ("NotReady", ["True", "Unknown"]),
        ("DeletionIsBlocked", ["True", "Unknown"]),
        ("ReadyForDeletion", ["True", "False", "Unknown"]),
        ("NeverHeardOf", ["True", "False", "Unknown"]),
    ],
)
def test_a_condition_is_left_out_only_if_it_is_known_to_be_good(type, quoted_when):
    statuses = "True", "False", "Unknown"
    assert [s for s in statuses if in_status({"status": conditions((type, s, "", "m"))})] == quoted_when


KEYS = "conditions type status reason message name kind namespace secretRef dependsOn fooClassName resources "
KEYS += "inventory entries id observedGeneration lastTransitionTime error replicas phase"
WORDS = st.sampled_from(["Ready", "False", "K", "k", "a/k", "waiting for K a/k", "a_k__K", "", "../x", "\n"])
ANYTHING = st.recursive(
    st.none() | st.integers() | st.booleans() | WORDS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
)


@settings(max_examples=60)
@given(ANYTHING, ANYTHING, st.booleans())
def test_a_spec_and_a_status_of_any_shape_get_an_answer(spec, status, deleting):
    meta = {"namespace": "a", "uid": "u", "deletionTimestamp": "2020-01-01T00:00:00Z" if deleting else None}
    obj = manifest("K", "k", [HOLD], api="example.com/v1", meta=meta, spec=spec, status=status)
    report = report_of(invoke("why", "k/k", "-f", "-", "-o", "json", input=json.dumps(obj)))
    assert report["roots"] or not deleting
    assert "abandon" not in str(report)


def test_a_line_of_a_message_cannot_pass_for_a_line_of_the_report():
    status = conditions(("Ready", "False", "", "one\n  next: rm\x1b[2J"))
    obj = manifest("K", "k", api="example.com/v1", meta={"namespace": "a"}, status=status)
    assert "\n│   |   next: rm\\x1b[2J\n" in invoke("why", "k/k", "-f", "-", input=json.dumps(obj)).stdout
