"""Secrets are rendered once, from whole inputs, whenever those turn up."""

from tenure.controllers.metal3.models.kinds import Metal3Data as Data
from tenure.controllers.metal3.models.kinds import Metal3DataClaim as Claim
from tenure.testing import eventually
from tests.support import metal3
from tests.support.metal3 import PLAIN, fails_with, hold, is_ready, rendered, status
from tests.support.objects import (
    annotate,
    set_finalizers,
)


def test_inputs_may_arrive_one_by_one(kube, run_process):
    host, machine, metal3_machine = metal3.machine("a")
    naming_the_host = metal3_machine["metadata"].pop("annotations")
    spec = {"metaData": {"fromHostInterfaces": [{"key": "mac", "interface": "eth0"}]}}
    log = run_process("--time-scale=1.5").log
    steps = [
        (lambda: kube.create(metal3.claim("a")), "TemplateMissing"),
        (lambda: kube.create(metal3.template(spec)), "names no Cluster that exists"),
        (lambda: kube.create(metal3.cluster()), f"Metal3Machine {kube.namespace}/a does not exist"),
        (lambda: kube.create(metal3_machine), "Machine a, the owner of"),
        (lambda: kube.create(machine), "NoHost"),
        (
            lambda: annotate(kube, "Metal3Machine", "a", naming_the_host),
            f"BareMetalHost {kube.namespace}/h-a does not exist",
        ),
        (lambda: kube.create(host), "its status lists none yet"),
        (lambda: metal3.inspect(kube, "h-a", eth1="52:54:00:00:00:01"), "it has eth1"),
    ]
    for step, said in steps:
        step()
        eventually(lambda said=said: said in log.read_text())
        assert not kube.list("Secret")
    fails_with(kube, 'no NIC "eth0"')
    metal3.inspect(kube, "h-a", eth0="52:54:00:12:34:56")
    is_ready(kube)
    assert rendered(kube)["mac"] == "52:54:00:12:34:56"


def test_bad_mac_fails_one_data_and_leaves_no_partial_network_data(lab):
    link = {
        "id": "e",
        "type": "phy",
        "macAddress": {"fromAnnotation": {"object": "machine", "annotation": "mac"}},
    }
    (
        annotate(lab, "Machine", "a", {"mac": "z" * 600}),
        annotate(lab, "Machine", "b", {"mac": "52:54:00:00:00:02"}),
    )
    lab.create(
        metal3.template({"metaData": {}, "networkData": {"links": {"ethernets": [link]}}}), metal3.claim("a")
    )
    fails_with(lab, "link e: ")
    assert len(status(lab, Data, "t-0")["errorMessage"]) <= 512
    lab.create(metal3.claim("b"))
    is_ready(lab, "t-1")
    assert rendered(lab) == {"providerid": f"{lab.namespace}/h-a/a"}
    assert lab.get("Secret", "a-networkdata") is None
    annotate(lab, "Machine", "a", {"mac": "52:54:00:00:00:01"})
    is_ready(lab)
    assert rendered(lab, key="networkData")["links"][0]["ethernet_mac_address"] == "52:54:00:00:00:01"


def test_secret_is_not_rewritten_but_a_deleted_one_is_rendered_from_current_inputs(lab):
    spec = {"metaData": {"fromAnnotations": [{"key": "k", "object": "machine", "annotation": "note"}]}}
    lab.create(metal3.template(spec), metal3.claim("a"))
    is_ready(lab)
    annotate(lab, "Machine", "a", {"note": "new"})
    hold(lab, "Secret", "a-metadata")
    lab.delete("Secret", "a-metadata")
    eventually(lambda: status(lab, Data, "t-0") == {"ready": False})
    assert rendered(lab)["k"] == ""
    set_finalizers(lab, "Secret", "a-metadata", None)
    assert rendered(lab)["k"] == "new"


def test_secret_of_an_earlier_data_is_waited_out(lab):
    earlier = {
        "apiVersion": f"{metal3.INFRA}/v0",
        "kind": "Metal3Data",
        "name": "t-0",
        "uid": "old",
        "controller": True,
    }
    lab.create(
        {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": "a-metadata", "ownerReferences": [earlier]},
        }
    )
    lab.create(metal3.template(PLAIN), metal3.claim("a"))
    eventually(lambda: status(lab, Data, "t-0") == {"ready": False})
    lab.delete("Secret", "a-metadata")
    assert rendered(lab)["i"] == "0"


def test_preset_secret_name_is_honoured_and_no_namespace_is_written_into_a_reference(lab):
    preset = lab.create(metal3.data(0, "a", {"metaData": {"name": "mine"}}, labels=metal3.LABELS))
    eventually(lambda: status(lab, Data, "t-0"))
    lab.create(metal3.template({"metaData": {}, "networkData": {}}), metal3.claim("a"))
    is_ready(lab)
    assert [secret["metadata"]["name"] for secret in lab.list("Secret")] == ["a-networkdata", "mine"]
    named = {"networkData": {"name": "a-networkdata", "namespace": lab.namespace}}
    assert lab.get(Data, "t-0")["spec"] == preset["spec"] | named
    assert lab.get(Claim, "a")["spec"] == {"template": {"name": "t"}}
    assert rendered(lab, key="networkData") == {"links": [], "networks": [], "services": []}


def test_metal3_machine_that_names_another_template_gets_no_secret(lab):
    lab.patch("Metal3Machine", "a", {"spec": {"dataTemplate": {"name": "other"}}})
    lab.create(metal3.template(PLAIN), metal3.claim("a"))
    fails_with(lab, "spec.dataTemplate")
    assert not lab.list("Secret")
