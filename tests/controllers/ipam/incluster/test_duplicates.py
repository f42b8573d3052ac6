"""Never one address for two claims."""

import random
import time

from tenure import Meta, Namespace
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.ipam.incluster import controllers
from tenure.testing import eventually
from tests.support.objects import annotate, condition, wait_until_gone


def addresses(net):
    found = [address["spec"]["address"] for address in net.kube.list(IPAddress)]
    if len(set(found)) < len(found):
        raise RuntimeError(f"an address was given twice: {sorted(found)}")
    return found


def wait_until_all_are_served(net, count):
    def check():
        assert len(addresses(net)) == count
        assert [condition(claim).get("status") for claim in net.kube.list(IPAddressClaim)] == ["True"] * count
        return True

    eventually(check)


def test_no_duplicate_while_the_watch_on_addresses_is_held_back(net, start, proxy):
    net.pool(addresses=["10.0.0.0/24"])
    start(proxy.kubeconfig)
    late = proxy.hold_events("/ipaddresses$")
    for i in range(30):
        net.claim(f"c{i}")
    wait_until_all_are_served(net, 30)
    for i in range(10):
        net.release(f"c{i}")
        net.claim(f"d{i}")
    wait_until_all_are_served(net, 30)
    late.release()
    for i in range(10):
        net.claim(f"e{i}")
    wait_until_all_are_served(net, 40)
    net.wait_for_counts(254, 40, 214)


def test_address_counts_as_taken_while_its_create_may_still_land(net, start, proxy):
    net.pool()
    start(proxy.kubeconfig)
    lost = proxy.hold("POST", "/ipaddresses$", hang_up=True)
    refusals = proxy.answer("POST", "/ipaddresses$", 403, times=None)
    net.claim()
    eventually(lambda: refusals.hits)
    net.kube.delete(IPAddressClaim, "a")
    net.says("OutcomeUnknown")
    refusals.release()
    assert net.served("b") == "10.0.0.11"
    lost.release()
    net.release()
    assert addresses(net) == ["10.0.0.11"]


def test_lost_reply_to_a_create_takes_no_second_address(net, start, proxy):
    net.pool()
    start(proxy.kubeconfig)
    proxy.hold_events("/ipaddresses$")
    proxy.drop_reply("POST", "/ipaddresses$", times=3)
    for name in "abcde":
        net.claim(name)
    wait_until_all_are_served(net, 5)
    assert sorted(addresses(net)) == [f"10.0.0.{i}" for i in range(10, 15)]


def test_global_pool_is_counted_across_namespaces_even_by_a_process_that_serves_one(net, start):
    name, kind = net.kube.namespace, "GlobalInClusterIPPool"
    other = net.kube.create(Namespace(metadata=Meta(name=f"{name}-2")))["metadata"]["name"]
    net.pool(name, kind)
    with start(namespace=other):
        assert net.served(pool=name, kind=kind, namespace=other) == "10.0.0.10"
    annotate(net.kube, kind, name, {"tenure.dev/allocator": None})
    start()
    assert net.served(pool=name, kind=kind) == "10.0.0.11"
    net.wait_for_counts(10, 2, 8, name=name, kind=kind)


def test_second_instance_of_a_split_is_refused_a_pool_that_the_first_allocates_from(net, start):
    start(watch_filter="blue"), start(watch_filter="red")
    net.pool(), net.pool("other")
    blue, red = ({"cluster.x-k8s.io/watch-filter": colour} for colour in ("blue", "red"))
    assert net.served("a", labels=blue) == net.served("b", pool="other", labels=red)
    net.claim("c", labels=red)
    net.says("AllocationFailed", "the instance with --watch-filter=blue allocates from", name="c")
    net.release("c")


def test_no_duplicate_and_no_leak_when_the_process_is_killed_at_random_behind_a_late_watch(
    net, tenure_run, proxy
):
    net.pool(addresses=["10.0.0.0/24"])
    proxy.delay_events("/ipaddresses$", 0.5)
    process = tenure_run(controllers.__name__, "--kubeconfig", proxy.kubeconfig)
    process.kill()
    dice, living = random.Random(2), []
    for round in range(6):
        for name in dice.sample(living, len(living) // 3):
            living.remove(name)
            net.kube.delete(IPAddressClaim, name)
        for i in range(15):
            living.append(net.claim(f"c{round}-{i}")["metadata"]["name"])
        kill_at = len(proxy.writes()) + dice.randint(1, 40)
        process.start(wait=False)
        deadline = time.monotonic() + 60
        while len(proxy.writes()) < kill_at:
            assert time.monotonic() < deadline
            time.sleep(0.002)
        process.kill()
        addresses(net)
    process.start()
    wait_until_all_are_served(net, len(living))
    for name in living:
        net.kube.delete(IPAddressClaim, name)
    wait_until_gone(net.kube, IPAddressClaim)
    assert addresses(net) == []
