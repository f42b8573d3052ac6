"""How the steps of a machine's reconcile are shown in upstream's conditions."""

from __future__ import annotations

from tenure import Outcome, find_condition, merge_conditions, replace
from tenure.controllers.openstack.models.machine import MachineStatus, OpenStackServer
from tenure.controllers.openstack.servers.conditions import INSTANCE
from tenure.controllers.openstack.steps.conditions import LOGIN, false, ready_condition

_INGRESS = "APIServerIngressReady"


def with_state_of(server: OpenStackServer, status: MachineStatus) -> MachineStatus:
    """Passes the server's conditions to `report`."""
    return replace(
        status, conditions=tuple(c for c in server.status.conditions if c.type in (LOGIN, INSTANCE))
    )


def report(outcome: Outcome[MachineStatus]) -> MachineStatus:
    steps, ready = {step.type: step for step in outcome.steps}, ready_condition(outcome)
    learnt = [each for each in outcome.status.conditions if each.type == LOGIN]
    if instance := steps.get("Instance"):
        theirs = find_condition(outcome.status.conditions, INSTANCE)
        unknown = theirs and (theirs.status, theirs.message) == ("Unknown", instance.message)
        learnt.append(replace(instance, type=INSTANCE, status="Unknown" if unknown else instance.status))
        ready = replace(ready, status="Unknown") if unknown else ready
    elif outcome.object.deleting:
        reason = "InstanceDeleteFailed" if outcome.state == "failed" else outcome.reason
        learnt.append(false(INSTANCE, reason, outcome.message))
    if step := steps.get("Member") or steps.get("FloatingIP"):
        reason = "LoadBalancerMemberError" if step.type == "Member" else "FloatingIPError"
        if step.status == "False" and outcome.state == "failed":
            step, ready = replace(step, reason=reason), replace(ready, reason=reason)
        learnt.append(replace(step, type=_INGRESS))
    conditions = merge_conditions(
        outcome.stored.conditions, [*learnt, ready], outcome.object.metadata.generation
    )
    return replace(outcome.status, conditions=conditions)
