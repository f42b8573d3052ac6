"""A plan says what the in-cluster provider then does."""

from tenure import Namespace
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam.claims import PROTECT_ADDRESS, RELEASE_ADDRESS
from tests.controllers.ipam.incluster.conftest import TARGET
from tests.support.objects import wait_until_gone
from tests.support.planning import actions, plan_for, reasons


def test_a_switch_from_upstream_and_later_edits_go_as_planned(net, start, proxy):
    kube = net.kube

    def plan(**question):
        return plan_for(proxy, kube.namespace, TARGET, **question)

    net.pool(addresses=["10.0.0.10-10.0.0.11"])
    theirs = net.claim("theirs", finalizers=[RELEASE_ADDRESS])
    net.bare_address("theirs", "10.0.0.11", finalizers=[PROTECT_ADDRESS])
    net.claim("waiting")
    switch = plan()
    assert (actions(switch), switch.unknown, switch.is_safe) == (["adopt theirs", "create waiting"], [], True)
    with start():
        assert [net.address_of(name) for name in ("theirs", "waiting")] == ["10.0.0.11", "10.0.0.10"]
        net.wait_for_counts(2, 2, 0)
    assert kube.get(IPAddress, "theirs")["metadata"]["ownerReferences"]
    settled = plan()
    assert (settled.changes, settled.unknown, settled.unchanged) == ([], [], 3)

    new = {key: theirs[key] for key in ("apiVersion", "kind", "spec")} | {"metadata": {"name": "new"}}
    full = plan(apply=[new])
    assert (actions(full), reasons(full)) == ([], ["PoolExhausted"])
    swap = plan(apply=[new], delete=[(IPAddressClaim, "theirs")])
    assert (actions(swap), swap.unknown, swap.is_safe) == (["create new", "delete theirs"], [], False)
    kube.create(new)
    kube.delete(IPAddressClaim, "theirs")
    with start():
        assert net.address_of("new") == "10.0.0.11"
        wait_until_gone(kube, IPAddressClaim, "theirs")
    assert sorted(each["metadata"]["name"] for each in kube.list(IPAddress)) == ["new", "waiting"]

    everything = plan(delete=[(Namespace, kube.namespace)])
    assert (actions(everything), everything.unknown) == (["delete new", "delete waiting"], [])
    assert not everything.is_safe
    assert f"InClusterIPPool {kube.namespace}/lan" in everything.removed
