"""A Metal3 cluster as Cluster API would make it, on simulated hosts and a real workload API server."""

from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.models.machines import Metal3Machine
from tenure.controllers.metal3.models.pools import IPAddress
from tenure.controllers.metal3.simulator.hosts import STAY
from tenure.testing import eventually
from tests.support.metal3 import CAPI, FROM_METAL3_POOL, INFRA, LABELS, manifest, owner, template
from tests.support.objects import annotate, condition

IMAGE = {"url": "http://images.test/node.qcow2", "checksum": "0123"}
WITH_DATA = {"dataTemplate": {"name": "t"}}
FROM_TEMPLATE = {
    f"{CAPI}/cloned-from-name": "workers",
    f"{CAPI}/cloned-from-groupkind": f"Metal3MachineTemplate.{INFRA}",
}
PROVISIONED = {"status": {"initialization": {"infrastructureProvisioned": True}}}
AVAILABLE = {
    "errorMessage": "",
    "operationalStatus": "OK",
    "poweredOn": False,
    "provisioning": {"ID": "", "state": "available"},
}


def cluster():
    named = {"apiGroup": INFRA, "kind": "Metal3Cluster", "name": "c"}
    return manifest(f"{CAPI}/v1beta2", "Cluster", "c", {"infrastructureRef": named})


def metal3_cluster(spec=None, **metadata):
    spec = {"controlPlaneEndpoint": {"host": "192.0.2.2", "port": 6443}, **(spec or {})}
    return manifest(f"{INFRA}/v1beta2", "Metal3Cluster", "c", spec, **metadata)


def host(name, spec=None, **metadata):
    return manifest(
        "metal3.io/v1alpha1", "BareMetalHost", name, {"online": False, **(spec or {})}, **metadata
    )


def machine(name, spec=None, **metadata):
    config = {"apiGroup": f"bootstrap.{CAPI}", "kind": "KubeadmConfig", "name": name}
    spec = {
        "clusterName": "c",
        "bootstrap": {"configRef": config, "dataSecretName": "bootstrap"},
        "infrastructureRef": {"apiGroup": INFRA, "kind": "Metal3Machine", "name": name},
        **(spec or {}),
    }
    return manifest(f"{CAPI}/v1beta2", "Machine", name, spec, **{"labels": LABELS, **metadata})


def metal3_machine(name, spec=None, **metadata):
    spec = {"image": IMAGE, **(spec or {})}
    return manifest(f"{INFRA}/v1beta2", "Metal3Machine", name, spec, **{"labels": LABELS, **metadata})


def machine_template(reuse=False, **spec):
    spec = {"nodeReuse": reuse, "template": {"spec": {"image": IMAGE, **spec}}}
    return manifest(f"{INFRA}/v1beta2", "Metal3MachineTemplate", "workers", spec)


def ip_pool(name="p", start="10.1.0.10", end="10.1.0.19", **spec):
    spec = {"namePrefix": name, "pools": [{"start": start, "end": end}], "prefix": 24, **spec}
    return manifest("ipam.metal3.io/v1alpha1", "IPPool", name, spec)


def secret(name, **data):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}


def consumer(namespace, name):
    return {"apiVersion": f"{INFRA}/v1beta2", "kind": "Metal3Machine", "namespace": namespace, "name": name}


class Site:
    """Cluster `c`, whose infrastructure is provisioned. `workload` is a client for its own API server."""

    def __init__(self, kube, workload, kubeconfig):
        self.kube, self.workload = kube, workload
        self.owner = owner(kube.create(cluster()))
        kube.create(metal3_cluster(ownerReferences=[self.owner]), secret("c-kubeconfig", value=kubeconfig))
        kube.patch(Cluster, "c", PROVISIONED, status=True)

    def add_data(self):
        self.kube.create(ip_pool(), template(FROM_METAL3_POOL))

    def add_hosts(self, *names, spec=None, **metadata):
        self.kube.create(*(host(name, spec, **metadata) for name in names))
        for name in names:
            self.wait_for_state(name, "available")

    def add_machine(self, name, spec=None, *, capi=None, **metadata):
        owners = [owner(self.kube.create(capi or machine(name)), controller=True)]
        return self.kube.create(metal3_machine(name, spec, ownerReferences=owners, **metadata))

    def host(self, name="h"):
        return self.kube.get(BareMetalHost, name)

    def machine(self, name="a"):
        return self.kube.get(Metal3Machine, name)

    def node(self, host="h"):
        return self.workload.get("Node", self.node_name(host))

    def node_name(self, host="h"):
        return f"{self.kube.namespace}.{host}"

    def consumers(self):
        named = ((h["metadata"]["name"], h["spec"].get("consumerRef")) for h in self.kube.list(BareMetalHost))
        return {name: ref["name"] for name, ref in named if ref}

    def addresses(self):
        return sorted(address["spec"]["address"] for address in self.kube.list(IPAddress))

    def hold(self, host, state):
        """Keeps the simulator from taking the host out of a state. None lets it go on."""
        annotate(self.kube, BareMetalHost, host, {STAY: state})

    def give_node(self, name="a", host="h"):
        self.kube.patch(Machine, name, {"status": {"nodeRef": {"name": self.node_name(host)}}}, status=True)

    def wait_for_state(self, name, state):
        eventually(lambda: self.host(name).get("status", {}).get("provisioning", {}).get("state") == state)

    def wait_until_ready(self, name="a"):
        def check():
            found = self.machine(name)
            assert condition(found).get("status") == "True", condition(found)
            return found

        return eventually(check)

    def says(self, name, text, type="Ready"):
        def check():
            found = condition(self.machine(name), type)
            assert text in f"{found.get('reason')}: {found.get('message')}", found
            return found

        return eventually(check)
