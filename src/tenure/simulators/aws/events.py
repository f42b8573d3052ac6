"""What moto's EventBridge lacks: PutRule keeps the tags of a rule, and a bus with rules stays."""

from __future__ import annotations

from tenure.simulators.aws.exchange import Data, Exchange, Layer, Refusal, used_of
from tenure.simulators.aws.iam import missing_role


class Events(Layer):
    def resources(self, account: str, region: str) -> dict[str, dict[str, str]]:
        found = {}
        for events in used_of("events", account, region):
            buses = events.event_buses.values()
            for each in (
                *(b for b in buses if b.name != "default"),
                *(r for b in buses for r in b.rules.values()),
            ):
                found[each.arn] = dict(events.tagger.get_tag_dict_for_resource(each.arn))
        return found

    def put_rule(self, x: Exchange) -> Data:
        if missing_role(x, role := x.given.get("RoleArn", "")):
            raise Refusal(
                "ValidationException", f"Provided role '{role}' cannot be assumed by principal events"
            )
        exists = any(
            each["Name"] == x.given["Name"] for each in x.every("ListRules", **x.pick("EventBusName"))
        )
        return x.forward(Tags=None) if exists else x.forward()

    def delete_event_bus(self, x: Exchange) -> None:
        if x.every("ListRules", EventBusName=x.given["Name"]):
            raise Refusal("ValidationException", "Cannot delete event bus with rules")
        x.forward()
