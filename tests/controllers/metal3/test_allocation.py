"""Each claim gets one index, and each index one claim."""

from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.metal3.models.kinds import Metal3Data as Data
from tenure.controllers.metal3.models.kinds import Metal3DataClaim as Claim
from tenure.controllers.metal3.models.kinds import Metal3DataTemplate as Template
from tenure.lifecycle.settings import Settings
from tenure.targets import load_targets
from tenure.testing import eventually
from tenure.testing.background import Running
from tests.support import metal3
from tests.support.metal3 import PLAIN, fails_with, hold, is_ready, rendered, status
from tests.support.objects import (
    annotate,
    event_notes,
    finalizers,
    remove_by_force,
    set_finalizers,
    wait_until_gone,
)


def test_each_claim_gets_one_index_despite_a_kill_and_a_late_watch(kube, proxy, run_process):
    kube.create(metal3.template(PLAIN), *map(metal3.claim, "abcde"))
    proxy.delay_events("metal3datas", 1)
    late = proxy.hold("POST", "metal3datas", times=2)
    process = run_process(proxy=proxy)
    eventually(lambda: len(late.hits) == 2)
    process.restart()
    late.release()
    eventually(lambda: all(status(kube, Claim, name).get("renderedData") for name in "abcde"))
    held = {data["metadata"]["name"]: data["spec"]["claim"]["name"] for data in kube.list(Data)}
    assert held == {status(kube, Claim, name)["renderedData"]["name"]: name for name in "abcde"}
    assert len(held) == 5


def test_recreated_claim_waits_for_the_old_data_whose_index_stays_taken(lab):
    lab.create(metal3.template(PLAIN), metal3.claim("a"))
    rendered(lab)
    hold(lab, Data, "t-0")
    lab.delete(Claim, "a")
    wait_until_gone(lab, Claim)
    lab.create(metal3.claim("a"), metal3.claim("b"))
    assert rendered(lab, "b")["i"] == "1"
    fails_with(lab, "of an earlier claim of this name", "a", Claim)
    assert "renderedData" not in status(lab, Claim, "a")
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


def test_objects_have_the_shape_that_metal3s_other_controllers_expect(lab):
    lab.create(metal3.pool(), metal3.template())
    claim, here = metal3.provision(lab, "m"), {"namespace": lab.namespace}
    is_ready(lab)
    data, secret = lab.get(Data, "t-0"), lab.get("Secret", "m-metadata")
    assert data["spec"] == {
        "index": 0,
        "template": {"name": "t", **here},
        "claim": {"name": "m", **here},
        "metaData": {"name": "m-metadata", **here},
    }
    assert data["metadata"]["ownerReferences"] == [
        metal3.owner(claim, controller=True),
        metal3.owner(lab.get("Metal3Machine", "m")),
    ]
    assert finalizers(data) == [metal3.CLAIM_FINALIZER, metal3.DATA_FINALIZER]
    assert finalizers(lab.get(Claim, "m")) == [metal3.MACHINE_FINALIZER, metal3.CLAIM_FINALIZER]
    assert finalizers(lab.get(Template, "t")) == [metal3.TEMPLATE_FINALIZER]
    eventually(lambda: status(lab, Claim, "m") == {"renderedData": {"name": "t-0", **here}})
    assert (secret["type"], list(secret["data"])) == (f"{metal3.INFRA}/secret", ["metaData"])
    ip_claim = lab.get(IPAddressClaim, "t-0-lan")
    assert metal3.DATA_FINALIZER in finalizers(ip_claim) and not finalizers(secret)
    for child in (secret, ip_claim):
        [owner] = child["metadata"]["ownerReferences"]
        assert (owner["uid"], owner["controller"]) == (data["metadata"]["uid"], True)
        assert child["metadata"]["labels"] == data["metadata"]["labels"] == metal3.LABELS


def test_lowest_free_index_is_taken_and_an_empty_table_leaves_the_status(lab):
    lab.create(metal3.template(PLAIN), *(metal3.data(index, f"x{index}") for index in (0, 1, 3)))
    eventually(lambda: len(status(lab, Template, "t").get("indexes", ())) == 3)
    lab.create(metal3.claim("a"))
    assert rendered(lab)["i"] == "2"
    lab.delete(Claim, "a")
    for index in (0, 1, 3):
        lab.delete(Data, f"t-{index}")
    eventually(lambda: list(status(lab, Template, "t")) == ["lastUpdated"])


