"""Tenure's own CRDs. Most tests install the upstream projects' in their place, where a copy is at hand."""

import pytest

from tenure.targets import bundled_targets
from tests.support.command import tenure
from tests.support.installed import objects_in


@pytest.mark.parametrize("target", bundled_targets())
def test_the_api_server_accepts_every_schema_and_the_cost_of_its_rules(kube, target):
    flags = ["--services=all"] if target == "aws" else []
    crds = objects_in(tenure("crds", target, *flags).stdout)
    assert crds
    for crd in crds:
        # Under another group, so that it is a create whatever earlier tests have installed.
        crd["spec"]["group"] += ".test"
        crd["metadata"]["name"] += ".test"
        stored = kube.request(
            "POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?dryRun=All", crd
        )
        assert stored["spec"]["versions"]
