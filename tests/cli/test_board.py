import pytest

from tenure.cli.running.board import why_unready


@pytest.mark.parametrize(
    ("status", "why"),
    [
        ({}, ""),
        ({"ready": True}, ""),
        ({"ready": False}, "not ready"),
        ({"ready": False, "errorMessage": "no such NIC"}, "no such NIC"),
    ],
)
def test_a_status_without_conditions_can_say_that_it_is_not_ready(status, why):
    assert why_unready({"metadata": {}, "status": status}) == why
