"""Replacing upstream as in docs/providers/openstack.md, on an object that it stored as v1beta1."""

import pytest

from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.local import ControlPlane
from tenure.testing import eventually
from tests.support.crds import serving_only
from tests.support.installed import Installed
from tests.support.objects import condition
from tests.support.openstack.clusters import FINALIZER, KIND, MANAGED, Clusters, capi_cluster, manifest

GROUP = "infrastructure.cluster.x-k8s.io"


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane(controller_manager=False) as plane:
        yield plane


def test_an_object_stored_as_v1beta1_is_served_and_still_reads_the_same(control_plane, kube, tmp_path):
    kube.install_crds(serving_only(OpenStackCluster.__kind__, "v1beta1"))
    metadata = {"finalizers": [FINALIZER], "annotations": {"tenure.dev/cluster": "web"}}
    spec = {
        "apiServerLoadBalancer": {"enabled": True},
        "disableAPIServerFloatingIP": True,
        "networkMTU": 1400,
    }
    kube.create(manifest("web", metadata, **MANAGED, **spec) | {"apiVersion": f"{GROUP}/v1beta1"})
    status = {
        "ready": True,
        "failureDomains": {"az1": {"controlPlane": True}},
        "apiServerLoadBalancer": {"id": "lb", "name": "lb", "ip": "", "internalIP": "10.6.0.9"},
    }
    before = kube.patch(KIND, "web", {"status": status}, status=True)

    with Installed(control_plane, tmp_path, "openstack") as installed:
        installed.start()
        kube.create(capi_cluster())

        def served():
            found = kube.get(OpenStackCluster, "web")
            return "Secret" in condition(found).get("message", "") and found

        now = eventually(served)
        after = kube.request("GET", Clusters(kube).path().replace("v1beta2", "v1beta1"))
    assert now["spec"]["apiServer"] == {"enableFloatingIP": False, "managedLoadBalancer": {"enabled": True}}
    assert now["status"]["failureDomains"] == [{"name": "az1", "controlPlane": True}]

    assert after["spec"] == before["spec"] | {
        "identityRef": before["spec"]["identityRef"] | {"type": "Secret"}
    }
    assert all(after["status"][key] == status[key] for key in ("failureDomains", "apiServerLoadBalancer"))
    assert installed.denials() == []
