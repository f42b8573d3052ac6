"""A machine's ordinary life: choosing a host, provisioning it, finding its Node, and giving it back."""

import json

from tenure import Secret
from tenure.controllers.capi.cluster import Cluster
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.models.clusters import Metal3Cluster
from tenure.controllers.metal3.models.hosts import BLOCK_MOVE, NODE_REUSE, BareMetalHost
from tenure.controllers.metal3.models.kinds import Metal3Data, Metal3DataClaim
from tenure.controllers.metal3.models.machines import Metal3Machine, Metal3MachineTemplate
from tenure.controllers.metal3.simulator.hosts import FAIL
from tenure.testing import eventually
from tests.support import bare_metal
from tests.support.bare_metal import FROM_TEMPLATE, IMAGE, WITH_DATA, secret
from tests.support.command import tenure
from tests.support.metal3 import CAPI, LABELS, hold, manifest, owner, rendered
from tests.support.objects import (
    annotate,
    condition,
    event_notes,
    set_finalizers,
    wait_for_event,
    wait_for_reason,
    wait_until_gone,
)
from tests.support.planning import actions, plan_for

WORKER = {**LABELS, f"{CAPI}/deployment-name": "workers"}


def test_a_machine_is_provisioned_and_its_address_outlasts_the_deprovisioning(
    site, kube, start, control_plane
):
    kube.create(secret("bmc", password="p"), secret("bootstrap", value="v"))
    site.add_data()
    site.add_hosts("h", spec={"bmc": {"address": "ipmi://192.0.2.9", "credentialsName": "bmc"}})
    site.add_machine("a", WITH_DATA | {"networkData": {"name": "own"}, "userData": {"name": "ignored"}})
    start()
    machine, namespace = site.wait_until_ready(), kube.namespace
    host, status = site.host(), machine["status"]
    secrets = {"userData": "bootstrap", "metaData": "a-metadata", "networkData": "own"}
    for field, name in secrets.items():
        assert host["spec"][field] == status[field] == {"name": name, "namespace": namespace}
    assert (host["spec"]["image"], host["spec"]["consumerRef"]) == (
        IMAGE,
        bare_metal.consumer(namespace, "a"),
    )
    assert (host["metadata"]["labels"], host["metadata"]["annotations"][BLOCK_MOVE]) == (LABELS, "")
    assert machine["metadata"]["annotations"]["metal3.io/BareMetalHost"] == f"{namespace}/h"
    assert machine["spec"]["providerID"] == site.node()["spec"]["providerID"] == f"metal3://{namespace}/h/a"
    assert {c["type"]: c["reason"] for c in status["conditions"]} == {
        "Paused": "NotPaused",
        "Ready": "Ready",
        "AssociateBareMetalHost": "AssociateBareMetalHostSuccess",
        "AssociateMetal3MachineMetaData": "AssociateMetal3MachineMetaDataSuccess",
        "Metal3DataReady": "Metal3DataSecretsReady",
    }
    assert [each["type"] for each in status["addresses"]] == ["InternalIP", "Hostname", "InternalDNS"]
    assert (status["initialization"], rendered(kube)["ip"]) == ({"provisioned": True}, "10.1.0.10")
    assert kube.get(Secret, "bmc")["metadata"]["labels"] == LABELS

    # A later image never reaches the host.
    kube.patch(Metal3Machine, "a", {"spec": {"image": {"url": "http://images.test/next.qcow2"}}})
    eventually(lambda: condition(site.machine())["observedGeneration"] > machine["metadata"]["generation"])
    assert site.host()["spec"] == host["spec"]

    annotate(kube, BareMetalHost, "h", {FAIL: "deprovisioning"})
    kube.delete(Machine, "a")
    site.says("a", "is deprovisioning, and reports: deprovisioning has failed")
    assert not {"image", *secrets} & site.host()["spec"].keys()
    assert (site.addresses(), site.consumers()) == (["10.1.0.10"], {"h": "a"})
    assert "deletionTimestamp" not in kube.get(Metal3DataClaim, "a")["metadata"]
    why = tenure("why", "metal3machine/a", "-n", namespace, "--kubeconfig", control_plane.kubeconfig)
    assert "deprovisioning has failed" in " ".join(why.stdout.split())

    hold(kube, Metal3Data, "t-0")
    annotate(kube, BareMetalHost, "h", {FAIL: None})
    site.says("a", f"waiting for Metal3Data {namespace}/t-0 to go")
    eventually(lambda: kube.get(Metal3Data, "t-0")["metadata"]["finalizers"] == ["test/hold"])
    set_finalizers(kube, Metal3Data, "t-0", None)
    wait_until_gone(kube, Metal3Machine)
    host = site.host()
    assert (site.addresses(), site.consumers(), host["spec"]["online"]) == ([], {}, False)
    assert not (host["metadata"].get("labels") or host["metadata"].get("annotations"))
    assert "labels" not in kube.get(Secret, "bmc")["metadata"] and kube.get(Secret, "bootstrap")


