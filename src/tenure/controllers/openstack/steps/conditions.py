"""How the steps of a reconcile are shown in upstream's conditions."""

from __future__ import annotations

from typing import Any, NamedTuple

from tenure import Condition, Outcome, merge_conditions, replace
from tenure.controllers.openstack.cloud.errors import AUTHENTICATION_FAILED
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.status import ClusterStatus

LOGIN, _NETWORK, _ROUTER = "OpenStackAuthenticationSucceeded", "NetworkReady", "RouterReady"
_GROUPS, _ENDPOINT, _BASTION, _READY = "SecurityGroupsReady", "APIEndpointReady", "BastionReady", "Ready"
CLOUD_ERROR = "OpenStackError"


class _Step(NamedTuple):
    condition: str
    """The one that shows the step's failure."""
    reason: str
    completes: list[str]


_STEPS = {
    "Login": _Step(LOGIN, AUTHENTICATION_FAILED, [LOGIN]),
    "ExternalNetwork": _Step(_NETWORK, CLOUD_ERROR, []),
    "ExistingNetwork": _Step(_NETWORK, CLOUD_ERROR, [_NETWORK]),
    "ExistingRouter": _Step(_ROUTER, CLOUD_ERROR, [_ROUTER]),
    "Network": _Step(_NETWORK, "NetworkCreateFailed", []),
    "RouterForSubnet": _Step(_ROUTER, CLOUD_ERROR, []),
    "Router": _Step(_ROUTER, "RouterCreateFailed", []),
    "Subnet": _Step(_NETWORK, "SubnetCreateFailed", [_NETWORK, _ROUTER]),
    "SecurityGroups": _Step(_GROUPS, "SecurityGroupCreateFailed", [_GROUPS]),
    "Endpoint": _Step(_ENDPOINT, "APIEndpointConfigFailed", [_ENDPOINT]),
    "FailureDomains": _Step(_READY, CLOUD_ERROR, [_READY]),
    "Bastion": _Step(_BASTION, CLOUD_ERROR, [_BASTION]),
}


def report(outcome: Outcome[ClusterStatus]) -> ClusterStatus:
    cluster, stored, waiting = outcome.object, outcome.stored.conditions, outcome.state == "waiting"
    learnt: dict[str, Condition] = {}
    for step in outcome.steps:
        type, reason, completed = _STEPS[step.type]
        if step.status == "True":
            learnt |= {each: replace(step, type=each) for each in completed}
        else:
            learnt[type] = false(
                type, step.reason if (waiting and type != LOGIN) or type == _BASTION else reason, step.message
            )
    if outcome.reason == AUTHENTICATION_FAILED:
        learnt[LOGIN] = false(LOGIN, AUTHENTICATION_FAILED, outcome.message)
    elif cluster.deleting:
        stored = tuple(c for c in stored if c.type != LOGIN or c.status == "True")
    complete = _READY in learnt and learnt[_READY].status == "True"
    in_bastion = _BASTION in learnt and learnt[_BASTION].message == outcome.message != ""
    if isinstance(cluster, OpenStackCluster) and not (cluster.spec.wants_bastion or in_bastion):
        learnt.pop(_BASTION, None)
    # After a complete reconcile, only the bastion or the removal of something unwanted can be waiting.
    if complete and (outcome.state != "failed" or in_bastion):
        learnt[_READY] = replace(learnt[_READY], message=outcome.full_message)
        stored = tuple(c for c in stored if c.type != _BASTION or c.type in learnt)
    else:
        own_reason = waiting or outcome.reason == "InvalidSpec"
        learnt[_READY] = false(_READY, outcome.reason if own_reason else CLOUD_ERROR, outcome.full_message)
    conditions = merge_conditions(stored, learnt.values(), cluster.metadata.generation)
    return replace(outcome.status, conditions=conditions)


def login_condition(outcome: Outcome[Any]) -> list[Condition]:
    """Empty if the reconcile learnt nothing about the credentials."""
    step = next((step for step in outcome.steps if step.type == "Login"), None)
    if outcome.reason == AUTHENTICATION_FAILED or (step and step.status == "False"):
        return [false(LOGIN, AUTHENTICATION_FAILED, outcome.message)]
    return [replace(step, type=LOGIN)] if step else []


def ready_condition(outcome: Outcome[Any]) -> Condition:
    reason = CLOUD_ERROR if outcome.reason == "Failed" else outcome.reason
    ready = false(_READY, reason, outcome.full_message)
    return replace(ready, status="True") if outcome.state == "ready" else ready


def false(type: str, reason: str, message: str) -> Condition:
    return Condition(type=type, status="False", reason=reason, message=message)
