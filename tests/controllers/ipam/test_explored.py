"""A seeded sample of `make explore`. NetBox's is with its other tests, which start the server."""

import pytest

from tenure import explorer
from tenure.local import ControlPlane
from tests.scenarios import incluster, infoblox


@pytest.mark.parametrize("scenario", [incluster.scenario, infoblox.scenario], ids=["in-cluster", "Infoblox"])
def test_explorer_finds_no_violation(explore, scenario):
    assert explore(scenario, sample=14, pairs=2, seed=1).plans == 16


def test_a_scenario_may_follow_another_whose_crds_are_all_that_admission_knows():
    with ControlPlane() as plane:
        for scenario in incluster.scenario, infoblox.scenario:
            assert explorer.explore(scenario, sample=0, control_plane=plane).violations == []