def test_each_wait_is_named_and_ends_without_a_poll(site, kube, start):
    kube.patch(
        Cluster, "c", {"status": {"initialization": {"infrastructureProvisioned": False}}}, status=True
    )
    site.add_hosts("h", labels={"size": "2"})
    selector = {"matchExpressions": [{"key": "size", "operator": "gt", "values": ["3"]}]}
    kube.create(bare_metal.metal3_machine("a", {"hostSelector": selector}))
    start(time_scale=1.5)
    step = "AssociateBareMetalHost"
    site.says("a", "WaitingForMetal3MachineOwnerRef", step)
    machine = bare_metal.machine("a", {"failureDomain": "west"})
    del machine["spec"]["bootstrap"]["dataSecretName"]
    kube.patch(Metal3Machine, "a", {"metadata": {"ownerReferences": [owner(kube.create(machine))]}})
    site.says("a", "WaitingForClusterInfrastructureReady", step)
    kube.patch(Cluster, "c", bare_metal.PROVISIONED, status=True)
    site.says("a", "WaitingForBootstrapData", step)
    kube.patch(Machine, "a", {"spec": {"bootstrap": {"dataSecretName": "b"}}})
    site.says("a", "NotReady: waiting for a free host: the hosts that no machine has are not matched")
    annotate(kube, BareMetalHost, "h", {FAIL: "provisioning"})
    kube.patch(BareMetalHost, "h", {"metadata": {"labels": {"size": "4"}}})
    site.says("a", "is provisioning, and reports: provisioning has failed")
    assert site.says("a", "SecretsSetExternally", "Metal3DataReady")["status"] == "True"
    assert "initialization" not in site.machine()["status"]
    annotate(kube, BareMetalHost, "h", {FAIL: "join"})
    site.says("a", f"waiting for a Node with the label metal3.io/uuid={site.host()['metadata']['uid']}")
    assert site.machine()["spec"]["failureDomain"] == "west"


def test_a_node_with_another_id_or_a_kubeconfig_with_a_program_is_named(site, kube, start, workload_plane):
    site.add_hosts("h", annotations={FAIL: "join"})
    site.add_machine("a")
    uid, config = site.host()["metadata"]["uid"], json.loads(workload_plane.kubeconfig.read_text())
    config["users"][0]["user"] = {"exec": {"command": "true"}}
    kube.patch(Secret, "c-kubeconfig", {"stringData": {"value": json.dumps(config)}})
    start()
    site.says("a", "exec is refused")
    labelled = {"name": site.node_name(), "labels": {"metal3.io/uuid": uid}}
    node = {"apiVersion": "v1", "kind": "Node", "metadata": labelled}
    site.workload.create(node | {"spec": {"providerID": "other://1"}})
    kube.patch(Secret, "c-kubeconfig", {"stringData": {"value": workload_plane.kubeconfig.read_text()}})
    site.says("a", "has the providerID other://1")
    site.workload.delete("Node", site.node_name())
    site.workload.create(node | {"spec": {"providerID": f"metal3://{uid}"}})
    assert site.wait_until_ready()["spec"]["providerID"] == f"metal3://{uid}"


