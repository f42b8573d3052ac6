"""Pausing for a move, and taking over from upstream."""

import contextlib
import json

import pytest

from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.models.clusters import Metal3Cluster
from tenure.controllers.metal3.models.hosts import BLOCK_MOVE, HOST_PAUSED, STATUS_SNAPSHOT, BareMetalHost
from tenure.controllers.metal3.models.machines import HOST, Metal3Machine
from tenure.controllers.metal3.models.pools import IPClaim, IPPool
from tenure.controllers.metal3.neighbours.upstream import PROVIDER_LEASE
from tenure.testing import eventually
from tests.support import bare_metal
from tests.support.bare_metal import IMAGE, consumer
from tests.support.metal3 import LABELS, MACHINE_FINALIZER, PAUSED, ip_claim, owner
from tests.support.objects import annotate, as_restored, condition, wait_until_gone
from tests.support.planning import fields, plan_for

CLUSTERCTL = "clusterctl.cluster.x-k8s.io"


@contextlib.contextmanager
def movable_hosts(kube):
    def label(value):
        labels = dict.fromkeys([CLUSTERCTL, f"{CLUSTERCTL}/move-hierarchy"], value)
        kube.patch("CustomResourceDefinition", "baremetalhosts.metal3.io", {"metadata": {"labels": labels}})

    label("")
    try:
        yield
    finally:
        label(None)


def annotations(obj):
    return obj["metadata"].get("annotations", {})


def test_a_move_is_held_back_until_the_host_is_settled_paused_and_sure_to_go_along(site, kube, start):
    site.add_hosts("h")
    site.hold("h", "provisioning")
    site.add_machine("a")
    controllers = start(time_scale=0.02)
    site.says("a", "is provisioning")
    kube.patch(Cluster, "c", {"spec": {"paused": True}})
    site.says("a", "the host is paused once it has settled", "Paused")
    site.hold("h", None)
    site.says("a", "kubectl label crd baremetalhosts.metal3.io", "Paused")
    assert BLOCK_MOVE in annotations(site.host()) and BLOCK_MOVE in annotations(site.machine())
    with movable_hosts(kube):
        eventually(lambda: BLOCK_MOVE not in annotations(site.machine()))
    host = site.host()
    assert (annotations(host)[HOST_PAUSED], BLOCK_MOVE in annotations(host)) == ("metal3.io/capm3", False)
    without_hardware = {key: value for key, value in host["status"].items() if key != "hardware"}
    assert json.loads(annotations(host)[STATUS_SNAPSHOT]) == without_hardware
    eventually(lambda: condition(kube.get(Metal3Cluster, "c"), "Paused").get("status") == "True")
    kube.patch(Cluster, "c", {"spec": {"paused": False}})
    provider_id = site.wait_until_ready()["spec"]["providerID"]

    # A move gives new UIDs and no status. The Node's label is then stale, and its cluster is not needed.
    with movable_hosts(kube):
        kube.patch(Cluster, "c", {"spec": {"paused": True}})
        eventually(lambda: BLOCK_MOVE not in annotations(site.machine()))
    controllers.stop()
    copies = [
        as_restored(obj, "labels", "annotations", "finalizers", "ownerReferences")
        for obj in (site.host(), site.machine())
    ]
    kube.patch(Metal3Machine, "a", {"metadata": {"finalizers": None}})
    kube.delete(Metal3Machine, "a"), kube.delete(BareMetalHost, "h"), kube.delete("Secret", "c-kubeconfig")
    kube.create(*copies)
    start(time_scale=0.02)
    site.says("a", "has spec.paused", "Paused")
    assert annotations(site.host()) == annotations(copies[0])
    kube.patch(Cluster, "c", {"spec": {"paused": False}})
    moved = site.wait_until_ready()
    assert (moved["spec"]["providerID"], moved["status"]["userData"]["name"]) == (provider_id, "bootstrap")
    assert site.host()["metadata"]["generation"] == 1 and HOST_PAUSED not in annotations(site.host())
    kube.delete(Machine, "a")
    wait_until_gone(kube, Metal3Machine)
    assert site.consumers() == {}


