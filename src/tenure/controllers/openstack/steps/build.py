"""What the steps of one reconcile of a cluster have in common."""

from __future__ import annotations

from typing import Any, TypeVar

from tenure import Adopt, Context, replace
from tenure.controllers.openstack.cloud.api import Record
from tenure.controllers.openstack.cloud.site import Site
from tenure.controllers.openstack.drivers.marked import ADOPT, Marked, Want
from tenure.controllers.openstack.drivers.marks import plain_tags
from tenure.controllers.openstack.drivers.network import Networks
from tenure.controllers.openstack.models.cluster import OpenStackCluster
from tenure.controllers.openstack.models.status import Named, Tagged
from tenure.controllers.openstack.steps.lookups import Lookups

N = TypeVar("N", bound=Named)
W = TypeVar("W", bound=Want)


class Build(Lookups[Site]):
    def __init__(self, cluster: OpenStackCluster, ctx: Context, site: Site) -> None:
        super().__init__(ctx, Networks, site)
        self.cluster, self.spec, self.status = cluster, cluster.spec, cluster.status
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

    def warn(self, reason: str, message: str) -> None:
        self.ctx.event(reason, message, warning=True)


def shown(model: type[N], record: Record, **fields: Any) -> N:
    """Upstream's CRD refuses an empty name."""
    tags: dict[str, Any] = {"tags": plain_tags(record)} if issubclass(model, Tagged) else {}
    return model(id=record["id"], name=record.get("name") or record["id"], **tags, **fields)
