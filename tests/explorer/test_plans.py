import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import TenureError
from tenure.explorer.choice import choose
from tenure.explorer.plans import FAULTS, Fault, parse_plan, plan_id

FAULT = st.builds(
    Fault, st.sampled_from(list(FAULTS)), st.integers(1, 9), st.text("aB1.-_", min_size=1), st.integers(1, 3)
)


@given(st.lists(FAULT, unique=True, max_size=6))
def test_every_plan_that_can_be_chosen_is_read_back_from_its_id(faults):
    faults += [Fault("copied", 1, "all"), Fault("copied", 2, "all")]
    for plan in [(), *choose(faults, sample=None, pairs=100, seed=0)]:
        assert parse_plan(plan_id(plan)) == plan


@pytest.mark.parametrize(
    "text", ["", "late", "late@x:a", "never@1:a", "late@1:a+", "copied@1:all+copied@2:all"]
)
def test_what_is_no_plan_is_refused(text):
    with pytest.raises(TenureError, match="is not a plan"):
        parse_plan(text)


@given(st.lists(FAULT, unique=True, max_size=30), st.integers(0, 30), st.integers(0, 5), st.integers())
def test_sample_depends_on_the_seed_alone_and_covers_as_many_kinds_as_it_can(faults, sample, pairs, seed):
    plans = choose(faults, sample=sample, pairs=pairs, seed=seed)
    assert set(plans) == set(choose(faults[::-1], sample=sample, pairs=pairs, seed=seed))
    singles = [plan[0] for plan in plans if len(plan) == 1]
    assert len(set(singles)) == min(sample, len(faults))
    assert len({fault.kind for fault in singles}) == min(sample, len({fault.kind for fault in faults}))
