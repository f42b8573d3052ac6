"""The provider's proxy and AWS: what requests are called, and how AWS's own SDK reads injected errors."""

import json

import botocore.parsers
import pytest
from aiohttp.test_utils import make_mocked_request
from botocore.retries.standard import RetryContext, ThrottledRetryableChecker

from tenure.explorer import Provider
from tenure.explorer.faults.provider_errors import injected_error
from tenure.explorer.faults.provider_proxy import ProviderProxy

FORM = "application/x-www-form-urlencoded; charset=utf-8"


@pytest.mark.parametrize("status", [429, 409, 500])
@pytest.mark.parametrize(
    ("service", "protocol", "content"),
    [
        ("s3", "rest-xml", ""),
        ("ec2", "ec2", FORM),
        ("sts", "query", FORM),
        ("dynamodb", "json", "application/x-amz-json-1.0"),
        ("eks", "rest-json", "application/json"),
    ],
)
def test_sdk_finds_a_code_and_knows_a_throttle(service, protocol, content, status):
    signature = f"AWS4-HMAC-SHA256 Credential=key/20260101/us-west-2/{service}/aws4_request, Signature=0"
    reply = injected_error(status, {"Authorization": signature, "Content-Type": content})
    response = {"status_code": reply.status, "headers": dict(reply.headers), "body": reply.body}
    parsed = botocore.parsers.create_parser(protocol).parse(response, None)
    assert parsed["Error"]["Code"].isalpha() and parsed["Error"]["Message"] == "injected by the explorer"
    assert ThrottledRetryableChecker().is_retryable(RetryContext(1, parsed_response=parsed)) == (
        status == 429
    )


def test_any_other_provider_throttles_with_429_and_retry_after():
    reply = injected_error(429, {"Authorization": "Bearer x"})
    assert (reply.status, reply.headers["Retry-After"]) == (429, "1")
    assert json.loads(reply.body)["error"]["code"] == 429


@pytest.mark.parametrize("query", ["tagging", "tagging="])
def test_deleting_a_buckets_tags_is_not_taken_for_deleting_the_bucket(query):
    request = make_mocked_request(
        "DELETE", f"/files?{query}", {"Authorization": "Credential=k/1/r/s3/aws4_request"}
    )
    call = ProviderProxy(Provider(resources=dict), None, None, "plan-1")._describe(
        request, dict(request.query)
    )
    assert (call.label, call.text) == ("provider.DELETE.files.tagging", "provider: DELETE /files tagging")
