"""Replicas on one Lease, as real processes with the real timings."""

import signal
import urllib.request

import pytest

from tenure.runtime.lease import Lease
from tenure.testing import eventually
from tests.support.environments import free_ports
from tests.support.objects import wait_until_gone
from tests.support.widgets import Widget


@pytest.fixture
def replica(shop, tenure_run):
    flags = ["--leader-elect", "--leader-election-namespace", shop.kube.namespace]
    return lambda *more, **options: tenure_run("tests.support.widgets", *flags, *more, **options)


def leads(process):
    return '"message":"leading"' in process.log.read_text()


def test_follower_is_ready_and_warm_but_writes_nothing_until_the_leader_hands_over(shop, replica, proxy):
    leader, port = replica(), free_ports(1)[0]
    eventually(lambda: leads(leader))
    follower = replica("--kubeconfig", proxy.kubeconfig, f"--health-probe-bind-address=127.0.0.1:{port}")
    shop.ready()
    assert urllib.request.urlopen(f"http://127.0.0.1:{port}/readyz").status == 200
    assert proxy.open_watches("/widgets$") and proxy.writes() == []

    # What the follower's watch has not brought must be listed before it acts.
    proxy.hold_events("/widgets$")
    shop.store.locked = True
    shop.kube.delete(Widget, "w")
    shop.says("Failed")
    [before] = shop.kube.list(Lease)
    assert leader.stop() == 0
    assert shop.kube.list(Lease)[0]["spec"].get("holderIdentity") != before["spec"]["holderIdentity"]
    shop.store.locked = False
    wait_until_gone(shop.kube, Widget)
    assert leads(follower)
    assert any(request.body["spec"]["leaseTransitions"] == 1 for request in proxy.writes("/leases"))


def test_leader_that_thaws_after_losing_the_lease_sends_nothing_and_exits(shop, replica, proxy):
    leader = replica("--kubeconfig", proxy.kubeconfig)
    eventually(lambda: leads(leader))
    follower = replica()
    recorded = proxy.hold_reply("PATCH", "/secrets/login$")  # The last request before the create.
    shop.create()
    eventually(lambda: recorded.hits and recorded.hits[0].status)
    leader.child.send_signal(signal.SIGSTOP)
    recorded.release()
    shop.says("OutcomeUnknown")
    assert leads(follower)
    writes = len(proxy.writes("/widgets"))

    leader.child.send_signal(signal.SIGCONT)
    assert leader.child.wait(60) == 1
    assert "lost Lease" in leader.child.tail()
    assert (shop.store.faults.writes, len(proxy.writes("/widgets"))) == ([], writes)


def test_leader_stops_when_its_lease_is_taken(shop, replica):
    leader = replica()
    [lease] = eventually(lambda: shop.kube.list(Lease))
    shop.kube.patch(Lease, lease["metadata"]["name"], {"spec": {"holderIdentity": "another"}})
    assert leader.child.wait(60) == 1
    assert "another holds it now" in leader.child.tail()


def test_instances_with_different_scopes_have_a_lease_each(shop, replica):
    instances = [replica(f"--watch-filter={colour}", "--leader-elect=true") for colour in ("blue", "red")]
    eventually(lambda: all(map(leads, instances)))
    assert len(shop.kube.list(Lease)) == 2


def test_lease_that_may_not_be_read_gives_one_clear_message(replica, proxy):
    proxy.answer("GET", "/leases/", 403, times=None)
    process = replica("--kubeconfig", proxy.kubeconfig, wait=False)
    assert process.child.wait(60) == 1
    assert process.child.output().startswith("error: cannot read Lease")
