"""Against a real NetBox. These tests share a file so that only one test process starts it."""

import contextlib
import ipaddress
import secrets
from urllib.parse import urlencode

import pytest

from tenure import Meta, Secret
from tenure.controllers.capi.ipam import IPAddressClaim
from tenure.controllers.ipam.hostnames import HOSTNAME
from tenure.controllers.ipam.netbox.models import NetBoxIPPool
from tenure.kube.auth.certificates import Authority
from tenure.testing import eventually
from tenure.testing.conformance import ProviderConformance
from tenure.testing.conformance.bench import Bench
from tenure.testing.faults import Faults
from tests.scenarios.netbox import scenario_on
from tests.support.clinic import OwnCluster, sweep_a_forced_claim
from tests.support.machines import owners_to_machine
from tests.support.netbox.server import running_netbox
from tests.support.objects import event_notes
from tests.support.planned_claims import plan_a_new_claim_and_a_deletion
from tests.support.wapi import server_context


class RealNetBox:
    target = "tenure.controllers.ipam.netbox.controllers"
    pool_kind = NetBoxIPPool

    def __init__(self, server, faults, port, kube):
        self.call, self.secret, self.faults = server.call, server.token, faults
        self.url, self.name = f"http://127.0.0.1:{port}", f"netbox-{secrets.token_hex(4)}"
        self._kube = kube

    def apply_pool(self, name, subnets, **spec):
        spec |= {"credentialsSecretRef": {"name": self.name}, "subnets": subnets}
        header = {"apiVersion": "ipam.tenure.dev/v1alpha1", "kind": "NetBoxIPPool"}
        self._kube.apply({**header, "metadata": {"name": name}, "spec": spec})

    def apply_login(self, *, valid=True, **changes):
        data = {"url": self.url, "token": self.secret + ("" if valid else "x"), **changes}
        self._kube.apply(Secret(metadata=Meta(name=self.name), data={k: v.encode() for k, v in data.items()}))

    def add_network(self, cidr, **fields):
        return self.call("POST", "ipam/prefixes/", {"prefix": cidr, **fields})

    def records(self, **filters):
        return self.call("GET", f"ipam/ip-addresses/?{urlencode(filters)}")["results"]

    def addresses(self, cidr):
        return [str(ipaddress.ip_interface(record["address"]).ip) for record in self.records(parent=cidr)]

    def take(self, address):
        self.call("POST", "ipam/ip-addresses/", {"address": str(ipaddress.ip_interface(address))})

    def free(self, address):
        (record,) = self.records(address=address)
        self.call("DELETE", f"ipam/ip-addresses/{record['id']}/")

    def token_for(self, *permissions):
        """A version 1 token of a new user. Each permission is its actions, a type and its constraints."""
        name, password = secrets.token_hex(4), f"Aa1{secrets.token_hex(12)}"
        user = self.call("POST", "users/users/", {"username": name, "password": password})
        for actions, type, constraints in [(["view"], "ipam.prefix", None), *permissions]:
            permission = {"name": name, "actions": actions, "object_types": [type], "users": [user["id"]]}
            self.call("POST", "users/permissions/", permission | {"constraints": constraints})
        return self.call("POST", "users/tokens/", {"user": user["id"], "version": 1})["token"]

    def change(self, of, **fields):
        (record,) = self.records(address=of)
        self.call("PATCH", f"ipam/ip-addresses/{record['id']}/", fields)


@pytest.fixture(scope="module")
def server():
    with running_netbox() as server:
        yield server


@pytest.fixture
def new_backend(server, kube):
    def new():
        faults = Faults()
        return RealNetBox(server, faults, stack.enter_context(faults.relay(server.url)), kube)

    with contextlib.ExitStack() as stack:
        yield new


@pytest.fixture
def netbox(new_backend):
    return new_backend()


@pytest.fixture
def bench(netbox, kube, run_controllers):
    return Bench(netbox, kube, run_controllers)


class TestNetBox(ProviderConformance):
    pass


class TestSweep(OwnCluster):
    def test_a_forced_claims_address_is_swept_and_no_other(self, bench, netbox, clinic, monkeypatch):
        monkeypatch.setattr("tenure.controllers.ipam.netbox.api._MAX_MATCHES", 2)
        sweep_a_forced_claim(bench, clinic)


