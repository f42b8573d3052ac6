"""A seeded sample of `make explore`."""

import pytest

from tests.scenarios import aws as scenarios


@pytest.mark.parametrize(("name", "sample"), [("bucket", 6), ("adoption", 6), ("network", 2)])
def test_explorer_finds_no_violation(explore, name, sample):
    assert explore(getattr(scenarios, name), sample=sample, seed=1).plans >= sample / 2
