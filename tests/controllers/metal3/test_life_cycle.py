import base64

import pytest
import yaml

from tenure.controllers.ipam.models import IPAddress, IPAddressClaim
from tenure.controllers.metal3.foreign import IPClaim
from tenure.controllers.metal3.models import Metal3Data as Data
from tenure.controllers.metal3.models import Metal3DataClaim as Claim
from tenure.controllers.metal3.models import Metal3DataTemplate as Template
from tenure.testing import eventually
from tests.scenarios.metal3 import template_data_claim
from tests.support import metal3
from tests.support.objects import remove_by_force, set_finalizers, wait_for_event, wait_until_gone

TARGETS = "metal3", "tenure.controllers.ipam.incluster.controllers"
PLAIN = {"metaData": {"indexes": [{"key": "i"}]}}


@pytest.fixture
def lab(kube, run_controllers):
    """Timers are stretched, so that only a wake-up can bring a pass in time."""
    run_controllers(*TARGETS, time_scale=1.5)
    kube.create(metal3.cluster(), *metal3.machine("a"), *metal3.machine("b"))
    return kube


def status(kube, kind, name):
    return (kube.get(kind, name) or {}).get("status", {})


def rendered(kube, name="a"):
    secret = eventually(lambda: kube.get("Secret", f"{name}-metadata"))
    return yaml.safe_load(base64.b64decode(secret["data"]["metaData"]))


def fails_with(kube, text, name="t-0", kind=Data):
    eventually(lambda: text in status(kube, kind, name).get("errorMessage", ""))


def test_template_waits_for_a_lingering_data_and_goes_with_it(lab):
    lab.create(metal3.pool(), metal3.template(), metal3.claim("a"))
    assert rendered(lab) == {"ip": "10.0.0.10", "providerid": f"{lab.namespace}/h-a/a"}
    set_finalizers(lab, Data, "t-0", [*lab.get(Data, "t-0")["metadata"]["finalizers"], "test/hold"])
    lab.delete(Template, "t")
    lab.delete(Claim, "a")
    wait_for_event(lab, "t", f"waiting for Metal3Data {lab.namespace}/t-0")
    eventually(lambda: lab.get(Data, "t-0")["metadata"]["finalizers"] == ["test/hold"])
    assert lab.get(Template, "t") and not lab.list(IPAddress) and not lab.list("Secret")
    set_finalizers(lab, Data, "t-0", None)
    wait_until_gone(lab, Template)


def test_data_deleted_first_keeps_everything_until_its_claim_goes(lab):
    lab.create(metal3.pool(), metal3.template(), metal3.claim("a"))
    rendered(lab)
    lab.delete(Data, "t-0")
    wait_for_event(lab, "t-0", "waiting for Metal3DataClaim")
    assert lab.list(IPAddress) and lab.list("Secret")
    lab.delete(Claim, "a")
    wait_until_gone(lab, Data)
    assert not lab.list(IPAddressClaim)


def test_exhausted_pool_is_shown_and_clears_unaided(lab):
    lab.create(metal3.pool("10.0.0.10"), metal3.template(), metal3.claim("a"))
    rendered(lab)
    lab.create(metal3.claim("b"))
    fails_with(lab, "has nothing free", "t-1")
    assert lab.get("Secret", "b-metadata") is None
    lab.delete(Claim, "a")
    eventually(lambda: status(lab, Data, "t-1") == {"ready": True})
    eventually(lambda: status(lab, Template, "t")["indexes"] == [{"name": "b", "index": 1}])


def test_failed_metal3_ip_claim_is_replaced(lab):
    spec = {"metaData": {"ipAddressesFromPool": [{"key": "ip", "name": "p"}]}}
    lab.create(metal3.template(spec), metal3.claim("a"))
    failed = eventually(lambda: lab.get(IPClaim, "t-0-p"))["metadata"]["uid"]
    lab.patch(IPClaim, "t-0-p", {"status": {"errorMessage": "full"}}, status=True)
    eventually(lambda: [c for c in lab.list(IPClaim) if c["metadata"]["uid"] != failed])
    address = {"address": "10.1.0.5", "claim": {}, "pool": {}}
    lab.create(metal3.manifest("ipam.metal3.io/v1alpha1", "IPAddress", "x", address))
    lab.patch(IPClaim, "t-0-p", {"status": {"address": {"name": "x"}}}, status=True)
    assert rendered(lab)["ip"] == "10.1.0.5"


def test_bad_input_is_shown_on_its_own_object_and_a_deleted_secret_comes_back(lab):
    spec = {"metaData": {"fromHostInterfaces": [{"key": "mac", "fromBootMAC": True}]}}
    lab.create(metal3.template(spec), metal3.claim("b", ownerReferences=[]), metal3.claim("a"))
    fails_with(lab, "no owner reference", "b", Claim)
    fails_with(lab, "no spec.bootMACAddress")
    lab.patch("BareMetalHost", "h-a", {"spec": {"bootMACAddress": "52:54:00:12:34:56"}})
    eventually(lambda: status(lab, Data, "t-0") == {"ready": True})
    lab.delete("Secret", "a-metadata")
    assert rendered(lab)["mac"] == "52:54:00:12:34:56"


