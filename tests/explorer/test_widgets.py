"""Tenure's own runtime under everything that people do."""

import pytest

from tenure.explorer.faults.plans import BY_PEOPLE
from tests.scenarios import widgets


@pytest.mark.parametrize(("name", "plans"), [("growing", 33), ("made_again", 36)])
def test_nothing_that_people_do_destroys_or_leaks_a_thing(explore, name, plans):
    report = explore(getattr(widgets, name), faults=list(BY_PEOPLE))
    assert (report.plans, report.not_fired) == (plans, [])
