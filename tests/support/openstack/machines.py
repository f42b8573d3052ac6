"""Machines, servers and pools in a test's namespace, made as Cluster API makes them."""

from tenure.controllers.capi.ipam import IPAddress
from tests.support.openstack.clusters import Objects, soon

GROUP = "infrastructure.cluster.x-k8s.io"
MACHINE, SERVER, POOL = "OpenStackMachine", "OpenStackServer", "OpenStackFloatingIPPool"
CLUSTER_NAME = "cluster.x-k8s.io/cluster-name"
IDENTITY = {"name": "openstack", "cloudName": "lab"}
IMAGE = {"filter": {"name": "node"}}
SMALL = {"flavor": {"filter": {"name": "small"}}, "image": IMAGE}
USER_DATA = "#cloud-config\njoin-token: abcdef.0123456789abcdef"
NO_ADDRESS = {
    "enableExternalNetwork": False,
    "apiServer": {"enableFloatingIP": False, "fixedIP": "10.7.0.10"},
}


def body(kind, name, spec, metadata=None):
    version = "v1alpha1" if kind in (SERVER, POOL) else "v1beta2"
    metadata = {"name": name, **(metadata or {})}
    return {"apiVersion": f"{GROUP}/{version}", "kind": kind, "metadata": metadata, "spec": spec}


def bootstrap(name="bootstrap", **data):
    data = data or {"value": USER_DATA}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}


def capi_machine(name, *, control_plane=False, cluster="web", zone=None, data="bootstrap"):
    labels = {CLUSTER_NAME: cluster} | ({"cluster.x-k8s.io/control-plane": ""} if control_plane else {})
    spec = {"clusterName": cluster, "infrastructureRef": {"apiGroup": GROUP, "kind": MACHINE, "name": name}}
    source = {"configRef": {"apiGroup": "bootstrap.cluster.x-k8s.io", "kind": "KubeadmConfig", "name": name}}
    spec["bootstrap"] = {"dataSecretName": data} if data else source
    spec |= {"failureDomain": zone} if zone else {}
    header = {"apiVersion": "cluster.x-k8s.io/v1beta2", "kind": "Machine"}
    return header | {"metadata": {"name": name, "labels": labels}, "spec": spec}


def owned_by(obj):
    named = {key: obj["metadata"][key] for key in ("name", "uid")}
    return {"ownerReferences": [{"apiVersion": obj["apiVersion"], "kind": obj["kind"], **named}]}


def server_spec(network, **spec):
    usual = {"identityRef": IDENTITY, "flavor": "small", "image": IMAGE, "sshKeyName": ""}
    return usual | {"ports": [{"network": {"id": network["id"]}}], **spec}


def make_network(project, cidr="10.7.0.0/24", *, routed=False):
    network = project.create("networks", name=f"net-{cidr.partition('/')[0]}")
    network["subnet"] = project.create("subnets", network_id=network["id"], ip_version=4, cidr=cidr)["id"]
    if routed:
        router = project.create("routers", external_gateway_info={"network_id": project.lab.external["id"]})
        project.call(
            "PUT", "routers", f"/{router['id']}/add_router_interface", {"subnet_id": network["subnet"]}
        )
    return network


def in_state(project, collection, name, state):
    def check():
        found = project.one(collection, name=name)
        assert found["status"] == state, found
        return found

    return soon(check)


class Machines(Objects):
    kind = MACHINE

    def create(self, name, spec=None, metadata=None, **machine):
        """An OpenStackMachine, owned by a new Machine of the same name."""
        owner = self.kube.create(capi_machine(name, **machine))
        metadata = owned_by(owner) | {"labels": owner["metadata"]["labels"]} | (metadata or {})
        return self.kube.create(body(MACHINE, name, SMALL | (spec or {}), metadata))

    def gone(self, name):
        """Cluster API removes the Machine last."""
        super().gone(name)
        self.kube.delete("Machine.cluster.x-k8s.io", name)


class Servers(Objects):
    kind = SERVER

    def create(self, name, network, metadata=None, **spec):
        return self.kube.create(body(SERVER, name, server_spec(network, **spec), metadata))


class Pools(Objects):
    kind = POOL

    def create(self, name, policy, metadata=None, **spec):
        return self.kube.create(
            body(POOL, name, {"identityRef": IDENTITY, "reclaimPolicy": policy, **spec}, metadata)
        )

    def claim(self, name, pool, **spec):
        spec["poolRef"] = {"apiGroup": GROUP, "kind": POOL, "name": pool}
        header = {"apiVersion": "ipam.cluster.x-k8s.io/v1beta2", "kind": "IPAddressClaim"}
        return self.kube.create(header | {"metadata": {"name": name}, "spec": spec})

    def address_of(self, claim):
        soon(lambda: self.kube.get("IPAddressClaim", claim).get("status", {}).get("addressRef"))
        return self.kube.get(IPAddress, claim)["spec"]["address"]

    def shows(self, name, **lists):
        def check():
            status = self.get(name).get("status", {})
            assert {key: sorted(status.get(f"{key}IPs", ())) for key in lists} == {
                key: sorted(value) for key, value in lists.items()
            }
            return True

        soon(check)
