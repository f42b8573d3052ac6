"""A seeded sample of `make explore`."""

from pathlib import Path

import pytest
import yaml

from tenure.controllers.aws.models.catalog import api_version_of, selected
from tenure.explorer import Apply, Scenario
from tests.scenarios import aws, aws_network, aws_services


@pytest.mark.parametrize(
    ("scenario", "sample"),
    [
        (aws.bucket, 6),
        (aws.adoption, 6),
        (aws_network.network, 2),
        (aws_services.sqs, 2),
        (aws_services.iam, 2),
    ],
    ids=["bucket", "adoption", "network", "sqs", "iam"],
)
def test_explorer_finds_no_violation(explore, scenario, sample):
    assert explore(scenario, sample=sample, seed=1).plans == sample


def test_every_kind_is_in_a_scenario():
    values = [value for module in (aws, aws_network, aws_services) for value in vars(module).values()]
    steps = [step for value in values if isinstance(value, Scenario) for step in value.steps]
    sources = [step.manifests for step in steps if isinstance(step, Apply)]
    texts = [each.read_text() if isinstance(each, Path) else each for each in sources]
    applied = {(body["apiVersion"], body["kind"]) for text in texts for body in yaml.safe_load_all(text)}
    assert applied == {(api_version_of(service), kind) for service, kind in selected(["all"])}
