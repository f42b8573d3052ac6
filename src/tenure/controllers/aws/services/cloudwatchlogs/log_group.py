"""LogGroup."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from tenure import replace, resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.connection.errors import not_empty
from tenure.controllers.aws.drivers.changes import AwsFix, by_key
from tenure.controllers.aws.drivers.comparing import is_whole
from tenure.controllers.aws.drivers.declared import Read, TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.models.annotations import allows_data_loss
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import ArnResource
from tenure.controllers.aws.models.shapes import Data, given
from tenure.controllers.aws.services.cloudwatchlogs.generated import (
    LogGroupSpec,
    LogGroupStatus,
    SubscriptionFilter,
)


@resource(api_version_of("cloudwatchlogs"))
class LogGroup(ArnResource):
    """A group of logs. Deleting the object waits until it is empty."""

    spec: LogGroupSpec | None = None
    status: LogGroupStatus | None = None

    @property
    def id(self) -> str | None:
        return self.arn and self.arn.removesuffix(":*")


class LogGroups(NamedDriver[LogGroupSpec]):
    model = LogGroup
    service, arn_key = "cloudwatchlogs", "logGroupArn"
    stateful, can_be_copied = True, False
    lists = "DescribeLogGroups", "logGroups", "logGroupName"
    creates, deletes = ("CreateLogGroup", ""), "DeleteLogGroup"
    tag_calls = TagCalls("TagResource", "UntagResource", "resourceArn", "ListTagsForResource")
    named_by, indexed_as = ("logGroupName",), "logs:log-group"
    renames = {"name": "logGroupName", "retention_days": "retentionInDays"}
    further = {"subscriptionFilters": Read("DescribeSubscriptionFilters", "subscriptionFilters", paged=True)}
    updates = {"PutRetentionPolicy": ("retention_days",), "AssociateKmsKey": ("kms_key_id",)}
    clears = {"retention_days": "DeleteRetentionPolicy", "kms_key_id": "DisassociateKmsKey"}
    not_found, terminal_codes = ("ResourceNotFoundException",), ("InvalidParameterException",)
    fixed, safeguards = ("name",), ("retention_days",)

    def name_in(self, id: str) -> str:
        return id.removesuffix(":*").rpartition(":")[2]

    async def read(self, aws: Aws, name: str) -> Found | None:
        # The list is sorted, so the group comes before any other whose name starts with its own.
        reply = await aws("DescribeLogGroups", logGroupNamePrefix=name)
        groups = reply.get("logGroups", [])
        if not groups and reply.get("nextToken"):
            groups = await aws.all("DescribeLogGroups", "logGroups", logGroupNamePrefix=name)
        for each in groups:
            if each["logGroupName"] == name:
                return await self.with_tags(aws, each | {self.arn_key: each["arn"].removesuffix(":*")})
        return None

    def new_id(self, made: Data | str, spec: LogGroupSpec, login: Login) -> str:
        return f"arn:{login.partition}:logs:{login.region}:{login.account}:log-group:{spec.name}"

    def imported(self, spec: LogGroupSpec) -> LogGroupSpec:
        return replace(spec, retention_days=None)

    def safest(self, field: str, spec: LogGroupSpec, have: LogGroupSpec) -> object:
        """No retention, or 0, keeps the events for ever."""
        if spec.retention_days and have.retention_days:
            return max(spec.retention_days, have.retention_days)
        return spec.retention_days and have.retention_days

    def listed(self, spec: LogGroupSpec) -> set[str]:
        return super().listed(spec) | set(_filters(spec))

    def changes(self, spec: LogGroupSpec, found: Found) -> Iterator[AwsFix]:
        yield from super().changes(spec, found)
        fixes = by_key(
            "subscriptionFilters",
            _filters(spec),
            _filters(self.spec_of(found, ())),
            put=lambda each: self.call(
                found, "PutSubscriptionFilter", **{"filter_pattern": ""} | given(each)
            ),
            drop=lambda each: self.call(found, "DeleteSubscriptionFilter", filterName=each.filter_name),
            droppable=found.memo.listed,
            same=partial(is_whole, but=["distribution"]),
        )
        # A group has room for only two filters, so the old ones go first.
        yield from sorted(fixes, key=lambda fix: fix.operation != "DeleteSubscriptionFilter")

    async def remove(self, aws: Aws, found: Found) -> None:
        """The size lags by hours, and reading events takes a wide permission. So any stream counts."""
        if not allows_data_loss(found.owner):
            reply = await aws("DescribeLogStreams", limit=1, **self.naming(found))
            if reply.get("logStreams") or reply.get("nextToken") or found.data.get("storedBytes"):
                raise not_empty("the log group still has streams, which may hold events")
        await super().remove(aws, found)


def _filters(spec: LogGroupSpec) -> dict[str, SubscriptionFilter]:
    return {f"filter {each.filter_name}": each for each in spec.subscription_filters}
