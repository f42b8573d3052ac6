"""What the drivers of servers, machines and pools share.

The names of their resources lack the namespace, so two objects may use the same. Only a marker or a recorded
ID finds such a resource, and another one of the same name is not in its way.
"""

from __future__ import annotations

import abc
from collections.abc import Mapping

from tenure import Handle, Inventory, Present, Refused
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.cloud.site import PartSite, part_site_for
from tenure.controllers.openstack.drivers.marked import Tagging, Want, listed_by_id
from tenure.controllers.openstack.drivers.marks import stamped
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.machine import OpenStackServer
from tenure.controllers.openstack.models.pool import OpenStackFloatingIPPool


class Parts(Tagging[PartSite, Want]):
    def likely(self, at: Handle[PartSite]) -> Mapping[str, str]:
        return {"name": at.site.name}

    async def search(self, cloud: Cloud, at: Handle[PartSite]) -> list[Present[Record]]:
        return [each for each in await super().search(cloud, at) if is_meant(at, each)]

    async def create(self, at: Handle[PartSite], want: Want) -> str:
        name = at.site.name or "a floating IP"
        with Refused.on_any_error(f"cannot prepare {name}"):
            cloud = await connect(at)
            body = await self.body(cloud, at, want)
        with Refused.if_nothing_changed(f"OpenStack refused to create {name}"):
            return str((await self.post(cloud, at, want, body))["id"])

    @abc.abstractmethod
    async def body(self, cloud: Cloud, at: Handle[PartSite], want: Want) -> Record:
        """The fields of the create, with the marker. It may read, but must not write."""

    async def post(self, cloud: Cloud, at: Handle[PartSite], want: Want, body: Record) -> Record:
        return await cloud.create(self.collection, body)

    async def sites(self, cluster: Inventory) -> list[tuple[str, PartSite]]:
        users = [
            *await cluster.list(OpenStackCluster),
            *await cluster.list(OpenStackServer),
            *await cluster.list(OpenStackFloatingIPPool),
        ]
        logins = {(each.namespace, each.spec.identity_ref) for each in users}  # type: ignore[attr-defined]
        return [(namespace, part_site_for(identity, namespace)) for namespace, identity in logins]

    def same_place(self, recorded: PartSite, site: PartSite) -> bool:
        return (recorded.name, recorded.pool, recorded.address) == (site.name, site.pool, site.address)


class NeutronParts(Parts):
    find_many = listed_by_id

    async def body(self, cloud: Cloud, at: Handle[PartSite], want: Want) -> Record:
        named = {"name": at.site.name} if at.site.name else {}
        return {**want.fields, **named, "description": stamped(want.fields["description"], at.marker)}


def is_meant(at: Handle[PartSite], found: Present[Record]) -> bool:
    return found.id == at.id or found.marker == at.marker


def with_prefix(found: list[Present[Record]], prefix: str) -> list[Present[Record]]:
    return [each for each in found if (each.marker or "").startswith(prefix)]
