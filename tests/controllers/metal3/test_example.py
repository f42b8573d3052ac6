import json
from pathlib import Path

import pytest

from tenure.controllers.metal3.simulator.hosts import simulated_hosts
from tenure.kube.schema.crd import crd_for
from tenure.local import ControlPlane
from tenure.testing import eventually
from tests.support.command import tenure
from tests.support.metal3 import rendered

EXAMPLE = Path(__file__).parents[3] / "examples/metal3"


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane() as plane:
        yield plane


@pytest.fixture
def crd_source():
    """Tenure's own, as under `tenure dev`: upstream's CRD refuses the bond's parameter."""
    return crd_for


def test_dev_settles_the_example():
    shown = json.loads(tenure("dev", "metal3", "-f", EXAMPLE, "-o", "json").stdout)
    assert shown["settled"]
    [machine] = [obj for obj in shown["objects"] if obj["kind"] == "Metal3Machine"]
    assert machine["spec"]["providerID"] == "metal3://default/rack1-u4/node"


def test_the_example_is_rendered_and_deleting_its_namespace_leaves_nothing(kube, run_controllers):
    run_controllers("metal3", simulated_hosts, time_scale=0.1)
    kube.apply(EXAMPLE)
    kube.patch(
        "Cluster.cluster.x-k8s.io",
        "lab",
        {"status": {"initialization": {"infrastructureProvisioned": True}}},
        status=True,
    )
    network = rendered(kube, "node", "networkData")
    assert [(link["id"], link["type"]) for link in network["links"]] == [
        ("bond0", "bond"),
        ("eth0", "phy"),
        ("eth1", "phy"),
        ("vlan7", "vlan"),
    ]
    assert [(n["link"], n["ip_address"], n["netmask"]) for n in network["networks"]] == [
        ("vlan7", "192.0.2.10", "255.255.255.0"),
        ("bond0", "2001:db8::10", "ffff:ffff:ffff:ffff::"),
    ]
    assert rendered(kube, "node")["local-hostname"] == "worker-0"
    kube.delete("Namespace", kube.namespace)
    eventually(lambda: kube.get("Namespace", kube.namespace) is None, timeout=120)
