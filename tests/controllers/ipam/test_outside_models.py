"""The admission rules of the Infoblox and NetBox kinds."""

import ipaddress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenure import Failure, Meta, Secret, from_json
from tenure.controllers.ipam.infoblox.models import InfobloxInstance, InfobloxIPPool
from tenure.controllers.ipam.netbox.api import base_url
from tenure.controllers.ipam.netbox.models import NetBoxIPPool, NetBoxSubnet
from tenure.controllers.ipam.subnets import Subnet, gateways_in
from tenure.kube.admission.offline import validate_object
from tests.support.command import tenure

EXAMPLES = Path(__file__).parents[3] / "examples"
LAN = {"cidr": "192.0.2.0/24"}
VALID = {
    InfobloxInstance: {"host": "grid", "wapiVersion": "2.12", "credentialsSecretRef": {"name": "s"}},
    InfobloxIPPool: {"instance": {"name": "grid"}, "subnets": [LAN]},
    NetBoxIPPool: {"credentialsSecretRef": {"name": "s"}, "subnets": [LAN]},
}


def faults(model, **spec):
    kind = model.__kind__
    body = {"apiVersion": kind.api_version, "kind": kind.name, "metadata": {"name": "a"}}
    return [problem.field for problem in validate_object(body | {"spec": VALID[model] | spec}, kind)]


@pytest.mark.parametrize("model", [InfobloxIPPool, NetBoxIPPool])
@pytest.mark.parametrize(
    ("subnet", "field"),
    [
        (LAN, None),
        (LAN | {"gateway": "192.0.2.1"}, None),
        ({"cidr": "2001:db8::/64", "gateway": "fe80::1"}, None),
        ({"cidr": "nonsense"}, "cidr"),
        ({"cidr": "192.0.2.0"}, "cidr"),
        ({"cidr": "192.0.2.9/24"}, "cidr"),
        ({"cidr": "192.0.2.0/255.255.255.0"}, "cidr"),
        ({"cidr": "192.0.2.0/24,lab"}, "cidr"),
        ({"cidr": "2001:DB8::/64"}, "cidr"),
        (LAN | {"gateway": "192.0.2"}, "gateway"),
        (LAN | {"gateway": "2001:db8::1"}, "gateway"),
        ({"cidr": "2001:db8::/64", "gateway": "fe80::1%eth0"}, None),
    ],
)
def test_subnet_needs_a_canonical_cidr_and_may_lack_a_gateway(model, subnet, field):
    assert faults(model, subnets=[LAN, subnet]) == ([f"spec.subnets[1].{field}"] if field else [])


@pytest.mark.parametrize(
    ("model", "spec", "field"),
    [
        (InfobloxIPPool, {"subnets": []}, "subnets"),
        (InfobloxIPPool, {"instance": {"name": ""}}, "instance.name"),
        (InfobloxIPPool, {"dnsZone": "example.com."}, "dnsZone"),
        (InfobloxInstance, {"host": "https://grid"}, "host"),
        (InfobloxInstance, {"host": "grid/x"}, "host"),
        (InfobloxInstance, {"host": "[2001:db8::1]"}, None),
        (InfobloxInstance, {"port": "65536"}, "port"),
        (InfobloxInstance, {"wapiVersion": "2.12/../x"}, "wapiVersion"),
        (InfobloxInstance, {"disableTLSVerification": True, "customCAPath": "/ca"}, "customCAPath"),
        (NetBoxIPPool, {"subnets": []}, "subnets"),
        (NetBoxIPPool, {"subnets": [LAN] * 65}, "subnets"),
        (NetBoxIPPool, {"credentialsSecretRef": {"name": ""}}, "credentialsSecretRef.name"),
        (NetBoxIPPool, {"dnsZone": "a b"}, "dnsZone"),
        (NetBoxIPPool, {"subnets": [LAN | {"range": "192.0.2.9-192.0.2.9"}]}, None),
        (NetBoxIPPool, {"subnets": [LAN | {"range": "192.0.2.1-9"}]}, "subnets[0].range"),
        (NetBoxIPPool, {"subnets": [LAN | {"range": "192.0.2.9-192.0.2.1"}]}, "subnets[0].range"),
        (NetBoxIPPool, {"subnets": [LAN | {"range": "192.0.2.9-192.0.3.1"}]}, "subnets[0].range"),
    ],
)
def test_each_fault_is_named_by_its_field(model, spec, field):
    assert faults(model, **spec) == ([f"spec.{field}"] if field else [])


