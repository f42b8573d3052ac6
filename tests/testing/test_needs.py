"""The sorting of the project's own tests, and the lab's guard."""

import importlib

import pytest

from tests.support.command import tenure
from tests.support.needs import markers_of
from tests.support.openstack.loopback import is_allowed


def test_fast_test_cannot_start_a_program(request):
    assert markers_of(request.node) == set()
    with pytest.raises(pytest.fail.Exception, match="a fast test started"):
        importlib.import_module("subprocess").run(["true"])


def test_test_that_runs_the_command_line_through_a_function_is_marked(request):
    assert markers_of(request.node) == {"programs"}
    assert tenure("--help").returncode == 0


def test_test_whose_fixture_needs_a_control_plane_is_marked(request, kube):
    assert markers_of(request.node) == {"cluster"}


@pytest.mark.parametrize(
    ("event", "arguments", "allowed"),
    [
        ("socket.connect", (None, ("127.0.0.1", 80)), True),
        ("socket.connect", (None, ("192.0.2.0", 80)), False),
        ("socket.bind", (None, ("0.0.0.0", 80)), False),
        ("socket.getaddrinfo", ("example.com", 80), False),
        ("subprocess.Popen", ("sudo", ["sudo", "ip"]), False),
        ("open", ("file", "r"), True),
    ],
)
def test_openstack_lab_allows_loopback_only(event, arguments, allowed):
    assert is_allowed(event, arguments) == allowed
