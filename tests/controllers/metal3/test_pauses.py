"""Pauses, moves, restores, and the fence against upstream."""

import json

from tenure.controllers.metal3.models.foreign import IPClaim
from tenure.controllers.metal3.models.kinds import Metal3Data as Data
from tenure.controllers.metal3.models.kinds import Metal3DataClaim as Claim
from tenure.controllers.metal3.models.kinds import Metal3DataTemplate as Template
from tenure.testing import eventually
from tenure.testing.kube import Kube
from tests.scenarios.metal3 import claim_template_data
from tests.support import metal3
from tests.support.metal3 import PLAIN, is_ready, rendered, status
from tests.support.objects import (
    annotate,
    as_restored,
    finalizers,
    remove_by_force,
    wait_for_event,
    wait_until_gone,
)


def test_paused_cluster_releases_nothing_and_a_users_secret_is_never_touched(kube, run_process):
    secret = kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a-metadata"}})
    kube.create(metal3.cluster(), *metal3.machine("a"), metal3.template(PLAIN), metal3.claim("a"))
    process = run_process()
    eventually(lambda: status(kube, Data, "t-0") == {"ready": True})
    # While it is down, since the watch of Clusters could otherwise be later than the deletions.
    process.stop()
    kube.patch("Cluster.cluster.x-k8s.io", "c", {"spec": {"paused": True}})
    kube.delete(Data, "t-0"), kube.delete(Claim, "a")
    process.start()
    wait_for_event(kube, "t-0", "spec.paused"), wait_for_event(kube, "a", "spec.paused")
    assert len(kube.get(Data, "t-0")["metadata"]["finalizers"]) == 2
    kube.patch("Cluster.cluster.x-k8s.io", "c", {"spec": {"paused": False}})
    wait_until_gone(kube, Data)
    assert kube.get("Secret", "a-metadata") == secret


def test_beside_upstream_data_is_fenced_from_its_creation(kube, run_process):
    fence = {"tenure.dev/metal3": "", "cluster.x-k8s.io/paused": ""}
    kube.create(metal3.cluster(), *metal3.machine("a"), metal3.template(PLAIN), metal3.claim("a"))
    process = run_process("--beside-upstream")
    eventually(lambda: process.log.read_text().count("left to upstream") >= 2)
    assert not kube.list(Data) and "finalizers" not in kube.get(Claim, "a")["metadata"]
    kube.patch(Template, "t", {"metadata": {"annotations": fence}})
    assert rendered(kube)["i"] == "0"
    assert kube.get(Data, "t-0")["metadata"]["annotations"] == fence


def test_paused_template_allocates_nothing_until_the_pause_is_lifted(kube, run_process):
    kube.create(metal3.cluster(), *metal3.machine("a"), metal3.claim("a"))
    template = kube.create(metal3.template(PLAIN, annotations={metal3.PAUSED: "false"}))
    log = run_process().log
    eventually(lambda: log.read_text().count(f"has annotation {metal3.PAUSED}") == 2)
    assert kube.get(Template, "t") == template and not kube.list(Data)
    annotate(kube, Template, "t", None)
    is_ready(kube)


def test_move_brings_back_the_same_indexes_and_secrets_and_releases_nothing(kube, control_plane, run_process):
    """As clusterctl does it, but into another namespace."""
    target = Kube(control_plane, f"{kube.namespace}-to")
    kube.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": target.namespace}})
    kube.create(metal3.cluster(), metal3.template(metal3.FROM_METAL3_POOL))
    process = run_process()
    for index, name in enumerate("ba"):
        metal3.provision(kube, name)
        metal3.give_address(kube, f"t-{index}-p", f"10.1.0.{index + 5}")
        is_ready(kube, f"t-{index}")
    process.stop()
    kube.patch("Cluster.cluster.x-k8s.io", "c", {"spec": {"paused": True}})
    process.start()
    log = run_process("--namespace", target.namespace).log

    kinds = (
        "Cluster.cluster.x-k8s.io",
        Template,
        "BareMetalHost",
        "Machine",
        "Metal3Machine",
        Claim,
        Data,
        IPClaim,
        "Secret",
    )
    source, uids = [(kind, obj) for kind in kinds for obj in kube.list(kind)], {}
    for kind, obj in source:
        if kind is Data:
            eventually(lambda: log.read_text().count("has spec.paused") >= 2)
        copy = as_restored(obj, "labels", "annotations", "finalizers", "ownerReferences")
        copy["metadata"].get("annotations", {}).pop("tenure.dev/index", None)
        text = json.dumps({"apiVersion": "v1", "kind": "Secret"} | copy)
        for old, new in {kube.namespace: target.namespace, **uids}.items():
            text = text.replace(old, new)
        uids[obj["metadata"]["uid"]] = target.create(json.loads(text))["metadata"]["uid"]
    for kind, obj in reversed(source[1:]):
        annotate(kube, kind, obj["metadata"]["name"], {"clusterctl.cluster.x-k8s.io/delete-for-move": ""})
        remove_by_force(kube, kind, obj["metadata"]["name"])
    assert not any(map(kube.list, kinds[1:]))

    secrets = target.list("Secret")
    target.patch("Cluster.cluster.x-k8s.io", "c", {"spec": {"paused": False}})
    is_ready(target), is_ready(target, "t-1")
    eventually(
        lambda: (
            [status(target, Claim, name).get("renderedData", {}).get("name") for name in "ba"]
            == ["t-0", "t-1"]
        )
    )
    indexes = [{"name": "b", "index": 0}, {"name": "a", "index": 1}]
    eventually(lambda: status(target, Template, "t").get("indexes") == indexes)
    assert target.list("Secret") == secrets and len(target.list(IPClaim)) == 2


def test_restore_without_owners_or_finalizers_is_repaired_and_still_deletes(kube, run_process):
    kube.create(
        metal3.cluster(), *metal3.machine("a"), metal3.template(metal3.FROM_METAL3_POOL), metal3.claim("a")
    )
    process = run_process()
    metal3.give_address(kube, "t-0-p")
    is_ready(kube)
    process.stop()
    saved = {
        kind: kube.get(kind, name)
        for kind, name in (("Secret", "a-metadata"), (IPClaim, "t-0-p"), (Data, "t-0"))
    }
    for kind, obj in saved.items():
        remove_by_force(kube, kind, obj["metadata"]["name"])
    kube.create(*(as_restored(obj, "labels", "annotations") for obj in saved.values()))
    process.start()
    is_ready(kube)
    eventually(lambda: all(kube.list(kind)[0]["metadata"]["ownerReferences"] for kind in saved))
    assert kube.get("Secret", "a-metadata")["data"] == saved["Secret"]["data"]
    assert finalizers(kube.get(IPClaim, "t-0-p")) == [metal3.DATA_FINALIZER]
    kube.delete(Claim, "a")
    wait_until_gone(kube, Data)
    assert not any(map(kube.list, saved))


def test_owners_are_tied_again_after_a_restore_that_drops_them(explore):
    report = explore(claim_template_data, replay="restore@1:owners")
    assert (report.plans, report.not_fired) == (1, [])