def test_address_is_entered_with_the_pools_vrf_tenant_and_zone(bench, netbox):
    cidr, (first, second, third, *_) = bench.network()
    netbox.take(second)
    vrf = netbox.call("POST", "ipam/vrfs/", {"name": "blue & green"})
    netbox.call("POST", "tenancy/tenants/", {"name": "Team A", "slug": "team-a"})
    netbox.add_network(cidr, vrf=vrf["id"])
    netbox.apply_login()
    netbox.apply_pool(
        "pool", [{"cidr": cidr, "gateway": first}], vrf=vrf["name"], tenant="team-a", dnsZone="example.com"
    )
    bench.start()
    owners = owners_to_machine(bench.kube, "node-1", 2)
    assert [bench.allocate("a"), bench.allocate("b", ownerReferences=owners)] == [second, third]
    records = netbox.records(vrf_id=vrf["id"])
    assert [(r["address"], r["tenant"]["slug"], r["dns_name"]) for r in records] == [
        (f"{second}/29", "team-a", "a.example.com"),
        (f"{third}/29", "team-a", "node-1.example.com"),
    ]
    assert records[0]["description"].endswith(f"IPAddressClaim {bench.kube.namespace}/a")
    bench.release("a")
    bench.release("b")
    bench.holds(cidr, second)


def test_a_new_claim_and_a_deletion_go_as_planned(bench, proxy):
    plan_a_new_claim_and_a_deletion(bench, proxy)


def test_ranges_are_used_in_order_and_each_has_its_gateway(bench, netbox):
    cidr, ips = bench.network(14)
    netbox.take(ips[0])
    for first, last in [(ips[4], ips[5]), (ips[8], ips[9])]:
        netbox.call("POST", "ipam/ip-ranges/", {"start_address": f"{first}/28", "end_address": f"{last}/28"})
    netbox.apply_login()
    netbox.apply_pool(
        "pool",
        [
            {"cidr": cidr, "range": f"{ips[8]}-{ips[9]}", "gateway": ips[0]},
            {"cidr": cidr, "range": f"{ips[4]}-{ips[5]}", "gateway": ips[4]},
        ],
    )
    bench.start()
    assert [bench.allocate(name) for name in "abc"] == [ips[8], ips[9], ips[5]]
    assert [bench.served(name)["gateway"] for name in "ac"] == [ips[0], ips[4]]
    bench.claim("d")
    bench.claim_is("d", "PoolExhausted", "IP range")


def test_pool_names_what_netbox_lacks(bench, netbox):
    cidr, ips = bench.serve()
    netbox.call("POST", "ipam/vrfs/", [{"name": "twin"}, {"name": "twin"}])
    for subnet, spec, reason, words in [
        ({"cidr": cidr}, {"vrf": "nosuch"}, "VRFNotFound", 'no VRF "nosuch"'),
        ({"cidr": cidr}, {"vrf": "twin"}, "VRFNotFound", "more than one"),
        ({"cidr": cidr}, {"tenant": "nosuch"}, "TenantNotFound", "nosuch"),
        ({"cidr": "203.0.113.0/24"}, {}, "NetworkNotFound", "no prefix 203.0.113.0/24"),
        ({"cidr": cidr, "range": f"{ips[0]}-{ips[1]}"}, {}, "NetworkNotFound", "no IP range"),
    ]:
        netbox.apply_pool("pool", [subnet], **spec)
        assert bench.pool_is(reason, words)["status"] == "False"


def test_refusal_shows_netboxs_words_and_leaves_nothing_to_wait_for(bench):
    cidr, _ = bench.serve()
    bench.claim("a", annotations={HOSTNAME: "no/slash"})
    bench.claim_is("a", "AllocationFailed", "400", "dns_name")
    bench.release("a")
    bench.holds(cidr)


def test_release_follows_the_marker_whatever_else_was_changed(bench, netbox):
    cidr, ips = bench.serve(time_scale=0.1)  # An unmarked address is let go only after the settle window.
    a, b = bench.allocate("a"), bench.allocate("b")
    description = netbox.records(address=a)[0]["description"]
    netbox.change(a, address=f"{ips[4]}/29", description=f"rack 4, {description}")
    netbox.change(b, description="now the printer")
    bench.wake("a")
    bench.claim_is("a", "AllocationFailed", a, ips[4])
    netbox.call("POST", "ipam/ip-addresses/", {"address": f"{ips[5]}/29", "description": description})
    (prefix,) = netbox.call("GET", f"ipam/prefixes/?prefix={cidr}")["results"]
    netbox.call("DELETE", f"ipam/prefixes/{prefix['id']}/")
    bench.release("a")
    bench.release("b")
    bench.holds(cidr, b, ips[5])  # The last is someone's copy of our address.


def test_secret_outlasts_its_claims_and_may_not_lead_to_another_netbox(bench, netbox, new_backend, kube):
    cidr, _ = bench.serve()
    bench.allocate("a")
    netbox.apply_login(url=new_backend().url)
    bench.claim_is("a", "AllocationFailed", netbox.url)
    kube.delete(IPAddressClaim, "a")
    bench.claim_is("a", "AccountChanged")
    kube.delete(Secret, netbox.name)
    netbox.apply_login(url=f"\ufeff{netbox.url}/api/\r\n", token=f"{netbox.secret}\n")
    bench.gone("a")
    bench.holds(cidr)
    eventually(lambda: kube.get(Secret, netbox.name) is None)


