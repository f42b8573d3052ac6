import pytest

from tests.support.openstack import lab as labs
from tests.support.openstack.clusters import Clusters, secret


@pytest.fixture(scope="session")
def lab():
    lab = labs.shared_lab()
    yield lab
    assert lab.refused() == []


@pytest.fixture
def clusters(kube):
    kube.install_crds("openstack")
    return Clusters(kube)


@pytest.fixture
def project(lab, kube):
    """A new project, with a Secret that logs in to it as a plain member."""
    project = lab.project()
    kube.apply(secret(project.clouds_yaml()))
    return project


@pytest.fixture
def start(clusters, run_controllers):
    return lambda time_scale=0.2, **settings: run_controllers("openstack", time_scale=time_scale, **settings)
