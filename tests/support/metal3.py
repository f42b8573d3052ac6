"""What surrounds a Metal3Data. Owners are in a version that the garbage collector cannot look up."""

INFRA, CAPI = "infrastructure.cluster.x-k8s.io", "cluster.x-k8s.io"
POOL_REF = {"apiGroup": f"ipam.{CAPI}", "kind": "InClusterIPPool", "name": "lan"}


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
    metadata = {"labels": {f"{CAPI}/cluster-name": "c"}, **_owned(INFRA, "Metal3Machine", name), **metadata}
    return manifest(f"{INFRA}/v1beta2", "Metal3DataClaim", name, {"template": {"name": "t"}}, **metadata)


def _owned(group, kind, name):
    return {
        "ownerReferences": [{"apiVersion": f"{group}/v0", "kind": kind, "name": name, "uid": kind + name}]
    }
