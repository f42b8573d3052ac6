"""Renaming, undeleting, reporting drift and ignoring fields, for ACK's kinds."""

import pytest

from tenure.controllers.aws.drivers.ignoring import path_in
from tenure.controllers.aws.services.s3.bucket import Bucket
from tenure.controllers.aws.services.sqs.queue import QueueSpec
from tenure.testing import eventually
from tests.support.command import tenure

pytestmark = pytest.mark.conformance


@pytest.fixture
def running(ack):
    ack.start(services=("sqs", "s3", "VPC"))


def attributes(aws, queue):
    return aws.client("sqs").get_queue_attributes(QueueUrl=queue.id, AttributeNames=["All"])["Attributes"]


@pytest.mark.parametrize("kind", ["Queue", "VPC"])
def test_renamed_object_keeps_its_resource_and_deletes_it_in_the_end(running, ack, aws, sample, kind):
    old = sample(kind).synced()
    id, spec = old.id, old.spec
    body = {key: old.get()[key] for key in ("apiVersion", "kind")} | {"spec": spec}
    ack.kube.create(body | {"metadata": {"name": "new", "annotations": {"tenure.dev/moved-from": "it"}}})
    old.delete().goes()
    new = type(old)(ack, kind, "new")
    assert new.is_quiet() and new.id == id and "carried" not in new.annotations["tenure.dev/ledger"]
    new.delete().goes()
    verbs = {"Queue": ("CreateQueue", "DeleteQueue"), "VPC": ("CreateVpc", "DeleteVpc")}[kind]
    assert [len(aws.sent(verb)) for verb in verbs] == [1, 1]


def test_object_of_a_full_bucket_is_undeleted(running, ack, aws, sample):
    bucket = sample("Bucket").synced()
    name = bucket.spec["name"]
    aws.client("s3").put_object(Bucket=name, Key="photo", Body=b"1")
    bucket.delete().shows("Ready", "empty", "False")
    where = "-n", ack.kube.namespace, "--kubeconfig", ack.kubeconfig
    result = tenure("undelete", "buckets.s3.services.k8s.aws/it", "--yes", *where)
    assert result.returncode == 0, result.stderr
    assert bucket.is_quiet() and len(aws.sent("CreateBucket")) == 1
    aws.client("s3").delete_object(Bucket=name, Key="photo")
    bucket.delete().goes()
    assert name not in [each["Name"] for each in aws.client("s3").list_buckets()["Buckets"]]


@pytest.mark.parametrize("key", ["services.k8s.aws/ignore-field-drift", "tenure.dev/ignore-fields"])
def test_ignored_attribute_and_tags_stay_while_the_rest_of_the_request_is_sent(running, aws, sample, key):
    queue = sample("Queue", delaySeconds="1", visibilityTimeout="40").synced()
    queue.annotate({key: "spec.delaySeconds, spec.tags"})
    aws.client("sqs").set_queue_attributes(QueueUrl=queue.id, Attributes={"DelaySeconds": "9"})
    aws.client("sqs").tag_queue(QueueUrl=queue.id, Tags={"audit": "passed"})
    queue.edit(visibilityTimeout="50")
    eventually(lambda: attributes(aws, queue)["VisibilityTimeout"] == "50")
    assert queue.is_quiet() and attributes(aws, queue)["DelaySeconds"] == "9"
    assert aws.client("sqs").list_queue_tags(QueueUrl=queue.id)["Tags"]["audit"] == "passed"
    queue.annotate({key: "spec.delay"}).shows("Terminal", "the spec has no field 'spec.delay'")


def test_drift_is_reported_in_acks_condition(running, aws, sample):
    queue = sample("Queue", delaySeconds="1").synced().annotate({"tenure.dev/drift": "report"})
    writes = aws.writes
    queue.edit(delaySeconds="2").shows("ResourceSynced", 'delaySeconds: "1" -> "2"', "False")
    assert aws.writes == writes


def test_paths_name_fields_keys_and_tags():
    bucket = Bucket.__kind__.field_types["spec"]
    assert (
        path_in(QueueSpec, "tags[team.name]")
        == path_in(QueueSpec, "spec.tags.team.name")
        == ("tags", "team.name")
    )
    assert path_in(bucket, "spec.versioning.status") == ("versioning", "status")
    assert not any(path_in(QueueSpec, text) for text in ("spec.", "spec", "delaySeconds.x", "[", "..."))
