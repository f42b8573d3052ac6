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
    from tests.support.aws_policy import operations

    simulated_aws.reset()
    yield simulated_aws
    sent = {(call.service, call.operation) for call in simulated_aws.calls if call.service != "sts"}
    assert not [each for each in sent if each[1] not in operations()[each[0]]], "the IAM policy lacks these"


@pytest.fixture(scope="session")
def ack_crds(control_plane, crd_source):
    Kube(control_plane, crd_source=crd_source).install_crds("aws")


@pytest.fixture
def ack(ack_crds, aws, kube, control_plane):
    with contextlib.closing(Ack(aws, kube, control_plane.kubeconfig)) as ack:
        yield ack


@pytest.fixture
def vpc(aws):
    return aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
