"""Rendered networkData, as judged by those who read it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tenure import from_json
from tenure.controllers.metal3.documents import as_yaml
from tenure.controllers.metal3.network import render_network
from tenure.controllers.metal3.network_spec import NetworkData
from tests.support.environments import virtualenv
from tests.support.network_data import sample

VALIDATE = """
import fastjsonschema, json, sys
fastjsonschema.validate(json.load(open(sys.argv[1])), json.load(sys.stdin))
"""
CONVERT = """
import json, sys
from cloudinit.net import netplan, network_state
from cloudinit.sources.helpers.openstack import convert_net_json
config = convert_net_json(json.load(sys.stdin), {"52:54:00:00:00:0a": "eno1", "52:54:00:00:00:0d": "eno2"})
print(netplan.Renderer({"features": []})._render_content(network_state.parse_net_config_data(config)))
"""


@pytest.fixture
def document():
    spec = from_json(sample.EVERYTHING, NetworkData)
    return yaml.safe_load(as_yaml(render_network(spec, sample.INPUTS, sample.LEASES)))


def run(command, document, **options):
    return subprocess.run(command, input=json.dumps(document), capture_output=True, text=True, **options)


def test_openstacks_schema_misses_only_the_network_id_that_upstream_leaves_out_too(document):
    venv = virtualenv(
        "network-data", Path(sample.__file__).with_name("requirements.txt"), "--only-binary=:all:"
    )
    [schema] = venv.glob("lib/*/site-packages/ironic/api/controllers/v1/network-data-schema.json")
    command = [venv / "bin/python", "-c", VALIDATE, schema]
    assert "data.networks[0]" in run(command, document).stderr
    for network in document["networks"]:
        network["network_id"] = network["id"]
    result = run(command, document)
    assert result.returncode == 0, result.stderr


def test_cloud_init_makes_the_intended_netplan_of_it(document):
    if not (folder := os.environ.get("TENURE_TEST_CLOUD_INIT")):
        pytest.skip("TENURE_TEST_CLOUD_INIT names no folder with cloud-init, which is not on PyPI")
    result = run([sys.executable, "-c", CONVERT], document, env={"PYTHONPATH": folder})
    assert result.returncode == 0, result.stderr
    plan = yaml.safe_load(result.stdout)["network"]
    print(plan)
    bond, vlan = plan["bonds"]["bond0"], plan["vlans"]["bond0.7"]
    assert (bond["interfaces"], bond["addresses"]) == (["eno1", "eno2"], ["2001:db8::5/64"])
    assert bond["parameters"] == {
        "mode": "802.3ad",
        "transmit-hash-policy": "layer3+4",
        "mii-monitor-interval": 100,
    }
    assert (vlan["id"], vlan["link"], vlan["addresses"]) == (7, "bond0", ["10.0.0.5/20"])
    assert vlan["routes"] == [
        {"to": "0.0.0.0/0", "via": "10.0.0.1"},
        {"to": "10.8.0.0/16", "via": "10.0.0.9"},
    ]
    assert (bond["dhcp4"], vlan["dhcp6"], plan["ethernets"]["eno2"]["mtu"]) == (True, True, 9000)
