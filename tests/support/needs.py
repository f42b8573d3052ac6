"""Marks each test by what it needs, judging by its fixtures and by the names that its code uses.

Where that misses something, put the marker on the test. A test with no marker fails if it starts a program.
"""

import functools
import inspect
import subprocess

import pytest

MARKER_FOR = {
    "subprocess": "programs",
    "create_subprocess_exec": "programs",
    "Child": "programs",
    "ScratchDir": "programs",
    "conda_prefix": "tools",
    "postgres": "programs",
    "control_plane": "cluster",
    "ControlPlane": "cluster",
    "running_netbox": "netbox",
    "shared_lab": "openstack",
    "explore": "exploration",
}
PACKAGING = (
    "tests/install/",
    "tests/release/test_upgrade.py",
    "tests/docs/test_manual.py",
    "tests/cli/test_new.py",
)
SLOW_TO_START = {"netbox", "openstack"}


@functools.cache
def names_used_by(start):
    """The names in a function, and in the functions and classes under tests/ that it refers to."""
    names, seen, waiting = set(), set(), [start]
    while waiting:
        value = waiting.pop()
        if inspect.isclass(value) and id(value) not in seen:
            waiting += vars(value).values()
        elif inspect.isfunction(value) and id(value) not in seen:
            function = inspect.unwrap(value)
            names |= (own := _names_in(function.__code__))
            waiting += filter(_is_test_code, map(function.__globals__.get, own))
        seen.add(id(value))
    return names


def _names_in(code):
    return set(code.co_names).union(*map(_names_in, filter(inspect.iscode, code.co_consts)))


def _is_test_code(value):
    return (inspect.isfunction(value) or inspect.isclass(value)) and value.__module__.startswith("tests.")


def markers_of(item):
    return {marker.name for marker in item.iter_markers()} & set(MARKER_FOR.values())


# First, because `-m` and xdist read the markers in their own hooks.
@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        fixtures = [definitions[-1].func for definitions in item._fixtureinfo.name2fixturedefs.values()]
        own = [item.function, *filter(_is_test_code, fixtures)]
        for name in MARKER_FOR.keys() & set(item.fixturenames).union(*map(names_used_by, own)):
            item.add_marker(MARKER_FOR[name])
        if markers_of(item) and item.nodeid.startswith(PACKAGING):
            item.add_marker("packaging")
        # A file's tests share a worker, and so do all the tests of a service, which then starts once.
        group = min(markers_of(item) & SLOW_TO_START, default=item.nodeid.partition("::")[0])
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    def refuse(self, arguments, *_, **__):
        pytest.fail(f"a fast test started {arguments}; mark it `programs`, or `cluster` for a control plane")

    with pytest.MonkeyPatch.context() as patch:
        if not markers_of(item):
            patch.setattr(subprocess.Popen, "__init__", refuse)
        return (yield)
