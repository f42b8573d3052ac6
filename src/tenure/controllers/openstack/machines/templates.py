"""The controller of OpenStackMachineTemplates, which tells the cluster autoscaler what a node will have."""

from __future__ import annotations

from tenure import Context, Controller, Namespace, Paused, Secret, Wait, controller
from tenure.controllers.capi.cluster import Cluster, follow_cluster, stop_if_annotated
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.openstack.cloud import compute
from tenure.controllers.openstack.cloud.api import Cloud, Record, part
from tenure.controllers.openstack.cloud.site import part_site_for
from tenure.controllers.openstack.drivers.ports import Ports
from tenure.controllers.openstack.machines.ingress import WAITING_FOR_CLUSTER
from tenure.controllers.openstack.machines.relatives import infrastructure_name
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.identity import OpenStackClusterIdentity
from tenure.controllers.openstack.models.image import Image
from tenure.controllers.openstack.models.machine_spec import RootVolume
from tenure.controllers.openstack.models.templates import (
    MachineTemplateStatus,
    NodeInfo,
    OpenStackClusterTemplate,
    OpenStackMachineTemplate,
)
from tenure.controllers.openstack.servers.resolving import flavor_named, image_id
from tenure.controllers.openstack.steps.lookups import Lookups
from tenure.controllers.openstack.steps.owner import owner_named
from tenure.controllers.openstack.steps.upstream import Upstream


def template_controller(upstream: Upstream) -> Controller[OpenStackMachineTemplate]:
    async def pause(template: OpenStackMachineTemplate, ctx: Context) -> None:
        stop_if_annotated(template)
        alone = Paused(f"the Cluster that owns {template.ref} does not exist")
        await follow_cluster(template, owner_named(template, Cluster), ctx, missing=alone)
        await upstream.give_way(ctx)

    declare = controller(
        OpenStackMachineTemplate,
        # A ClusterClass's own templates never get a Cluster as owner. Only their copies do.
        serves=lambda template: owner_named(template, Cluster) is not None,
        reads=[Cluster, OpenStackCluster],
        # The cluster template has no controller. Naming it here gives it its CRD and its webhooks.
        may_read=[OpenStackClusterIdentity, Image, Namespace, OpenStackClusterTemplate],
        optional=[Cluster],
        uses=[Secret],
        drivers=[Ports],
        permissions=[READ_LEASES],
        pause=pause,
    )
    return declare(_describe)


async def _describe(template: OpenStackMachineTemplate, ctx: Context) -> MachineTemplateStatus:
    if template.status.capacity:
        return template.status  # What it follows from cannot change.
    spec, name = template.spec.template.spec, owner_named(template, Cluster) or ""
    if (identity := spec.identity_ref) is None:
        cluster = await ctx.get(OpenStackCluster, await infrastructure_name(name, ctx), status=False)
        if cluster is None:
            raise Wait(WAITING_FOR_CLUSTER, f"the OpenStackCluster of Cluster {name} does not exist")
        identity = cluster.spec.identity_ref
    cloud = Lookups(ctx, Ports, part_site_for(identity, template.namespace, name))

    async def flavor_by_id(cloud: Cloud) -> Record:
        return dict(
            part(await compute.nova(cloud, "GET", compute.path_of("flavors", spec.flavor.id)), "flavor", dict)
        )

    if spec.flavor.filter:
        flavor = await flavor_named(cloud, spec.flavor.filter.name)
    else:
        flavor = await cloud.consult("read the flavor", flavor_by_id)
    path = compute.path_of("images", await image_id(cloud, spec.image))
    image = await cloud.consult("read the image", lambda cloud: cloud.request("image", "GET", path))
    node = NodeInfo(operating_system=image["os_type"]) if image.get("os_type") else None
    return MachineTemplateStatus(capacity=capacity_of(flavor, spec.root_volume), node_info=node)


def capacity_of(flavor: Record, root: RootVolume | None) -> dict[str, str]:
    amounts = {
        "cpu": (flavor["vcpus"], ""),
        "memory": (flavor["ram"], "Mi"),
        "ephemeral-storage": (flavor.get("OS-FLV-EXT-DATA:ephemeral"), "Gi"),
        "storage": (root.size_gib if root else flavor["disk"], "Gi"),
    }
    return {name: f"{number}{unit}" for name, (number, unit) in amounts.items() if number}
