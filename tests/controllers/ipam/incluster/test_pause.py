"""Whose claim it is: other providers, pauses and the watch filter."""

import pytest

from tenure.controllers.capi.cluster import CLUSTER_NAME, PAUSED
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.testing import eventually
from tests.support.objects import annotate, wait_for_event, wait_until_gone

FILTER = "cluster.x-k8s.io/watch-filter"


@pytest.mark.parametrize("pool", [{"kind": "OtherPool"}, {"group": "ipam.example.com"}], ids=str)
def test_claim_of_another_provider_is_never_written_to(net, start, pool):
    running = start()
    claim = net.claim(cluster="c", **pool)
    net.pool(), net.cluster()
    net.served("b", cluster="c")
    net.let_passes_run(running)
    assert net.kube.get(IPAddressClaim, "a") == claim


PAUSES = {
    "claim": lambda net, on: annotate(net.kube, IPAddressClaim, "a", {PAUSED: "false" if on else None}),
    "cluster": lambda net, on: net.cluster(paused=on),
    "cluster annotation": lambda net, on: annotate(
        net.kube, "Cluster.cluster.x-k8s.io", "c", {PAUSED: "" if on else None}
    ),
}


@pytest.mark.parametrize(
    "named_by", [{"cluster": "c"}, {"labels": {CLUSTER_NAME: "c"}}], ids=["spec", "label"]
)
@pytest.mark.parametrize("pause", PAUSES.values(), ids=PAUSES)
def test_paused_claim_is_untouched_whatever_wakes_it_and_goes_on_when_unpaused(net, start, pause, named_by):
    net.cluster(), net.claim(**named_by)
    pause(net, True)
    claim = net.kube.get(IPAddressClaim, "a")
    with start() as running:
        net.pool()
        net.let_passes_run(running)
        assert net.kube.get(IPAddressClaim, "a") == claim
        pause(net, False)
        net.address_of()
    assert net.kube.get(IPAddress, "a")["metadata"].get("labels") == named_by.get("labels")
    pause(net, True)
    net.kube.delete(IPAddressClaim, "a")
    start()
    wait_for_event(net.kube, "a", "Paused")
    assert "deletionTimestamp" not in net.kube.get(IPAddress, "a")["metadata"]
    pause(net, False)
    net.release()


def test_claim_is_untouched_until_its_cluster_exists(net, start):
    running = start()
    net.pool()
    claim = net.claim(cluster="c")
    net.let_passes_run(running)
    assert net.kube.get(IPAddressClaim, "a") == claim
    net.cluster()
    assert net.address_of() == "10.0.0.10"


def test_terminating_claim_is_woken_when_its_paused_cluster_is_deleted(net, start):
    net.pool(), net.cluster()
    with start():
        net.served(cluster="c")
    net.cluster(paused=True)
    net.kube.delete(IPAddressClaim, "a")
    start()
    wait_for_event(net.kube, "a", "spec.paused")
    net.kube.delete("Cluster.cluster.x-k8s.io", "c")
    wait_until_gone(net.kube, IPAddressClaim)


def test_watch_filter_screens_claims_and_unlabelled_objects_still_wake_them(net, start):
    running = start(watch_filter="blue")
    others = [net.claim("plain"), net.claim("red", labels={FILTER: "red"})]
    net.claim(cluster="c", labels={FILTER: "blue"})
    net.cluster()
    net.says("PoolNotReady")
    net.pool()
    net.address_of()
    net.kube.patch(IPAddress, "a", {"metadata": {"ownerReferences": None}})
    eventually(lambda: net.kube.get(IPAddress, "a")["metadata"].get("ownerReferences"))
    net.wait_for_counts(10, 1, 9)
    net.let_passes_run(running, labels={FILTER: "blue"})
    assert [net.kube.get(IPAddressClaim, name) for name in ("plain", "red")] == others
