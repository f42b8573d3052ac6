"""The settings that S3 has and ACK's spec lacks. A put replaces a whole configuration, so they are sent back.

Each function takes the body of a put, with the spec's field names, and S3's reply to the read. It adds to
the body, or returns parameters to send beside it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

from tenure.controllers.aws.models.shapes import Data

Keep: TypeAlias = Callable[[Data, Data], Data | None]


def nothing(body: Data, shown: Data) -> None:
    pass


def encryption(body: Data, shown: Data) -> None:
    rules = shown.get("ServerSideEncryptionConfiguration", {}).get("Rules", ())
    for rule, before in zip(body.get("rules", ()), rules, strict=False):
        rule["BlockedEncryptionTypes"] = before.get("BlockedEncryptionTypes")


def inventory(body: Data, shown: Data) -> None:
    before = shown.get("Destination", {}).get("S3BucketDestination", {}).get("Encryption", {})
    bucket = body.get("destination", {}).get("s3BucketDestination")
    if "SSES3" in before and bucket and not bucket.get("encryption"):
        bucket["encryption"] = {"SSES3": {}}


def lifecycle(body: Data, shown: Data) -> Data:
    return {"TransitionDefaultMinimumObjectSize": shown.get("TransitionDefaultMinimumObjectSize")}


def logging(body: Data, shown: Data) -> None:
    if target := body.get("loggingEnabled"):
        target["TargetObjectKeyFormat"] = shown.get("LoggingEnabled", {}).get("TargetObjectKeyFormat")


def notification(body: Data, shown: Data) -> None:
    body["EventBridgeConfiguration"] = shown.get("EventBridgeConfiguration")
