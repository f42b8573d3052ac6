"""A remediation reboots a host, and however it ends, leaves no host off and no Node tainted."""

import pytest

from tenure import Secret
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.models.hosts import UNHEALTHY, BareMetalHost
from tenure.controllers.metal3.models.remediations import Metal3Remediation
from tenure.controllers.metal3.remediation.controller import REMEDIATION_FINALIZER
from tenure.controllers.metal3.remediation.drivers import OUT_OF_SERVICE
from tenure.controllers.metal3.simulator.hosts import FAIL
from tenure.testing import eventually
from tests.support.metal3 import INFRA, manifest, owner, status
from tests.support.objects import annotate, condition, finalizers, wait_for_event, wait_until_gone


class Ward:
    def __init__(self, site):
        self.site, self.kube = site, site.kube

    def remediate(self, **metadata):
        owners = [owner(self.kube.get(Machine, "a"))]
        spec = {"strategy": {"type": "Reboot", "retryLimit": 1, "timeoutSeconds": 600}}
        self.kube.create(
            manifest(f"{INFRA}/v1beta2", "Metal3Remediation", "a", spec, ownerReferences=owners, **metadata)
        )

    def attach_volume(self):
        spec = {
            "attacher": "test",
            "nodeName": self.site.node_name(),
            "source": {"persistentVolumeName": "v"},
        }
        self.site.workload.create(
            manifest("storage.k8s.io/v1", "VolumeAttachment", self.kube.namespace, spec)
        )

    def state(self):
        """Whether the host has power, whether it is held off, and whether its Node is tainted."""
        host = self.site.host()
        held = any(key.startswith("reboot.metal3.io/") for key in host["metadata"]["annotations"])
        return host["status"]["poweredOn"], held, OUT_OF_SERVICE in self.site.node()["spec"].get("taints", ())

    def wait_for(self, state=None, **fields):
        def check():
            assert fields.items() <= status(self.kube, Metal3Remediation, "a").items()
            assert state in (None, self.state())
            return True

        eventually(check)

    def time_out(self):
        self.kube.patch(
            Metal3Remediation, "a", {"status": {"lastRemediated": "2020-01-01T00:00:00Z"}}, status=True
        )


FENCED, WELL = (False, True, True), (True, False, False)


@pytest.fixture
def ward(site, start):
    site.add_hosts("h")
    site.add_machine("a")
    ward = Ward(site)
    ward.controllers = start()
    site.wait_until_ready()
    site.give_node()
    return ward


def test_a_host_is_fenced_rebooted_twice_and_then_given_up(ward, site, kube):
    ward.attach_volume()
    ward.remediate()
    ward.wait_for(FENCED, phase="Running")
    site.workload.delete("VolumeAttachment", kube.namespace)
    ward.wait_for(WELL, phase="Waiting")
    eventually(lambda: not finalizers(kube.get(Metal3Remediation, "a")))
    ward.time_out()
    ward.wait_for(FENCED, retryCount=1)
    ward.wait_for(WELL, phase="Waiting")
    ward.time_out()
    ward.wait_for(WELL, phase="Deleting machine", retryCount=1)
    remediated = condition(kube.get(Machine, "a"), "OwnerRemediated")
    assert (remediated["status"], remediated["reason"]) == ("False", "WaitingForRemediation")
    assert UNHEALTHY in site.host()["metadata"]["annotations"]


def test_a_node_is_not_tainted_while_its_host_has_power_and_the_attempt_times_out(ward, site, kube):
    annotate(kube, BareMetalHost, "h", {FAIL: "power"})
    ward.remediate()
    eventually(lambda: site.host()["status"]["errorMessage"] and ward.controllers.manager.idle)
    assert ward.state() == (True, True, False)
    ward.time_out()
    ward.wait_for(WELL, phase="Waiting")


def test_deleting_it_brings_the_host_back_first_even_if_the_workload_cluster_is_down(ward, site, kube):
    ward.attach_volume()
    ward.remediate()
    ward.wait_for(FENCED)
    access = kube.get(Secret, "c-kubeconfig")["data"]
    kube.patch(Secret, "c-kubeconfig", {"stringData": {"value": "not a kubeconfig"}})
    kube.delete(Metal3Remediation, "a")
    ward.wait_for((True, False, True))
    kube.patch(Secret, "c-kubeconfig", {"data": access})
    wait_until_gone(kube, Metal3Remediation)
    assert ward.state() == WELL


@pytest.mark.parametrize(("policy", "cascade"), [("retain", "Background"), ("protect", "Orphan")])
def test_no_deletion_policy_leaves_the_host_off(ward, kube, policy, cascade):
    ward.attach_volume()
    ward.remediate(annotations={"tenure.dev/deletion-policy": policy})
    ward.wait_for(FENCED)
    kube.delete(Metal3Remediation, "a", propagation=cascade)
    wait_until_gone(kube, Metal3Remediation)
    ward.wait_for(WELL)


def test_a_failed_one_undoes_both(ward, site, kube):
    ward.attach_volume()
    ward.remediate()
    ward.wait_for(FENCED)
    kube.patch(BareMetalHost, "h", {"spec": {"consumerRef": {"name": "theirs"}}})
    ward.wait_for(WELL, phase="Failed")


def test_a_host_is_rebooted_without_its_workload_cluster(ward, kube):
    kube.delete(Secret, "c-kubeconfig")
    ward.remediate()
    ward.wait_for(WELL, phase="Waiting")
    wait_for_event(kube, "a", "the host is rebooted without fencing")


def test_a_host_that_must_stay_on_is_restarted_once_and_not_fenced(ward, kube):
    kube.patch(BareMetalHost, "h", {"spec": {"disablePowerOff": True}})
    ward.remediate()
    ward.wait_for(WELL, phase="Waiting")
    wait_for_event(kube, "a", "has spec.disablePowerOff, so its Node is not tainted")


def test_one_that_upstream_began_under_another_uid_is_undone(ward, site, kube, start):
    ward.controllers.stop()
    annotate(kube, BareMetalHost, "h", {"reboot.metal3.io/metal3-remediation-earlier-uid": "{}"})
    site.workload.patch("Node", site.node_name(), {"spec": {"taints": [OUT_OF_SERVICE]}})
    ward.remediate(finalizers=[REMEDIATION_FINALIZER])
    ward.wait_for(FENCED)
    kube.delete(Metal3Remediation, "a")
    start()
    wait_until_gone(kube, Metal3Remediation)
    ward.wait_for(WELL)


def test_the_time_for_which_a_host_was_held_off_is_not_counted_against_it(ward, site, kube, start):
    ward.attach_volume()
    ward.remediate()
    ward.wait_for(FENCED, phase="Running")
    ward.controllers.stop()
    # The last attempt's phase was stored, and Tenure then stopped before it had let the host start.
    stored = {"phase": "Waiting", "retryCount": 1, "lastRemediated": "2020-01-01T00:00:00Z"}
    kube.patch(Metal3Remediation, "a", {"status": stored}, status=True)
    start()
    ward.wait_for(WELL)
    assert status(kube, Metal3Remediation, "a")["phase"] == "Waiting"
    assert UNHEALTHY not in site.host()["metadata"]["annotations"]
