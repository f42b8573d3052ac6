"""What moto's S3 lacks: tags and defaults on a new bucket, six configurations, ABAC's tags and pages.

A directory bucket is an ordinary one of moto's, which is listed apart and has few configurations.
"""

from __future__ import annotations

import dataclasses
import re
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from moto.s3.models import s3_backends

from tenure.simulators.aws.wire import Call, Reply, ask_moto, error

# moto takes these for other operations, such as deleting the bucket.
_SINGLE = {
    "abac": b"<AbacStatus><Status>Disabled</Status></AbacStatus>",
    "requestPayment": b"<Payment><Payer>BucketOwner</Payer></Payment>",
}
_LISTED = ("analytics", "intelligent-tiering", "inventory", "metrics")
# moto checks these, but forgets parts of them.
_VERBATIM = ("encryption", "lifecycle", "logging", "notification", "replication")
_DIRECTORY = "--x-s3"
_OF_DIRECTORIES = ("", "encryption", "lifecycle", "policy", "tagKeys")
_BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")


class S3Layer:
    def __init__(self) -> None:
        self.page_size = 1000
        self.tags_on_create = True
        """False as in the regions that do not offer it."""
        self._kept: dict[str, dict[tuple[str, str], bytes]] = {}

    def answer(self, call: Call) -> Reply:
        part = next(iter(call.parameters), "")
        if call.operation == "CreateBucket":
            return self._create(call)
        if call.operation in ("ListBuckets", "ListDirectoryBuckets"):
            return self._list(call)
        if call.path.endswith(_DIRECTORY) and part not in _OF_DIRECTORIES:
            return error(call, "NotImplemented", "A directory bucket does not have this", 501)
        if call.operation == "ListTagsForResource":
            tags = _tags(_xml(_ask(call, "GET", f"{_named(call)}?tagging").body))
            return Reply(200, _nest("Result/Tags", _as_xml(tags)).encode())
        if call.operation in ("TagResource", "UntagResource"):
            return _retag(call)
        if call.operation and (part in _SINGLE or part in _LISTED):
            return self._configure(call, part)
        if call.operation and part in _VERBATIM:
            return self._keep_verbatim(call, part)
        abac = self._kept.get(call.path, {}).get(("abac", ""), b"")
        if call.operation in ("PutBucketTagging", "DeleteBucketTagging") and b"Enabled" in abac:
            return error(call, "BadRequest", "ABAC is enabled; use TagResource and UntagResource")
        if call.operation == "PutBucketTagging":
            return _replace_tags(call)
        return ask_moto(call)

    def _create(self, call: Call) -> Reply:
        bucket, request = call.path, _xml(call.body)
        if _tags(request) and not self.tags_on_create:
            return error(call, "UnsupportedArgument", "The request contained an unsupported argument")
        existed = _ask(call, "HEAD", bucket).status == 200
        if bucket.endswith(_DIRECTORY):
            if request.findtext("Location/Name") != bucket.split("--")[-2]:
                return error(call, "InvalidBucketName", "The name must have the zone of the location")
            place = _nest("CreateBucketConfiguration/LocationConstraint", call.region)
            reply = _ask(call, "PUT", bucket, "" if call.region == "us-east-1" else place)
        else:
            reply = ask_moto(
                call if request.findtext("LocationConstraint") else dataclasses.replace(call, body=b"")
            )
        if existed or reply.status != 200:
            return reply
        self._kept[bucket] = {}
        if tags := _tags(request):
            _put_tags(call, bucket, tags)
        ownership = call.headers.get("x-amz-object-ownership", "BucketOwnerEnforced")
        defaults = {
            "encryption": _default_encryption(),
            "ownershipControls": _nest("OwnershipControls/Rule/ObjectOwnership", escape(ownership)),
            "publicAccessBlock": _nest(
                "PublicAccessBlockConfiguration", "".join(_nest(b, "true") for b in _BLOCKS)
            ),
        }
        for part, body in defaults.items():
            _ask(call, "PUT", f"{bucket}?{part}", body)
        return reply

    def _list(self, call: Call) -> Reply:
        root, given = _xml(_ask(call, "GET", "").body), call.parameters
        if (listing := root.find("Buckets")) is not None:
            buckets = [
                each for each in listing if each.findtext("Name", "").startswith(given.get("prefix", ""))
            ]
            wanted = call.operation == "ListDirectoryBuckets"
            buckets = [each for each in buckets if each.findtext("Name", "").endswith(_DIRECTORY) == wanted]
            start = int(given.get("continuation-token", 0))
            end = start + min(self.page_size, int(given.get("max-buckets", self.page_size)))
            listing[:] = buckets[start:end]
            if end < len(buckets):
                ElementTree.SubElement(root, "ContinuationToken").text = str(end)
        return Reply(200, ElementTree.tostring(root))

    def _keep_verbatim(self, call: Call, part: str) -> Reply:
        reply, kept = ask_moto(call), self._kept.setdefault(call.path, {})
        if reply.status >= 300:
            return reply
        if call.method == "GET":
            return dataclasses.replace(reply, body=kept.get((part, ""), reply.body))
        kept.pop((part, ""), None)
        if call.method == "PUT":
            kept[part, ""] = call.body
            # moto would deliver a log at once for every request, and S3 takes hours.
            s3_backends[call.account]["aws"].get_bucket(call.path).logging = {}
        elif part == "encryption":
            _ask(call, "PUT", f"{call.path}?encryption", _default_encryption())
        return reply

    def _configure(self, call: Call, part: str) -> Reply:
        if _ask(call, "HEAD", call.path).status != 200:
            return error(call, "NoSuchBucket", "The bucket does not exist", 404)
        kept, key = self._kept.setdefault(call.path, {}), (part, call.parameters.get("id", ""))
        if call.method == "PUT":
            kept[key] = call.body
            return Reply()
        if call.operation.startswith("List"):
            return Reply(200, b"<Result>%s</Result>" % b"".join(v for k, v in kept.items() if k[0] == part))
        body = kept.pop(key, None) if call.method == "DELETE" else kept.get(key, _SINGLE.get(part))
        if body is None:
            return error(call, "NoSuchConfiguration", "The configuration does not exist", 404)
        return Reply(204) if call.method == "DELETE" else Reply(200, body)


