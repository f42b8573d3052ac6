import random
from pathlib import Path

import pytest

from tenure.kube.files.manifests import read_manifests
from tenure.testing import eventually
from tests.support.ack import BLOCK, Thing, adopting, ref
from tests.support.clinic import Clinic

NETWORK = Path(__file__).parents[3] / "examples/aws/network.yaml"


@pytest.mark.parametrize("seed", range(3))
def test_a_whole_network_converges_and_goes_in_any_order(ack, aws, kube, seed):
    bodies = [document.body for document in read_manifests([NETWORK])]
    things = [Thing(ack, body["kind"], body["metadata"]["name"]) for body in bodies]
    shuffled = random.Random(seed).sample
    aws.simulator.ec2.nat_seconds = 0.3
    ack.start(time_scale=1)
    kube.create(*shuffled(bodies, len(bodies)))
    assert {thing.synced().id for thing in things} == set(aws.marked())
    ack.idle()
    writes = aws.writes
    reads = len(aws.sent("DescribeNatGateways"))
    ack.start(time_scale=1)
    eventually(lambda: len(aws.sent("DescribeNatGateways")) > reads)
    ack.idle()
    assert aws.writes == writes
    assert all(body["spec"].items() <= thing.spec.items() for body, thing in zip(bodies, things, strict=True))

    for thing in shuffled(things, len(things)):
        thing.delete()
    for thing in things:
        thing.goes()
    assert aws.inventory() == {}


def test_a_resource_in_use_keeps_its_object_which_names_the_cause(ack, aws):
    ack.start()
    vpc = ack.make("VPC", BLOCK)
    subnet = ack.make("Subnet", {"vpcRef": ref("it"), "cidrBlock": "10.0.1.0/24"}).synced()
    bucket = ack.make("Bucket", {"name": "files"}).synced()
    aws.s3.put_object(Bucket="files", Key="precious", Body=b"")
    assert "Subnet" in vpc.delete().shows("Recoverable", "DependencyViolation")["message"]
    bucket.delete().shows("Recoverable", "BucketNotEmpty")
    assert aws.s3.list_objects_v2(Bucket="files")["KeyCount"] == 1

    aws.s3.delete_object(Bucket="files", Key="precious")
    for thing in (subnet.delete(), vpc, bucket):
        thing.goes()
    assert aws.inventory() == {}


def test_the_doctors_way_out_of_a_full_bucket_keeps_its_contents(ack, aws, kube, control_plane):
    ack.start()
    bucket = ack.make("Bucket", {"name": "files"}).synced()
    aws.s3.put_object(Bucket="files", Key="precious", Body=b"")
    bucket.delete().shows("Recoverable", "BucketNotEmpty")
    told = Clinic(control_plane, kube).text("bucket.s3/it")
    assert "reports BucketNotEmpty" in told and "empty the bucket" in told and "abandon" not in told
    assert "tenure.dev/deletion-policy=retain" in told and "adoption-policy" in told

    bucket.annotate({"tenure.dev/deletion-policy": "retain"}).goes()
    ack.make("Bucket", {"name": "files"}, adopting("adopt-or-create")).synced()
    assert aws.s3.list_objects_v2(Bucket="files")["KeyCount"] == 1


@pytest.mark.parametrize("code", ["InvalidParameterValue", "AuthFailure", "InvalidIPAddress.InUse"])
def test_no_error_is_terminal_or_means_gone_during_deletion(ack, aws, code):
    ack.start()
    address = ack.make("ElasticIPAddress").synced()
    fault = aws.fail("ReleaseAddress", code)
    address.delete().shows("Recoverable", code)
    eventually(lambda: fault.struck > 2)
    fault.lift()
    address.goes()
    assert aws.inventory() == {}


def test_retain_releases_a_stuck_object_without_credentials_and_its_successor_must_adopt(ack, aws):
    ack.start()
    bucket = ack.make("Bucket", {"name": "files"}).synced()
    denial = aws.fail("GetCallerIdentity", "ExpiredToken", 403)
    ack.start(time_scale=1)
    bucket.delete().shows("Recoverable", "ExpiredToken")
    bucket.annotate({"deletion-policy": "retain"}).goes()
    assert list(aws.inventory()) == ["files"]

    denial.lift()
    successor = ack.make("Bucket", {"name": "files"})
    successor.shows("Terminal", "Resource already exists")
    successor.annotate(adopting(name="files") | {"deletion-policy": "delete"}).synced().delete().goes()
    assert aws.inventory() == {}


@pytest.mark.parametrize(
    ("flag", "of_namespace", "by_default"),
    [
        ("delete", None, False),
        ("retain", None, True),
        ("delete", "retain", True),
        ("retain", "delete", False),
    ],
)
def test_the_object_beats_the_namespace_which_beats_the_flag(ack, aws, flag, of_namespace, by_default):
    ack.start(deletion_policy=flag, enable_carm=False)
    given = {"default": {}, "delete": {"deletion-policy": "delete"}, "retain": {"deletion-policy": "retain"}}
    things = {name: ack.make("ElasticIPAddress", None, each, name=name) for name, each in given.items()}
    ids = {name: thing.synced().id for name, thing in things.items()}
    calls = len(aws.calls)
    ack.annotate_namespace({"ec2.services.k8s.aws/deletion-policy": of_namespace, "example.com/poke": "1"})
    eventually(lambda: len(aws.calls) > calls)
    for thing in things.values():
        thing.delete().goes()
    assert set(aws.inventory()) == {ids["retain"], *([ids["default"]] if by_default else [])}


def test_an_unclear_policy_or_read_only_never_deletes(ack, aws):
    ack.start()
    for name, annotations in (("a", {"deletion-policy": "Delete"}), ("b", {"read-only": "true"})):
        ack.make("ElasticIPAddress", name=name).synced().annotate(annotations).delete().goes()
    assert len(aws.inventory()) == 2


def test_deletion_during_a_read_does_not_break_the_reconcile_that_is_under_way(ack, aws):
    ack.start()
    table = ack.make("RouteTable", {"vpcID": ack.make("VPC", BLOCK, name="net").synced().id}).synced()
    slow = aws.hold("DescribeRouteTables")
    table.edit(tags=[{"key": "team", "value": "a"}])
    eventually(lambda: slow.struck)
    table.delete()
    runners = ack.running.manager._runners
    eventually(lambda: any(list(runner.terminating()) for runner in runners))
    slow.lift()
    table.goes()
    assert not any(runner.results["bug"] for runner in runners)


@pytest.mark.parametrize("where", ["object", "namespace"])
def test_retain_counts_although_no_reconcile_saw_it_before_the_delete(ack, aws, where):
    ack.start()
    bucket = ack.make("Bucket", {"name": "files"}).synced()
    ack.close()
    if where == "object":
        bucket.annotate({"deletion-policy": "retain"})
    else:
        ack.annotate_namespace({"s3.services.k8s.aws/deletion-policy": "retain"})
    bucket.delete()
    ack.start()
    bucket.goes()
    assert list(aws.inventory()) == ["files"]