def test_with_a_cloud_provider_no_node_is_written(site, kube, start):
    kube.patch(Metal3Cluster, "c", {"spec": {"cloudProviderEnabled": True}})
    site.add_hosts("h")
    site.add_machine("a")
    start()
    provider_id = f"metal3://{kube.namespace}/h/a"
    site.says("a", f"waiting for a Node with the providerID {provider_id}")
    assert "providerID" not in site.node()["spec"]
    site.workload.patch("Node", site.node_name(), {"spec": {"providerID": provider_id}})
    assert site.wait_until_ready()["spec"]["providerID"] == provider_id


def test_a_machine_with_its_own_bootstrap_data_is_provisioned_at_once_and_names_its_node_later(site, start):
    site.add_hosts("own-data", annotations={FAIL: "join"})
    site.add_machine("a", capi=bare_metal.machine("a", {"bootstrap": {"dataSecretName": "b"}}))
    start()
    provider_id = site.wait_until_ready()["spec"]["providerID"]
    metadata = {"name": site.node_name("own-data"), "labels": {"kubernetes.io/hostname": "own-data"}}
    site.workload.create({"apiVersion": "v1", "kind": "Node", "metadata": metadata})
    eventually(lambda: site.node("own-data")["spec"].get("providerID") == provider_id)


def test_a_host_is_reserved_and_not_wiped_even_if_the_template_went_first(site, kube, start):
    kube.create(bare_metal.machine_template(reuse=True, automatedCleaningMode="disabled"))
    site.add_hosts("h")
    site.add_machine("a", capi=bare_metal.machine("a", labels=WORKER), annotations=FROM_TEMPLATE)
    start()
    assert site.wait_until_ready()["spec"]["automatedCleaningMode"] == "disabled"
    kube.delete(Metal3MachineTemplate, "workers")
    kube.delete(Machine, "a")
    wait_until_gone(kube, Metal3Machine)
    host = site.host()
    assert host["metadata"]["labels"] == {NODE_REUSE: "md-workers"}
    assert (host["spec"]["consumerRef"]["kind"], site.consumers()) == ("Cluster", {"h": "c"})
    wait_for_event(kube, "h", "the disks have been kept")
    wait_for_event(kube, "h", "reserved for MachineDeployment workers, which does not exist")

    site.add_machine("stranger")
    site.says("stranger", "reserved for another group (h)")
    kube.delete(Machine, "stranger")
    wait_until_gone(kube, Metal3Machine)
    site.add_hosts("free-1", "free-2", "free-3")
    site.add_machine("b", capi=bare_metal.machine("b", labels=WORKER))
    site.says("b", "AssociateBareMetalHostViaNodeReuseSuccess", "AssociateBareMetalHost")
    assert (site.consumers(), site.host()["metadata"]["labels"]) == ({"h": "b"}, LABELS)


def test_the_last_word_on_cleaning_and_reuse_counts_though_no_reconcile_saw_it(site, kube, start):
    kube.create(bare_metal.machine_template())
    named = {"spec": {"machineTemplate": {"spec": {"infrastructureRef": {"name": "workers"}}}}}
    plane = kube.create(manifest(f"controlplane.{CAPI}/v1beta2", "KubeadmControlPlane", "cp", named["spec"]))
    site.add_hosts("h")
    capi = bare_metal.machine("a", ownerReferences=[owner(plane, controller=True)])
    site.add_machine("a", capi=capi, annotations=FROM_TEMPLATE)
    with start():
        site.wait_until_ready()
    kube.patch(
        Metal3MachineTemplate,
        "workers",
        {"spec": {"template": {"spec": {"automatedCleaningMode": "disabled"}}}},
    )
    kube.create(bare_metal.machine_template(reuse=True) | {"metadata": {"name": "next"}})
    named["spec"]["machineTemplate"]["spec"]["infrastructureRef"]["name"] = "next"
    kube.patch(f"KubeadmControlPlane.controlplane.{CAPI}", "cp", named)
    kube.delete(Metal3Machine, "a")
    start()
    wait_until_gone(kube, Metal3Machine)
    assert site.host()["metadata"]["labels"] == {NODE_REUSE: "cp-cp"}
    wait_for_event(kube, "h", "the disks have been kept")


