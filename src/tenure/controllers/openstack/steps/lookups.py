"""Reading from a cloud, and joining resources there, from a controller's function or its hooks."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, TypeVar

from tenure import Context, Difference, Driver, Failure, Handle, Secret
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.cloud.site import BaseSite
from tenure.controllers.openstack.models.identity import OpenStackClusterIdentity
from tenure.controllers.openstack.models.references import Reference, SubnetReference, query

T = TypeVar("T")
S = TypeVar("S", bound=BaseSite)


class Lookups(Generic[S]):
    """The driver only lends its deadline and its bound on concurrency."""

    def __init__(self, ctx: Context, driver: type[Driver[S, Any, Any]], site: S) -> None:
        self.ctx, self.site, self._driver = ctx, site, driver

    async def log_in(self) -> None:
        """Checks the credentials, and keeps a shared identity for as long as the object needs it."""

        async def nothing(cloud: Cloud) -> None:
            pass

        # Before any guard, so that a namespace which may not use an identity cannot hold it either.
        await self.consult("log in", nothing)
        if name := self.site.login.identity:
            location = (await self.ctx.uses(OpenStackClusterIdentity, name)).spec.secret_ref
            await self.ctx.uses(Secret, location.name, namespace=location.namespace)

    async def consult(self, purpose: str, read: Callable[[Cloud], Awaitable[T]]) -> T:
        return await self.ctx.consult(purpose, self._driver, self.site, _connected(read))

    async def adjust(
        self, purpose: str, write: Callable[[Cloud], Awaitable[T]], differences: Sequence[Difference] = ()
    ) -> T:
        return await self.ctx.adjust(
            purpose, self._driver, self.site, _connected(write), differences=differences
        )

    async def list(self, what: str, collection: str, **filters: str) -> list[Record]:
        return await self.consult(f"look up {what}", lambda cloud: cloud.list(collection, **filters))

    async def own(self, what: str, collection: str, **filters: str) -> Sequence[Record]:
        return await self.consult(f"look up {what}", lambda cloud: cloud.own(collection, **filters))

    async def resolve(
        self, field: str, collection: str, reference: Reference | SubnetReference, **also: str
    ) -> Record:
        """The one resource that a field of the spec names."""
        found = await self.list(f"spec.{field}", collection, **query(reference), **also)
        return the_one(f"spec.{field}", collection, found)

    async def floating_ip(self, address: str) -> Record:
        if found := await self.list(f"floating IP {address}", "floatingips", floating_ip_address=address):
            return found[0]
        raise Failure("NotFound", f"floating IP {address} is not allocated to this project")

    async def attach(self, ip: Record, port: str) -> None:
        """Never takes a floating IP from another port."""
        address = ip["floating_ip_address"]
        if ip["port_id"] not in (port, None):
            raise Failure("InUse", f"floating IP {address} is attached to port {ip['port_id']}; detach it")
        if not ip["port_id"]:
            await self.adjust(f"attach {address}", lambda cloud: cloud.attach(ip, port))


def the_one(field: str, collection: str, found: Sequence[Record]) -> Record:
    if len(found) == 1:
        return found[0]
    if found:
        ids = ", ".join(sorted(record["id"] for record in found)[:10])
        raise Failure("Ambiguous", f"{field} matches {len(found)} {collection} ({ids}); narrow it")
    raise Failure("NotFound", f"{field} matches none of the {collection} that can be used for it")


def _connected(call: Callable[[Cloud], Awaitable[T]]) -> Callable[[Handle[BaseSite]], Awaitable[T]]:
    async def with_handle(at: Handle[BaseSite]) -> T:
        return await call(await connect(at))

    return with_handle
