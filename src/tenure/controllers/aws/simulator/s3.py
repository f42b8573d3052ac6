"""What moto's S3 lacks: tags and defaults on a new bucket, six configurations, ABAC's tags and pages."""

from __future__ import annotations

import dataclasses
import re
from urllib.parse import parse_qs, urlsplit
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from tenure.controllers.aws.simulator.wire import Call, Reply, ask_moto, error

# moto takes these for other operations, such as deleting the bucket.
_SINGLE = {
    "abac": b"<AbacStatus><Status>Disabled</Status></AbacStatus>",
    "requestPayment": b"<Payment><Payer>BucketOwner</Payer></Payment>",
}
_LISTED = ("analytics", "intelligent-tiering", "inventory", "metrics")
_BLOCKS = ("BlockPublicAcls", "IgnorePublicAcls", "BlockPublicPolicy", "RestrictPublicBuckets")


class S3Layer:
    def __init__(self) -> None:
        self.page_size = 1000
        self._kept: dict[str, dict[tuple[str, str], bytes]] = {}

    def answer(self, call: Call) -> Reply:
        part = next(iter(call.parameters), "")
        if call.operation == "CreateBucket":
            return self._create(call)
        if call.operation == "ListBuckets":
            return self._list(call)
        if call.operation in ("TagResource", "UntagResource"):
            return _retag(call)
        if call.operation and (part in _SINGLE or part in _LISTED):
            return self._configure(call, part)
        abac = self._kept.get(call.path, {}).get(("abac", ""), b"")
        if call.operation in ("PutBucketTagging", "DeleteBucketTagging") and b"Enabled" in abac:
            return error(call, "BadRequest", "ABAC is enabled; use TagResource and UntagResource")
        return ask_moto(call)

    def _create(self, call: Call) -> Reply:
        bucket, request = call.path, _xml(call.body)
        existed = _ask(call, "HEAD", bucket).status == 200
        reply = ask_moto(
            call if request.findtext("LocationConstraint") else dataclasses.replace(call, body=b"")
        )
        if existed or reply.status != 200:
            return reply
        self._kept[bucket] = {}
        if tags := _tags(request):
            _put_tags(call, bucket, tags)
        ownership = call.headers.get("x-amz-object-ownership", "BucketOwnerEnforced")
        cipher = _nest("ApplyServerSideEncryptionByDefault/SSEAlgorithm", "AES256")
        defaults = {
            "encryption": _nest("ServerSideEncryptionConfiguration/Rule", cipher),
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
            start = int(given.get("continuation-token", 0))
            end = start + min(self.page_size, int(given.get("max-buckets", self.page_size)))
            listing[:] = buckets[start:end]
            if end < len(buckets):
                ElementTree.SubElement(root, "ContinuationToken").text = str(end)
        return Reply(200, ElementTree.tostring(root))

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


def _retag(call: Call) -> Reply:
    bucket = call.path.rpartition(":")[2]
    removed = parse_qs(urlsplit(call.target).query).get("tagKeys", [])
    tags = _tags(_xml(_ask(call, "GET", f"{bucket}?tagging").body)) | _tags(_xml(call.body))
    return _put_tags(call, bucket, {key: value for key, value in tags.items() if key not in removed})


def _put_tags(call: Call, bucket: str, tags: dict[str, str]) -> Reply:
    pairs = (_nest("Tag", _nest("Key", escape(key)) + _nest("Value", escape(tags[key]))) for key in tags)
    return _ask(call, "PUT", f"{bucket}?tagging", _nest("Tagging/TagSet", "".join(pairs)))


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
