"""Subscription."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from tenure import Wait, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.drivers.changes import AwsFix
from tenure.controllers.aws.drivers.comparing import same_json
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import UntaggedDriver, tail
from tenure.controllers.aws.models.annotations import DELETION_POLICY
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.memo import digest
from tenure.controllers.aws.models.objects import ARN_COLUMN, SYNCED_COLUMN, ArnResource
from tenure.controllers.aws.models.shapes import Data, given, wire_name
from tenure.controllers.aws.services.sns.attributes import SnsDriver, attribute
from tenure.controllers.aws.services.sns.generated import SubscriptionSpec, SubscriptionStatus

_REMOVABLE = "filter_policy", "redrive_policy"


@resource(api_version_of("sns"), columns=[ARN_COLUMN, SYNCED_COLUMN])
class Subscription(ArnResource):
    """Delivers a topic's messages to an endpoint."""

    spec: SubscriptionSpec | None = None
    status: SubscriptionStatus | None = None


class Subscriptions(UntaggedDriver[SubscriptionSpec], SnsDriver[SubscriptionSpec]):
    """Its name is `topic#digest`, since an endpoint may have a password or a token in it."""

    model = Subscription
    stateful, upserts, adopts_by_id = False, True, True
    gets = "GetSubscriptionAttributes", "SubscriptionArn", "Attributes"
    lists = "ListSubscriptions", "Subscriptions", "SubscriptionArn"
    creates, sets, deletes = ("Subscribe", "SubscriptionArn"), "SetSubscriptionAttributes", "Unsubscribe"
    arn_key, named_by = "SubscriptionArn", ("SubscriptionArn",)
    fixed, documents = ("topic_arn", "protocol", "endpoint"), _REMOVABLE

    def name_for(self, spec: SubscriptionSpec) -> str | None:
        return spec.topic_arn and _name(spec.topic_arn, spec.protocol, spec.endpoint)

    async def read(self, aws: Aws, name: str) -> Found | None:
        arn = await self._arn_of(aws, name) if "#" in name else name
        found = await super().read(aws, arn) if arn else None
        if found is None:
            return None
        # SNS goes on showing the subscriptions of a topic that has been deleted.
        try:
            topic = await self.describe(aws, "GetTopicAttributes", TopicArn=found.data["TopicArn"])
        except AwsError as error:
            if error.code != "AuthorizationError":  # As for another account's topic.
                raise
            return found
        return None if topic is None else found

    async def _arn_of(self, aws: Aws, name: str) -> str | None:
        topic = name.partition("#")[0]
        if f":{aws.login.account}:" in topic:
            listed = await aws.all_unless(
                self.not_found, "ListSubscriptionsByTopic", "Subscriptions", TopicArn=topic
            )
        else:
            listed = await aws.all("ListSubscriptions", "Subscriptions")
        arns = (
            e["SubscriptionArn"] for e in listed if _name(e["TopicArn"], e["Protocol"], e["Endpoint"]) == name
        )
        return next((arn for arn in arns if arn.startswith("arn:")), None)

    async def names(self, aws: Aws) -> Sequence[str]:
        return [arn for arn in await super().names(aws) if arn.startswith("arn:")]

    def name_of(self, found: Found, spec: SubscriptionSpec) -> str:
        return f"{tail(found.data['TopicArn'])}-{spec.protocol}"

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field in _REMOVABLE:
            return same_json(want, have)
        return _masked(want) == _masked(have) if field == "endpoint" else super().same(field, want, have)

    def listed(self, spec: SubscriptionSpec) -> set[str]:
        return {wire_name(SubscriptionSpec, n) for n in _REMOVABLE if not same_json(getattr(spec, n), None)}

    def create_fields(self, spec: SubscriptionSpec) -> Data:
        """With its filter from the start, so that no unwanted message is delivered."""
        attributes = {attribute(name): value for name, value in self._wanted(spec).items() if value}
        fields = {name: getattr(spec, name) for name in self.fixed}
        return fields | {"Attributes": attributes or None, "ReturnSubscriptionArn": True}

    def changes(self, spec: SubscriptionSpec, found: Found) -> Iterator[AwsFix]:
        dropped = {name: "" for name in _REMOVABLE if wire_name(SubscriptionSpec, name) in found.memo.listed}
        return self.attribute_changes(self._wanted(spec, dropped), found)

    def _wanted(self, spec: SubscriptionSpec, dropped: Mapping[str, str] = {}) -> dict[str, str]:
        wanted = {**dropped, **given(spec, but=[*self.fixed, "filter_policy_scope"])}
        if not spec.filter_policy_scope or same_json(spec.filter_policy, None):
            return wanted  # SNS shows no scope without a filter.
        # Only the scope MessageBody allows a nested filter, so it comes before the filter and goes after it.
        scope = {"filter_policy_scope": spec.filter_policy_scope}
        return scope | wanted if spec.filter_policy_scope == "MessageBody" else wanted | scope

    async def remove(self, aws: Aws, found: Found) -> None:
        if found.data.get("PendingConfirmation") == "true":
            raise Wait(
                "AwaitingAction",
                "SNS cannot delete an unconfirmed subscription. It goes when it expires or its "
                f"topic is deleted; to stop waiting, annotate this object with {DELETION_POLICY}=retain",
                seconds=60,
            )
        await super().remove(aws, found)


def _name(topic: str, protocol: str, endpoint: str | None) -> str:
    return f"{topic}#{digest([protocol, _masked(endpoint)])}"


def _masked(endpoint: str | None) -> str:
    """As SNS shows a URL that has a password."""
    return re.sub(r"(://[^:/@]*):[^/]*@", r"\1:****@", endpoint or "")
