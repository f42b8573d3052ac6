"""How the steps of a reconcile are shown in upstream's conditions."""

from __future__ import annotations

from typing import NamedTuple

from tenure import Condition, Outcome, merge_conditions, replace
from tenure.controllers.openstack.cloud.errors import AUTHENTICATION_FAILED
from tenure.controllers.openstack.models.admission import NO_BASTION
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.status import ClusterStatus

_LOGIN, _NETWORK, _ROUTER = "OpenStackAuthenticationSucceeded", "NetworkReady", "RouterReady"
_GROUPS, _ENDPOINT, _BASTION, _READY = "SecurityGroupsReady", "APIEndpointReady", "BastionReady", "Ready"
_CLOUD_ERROR = "OpenStackError"


class _Step(NamedTuple):
    condition: str
    """The one that shows the step's failure."""
    reason: str
    completes: list[str]


_STEPS = {
    "Login": _Step(_LOGIN, AUTHENTICATION_FAILED, [_LOGIN]),
    "ExternalNetwork": _Step(_NETWORK, _CLOUD_ERROR, []),
    "ExistingNetwork": _Step(_NETWORK, _CLOUD_ERROR, [_NETWORK]),
    "ExistingRouter": _Step(_ROUTER, _CLOUD_ERROR, [_ROUTER]),
    "Network": _Step(_NETWORK, "NetworkCreateFailed", []),
    "RouterForSubnet": _Step(_ROUTER, _CLOUD_ERROR, []),
    "Router": _Step(_ROUTER, "RouterCreateFailed", []),
    "Subnet": _Step(_NETWORK, "SubnetCreateFailed", [_NETWORK, _ROUTER]),
    "SecurityGroups": _Step(_GROUPS, "SecurityGroupCreateFailed", [_GROUPS]),
    "Endpoint": _Step(_ENDPOINT, "APIEndpointConfigFailed", [_ENDPOINT]),
    "FailureDomains": _Step(_READY, _CLOUD_ERROR, [_READY]),
}


def report(outcome: Outcome[ClusterStatus]) -> ClusterStatus:
    cluster, stored, waiting = outcome.object, outcome.stored.conditions, outcome.state == "waiting"
    learnt: dict[str, Condition] = {}
    for step in outcome.steps:
        type, reason, completed = _STEPS[step.type]
        if step.status == "True":
            learnt |= {each: replace(step, type=each) for each in completed}
        else:
            learnt[type] = _false(type, step.reason if waiting and type != _LOGIN else reason, step.message)
    if outcome.reason == AUTHENTICATION_FAILED:
        learnt[_LOGIN] = _false(_LOGIN, AUTHENTICATION_FAILED, outcome.message)
    elif cluster.deleting:
        stored = tuple(c for c in stored if c.type != _LOGIN or c.status == "True")
    complete = _READY in learnt and learnt[_READY].status == "True"
    if complete and isinstance(cluster, OpenStackCluster) and cluster.spec.wants_bastion:
        learnt[_BASTION] = _false(_BASTION, "NotImplemented", NO_BASTION)
    # After a complete reconcile, only the removal of something that is no longer wanted can be waiting.
    if complete and outcome.state != "failed":
        learnt[_READY] = replace(learnt[_READY], message=outcome.full_message)
        stored = tuple(c for c in stored if c.type != _BASTION or c.type in learnt)
    else:
        own_reason = waiting or outcome.reason == "InvalidSpec"
        learnt[_READY] = _false(_READY, outcome.reason if own_reason else _CLOUD_ERROR, outcome.full_message)
    conditions = merge_conditions(stored, learnt.values(), cluster.metadata.generation)
    return replace(outcome.status, conditions=conditions)


def _false(type: str, reason: str, message: str) -> Condition:
    return Condition(type=type, status="False", reason=reason, message=message)