def test_malformed_claims_say_why_and_the_others_are_served(lab):
    lab.create(metal3.template(PLAIN), metal3.claim("ownerless", ownerReferences=[]))
    lab.create(metal3.claim("far") | {"spec": {"template": {"name": "t", "namespace": "other"}}})
    lab.create(
        {key: value for key, value in metal3.claim("bare").items() if key != "spec"}, metal3.claim("a")
    )
    fails_with(lab, "no owner reference", "ownerless", Claim)
    fails_with(lab, "spec.template.namespace", "far", Claim)
    fails_with(lab, "spec.template.name", "bare", Claim)
    assert rendered(lab)["i"] == "0"
    owners = metal3.claim("b")["metadata"]["ownerReferences"]
    lab.patch(Claim, "ownerless", {"metadata": {"ownerReferences": owners}})
    eventually(lambda: list(status(lab, Claim, "ownerless")) == ["renderedData"])
    lab.delete(Claim, "far"), lab.delete(Claim, "bare")
    wait_until_gone(lab, Claim, "far", "bare")


def test_data_removed_by_force_is_made_again_under_its_name(lab):
    lab.create(metal3.pool(), metal3.template(), metal3.claim("b"))
    is_ready(lab)
    lab.create(metal3.claim("a"))
    is_ready(lab, "t-1")
    lab.delete(Claim, "b")
    wait_until_gone(lab, Data, "t-0")
    old = lab.get(Data, "t-1")["metadata"]["uid"]
    remove_by_force(lab, Data, "t-1")
    is_ready(lab, "t-1")
    [data] = lab.list(Data)
    assert data["metadata"]["uid"] != old
    for [child] in (lab.list("Secret"), lab.list(IPAddressClaim)):
        assert child["metadata"]["ownerReferences"][0]["uid"] == data["metadata"]["uid"]
    assert [address["spec"]["address"] for address in lab.list(IPAddress)] == [rendered(lab)["ip"]]


def test_claim_whose_index_has_gone_to_another_says_so_and_takes_no_other(lab):
    lab.create(metal3.template(PLAIN), metal3.claim("a"))
    is_ready(lab)
    lab.create(metal3.claim("b", annotations={metal3.PAUSED: ""}))
    lab.patch(Claim, "b", {"status": {"renderedData": {"name": "t-0"}}}, status=True)
    annotate(lab, Claim, "b", None)
    fails_with(lab, "belongs to another", "b", Claim)
    assert len(lab.list(Data)) == 1
    lab.patch(Claim, "b", {"status": {"renderedData": None}}, status=True)
    assert rendered(lab, "b")["i"] == "1"


def test_finalizers_are_stored_before_what_they_protect_and_a_settled_object_causes_no_write(
    kube, proxy, run_process
):
    kube.create(
        metal3.cluster(), *metal3.machine("a"), metal3.template(metal3.FROM_METAL3_POOL), metal3.claim("a")
    )
    data, ip_claim = proxy.hold("POST", "metal3datas"), proxy.hold("POST", "ipclaims")
    process = run_process(proxy=proxy)
    eventually(lambda: data.hits)
    assert finalizers(kube.get(Claim, "a")) == [metal3.CLAIM_FINALIZER]
    assert finalizers(kube.get(Template, "t")) == [metal3.TEMPLATE_FINALIZER]
    data.release()
    eventually(lambda: ip_claim.hits)
    assert metal3.DATA_FINALIZER in finalizers(kube.get(Data, "t-0"))
    ip_claim.release()
    metal3.give_address(kube, "t-0-p")
    is_ready(kube)
    eventually(lambda: status(kube, Template, "t").get("indexes") and status(kube, Claim, "a"))
    process.stop()
    proxy.requests.clear()
    with Running(
        load_targets([metal3.DATA_ONLY]), proxy.kubeconfig, Settings(namespace=kube.namespace)
    ) as running:
        eventually(lambda: running.manager.idle)
    assert proxy.seen("GET", "metal3datas") and proxy.writes() == []


def test_claim_says_that_its_template_is_missing_until_that_appears(lab):
    lab.create(metal3.claim("a"))
    fails_with(lab, "/t does not exist", "a", Claim)
    eventually(lambda: any("does not exist" in note for note in event_notes(lab, "a")))
    lab.create(metal3.template(PLAIN))
    eventually(lambda: list(status(lab, Claim, "a")) == ["renderedData"])