def _default_encryption() -> str:
    return _nest(
        "ServerSideEncryptionConfiguration/Rule/ApplyServerSideEncryptionByDefault/SSEAlgorithm", "AES256"
    )


def _replace_tags(call: Call) -> Reply:
    """AWS's own tags must be sent back as they are, where moto refuses them."""
    before, after = _tags(_xml(_ask(call, "GET", f"{call.path}?tagging").body)), _tags(_xml(call.body))
    system = [key for key in before | after if key.startswith("aws:")]
    if not system:
        return ask_moto(call)
    if any(before.get(key) != after.get(key) for key in system):
        return error(call, "InvalidTag", "System tags cannot be changed or removed")
    s3_backends[call.account]["aws"].put_bucket_tagging(call.path, after)
    return Reply(204)


def _named(call: Call) -> str:
    """The bucket whose ARN is in the path."""
    return re.split("[:/]", call.path)[-1]


def _retag(call: Call) -> Reply:
    bucket = _named(call)
    removed = parse_qs(urlsplit(call.target).query).get("tagKeys", [])
    tags = _tags(_xml(_ask(call, "GET", f"{bucket}?tagging").body)) | _tags(_xml(call.body))
    return _put_tags(call, bucket, {key: value for key, value in tags.items() if key not in removed})


def _put_tags(call: Call, bucket: str, tags: dict[str, str]) -> Reply:
    return _ask(call, "PUT", f"{bucket}?tagging", _nest("Tagging/TagSet", _as_xml(tags)))


def _as_xml(tags: dict[str, str]) -> str:
    return "".join(
        _nest("Tag", _nest("Key", escape(key)) + _nest("Value", escape(tags[key]))) for key in tags
    )


def _tags(root: ElementTree.Element) -> dict[str, str]:
    return {tag.findtext("Key", ""): tag.findtext("Value", "") for tag in root.iter("Tag")}


def _ask(like: Call, method: str, target: str, body: str = "") -> Reply:
    headers = {name: like.headers[name] for name in ("Authorization", "Host")}
    return ask_moto(
        dataclasses.replace(like, method=method, target=f"/{target}", headers=headers, body=body.encode())
    )


def _nest(path: str, inner: str) -> str:
    for name in reversed(path.split("/")):
        inner = f"<{name}>{inner}</{name}>"
    return inner


def _xml(body: bytes) -> ElementTree.Element:
    return ElementTree.fromstring(re.sub(rb' xmlns="[^"]*"', b"", body) or b"<Empty/>")
