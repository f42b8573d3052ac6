"""EventBus."""

from __future__ import annotations

from tenure import resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import ARN_COLUMN, SYNCED_COLUMN, ArnResource
from tenure.controllers.aws.services.eventbridge.generated import EventBusSpec, EventBusStatus


@resource(api_version_of("eventbridge"), short_names=["eb", "bus"], columns=[ARN_COLUMN, SYNCED_COLUMN])
class EventBus(ArnResource):
    """A bus of events. It is deleted only once it has no rules."""

    spec: EventBusSpec | None = None
    status: EventBusStatus | None = None


class EventBuses(NamedDriver[EventBusSpec]):
    model = EventBus
    service, arn_key = "eventbridge", "Arn"
    stateful, can_be_copied = True, False  # A new one would lack the policy, which the spec cannot give.
    gets, lists = ("DescribeEventBus", "Name", ""), ("ListEventBuses", "EventBuses", "Name")
    creates, deletes = ("CreateEventBus", "EventBusArn"), "DeleteEventBus"
    tag_calls = TagCalls("TagResource", "UntagResource", "ResourceARN", "ListTagsForResource")
    named_by, indexed_as = ("Name",), "events:event-bus"
    not_found, terminal_codes = ("ResourceNotFoundException",), ("ValidationException",)
    fixed, create_only = ("name",), ("event_source_name",)

    def name_in(self, id: str) -> str:
        return id.partition("/")[2] if id.startswith("arn:") else id

    def belongs_to_aws(self, found: Found) -> bool:
        return bool(found.data["Name"] == "default")

    async def remove(self, aws: Aws, found: Found) -> None:
        if rules := await aws.all("ListRules", "Rules", EventBusName=found.data["Name"]):
            raise blocked(self.deletes, f"the bus still has rules, such as {rules[0]['Name']}")
        await super().remove(aws, found)
