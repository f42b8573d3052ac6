"""The Metal3Remediation controller.

A phase is stored before the next one acts. The function returns in place of waiting, since a slot that it no
longer asks for is torn down only after it has returned.
"""

from __future__ import annotations

import contextlib
import dataclasses
from datetime import UTC, datetime, timedelta
from typing import Any

from tenure import (
    AlreadyExists,
    ApiError,
    Context,
    Controller,
    Inherited,
    Outcome,
    Permission,
    Secret,
    TenureError,
    controller,
    kind_of,
    replace,
)
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster, follow_cluster, stop_if_annotated
from tenure.controllers.capi.machine import Machine
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.metal3.models.foreign import owner_of
from tenure.controllers.metal3.models.hosts import REBOOT_PREFIX, UNHEALTHY, BareMetalHost
from tenure.controllers.metal3.models.kinds import GROUP
from tenure.controllers.metal3.models.machines import Metal3Machine
from tenure.controllers.metal3.models.remediations import (
    Metal3Remediation,
    Metal3RemediationTemplate,
    Phase,
    RemediationStatus,
    Strategy,
)
from tenure.controllers.metal3.neighbours.upstream import Upstream
from tenure.controllers.metal3.neighbours.workload import Workload
from tenure.controllers.metal3.remediation.drivers import Fence, PowerCuts, Switch, Taints, is_tainted

REMEDIATION_FINALIZER = f"metal3remediation.{GROUP}"

_POWER, _TAINT = "power", "taint"
_ANNOTATION = f"{REBOOT_PREFIX}metal3-remediation-"
_POLL = timedelta(seconds=2)


def remediation_controller(upstream: Upstream) -> Controller[Metal3Remediation]:
    async def pause(remediation: Metal3Remediation, ctx: Context) -> None:
        await upstream.give_way(ctx)
        stop_if_annotated(remediation)
        machine = await _machine_of(remediation, ctx)
        cluster = machine.spec.cluster_name if machine else remediation.metadata.labels.get(CLUSTER_NAME)
        await follow_cluster(remediation, cluster, ctx, missing=None)

    declare = controller(
        Metal3Remediation,
        finalizer=REMEDIATION_FINALIZER,
        reads=[Cluster, Machine, Metal3Machine, BareMetalHost, Secret],
        may_read=[
            Metal3RemediationTemplate
        ],  # Nothing reads it, but this makes its CRD and webhooks Tenure's.
        optional=[Cluster, Machine],
        patches=[BareMetalHost],
        permissions=[READ_LEASES, Permission("machines.cluster.x-k8s.io/status", ["patch"])],
        drivers=[PowerCuts, Taints],
        pause=pause,
        inherit=_inherit,
        policy=lambda _: None,  # Teardown need not run the function to learn it.
        report=_report,
    )
    return declare(_remediate)


@dataclasses.dataclass(frozen=True)
class _Patient:
    machine: Machine
    host: BareMetalHost

    @property
    def fence(self) -> Fence | None:
        node = self.machine.status.node_ref
        return Fence(cluster=self.machine.spec.cluster_name, node=node.name) if node else None


async def _machine_of(remediation: Metal3Remediation, ctx: Context) -> Machine | None:
    owner = owner_of(remediation, Machine)
    return await ctx.get(Machine, owner.name) if owner else None


async def _patient(remediation: Metal3Remediation, ctx: Context) -> _Patient | str:
    """Or why there is none."""
    machine = await _machine_of(remediation, ctx)
    if machine is None:
        return "it has no Machine as its owner"
    named = machine.spec.infrastructure_ref
    metal3_machine = await ctx.get(Metal3Machine, named.name, status=False) if named else None
    if not (metal3_machine and metal3_machine.annotated_host):
        return f"{machine.ref} has no host"
    host = await ctx.get(BareMetalHost, metal3_machine.annotated_host)
    if host is None or host.machine != metal3_machine.name:
        return f"host {metal3_machine.annotated_host} does not name {metal3_machine.ref} as its consumer"
    return _Patient(machine, host)


