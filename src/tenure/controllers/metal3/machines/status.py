"""A machine's conditions, under upstream's names."""

from __future__ import annotations

from tenure import Condition, Context, Outcome, Paused, Wait, find_condition, replace
from tenure.controllers.capi.upstream import LeftToUpstream
from tenure.controllers.metal3.models.contract import condition, with_conditions
from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.models.machines import MOST_ADDRESSES, Address, MachineStatus

HAS_HOST, HAS_CLAIM, HAS_DATA = "AssociateBareMetalHost", "AssociateMetal3MachineMetaData", "Metal3DataReady"

_FAILED = {
    HAS_HOST: "AssociateBareMetalHostFailed",
    HAS_CLAIM: "AssociateMetal3MachineMetaDataFailed",
    HAS_DATA: "WaitingForMetal3Data",
}
_OLD_NAMES = {"Ready": "Ready", "AssociateBMH": HAS_HOST, HAS_DATA: HAS_DATA, "KubernetesNodeReady": "Ready"}
_LONGEST_ADDRESS = 256


class Pending(Wait):
    """An ordinary wait of a new machine. Its reason goes into the condition of the step that it stops."""


class PausePending(Wait):
    """The Cluster is paused, and the host is not yet ready to be moved."""

    def __init__(self, message: str) -> None:
        super().__init__("BareMetalHostPauseAnnotationSetFailed", message, seconds=10)


class Progress:
    """The status so far. Its conditions are those of the steps that this reconcile has completed."""

    def __init__(self, stored: MachineStatus, ctx: Context) -> None:
        self._ctx = ctx
        self.update(replace(stored, conditions=()))

    def update(self, status: MachineStatus) -> None:
        self.status = status
        self._ctx.publish(status)

    def note(self, *conditions: Condition) -> None:
        self.update(replace(self.status, conditions=(*self.status.conditions, *conditions)))


def addresses_of(host: BareMetalHost) -> tuple[Address, ...]:
    hardware = host.status.hardware
    name = hardware.hostname[:_LONGEST_ADDRESS]
    names = (
        [Address(type="Hostname", address=name), Address(type="InternalDNS", address=name)] if name else []
    )
    ips = [
        Address(type="InternalIP", address=ip) for ip in dict.fromkeys(nic.ip for nic in hardware.nics) if ip
    ]
    return (*ips[: MOST_ADDRESSES - len(names)], *names)


def report(outcome: Outcome[MachineStatus]) -> MachineStatus:
    if isinstance(outcome.error, LeftToUpstream):
        return outcome.stored
    generation = outcome.object.metadata.generation
    return with_conditions(outcome.status, outcome.stored, _conditions(outcome), generation, _OLD_NAMES)


def _conditions(outcome: Outcome[MachineStatus]) -> list[Condition]:
    error, message = outcome.error, outcome.full_message
    is_ready = outcome.state == "ready" and outcome.status.provisioned
    is_ordinary = isinstance(error, Pending) or (error is None and not is_ready)
    ready = condition("Ready", is_ready, "NotReady" if is_ordinary else outcome.reason, message)
    if isinstance(error, Paused | PausePending):
        paused = condition("Paused", isinstance(error, Paused), outcome.reason, message)
        return [paused, ready] if outcome.object.deleting else [paused]
    changes = [condition("Paused", False, "NotPaused"), ready]
    if outcome.status is outcome.stored or outcome.object.deleting:
        return changes  # The function has not run.
    changes += outcome.status.conditions
    for step, failed in _FAILED.items():
        if not find_condition(outcome.status.conditions, step):
            return [
                *changes,
                condition(step, False, outcome.reason if isinstance(error, Pending) else failed, message),
            ]
    return changes
