"""The Metal3Cluster, label sync, and the webhooks."""

import pytest

from tenure import ApiError
from tenure.controllers.metal3.clusters.labels import PREFIXES
from tenure.controllers.metal3.models.clusters import Metal3Cluster
from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.models.machines import Metal3Machine
from tenure.controllers.metal3.models.pools import IPClaim, IPPool
from tenure.testing import eventually
from tests.support import bare_metal
from tests.support.metal3 import INFRA, ip_claim, manifest
from tests.support.objects import annotate, condition, wait_for_event, wait_for_reason


def test_a_cluster_is_ready_with_an_endpoint_and_lists_its_failure_domains(site, kube, start):
    domains = [{"name": "west", "controlPlane": True}]
    kube.patch(
        Metal3Cluster, "c", {"spec": {"failureDomains": domains, "controlPlaneEndpoint": {"port": None}}}
    )
    elsewhere = {
        "name": "theirs",
        "annotations": {"cluster.x-k8s.io/managed-by": ""},
        "ownerReferences": [site.owner],
    }
    theirs = kube.create(bare_metal.metal3_cluster() | {"metadata": elsewhere})
    start()
    waiting = wait_for_reason(kube, Metal3Cluster, "c", "InvalidSpec")
    assert condition(waiting, "BaremetalInfrastructureReady")["reason"] == "InvalidConfiguration"
    assert "initialization" not in waiting["status"]
    kube.patch(Metal3Cluster, "c", {"spec": {"controlPlaneEndpoint": {"port": 443}}})
    status = wait_for_reason(kube, Metal3Cluster, "c", "Ready")["status"]
    assert (status["initialization"], status["failureDomains"]) == ({"provisioned": True}, domains)
    assert kube.get(Metal3Cluster, "theirs") == theirs


def test_a_node_gets_its_hosts_labels_with_the_listed_prefixes(site, kube, running):
    labels = {"rack.test/row": "1", "sub.rack.test/row": "2", "other.test/a": "3"}
    kube.patch(BareMetalHost, "h", {"metadata": {"labels": labels}})
    site.workload.patch(
        "Node", site.node_name(), {"metadata": {"labels": {"rack.test/old": "", "own.test/a": ""}}}
    )
    site.give_node()
    annotate(kube, Metal3Cluster, "c", {PREFIXES: "rack.test, Not A Domain"})
    wait_for_event(kube, "c", "'Not A Domain' is not a DNS subdomain")
    annotate(kube, Metal3Cluster, "c", {PREFIXES: "rack.test, spare.test"})

    def on_node():
        return {key for key in site.node()["metadata"]["labels"] if ".test/" in key}

    eventually(lambda: on_node() == {"rack.test/row", "own.test/a"})
    assert condition(kube.get(Metal3Cluster, "c"))["status"] == "True"


def test_the_webhooks_fill_in_defaults_convert_and_keep_what_is_fixed(kube, start):
    start(webhooks=True)
    old = f"{INFRA}/v1beta1"
    kube.create(
        manifest(old, "Metal3Cluster", "c", {"controlPlaneEndpoint": {"host": "api.test", "port": 0}})
    )
    assert kube.get(Metal3Cluster, "c")["spec"] == {
        "controlPlaneEndpoint": {"host": "api.test", "port": 6443},
        "cloudProviderEnabled": False,
    }
    made = kube.create(
        manifest(f"{INFRA}/v1beta2", "Metal3RemediationTemplate", "r", {"template": {"spec": {}}})
    )
    assert made["spec"]["template"]["spec"]["strategy"] == {
        "type": "Reboot",
        "retryLimit": 1,
        "timeoutSeconds": 600,
    }

    kube.create(
        bare_metal.metal3_machine("a", {"providerID": "metal3://1"}), bare_metal.ip_pool(), ip_claim("x")
    )
    eventually(lambda: kube.get(IPClaim, "x").get("status", {}).get("address"))
    for model, name, spec, said in [
        (Metal3Machine, "a", {"providerID": "metal3://2"}, "spec.providerID"),
        (IPPool, "p", {"namePrefix": "q"}, "spec.namePrefix"),
        (IPPool, "p", {"pools": [{"start": "10.1.0.11"}]}, "in use: 10.1.0.10"),
        (IPClaim, "x", {"pool": {"name": "q"}}, "spec.pool"),
    ]:
        with pytest.raises(ApiError, match=said):
            kube.patch(model, name, {"spec": spec})
    kube.patch(IPPool, "p", {"spec": {"pools": [{"subnet": "10.1.0.0/24"}]}})
