"""The Rule of a listener."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tenure import replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.changes import AwsFix, Edit, change
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import ArnResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.services.elbv2 import actions
from tenure.controllers.aws.services.elbv2.driver import ElbDriver, listeners
from tenure.controllers.aws.services.elbv2.generated import RuleSpec, RuleStatus


@resource(api_version_of("elbv2"))
class Rule(ArnResource):
    """What a listener does with the requests that match its conditions."""

    spec: RuleSpec | None = None
    status: RuleStatus | None = None


class ListenerRules(ElbDriver[RuleSpec]):
    model = Rule
    stateful, upserts, adopts_by_id, adoption_key = False, False, True, "arn"
    gets, under = ("DescribeRules", "RuleArns", "Rules"), ("ListenerArn", "Priority")
    creates, deletes = ("CreateRule", "Rules"), "DeleteRule"
    arn_key, named_by, indexed_as = "RuleArn", ("RuleArn",), "elasticloadbalancing:listener-rule"
    not_found = "RuleNotFound", "ListenerNotFound"
    fixed = ("listener_arn",)

    def name_for(self, spec: RuleSpec) -> str | None:
        return spec.listener_arn and f"{spec.listener_arn}#{spec.priority}"

    def name_of(self, found: Found, spec: RuleSpec) -> str:
        return f"{found.id.split('/')[2]}-rule-{spec.priority}"

    async def names(self, aws: Aws) -> Sequence[str]:
        return [
            rule["RuleArn"]
            for arn in await listeners(aws)
            if ":listener/app/" in arn
            for rule in await aws.all("DescribeRules", "Rules", ListenerArn=arn)
        ]

    def belongs_to_aws(self, found: Found) -> bool:
        return bool(found.data.get("IsDefault"))

    def spec_fields(self, data: Data) -> Data:
        listener = data["RuleArn"].replace(":listener-rule/", ":listener/").rpartition("/")[0]
        priority = 0 if data.get("IsDefault") else int(data["Priority"])
        return {"listener_arn": listener, "priority": priority}

    def status_fields(self, data: Data) -> Data:
        return {"conditions": ()}  # The rule's are not the object's.

    def imported(self, spec: RuleSpec) -> RuleSpec:
        """AWS shows hosts and paths in two ways, and refuses a request that has both."""
        once = (
            replace(c, values=()) if c.host_header_config or c.path_pattern_config else c
            for c in spec.conditions
        )
        return replace(spec, actions=actions.for_spec(spec.actions), conditions=tuple(once))

    def tracked(self, spec: RuleSpec) -> dict[str, str]:
        return actions.tracked(spec.actions)

    def changes(self, spec: RuleSpec, found: Found) -> Iterator[AwsFix]:
        have, edit = self.spec_of(found, ()), Edit()
        edit.values(spec, have, "conditions")
        if actions.differ(spec.actions, have.actions, found.memo):
            edit.add("actions", have.actions, spec.actions, Actions=spec.actions)
        if edit.differences:
            send = self.call(found, "ModifyRule", **edit.parameters)
            yield AwsFix(edit.differences, send, applies=list(self.tracked(spec)))
        if spec.priority != have.priority:
            send = self.call(
                found, "SetRulePriorities", RulePriorities=[{"RuleArn": found.id, "Priority": spec.priority}]
            )
            yield change("priority", have.priority, spec.priority, send)
