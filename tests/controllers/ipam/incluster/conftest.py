import contextlib

import pytest

from tenure.controllers.capi.ipam import GROUP, IPAddress, IPAddressClaim
from tenure.controllers.ipam.incluster import controllers
from tenure.lifecycle.settings import Settings
from tenure.targets import load_targets
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support.objects import wait_for_reason, wait_until_gone

TARGET = controllers.__name__


class Network:
    """Pools and claims in the test's namespace. A global pool is named after that namespace."""

    def __init__(self, kube):
        self.kube = kube

    def pool(self, name="lan", kind="InClusterIPPool", metadata=None, **spec):
        if "Prefix" not in kind:
            spec = {"addresses": ["10.0.0.10-10.0.0.19"], "prefix": 24, **spec}
        metadata = {"name": name, **(metadata or {})}
        return self.kube.create(
            {"apiVersion": f"{GROUP}/v1alpha2", "kind": kind, "metadata": metadata, "spec": spec}
        )

    def claim(self, name="a", pool="lan", kind="InClusterIPPool", group=GROUP, cluster=None, **metadata):
        spec = {"poolRef": {"apiGroup": group, "kind": kind, "name": pool}}
        spec |= {"clusterName": cluster} if cluster else {}
        body = {"apiVersion": f"{GROUP}/v1beta2", "kind": "IPAddressClaim", "spec": spec}
        return self.kube.create({**body, "metadata": {"name": name, **metadata}})

    def bare_address(self, name, address, pool="lan", kind="InClusterIPPool", prefix=24, **metadata):
        pool_ref = {"apiGroup": GROUP, "kind": kind, "name": pool}
        spec = {"claimRef": {"name": name}, "poolRef": pool_ref, "address": address, "prefix": prefix}
        body = {"apiVersion": f"{GROUP}/v1beta2", "kind": "IPAddress", "spec": spec}
        return self.kube.create({**body, "metadata": {"name": name, **metadata}})

    def cluster(self, name="c", paused=False, **metadata):
        body = {"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Cluster", "spec": {"paused": paused}}
        return self.kube.apply({**body, "metadata": {"name": name, **metadata}})

    def says(self, reason, saying="", name="a", **where):
        return wait_for_reason(self.kube, IPAddressClaim, name, reason, saying, **where)

    def address_of(self, name="a", **where):
        """Waits until the claim is served."""
        claim = self.says("AddressAllocated", name=name, **where)
        return self.kube.get(IPAddress, claim["status"]["addressRef"]["name"], **where)["spec"]["address"]

    def served(self, name="a", **options):
        self.claim(name, **options)
        return self.address_of(name, namespace=options.get("namespace"))

    def release(self, name="a", **options):
        self.kube.delete(IPAddressClaim, name, **options)
        wait_until_gone(self.kube, IPAddressClaim, name)
        assert self.kube.get(IPAddress, name) is None

    def wait_for_counts(self, total, used, free, out_of_range=0, name="lan", kind="InClusterIPPool"):
        def check():
            counts = self.kube.get(kind, name).get("status", {}).get("ipAddresses")
            assert counts == {"total": total, "used": used, "free": free, "outOfRange": out_of_range}
            return True

        eventually(check)

    def let_passes_run(self, running, **metadata):
        """Returns once the controller has dealt with all that happened to claims before."""
        self.claim("sentinel", pool="none", **metadata)
        self.says("PoolNotReady", name="sentinel")
        self.release("sentinel")
        eventually(lambda: running.manager.idle)


@pytest.fixture
def bare_net(kube):
    return Network(kube)


@pytest.fixture
def net(bare_net):
    bare_net.kube.install_crds(TARGET)
    return bare_net


@pytest.fixture
def start(net, control_plane):
    """Timers are stretched, so that only the right wake-up can bring a reconcile in time."""

    def run(kubeconfig=control_plane.kubeconfig, **settings):
        settings = Settings(**{"namespace": net.kube.namespace, "time_scale": 1.5, **settings})
        return started.enter_context(Running(load_targets([TARGET]), kubeconfig, settings))

    with contextlib.ExitStack() as started:
        yield run
