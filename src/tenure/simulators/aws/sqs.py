"""What moto's SQS lacks: a create that spares an existing queue, four attributes, and reserved names."""

from __future__ import annotations

import json
from typing import Any

from moto.sqs.models import sqs_backends

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Records, Refusal, is_json_object, used
from tenure.simulators.aws.iam import missing_role
from tenure.simulators.aws.wire import Call, Reply, error

_KEPT = "RedriveAllowPolicy", "SqsManagedSseEnabled", "KmsMasterKeyId", "KmsDataKeyReusePeriodSeconds"


class Sqs(Layer):
    def __init__(self, records: Records) -> None:
        super().__init__(records)
        self.forbidden: set[str] = set()
        """The names of queues that the caller may list but not use."""
        self._reserved: set[str] = set()
        self._urls: dict[str, str] = {}

    def by_arn(self, account: str, region: str) -> dict[str, dict[str, str]]:
        queues = self.resources(account, region).items()
        return {f"arn:aws:sqs:{region}:{account}:{url.rpartition('/')[2]}": tags for url, tags in queues}

    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        queues = [queue for sqs in used(sqs_backends, account, region) for queue in sqs.queues.values()]
        return {self._urls[queue.queue_arn]: dict(queue.tags) for queue in queues}

    def answer(self, call: Call) -> Reply:
        if call.operation == "GetQueueUrl" and Exchange(call).given["QueueName"] in self.forbidden:
            message = "The specified queue does not exist or you do not have access to it."
            return error(call, "AWS.SimpleQueueService.NonExistentQueue", message)
        return super().answer(call)

    def create_queue(self, x: Exchange) -> Data:
        arn, attributes = _arn(x), x.given.get("Attributes", {})
        if arn in self._reserved:
            raise Refusal(
                "AWS.SimpleQueueService.QueueDeletedRecently", "Wait 60 seconds after deleting a queue"
            )
        _check(x, attributes)
        if x.given["QueueName"] in _queues(x):
            return x.forward(tags=None)
        reply = x.forward(Attributes={k: v for k, v in attributes.items() if k not in _KEPT})
        self._urls[arn] = reply["QueueUrl"]
        self.records.shown[arn] = {"SqsManagedSseEnabled": "true", "KmsDataKeyReusePeriodSeconds": "300"}
        self._keep(arn, attributes)
        return reply

    def get_queue_attributes(self, x: Exchange) -> Data:
        names = x.given.get("AttributeNames", ())
        shown = self.records.over(_arn(x), x.forward(AttributeNames=["All"])["Attributes"])
        if not shown.get("KmsMasterKeyId"):
            shown.pop("KmsDataKeyReusePeriodSeconds", None)
        return {"Attributes": {k: v for k, v in shown.items() if v and ("All" in names or k in names)}}

    def set_queue_attributes(self, x: Exchange) -> None:
        attributes = x.given["Attributes"]
        policy = x.moto("GetQueueAttributes", AttributeNames=["All"], **x.pick("QueueUrl"))["Attributes"].get(
            "Policy"
        )
        _check(x, attributes)
        x.forward(
            Attributes=({"Policy": policy} if policy else {})
            | {k: v for k, v in attributes.items() if k not in _KEPT}
        )
        self._keep(_arn(x), attributes)

    def delete_queue(self, x: Exchange) -> None:
        x.forward()
        self._reserved.add(arn := _arn(x))
        self.records.later(lambda: self._reserved.discard(arn))

    def _keep(self, arn: str, attributes: Data) -> None:
        self.records.shown[arn] |= {name: attributes[name] for name in _KEPT if name in attributes}
        if attributes.get("KmsMasterKeyId"):
            self.records.shown[arn]["SqsManagedSseEnabled"] = "false"
        elif attributes.get("SqsManagedSseEnabled") == "true":
            self.records.shown[arn]["KmsMasterKeyId"] = ""


def _arn(x: Exchange) -> str:
    name = x.given.get("QueueName") or x.given["QueueUrl"].rpartition("/")[2]
    return f"arn:aws:sqs:{x.call.region}:{x.call.account}:{name}"


def _queues(x: Exchange) -> Any:
    return sqs_backends[x.call.account][x.call.region].queues


def _check(x: Exchange, attributes: Data) -> None:
    for name in ("Policy", "RedrivePolicy", "RedriveAllowPolicy"):
        if attributes.get(name) and not is_json_object(attributes[name]):
            raise Refusal("InvalidAttributeValue", f"Invalid value for the parameter {name}")
    if missing_role(x, attributes.get("Policy", "")):
        raise Refusal("InvalidAttributeValue", "Invalid value for the parameter Policy.")
    if attributes.get("KmsMasterKeyId") and attributes.get("SqsManagedSseEnabled") == "true":
        raise Refusal("InvalidAttributeName", "Use one type of server-side encryption at a time")
    target = json.loads(attributes.get("RedrivePolicy") or "{}").get("deadLetterTargetArn")
    if target and target.rpartition(":")[2] not in _queues(x):
        raise Refusal("InvalidParameterValue", "RedrivePolicy is invalid: Dead letter target does not exist")
