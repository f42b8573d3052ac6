import pytest

from tenure.controllers.metal3.simulator.hosts import simulated_hosts
from tenure.local import ControlPlane
from tenure.targets import load_targets
from tenure.testing.kube import Kube
from tests.support.bare_metal import Site


@pytest.fixture(scope="package")
def workload_plane():
    with ControlPlane(controller_manager=False) as plane:
        yield plane


@pytest.fixture
def kubeconfig(kube):
    """One with the derived RBAC rules. The CRDs are installed."""
    kube.install_crds("metal3")
    return kube.kubeconfig_for(load_targets(["metal3"]))


@pytest.fixture
def site(kube, workload_plane, run_controllers):
    """Only the host simulator runs."""
    kube.install_crds("metal3")
    run_controllers(simulated_hosts)
    return Site(kube, Kube(workload_plane), workload_plane.kubeconfig.read_text())


@pytest.fixture
def start(run_controllers):
    return lambda **settings: run_controllers("metal3", **{"time_scale": 0.1, **settings})


@pytest.fixture
def running(site, start):
    """Machine `a` is ready on host `h`, with an address. Gives the controllers."""
    site.add_data()
    site.add_hosts("h")
    site.add_machine("a", {"dataTemplate": {"name": "t"}})
    controllers = start()
    site.wait_until_ready()
    return controllers
