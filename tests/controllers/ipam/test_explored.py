"""A seeded sample of `make explore`. NetBox's is with its other tests, which start the server."""

import pytest

from tests.scenarios import incluster, infoblox


@pytest.mark.parametrize("scenario", [incluster.scenario, infoblox.scenario], ids=["in-cluster", "Infoblox"])
def test_explorer_finds_no_violation(explore, scenario):
    assert explore(scenario, sample=14, pairs=2, seed=1).plans >= 10
