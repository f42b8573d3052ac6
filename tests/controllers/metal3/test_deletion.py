"""Template, claim and data always finish deleting, and never before what needs them."""

import pytest

from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.metal3.models.kinds import Metal3Data as Data
from tenure.controllers.metal3.models.kinds import Metal3DataClaim as Claim
from tenure.controllers.metal3.models.kinds import Metal3DataTemplate as Template
from tenure.testing import eventually
from tests.scenarios.metal3 import template_data_claim
from tests.support import metal3
from tests.support.metal3 import PLAIN, hold, is_ready, rendered, status
from tests.support.objects import (
    annotate,
    finalizers,
    remove_by_force,
    set_finalizers,
    wait_for_event,
    wait_until_gone,
)


def test_template_waits_for_a_lingering_data_and_goes_with_it(lab):
    lab.create(metal3.pool(), metal3.template(), metal3.claim("a"))
    assert rendered(lab) == {"ip": "10.0.0.10", "providerid": f"{lab.namespace}/h-a/a"}
    hold(lab, Data, "t-0")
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


def test_data_finishes_after_its_claim_and_template_were_removed_by_force(lab):
    lab.create(metal3.pool(), metal3.template(), metal3.claim("a", finalizers=["test/hold"]))
    rendered(lab)
    lab.delete(Data, "t-0")
    remove_by_force(lab, Template, "t")
    remove_by_force(lab, Claim, "a")
    wait_until_gone(lab, Data)
    assert not lab.list(IPAddress)


def test_a_small_sample_of_faults_breaks_nothing(explore):
    report = explore(template_data_claim, sample=2, seed=1)
    assert (report.plans, report.not_fired) == (2, [])


def test_deleting_template_serves_new_claims_and_goes_with_the_last(lab):
    lab.create(metal3.template(PLAIN), metal3.claim("a"))
    rendered(lab)
    lab.delete(Template, "t")
    lab.create(metal3.claim("b"))
    assert rendered(lab, "b")["i"] == "1"
    lab.delete(Claim, "a")
    eventually(lambda: status(lab, Template, "t").get("indexes") == [{"name": "b", "index": 1}])
    lab.delete(Claim, "b")
    wait_until_gone(lab, Template)
    assert not lab.list(Data)


def test_template_waits_for_a_data_that_the_cache_has_not_seen(kube, proxy, run_process):
    kube.create(metal3.template(PLAIN))
    run_process(proxy=proxy)
    eventually(lambda: status(kube, Template, "t"))
    late = proxy.hold_events("metal3datas")
    kube.create(metal3.data(0, "a"))
    kube.delete(Template, "t")
    wait_for_event(kube, "t", f"waiting for Metal3Data {kube.namespace}/t-0")
    late.release()
    kube.delete(Data, "t-0")
    wait_until_gone(kube, Template)


def test_every_failed_request_of_a_deletion_is_retried_and_a_strangers_finalizer_stays(
    kube, proxy, run_process
):
    kube.create(metal3.cluster(), *metal3.machine("a"), metal3.template(PLAIN))
    kube.create(metal3.claim("a", finalizers=["test/hold"]))
    run_process(proxy=proxy)
    is_ready(kube)
    paths = "metal3datatemplates/t$", "metal3dataclaims/a$", "metal3datas/t-0$"
    faults = [proxy.answer("PATCH", path, code) for path in paths for code in (500, 409, 403)]
    faults += [proxy.answer("DELETE", path, 500) for path in ("metal3datas", "secrets")]
    faults.append(proxy.answer("GET", "metal3dataclaims/a$", 500, times=2))
    kube.delete(Template, "t"), kube.delete(Claim, "a")
    eventually(lambda: finalizers(kube.get(Claim, "a")) == ["test/hold"])
    wait_for_event(kube, "t-0", "waiting for Metal3DataClaim")
    set_finalizers(kube, Claim, "a", None)
    wait_until_gone(kube, Template)
    assert [fault.path for fault in faults if not fault.hits] == []
    assert not kube.list(Data) and not kube.list("Secret")


def test_deleting_claim_leaves_alone_the_data_that_another_holds_now(lab):
    lab.create(metal3.template(PLAIN), metal3.claim("a"))
    is_ready(lab)
    data = lab.get(Data, "t-0")
    lab.create(metal3.claim("b", finalizers=[metal3.CLAIM_FINALIZER], annotations={metal3.PAUSED: ""}))
    lab.patch(Claim, "b", {"status": {"renderedData": {"name": "t-0"}}}, status=True)
    lab.delete(Claim, "b")
    annotate(lab, Claim, "b", None)
    wait_until_gone(lab, Claim, "b")
    assert lab.get(Data, "t-0") == data


@pytest.mark.parametrize("propagation", ["Background", "Foreground"])
def test_everything_follows_a_metal3_machine_through_the_garbage_collector(lab, propagation):
    lab.create(metal3.pool(), metal3.template())
    metal3.provision(lab, "m", finalizers=[])
    is_ready(lab)
    lab.delete(Template, "t")
    lab.delete("Metal3Machine", "m", propagation=propagation)
    wait_until_gone(lab, Template), wait_until_gone(lab, "Metal3Machine", "m")
    assert not any(map(lab.list, (Claim, Data, IPAddressClaim, IPAddress, "Secret")))


def test_data_is_cleaned_up_after_its_cluster_has_gone(lab):
    lab.create(metal3.pool(), metal3.template(), metal3.claim("a"))
    is_ready(lab)
    lab.delete("Cluster.cluster.x-k8s.io", "c"), lab.delete(Claim, "a")
    wait_until_gone(lab, Data)
    assert not lab.list(IPAddress)
