import contextlib

import pytest

from tenure.testing.kube import Kube
from tests.support.ack import Ack


@pytest.fixture(scope="session")
def simulated_aws():
    from tests.support.aws import SimulatedAws

    with SimulatedAws() as aws:
        yield aws


@pytest.fixture
def aws(simulated_aws):
    simulated_aws.reset()
    return simulated_aws


@pytest.fixture(scope="session")
def ack_crds(control_plane, crd_source):
    Kube(control_plane, crd_source=crd_source).install_crds("aws")


@pytest.fixture
def ack(ack_crds, aws, kube, control_plane):
    with contextlib.closing(Ack(aws, kube, control_plane.kubeconfig)) as ack:
        yield ack
