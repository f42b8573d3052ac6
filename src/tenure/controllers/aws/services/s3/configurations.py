"""How each of a bucket's configurations is read, written and removed."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from tenure import Model, replace, to_json
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import AwsFix, change, request
from tenure.controllers.aws.models.shapes import Data, from_reply
from tenure.controllers.aws.services.s3 import generated, unmodelled
from tenure.controllers.aws.services.s3.comparison import same_configuration
from tenure.controllers.aws.services.s3.unmodelled import Keep

_NOT_OFFERED = ("MethodNotAllowed", "UnsupportedArgument")


@dataclasses.dataclass(frozen=True)
class Single:
    """A configuration with the operations Get<name> and Put<name>."""

    model: type[Model]
    name: str
    parameter: str
    _: dataclasses.KW_ONLY
    unset: Sequence[str] = ()
    """The error codes that mean that the bucket has none."""
    delete: str | None = None
    reset: Model | None = None
    """What to put instead of deleting. With neither, a configuration that is left out is left alone."""
    keep: Keep = unmodelled.nothing

    async def read(self, aws: Aws, bucket: str) -> Data:
        return await get(aws, f"Get{self.name}", bucket, self.unset)

    def parse(self, shown: Data) -> Any:
        found = from_reply(shown.get(self.parameter, shown), self.model)
        return None if found == self.model() or found == self.reset else found

    def changes(self, field: str, bucket: str, want: Any, shown: Data) -> Iterator[AwsFix]:
        have = self.parse(shown)
        if want is None or want == self.model():
            if have is None or not (self.delete or self.reset):
                return
            if self.delete:
                yield change(field, have, None, request(self.delete, Bucket=bucket))
                return
            want = self.reset
        if not same_configuration(want, have or self.reset):
            body = to_json(_complete(want))
            beside = self.keep(body, shown)
            send = request(f"Put{self.name}", Bucket=bucket, **{self.parameter: body}, **beside or {})
            yield change(field, have, want, send)


@dataclasses.dataclass(frozen=True)
class Listed:
    """Configurations of which a bucket has several, each under an ID."""

    model: type[Model]
    name: str
    keep: Keep = unmodelled.nothing

    async def read(self, aws: Aws, bucket: str) -> Data:
        entries = await aws.all(f"ListBucket{self.name}s", f"{self.name}List", Bucket=bucket)
        return {entry["Id"]: entry for entry in entries}

    def parse(self, shown: Data) -> Any:
        return tuple(from_reply(entry, self.model) for entry in shown.values())

    def changes(self, field: str, bucket: str, want: Sequence[Any], shown: Data) -> Iterator[AwsFix]:
        """Old entries go last, so that they stay if a new one is refused."""
        actual = dict(zip(shown, self.parse(shown), strict=True))
        for entry in want:
            if not same_configuration(entry, actual.get(entry.id)):
                self.keep(body := to_json(entry), shown.get(entry.id, {}))
                send = request(f"PutBucket{self.name}", Bucket=bucket, Id=entry.id, **{self.name: body})
                yield change(f"{field}[{entry.id}]", actual.get(entry.id), entry, send)
        for id in sorted(actual.keys() - {entry.id for entry in want}):
            send = request(f"DeleteBucket{self.name}", Bucket=bucket, Id=id)
            yield change(f"{field}[{id}]", actual[id], None, send)


async def get(aws: Aws, operation: str, bucket: str, unset: Sequence[str] = ()) -> Data:
    return await aws.unless(unset, operation, Bucket=bucket) or {}


def _complete(want: Model) -> Model:
    """S3 refuses a lifecycle rule with neither a filter nor a prefix."""
    if not isinstance(want, generated.Lifecycle):
        return want
    everything = generated.LifecycleFilter()
    filled = [
        replace(r, filter=everything) if r.filter is None and r.prefix is None else r for r in want.rules
    ]
    return replace(want, rules=tuple(filled))


_SUSPENDED = generated.Switch(status="Suspended")

CONFIGURATIONS: dict[str, Single | Listed] = {
    "abac": Single(generated.Switch, "BucketAbac", "AbacStatus", unset=_NOT_OFFERED),
    "accelerate": Single(
        generated.Switch,
        "BucketAccelerateConfiguration",
        "AccelerateConfiguration",
        unset=_NOT_OFFERED,
        reset=_SUSPENDED,
    ),
    "analytics": Listed(generated.Analytics, "AnalyticsConfiguration"),
    "cors": Single(
        generated.Cors,
        "BucketCors",
        "CORSConfiguration",
        unset=["NoSuchCORSConfiguration"],
        delete="DeleteBucketCors",
    ),
    "encryption": Single(
        generated.Encryption,
        "BucketEncryption",
        "ServerSideEncryptionConfiguration",
        unset=["ServerSideEncryptionConfigurationNotFoundError"],
        keep=unmodelled.encryption,
    ),
    "intelligent_tiering": Listed(generated.IntelligentTiering, "IntelligentTieringConfiguration"),
    "inventory": Listed(generated.Inventory, "InventoryConfiguration", keep=unmodelled.inventory),
    "lifecycle": Single(
        generated.Lifecycle,
        "BucketLifecycleConfiguration",
        "LifecycleConfiguration",
        unset=["NoSuchLifecycleConfiguration"],
        delete="DeleteBucketLifecycle",
        keep=unmodelled.lifecycle,
    ),
    "logging": Single(
        generated.Logging,
        "BucketLogging",
        "BucketLoggingStatus",
        reset=generated.Logging(),
        keep=unmodelled.logging,
    ),
    "metrics": Listed(generated.MetricsModel, "MetricsConfiguration"),
    "notification": Single(
        generated.Notification,
        "BucketNotificationConfiguration",
        "NotificationConfiguration",
        reset=generated.Notification(),
        keep=unmodelled.notification,
    ),
    "ownership_controls": Single(
        generated.OwnershipControls,
        "BucketOwnershipControls",
        "OwnershipControls",
        unset=["OwnershipControlsNotFoundError"],
    ),
    "public_access_block": Single(
        generated.PublicAccessBlock,
        "PublicAccessBlock",
        "PublicAccessBlockConfiguration",
        unset=["NoSuchPublicAccessBlockConfiguration"],
    ),
    "replication": Single(
        generated.Replication,
        "BucketReplication",
        "ReplicationConfiguration",
        unset=["ReplicationConfigurationNotFoundError"],
        delete="DeleteBucketReplication",
    ),
    "request_payment": Single(
        generated.RequestPayment,
        "BucketRequestPayment",
        "RequestPaymentConfiguration",
        reset=generated.RequestPayment(payer="BucketOwner"),
    ),
    "versioning": Single(generated.Switch, "BucketVersioning", "VersioningConfiguration", reset=_SUSPENDED),
    "website": Single(
        generated.Website,
        "BucketWebsite",
        "WebsiteConfiguration",
        unset=["NoSuchWebsiteConfiguration"],
        delete="DeleteBucketWebsite",
    ),
}
