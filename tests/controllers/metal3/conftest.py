import pytest
import yaml

from tenure.targets import load_targets
from tests.support import metal3
from tests.support.proxy import ApiProxy


@pytest.fixture
def lab(kube, run_controllers):
    """Timers are stretched past the tests' patience, so that only a wake-up can bring a reconcile in time."""
    run_controllers(metal3.DATA_ONLY, "tenure.controllers.ipam.incluster.controllers", time_scale=1.5)
    kube.create(metal3.cluster(), *metal3.machine("a"), *metal3.machine("b"))
    return kube


@pytest.fixture
def kubeconfig(kube):
    """One with the derived RBAC rules. The CRDs are installed."""
    kube.install_crds(metal3.DATA_ONLY)
    return kube.kubeconfig_for(load_targets([metal3.DATA_ONLY]))


@pytest.fixture
def proxy(control_plane, namespace, kubeconfig):
    token = yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["token"]
    with ApiProxy(control_plane, namespace=namespace, token=token) as proxy:
        yield proxy


@pytest.fixture
def run_process(kubeconfig, tenure_run):
    def start(*flags, proxy=None):
        return tenure_run(
            "metal3", "--data-only", "--kubeconfig", proxy.kubeconfig if proxy else kubeconfig, *flags
        )

    return start
