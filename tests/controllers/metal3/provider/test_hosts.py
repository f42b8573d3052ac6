"""A host holds data. No two machines share one, none takes a second, and a lost one is only reported."""

import contextlib

import pytest

from tenure import Secret
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.models.kinds import Metal3Data, Metal3DataClaim
from tenure.controllers.metal3.models.machines import Metal3Machine
from tenure.controllers.metal3.simulator.hosts import simulated_hosts
from tenure.lifecycle.settings import Settings
from tenure.local import ControlPlane
from tenure.targets import load_targets
from tenure.testing import eventually
from tenure.testing.background import Running
from tenure.testing.kube import Kube
from tests.support import bare_metal
from tests.support.bare_metal import IMAGE, WITH_DATA, Site, consumer, secret
from tests.support.command import tenure
from tests.support.metal3 import FROM_METAL3_POOL, INFRA, LABELS, owner, rendered, template
from tests.support.objects import (
    annotate,
    as_restored,
    condition,
    remove_by_force,
    wait_for_event,
    wait_until_gone,
)

POLICY = "tenure.dev/deletion-policy"


@pytest.fixture
def behind_proxy(proxy, kube):
    with contextlib.ExitStack() as stack:
        settings = Settings(namespace=kube.namespace, time_scale=0.1, drain_seconds=0)
        yield lambda: stack.enter_context(Running(load_targets(["metal3"]), proxy.kubeconfig, settings))


def test_two_processes_give_no_host_to_two_machines_and_a_freed_host_goes_to_one_that_waits(
    site, kube, start
):
    start(), start()
    site.add_hosts("h1", "h2", "h3")
    names = list("abcdef")
    for name in names:
        site.add_machine(name)

    def ready():
        found = {
            m["metadata"]["name"] for m in kube.list(Metal3Machine) if condition(m).get("status") == "True"
        }
        assert sorted(found) == sorted(site.consumers().values())
        return found if len(found) == 3 else None

    first = eventually(ready)
    kube.delete(Machine, leaving := min(first))
    wait_until_gone(kube, Metal3Machine, leaving)
    assert len(eventually(ready) - first) == 1


def test_a_reused_name_gives_no_right_to_the_host_that_has_gone_to_another_machine(site, kube, running):
    export = site.machine()
    site.add_machine("b")
    site.says("b", "waiting for a free host")
    kube.delete(Machine, "a")
    wait_until_gone(kube, Metal3Machine, "a")
    site.wait_until_ready("b")
    before = site.host()["metadata"]["generation"]
    site.add_machine("a")
    site.says("a", "waiting for a free host")
    # Not even with the earlier machine's ledger and providerID.
    earlier = {"metadata": {"annotations": export["metadata"]["annotations"]}, "spec": export["spec"]}
    kube.patch(Metal3Machine, "a", earlier)
    site.says("a", "HostLost")
    kube.delete(Machine, "a")
    wait_until_gone(kube, Metal3Machine, "a")
    assert (site.consumers(), site.host()["metadata"]["generation"]) == ({"h": "b"}, before)


@pytest.mark.parametrize("restarts", [False, True])
def test_a_claim_that_lands_late_leaves_the_machine_one_host(site, kube, proxy, behind_proxy, restarts):
    site.add_hosts("h")
    late = proxy.hang("PATCH", "/baremetalhosts/h$", hang_up=True)
    retries = proxy.answer("PATCH", "/baremetalhosts/h$", 500, times=None)
    site.add_machine("a")
    controllers = behind_proxy()
    eventually(lambda: late.hits)
    # The machine now prefers another host, which it must not take while its first claim may land.
    site.add_hosts("better", labels={"rack": "2"})
    kube.patch(Metal3Machine, "a", {"spec": {"hostSelector": {"matchLabels": {"rack": "2"}}}})
    if restarts:
        controllers.stop()
        behind_proxy()
    before = len(retries.hits)
    eventually(lambda: len(retries.hits) > before + 1)
    proxy.hold_events("/baremetalhosts$")
    late.lift()
    eventually(site.consumers)
    retries.lift()
    eventually(lambda: site.host()["spec"].get("image"))
    assert site.consumers() == {"h": "a"}


def test_the_loser_of_a_race_chooses_again_and_touches_no_bmc_secret(site, kube, proxy, behind_proxy):
    kube.create(secret("bmc"))
    site.add_hosts("h", spec={"bmc": {"address": "ipmi://192.0.2.9", "credentialsName": "bmc"}})
    claim = proxy.hang("PATCH", "/baremetalhosts/h$")
    site.add_machine("a")
    behind_proxy()
    eventually(lambda: claim.hits)
    kube.patch(BareMetalHost, "h", {"spec": {"consumerRef": consumer(kube.namespace, "theirs")}})
    site.add_hosts("other")
    claim.lift()
    site.wait_until_ready()
    assert site.consumers() == {"h": "theirs", "other": "a"}
    assert "labels" not in kube.get(Secret, "bmc")["metadata"]


def empty(site):
    site.kube.patch(BareMetalHost, "h", {"spec": {"image": None}})


