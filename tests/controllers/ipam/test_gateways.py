"""A gateway outside its subnet is a warning for every kind of pool."""

import json

import pytest

from tests.support.command import tenure

CASES = [
    ("10.0.0.0/24", "10.0.1.1", True),
    ("10.0.0.0/24", "10.0.0.1", False),
    ("10.0.0.0/24", "169.254.0.1", False),
    ("fd00::/64", "fd00:1::1", True),
    ("fd00::/64", "fe80::1%eth0", False),
]


def in_cluster(cidr, gateway):
    return {"addresses": [cidr], "prefix": int(cidr.partition("/")[2]), "gateway": gateway}


def infoblox(cidr, gateway):
    return {"instance": {"name": "a"}, "subnets": [{"cidr": cidr, "gateway": gateway}]}


def netbox(cidr, gateway):
    return {"credentialsSecretRef": {"name": "a"}, "subnets": [{"cidr": cidr, "gateway": gateway}]}


@pytest.mark.parametrize(
    ("api_version", "kind", "spec"),
    [
        ("ipam.cluster.x-k8s.io/v1alpha2", "InClusterIPPool", in_cluster),
        ("ipam.cluster.x-k8s.io/v1alpha1", "InfobloxIPPool", infoblox),
        ("ipam.tenure.dev/v1alpha1", "NetBoxIPPool", netbox),
    ],
)
def test_only_a_gateway_that_is_neither_in_the_subnet_nor_link_local_is_warned_of(api_version, kind, spec):
    header = {"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}}
    text = "\n---\n".join(json.dumps(header | {"spec": spec(cidr, gateway)}) for cidr, gateway, _ in CASES)
    result = tenure("validate", "ipam", "-f", "-", "-o", "json", input=text)
    assert result.returncode == 0, result.stdout
    assert [finding["message"] for finding in json.loads(result.stdout)["findings"]] == [
        f"{gateway} is outside {cidr}, so hosts may not reach it" for cidr, gateway, warned in CASES if warned
    ]
