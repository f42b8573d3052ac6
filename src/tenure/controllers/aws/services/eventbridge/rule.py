"""The Rule of EventBridge."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from tenure import Problem, Wait, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import blocked
from tenure.controllers.aws.drivers.changes import AwsFix, Send, all_or_none, by_key, difference
from tenure.controllers.aws.drivers.comparing import is_whole
from tenure.controllers.aws.drivers.declared import Read, TagCalls
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.models.annotations import adoption_fields
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import ARN_COLUMN, SYNCED_COLUMN, AckResource, ArnResource
from tenure.controllers.aws.models.shapes import Data, wire_name
from tenure.controllers.aws.services.eventbridge.generated import RuleSpec, RuleStatus, Target

_WHOLE = "description", "event_pattern", "schedule_expression", "role_arn"


@resource(api_version_of("eventbridge"), short_names=["er"], columns=[ARN_COLUMN, SYNCED_COLUMN])
class Rule(ArnResource):
    """Sends the events that match a pattern, or ticks of a schedule, to targets."""

    spec: RuleSpec | None = None
    status: RuleStatus | None = None

    def problems(self) -> Iterator[Problem]:
        yield from super().problems()
        targets = self.spec.targets if self.spec else ()
        if len({each.id for each in targets if each.id and each.arn}) < len(targets):
            yield Problem("spec.targets", "each needs an arn, and an id of its own")


class EventRules(NamedDriver[RuleSpec]):
    """It goes by `bus/name`."""

    model = Rule
    service, arn_key = "eventbridge", "Arn"
    stateful, upserts = False, True
    needs_key = True  # Only its ARN finds another account's bus.
    creates, deletes = ("PutRule", "RuleArn"), "DeleteRule"
    tag_calls = TagCalls("TagResource", "UntagResource", "ResourceARN", "ListTagsForResource")
    named_by, indexed_as = ("Name", "Rule", "EventBusName"), "events:rule"
    further = {"Targets": Read("ListTargetsByRule", "Targets", paged=True)}
    not_found = ("ResourceNotFoundException",)
    terminal_codes = "InvalidEventPatternException", "ManagedRuleException", "ValidationException"
    fixed, documents = ("name", "event_bus_name"), ("event_pattern",)

    def name_for(self, spec: RuleSpec) -> str | None:
        bus = spec.event_bus_name or (None if spec.event_bus_ref else "default")
        return bus and f"{bus}/{spec.name}"

    def name_in(self, id: str) -> str:
        name = id.partition(":rule/")[2] or id
        return name if "/" in name else f"default/{name}"

    def adoptee(self, obj: AckResource) -> str:
        return f"{adoption_fields(obj).get('eventBusName') or 'default'}/{super().adoptee(obj)}"

    def adoption_field(self, found: Found) -> tuple[str, str]:
        return "name", found.data["Name"]

    def more_adoption_fields(self, found: Found) -> dict[str, str]:
        return {"eventBusName": found.data["EventBusName"]}

    async def read(self, aws: Aws, name: str) -> Found | None:
        bus, _, rule = name.rpartition("/")
        data = await self.describe(aws, "DescribeRule", Name=rule, EventBusName=bus)
        return await self.with_tags(aws, data | {"Rule": rule, "EventBusName": bus}) if data else None

    async def names(self, aws: Aws) -> Sequence[str]:
        return [
            f"{bus['Name']}/{rule['Name']}"
            for bus in await aws.all("ListEventBuses", "EventBuses")
            for rule in await aws.all("ListRules", "Rules", EventBusName=bus["Name"])
        ]

    def belongs_to_aws(self, found: Found) -> bool:
        return bool(found.data.get("ManagedBy"))

    def same(self, field: str, want: Any, have: Any) -> bool:
        if field == "event_bus_name":
            return bool((want or "default").rpartition(":event-bus/")[2] == have.rpartition(":event-bus/")[2])
        return super().same(field, want, have)

    def listed(self, spec: RuleSpec) -> set[str]:
        return set(_targets(spec))

    def changes(self, spec: RuleSpec, found: Found) -> Iterator[AwsFix]:
        """PutRule replaces the rule, and would enable it if it were given no state."""
        have, state = self.spec_of(found, ()), spec.state or found.data.get("State")
        wanted = {name: getattr(spec, name) or "" for name in _WHOLE} | {"state": state}
        differences = [
            difference(wire_name(RuleSpec, name), getattr(have, name), value or None)
            for name, value in wanted.items()
            if not self.same(name, value, getattr(have, name))
        ]
        if differences:
            yield AwsFix(differences, self.call(found, "PutRule", **{k: v for k, v in wanted.items() if v}))
        fixes = by_key(
            "targets",
            _targets(spec),
            _targets(have),
            put=partial(self._adding, found),
            drop=partial(self._removing, found),
            droppable=found.memo.listed,
            same=is_whole,
        )
        # A rule has room for only five targets.
        is_full = len(_targets(spec) | _targets(have)) > 5
        yield from sorted(fixes, key=lambda fix: is_full and fix.operation != "RemoveTargets")

    async def remove(self, aws: Aws, found: Found) -> None:
        found.data.update(await self.read_more(aws, found))
        if others := self.unlisted(found):
            raise blocked(self.deletes, f"this object never listed its {', '.join(others)}")
        # Trying first shows a missing permission before any target is taken away.
        if await aws.unless(["ValidationException"], self.deletes, **await self._names(aws, found)) is None:
            steps = [
                (self._removing(found, t), self._adding(found, t)) for t in self.spec_of(found, ()).targets
            ]
            await all_or_none(aws, steps, partial(self._delete, found=found))

    async def _names(self, aws: Aws, found: Found) -> Data:
        return await aws.taken_by(self.deletes, self.naming(found))

    async def _delete(self, aws: Aws, found: Found) -> None:
        """EventBridge may go on counting targets that have just gone. They are not put back for that."""
        if await aws.unless(["ValidationException"], self.deletes, **await self._names(aws, found)) is None:
            raise Wait("NotVisibleYet", f"EventBridge still counts targets of {found.id}", seconds=5)

    def _adding(self, found: Found, target: Target) -> Send:
        return self.call(found, "PutTargets", Targets=[target])

    def _removing(self, found: Found, target: Target) -> Send:
        return self.call(found, "RemoveTargets", Ids=[target.id])


def _targets(spec: RuleSpec) -> dict[str, Target]:
    return {f"target {each.id}": each for each in spec.targets}
