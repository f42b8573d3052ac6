"""Queue."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from tenure import Column, Handle, Throttled, Wait, replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError, terminal
from tenure.controllers.aws.drivers.changes import AwsFix, Edit
from tenure.controllers.aws.drivers.comparing import same_policy
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.kind import Found, Site
from tenure.controllers.aws.drivers.named import NamedDriver, tail
from tenure.controllers.aws.models.annotations import DELETION_POLICY, allows_data_loss
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import SYNCED_COLUMN, AckResource
from tenure.controllers.aws.models.shapes import given, wire_name
from tenure.controllers.aws.models.tags import MARKER, marker_in
from tenure.controllers.aws.services.sqs.generated import QueueSpec, QueueStatus

_JSON = "policy", "redrive_policy", "redrive_allow_policy"
_COUNTS = (
    "ApproximateNumberOfMessages",
    "ApproximateNumberOfMessagesNotVisible",
    "ApproximateNumberOfMessagesDelayed",
)


@resource(
    api_version_of("sqs"),
    columns=[
        Column("DelaySeconds", ".spec.delaySeconds"),
        Column("maximumMessageSize", ".spec.maximumMessageSize", wide=True),
        Column("messageRetentionPeriod", ".spec.messageRetentionPeriod", wide=True),
        Column("receiveMessageWaitTimeSeconds", ".spec.receiveMessageWaitTimeSeconds", wide=True),
        Column("visibilityTimeout", ".spec.visibilityTimeout"),
        SYNCED_COLUMN,
    ],
)
class Queue(AckResource):
    """A queue of messages. Deleting the object waits until the queue is empty."""

    id_field = "queue_url"
    spec: QueueSpec | None = None
    status: QueueStatus | None = None


class Queues(NamedDriver[QueueSpec]):
    model = Queue
    service, name_field, adoption_key, arn_key = "sqs", "queue_name", "queueURL", "QueueArn"
    stateful = inherits_by_name = True
    tag_calls, indexed_as = TagCalls("TagQueue", "UntagQueue", "QueueUrl"), "sqs"
    not_found = "AWS.SimpleQueueService.NonExistentQueue", "QueueDoesNotExist"
    terminal_codes = (
        "InvalidAttributeName",
        "InvalidAttributeValue",
        "InvalidParameterValue",
        "InvalidParameterCombination",
    )
    fixed = "queue_name", "fifo_queue"
    late = (
        "delay_seconds",
        "maximum_message_size",
        "receive_message_wait_time_seconds",
        "visibility_timeout",
    )
    safeguards = "message_retention_period", "sqs_managed_sse_enabled", "kms_master_key_id"

    def name_in(self, id: str) -> str:
        return tail(id.rstrip("/"))

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        # Only the account and the name are taken from a URL, so that no request goes to its host.
        path = urlsplit(id).path.strip("/").split("/") if id and "/" in id else []
        if path and (len(path) != 2 or path[0] != aws.login.account):
            raise terminal(
                "InvalidAnnotation", f"{id!r} is not the URL of a queue in account {aws.login.account}"
            )
        # One queue has several URLs, so the recorded one stays.
        recorded = id if at.id and id else None
        return [
            dataclasses.replace(each, id=recorded or each.id) for each in await super().search(aws, at, id)
        ]

    async def read(self, aws: Aws, name: str) -> Found | None:
        try:
            url = (await aws("GetQueueUrl", QueueName=name))["QueueUrl"]
            tags = (await aws("ListQueueTags", QueueUrl=url)).get("Tags", {})
            attributes = (await aws("GetQueueAttributes", QueueUrl=url, AttributeNames=["All"]))["Attributes"]
        except AwsError as error:
            if error.code not in self.not_found:
                raise
            # SQS gives the same code to a caller that may not read the queue.
            if name in await self.names(aws, name):
                why = f"the queue {name} is listed but cannot be read; check the permissions, if this lasts"
                raise AwsError(error.operation, "QueueNotReadable", why, error.status) from None
            return None
        return Found(url, tags, {**attributes, "QueueName": name, "QueueUrl": url})

    async def names(self, aws: Aws, prefix: str | None = None) -> Sequence[str]:
        # Without MaxResults, SQS stops at 1000 and gives no token.
        urls = await aws.all("ListQueues", "QueueUrls", QueueNamePrefix=prefix, MaxResults=1000)
        return [self.name_in(url) for url in urls]

    def imported(self, spec: QueueSpec) -> QueueSpec:
        return replace(spec, message_retention_period=None, sqs_managed_sse_enabled=None)

    def status_of(self, found: Found) -> QueueStatus:
        return QueueStatus(queue_url=found.id, queue_arn=found.data["QueueArn"])

    def status_with(self, id: str) -> QueueStatus:
        return QueueStatus(queue_url=id)

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field == "policy":
            return same_policy(want, have)
        return bool(_value(field, want) == _value(field, have))

    def safest(self, field: str, spec: QueueSpec, have: QueueSpec) -> object:
        want, actual = getattr(spec, field), getattr(have, field)
        if want is None or self.same(field, want, actual):
            return want
        if field == "message_retention_period":
            is_safer = want.isdecimal() and int(actual or 0) > int(want)
        elif field == "kms_master_key_id":
            is_safer = not want
        elif spec.kms_master_key_id is not None:
            is_safer = False  # That field decides.
        else:
            # Turning SQS's own encryption on removes a KMS key.
            is_safer = bool(have.kms_master_key_id) or actual == "true"
        return actual if is_safer else want

    async def make(self, aws: Aws, spec: QueueSpec, tags: Mapping[str, str], token: str) -> str:
        attributes = {_attribute(name): value for name, value in _wanted(spec, None).items() if value}
        if _value("fifo_queue", spec.fifo_queue) is True:
            attributes["FifoQueue"] = "true"
        url = str(
            (
                await aws(
                    "CreateQueue", QueueName=spec.queue_name, Attributes=attributes or None, tags=dict(tags)
                )
            )["QueueUrl"]
        )
        # CreateQueue also succeeds on a queue that was there before, so its reply proves nothing.
        # No error from here on may count as a refusal.
        try:
            shown = (await aws("ListQueueTags", QueueUrl=url)).get("Tags", {})
        except (AwsError, Throttled) as error:
            raise Wait("NotVisibleYet", f"{url} cannot be read yet: {error}") from None
        if marker_in(shown) != tags[MARKER]:
            raise Wait("NotVisibleYet", f"{url} does not show our marker")
        return url

    def changes(self, spec: QueueSpec, found: Found) -> Iterator[AwsFix]:
        have, edit, attributes = self.spec_of(found, ()), Edit(), Edit()
        for name, wanted in _wanted(spec, have.kms_master_key_id).items():
            if not self.same(name, wanted, actual := getattr(have, name)):
                attributes.add(wire_name(QueueSpec, name), actual, wanted, **{_attribute(name): wanted})
        edit.nest("Attributes", attributes)
        yield from edit.as_request("SetQueueAttributes", QueueUrl=found.data["QueueUrl"])

    async def remove(self, aws: Aws, found: Found) -> None:
        # The count is left out of the message, or every change of it would be a write to the status.
        if any(int(found.data[name]) for name in _COUNTS) and not allows_data_loss(found.owner):
            raise Wait(
                "NotEmpty",
                f"the queue still has messages; consume them, or set the annotation {DELETION_POLICY} to "
                "delete to discard them, or to retain to keep the queue",
                seconds=30,
            )
        await aws("DeleteQueue", QueueUrl=found.data["QueueUrl"])


def _wanted(spec: QueueSpec, present_key: str | None) -> dict[str, str]:
    """The attributes that can change."""
    left_out = ["queue_name", "fifo_queue"]
    if spec.kms_master_key_id:
        left_out.append("sqs_managed_sse_enabled")  # The two exclude each other.
    if not (present_key if spec.kms_master_key_id is None else spec.kms_master_key_id):
        left_out.append("kms_data_key_reuse_period_seconds")  # SQS ignores it without a key.
    return given(spec, but=left_out)


def _attribute(field: str) -> str:
    return "".join(word.capitalize() for word in field.split("_"))


def _value(field: str, text: str | None) -> object:
    """Equal for texts that mean the same to SQS."""
    if field in ("queue_name", "kms_master_key_id"):
        return text or None
    try:
        value = json.loads(text if field in _JSON and text else (text or "false").lower())
    except (ValueError, RecursionError):
        return int(text) if text and text.isdecimal() else text
    if not isinstance(value, dict):
        return value
    return {
        key: sorted(map(str, item)) if isinstance(item, list) else str(item) for key, item in value.items()
    }