def test_somebody_elses_pause_stays_and_the_machines_own_pause_leaves_the_host_alone(site, kube, running):
    annotate(kube, Metal3Machine, "a", {PAUSED: ""})
    site.says("a", f"has annotation {PAUSED}", "Paused")
    assert HOST_PAUSED not in annotations(site.host())
    annotate(kube, Metal3Machine, "a", {PAUSED: None})
    annotate(kube, BareMetalHost, "h", {HOST_PAUSED: "maintenance"})
    kube.patch(Cluster, "c", {"spec": {"paused": True}})
    eventually(lambda: STATUS_SNAPSHOT in annotations(site.host()))
    kube.patch(Cluster, "c", {"spec": {"paused": False}})
    kube.delete(Machine, "a")
    site.says("a", f"is provisioned, and has annotation {HOST_PAUSED}")
    assert (annotations(site.host())[HOST_PAUSED], site.addresses()) == ("maintenance", ["10.1.0.10"])


def as_upstream_leaves_them(site, annotated="h", name="a", host="h"):
    kube, namespace = site.kube, site.kube.namespace
    metadata = {"annotations": {HOST: f"{namespace}/{annotated}"}} if annotated else {}
    spec = {"providerID": f"metal3://uid-of-{host}"} if annotated else {}
    machine = site.add_machine(name, spec, finalizers=[MACHINE_FINALIZER], **metadata)
    spec = {
        "online": True,
        "image": IMAGE,
        "consumerRef": consumer(namespace, name),
        "userData": {"name": "old"},
    }
    kube.create(bare_metal.host(host, spec, labels=LABELS, ownerReferences=[owner(machine, controller=True)]))
    site.wait_for_state(host, "provisioned")
    return site.host(host)


def test_nothing_is_touched_until_upstreams_lease_has_gone_and_then_no_host_spec_changes(
    site, kube, start, proxy
):
    before = as_upstream_leaves_them(site)
    kube.create(bare_metal.ip_pool(), ip_claim("x"))

    def everything():
        return [kube.list(model) for model in (Metal3Machine, Metal3Cluster, BareMetalHost, IPPool, IPClaim)]

    untouched = everything()
    kube.create(
        {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": PROVIDER_LEASE}}
    )
    try:
        with start() as controllers:
            eventually(lambda: controllers.manager.idle)
        said = {remark.message for remark in plan_for(proxy, kube.namespace, "metal3").unknown}
    finally:
        kube.delete("Lease", PROVIDER_LEASE)
    assert everything() == untouched
    assert [f"has Lease {kube.namespace}/{PROVIDER_LEASE}" in message for message in said] == [True]

    planned = plan_for(proxy, kube.namespace, "metal3")
    changed = [(name, after) for name, _, after in fields(planned)["h"]]
    assert changed == [(f"metadata.annotations.{BLOCK_MOVE}", ""), ("metadata.ownerReferences", None)]
    start()
    assert site.wait_until_ready()["spec"]["providerID"] == "metal3://uid-of-h"
    host = site.host()
    assert (host["spec"], "ownerReferences" in host["metadata"]) == (before["spec"], False)
    kube.delete(Machine, "a")
    wait_until_gone(kube, Metal3Machine)
    assert (site.consumers(), "ownerReferences" in site.host()["metadata"]) == ({}, False)


@pytest.mark.parametrize("policy", ["protect", "delete"])
def test_a_foreground_deletion_after_a_takeover_does_not_delete_the_host(site, kube, start, policy):
    as_upstream_leaves_them(site)
    annotate(kube, "Namespace", kube.namespace, {"tenure.dev/deletion-policy": policy})
    with start():
        site.wait_until_ready()
    kube.delete(Metal3Machine, "a", propagation="Foreground")
    eventually(lambda: "foregroundDeletion" not in site.machine()["metadata"]["finalizers"])
    assert site.host(), "the garbage collector has deleted the host"
    start()
    if policy == "protect":
        site.says("a", "DeletionProtected")
    else:
        wait_until_gone(kube, Metal3Machine)
    assert ("image" in site.host()["spec"]) == (policy == "protect")
    annotate(kube, "Namespace", kube.namespace, {"tenure.dev/deletion-policy": None})


def test_a_host_that_upstream_claimed_and_never_annotated_is_released(site, kube, start):
    as_upstream_leaves_them(site, annotated=None)
    kube.delete(Metal3Machine, "a")
    start()
    wait_until_gone(kube, Metal3Machine)
    assert (site.consumers(), "image" in site.host()["spec"]) == ({}, False)


@pytest.mark.parametrize("deleted", [False, True])
def test_a_takeover_blocks_while_the_annotation_and_the_consumer_disagree(site, kube, start, deleted):
    before = as_upstream_leaves_them(site, annotated="other")
    site.add_hosts("other")
    if deleted:
        kube.delete(Metal3Machine, "a")
    start()
    site.says("a", "HostsDisagree")
    assert (site.host()["spec"], site.consumers()) == (before["spec"], {"h": "a"})
