"""Rendering, conversion and the schema: all that needs no cluster."""

import pytest

from tenure import Meta, from_json
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.documents import as_yaml
from tenure.controllers.metal3.foreign import BareMetalHost, Lease, Metal3Machine
from tenure.controllers.metal3.inputs import BadInput, Inputs
from tenure.controllers.metal3.metadata import render_metadata
from tenure.controllers.metal3.metadata_spec import MetaData
from tenure.controllers.metal3.models import Metal3Data, Metal3DataClaim, Metal3DataTemplate
from tenure.controllers.metal3.network import network_pools, render_network
from tenure.controllers.metal3.network_spec import NetworkData
from tenure.kube.crd import crd_for
from tenure.kube.versions import convert
from tests.support import metal3
from tests.support.crds import upstream_crd

META = Meta(name="m", namespace="ns", annotations={"pool": "p"})
INPUTS = Inputs(2, Machine(metadata=META), Metal3Machine(metadata=META), BareMetalHost(metadata=META))
LEASES = {"p": Lease(address="10.0.0.5", prefix=20, gateway="10.0.0.1", dns_servers=("1.1.1.1", "8.8.8.8"))}


@pytest.mark.parametrize(
    ("source", "entry", "value"),
    [
        ("prefixesFromPool", {"name": "p"}, "20"),
        ("gatewaysFromPool", {"name": "p"}, "10.0.0.1"),
        ("dnsServersFromPool", {"name": "p"}, "1.1.1.1,8.8.8.8"),
        ("indexes", {"offset": 1, "step": 10, "prefix": "a", "suffix": "z"}, "a21z"),
        ("namespaces", {}, "ns"),
        ("objectNames", {"object": "machine"}, "m"),
        ("fromLabels", {"object": "machine", "label": "absent"}, ""),
        ("fromAnnotations", {"object": "baremetalhost", "annotation": "pool"}, "p"),
        ("strings", {"value": "x"}, "x"),
    ],
)
def test_each_source_renders_and_overrides_an_earlier_one_whose_pool_is_not_needed(source, entry, value):
    spec = {"ipAddressesFromPool": [{"key": "k", "name": "unused"}], source: [{"key": "k", **entry}]}
    assert render_metadata(from_json(spec, MetaData), INPUTS, LEASES) == {"k": value, "providerid": "ns/m/m"}


def test_a_dhcp_route_claims_the_annotated_pool_and_not_the_overridden_one():
    gateway = {"fromPoolAnnotation": {"object": "machine", "annotation": "pool"}, "fromIPPool": "unused"}
    route = {"network": "10.8.0.0", "prefix": 20}
    network = {"id": "n", "link": "l", "routes": [route | {"gateway": gateway}]}
    spec = from_json({"networks": {"ipv4DHCP": [network]}}, NetworkData)
    assert [pool.name for pool in network_pools(spec, INPUTS)] == ["p"]
    routes = [{"network": "10.8.0.0", "netmask": "255.255.240.0", "gateway": "10.0.0.1", "services": []}]
    assert render_network(spec, INPUTS, LEASES)["networks"] == [
        network | {"type": "ipv4_dhcp", "routes": routes}
    ]


@pytest.mark.parametrize(
    ("mac", "error"),
    [
        ({}, "needs string"),
        ({"string": "52:54"}, "not a MAC"),
        ({"fromHostInterface": "eth9"}, 'no NIC "eth9"'),
        ({"fromAnnotation": {"object": "machine", "annotation": "mac"}}, "missing or empty"),
    ],
)
def test_a_link_without_a_mac_is_refused(mac, error):
    spec = from_json({"links": {"ethernets": [{"id": "e", "type": "phy", "macAddress": mac}]}}, NetworkData)
    with pytest.raises(BadInput, match=error):
        render_network(spec, INPUTS, {})


@pytest.mark.parametrize("text", ["n", "No", "010", "1e3", "2024-01-02", "52:54:00:12:34:56", ""])
def test_text_that_a_reader_might_retype_is_quoted(text):
    assert as_yaml({"k": text}) == f'k: "{text}"\n'.encode()


def test_a_template_converts_both_ways_without_loss():
    kind, pool = Metal3DataTemplate.__kind__, {"key": "k", "name": "p"}
    spec = {
        "templateReference": "x",
        "metaData": {"prefixesFromIPPool": [pool | {"kind": "", "apiGroup": ""}]},
    }
    old = metal3.template(spec) | {"apiVersion": f"{kind.group}/v1beta1", "status": {"indexes": {"a": 0}}}
    new = convert(old, kind, kind.api_version)
    assert new["spec"] == {"metaData": {"prefixesFromPool": [pool]}}
    assert new["status"] == {"indexes": [{"name": "a", "index": 0}]}
    assert convert(new, kind, old["apiVersion"]) == old
    del new["metadata"]["annotations"]
    assert convert(convert(new, kind, old["apiVersion"]), kind, kind.api_version) == new


def fields(schema, path=""):
    for name, inner in schema.get("properties", {}).items():
        yield f"{path}.{name}", None if path.endswith(".parameters") else inner["type"]
        yield from fields(inner.get("items", inner), f"{path}.{name}")


@pytest.mark.parametrize("model", [Metal3DataTemplate, Metal3DataClaim, Metal3Data])
def test_kind_has_upstreams_fields_and_types_but_for_bond_parameters(model):
    if (upstream := upstream_crd(model.__kind__.crd_name)) is None:
        pytest.skip("TENURE_UPSTREAM_CRDS names no copy of the upstream CRD")
    ours, theirs = (
        {f for v in crd["spec"]["versions"] if v["storage"] for f in fields(v["schema"]["openAPIV3Schema"])}
        for crd in (crd_for(model.__kind__), upstream)
    )
    assert ours == theirs
