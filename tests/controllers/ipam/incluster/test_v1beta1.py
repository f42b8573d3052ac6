"""A cluster whose Cluster API is too old to serve v1beta2."""

import asyncio

import pytest

from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.capi.ipam import GROUP, IPAddress, IPAddressClaim
from tenure.controllers.ipam.incluster.models import InClusterIPPool
from tenure.kube.client.apply import install_crds
from tenure.kube.client.connect import connect
from tenure.local import ControlPlane
from tenure.testing import eventually
from tests.support.crds import crd_for, serving_only

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
MODELS = (IPAddressClaim, IPAddress, Cluster)


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane(controller_manager=False) as plane:
        yield plane


@pytest.fixture
def net(bare_net):
    return bare_net


def test_claims_are_served_in_v1beta1_and_go_on_after_an_upgrade(control_plane, net, start):
    kube = net.kube

    def path(plural, name="", version="v1beta1", group=GROUP):
        return f"/apis/{group}/{version}/namespaces/{kube.namespace}/{plural}/{name}".rstrip("/")

    def create_claim(name, pool="lan"):
        spec = {"poolRef": {"apiGroup": GROUP, "kind": "InClusterIPPool", "name": pool}, "clusterName": "c"}
        header = {"apiVersion": f"{GROUP}/v1beta1", "kind": "IPAddressClaim", "metadata": {"name": name}}
        kube.create(header | {"spec": spec})

    def ready(name, version="v1beta1"):
        status = kube.request("GET", path("ipaddressclaims", name, version)).get("status", {})
        return status.get("conditions", [{}])[0]

    async def listed_without_an_informer():
        async with await connect(control_plane.kubeconfig) as client:
            return [found.spec.address for found in (await client.list(IPAddress, kube.namespace)).items]

    async def install():
        async with await connect(control_plane.kubeconfig) as client:
            await install_crds(client, [serving_only(model.__kind__, "v1beta1") for model in MODELS])

    asyncio.run(install())
    kube.install_crds(InClusterIPPool)
    header = {"apiVersion": "cluster.x-k8s.io/v1beta1", "kind": "Cluster", "metadata": {"name": "c"}}
    kube.create(header | {"spec": {}})
    running = start()
    net.pool()
    create_claim("a"), create_claim("lost", pool="none")
    eventually(lambda: ready("a").get("status") == "True" and ready("lost").get("severity") == "Warning")
    assert "observedGeneration" not in ready("a")
    address = kube.request("GET", path("ipaddresses", "a"))
    assert address["metadata"]["ownerReferences"][0]["apiVersion"] == f"{GROUP}/v1beta1"
    assert asyncio.run(listed_without_an_informer()) == ["10.0.0.10"]

    eventually(lambda: running.manager.idle)
    requests = running.manager._client.requests
    kube.request("DELETE", path("ipaddressclaims", "lost"))
    eventually(lambda: len(kube.list("ipaddressclaims")) == 1)
    eventually(lambda: running.manager.idle)
    writes = requests[200, "PATCH"]
    kube.patch("ipaddressclaims", "a", {"metadata": {"labels": {"again": "1"}}})
    net.pool("witness")
    net.wait_for_counts(10, 0, 10, name="witness")
    eventually(lambda: running.manager.idle)
    assert requests[200, "PATCH"] - writes == 2  # The witness's finalizer and its status.

    for model in MODELS:
        old = kube.request("GET", f"{CRDS}/{model.__kind__.crd_name}")
        new = next(version for version in crd_for(model.__kind__)["spec"]["versions"] if version["storage"])
        retired = old["spec"]["versions"][0] | {"served": False, "storage": False}
        old["spec"]["versions"] = [retired, new]
        kube.request("PUT", f"{CRDS}/{model.__kind__.crd_name}", old)
    eventually(lambda: all(running.manager._client.served(m.__kind__) is m.__kind__ for m in MODELS))
    assert net.served("b") == "10.0.0.11"
    net.release("a")
