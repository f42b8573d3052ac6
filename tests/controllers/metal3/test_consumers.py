"""Rendered networkData, as judged by those who read it."""

import json
import subprocess
from pathlib import Path

import pytest
import yaml

from tenure import from_json
from tenure.controllers.metal3.models.network_spec import NetworkData
from tenure.controllers.metal3.rendering.documents import as_yaml
from tenure.controllers.metal3.rendering.network import render_network
from tests.support.environments import virtualenv
from tests.support.network_data import sample

VALIDATE = """
import fastjsonschema, json, sys
fastjsonschema.validate(json.load(open(sys.argv[1])), json.load(sys.stdin))
"""


@pytest.fixture
def document():
    spec = from_json(sample.EVERYTHING, NetworkData)
    return yaml.safe_load(as_yaml(render_network(spec, sample.INPUTS, sample.LEASES)))


def run(command, document):
    return subprocess.run(command, input=json.dumps(document), capture_output=True, text=True)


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
