"""The pure decisions, and the replies that the lab's services cannot be made to give."""

import random
from types import SimpleNamespace

import pytest

from tenure import Present, Ref, from_json
from tenure.controllers.openstack.cloud.api import Cloud
from tenure.controllers.openstack.cloud.errors import ApiError
from tenure.controllers.openstack.cloud.filters import matches
from tenure.controllers.openstack.cloud.site import Login, Site
from tenure.controllers.openstack.drivers import balancers, listeners, port_owners, rules
from tenure.controllers.openstack.drivers.marks import marker_of, stamped
from tenure.controllers.openstack.models.references import SubnetReference, query
from tenure.controllers.openstack.models.spec import ClusterSpec, Monitor
from tests.support.openstack.clusters import manifest

IDS = {"controlplane": "cp", "worker": "w"}
SITE = Site(login=Login(cloud="lab"), base="ns-web")
MARKER = "tenure-" + "a" * 10 + "-" + "b" * 24


def incoming(role, ids=IDS, **groups):
    spec = from_json(manifest(managedSecurityGroups=groups)["spec"], ClusterSpec)
    found = rules.wanted(spec, role, ids, ["10.6.0.0/24"])
    ingress = (rule for rule in found if rule.direction == "ingress")
    return {(r.protocol, r.port_range_min, r.remote_group_id or r.remote_ip_prefix) for r in ingress}


def test_each_group_has_upstreams_rules():
    kubelet, api = {("tcp", 10250, "cp"), ("tcp", 10250, "w")}, ("tcp", 6443, None)
    node_ports = {
        (protocol, 30000, source) for protocol in ("tcp", "udp") for source in ("cp", "w", "10.6.0.0/24")
    }
    assert incoming("controlplane") == kubelet | {api, ("tcp", 2379, "cp")}
    assert incoming("worker") == kubelet | node_ports
    assert incoming("controlplane", allowAllInClusterTraffic=True) == {
        api,
        (None, None, "cp"),
        (None, None, "w"),
    }
    assert incoming("bastion", IDS | {"bastion": "b"}) == {("tcp", 22, None)}
    assert ("tcp", 22, "b") in incoming("worker", IDS | {"bastion": "b"})


@pytest.mark.parametrize(
    ("spec", "ports"),
    [
        ({"apiServer": {"port": 7443}}, {6443, 7443}),
        ({"controlPlaneEndpoint": {"host": "192.0.2.1", "port": 443}}, {6443, 443}),
        ({"controlPlaneEndpoint": {"host": "proxy.example.com", "port": 443}}, {6443}),
    ],
)
def test_the_api_port_is_open_where_the_nodes_serve_it(spec, ports):
    found = rules.wanted(from_json(manifest(**spec)["spec"], ClusterSpec), "controlplane", IDS, [])
    assert {rule.port_range_min for rule, note in found.items() if note == "Kubernetes API"} == ports


@pytest.mark.parametrize("role", IDS)
def test_a_dual_stack_cluster_has_each_rule_for_both_versions(role):
    found = rules.wanted(from_json(manifest()["spec"], ClusterSpec), role, IDS, ["10.6.0.0/24", "fd00::/64"])
    four, six = ([rule for rule in found if rule.ethertype == name] for name in ("IPv4", "IPv6"))
    prefixes = {None: None, "10.6.0.0/24": "fd00::/64"}
    assert six == [r._replace(ethertype="IPv6", remote_ip_prefix=prefixes[r.remote_ip_prefix]) for r in four]


@pytest.mark.parametrize(
    ("name", "fits", "does_not"),
    [
        ("name", "PUBLIC", "pub"),
        ("router:external", "true", "false"),
        ("ip_version", "6", "4"),
        ("cidr", "FD00:0::/64", "fd00::/48"),
        ("security_groups", "g2", "g"),
        ("loadbalancer_id", "lb", "other"),
        ("tags", "a,b", "a,c"),
        ("tags-any", "a,c", "c,d"),
        ("not-tags", "a,c", "a,b"),
        ("not-tags-any", "c,d", "a,c"),
    ],
)
def test_filters_are_applied_as_openstack_should_have(name, fits, does_not):
    record = {"name": "public", "router:external": True, "ip_version": 6, "cidr": "fd00::/64"}
    record |= {"security_groups": ["g1", "g2"], "loadbalancers": [{"id": "lb"}], "tags": ["a", "b"]}
    assert [matches(record, {name: value}) for value in (fits, does_not)] == [True, False]
    assert matches({}, {name: fits}) is name.startswith("not-")


