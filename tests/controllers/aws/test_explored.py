"""A seeded sample of `make explore`."""

import pytest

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
