"""What the scenarios of the address providers share."""

from tenure.explorer import Apply, LastEdit

RETAIN_B = LastEdit(
    "IPAddressClaim", "b", {"metadata": {"annotations": {"tenure.dev/deletion-policy": "retain"}}}, retains=1
)


def claim(name, kind="InClusterIPPool", group="ipam.cluster.x-k8s.io", **spec):
    spec = {"poolRef": {"apiGroup": group, "kind": kind, "name": "lan"}, **spec}
    body = {"apiVersion": "ipam.cluster.x-k8s.io/v1beta2", "kind": "IPAddressClaim"}
    return Apply({**body, "metadata": {"name": name}, "spec": spec})


def addresses_differ(state):
    given = [obj["spec"]["address"] for (kind, _), obj in state.objects.items() if kind == "IPAddress"]
    assert len(set(given)) == len(given), given