def replace_without_annotations(site):
    site.kube.patch(BareMetalHost, "h", {"metadata": {"annotations": None}, "spec": {"image": None}})


def register_anew(site):
    site.kube.delete(BareMetalHost, "h")
    site.kube.create(bare_metal.host("h", {"consumerRef": consumer(site.kube.namespace, "a")}))


def give_away(site):
    site.kube.patch(BareMetalHost, "h", {"spec": {"consumerRef": {"name": "theirs"}}})


def delete(site):
    site.kube.delete(BareMetalHost, "h")


@pytest.mark.parametrize(
    ("mishap", "said"),
    [
        (empty, "HostEmptied"),
        (replace_without_annotations, "HostEmptied"),
        (register_anew, "HostEmptied"),
        (give_away, "now has the consumer Metal3Machine theirs"),
        (delete, "/h does not exist"),
    ],
)
def test_a_lost_host_is_reported_and_not_provisioned_again_even_before_there_is_a_node(
    site, kube, start, mishap, said
):
    site.add_hosts("h")
    site.hold("h", "provisioning")
    site.add_machine("a")
    with start(time_scale=0.02):
        site.says("a", "is provisioning")
    mishap(site)
    site.add_hosts("spare")
    start(time_scale=0.02)
    site.says("a", said)
    is_theirs = mishap is give_away
    assert [("image" in host["spec"]) for host in kube.list(BareMetalHost) if not is_theirs].count(True) == 0
    assert "spare" not in site.consumers()
    if site.host():
        site.hold("h", None)
    kube.delete(Machine, "a")
    wait_until_gone(kube, Metal3Machine)
    assert site.consumers() == ({"h": "theirs"} if is_theirs else {})
    assert not is_theirs or site.host()["spec"]["image"] == IMAGE


def test_a_host_that_goes_before_its_image_is_replaced_and_the_data_rendered_again(site, kube, start):
    kube.create(template(FROM_METAL3_POOL))
    site.add_hosts("h")
    site.add_machine("a", WITH_DATA)
    start(time_scale=0.02)
    site.says("a", "IPPool", "Metal3DataReady")
    first = kube.get(Metal3DataClaim, "a")["metadata"]["uid"]
    kube.delete(BareMetalHost, "h")
    site.add_hosts("other")
    eventually(lambda: site.consumers() == {"other": "a"})
    kube.create(bare_metal.ip_pool())
    site.wait_until_ready()
    assert kube.get(Metal3DataClaim, "a")["metadata"]["uid"] != first
    assert rendered(kube)["providerid"] == f"{kube.namespace}/other/a"


def assert_left_running(site):
    host = site.host()
    assert (host["spec"]["image"], site.consumers(), site.addresses()) == (IMAGE, {"h": "a"}, ["10.1.0.10"])
    kept = [host, site.kube.get(Metal3DataClaim, "a"), site.kube.get(Metal3Data, "t-0")]
    assert not [obj for obj in kept if "deletionTimestamp" in obj["metadata"]]
    assert site.kube.get(Secret, "a-metadata") and "ownerReferences" not in host["metadata"]


def test_retain_leaves_the_host_and_its_address_even_if_upstream_made_the_machine_its_owner(
    site, kube, running, start
):
    running.stop()
    kube.patch(
        BareMetalHost, "h", {"metadata": {"ownerReferences": [owner(site.machine(), controller=True)]}}
    )
    annotate(kube, Metal3Machine, "a", {POLICY: "retain"})
    kube.delete(Machine, "a")
    eventually(lambda: "deletionTimestamp" in site.machine()["metadata"])
    start()
    wait_until_gone(kube, Metal3Machine)
    assert_left_running(site)

    # A machine of the same name finds the host, and so has no right to wipe it.
    site.add_machine("a", WITH_DATA)
    site.wait_until_ready()
    kube.delete(Machine, "a")
    wait_until_gone(kube, Metal3Machine)
    wait_for_event(kube, "a", "found it and did not make it")
    assert_left_running(site)


def test_a_protected_machine_waits_with_its_host_untouched_and_can_be_undeleted(
    site, kube, running, control_plane
):
    annotate(kube, Metal3Machine, "a", {POLICY: "protect"})
    kube.delete(Metal3Machine, "a")
    site.says("a", "DeletionProtected")
    assert_left_running(site)
    before = site.host()["metadata"]["generation"]
    where = "-n", kube.namespace, "--kubeconfig", control_plane.kubeconfig
    undeleted = tenure("undelete", f"metal3machine.{INFRA}/a", "--yes", *where)
    assert undeleted.returncode == 0, undeleted.stderr
    assert "deletionTimestamp" not in site.wait_until_ready()["metadata"]
    assert_left_running(site)
    assert site.host()["metadata"]["generation"] == before
    annotate(kube, Metal3Machine, "a", {POLICY: None})
    kube.delete(Metal3Machine, "a")
    wait_until_gone(kube, Metal3Machine)
    assert (site.consumers(), site.addresses()) == ({}, [])


