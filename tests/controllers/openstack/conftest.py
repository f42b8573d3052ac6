import pytest

from tests.support.openstack import lab as labs
from tests.support.openstack.clusters import PATIENCE, Clusters, secret
from tests.support.openstack.machines import Machines, Pools, Servers, bootstrap, make_network
from tests.support.planning import plan_for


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


@pytest.fixture
def machines(clusters, kube):
    kube.apply(bootstrap())
    return Machines(kube)


@pytest.fixture
def servers(machines, kube):
    return Servers(kube)


@pytest.fixture
def pools(clusters, kube):
    return Pools(kube)


@pytest.fixture
def network(project):
    return make_network(project)


@pytest.fixture
def plan(project, proxy, kube):
    def make(**question):
        writes = project.writes()
        made = plan_for(proxy, kube.namespace, "openstack", time_scale=0.2, timeout=PATIENCE, **question)
        assert project.writes() == writes
        return made

    return make
