"""`tenure import aws`."""

import json

import pytest

from tests.controllers.aws.test_conformance import Fleet
from tests.support.ack import Thing
from tests.support.aws_samples import SAMPLES
from tests.support.clinic import invoke
from tests.support.planning import plan_for

TAGGING = {
    *(
        "CreateTags",
        "PutBucketTagging",
        "TagQueue",
        "TagRole",
        "TagPolicy",
        "TagResource",
        "AddTagsToResource",
    )
}


@pytest.fixture
def run(ack, aws, proxy, monkeypatch):
    for name, value in aws.environment.items():
        monkeypatch.setenv(name, value)

    def run(*flags, status=0):
        writes, where = aws.writes, ["--kubeconfig", proxy.kubeconfig, "-n", ack.kube.namespace]
        result = invoke("import", "aws", *aws.flags, *where, "--time-scale=0.01", "-o", "json", *flags)
        assert (result.exit_code, aws.writes, proxy.writes()) == (status, writes, []), (result.stderr, result)
        return json.loads(result.stdout)["items"], result.stderr

    return run


def names(manifests):
    return [each["metadata"]["name"] for each in manifests]


@pytest.mark.conformance
def test_every_kind_is_imported_adopted_without_an_update_and_kept(ack, aws, run, proxy):
    fleet = Fleet(ack, aws)
    fleet.start().make()
    ids = fleet.synced()
    fleet.ack.close()
    for thing in fleet.things.values():
        thing.set_metadata(finalizers=None).delete().goes()
    for id in ids.values():
        aws.strip_tags(id)

    manifests, _ = run("--services", "all")
    assert {each["kind"] for each in manifests} == set(SAMPLES)
    plan = plan_for(proxy, ack.kube.namespace, *aws.controllers(services=("all",)), apply=manifests)
    assert [change for change in plan.changes if change.action != "adopt"] == [] == plan.unknown
    assert len(plan.changes) == len(manifests) and {change.id for change in plan.changes} >= set(ids.values())

    writes = len(aws.writes)
    ack.kube.apply(*manifests)
    fleet.things = {n: Thing(ack, m["kind"], m["metadata"]["name"]) for n, m in enumerate(manifests)}
    assert run("--services", "all")[0] == []
    fleet.start().synced()
    assert set(aws.writes[writes:]) <= TAGGING and len(aws.writes[writes:]) == len(manifests)
    assert [thing.spec for thing in fleet.things.values()] == [each["spec"] for each in manifests]
    fleet.delete()
    assert len(aws.writes) == writes + len(manifests)
