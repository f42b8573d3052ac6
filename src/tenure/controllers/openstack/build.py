"""What the steps of one reconcile of a cluster have in common."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from tenure import Adopt, Context, Difference, Failure, Handle, replace
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.drivers.marked import ADOPT, Marked, Want
from tenure.controllers.openstack.drivers.network import Networks
from tenure.controllers.openstack.marks import plain_tags
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.references import Reference, SubnetReference, query
from tenure.controllers.openstack.models.status import Named, Tagged
from tenure.controllers.openstack.site import Site

T = TypeVar("T")
N = TypeVar("N", bound=Named)
W = TypeVar("W", bound=Want)


class Build:
    def __init__(self, cluster: OpenStackCluster, ctx: Context, site: Site) -> None:
        self.spec, self.status, self.ctx, self.site = cluster.spec, cluster.status, ctx, site
        self.annotations = cluster.metadata.annotations
        self.adopting = self.annotations.get(ADOPT) == "true"

    def note(self, **fields: Any) -> None:
        self.status = replace(self.status, **fields)
        self.ctx.publish(self.status)

    async def ensure(
        self, slot: str, driver: type[Marked[W]], want: W, site: Site | None = None, **options: Any
    ) -> Record:
        """`Context.external`, with adoption where the object asks for it."""
        options.setdefault("adopt", Adopt(or_create=True) if self.adopting else None)
        is_new = self.ctx.origin(slot) is None
        try:
            record = await self.ctx.external(slot, driver, site or self.site, want, **options)
        finally:
            if is_new and self.ctx.origin(slot) == "created":
                kind = driver.collection[:-1].replace("_", "")
                self.ctx.event(f"Successfulcreate{kind}", f"created the {slot.replace('-', ' ')}")
        if want.tags and "tags" not in record and not self.status.initialization:
            self.warn("TagsNotSupported", "spec.tags has no effect on Neutron, which has no tags here")
        return record

    async def consult(self, purpose: str, read: Callable[[Cloud], Awaitable[T]]) -> T:
        return await self.ctx.consult(purpose, Networks, self.site, _connected(read))

    async def adjust(
        self, purpose: str, write: Callable[[Cloud], Awaitable[T]], differences: Sequence[Difference] = ()
    ) -> T:
        return await self.ctx.adjust(purpose, Networks, self.site, _connected(write), differences=differences)

    async def list(self, what: str, collection: str, **filters: str) -> list[Record]:
        return await self.consult(f"look up {what}", lambda cloud: cloud.list(collection, **filters))

    async def resolve(
        self, field: str, collection: str, reference: Reference | SubnetReference, **also: str
    ) -> Record:
        """The one resource that a field of the spec names."""
        found = await self.list(f"spec.{field}", collection, **query(reference), **also)
        if len(found) == 1:
            return found[0]
        if found:
            ids = ", ".join(sorted(record["id"] for record in found)[:10])
            raise Failure("Ambiguous", f"spec.{field} matches {len(found)} {collection} ({ids}); narrow it")
        raise Failure("NotFound", f"spec.{field} matches none of the {collection} that can be used for it")

    def warn(self, reason: str, message: str) -> None:
        self.ctx.event(reason, message, warning=True)


def shown(model: type[N], record: Record, **fields: Any) -> N:
    """Upstream's CRD refuses an empty name."""
    tags: dict[str, Any] = {"tags": plain_tags(record)} if issubclass(model, Tagged) else {}
    return model(id=record["id"], name=record.get("name") or record["id"], **tags, **fields)


def _connected(call: Callable[[Cloud], Awaitable[T]]) -> Callable[[Handle[Site]], Awaitable[T]]:
    async def with_handle(at: Handle[Site]) -> T:
        return await call(await connect(at))

    return with_handle
