"""Fixtures for the project's own tests, beside those of the pytest plugin."""

import pytest

from tenure.kube.connect import connect
from tests.support.proxy import ApiProxy


@pytest.fixture
async def client(control_plane):
    """The administrator's client."""
    async with await connect(control_plane.kubeconfig) as client:
        yield client


@pytest.fixture
def proxy(control_plane, namespace):
    with ApiProxy(control_plane, namespace=namespace) as proxy:
        yield proxy


@pytest.fixture
async def proxied(proxy):
    """A client whose requests go through `proxy`."""
    async with await connect(proxy.kubeconfig) as client:
        yield client
