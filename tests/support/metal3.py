"""What surrounds a Metal3Data, and the parts of Metal3's other controllers.

Manifests cannot know UIDs, so their owners are in a version that the garbage collector cannot look up.
`provision` makes real ones.
"""

import base64

import yaml

from tenure import Setup
from tenure.controllers.metal3.target import Options, setup
from tenure.testing import eventually
from tests.support.objects import finalizers, set_finalizers

INFRA, CAPI = "infrastructure.cluster.x-k8s.io", "cluster.x-k8s.io"
POOL_REF = {"apiGroup": f"ipam.{CAPI}", "kind": "InClusterIPPool", "name": "lan"}
LABELS, PAUSED = {f"{CAPI}/cluster-name": "c"}, f"{CAPI}/paused"
TEMPLATE_FINALIZER, CLAIM_FINALIZER, DATA_FINALIZER, MACHINE_FINALIZER = (
    f"metal3{kind}.{INFRA}" for kind in ("datatemplate", "dataclaim", "data", "machine")
)
PLAIN = {"metaData": {"indexes": [{"key": "i"}]}}
FROM_METAL3_POOL = {"metaData": {"ipAddressesFromPool": [{"key": "ip", "name": "p"}]}}
DATA_ONLY = Setup(Options, lambda _: setup.build(Options(data_only=True)))
"""The target as `--data-only` shapes it."""


def manifest(group, kind, name, spec, **metadata):
    return {"apiVersion": group, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def cluster(paused=False):
    return manifest(f"{CAPI}/v1beta2", "Cluster", "c", {"paused": paused})


def pool(addresses="10.0.0.10-10.0.0.19"):
    return manifest(
        f"ipam.{CAPI}/v1alpha2", "InClusterIPPool", "lan", {"addresses": [addresses], "prefix": 8}
    )


def template(spec=None, **metadata):
    spec = spec or {"metaData": {"ipAddressesFromPool": [{"key": "ip", **POOL_REF}]}}
    return manifest(f"{INFRA}/v1beta2", "Metal3DataTemplate", "t", spec, **metadata)


def machine(name):
    """The host, the Machine and the Metal3Machine."""
    infrastructure = {"apiGroup": INFRA, "kind": "Metal3Machine", "name": name}
    spec = {"clusterName": "c", "bootstrap": {"dataSecretName": "b"}, "infrastructureRef": infrastructure}
    metadata = {"annotations": {"metal3.io/BareMetalHost": f"h-{name}"}, **_owned(CAPI, "Machine", name)}
    return [
        manifest("metal3.io/v1alpha1", "BareMetalHost", f"h-{name}", {"online": True}),
        manifest(f"{CAPI}/v1beta2", "Machine", name, spec),
        manifest(f"{INFRA}/v1beta2", "Metal3Machine", name, {"dataTemplate": {"name": "t"}}, **metadata),
    ]


def claim(name, **metadata):
    metadata = {"labels": LABELS, **_owned(INFRA, "Metal3Machine", name), **metadata}
    return manifest(f"{INFRA}/v1beta2", "Metal3DataClaim", name, {"template": {"name": "t"}}, **metadata)


def data(index, claim, spec=None, **metadata):
    spec = {"index": index, "template": {"name": "t"}, "claim": {"name": claim}, **(spec or {})}
    return manifest(f"{INFRA}/v1beta2", "Metal3Data", f"t-{index}", spec, **metadata)


def ip_claim(name, **metadata):
    return manifest("ipam.metal3.io/v1alpha1", "IPClaim", name, {"pool": {"name": "p"}}, **metadata)


def ip_address_claim(name, **metadata):
    return manifest(f"ipam.{CAPI}/v1beta2", "IPAddressClaim", name, {"poolRef": POOL_REF}, **metadata)


def owner(obj, **flags):
    return (
        {key: obj[key] for key in ("apiVersion", "kind")}
        | {key: obj["metadata"][key] for key in ("name", "uid")}
        | flags
    )


def provision(kube, name, finalizers=(MACHINE_FINALIZER,)):
    """Creates a machine and its claim as Cluster API and Metal3 do. Returns the claim."""
    host, capi_machine, metal3_machine = machine(name)
    metal3_machine["metadata"]["ownerReferences"] = [owner(kube.create(host, capi_machine), controller=True)]
    owners = [owner(kube.create(metal3_machine), controller=True)]
    spec = {"template": {"name": "t", "namespace": kube.namespace}}
    return kube.create(claim(name, ownerReferences=owners, finalizers=list(finalizers)) | {"spec": spec})


def give_address(kube, name, address="10.1.0.5"):
    """Answers an IPClaim as Metal3's IPAM does."""
    owners = [owner(eventually(lambda: kube.get("IPClaim", name)))]
    spec = {"address": address, "prefix": 24, "claim": {"name": name}, "pool": {"name": "p"}}
    kube.create(
        manifest("ipam.metal3.io/v1alpha1", "IPAddress", f"p-{address}", spec, ownerReferences=owners)
    )
    kube.patch("IPClaim", name, {"status": {"address": {"name": f"p-{address}"}}}, status=True)


def inspect(kube, host, **macs):
    hardware = {"nics": [{"name": name, "mac": mac} for name, mac in macs.items()]}
    required = {
        "errorCount": 0,
        "errorMessage": "",
        "operationalStatus": "OK",
        "poweredOn": True,
        "provisioning": {"ID": "", "state": "available"},
    }
    kube.patch("BareMetalHost", host, {"status": {"hardware": hardware, **required}}, status=True)


def hold(kube, kind, name):
    set_finalizers(kube, kind, name, [*finalizers(kube.get(kind, name)), "test/hold"])


def status(kube, kind, name):
    return (kube.get(kind, name) or {}).get("status", {})


def is_ready(kube, name="t-0"):
    def check():
        assert status(kube, "Metal3Data", name) == {"ready": True}, status(kube, "Metal3Data", name)
        return True

    eventually(check)


def fails_with(kube, text, name="t-0", kind="Metal3Data"):
    eventually(lambda: text in status(kube, kind, name).get("errorMessage", ""))


def rendered(kube, name="a", key="metaData"):
    secret = eventually(lambda: kube.get("Secret", f"{name}-{key.lower()}"))
    return yaml.safe_load(base64.b64decode(secret["data"][key]))


def _owned(group, kind, name):
    return {
        "ownerReferences": [{"apiVersion": f"{group}/v0", "kind": kind, "name": name, "uid": kind + name}]
    }
