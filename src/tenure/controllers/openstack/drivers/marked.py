"""What the drivers share: finding a resource by name and marker, creating it, and tagging it."""

from __future__ import annotations

import abc
import dataclasses
from collections.abc import Awaitable, Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

from tenure import Difference, Driver, Fix, Handle, Inventory, Present, Refused, Seen, Tagged
from tenure.controllers.openstack.cloud.api import Cloud, Record
from tenure.controllers.openstack.cloud.login import connect
from tenure.controllers.openstack.cloud.site import BaseSite, Site, site_for
from tenure.controllers.openstack.drivers.marks import marker_of, plain_tags, stamped, tags_with
from tenure.controllers.openstack.models.cluster import OpenStackCluster

ADOPT = "tenure.dev/adopt"


@dataclasses.dataclass(frozen=True, kw_only=True)
class Want:
    tags: Sequence[str] = ()
    fields: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    """The body of the create, without name and description."""


S = TypeVar("S", bound=BaseSite)
W = TypeVar("W", bound=Want)


def fix(
    at: Handle[BaseSite], differences: Sequence[Difference], request: Callable[[Cloud], Awaitable[object]]
) -> Fix:
    """A fix that logs in and then makes the request."""

    async def send() -> None:
        await request(await connect(at))

    return Fix(differences, send)


async def listed_by_id(driver: Tagging[S, Any], ats: Sequence[Handle[S]]) -> list[Present[Record]]:
    """`find_many` for a Neutron resource that needs no further request."""
    cloud = await connect(ats[0])
    records = await cloud.with_ids(driver.collection, [str(at.id) for at in ats])
    more = {"takes_tags": await cloud.has_tags(driver.collection)}
    return [Present(record["id"], record | more, marker=marker_of(record)) for record in records]


class Tagging(Driver[S, W, Record]):
    collection: ClassVar[str]
    identity = Tagged(settles_within=120)
    timeout = 120.0  # A call is several requests of at most 30 s each.
    concurrency = 10
    marks_with_tag: ClassVar[bool] = True
    """False if the marker belongs in the description only."""

    @abc.abstractmethod
    def likely(self, at: Handle[S]) -> Mapping[str, str]:
        """The filter that finds the resource and any duplicates, unless someone has edited them."""

    async def read_more(self, cloud: Cloud, at: Handle[S], found: Record) -> Record:
        """Further keys for the record, with what `fixes` needs from other requests."""
        return {}

    def fixes(self, at: Handle[S], want: W, found: Record) -> Iterator[Fix]:
        tags, before = tags_with(found, want.tags, at.marker), plain_tags(found)
        shown = []
        if not set(want.tags) <= {*before, at.marker}:
            shown.append(Difference("tags", before, plain_tags({"tags": tags})))
        if (markers := set(found.get("tags") or ()) - set(before)) != {at.marker}:
            shown.append(Difference("marker", " ".join(sorted(markers)) or None, at.marker))
        if shown and found["takes_tags"]:
            yield fix(at, shown, lambda cloud: cloud.set_tags(self.collection, found["id"], tags))

    async def find(self, at: Handle[S]) -> Seen[Record]:
        cloud = await connect(at)
        return await self.completed(cloud, at, await self.search(cloud, at))

    async def completed(
        self, cloud: Cloud, at: Handle[S], matches: list[Present[Record]]
    ) -> list[Present[Record]]:
        for match in () if at.deleting else matches:
            match.resource["takes_tags"] = await cloud.has_tags(self.collection)
            match.resource.update(await self.read_more(cloud, at, match.resource))
        return matches

    async def search(self, cloud: Cloud, at: Handle[S]) -> list[Present[Record]]:
        records = await cloud.own(self.collection, **self.likely(at))
        if at.id and all(record["id"] != at.id for record in records):
            records += await cloud.own(self.collection, id=at.id)
        if all(marker_of(record) != at.marker for record in records):
            has_tag = self.marks_with_tag and await cloud.has_tags(self.collection)
            by_tag = {"tags": at.marker} if has_tag else {}
            listed = await cloud.own(self.collection, **by_tag)
            records += [record for record in listed if by_tag or marker_of(record) == at.marker]
        distinct = {record["id"]: record for record in records}
        return [Present(id, record, marker=marker_of(record)) for id, record in distinct.items()]

    async def mark(self, at: Handle[S], found: Record) -> None:
        cloud = await connect(at)
        if await cloud.has_tags(self.collection):
            if (tags := tags_with(found, (), at.marker)) != sorted(found.get("tags") or ()):
                await cloud.set_tags(self.collection, found["id"], tags)
        else:
            description = stamped(found.get("description") or "", at.marker)
            await cloud.update(self.collection, found["id"], description=description)

    async def delete(self, at: Handle[S], found: Record) -> None:
        await (await connect(at)).delete(self.collection, found["id"])

    async def marked(self, at: Handle[S]) -> list[Present[Record]]:
        # Neither service filters by the start of a tag.
        records = await (await connect(at)).own(self.collection)
        found = [Present(record["id"], record, marker=marker_of(record)) for record in records]
        return [each for each in found if (each.marker or "").startswith(at.marker)]

    async def account(self, at: Handle[S]) -> str:
        # Regions may share a Keystone, and another region's lists would be just as empty.
        cloud = await connect(at)
        return f"{cloud.project}@{cloud.region}"

    def backend(self, site: S) -> Hashable:
        return site.login.identity or site.base, site.login


class Marked(Tagging[Site, W]):
    """A resource of a cluster. Its name must be free, and follows from the site."""

    def name_at(self, site: Site) -> str:
        return site.name

    def description_at(self, site: Site) -> str:
        return site.description

    def likely(self, at: Handle[Site]) -> Mapping[str, str]:
        return {"name": self.name_at(at.site)}

    async def create(self, at: Handle[Site], want: W) -> str:
        name = self.name_at(at.site)
        with Refused.on_any_error(f"cannot check that the name {name} is free"):
            cloud = await connect(at)
            same_name = await cloud.own(self.collection, name=name) if name else []
        # Names need not be unique, but upstream's machine controller looks resources up by them.
        if others := [record["id"] for record in same_name if marker_of(record) != at.marker]:
            raise Refused(
                f"{name} exists already ({', '.join(sorted(others))}) and is not ours; remove it, or "
                f"annotate this object with {ADOPT}=true to take it over",
                reason="AlreadyExists",
            )
        fields = {**want.fields, "description": stamped(self.description_at(at.site), at.marker)}
        with Refused.if_nothing_changed(f"OpenStack refused to create {name or 'a floating IP'}"):
            return str((await self.post(cloud, at, want, fields | ({"name": name} if name else {})))["id"])

    async def post(self, cloud: Cloud, at: Handle[Site], want: W, fields: Record) -> Record:
        return await cloud.create(self.collection, fields)

    async def sites(self, cluster: Inventory) -> list[tuple[str, Site]]:
        listed = await cluster.list(OpenStackCluster)
        return [
            (each.namespace, site_for(each.spec.identity_ref, each.namespace, each.name)) for each in listed
        ]

    def same_place(self, recorded: Site, site: Site) -> bool:
        return (recorded.base, recorded.role) == (site.base, site.role)
