import contextlib

import pytest

from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.target import build
from tenure.testing.kube import Kube
from tests.support.ack import Ack
from tests.support.aws_samples import SAMPLES, Ground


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
    Kube(control_plane, crd_source=crd_source).install_crds(*build(Options(services=("all",))))


@pytest.fixture
def ack(ack_crds, aws, kube, control_plane):
    with contextlib.closing(Ack(aws, kube, control_plane.kubeconfig)) as ack:
        yield ack


@pytest.fixture
def vpc(aws):
    return aws.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]


@pytest.fixture
def ground(aws):
    return Ground(aws)


@pytest.fixture
def sample(ack, ground):
    """Makes the kind's sample object. A field that is changed to None is left out."""

    def make(kind, annotations=None, **changes):
        spec = SAMPLES[kind].spec(ground) | changes
        return ack.make(kind, {name: value for name, value in spec.items() if value is not None}, annotations)

    return make
