"""The two documents, as pure functions of a template and its inputs."""

import json
import subprocess
import textwrap

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tenure import from_json
from tenure.controllers.metal3.models.fields import PoolRef
from tenure.controllers.metal3.models.metadata_spec import MetaData
from tenure.controllers.metal3.models.network_spec import NetworkData
from tenure.controllers.metal3.rendering.documents import as_yaml
from tenure.controllers.metal3.rendering.inputs import BadInput, distinct_pools
from tenure.controllers.metal3.rendering.metadata import metadata_pools, render_metadata
from tenure.controllers.metal3.rendering.network import netmask, network_pools, render_network
from tests.support.network_data.sample import EVERYTHING, INPUTS, LEASES, POOL_NOTE

SOURCES = [  # From the weakest to the strongest.
    ("fromHostInterfaces", {"interface": "eth0"}, "52:54:00:00:00:0A"),
    ("ipAddressesFromPool", {"name": "v4"}, "10.0.0.5"),
    ("prefixesFromPool", {"name": "v4"}, "20"),
    ("gatewaysFromPool", {"name": "v4"}, "10.0.0.1"),
    ("dnsServersFromPool", {"name": "v4"}, "10.0.0.2,10.0.0.3"),
    ("indexes", {"offset": 1, "step": 10, "prefix": "a", "suffix": "z"}, "a21z"),
    ("namespaces", {}, "ns"),
    ("objectNames", {"object": "machine"}, "ma"),
    ("fromLabels", {"object": "machine", "label": "absent"}, ""),
    ("fromAnnotations", {"object": "baremetalhost", "annotation": "pool"}, "v4"),
    ("strings", {"value": "x"}, "x"),
]
RETYPED = [
    "y",
    "n",
    "No",
    "OFF",
    "Null",
    "~",
    "",
    "010",
    "0o10",
    "0x1F",
    "1e3",
    "1_000",
    ".inf",
    "2024-01-02",
    "52:54:00:12:34:56",
    "<<",
    "=",
]

EXPECTED = """\
Text:
- é
- 'a: b'
- |-
  two
  lines
- word word word word word word word word word word word word word word word word
  word word
nic_:
- 10.0.0.5
- '::'
- 'fd00::'
- ""
- "24"
- "1e3"
- "n"
- 802.3ad
- "2024-01-02"
- 2024-13-02
nic2: 52:54:00:12:34:5a
nic10: "52:54:00:12:34:56"
other:
- a: []
  b: null
- true
- 1500
- 0.5
- 1.2345675e+06
"""


def metadata(spec):
    return render_metadata(from_json(spec, MetaData), INPUTS, LEASES)


def network(spec):
    return render_network(from_json(spec, NetworkData), INPUTS, LEASES)


def pools_of(spec):
    return [pool.name for pool in distinct_pools(network_pools(from_json(spec, NetworkData), INPUTS))]


@pytest.mark.parametrize("last", range(len(SOURCES)))
def test_each_source_overrides_all_before_it(last):
    spec = {source: [{"key": "k", **entry}] for source, entry, _ in SOURCES[: last + 1]}
    assert metadata(spec) == {"k": SOURCES[last][2], "providerid": "ns/bmh/m3m"}


@pytest.mark.parametrize(
    ("source", "entry", "value"),
    [
        ("fromHostInterfaces", {"fromBootMAC": True}, "52:54:00:00:00:0c"),
        ("prefixesFromPool", {"name": "bare"}, "0"),
        ("gatewaysFromPool", {"name": "bare"}, ""),
        ("indexes", {}, "2"),
        ("objectNames", {"object": "metal3machine"}, "m3m"),
        ("objectNames", {"object": "baremetalhost"}, "bmh"),
        ("fromLabels", {"object": "machine", "label": "zone"}, "z1"),
        ("fromAnnotations", {"object": "machine", "annotation": "absent"}, ""),
    ],
)
def test_source_gives_its_value(source, entry, value):
    assert metadata({source: [{"key": "k", **entry}]})["k"] == value


def test_metadata_claims_only_the_pools_that_it_shows_and_honours_their_kind():
    kept = {"name": "b", "apiGroup": "example.com", "kind": "Pool"}
    spec = {
        "ipAddressesFromPool": [{"key": "k", "name": "a"}, {"key": "providerid", "name": "c"}],
        "gatewaysFromPool": [{"key": "k", **kept}],
    }
    assert metadata_pools(from_json(spec, MetaData), INPUTS) == [from_json(kept, PoolRef)]


def test_every_construct_of_network_data_renders():
    def route(network, netmask, gateway, *servers):
        return {"network": network, "netmask": netmask, "gateway": gateway, "services": dns(*servers)}

    def dns(*servers):
        return [{"type": "dns", "address": server} for server in servers]

    mac = "52:54:00:00:00:0A"
    bonding = {
        "bond_mode": "802.3ad",
        "bond_xmit_hash_policy": "layer3+4",
        "bond_links": ["e0", "e1"],
        "bond_miimon": 100,
    }
    four = {"ip_address": "10.0.0.5", "netmask": "255.255.240.0"}
    four["routes"] = [
        route("0.0.0.0", "0.0.0.0", "10.0.0.1"),
        route("10.8.0.0", "255.255.0.0", "10.0.0.9", "10.8.0.2"),
    ]
    six = {
        "ip_address": "2001:db8::5",
        "netmask": "ffff:ffff:ffff:ffff::",
        "routes": [route("::", "::", "2001:db8::1")],
    }
    assert pools_of(EVERYTHING) == ["v4", "v6"]
    assert network(EVERYTHING) == {
        "links": [
            {"type": "bond", "id": "b", "mtu": 1500, "ethernet_mac_address": mac, **bonding},
            {"type": "phy", "id": "e0", "mtu": 1500, "ethernet_mac_address": mac, "name": "eno1"},
            {"type": "phy", "id": "e1", "mtu": 9000, "ethernet_mac_address": "52:54:00:00:00:0d"},
            {"type": "vlan", "id": "v", "mtu": 1500, "vlan_mac_address": mac, "vlan_id": 7, "vlan_link": "b"},
        ],
        "networks": [
            {"type": "ipv4", "id": "four", "link": "v", **four},
            {"type": "ipv6", "id": "six", "link": "b", **six},
            {"type": "ipv4_dhcp", "id": "dhcp4", "link": "b", "routes": []},
            {"type": "ipv6_dhcp", "id": "dhcp6", "link": "v", "routes": []},
            {"type": "ipv6_slaac", "id": "slaac", "link": "b", "routes": []},
        ],
        "services": dns("10.0.0.2", "10.0.0.2", "10.0.0.3"),
    }