def test_https_needs_the_authority_from_the_secret(bench, netbox, server, tmp_path):
    bench.serve()
    authority, secure = Authority("netbox"), Faults()
    with secure.relay(server.url, server_context(authority, tmp_path)) as port:
        url, good = f"https://127.0.0.1:{port}", authority.certificate.decode()
        for changes, cause in [
            ({"url": url}, "not trusted"),
            ({"url": url, "ca.crt": "nonsense"}, "not a PEM"),
            ({"url": url, "ca.crt": "\n"}, "not trusted"),
            ({"ca.crt": good}, "does not start with https"),
            ({"url": url, "ca.crt": good, "token": "two\nlines"}, "key token"),
        ]:
            netbox.apply_login(**changes)
            assert bench.pool_is(None, cause)["status"] == "False"
        assert secure.requests == []
        netbox.apply_login(url=url, **{"ca.crt": good})
        bench.allocate("a")
        bench.release("a")
        assert [method for method, _ in secure.writes] == ["POST", "DELETE"]


def test_version_1_token_with_only_the_documented_permissions_is_enough(bench, netbox):
    token = netbox.token_for((["view", "add", "delete"], "ipam.ipaddress", None))
    cidr, (first, *_) = bench.network()
    netbox.apply_login(token=token)
    netbox.apply_pool("pool", [{"cidr": cidr}])
    bench.start()
    assert bench.allocate("a") == first
    bench.release("a")
    bench.holds(cidr)


def test_token_that_cannot_see_what_it_adds_takes_no_address(bench, netbox):
    team = {"tenant__slug": "nobody"}
    token = netbox.token_for((["add", "delete"], "ipam.ipaddress", None), (["view"], "ipam.ipaddress", team))
    cidr, _ = bench.network()
    netbox.apply_login(token=token)
    netbox.apply_pool("pool", [{"cidr": cidr}])
    bench.start()
    bench.claim("a")
    bench.claim_is("a", "AllocationFailed", "may add this address but not view it")
    bench.release("a")
    bench.holds(cidr)


def test_delete_that_a_constraint_forbids_names_the_permission(bench, netbox):
    team = {"tenant__slug": "nobody"}
    token = netbox.token_for((["add", "view"], "ipam.ipaddress", None), (["delete"], "ipam.ipaddress", team))
    bench.serve()
    netbox.apply_login(token=token)
    address = bench.allocate("a")
    bench.kube.delete(IPAddressClaim, "a")
    bench.claim_is("a", "ReleaseFailed", address, "a delete permission")
    netbox.apply_login()
    bench.gone("a")


def test_first_and_last_address_are_handed_out_only_on_a_point_to_point_link(bench, netbox):
    netbox.add_network("10.201.0.0/30", is_pool=True)
    netbox.add_network("10.201.1.0/31", is_pool=True)
    netbox.call("POST", "ipam/ip-ranges/", {"start_address": "10.201.2.6/29", "end_address": "10.201.2.7/29"})
    netbox.apply_login()
    subnets = [{"cidr": "10.201.0.0/30"}, {"cidr": "10.201.2.0/29", "range": "10.201.2.6-10.201.2.7"}]
    netbox.apply_pool("pool", [*subnets, {"cidr": "10.201.1.0/31"}])
    bench.start()
    assert [bench.allocate(name) for name in "abcd"] == [
        "10.201.0.1",
        "10.201.0.2",
        "10.201.2.6",
        "10.201.1.0",
    ]
    # NetBox 3.7 leaves the description, and with it the marker, out of a brief reply.
    assert not any("brief" in path for _, path in bench.faults.requests)


def test_pool_warns_of_a_range_whose_addresses_its_prefix_offers(bench, netbox):
    cidr, ips = bench.network()
    for first, populated in [(0, True), (2, False)]:
        ends = {"start_address": f"{ips[first]}/29", "end_address": f"{ips[first + 1]}/29"}
        netbox.call("POST", "ipam/ip-ranges/", ends | {"mark_populated": populated})
    netbox.apply_login()
    netbox.apply_pool("pool", [{"cidr": cidr}])
    bench.start()
    assert bench.allocate("a") == ips[2]
    [note] = eventually(lambda: event_notes(bench.kube, "pool"))
    assert f"IP range {ips[2]}-{ips[3]};" in note


def test_explorer_finds_no_violation(explore, server):
    assert explore(scenario_on(lambda: server), sample=10, seed=1).plans == 10
