"""Listener."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tenure import replace, resource
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import not_empty
from tenure.controllers.aws.drivers.changes import AwsFix, Edit
from tenure.controllers.aws.drivers.kind import Found
from tenure.controllers.aws.models.annotations import allows_data_loss
from tenure.controllers.aws.models.catalog import api_version_of
from tenure.controllers.aws.models.objects import ArnResource
from tenure.controllers.aws.models.shapes import Data, given
from tenure.controllers.aws.services.elbv2 import actions
from tenure.controllers.aws.services.elbv2.driver import ElbDriver, listeners
from tenure.controllers.aws.services.elbv2.generated import ListenerSpec, ListenerStatus


@resource(api_version_of("elbv2"))
class Listener(ArnResource):
    """A port of a load balancer. Deleting the object waits for its rules to go."""

    spec: ListenerSpec | None = None
    status: ListenerStatus | None = None


class Listeners(ElbDriver[ListenerSpec]):
    model = Listener
    stateful, adopts_by_id, adoption_key = False, True, "arn"
    gets, under = ("DescribeListeners", "ListenerArns", "Listeners"), ("LoadBalancerArn", "Port")
    creates, deletes = ("CreateListener", "Listeners"), "DeleteListener"
    arn_key, named_by, indexed_as = "ListenerArn", ("ListenerArn",), "elasticloadbalancing:listener"
    not_found = "ListenerNotFound", "LoadBalancerNotFound"
    fixed = ("load_balancer_arn",)

    def name_for(self, spec: ListenerSpec) -> str | None:
        return spec.load_balancer_arn and f"{spec.load_balancer_arn}#{spec.port}"

    def name_of(self, found: Found, spec: ListenerSpec) -> str:
        return f"{found.id.split('/')[2]}-{spec.port}"

    async def names(self, aws: Aws) -> Sequence[str]:
        return await listeners(aws)

    def imported(self, spec: ListenerSpec) -> ListenerSpec:
        return replace(spec, default_actions=actions.for_spec(spec.default_actions))

    def tracked(self, spec: ListenerSpec) -> dict[str, str]:
        return actions.tracked(spec.default_actions)

    def create_fields(self, spec: ListenerSpec) -> Data:
        return given(_sendable(spec))

    def changes(self, spec: ListenerSpec, found: Found) -> Iterator[AwsFix]:
        """In one request, since a protocol, its certificate and its target groups have to fit each other."""
        spec, have, edit = _sendable(spec), self.spec_of(found, ()), Edit()
        edit.values(
            spec,
            have,
            "port",
            "protocol",
            "ssl_policy",
            "certificates",
            "alpn_policy",
            "mutual_authentication",
        )
        if actions.differ(spec.default_actions, have.default_actions, found.memo):
            edit.add(
                "defaultActions",
                have.default_actions,
                spec.default_actions,
                DefaultActions=spec.default_actions,
            )
        if edit.differences:
            send = self.call(found, "ModifyListener", **edit.parameters)
            yield AwsFix(edit.differences, send, applies=list(self.tracked(spec)))

    async def remove(self, aws: Aws, found: Found) -> None:
        if found.data.get("Protocol") in ("HTTP", "HTTPS") and not allows_data_loss(found.owner):
            rules = await aws.all("DescribeRules", "Rules", **self.naming(found))
            if not all(rule.get("IsDefault") for rule in rules):
                raise not_empty("the listener still has rules, which would go with it")
        await super().remove(aws, found)


def _sendable(spec: ListenerSpec) -> ListenerSpec:
    """The one certificate that a request takes is the default one, and must not say so."""
    return replace(spec, certificates=tuple(replace(each, is_default=None) for each in spec.certificates))