def test_a_port_that_octavia_left_is_explained():
    port = {"id": "p", "name": "ovn-lb-hm-s", "device_id": "ovn-lb-hm-s", "device_owner": ""}
    assert "health monitors of OVN" in port_owners.name_ports(
        [port]
    ) and "delete the port" in port_owners.advice([port])
    assert port_owners.advice([port | {"name": "web-0"}]) == ""


def test_rules_that_differ_in_spelling_alone_cause_no_change():
    for seed in range(100):
        chance = random.Random(seed)
        protocols = chance.choice([("tcp", "6", "TCP"), ("udp", "17", "017"), ("vrrp", "112")])
        prefixes = chance.choice(
            [(None, "0.0.0.0/0"), ("10.1.1.1", "10.1.1.1/32"), ("10.0.0.5/24", "10.0.0.0/24")]
        )
        low, high = chance.choice([(None, None), (1, 65535)])
        record = {"id": "r", "direction": "ingress", "ethertype": "IPv4", "remote_group_id": None}
        record |= {"protocol": chance.choice(protocols), "remote_ip_prefix": chance.choice(prefixes)}
        record |= {"port_range_min": low, "port_range_max": high}
        wanted = rules.rule(chance.choice(protocols), prefix=chance.choice(prefixes))
        assert rules.compare([wanted], [record]) == ([], [])
        assert rules.compare([wanted], [record | {"remote_address_group_id": "g"}]) == ([wanted], ["r"])


@pytest.mark.parametrize(
    ("fields", "swept"),
    [
        ({}, True),
        ({"name": "ns-web-0", "description": SITE.description}, True),
        ({"description": "Created by cluster-api-provider-openstack cluster web"}, True),
        (
            {"name": "web-2-0", "description": "Created by cluster-api-provider-openstack cluster web-2"},
            False,
        ),
        ({"name": "web2-0"}, False),
        ({"name": "web-2-0", "description": f"{SITE.description}-2"}, False),
        ({"device_id": "server"}, False),
        ({"project_id": "other"}, False),
    ],
)
def test_only_an_unattached_port_of_this_cluster_is_swept(fields, swept):
    port = {"name": "web-0", "device_id": "", "device_owner": "", "project_id": "p"} | fields
    assert port_owners.is_left_by_a_machine(port, Ref("", "", "ns", "web"), SITE, "p") is swept


def test_a_cluster_named_octavia_does_not_sweep_octavias_ports():
    port = {"name": "octavia-lb-vrrp-1", "device_id": "", "device_owner": "", "project_id": "p"}
    assert not port_owners.is_left_by_a_machine(port, Ref("", "", "ns", "octavia"), SITE, "p")


def test_a_balancers_ports_are_known_by_device_or_by_name():
    names = ["octavia-lb-7", "ovn-lb-vip-7", "ovn-lb-vip-additional-1-7", "ovn-lb-vip-17", "ovn-lb-hm-7"]
    assert [
        name for name in names if port_owners.is_of_balancer({"name": name, "device_id": ""}, "7")
    ] == names[:3]
    assert [port_owners.is_of_balancer({"name": "", "device_id": id}, "7") for id in ("lb-7", "7")] == [
        True,
        False,
    ]


def test_ovn_gets_its_own_algorithm_and_no_allowed_cidrs():
    layout = listeners.Layout(ports=[6443], allowed_cidrs=["10.0.0.0/8"], monitor=Monitor(), tags=[])
    listener = {"id": "l", "protocol": "TCP", "protocol_port": 6443}

    def next_fields(provider, *existing):
        parts = listeners.Parts(existing, [], [])
        return next(listeners.changes({"id": "b", "provider": provider}, "lb", parts, layout)).fields

    assert "allowed_cidrs" not in next_fields("ovn")
    assert next_fields("ovn", listener)["lb_algorithm"] == "SOURCE_IP_PORT"
    listener["allowed_cidrs"] = next_fields("amphora")["allowed_cidrs"]
    assert next_fields("amphora", listener)["lb_algorithm"] == "ROUND_ROBIN"


