"""A machine's pause hook: what stops it, and what it must still do for its host meanwhile."""

from __future__ import annotations

import functools
import json
from typing import Any

from tenure import ApiError, Context, Index, OwnerReference, Paused, Permission, Wait, kind_of
from tenure.controllers.capi.cluster import CLUSTER_NAME, PAUSED, Cluster, is_paused
from tenure.controllers.capi.machine import Machine
from tenure.controllers.metal3.machines.changes import disowning
from tenure.controllers.metal3.machines.status import PausePending
from tenure.controllers.metal3.machines.templates import spec_of
from tenure.controllers.metal3.models.foreign import owner_of
from tenure.controllers.metal3.models.hosts import (
    BLOCK_MOVE,
    BY_MACHINE,
    HOST_PAUSED,
    PAUSED_BY_US,
    STATUS_SNAPSHOT,
    BareMetalHost,
)
from tenure.controllers.metal3.models.machines import Metal3Machine

PERMISSIONS = (
    Permission("customresourcedefinitions.apiextensions.k8s.io", ["get"]),
    # Under OwnerReferencesPermissionEnforcement, changing an object's owners takes this verb.
    Permission("baremetalhosts.metal3.io", ["delete"]),
)

_CLUSTERCTL = "clusterctl.cluster.x-k8s.io"
_BY_OWNER = Index(BareMetalHost, lambda host: [owner.uid for owner in host.metadata.owner_references])


async def follow_pauses(machine: Metal3Machine, ctx: Context) -> None:
    name = machine.metadata.labels.get(CLUSTER_NAME) or await _cluster_of_owner(machine, ctx)
    cluster = await ctx.get(Cluster, name, status=False) if name else None
    if cluster and cluster.spec.paused:
        raise Paused(
            f"{cluster.ref} has spec.paused", meanwhile=functools.partial(_pause_hosts, machine, ctx)
        )
    owned = await ctx.list(_BY_OWNER, machine.metadata.uid) if machine.deleting else []
    disown = functools.partial(_disown, machine, owned, ctx)
    if is_paused(machine):
        raise Paused(f"{machine.ref} has annotation {PAUSED}", meanwhile=disown)
    if owned:
        # This cannot be left to the driver, which is not called for a host that is retained.
        raise Paused("the garbage collector would delete its host", meanwhile=disown)


async def _cluster_of_owner(metal3_machine: Metal3Machine, ctx: Context) -> str:
    owner = owner_of(metal3_machine, Machine)
    machine = await spec_of(Machine, owner.name, ctx) if owner else None
    return machine.spec.cluster_name if machine else ""


async def _disown(machine: Metal3Machine, hosts: list[BareMetalHost], ctx: Context) -> None:
    for host in hosts:
        await ctx.patch(host, {"metadata": disowning(host, machine.name)})
    if hosts:
        raise Wait("Updating", f"{hosts[0].ref} no longer has this machine as an owner", seconds=0)


async def _pause_hosts(machine: Metal3Machine, ctx: Context) -> None:
    """Pauses the host, stores its status for the operator of another cluster, and lets a move go on."""
    for host in await ctx.list(BY_MACHINE, (machine.namespace, machine.name)):
        annotations = host.metadata.annotations
        # After a move the host has no status, and the annotation is the only copy.
        has_snapshot = STATUS_SNAPSHOT in annotations or not host.state
        if HOST_PAUSED in annotations and BLOCK_MOVE not in annotations and has_snapshot:
            continue
        if _is_changing(host):
            raise PausePending(f"the host is paused once it has settled: {host.summary}")
        obstacle = await _obstacle_to_a_move(host, ctx)
        wanted: dict[str, str | None] = {
            HOST_PAUSED: annotations.get(HOST_PAUSED, PAUSED_BY_US),
            BLOCK_MOVE: "" if obstacle else None,
            STATUS_SNAPSHOT: await _snapshot(host, ctx) if host.state else annotations.get(STATUS_SNAPSHOT),
        }
        if changes := {key: value for key, value in wanted.items() if annotations.get(key) != value}:
            await ctx.patch(host, {"metadata": {"annotations": changes}})
        if obstacle:
            raise PausePending(f"{host.ref} is paused, but `clusterctl move` is held back: {obstacle}")


def _is_changing(host: BareMetalHost) -> bool:
    return host.state in ("provisioning", "deprovisioning")


async def _snapshot(host: BareMetalHost, ctx: Context) -> str:
    """The model is partial, so this takes a live read. If that is newer, the next patch is refused."""
    whole: Any = await ctx.request("GET", kind_of(host).path(host.namespace, host.name))
    status = {key: value for key, value in (whole or {}).get("status", {}).items() if key != "hardware"}
    return json.dumps(status, sort_keys=True, separators=(",", ":"))


async def _obstacle_to_a_move(host: BareMetalHost, ctx: Context) -> str:
    """A move that left hosts behind would strand their machines. Their HardwareData must go along too."""
    for_hosts = [] if owner_of(host, Metal3Machine) else [f"{_CLUSTERCTL}/move-hierarchy"]
    needs = {
        "baremetalhosts.metal3.io": [_CLUSTERCTL, *for_hosts],
        "hardwaredata.metal3.io": [_CLUSTERCTL, f"{_CLUSTERCTL}/move"],
    }
    for name, labels in needs.items():
        reference = OwnerReference(
            api_version="apiextensions.k8s.io/v1", kind="CustomResourceDefinition", name=name, uid=""
        )
        try:
            crd = await ctx.owner(reference)
        except ApiError as error:
            if error.code != 403:
                raise
            return ""  # An installation with Roles only cannot tell.
        if crd and (missing := [f"{label}=" for label in labels if label not in crd.labels]):
            return f"it would leave objects behind; run `kubectl label crd {name} {' '.join(missing)}`"
    return ""