@pytest.mark.parametrize(("model", "name"), [(BareMetalHost, "h"), (Machine, "a")])
def test_a_policy_on_the_host_or_the_machine_counts_too(site, kube, running, model, name):
    annotate(kube, model, name, {POLICY: "protect"})
    kube.delete(Metal3Machine, "a")
    site.says("a", f"DeletionProtected: nothing is deleted, as {model.__name__}")
    assert_left_running(site)
    annotate(kube, model, name, {POLICY: "retain"})
    wait_until_gone(kube, Metal3Machine)
    assert_left_running(site)


def test_a_running_host_that_has_lost_its_consumer_keeps_its_address(site, kube, running):
    kube.patch(BareMetalHost, "h", {"spec": {"consumerRef": None}})
    site.says("a", "HostLost")
    kube.delete(Machine, "a")
    wait_for_event(kube, "t-0", "may still use the addresses")
    assert (site.addresses(), site.host()["spec"]["image"]) == (["10.1.0.10"], IMAGE)
    empty(site)
    wait_until_gone(kube, Metal3Machine)
    eventually(lambda: not site.addresses())


def test_an_orphaning_deletion_leaves_the_host_running(site, kube, running):
    kube.delete(Metal3Machine, "a", propagation="Orphan")
    wait_until_gone(kube, Metal3Machine)
    eventually(lambda: running.manager.idle)
    assert_left_running(site)


def test_a_rename_is_refused_and_the_host_stays_with_the_old_name(site, kube, running):
    site.add_hosts("spare")
    site.add_machine("b", WITH_DATA, annotations={"tenure.dev/moved-from": "a"})
    site.says("b", "cannot be renamed")
    kube.delete(Metal3Machine, "a")
    site.says("a", "MoveBlocked")
    assert_left_running(site)


@pytest.mark.parametrize("how", ["retained in the foreground", "forced"])
def test_a_host_that_outlives_its_machine_keeps_its_address_though_the_claim_goes(
    site, kube, running, start, how
):
    running.stop()
    if how == "forced":
        remove_by_force(kube, Metal3Machine, "a")
    else:
        annotate(kube, Metal3Machine, "a", {POLICY: "retain"})
        kube.delete(Metal3Machine, "a", propagation="Foreground")
    eventually(lambda: "deletionTimestamp" in kube.get(Metal3DataClaim, "a")["metadata"])
    start()
    wait_for_event(kube, "t-0", "may still use the addresses")
    assert (site.addresses(), site.host()["spec"]["image"]) == (["10.1.0.10"], IMAGE)
    kube.patch(BareMetalHost, "h", {"spec": {"image": None}})
    eventually(lambda: not site.addresses())
    wait_until_gone(kube, Metal3Machine)


def test_after_a_move_a_host_without_its_status_is_not_taken_for_deprovisioned(site, kube, running, start):
    host = site.host()
    running.stop()
    kube.delete(BareMetalHost, "h")
    restored = as_restored(host, "labels", "annotations")
    restored["metadata"]["annotations"]["simulator.tenure.dev/stay"] = "registering"
    kube.create(restored)
    kube.delete(Machine, "a")
    start()
    site.says("a", "Deprovisioning: waiting for the host to be deprovisioned")
    assert (site.addresses(), site.consumers()) == (["10.1.0.10"], {"h": "a"})


def test_a_simulated_host_joins_though_its_kubeconfig_is_late_in_the_cache(kube, proxy, workload_plane):
    kube.install_crds("metal3")
    late = proxy.hold_events("/secrets$")
    with Running([simulated_hosts], proxy.kubeconfig, Settings(namespace=kube.namespace, drain_seconds=0)):
        # The first host finds no kubeconfig, and starts the watch.
        kube.create(bare_metal.host("first", {"online": True, "image": IMAGE}, labels=LABELS))
        eventually(lambda: "provisioned" in str(kube.get(BareMetalHost, "first").get("status")))
        eventually(lambda: proxy.open_watches("/secrets$"))
        site = Site(kube, Kube(workload_plane), workload_plane.kubeconfig.read_text())
        kube.create(bare_metal.host("h", {"online": True, "image": IMAGE}, labels=LABELS))
        eventually(lambda: len(proxy.seen("GET", "/secrets/c-kubeconfig$")) > 1)
        late.lift()
        eventually(site.node)


def test_deleting_the_crd_of_machines_wipes_no_host(workload_plane):
    with ControlPlane() as plane:
        kube = Kube(plane)
        kube.install_crds("metal3")
        with Running(load_targets(["metal3", simulated_hosts]), plane.kubeconfig, Settings(time_scale=0.1)):
            site = Site(kube, Kube(workload_plane), workload_plane.kubeconfig.read_text())
            site.add_data()
            site.add_hosts("h")
            site.add_machine("a", WITH_DATA)
            owners = [owner(site.wait_until_ready(), controller=True)]
            kube.patch(BareMetalHost, "h", {"metadata": {"ownerReferences": owners}})
            kube.delete("CustomResourceDefinition", f"metal3machines.{INFRA}")
            wait_until_gone(kube, "CustomResourceDefinition", f"metal3machines.{INFRA}")
            assert_left_running(site)