def test_the_marker_survives_a_long_description_and_yields_to_the_tag():
    description = stamped("x" * 300, MARKER)
    assert len(description) == 255 and marker_of({"description": description, "tags": ["a"]}) == MARKER
    assert marker_of({"description": description, "tags": [f"{MARKER}-1"]}) == f"{MARKER}-1"
    assert marker_of({"description": None, "tags": ["tenure-team"]}) is None


def test_a_filter_becomes_neutrons_parameters():
    written = {"notTagsAny": ["a", "b"], "projectID": "p", "ipVersion": 6, "ipv6RAMode": "slaac"}
    expected = {"not-tags-any": "a,b", "project_id": "p", "ip_version": "6", "ipv6_ra_mode": "slaac"}
    assert query(from_json({"filter": written}, SubnetReference)) == expected


@pytest.mark.parametrize("empty", ["", None])
async def test_an_empty_filter_is_refused_before_any_request(empty):
    with pytest.raises(ValueError, match="an empty port_id would select all floatingips"):
        await Cloud("p", "r", None, None).own("floatingips", port_id=empty)


@pytest.mark.parametrize(
    ("status", "body", "refusal"),
    [
        (409, {"NeutronError": {"type": "OverQuota", "message": "full"}}, True),
        (501, {"faultstring": "no monitors"}, True),
        (404, {"itemNotFound": {"code": 404, "message": "no such zone"}}, True),
        (404, {"error": {"code": 404, "message": "a gateway's page"}}, False),
        (500, {"faultstring": "oops"}, False),
        (404, None, False),
        (504, None, False),
    ],
)
def test_only_the_services_own_no_is_a_refusal(status, body, refusal):
    assert ApiError("POST /x", status, body).refusal is refusal


async def test_a_provider_without_monitors_gets_a_balancer_and_is_asked_for_one_only_once(monkeypatch):
    posts, warnings = [], []
    lists = {
        "listeners": [{"id": "l", "protocol": "TCP", "protocol_port": 6443, "default_pool_id": "p"}],
        "pools": [{"id": "p"}],
    }

    async def own(collection, **filters):
        return lists[collection]

    async def create(collection, fields):
        posts.append(collection)
        if collection == "healthmonitors":
            raise ApiError("POST", 501, {"faultstring": "no monitors"})
        return fields | {"id": "b", "provider": "ovn", "provisioning_status": "ACTIVE"}

    async def connect(at):
        return cloud

    async def has_tags(collection):
        return True

    cloud = SimpleNamespace(own=own, create=create, has_tags=has_tags)
    at = SimpleNamespace(site=SITE, marker=MARKER, deleting=False)
    monkeypatch.setattr(balancers, "connect", connect)
    layout = listeners.Layout(ports=[6443], allowed_cidrs=[], monitor=Monitor(), tags=[])
    want = balancers.BalancerWant(layout=layout, warn=lambda reason, _: warnings.append(reason))
    driver = balancers.Balancers()
    made = await driver.post(cloud, at, want, {"name": "lb"})
    await driver.completed(cloud, at, [Present(made["id"], made, marker=MARKER)])
    assert [each.field for each in driver.differences(at, want, made)] == ["ports[6443].monitor"]
    assert await driver.update(at, want, made) is False
    assert driver.differences(at, want, made) == []
    assert (posts, warnings) == (["loadbalancers", "healthmonitors"], ["MonitorNotSupported"])


@pytest.mark.parametrize(("namespace", "marker"), [("blue", "ours"), ("red", None)])
def test_a_description_proves_a_balancer_only_to_its_own_namespace(namespace, marker):
    site = Site(login=Login(identity="shared", cloud="lab"), base="blue-web")
    at = SimpleNamespace(site=site, id="lb", marker="ours", owner=Ref("", "", namespace, "web"))
    unmarked = Present("lb", {"provisioning_status": "ERROR", "description": site.description}, marker=None)
    assert balancers._with_proof(at, unmarked).marker == marker