def test_everything_goes_after_the_cluster_has_gone(site, kube, running):
    kube.delete(Cluster, "c")
    kube.delete(Secret, "c-kubeconfig")
    wait_for_reason(kube, Metal3Cluster, "c", "InUse", f"Machine {kube.namespace}/a")
    site.hold("h", "deprovisioning")
    kube.delete(Machine, "a")
    wait_for_reason(kube, Metal3Cluster, "c", "InUse", f"Metal3Machine {kube.namespace}/a")
    site.hold("h", None)
    wait_until_gone(kube, Metal3Cluster)
    assert (site.consumers(), site.addresses(), kube.list(Metal3Data)) == ({}, [], [])
    assert not [note for note in event_notes(kube, "a") if note.startswith("Failed")]


def test_a_plan_shows_the_claim_then_nothing_and_then_the_loss_of_the_host(site, kube, start, proxy):
    site.add_hosts("h")
    site.add_machine("a")
    assert actions(plan_for(proxy, kube.namespace, "metal3")) == ["create host"]
    with start():
        site.wait_until_ready()
    settled = plan_for(proxy, kube.namespace, "metal3")
    assert (settled.changes, settled.unknown) == ([], [])
    deletion = plan_for(proxy, kube.namespace, "metal3", delete=[(Metal3Machine, "a")])
    assert (actions(deletion), deletion.is_safe) == (["delete host h"], False)
    assert site.host()["spec"]["image"] == IMAGE


def test_a_plan_for_a_deletion_shows_what_becomes_of_the_data_and_the_address(site, kube, running, proxy):
    def planned():
        plan = plan_for(proxy, kube.namespace, "metal3", delete=[(Machine, "a")])
        assert (plan.unknown, plan.in_doubt) == ([], [])
        return sorted(actions(plan))

    running.stop()
    children = ["a", "a-metadata", "p-10-1-0-10", "t-0", "t-0-p"]
    assert planned() == sorted(["delete host h", *(f"delete {name}" for name in children)])
    annotate(kube, Metal3Machine, "a", {"tenure.dev/deletion-policy": "retain"})
    assert planned() == ["retain a", "retain host h"]


def test_a_template_takes_back_only_its_own_word_that_the_disks_are_kept(site, kube, start):
    def wait_for_mode(mode):
        eventually(lambda: site.host()["spec"]["automatedCleaningMode"] == mode)

    kube.create(bare_metal.machine_template(automatedCleaningMode="disabled"))
    site.add_hosts("h")
    site.add_machine("a", annotations=FROM_TEMPLATE)
    start()
    site.wait_until_ready()
    wait_for_mode("disabled")
    wiping = {"spec": {"template": {"spec": {"automatedCleaningMode": "metadata"}}}}
    kube.patch(Metal3MachineTemplate, "workers", wiping)
    wait_for_mode("metadata")
    eventually(lambda: site.machine()["spec"]["automatedCleaningMode"] == "metadata")
    edited = kube.patch(Metal3Machine, "a", {"spec": {"automatedCleaningMode": "disabled"}})
    eventually(lambda: site.says("a", "")["observedGeneration"] >= edited["metadata"]["generation"])
    assert site.machine()["spec"]["automatedCleaningMode"] == "disabled"
    kube.delete(Machine, "a")
    wait_for_event(kube, "h", "the disks have been kept")
