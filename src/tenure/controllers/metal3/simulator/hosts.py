"""A stand-in for baremetal-operator. It takes each host through the operator's states, one in each reconcile.

A provisioned host joins its Cluster as a Node with the label `metal3.io/uuid`. These annotations on a host
make it misbehave:

- `simulator.tenure.dev/stay`: states, separated by commas, that the host does not leave.
- `simulator.tenure.dev/fail`: `provisioning`, `deprovisioning` or `power`, which then fails; or `join`.
"""

from __future__ import annotations

import json
import zlib
from datetime import UTC, datetime, timedelta

from tenure import Context, Outcome, OwnerReference, Secret, controller, from_json, replace
from tenure.controllers.capi.cluster import CLUSTER_NAME
from tenure.controllers.metal3.models.hosts import (
    DETACHED,
    HOST_PAUSED,
    REBOOT_PREFIX,
    STATUS_SNAPSHOT,
    UUID_LABEL,
    BareMetalHost,
    Hardware,
    HostStatus,
    Nic,
    Provisioning,
)
from tenure.controllers.metal3.neighbours.workload import HOSTNAME_LABEL, NODES, Workload

STAY, FAIL = "simulator.tenure.dev/stay", "simulator.tenure.dev/fail"

_STEP = timedelta(seconds=0.05)
_FIRST_STATES = {
    "": "registering",
    "registering": "inspecting",
    "inspecting": "preparing",
    "preparing": "available",
}


def next_status(host: BareMetalHost) -> HostStatus:
    """The status after one more step."""
    annotations, state = host.metadata.annotations, host.state
    failing = annotations.get(FAIL, "")
    if state in annotations.get(STAY, "-").split(","):
        return host.status
    error = f"{state} has failed, as {FAIL} asks" if failing == state != "" else ""
    if state in _FIRST_STATES:
        state = _FIRST_STATES[state]
    elif state == "available" and host.has_image and host.spec.online:
        state = "provisioning"
    elif state in ("provisioning", "provisioned") and not host.has_image:
        state, error = "deprovisioning", ""
    elif not error:
        state = {"provisioning": "provisioned", "deprovisioning": "available"}.get(state, state)
    is_held_off = state == "provisioned" and bool(_reboots(host)) and not host.spec.disable_power_off
    powered_on = state in ("inspecting", "provisioning", "deprovisioning") or (
        host.spec.online and not is_held_off
    )
    if failing == "power" and state == "provisioned" and powered_on != host.status.powered_on:
        powered_on, error = bool(host.status.powered_on), f"the BMC does not answer, as {FAIL} asks"
    return HostStatus(
        hardware=host.status.hardware if state in ("registering", "inspecting") else _hardware(host),
        provisioning=Provisioning(id=host.status.provisioning.id or host.metadata.uid, state=state),
        powered_on=powered_on,
        operational_status="error" if error else "OK",
        error_message=error,
    )


def _reboots(host: BareMetalHost) -> list[str]:
    return [key for key in host.metadata.annotations if key.startswith(REBOOT_PREFIX)]


def _hardware(host: BareMetalHost) -> Hardware:
    if host.status.hardware.nics:
        return host.status.hardware
    a, b, c, d = zlib.crc32(host.name.encode()).to_bytes(4)
    macs = [f"{first}:{a:02x}:{b:02x}:{c:02x}:{d:02x}" for first in ("52:54", "52:55")]
    first = Nic(name="eth0", mac=host.spec.boot_mac_address or macs[0], ip=f"10.{b}.{c}.{d}")
    return Hardware(hostname=host.name, nics=(first, Nic(name="eth1", mac=macs[1])))


def _report(outcome: Outcome[HostStatus]) -> HostStatus:
    return outcome.status


@controller(BareMetalHost, name="simulated-hosts", reads=[Secret], report=_report, filtered=False)
async def simulated_hosts(host: BareMetalHost, ctx: Context) -> HostStatus:
    annotations = host.metadata.annotations
    if HOST_PAUSED in annotations or (DETACHED in annotations and host.state in ("available", "provisioned")):
        return host.status
    if STATUS_SNAPSHOT in annotations and not host.state:
        ctx.wake_at(datetime.now(UTC) + _STEP)
        return replace(
            from_json(json.loads(annotations[STATUS_SNAPSHOT]), HostStatus), hardware=_hardware(host)
        )
    restarts = _reboots(host) if host.spec.disable_power_off else []
    ctx.amend(annotations=dict.fromkeys([STATUS_SNAPSHOT, *restarts]))
    status = next_status(host)
    if status != host.status:
        ctx.wake_at(datetime.now(UTC) + _STEP)
    step = host.state, status.provisioning.state
    if step == ("provisioning", "provisioned") and annotations.get(FAIL) != "join":
        await _join(host, ctx)
    if step == ("deprovisioning", "available"):
        await _leave(host, ctx)
        is_wiped = host.spec.automated_cleaning_mode != "disabled"
        ctx.event("Deprovisioned", "the disks have been wiped" if is_wiped else "the disks have been kept")
    return status


def node_name(host: BareMetalHost) -> str:
    """Simulated clusters may share one API server."""
    return f"{host.namespace}.{host.name}"


async def _workload(host: BareMetalHost, ctx: Context) -> Workload | None:
    cluster = host.metadata.labels.get(CLUSTER_NAME)
    if not cluster:
        return None
    # A host joins and leaves only once, so a Secret that is late in the cache must not count as missing.
    secret = OwnerReference(api_version="v1", kind="Secret", name=f"{cluster}-kubeconfig", uid="")
    exists = await ctx.get(Secret, secret.name) or await ctx.owner(secret)
    return await Workload.of(cluster, ctx) if exists else None


async def _join(host: BareMetalHost, ctx: Context) -> None:
    workload = await _workload(host, ctx)
    if workload and not await workload.node(node_name(host)):
        labels = {UUID_LABEL: host.metadata.uid, HOSTNAME_LABEL: host.status.hardware.hostname}
        node = {"metadata": {"name": node_name(host), "labels": labels}}
        await ctx.request("POST", NODES, node, kubeconfig=workload.kubeconfig)


async def _leave(host: BareMetalHost, ctx: Context) -> None:
    """In a real cluster, Cluster API deletes the Node."""
    workload = await _workload(host, ctx)
    if workload and await workload.node(node_name(host)):
        await ctx.request("DELETE", f"{NODES}/{node_name(host)}", kubeconfig=workload.kubeconfig)
