"""The load balancer. Octavia works in the background, so every change ends the reconcile with a wait."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator

from tenure import Busy, Failure, Handle, Present, Seen, Wait
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.errors import ApiError
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.cloud.site import Site
from tenure.controllers.openstack.drivers import listeners, port_owners
from tenure.controllers.openstack.drivers.marked import Marked, Step, Want

_IN_ERROR = "LoadBalancerError"


@dataclasses.dataclass(frozen=True, kw_only=True)
class BalancerWant(Want):
    layout: listeners.Layout
    warn: Callable[[str, str], None]


class Balancers(Marked[BalancerWant]):
    name = "openstack-load-balancer"
    stateful = False
    collection = "loadbalancers"

    def __init__(self) -> None:
        self._failed: set[str] = set()
        """The load balancers that were in ERROR when we asked to delete them."""
        self._unmonitored: set[str] = set()
        """The load balancers whose provider has no health monitors."""

    def name_at(self, site: Site) -> str:
        return site.balancer_name

    async def find(self, at: Handle[Site]) -> Seen[Record]:
        cloud = await connect(at)
        matches = [_with_proof(at, match) for match in await self.search(cloud, at)]
        matches = [match for match in matches if _state(match.resource) != "DELETED"]
        ours = [match for match in matches if match.marker == at.marker or match.id == at.id]
        for match in ours or [match for match in matches if at.site.inherited and not match.marker]:
            if (state := _state(match.resource)).startswith("PENDING_"):
                if match.id in self._failed:
                    raise Wait(
                        _IN_ERROR,
                        f"load balancer {match.id} was in ERROR; deleting it until that works",
                    )
                return Busy(f"{match.id} is {state}", match)
        if at.id and not ours:
            self._failed.discard(at.id)
            self._unmonitored.discard(at.id)
            if at.site.on_own_network and (left := await self._ports_left(cloud, at, at.id)):
                return Busy(f"{at.id} is gone; waiting for Octavia to remove {port_owners.name_ports(left)}")
        return await self.completed(cloud, at, matches)

    async def read_more(self, cloud: Cloud, at: Handle[Site], found: Record) -> Record:
        return {} if _state(found) == "ERROR" else {"parts": await _parts(cloud, found["id"])}

    async def post(self, cloud: Cloud, at: Handle[Site], want: BalancerWant, fields: Record) -> Record:
        # No listeners yet. Octavia creates the VIP port before it checks them, and leaves it if they fail.
        return await cloud.create(self.collection, fields | {"tags": [*want.tags, at.marker]})

    def steps(self, at: Handle[Site], want: BalancerWant, found: Record) -> Iterator[Step]:
        id = found["id"]
        if _state(found) == "ERROR":
            raise Failure(
                _IN_ERROR, f"load balancer {id} is in ERROR; fail it over, or delete it to get a new one"
            )
        parts = found["parts"]
        # Not replaced automatically: a part whose last update failed may still be carrying traffic.
        if failed := listeners.in_error(parts, want.layout):
            raise Failure(
                _IN_ERROR,
                f"load balancer {id} has {' and '.join(failed)} in ERROR; "
                "delete what is in ERROR, and Tenure creates it again",
            )
        yield from super().steps(at, want, found)
        for change in listeners.changes(found, self.name_at(at.site), parts, want.layout):
            if not (change.collection == "healthmonitors" and id in self._unmonitored):
                yield Step(change.differences, functools.partial(self._apply, id, change, want))

    async def update(self, at: Handle[Site], want: BalancerWant, found: Record) -> bool:
        """Octavia takes one change at a time."""
        cloud, id = await connect(at), found["id"]
        for step in self.steps(at, want, found):
            if await step.send(cloud) is not False:
                raise Wait("Busy", f"setting {step.differences[0].field} of load balancer {id}")
        return False

    async def delete(self, at: Handle[Site], found: Record) -> None:
        await (await connect(at)).delete(self.collection, found["id"], cascade="true")
        if _state(found) == "ERROR":
            self._failed.add(found["id"])

    async def marked(self, at: Handle[Site]) -> list[Present[Record]]:
        return [each for each in await super().marked(at) if _state(each.resource) != "DELETED"]

    async def _apply(self, id: str, change: listeners.Change, want: BalancerWant, cloud: Cloud) -> bool:
        try:
            if change.id:
                await cloud.update(change.collection, change.id, **change.fields)
            else:
                await cloud.create(change.collection, change.fields)
        except ApiError as error:
            if not (change.collection == "healthmonitors" and error.status == 501 and error.refusal):
                raise
            self._unmonitored.add(id)
            want.warn("MonitorNotSupported", f"load balancer {id} goes without health monitors: {error}")
            return False
        return True

    async def _ports_left(self, cloud: Cloud, at: Handle[Site], id: str) -> list[Record]:
        networks = await cloud.own("networks", name=at.site.name)
        found = await cloud.list("ports", device_id=f"lb-{id}")
        for network in networks:
            found += await cloud.list("ports", network_id=network["id"])
        return list({port["id"]: port for port in found if port_owners.is_of_balancer(port, id)}.values())


def _with_proof(at: Handle[Site], match: Present[Record]) -> Present[Record]:
    """Octavia refuses tags on a balancer in ERROR, so at a takeover its description counts as proof."""
    taken_over = _state(match.resource) == "ERROR" if at.site.inherited else match.id == at.id
    # The site can be edited, and namespaces that share an identity share its project.
    in_namespace = at.site.base.startswith(f"{at.owner.namespace}-")
    described = in_namespace and match.resource.get("description") == at.site.description
    if taken_over and described and not match.marker:
        return dataclasses.replace(match, marker=at.marker)
    return match


def _state(balancer: Record) -> str:
    return str(balancer["provisioning_status"])


async def _parts(cloud: Cloud, id: str) -> listeners.Parts:
    pools = await cloud.own("pools", loadbalancer_id=id)
    monitors = []
    for pool in pools:
        if monitor := pool.get("healthmonitor_id"):
            monitors += await cloud.own("healthmonitors", id=monitor)
    return listeners.Parts(await cloud.own("listeners", load_balancer_id=id), pools, monitors)
