import pytest

from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam.incluster.models import InClusterIPPool, InClusterPrefixPool
from tenure.local import ControlPlane


@pytest.fixture(scope="module")
def control_plane():
    """One on which no other test has installed CRDs."""
    with ControlPlane() as plane:
        yield plane


@pytest.fixture
def net(bare_net):
    bare_net.kube.install_crds(IPAddress, IPAddressClaim, InClusterIPPool)
    return bare_net


def test_other_kinds_run_without_some_crds_and_each_kind_starts_when_its_crd_appears(net, start):
    start()
    net.pool()
    assert net.served() == "10.0.0.10"
    net.claim("b", kind="InClusterPrefixPool")
    net.claim("c", cluster="c")
    net.says("PoolNotReady", name="b")
    net.kube.install_crds(InClusterPrefixPool, Cluster)
    net.pool(kind="InClusterPrefixPool", prefixes=["fd00::/63"]), net.cluster()
    assert (net.address_of("b"), net.address_of("c")) == ("fd00::", "10.0.0.11")
    net.wait_for_counts(2, 1, 1, kind="InClusterPrefixPool")
