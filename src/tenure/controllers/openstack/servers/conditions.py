"""How the steps of a server's reconcile are shown in upstream's conditions."""

from __future__ import annotations

from tenure import Condition, Outcome, merge_conditions, replace
from tenure.controllers.openstack.cloud.errors import AUTHENTICATION_FAILED
from tenure.controllers.openstack.models.machine import ServerStatus
from tenure.controllers.openstack.steps.conditions import CLOUD_ERROR, false, login_condition, ready_condition

INSTANCE = "InstanceReady"
NOT_READY = "InstanceNotReady"
NOT_FOUND = "InstanceNotFound"

_FROM_POOL = "FloatingAddressFromPoolReady"


def report(outcome: Outcome[ServerStatus]) -> ServerStatus:
    steps, status = {step.type: step for step in outcome.steps}, outcome.status
    learnt = login_condition(outcome)
    if address := steps.get("Address"):
        if address.status == "False":
            learnt.append(false(_FROM_POOL, "FloatingIPError", address.message))
        elif outcome.state == "ready":
            learnt.append(replace(address, type=_FROM_POOL))
    instance = _instance(outcome, steps)
    if instance.status == "True":
        ready = ready_condition(outcome)
    else:
        ready = false("Ready", instance.reason, outcome.full_message)
    conditions = merge_conditions(
        outcome.stored.conditions, [*learnt, instance, ready], outcome.object.metadata.generation
    )
    if outcome.object.deleting:
        # Teardown does not read the state again, and may go on after the server has gone.
        status = replace(status, ready=False, instance_state="")
    return replace(status, conditions=conditions)


def _instance(outcome: Outcome[ServerStatus], steps: dict[str, Condition]) -> Condition:
    if (state := steps.get("Instance")) is None:
        return false(INSTANCE, _reason(outcome, steps), outcome.message)
    known = outcome.status.instance_state in ("ACTIVE", "BUILD", "ERROR")
    return replace(state, type=INSTANCE, status=state.status if known else "Unknown")


def _reason(outcome: Outcome[ServerStatus], steps: dict[str, Condition]) -> str:
    failed = {name for name, step in steps.items() if step.status == "False"}
    if outcome.state == "waiting" or outcome.reason in (AUTHENTICATION_FAILED, "InvalidSpec"):
        return outcome.reason
    if outcome.object.deleting:
        return "InstanceDeleteFailed"
    if "Resolve" in failed:
        return "DependencyFailed"
    if outcome.status.instance_id or not failed & {"Ports", "Create"}:
        return CLOUD_ERROR
    return "PortCreateFailed" if "Ports" in failed else "InstanceCreateFailed"
