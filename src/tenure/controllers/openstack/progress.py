"""A cluster's status and conditions, built up step by step during a reconcile."""

from __future__ import annotations

from typing import Any, TypeVar

from tenure import Condition, Context, Outcome, merge_conditions, replace
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.cloud.errors import AUTHENTICATION_FAILED
from tenure.controllers.openstack.marks import plain_tags
from tenure.controllers.openstack.models.admission import NO_BASTION
from tenure.controllers.openstack.models.status import ClusterStatus, Named, Tagged

AUTHENTICATED = "OpenStackAuthenticationSucceeded"
NETWORK = "NetworkReady"
ROUTER = "RouterReady"
GROUPS = "SecurityGroupsReady"
ENDPOINT = "APIEndpointReady"
CLOUD_ERROR = "OpenStackError"

_READY = "Ready"
_BASTION = "BastionReady"

N = TypeVar("N", bound=Named)


class Progress:
    """Publishes the status after each step. If the reconcile stops, the current step's condition says why."""

    def __init__(self, ctx: Context, stored: ClusterStatus) -> None:
        self.status = replace(stored, conditions=())
        self._ctx = ctx

    def note(self, **fields: Any) -> None:
        self.status = replace(self.status, **fields)
        self._ctx.publish(self.status)

    def begin(self, type: str, reason: str = CLOUD_ERROR) -> None:
        """`reason` is the condition's if what follows fails."""
        self._set(Condition(type=type, status="False", reason=reason, message=""))

    def done(self, type: str) -> None:
        self._set(Condition(type=type, status="True", reason=_READY, message=""))

    def finish(self, *, wants_bastion: bool) -> ClusterStatus:
        self.done(_READY)
        if wants_bastion:
            self._set(Condition(type=_BASTION, status="False", reason="NotImplemented", message=NO_BASTION))
        return self.status

    def _set(self, condition: Condition) -> None:
        kept = [c for c in self.status.conditions if c.type != condition.type and not _is_open(c)]
        self.note(conditions=(*kept, condition))


def shown(model: type[N], record: Record, **fields: Any) -> N:
    """Upstream's CRD refuses an empty name."""
    tags: dict[str, Any] = {"tags": plain_tags(record)} if issubclass(model, Tagged) else {}
    return model(id=record["id"], name=record.get("name") or record["id"], **tags, **fields)


def report(outcome: Outcome[ClusterStatus]) -> ClusterStatus:
    stored, waiting = outcome.stored.conditions, outcome.state == "waiting"
    learnt = {} if outcome.status is outcome.stored else {c.type: c for c in outcome.status.conditions}
    for type, condition in learnt.items():
        if _is_open(condition):
            reason = outcome.reason if waiting and type != AUTHENTICATED else condition.reason
            learnt[type] = replace(condition, reason=reason, message=outcome.message)
    if outcome.reason == AUTHENTICATION_FAILED:
        learnt[AUTHENTICATED] = _false(AUTHENTICATED, AUTHENTICATION_FAILED, outcome.message)
    elif outcome.object.deleting:
        stored = tuple(c for c in stored if c.type != AUTHENTICATED or c.status == "True")
    # After a complete reconcile, only the removal of something that is no longer wanted can be waiting.
    if _READY in learnt and outcome.state != "failed":
        learnt[_READY] = replace(learnt[_READY], message=outcome.full_message)
        stored = tuple(c for c in stored if c.type != _BASTION or c.type in learnt)
    else:
        own_reason = waiting or outcome.reason == "InvalidSpec"
        learnt[_READY] = _false(_READY, outcome.reason if own_reason else CLOUD_ERROR, outcome.full_message)
    conditions = merge_conditions(stored, learnt.values(), outcome.object.metadata.generation)
    return replace(outcome.status, conditions=conditions)


def _is_open(condition: Condition) -> bool:
    return condition.status == "False" and not condition.message


def _false(type: str, reason: str, message: str) -> Condition:
    return Condition(type=type, status="False", reason=reason, message=message)