async def _remediate(remediation: Metal3Remediation, ctx: Context) -> RemediationStatus:
    status, strategy, now = remediation.status, remediation.spec.strategy, datetime.now(UTC)
    if not (strategy and strategy.type) or status.phase in ("Failed", "Deleting machine"):
        return status
    patient = await _patient(remediation, ctx)
    if isinstance(patient, str) and status.phase is None and not await _machine_of(remediation, ctx):
        ctx.event("NoMachine", "waiting for a Machine to own it")
        return status
    if isinstance(patient, str) or not patient.host.spec.online:
        why = patient if isinstance(patient, str) else f"{patient.host.ref} has spec.online false"
        ctx.event("RemediationFailed", f"the host is not rebooted: {why}", warning=True)
        return replace(status, phase="Failed")
    if status.phase is None or status.last_remediated is None:
        return _enter(status.phase or "Running", status, ctx)
    deadline = status.last_remediated + timedelta(seconds=strategy.timeout_seconds)
    ctx.wake_at(deadline)
    if status.phase == "Running":
        if now >= deadline:
            ctx.event("TimedOut", f"{patient.host.ref} was not switched off and fenced in time", warning=True)
            return _enter("Waiting", status, ctx)
        return _enter("Waiting", status, ctx) if await _switch_off(remediation, patient, ctx) else status
    if ctx.recorded(_POWER, PowerCuts):
        # The host is let go only now. Giving up wipes it, so it first gets the whole timeout to start in.
        ctx.keep(_TAINT)
        ctx.wake_at(now + timedelta(seconds=strategy.timeout_seconds))
        return replace(status, last_remediated=now.replace(microsecond=0))
    if now >= deadline:
        return await _after_a_timeout(status, strategy, patient, ctx)
    if not patient.host.status.powered_on:
        ctx.keep(_TAINT)
    return status


def _enter(phase: Phase, status: RemediationStatus, ctx: Context) -> RemediationStatus:
    """Nothing is undone until the phase is stored, or a crash would repeat the reboot."""
    now = datetime.now(UTC)
    ctx.keep(_TAINT)
    ctx.keep(_POWER)
    ctx.wake_at(now + timedelta(seconds=0.1))
    return replace(status, phase=phase, last_remediated=now.replace(microsecond=0))


async def _switch_off(remediation: Metal3Remediation, patient: _Patient, ctx: Context) -> bool:
    """Returns whether the host may come back. The taint is asked for first, so that it is torn down last.

    Removing it needs the workload cluster, which may be running on this very host.
    """
    host = patient.host
    switch = ctx.recorded(_POWER, PowerCuts) or Switch(
        host=host.name, annotation=_ANNOTATION + remediation.metadata.uid
    )
    was_sent = ctx.origin(_POWER) is not None
    if host.spec.disable_power_off and was_sent:
        # The operator restarts such a host without a moment at which it is known to be off, and removes the
        # annotation by itself.
        ctx.event(
            "NotFenced", f"{host.ref} has spec.disablePowerOff, so its Node is not tainted", warning=True
        )
        ctx.keep(_POWER)
        return switch.annotation not in host.metadata.annotations
    is_off = was_sent and switch.annotation in host.metadata.annotations and host.status.powered_on is False
    fence = ctx.recorded(_TAINT, Taints) or patient.fence
    is_drained = await _is_drained(fence, ctx) if is_off and fence else True
    ctx.keep(_TAINT)
    await ctx.external(_POWER, PowerCuts, switch, host)
    if not (was_sent and is_drained):
        ctx.wake_at(datetime.now(UTC) + _POLL)
    return is_off and is_drained


