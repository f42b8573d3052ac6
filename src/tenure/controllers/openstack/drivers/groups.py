"""Security groups, and keeping their rules exact."""

from __future__ import annotations

from collections.abc import Mapping

from tenure import Handle
from tenure.controllers.openstack import rules
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.drivers.marked import Marked, Want
from tenure.controllers.openstack.drivers.network import in_use
from tenure.controllers.openstack.site import Site


class SecurityGroups(Marked[Want]):
    name = "openstack-security-group"
    collection = "security_groups"

    def name_at(self, site: Site) -> str:
        return f"k8s-cluster-{site.base}-secgroup-{site.role}"

    def description_at(self, site: Site) -> str:
        return "Cluster API managed group"

    async def delete(self, at: Handle[Site], found: Record) -> None:
        cloud = await connect(at)
        if users := await cloud.list("ports", security_groups=found["id"]):
            raise in_use(f"security group {found['id']}", users)
        await cloud.delete(self.collection, found["id"])


async def set_rules(cloud: Cloud, group: Record, wanted: Mapping[rules.Rule, str]) -> None:
    missing, surplus = rules.compare(wanted, group["security_group_rules"])
    # New rules first, so that traffic which both the old and the new ones allow is never cut.
    if missing:
        bodies = [rules.body(rule, wanted[rule], group["id"]) for rule in missing]
        await cloud.send("POST", "security_group_rules", body={"security_group_rules": bodies})
    for id in surplus:
        await cloud.delete("security_group_rules", id)
