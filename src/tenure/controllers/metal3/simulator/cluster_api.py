"""A stand-in for the little of Cluster API that a machine waits for. It makes no Machines."""

from __future__ import annotations

import asyncio
from pathlib import Path
from typing import Any

from tenure import Context, Controller, HttpClient, Meta, Outcome, Secret, controller, replace
from tenure.controllers.capi.cluster import Cluster, ClusterInitialization, ClusterStatus
from tenure.controllers.capi.machine import Machine, MachineStatus, NamedObject
from tenure.controllers.metal3.models.clusters import Metal3Cluster
from tenure.controllers.metal3.models.hosts import BareMetalHost
from tenure.controllers.metal3.models.machines import Metal3Machine
from tenure.controllers.metal3.simulator.hosts import node_name


def cluster_api_controllers(workload_service: str) -> list[Controller[Any]]:
    """Every Cluster gets the workload cluster that `tenure.local.on_demand` serves at this URL."""

    @controller(Cluster, name="simulated-clusters", reads=[Metal3Cluster], owns=[Secret], report=_report)
    async def simulated_clusters(cluster: Cluster, ctx: Context) -> ClusterStatus:
        named = cluster.spec.infrastructure_ref
        infrastructure = await ctx.get(Metal3Cluster, named.name) if named else None
        if not (infrastructure and infrastructure.status.provisioned):
            return cluster.status
        data = {"value": await _kubeconfig(workload_service)}
        await ctx.owns(Secret(metadata=Meta(name=f"{cluster.name}-kubeconfig"), data=data))
        return ClusterStatus(initialization=ClusterInitialization(infrastructure_provisioned=True))

    return [simulated_clusters, simulated_machines]


def _report(outcome: Outcome[Any]) -> Any:
    return outcome.status


@controller(Machine, name="simulated-machines", reads=[Metal3Machine, BareMetalHost], report=_report)
async def simulated_machines(machine: Machine, ctx: Context) -> MachineStatus:
    named = machine.spec.infrastructure_ref
    metal3_machine = await ctx.get(Metal3Machine, named.name) if named else None
    if not (metal3_machine and metal3_machine.status.provisioned):
        return machine.status
    host = await ctx.get(BareMetalHost, metal3_machine.annotated_host, status=False)
    return replace(machine.status, node_ref=NamedObject(name=node_name(host))) if host else machine.status


async def _kubeconfig(workload_service: str) -> bytes:
    http = HttpClient(workload_service, timeout=120)
    try:
        path = await http.request("GET", "kubeconfig", str)
    finally:
        await http.close()
    return await asyncio.to_thread(Path(path).read_bytes)
