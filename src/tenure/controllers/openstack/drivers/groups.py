"""Security groups, and keeping their rules exact."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterator, Mapping

from tenure import Difference, Fix, Handle
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.cloud.site import Site
from tenure.controllers.openstack.drivers import rules
from tenure.controllers.openstack.drivers.marked import Marked, Want, fix, listed_by_id
from tenure.controllers.openstack.drivers.marks import marker_of, plain_tags, stamped
from tenure.controllers.openstack.drivers.network import in_use


class SecurityGroups(Marked[Want]):
    """A group has its marker in its description, and not in a tag.

    Upstream resets a group's tags whenever they differ from `spec.tags`, and fails for good if that is
    unset. So a cluster with a marker tag on its groups could not be handed back.
    """

    name = "openstack-security-group"
    stateful = False
    collection = "security_groups"
    find_many = listed_by_id
    marks_with_tag = False

    def name_at(self, site: Site) -> str:
        return f"k8s-cluster-{site.base}-secgroup-{site.role}"

    def description_at(self, site: Site) -> str:
        return "Cluster API managed group"

    def fixes(self, at: Handle[Site], want: Want, found: Record) -> Iterator[Fix]:
        # The description comes first, so that the group has a marker at every moment.
        id, described = found["id"], found.get("description") or ""
        if (description := stamped(described, at.marker)) != described:
            shown = Difference("marker", marker_of({"description": described}), at.marker)
            yield fix(at, [shown], lambda cloud: cloud.update(self.collection, id, description=description))
        before, tags = sorted(found.get("tags") or ()), sorted({*plain_tags(found), *want.tags})
        if tags != before and found["takes_tags"]:
            yield fix(
                at,
                [Difference("tags", before, tags)],
                lambda cloud: cloud.set_tags(self.collection, id, tags),
            )

    async def mark(self, at: Handle[Site], found: Record) -> None:
        for each in self.fixes(at, Want(), {**found, "takes_tags": "tags" in found}):
            await each.send()

    async def delete(self, at: Handle[Site], found: Record) -> None:
        cloud = await connect(at)
        if users := await cloud.list("ports", security_groups=found["id"]):
            raise in_use(f"security group {found['id']}", users)
        await cloud.delete(self.collection, found["id"])


def rule_changes(
    group: Record, wanted: Mapping[rules.Rule, str]
) -> tuple[list[Difference], Callable[[Cloud], Awaitable[None]]]:
    """How the group's rules differ from the wanted ones, and the requests that fix that."""
    records = {record["id"]: record for record in group["security_group_rules"]}
    missing, surplus = rules.compare(wanted, group["security_group_rules"])

    async def send(cloud: Cloud) -> None:
        # New rules first, so that traffic which both the old and the new ones allow is never cut.
        if missing:
            bodies = [rules.body(rule, wanted[rule], group["id"]) for rule in missing]
            await cloud.send("POST", "security_group_rules", body={"security_group_rules": bodies})
        for id in surplus:
            await cloud.delete("security_group_rules", id)

    added = [Difference("rules", None, rules.spelt(rule)) for rule in missing]
    removed = [Difference("rules", rules.spelt(rules.rule_of(records[id])), None) for id in surplus]
    return [*added, *removed], send
