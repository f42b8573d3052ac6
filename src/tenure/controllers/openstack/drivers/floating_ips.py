"""Floating IPs that a cluster or a pool allocated. They have no name, so their description finds them."""

from __future__ import annotations

from collections.abc import Mapping

from tenure import Handle, Wait
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.cloud.site import PartSite, Site
from tenure.controllers.openstack.drivers.marked import Marked, Want, listed_by_id
from tenure.controllers.openstack.drivers.marks import stamped
from tenure.controllers.openstack.drivers.parts import NeutronParts


class FloatingIPs(Marked[Want]):
    name = "openstack-floating-ip"
    stateful = False
    collection = "floatingips"
    find_many = listed_by_id

    def name_at(self, site: Site) -> str:
        return ""

    def likely(self, at: Handle[Site]) -> Mapping[str, str]:
        return {"description": stamped(at.site.description, at.marker)}


class PoolIPs(NeutronParts):
    name = "openstack-pool-floating-ip"
    stateful = False
    collection = "floatingips"

    def likely(self, at: Handle[PartSite]) -> Mapping[str, str]:
        return {"description": stamped(pool_description(at.owner.name), at.marker)}

    async def delete(self, at: Handle[PartSite], found: Record) -> None:
        if port := found["port_id"]:
            raise Wait("InUse", f"floating IP {found['floating_ip_address']} is attached to port {port}")
        await super().delete(at, found)


def pool_description(pool: str) -> str:
    return f"Created by cluster-api-provider-openstack OpenStackFloatingIPPool {pool}"