def test_unset_and_zero_values_of_links_render_as_upstreams_do():
    link = {"id": "l", "macAddress": {"fromAnnotation": {"object": "metal3machine", "annotation": "mac"}}}
    bonds = [link | {"bondMode": "broadcast", "parameters": [{"name": "x"}]}]
    bond, vlan = network({"links": {"bonds": bonds, "vlans": [link | {"vlanID": 0, "vlanLink": "l"}]}})[
        "links"
    ]
    assert (bond["bond_xmit_hash_policy"], bond["bond_links"], bond["bond_x"]) == ("", None, None)
    assert (vlan["vlan_id"], vlan["vlan_mac_address"]) == (0, "52-54-00-00-00-0b")


@pytest.mark.parametrize(
    ("gateway", "pools", "value"),
    [
        ({"string": "10.0.0.9", "fromPoolAnnotation": POOL_NOTE}, [], "10.0.0.9"),
        ({"fromPoolAnnotation": POOL_NOTE, "fromPoolRef": {"name": "unused"}}, ["v4"], "10.0.0.1"),
        ({"fromPoolRef": {"name": "v4"}, "fromIPPool": "unused"}, ["v4"], "10.0.0.1"),
        ({"fromIPPool": "bare"}, ["bare"], ""),
        ({}, [], ""),
    ],
)
def test_route_of_a_dhcp_network_claims_just_the_pool_that_gives_its_gateway(gateway, pools, value):
    routes = [{"network": "10.8.0.0", "gateway": gateway}]
    spec = {"networks": {"ipv4DHCP": [{"id": "n", "link": "l", "routes": routes}]}}
    assert (pools_of(spec), network(spec)["networks"][0]["routes"][0]["gateway"]) == (pools, value)


@pytest.mark.parametrize(
    ("prefix", "version", "mask"),
    [(32, 4, "255.255.255.255"), (56, 6, "ffff:ffff:ffff:ff00::"), (112, 6, "ffff:" * 7 + "0")],
)
def test_masks_are_canonical_addresses(prefix, version, mask):
    assert netmask(prefix, version) == mask


def ethernet(mac):
    return {"links": {"ethernets": [{"id": "e", "type": "phy", "macAddress": mac}]}}


def static(*pools):
    return {"networks": {"ipv4": [{"id": "n", "link": "l", **pool} for pool in pools]}}


@pytest.mark.parametrize(
    ("spec", "error"),
    [
        (ethernet({}), "needs string"),
        (ethernet({"string": "52:54"}), "not a MAC"),
        (ethernet({"string": "52:54:00:00:00:01\n"}), "not a MAC"),
        (ethernet({"fromHostInterface": "eth9"}), 'no NIC "eth9"'),
        (ethernet({"fromAnnotation": {"object": "machine", "annotation": "mac"}}), "missing or empty"),
        (static({"ipAddressFromIPPool": "v6"}), "is used for an IPv4 network"),
        (static({"fromPoolAnnotation": POOL_NOTE | {"annotation": "text"}}), "not the name of a pool"),
        (static({"ipAddressFromIPPool": "v4"}, {"fromPoolRef": {"name": "v4", "kind": "X"}}), "named both"),
    ],
)
def test_bad_input_is_named(spec, error):
    with pytest.raises(BadInput, match=error):
        pools_of(spec), network(spec)


@given(st.dictionaries(st.text(), st.text() | st.sampled_from(RETYPED)))
def test_any_text_comes_back_from_yaml(document):
    assert yaml.load(as_yaml(document), yaml.BaseLoader) == document


def test_bytes_are_those_that_upstreams_library_writes():
    """The expected text is what sigs.k8s.io/yaml 1.6.0 gives for this document."""
    document = {
        "nic10": "52:54:00:12:34:56",
        "nic2": "52:54:00:12:34:5a",
        "nic_": ["10.0.0.5", "::", "fd00::", "", "24", "1e3", "n", "802.3ad", "2024-01-02", "2024-13-02"],
        "Text": ["é", "a: b", "two\nlines", " ".join(["word"] * 18)],
        "other": [{"a": [], "b": None}, True, 1500, 0.5, 1234567.5],
    }
    assert as_yaml(document).decode() == EXPECTED


def test_text_stays_text_for_the_yaml_reader_of_go(control_plane, tmp_path):
    document = {f"k{i}": text for i, text in enumerate(RETYPED)} | {"n": "key", "010": "key"}
    manifest = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n"
    manifest += textwrap.indent(as_yaml(document).decode(), "  ")
    kubectl = [control_plane.kubectl, "--kubeconfig", control_plane.kubeconfig, "--cache-dir", tmp_path]
    create = ["create", "--dry-run=server", "--validate=false", "-o", "json", "-f", "-"]
    assert (
        json.loads(subprocess.check_output([*kubectl, *create], input=manifest.encode()))["data"] == document
    )
