"""A seeded sample of `make explore`."""

from tests.scenarios import metal3_machines


def test_explorer_finds_no_violation_when_two_machines_compete_for_a_host(explore):
    scenario = metal3_machines.two_machines_one_host
    assert explore(scenario, sample=4, seed=1).plans == 4