def test_beside_upstream_data_is_fenced_from_its_creation(kube, tenure_run):
    kube.install_crds("metal3")
    fence = {"tenure.dev/metal3": "", "cluster.x-k8s.io/paused": ""}
    kube.create(metal3.cluster(), *metal3.machine("a"), metal3.template(PLAIN), metal3.claim("a"))
    process = tenure_run("metal3", "--beside-upstream")
    eventually(lambda: process.log.read_text().count("left to upstream") >= 2)
    assert not kube.list(Data) and "finalizers" not in kube.get(Claim, "a")["metadata"]
    kube.patch(Template, "t", {"metadata": {"annotations": fence}})
    assert rendered(kube)["i"] == "0"
    assert kube.get(Data, "t-0")["metadata"]["annotations"] == fence


def test_each_claim_gets_one_index_despite_a_kill_and_a_late_watch(kube, proxy, tenure_run):
    kube.install_crds("metal3")
    kube.create(metal3.template(PLAIN), *map(metal3.claim, "abcde"))
    proxy.delay_events("metal3datas", 1)
    late = proxy.hold("POST", "metal3datas", times=2)
    process = tenure_run("metal3", "--kubeconfig", proxy.kubeconfig)
    eventually(lambda: len(late.hits) == 2)
    process.restart()
    late.release()
    eventually(lambda: all(status(kube, Claim, name).get("renderedData") for name in "abcde"))
    held = {data["metadata"]["name"]: data["spec"]["claim"]["name"] for data in kube.list(Data)}
    assert held == {status(kube, Claim, name)["renderedData"]["name"]: name for name in "abcde"}
    assert len(held) == 5


def test_namesake_claim_waits_for_the_old_data_whose_index_stays_taken(lab):
    lab.create(metal3.template(PLAIN), metal3.claim("a"))
    rendered(lab)
    set_finalizers(lab, Data, "t-0", [*lab.get(Data, "t-0")["metadata"]["finalizers"], "test/hold"])
    lab.delete(Claim, "a")
    wait_until_gone(lab, Claim)
    lab.create(metal3.claim("a"), metal3.claim("b"))
    assert rendered(lab, "b")["i"] == "1"
    assert status(lab, Claim, "a") == {}
    set_finalizers(lab, Data, "t-0", None)
    eventually(lambda: status(lab, Data, "t-0") == {"ready": True})
    assert lab.get(Data, "t-0")["spec"]["claim"]["name"] == "a"


def test_index_of_a_missing_data_is_kept_for_its_paused_claim(lab):
    lab.create(metal3.template(PLAIN), metal3.claim("a", annotations={"cluster.x-k8s.io/paused": ""}))
    lab.patch(Claim, "a", {"status": {"renderedData": {"name": "t-0"}}}, status=True)
    lab.create(metal3.claim("b"))
    assert rendered(lab, "b")["i"] == "1"
    lab.patch(Claim, "a", {"metadata": {"annotations": None}})
    assert rendered(lab)["i"] == "0"


def test_data_finishes_after_its_claim_and_template_were_removed_by_force(lab):
    lab.create(metal3.pool(), metal3.template(), metal3.claim("a", finalizers=["test/hold"]))
    rendered(lab)
    lab.delete(Data, "t-0")
    remove_by_force(lab, Template, "t")
    remove_by_force(lab, Claim, "a")
    wait_until_gone(lab, Data)
    assert not lab.list(IPAddress)


def test_paused_cluster_releases_nothing_and_a_users_secret_is_never_touched(kube, tenure_run):
    kube.install_crds("metal3")
    secret = kube.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a-metadata"}})
    kube.create(metal3.cluster(), *metal3.machine("a"), metal3.template(PLAIN), metal3.claim("a"))
    process = tenure_run("metal3")
    eventually(lambda: status(kube, Data, "t-0") == {"ready": True})
    # While it is down, since the watch of Clusters could otherwise be later than the deletions.
    process.stop()
    kube.patch("Cluster", "c", {"spec": {"paused": True}})
    kube.delete(Data, "t-0"), kube.delete(Claim, "a")
    process.start()
    wait_for_event(kube, "t-0", "spec.paused"), wait_for_event(kube, "a", "spec.paused")
    assert len(kube.get(Data, "t-0")["metadata"]["finalizers"]) == 2
    kube.patch("Cluster", "c", {"spec": {"paused": False}})
    wait_until_gone(kube, Data)
    assert kube.get("Secret", "a-metadata") == secret


def test_preallocation_waits_for_a_strangers_ip_claim_and_labels_only_its_own(kube, tenure_run):
    kube.install_crds("metal3")
    kube.create(metal3.manifest("ipam.metal3.io/v1alpha1", "IPClaim", "h-a-p", {"pool": {"name": "p"}}))
    spec = {"metaData": {"ipAddressesFromPool": [{"key": "ip", "name": "p"}]}}
    kube.create(metal3.cluster(), *metal3.machine("a"), metal3.template(spec), metal3.claim("a"))
    process = tenure_run("metal3", "--enable-bmh-name-based-preallocation")
    eventually(lambda: "which is not this data's" in process.log.read_text())
    kube.delete(IPClaim, "h-a-p")
    labels = eventually(lambda: kube.get(IPClaim, "h-a-p"))["metadata"]["labels"]
    assert labels[f"{metal3.INFRA}/data-name"] == "t-0"
    assert list(kube.get(Data, "t-0")["metadata"]["labels"]) == ["cluster.x-k8s.io/cluster-name"]


def test_a_small_sample_of_faults_breaks_nothing(explore):
    assert not explore(template_data_claim, sample=2, seed=1).violations
