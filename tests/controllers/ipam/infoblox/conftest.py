import contextlib
import ipaddress
import secrets

import pytest

from tenure import Meta, Secret
from tenure.controllers.ipam.infoblox.models import InfobloxInstance, InfobloxIPPool
from tenure.testing.conformance.bench import Bench
from tests.support.wapi import VERSION, Wapi

API_VERSION = "ipam.cluster.x-k8s.io/v1alpha1"


class SimulatedInfoblox:
    target = "tenure.controllers.ipam.infoblox.controllers"
    pool_kind = InfobloxIPPool

    def __init__(self, wapi, kube):
        self.wapi, self.grid, self.faults, self.secret = wapi, wapi.grid, wapi.faults, wapi.password
        self.name = f"grid-{secrets.token_hex(4)}"
        self._kube = kube

    def apply_instance(self, **changes):
        spec = {
            "host": "127.0.0.1",
            "port": str(self.wapi.port),
            "wapiVersion": VERSION,
            "credentialsSecretRef": {"name": self.name},
            "customCAPath": str(self.wapi.ca_path),
        }
        self._apply("InfobloxInstance", self.name, spec | changes)

    def apply_pool(self, name, subnets, **spec):
        self._apply("InfobloxIPPool", name, {"instance": {"name": self.name}, "subnets": subnets, **spec})

    def apply_login(self, *, valid=True):
        self.apply_secret(username=self.wapi.username, password=self.secret + ("" if valid else "x"))

    def apply_secret(self, **data):
        self._kube.apply(
            Secret(metadata=Meta(name=self.name), data={k: as_bytes(v) for k, v in data.items()})
        )

    def add_network(self, cidr):
        self.grid.add_network(cidr)

    def addresses(self, cidr):
        return [a for a in self.grid.addresses() if ipaddress.ip_address(a) in ipaddress.ip_network(cidr)]

    def take(self, address):
        self.grid.add_host(f"stranger-{secrets.token_hex(4)}", address)

    def free(self, address):
        self.grid.remove_address(address)

    def _apply(self, kind, name, spec):
        self._kube.apply({"apiVersion": API_VERSION, "kind": kind, "metadata": {"name": name}, "spec": spec})


def as_bytes(value):
    return value if isinstance(value, bytes) else value.encode()


@pytest.fixture
def new_backend(kube, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("NAMESPACE", kube.namespace)
    kube.install_crds(SimulatedInfoblox.target)

    def new():
        backend = SimulatedInfoblox(
            stack.enter_context(Wapi(tmp_path_factory.mktemp("grid")).running()), kube
        )
        backend.apply_instance()
        stack.callback(kube.delete, InfobloxInstance, backend.name)
        return backend

    with contextlib.ExitStack() as stack:
        yield new


@pytest.fixture
def infoblox(new_backend):
    return new_backend()


@pytest.fixture
def bench(infoblox, kube, run_controllers):
    return Bench(infoblox, kube, run_controllers)
