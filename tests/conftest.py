import os

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=100, deadline=None, database=None)
settings.load_profile("quick")

_TENURE_KEPT = ("TENURE_UPSTREAM_CRDS", "TENURE_CACHE_DIR", "TENURE_CONDA_CHANNEL")


def pytest_configure(config):
    """No test, and no process that one starts, can see the user's clusters or cloud accounts."""
    for name in list(os.environ):
        theirs = name.startswith(("AWS_", "OS_", "KUBERNETES_", "TENURE_"))
        if theirs and name not in _TENURE_KEPT and not name.startswith("TENURE_TEST_"):
            del os.environ[name]
    os.environ.update(
        KUBECONFIG=os.devnull,
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        BOTO_CONFIG=os.devnull,
        OS_CLIENT_CONFIG_FILE=os.devnull,
        OS_CLIENT_SECURE_FILE=os.devnull,
    )


@pytest.fixture
async def client(control_plane):
    from tenure.kube.connect import connect

    client = await connect(control_plane.kubeconfig)
    yield client
    await client.close()
