"""The Machine and the clusters that an OpenStackMachine belongs to."""

from __future__ import annotations

from tenure import Context, Resource
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster
from tenure.controllers.capi.machine import Machine
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.steps.owner import owner_named

STANDALONE = "tenure.dev/machine"
"""Names the Machine in place of an owner reference, where Cluster API is not running to set one."""


async def machine_of(obj: Resource, ctx: Context) -> Machine | None:
    name = owner_named(obj, Machine) or obj.metadata.annotations.get(STANDALONE)
    return await ctx.get(Machine, name, status=False) if name else None


def cluster_name_of(obj: Resource, machine: Machine | None) -> str:
    by_machine = machine and (machine.metadata.labels.get(CLUSTER_NAME) or machine.spec.cluster_name)
    return by_machine or obj.metadata.labels.get(CLUSTER_NAME, "")


async def infrastructure_name(cluster_name: str, ctx: Context) -> str:
    """Without a reference, the OpenStackCluster is taken to have its Cluster's name."""
    cluster = await ctx.get(Cluster, cluster_name, status=False)
    reference = cluster and cluster.spec.infrastructure_ref
    return reference.name if reference else cluster_name


async def infrastructure_of(cluster_name: str, ctx: Context) -> OpenStackCluster | None:
    return (
        await ctx.get(OpenStackCluster, await infrastructure_name(cluster_name, ctx))
        if cluster_name
        else None
    )
