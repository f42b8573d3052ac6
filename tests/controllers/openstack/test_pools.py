"""OpenStackFloatingIPPools on real Neutron."""

import json

from tenure.controllers.capi.ipam import IPAddress
from tenure.testing import eventually
from tests.support.objects import finalizers, remove_by_force, wait_for_event
from tests.support.openstack.clusters import capi_cluster, soon
from tests.support.openstack.machines import GROUP, POOL, make_network

DESCRIPTION = "Created by cluster-api-provider-openstack OpenStackFloatingIPPool ips"


def allocate(project, **fields):
    return project.create("floatingips", floating_network_id=project.lab.external["id"], **fields)[
        "floating_ip_address"
    ]


def allocated(project):
    return {ip["floating_ip_address"] for ip in project.own("floatingips")}


def give_back(kube, claim):
    kube.delete("IPAddressClaim", claim)
    soon(lambda: not kube.get(IPAddress, claim))


def test_claims_get_distinct_addresses_up_to_the_limit_and_only_the_pools_own_are_released(
    kube, pools, project, start
):
    given, twins = allocate(project), allocate(project, description=DESCRIPTION)
    tag = "cluster-api-provider-openstack-fip-pool-ips"
    project.call(
        "PUT",
        "floatingips",
        f"/{project.one('floatingips', floating_ip_address=twins)['id']}/tags",
        {"tags": [tag]},
    )
    pools.create("ips", "Retain", maxIPs=3, preAllocatedFloatingIPs=["198.18.255.9", given])
    kube.apply(capi_cluster() | {"spec": {"paused": True}})
    pools.claim("a-paused", "ips", clusterName="web")
    for name in "bcde":
        pools.claim(name, "ips")
    start()
    held = [pools.address_of(name) for name in "bcd"]
    pools.says("MaxIPsReached", "/e ", name="ips", type="OpenstackFloatingIPPoolReadyCondition")
    pools.shows("ips", claimed=held, available=[], failed=["198.18.255.9"])
    assert (held[0], allocated(project)) == (given, {twins, *held}) and len({twins, *held}) == 4
    assert len(project.own("floatingips", tags=tag)) == 3 and not kube.get(IPAddress, "a-paused")
    address = kube.get(IPAddress, "b")
    assert (address["spec"]["prefix"], finalizers(kube.get("IPAddressClaim", "b"))) == (32, [])
    assert [owner["kind"] for owner in address["metadata"]["ownerReferences"]] == ["IPAddressClaim"]

    give_back(kube, "c")
    assert pools.address_of("e") == held[1]
    pools.change("ips", preAllocatedFloatingIPs=None)
    pools.delete("ips")
    pools.says("InUse", "IPAddress", name="ips")
    for name in "bde":
        give_back(kube, name)
    pools.gone("ips")
    assert allocated(project) == {given, twins}


def test_under_delete_an_address_goes_when_given_back_but_not_when_moved(lab, kube, pools, project, start):
    start()
    pools.create("ips", "Delete")
    for name in ("a", "moved"):
        pools.claim(name, "ips")
    first, moved = pools.address_of("a"), pools.address_of("moved")
    with lab.switch("keep-ips"):
        give_back(kube, "a")
        pools.claim("b", "ips")
        pools.says("OpenStackError", "403", name="ips")
        assert allocated(project) == {first, moved}
    second = pools.address_of("b")
    assert allocated(project) == {second, moved}

    for kind in (IPAddress, "IPAddressClaim"):
        kube.patch(
            kind, "moved", {"metadata": {"annotations": {"clusterctl.cluster.x-k8s.io/delete-for-move": ""}}}
        )
        remove_by_force(kube, kind, "moved")
    wait_for_event(kube, "ips", "AddressWithheld")
    pools.shows("ips", claimed=[second], available=[], failed=[moved])
    # As `kubectl replace` does. The pool must still know that the address may be in use elsewhere.
    kube.patch(POOL, "ips", {"metadata": {"annotations": None, "finalizers": None}})
    wait_for_event(kube, "ips", "LedgerRestored")
    pools.claim("c", "ips")
    assert pools.address_of("c") != moved
    give_back(kube, "c")
    eventually(lambda: allocated(project) == {second, moved})
    give_back(kube, "b")
    pools.remove("ips")
    assert allocated(project) == {moved}


def test_a_person_frees_a_withheld_address_that_an_earlier_release_recorded(kube, pools, project, start):
    given = allocate(project)
    book = json.dumps({"loans": {given: {"state": "withheld", "claim": "moved"}}})
    pools.create("ips", "Retain", {"annotations": {"tenure.dev/floating-ips": book}})
    kube.patch(POOL, "ips", {"spec": {"preAllocatedFloatingIPs": [given]}})
    start()
    pools.shows("ips", claimed=[], available=[], failed=[given])
    kube.patch(POOL, "ips", {"metadata": {"annotations": {"tenure.dev/free-addresses": given}}})
    pools.shows("ips", claimed=[], available=[given], failed=[])
    assert list(kube.get(POOL, "ips")["metadata"]["annotations"]) == ["tenure.dev/ledger"]


def test_a_pool_that_is_taken_over_keeps_its_addresses_and_gives_one_to_a_server(
    kube, pools, servers, project, network, start
):
    spare, stranger = allocate(project, description=DESCRIPTION), allocate(project, description=DESCRIPTION)
    routed = make_network(project, "10.8.0.0/24", routed=True)
    pools.create("ips", "Delete", {"finalizers": [f"openstackfloatingippool.{GROUP}"]})
    kube.patch(POOL, "ips", {"status": {"availableIPs": [spare]}}, status=True)
    start()
    pools.ready("ips")
    assert allocated(project) == {spare, stranger}
    ports = [{"network": {"id": each["id"]}} for each in (network, routed)]
    servers.create(
        "one", network, ports=ports, floatingIPPoolRef={"apiGroup": GROUP, "kind": POOL, "name": "ips"}
    )
    server = servers.says("Ready", name="one", type="FloatingAddressFromPoolReady")
    assert {"type": "ExternalIP", "address": spare} in server["status"]["addresses"]
    assert (
        project.one("floatingips", floating_ip_address=spare)["port_id"]
        == project.one("ports", name="one-1")["id"]
    )
    assert finalizers(kube.get("IPAddressClaim", "one-floating-ip-address")) == [
        f"openstackmachine.{GROUP}/ip-claim"
    ]
    servers.remove("one")
    soon(lambda: allocated(project) == {stranger})
    assert kube.list("IPAddressClaim") == []
