"""Addresses from both kinds of pool. The tests play the part of Metal3's IPAM."""

from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.metal3.models.foreign import IPClaim
from tenure.controllers.metal3.models.kinds import Metal3Data as Data
from tenure.controllers.metal3.models.kinds import Metal3DataClaim as Claim
from tenure.controllers.metal3.models.kinds import Metal3DataTemplate as Template
from tenure.lifecycle.settings import Settings
from tenure.local import ControlPlane
from tenure.targets import load_targets
from tenure.testing import eventually
from tenure.testing.background import Running
from tenure.testing.kube import Kube
from tests.support import metal3
from tests.support.crds import crds_for
from tests.support.metal3 import PLAIN, fails_with, hold, is_ready, rendered, status
from tests.support.objects import (
    annotate,
    finalizers,
    set_finalizers,
    wait_until_gone,
)


def test_exhausted_pool_is_shown_and_clears_unaided(lab):
    lab.create(metal3.pool("10.0.0.10"), metal3.template(), metal3.claim("a"))
    rendered(lab)
    lab.create(metal3.claim("b"))
    fails_with(lab, "has nothing free", "t-1")
    assert lab.get("Secret", "b-metadata") is None
    lab.delete(Claim, "a")
    eventually(lambda: status(lab, Data, "t-1") == {"ready": True})
    eventually(lambda: status(lab, Template, "t").get("indexes") == [{"name": "b", "index": 1}])


def test_preallocation_waits_for_a_strangers_ip_claim_and_labels_only_its_own(kube, run_process):
    kube.create(metal3.manifest("ipam.metal3.io/v1alpha1", "IPClaim", "h-a-p", {"pool": {"name": "p"}}))
    kube.create(
        metal3.cluster(), *metal3.machine("a"), metal3.template(metal3.FROM_METAL3_POOL), metal3.claim("a")
    )
    process = run_process("--enable-bmh-name-based-preallocation")
    eventually(lambda: "which has another owner" in process.log.read_text())
    kube.delete(IPClaim, "h-a-p")
    labels = eventually(lambda: kube.get(IPClaim, "h-a-p"))["metadata"]["labels"]
    assert labels[f"{metal3.INFRA}/data-name"] == "t-0"
    assert list(kube.get(Data, "t-0")["metadata"]["labels"]) == ["cluster.x-k8s.io/cluster-name"]


def test_failed_metal3_ip_claim_is_shown_and_replaced(lab):
    lab.create(metal3.template(metal3.FROM_METAL3_POOL), metal3.claim("a"))
    failed = eventually(lambda: lab.get(IPClaim, "t-0-p"))
    assert failed["spec"] == {"pool": {"name": "p", "namespace": lab.namespace}}
    eventually(lambda: status(lab, Data, "t-0") == {"ready": False})
    assert not lab.list("Secret")
    hold(lab, IPClaim, "t-0-p")
    lab.patch(IPClaim, "t-0-p", {"status": {"errorMessage": "full" * 200}}, status=True)
    eventually(lambda: finalizers(lab.get(IPClaim, "t-0-p")) == ["test/hold"])
    fails_with(lab, "IP Allocation for p failed : full")
    set_finalizers(lab, IPClaim, "t-0-p", None)
    eventually(lambda: [c for c in lab.list(IPClaim) if c["metadata"]["uid"] != failed["metadata"]["uid"]])
    metal3.give_address(lab, "t-0-p")
    is_ready(lab)
    assert rendered(lab)["ip"] == "10.1.0.5"


def test_address_of_an_earlier_datas_claim_is_never_rendered(lab):
    earlier = {
        "apiVersion": f"{metal3.INFRA}/v0",
        "kind": "Metal3Data",
        "name": "t-0",
        "uid": "old",
        "controller": True,
    }
    lab.create(metal3.pool(), metal3.ip_address_claim("t-0-lan", ownerReferences=[earlier]))
    eventually(lambda: lab.list(IPAddress))
    lab.create(metal3.template(), metal3.claim("a"))
    eventually(lambda: status(lab, Data, "t-0") == {"ready": False})
    assert not lab.list("Secret")
    assert lab.get(IPAddressClaim, "t-0-lan")["metadata"]["ownerReferences"] == [earlier]
    lab.delete(IPAddressClaim, "t-0-lan")
    is_ready(lab)
    assert lab.get(IPAddressClaim, "t-0-lan")["metadata"]["ownerReferences"][0]["uid"] != "old"


def test_pool_chosen_by_annotation_is_released_after_annotation_and_preallocation_have_changed(
    kube, run_process
):
    network = {
        "id": "n",
        "link": "l",
        "fromPoolAnnotation": {"object": "baremetalhost", "annotation": "pool"},
    }
    spec = {"networkData": {"networks": {"ipv4": [network]}}}
    kube.create(metal3.cluster(), *metal3.machine("a"), metal3.template(spec), metal3.claim("a"))
    labels = {f"{metal3.INFRA}/data-name": "t-0", f"{metal3.INFRA}/pool-name": "p"}
    strangers = kube.create(metal3.ip_claim("t-0-p", labels=labels))
    process = run_process("--enable-bmh-name-based-preallocation")
    fails_with(kube, "annotation pool of BareMetalHost")
    annotate(kube, "BareMetalHost", "h-a", {"pool": "p"})
    metal3.give_address(kube, "h-a-p")
    is_ready(kube)
    process.stop()
    annotate(kube, "BareMetalHost", "h-a", None)
    kube.delete(Claim, "a")
    run_process()
    wait_until_gone(kube, Data)
    assert kube.list(IPClaim) == [strangers]


def test_without_ipam_crds_a_template_without_pools_is_served_and_deleted():
    with ControlPlane() as plane:
        kube, controllers = Kube(plane), load_targets([metal3.DATA_ONLY])
        kube.install_crds(
            *(crd for crd in crds_for(metal3.DATA_ONLY) if not crd["spec"]["group"].startswith("ipam."))
        )
        with Running(controllers, kube.kubeconfig_for(controllers), Settings()):
            kube.create(metal3.cluster(), *metal3.machine("a"), metal3.template(PLAIN), metal3.claim("a"))
            is_ready(kube)
            kube.delete(Template, "t"), kube.delete(Claim, "a")
            wait_until_gone(kube, Template)
