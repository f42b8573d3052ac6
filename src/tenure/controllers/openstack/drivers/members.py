"""A control-plane machine's place in a pool of the API's load balancer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tenure import Busy, Failure, Fix, Handle, Present, Refused, Seen, Tagged, Wait
from tenure.controllers.openstack.cloud.api import Cloud, Record, part
from tenure.controllers.openstack.cloud.errors import ApiError
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.cloud.site import PartSite
from tenure.controllers.openstack.drivers.marked import Want
from tenure.controllers.openstack.drivers.marks import marker_of, tags_with
from tenure.controllers.openstack.drivers.parts import Parts, is_meant, with_prefix

_GOING = ("PENDING_DELETE", "DELETED")


class Members(Parts):
    """Octavia takes one change to a load balancer at a time, and answers the others with 409."""

    name = "openstack-member"
    stateful = False
    collection = "members"
    identity = Tagged(settles_within=60)

    async def find(self, at: Handle[PartSite]) -> Seen[Record]:
        cloud, found, pending = await connect(at), [], None
        for pool in await cloud.own("pools", name=at.site.pool):
            ours = [each for each in await members_of(cloud, pool) if is_meant(at, each)]
            settled = all(each.resource["provisioning_status"] == "ACTIVE" for each in ours)
            if not (ours and settled and not at.deleting):
                id, state = await _balancer_of(cloud, pool)
                if state in _GOING:
                    continue
                if state.startswith("PENDING_") and (ours or not at.deleting):
                    pending = Busy(f"load balancer {id} is {state}", ours[0] if ours else None)
            found += ours
        return pending or found

    async def find_many(self, ats: Sequence[Handle[PartSite]]) -> list[Present[Record]]:
        """Octavia lists members only by pool, so this takes two requests for each pool."""
        cloud = await connect(ats[0])
        return [
            member
            for name in sorted({at.site.pool for at in ats})
            for pool in await cloud.own("pools", name=name)
            for member in await members_of(cloud, pool)
            if member.resource["provisioning_status"] == "ACTIVE"
        ]

    async def body(self, cloud: Cloud, at: Handle[PartSite], want: Want) -> Record:
        fields = dict(want.fields)
        pools = await cloud.own("pools", name=at.site.pool, loadbalancer_id=fields.pop("balancer"))
        if len(pools) != 1:
            raise Failure("NotFound", f"the load balancer has {len(pools)} pools named {at.site.pool}")
        own = {"name": at.site.name, "address": at.site.address, "tags": [*want.tags, at.marker]}
        return {"pool": pools[0]["id"], "member": fields | own}

    async def post(self, cloud: Cloud, at: Handle[PartSite], want: Want, body: Record) -> Record:
        try:
            reply = await cloud.send(
                "POST", "pools", body["pool"], "members", body={"member": body["member"]}
            )
        except ApiError as error:
            if error.status == 409 and error.changed_nothing:
                raise Refused(f"Octavia cannot add {at.site.name} now", reason="Busy") from error
            raise
        return dict(part(reply, "member", dict))

    def fixes(self, at: Handle[PartSite], want: Want, found: Record) -> Iterator[Fix]:
        if found["provisioning_status"] == "ERROR":
            raise Failure(
                "LoadBalancerError",
                f"member {found['id']} is in ERROR; delete it, and Tenure creates it again",
            )
        return iter(())

    async def mark(self, at: Handle[PartSite], found: Record) -> None:
        await _change(await connect(at), "PUT", found, {"member": {"tags": tags_with(found, (), at.marker)}})

    async def delete(self, at: Handle[PartSite], found: Record) -> None:
        await _change(await connect(at), "DELETE", found)

    async def marked(self, at: Handle[PartSite]) -> list[Present[Record]]:
        cloud = await connect(at)
        pools = await cloud.own("pools") if await cloud.offers("load-balancer") else []
        return with_prefix([each for pool in pools for each in await members_of(cloud, pool)], at.marker)


async def members_of(cloud: Cloud, pool: Record) -> list[Present[Record]]:
    if not pool["members"]:
        return []
    found = await cloud.pages(
        "members", lambda query: cloud.send("GET", "pools", pool["id"], "members", query=query), {}
    )
    return [
        Present(each["id"], each | {"pool": pool}, marker=marker_of(each))
        for each in found
        if each["provisioning_status"] != "DELETED"
    ]


async def _balancer_of(cloud: Cloud, pool: Record) -> tuple[str, str]:
    id = pool["loadbalancers"][0]["id"]
    found = await cloud.own("loadbalancers", id=id)
    return id, found[0]["provisioning_status"] if found else "DELETED"


async def _change(cloud: Cloud, method: str, member: Record, body: object = None) -> None:
    try:
        await cloud.send(method, "pools", member["pool"]["id"], "members", member["id"], body=body)
    except ApiError as error:
        if error.status == 409:
            id, state = await _balancer_of(cloud, member["pool"])
            if state == "ERROR":
                message = f"load balancer {id} is in ERROR, so member {member['id']} cannot be changed"
                raise Failure("LoadBalancerError", f"{message}; fail it over or delete it") from None
            raise Wait("Busy", f"load balancer {id} is busy with another change") from None
        if not (method == "DELETE" and error.says_missing):
            raise
