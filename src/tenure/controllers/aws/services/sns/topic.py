"""Topic."""

from __future__ import annotations

from collections.abc import Iterator

from tenure import Column, resource
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.connection.errors import not_empty
from tenure.controllers.aws.drivers.changes import AwsFix, change, request
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import tail
from tenure.controllers.aws.models.annotations import allows_data_loss
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import ARN_COLUMN, SYNCED_COLUMN, ArnResource
from tenure.controllers.aws.models.shapes import Data, given
from tenure.controllers.aws.services.sns.attributes import SnsDriver
from tenure.controllers.aws.services.sns.generated import TopicSpec, TopicStatus


@resource(
    api_version_of("sns"), columns=[ARN_COLUMN, Column("DISPLAYNAME", ".spec.displayName"), SYNCED_COLUMN]
)
class Topic(ArnResource):
    """A topic. Deleting the object waits until it has no subscriptions."""

    spec: TopicSpec | None = None
    status: TopicStatus | None = None


class Topics(SnsDriver[TopicSpec]):
    model = Topic
    stateful, can_be_copied, upserts = True, False, True
    gets, lists = ("GetTopicAttributes", "TopicArn", "Attributes"), ("ListTopics", "Topics", "TopicArn")
    creates, sets, deletes = ("CreateTopic", "TopicArn"), "SetTopicAttributes", "DeleteTopic"
    tag_calls = TagCalls("TagResource", "UntagResource", "ResourceArn", "ListTagsForResource")
    arn_key, named_by, indexed_as = "TopicArn", ("TopicArn",), "sns"
    fixed, policies = ("name", "fifo_topic"), ("policy",)
    documents = ("data_protection_policy",)

    def locate(self, name: str, login: Login) -> Data:
        prefix = (
            "" if name.startswith("arn:") else f"arn:{login.partition}:sns:{login.region}:{login.account}:"
        )
        return {"TopicArn": prefix + name}

    async def read_named(self, aws: Aws, spec: TopicSpec, found: Found) -> Data:
        if spec.data_protection_policy is None:
            return {}  # A FIFO topic refuses the request.
        return await aws("GetDataProtectionPolicy", ResourceArn=found.id)

    def spec_fields(self, data: Data) -> Data:
        return {"name": tail(data["TopicArn"])}

    def create_fields(self, spec: TopicSpec) -> Data:
        """The other attributes follow, so that one which names a new role does not hold up the create."""
        attributes = {"KmsMasterKeyId": spec.kms_master_key_id} if spec.kms_master_key_id else {}
        attributes |= {} if self.same("fifo_topic", spec.fifo_topic, None) else {"FifoTopic": "true"}
        return {"Name": spec.name, "Attributes": attributes or None}

    def changes(self, spec: TopicSpec, found: Found) -> Iterator[AwsFix]:
        # A topic always has a policy.
        others = [*self.fixed, "data_protection_policy", *([] if spec.policy else ["policy"])]
        yield from self.attribute_changes(given(spec, but=others), found)
        want, have = spec.data_protection_policy, found.data.get("DataProtectionPolicy") or None
        if not self.same("data_protection_policy", want, have):
            send = request("PutDataProtectionPolicy", ResourceArn=found.id, DataProtectionPolicy=want)
            yield change("dataProtectionPolicy", have, want, send)

    async def remove(self, aws: Aws, found: Found) -> None:
        if not allows_data_loss(found.owner):
            listed = await aws.all("ListSubscriptionsByTopic", "Subscriptions", TopicArn=found.id)
            # One that has not been confirmed has no ARN, and only goes with its topic.
            if any(each["SubscriptionArn"].startswith("arn:") for each in listed):
                raise not_empty("the topic still has subscriptions, which would go with it")
        await super().remove(aws, found)
