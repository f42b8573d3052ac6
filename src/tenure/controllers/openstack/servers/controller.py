"""The controller of OpenStackServers. Teardown goes: server, volumes, trunks and ports, claim."""

from __future__ import annotations

import contextlib

from tenure import Context, Controller, Namespace, Owned, Secret, TenureError, Wait, controller
from tenure.controllers.capi.cluster import CLUSTER_NAME, Cluster, follow_cluster, stop_if_annotated
from tenure.controllers.capi.ipam import IPAddress, IPAddressClaim
from tenure.controllers.capi.upstream import READ_LEASES
from tenure.controllers.openstack.drivers.ports import Ports, Trunks
from tenure.controllers.openstack.drivers.servers import Servers
from tenure.controllers.openstack.drivers.volumes import Volumes
from tenure.controllers.openstack.models.cluster import GROUP, OpenStackCluster
from tenure.controllers.openstack.models.identity import OpenStackClusterIdentity
from tenure.controllers.openstack.models.image import Image
from tenure.controllers.openstack.models.machine import OpenStackMachine, OpenStackServer
from tenure.controllers.openstack.servers import boot, conditions, requests, takeover
from tenure.controllers.openstack.steps.owner import owner_named
from tenure.controllers.openstack.steps.upstream import Upstream

_CLAIM = Owned(
    IPAddressClaim,
    finalizer=f"openstackmachine.{GROUP}/ip-claim",
    adopt=lambda claim: owner_named(claim, OpenStackServer),
    immutable=True,
    prune=False,
    last=True,
)


def server_controller(upstream: Upstream) -> Controller[OpenStackServer]:
    async def pause(server: OpenStackServer, ctx: Context) -> None:
        await upstream.give_way(ctx)
        stop_if_annotated(server)
        if name := server.metadata.labels.get(CLUSTER_NAME):
            missing = Wait("ClusterMissing", f"Cluster {server.namespace}/{name} does not exist")
            await follow_cluster(server, name, ctx, missing=missing)

    declare = controller(
        OpenStackServer,
        finalizer=f"openstackserver.{GROUP}",
        reads=[Cluster, OpenStackMachine],
        may_read=[OpenStackCluster, Image, IPAddress, Namespace],
        optional=[Cluster, OpenStackMachine, OpenStackCluster],
        uses=[OpenStackClusterIdentity, Secret],
        owns=[_CLAIM],
        drivers=[Ports, Trunks, Volumes, Servers],
        permissions=[READ_LEASES],
        pause=pause,
        gate=_name_subports,
        inherit=takeover.inherit,
        report=conditions.report,
    )
    return declare(boot.describe)


async def _name_subports(server: OpenStackServer, ctx: Context) -> None:
    """Holds nothing up. It is a gate because nothing else runs just before teardown."""
    for i, port in enumerate(server.status.resources.ports if server.status.resources else ()):
        if ctx.origin(requests.TRUNK.format(i)):
            with contextlib.suppress(TenureError):
                for trunk in await takeover.cloud_of(server, ctx).own("a trunk", "trunks", port_id=port.id):
                    if ids := sorted(each["port_id"] for each in trunk["sub_ports"]):
                        note = f"the subports of trunk {trunk['id']} are not ours, and stay: {', '.join(ids)}"
                        ctx.event("SubportsLeft", note, warning=True)