async def _is_drained(fence: Fence, ctx: Context) -> bool:
    """Taints the Node. A Node that is missing or out of reach does not hold the reboot up."""
    was_tainted = ctx.origin(_TAINT) is not None
    try:
        workload = await Workload.of(fence.cluster, ctx)
        if await workload.node(fence.node) is None:
            return True
        try:
            await ctx.external(_TAINT, Taints, fence, None)
        except AlreadyExists:
            was_tainted = True  # The taint is somebody else's, and stays.
        # Pods are evicted only some time after the taint has been set.
        pods = await workload.items("/api/v1/pods", fieldSelector=f"spec.nodeName={fence.node}")
        volumes = await workload.items("/apis/storage.k8s.io/v1/volumeattachments")
    except TenureError as error:
        if isinstance(error.__cause__, ApiError) and error.__cause__.code == 409:
            return False  # Someone else has just written to the Node.
        ctx.event(
            "NotFenced", f"the host is rebooted without fencing Node {fence.node}: {error}", warning=True
        )
        return True
    is_evicting = any("deletionTimestamp" in pod["metadata"] for pod in pods)
    is_attached = any(volume["spec"].get("nodeName") == fence.node for volume in volumes)
    return was_tainted and not (is_evicting or is_attached)


async def _after_a_timeout(
    status: RemediationStatus, strategy: Strategy, patient: _Patient, ctx: Context
) -> RemediationStatus:
    retries = status.retry_count or 0
    if retries < strategy.retry_limit:
        return _enter("Running", replace(status, retry_count=retries + 1), ctx)
    # The host is marked first, since Cluster API may then delete the Machine at once.
    if UNHEALTHY not in patient.host.metadata.annotations:
        await ctx.patch(patient.host, {"metadata": {"annotations": {UNHEALTHY: "capm3/UnhealthyNode"}}})
    await _ask_for_replacement(patient.machine, ctx)
    ctx.event(
        "GivenUp",
        f"{retries + 1} reboots did not help, so {patient.machine.ref} is to be replaced",
        warning=True,
    )
    return replace(status, phase="Deleting machine")


async def _ask_for_replacement(machine: Machine, ctx: Context) -> None:
    """The model of a Machine is partial, and a patch replaces whole lists. So it is read afresh."""
    path = kind_of(machine).path(machine.namespace, machine.name)
    whole = await ctx.request("GET", path)
    if whole is None:
        return
    stored: dict[str, Any] = whole.get("status", {})
    wanted = {
        "type": "OwnerRemediated",
        "status": "False",
        "reason": "WaitingForRemediation",
        "message": "Rebooting the host did not make the Machine healthy",
        "lastTransitionTime": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
    }

    def with_it(holder: dict[str, Any], **more: object) -> dict[str, Any]:
        others = [each for each in holder.get("conditions", ()) if each["type"] != wanted["type"]]
        return {"conditions": [*others, {**wanted, **more}]}

    old = with_it(stored.get("deprecated", {}).get("v1beta1", {}), severity="Warning")
    status = with_it(stored, observedGeneration=machine.metadata.generation) | {
        "deprecated": {"v1beta1": old}
    }
    guard = {"uid": machine.metadata.uid, "resourceVersion": whole["metadata"]["resourceVersion"]}
    await ctx.request("PATCH", f"{path}/status", {"metadata": guard, "status": status})


async def _inherit(remediation: Metal3Remediation, ctx: Context) -> list[Inherited]:
    """What a remediation of upstream's has done so far."""
    patient = await _patient(remediation, ctx)
    if isinstance(patient, str):
        return []
    inherited, host = [], patient.host
    if fence := patient.fence:
        # A workload cluster that is out of reach must not keep the host off.
        with contextlib.suppress(TenureError):
            node = await (await Workload.of(fence.cluster, ctx)).node(fence.node)
            inherited += [Inherited(_TAINT, Taints, fence, node.name)] if node and is_tainted(node) else []
    for key in sorted(key for key in host.metadata.annotations if key.startswith(_ANNOTATION))[:1]:
        inherited.append(Inherited(_POWER, PowerCuts, Switch(host=host.name, annotation=key), host.name))
    return inherited


def _report(outcome: Outcome[RemediationStatus]) -> RemediationStatus:
    """The kind has no conditions, so events say what it waits for."""
    return outcome.status
