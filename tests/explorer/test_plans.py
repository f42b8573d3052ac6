import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import TenureError
from tenure.explorer.faults.choice import choose, related_pairs
from tenure.explorer.faults.plans import (
    FAULTS,
    Call,
    Fault,
    Recording,
    faults_by_people,
    parse_plan,
    plan_id,
    single_faults,
)
from tenure.explorer.scenario import Apply, Controllers, Scenario, Stage, State, Wait

FAULT = st.builds(
    Fault,
    st.sampled_from(list(FAULTS)),
    st.integers(1, 9),
    st.text("aB1.-_", min_size=1),
    st.integers(1, 3),
    st.integers(0, 12),
)


@given(st.lists(FAULT, unique=True, max_size=6))
def test_every_plan_that_can_be_chosen_is_read_back_from_its_id(faults):
    faults += [Fault("copied", 1, "all"), Fault("copied", 2, "all")]
    for plan in [(), *choose(faults, sample=None, pairs=100, seed=0).plans]:
        assert parse_plan(plan_id(plan)) == plan


@pytest.mark.parametrize(
    "text", ["", "late", "late@x:a", "never@1:a", "late@1:a+", "copied@1:all+copied@2:all"]
)
def test_what_is_no_plan_is_refused(text):
    with pytest.raises(TenureError, match="is not a plan"):
        parse_plan(text)


@given(st.lists(FAULT, unique=True, max_size=30), st.integers(0, 30), st.integers(0, 5), st.integers())
def test_sample_depends_on_the_seed_alone_and_covers_as_many_kinds_as_it_can(faults, sample, pairs, seed):
    plans = choose(faults, sample=sample, pairs=pairs, seed=seed).plans
    assert set(plans) == set(choose(faults[::-1], sample=sample, pairs=pairs, seed=seed).plans)
    singles = [plan[0] for plan in plans if len(plan) == 1]
    assert len(set(singles)) == min(sample, len(faults))
    assert len({fault.kind for fault in singles}) == min(sample, len({fault.kind for fault in faults}))


def test_a_lost_reply_is_paired_with_a_late_view_of_what_it_wrote_and_with_nothing_else():
    calls = [
        Call("POST.addresses.a", "", mutates=True, provider=False, stage=1, nth=1, plural="addresses"),
        Call("GET.pools.p", "", mutates=False, provider=False, stage=1, nth=1, plural="pools"),
        Call("PATCH.unwatched.u", "", mutates=True, provider=False, stage=1, nth=1, plural="unwatched"),
        Call("provider.POST.things", "", mutates=True, provider=True, stage=1, nth=1),
    ]
    clean = Recording(calls, dict.fromkeys([(1, "addresses"), (1, "pools"), (2, "addresses")]))
    faults = list(single_faults(clean, [Stage()]))
    related = list(related_pairs(faults, clean))
    assert list(map(plan_id, related)) == [
        "reply-lost@1:POST.addresses.a+watch-delay@1:addresses",
        "reply-lost@1:provider.POST.things+stale-read@1:provider.POST.things",
    ]
    plans = choose(faults, related, sample=None, pairs=10_000, seed=0).plans
    assert set(related) < set(plans) and len(set(map(frozenset, plans))) == len(plans)


@pytest.mark.parametrize(("later_uid", "exports"), [("first", 1), ("second", 0)])
def test_an_old_export_is_never_that_of_an_earlier_object_of_the_name(later_uid, exports):
    key, manifest = ("Widget", "w"), {"apiVersion": "a/v1", "kind": "Widget", "metadata": {"name": "w"}}
    states = [
        State(objects={key: {"metadata": {"uid": uid}, "spec": {"size": size}}}, resources={})
        for size, uid in enumerate(["first", later_uid])
    ]
    scenario = Scenario(subject=Controllers("ipam"), steps=[Apply(manifest), Wait(*key)] * 2)
    faults = faults_by_people(Recording(states=states, applied={key: None}), scenario)
    assert sum((f.kind, f.target) == ("old-export", "Widget.w") for f in faults) == exports
