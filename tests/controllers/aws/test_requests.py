"""Throttles, connections and credentials."""

import socket

import pytest

from tenure import Throttled
from tenure.controllers.aws.connection.cloud import Cloud, Login
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.connection.options import Options
from tenure.controllers.aws.target import simulated
from tenure.testing import eventually
from tests.support.ack import BLOCK


@pytest.fixture
async def cloud(aws):
    yield (cloud := Cloud(simulated(Options(), aws.url)))
    await cloud.close()


def at(url):
    return Login("123456789012", "aws", "us-west-2", url)


def test_a_throttled_create_is_a_refusal_and_is_sent_again_within_the_window(ack, aws):
    ack.start(window=3600)
    throttle = aws.fail("CreateVpc", "RequestLimitExceeded", 503)
    vpc = ack.make("VPC", BLOCK)
    vpc.shows("Ready", "RequestLimitExceeded", "False")
    throttle.lift()
    assert [vpc.synced().id] == list(aws.inventory())


def test_a_throttle_holds_back_the_other_objects_in_the_region(ack, aws):
    ack.start(time_scale=1)
    aws.fail("AllocateAddress", "RequestLimitExceeded", 503)
    ack.make("ElasticIPAddress", name="first").shows("Recoverable", "RequestLimitExceeded")
    for n in range(5):
        ack.make("ElasticIPAddress", name=f"next-{n}")
    eventually(lambda: "asked for fewer requests" in str(ack.kube.list("ElasticIPAddress")))


@pytest.mark.parametrize(("code", "status"), [("RequestLimitExceeded", 503), ("InternalError", 500)])
async def test_a_read_is_retried_twice_and_a_write_never(cloud, aws, code, status):
    aws.fail("DescribeVpcs", code, status, times=5)
    aws.fail("CreateVpc", code, status)
    for operation in ("DescribeVpcs", "CreateVpc"):
        with pytest.raises(Throttled if status == 503 else AwsError, match=code):
            await cloud.send("ec2", at(aws.url), operation, {})
    assert "Vpcs" in await cloud.send("ec2", at(aws.url), "DescribeVpcs", {})
    assert (len(aws.sent("DescribeVpcs")), len(aws.sent("CreateVpc"))) == (6, 1)


async def test_a_refused_connection_made_nothing_but_a_broken_one_may_have(cloud, aws):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(AwsError, match="CannotConnect") as refused:
            await cloud.send("ec2", at(f"http://127.0.0.1:{closed.getsockname()[1]}"), "AllocateAddress", {})
    assert (refused.value.definite, refused.value.permanent) == (True, False)
    aws.lose_reply("AllocateAddress")
    with pytest.raises(Exception, match="Connection was closed") as broken:
        await cloud.send("ec2", at(aws.url), "AllocateAddress", {})
    assert not isinstance(broken.value, AwsError)


async def test_credentials_that_appear_late_are_used(aws, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(file := tmp_path / "credentials"))
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.delenv(name, raising=False)
    cloud = Cloud(
        Options(aws_region="us-west-2", aws_endpoint_url=aws.url, allow_unsafe_aws_endpoint_urls=True)
    )
    with pytest.raises(Exception, match="Unable to locate credentials"):
        await cloud.identity()
    file.write_text("[default]\naws_access_key_id = simulated\naws_secret_access_key = simulated\n")
    assert await cloud.identity() == ("123456789012", "aws")
    await cloud.close()