near_misses = st.text("0192.:/-f% ", max_size=20) | st.ip_addresses().map(str)
networks = st.builds(
    lambda a, n: str(ipaddress.ip_network((a, n), strict=False)), st.ip_addresses(), st.integers(0, 32)
)
ranges = st.just("") | st.builds("{}-{}".format, near_misses, near_misses)


@given(near_misses | networks, st.just("") | near_misses, ranges)
def test_any_subnet_is_either_refused_or_usable(cidr, gateway, range):
    subnet = NetBoxSubnet(cidr=cidr, gateway=gateway, range=range)
    if not list(subnet.problems("s")):
        assert str(subnet.network) == cidr
        assert gateways_in(subnet, [subnet]) in ([], [gateway and str(ipaddress.ip_address(gateway))])


def test_gateway_of_one_subnet_is_kept_out_of_another():
    first, second = (
        Subnet(cidr="10.0.0.0/24", gateway="10.0.1.1"),
        Subnet(cidr="10.0.1.0/24", gateway="10.0.1.2"),
    )
    assert [gateways_in(subnet, [first, second]) for subnet in (first, second)] == [
        [],
        ["10.0.1.1", "10.0.1.2"],
    ]


@pytest.mark.parametrize(
    ("pool", "instance", "expected"),
    [
        ({}, {}, ("default", "default")),
        ({}, {"defaultNetworkView": "lab"}, ("lab", "default.lab")),
        ({"networkView": "a"}, {"defaultNetworkView": "b", "defaultDNSView": "c"}, ("a", "c")),
        ({"dnsView": "d"}, {"defaultDNSView": "c"}, ("default", "d")),
    ],
)
def test_views_come_from_the_pool_then_the_instance(pool, instance, expected):
    def spec(model, changes):
        return from_json({"metadata": {}, "spec": VALID[model] | changes}, model).spec

    assert spec(InfobloxIPPool, pool).views(spec(InfobloxInstance, instance)) == expected


def url_in_secret(url):
    return base_url(Secret(metadata=Meta(name="s"), data={"url": url.encode()}))


@pytest.mark.parametrize("url", ["https://nb.test/x", "HTTPS://NB.test:443/x/", " https://nb.test/x/api/\n"])
def test_spellings_of_one_netbox_url_are_one_account(url):
    assert url_in_secret(url) == "https://nb.test/x"


@pytest.mark.parametrize(
    "url", ["", "nb.test", "ftp://nb.test", "https://me:hunter2@nb.test", "https://nb.test?a=b", "https://[x"]
)
def test_unusable_netbox_url_is_refused_without_being_repeated(url):
    with pytest.raises(Failure, match="needs a key url") as caught:
        url_in_secret(url)
    assert "nb.test" not in str(caught.value)


def test_validate_accepts_the_examples_and_refuses_them_with_a_bad_cidr(tmp_path):
    text = "---\n".join((EXAMPLES / name / f"{name}.yaml").read_text() for name in ("infoblox", "netbox"))
    (tmp_path / "good.yaml").write_text(text)
    (tmp_path / "bad.yaml").write_text(text.replace("192.0.2.0/24", "192.0.2.0/33"))
    good, bad = (tenure("validate", "-f", tmp_path / name) for name in ("good.yaml", "bad.yaml"))
    assert (good.returncode, good.stdout) == (0, "7 objects: 0 errors, 0 warnings\n")
    assert (bad.returncode, bad.stdout.count("spec.subnets[0].cidr")) == (1, 2)
