"""What the kinds share that are found by a name in the spec, since their lists cannot filter by tag."""

from __future__ import annotations

import abc
import functools
from collections.abc import Mapping, Sequence
from typing import ClassVar

from tenure import Handle, Named, Refused
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.drivers.driver import AwsDriver, Want
from tenure.controllers.aws.drivers.kind import Found, Listed, P, Site
from tenure.controllers.aws.models.annotations import adoption_field, adoption_fields, bad_adoption
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data


class NamedDriver(AwsDriver[P]):
    """Where AWS gives a unique ID, ours is `name:uniqueID`, so that a later one of that name is not ours."""

    by_name = lags = True
    name_field: ClassVar[str]
    """In the spec."""
    adoption_key: ClassVar[str]
    ignores_case: ClassVar[bool] = False

    @property
    def identity(self) -> Named:
        return Named(settles_within=self.cloud.options.aws_settle_seconds)

    @abc.abstractmethod
    async def read(self, aws: Aws, name: str) -> Found | None:
        """The resource with its tags. None only if AWS says that this very resource does not exist."""

    @abc.abstractmethod
    async def names(self, aws: Aws) -> Sequence[str]:
        """Of all in the region, as `read` takes them."""

    def name_in(self, id: str) -> str:
        return id.partition(":")[0]

    def adoptee(self, obj: AckResource) -> str:
        return adoption_field(obj, self.adoption_key)

    def adoption_field(self, found: Found) -> tuple[str, str]:
        """A key that says so takes the ARN or the URL. Any other takes the name."""
        is_whole = self.adoption_key.lower().endswith(("arn", "url"))
        return self.adoption_key, found.id if is_whole else self.name_in(found.id)

    def name_of(self, found: Found, spec: P) -> str:
        return str(getattr(spec, self.name_field))

    def optional_adoptee(self, obj: AckResource) -> None:
        """The name comes from the spec, so fields that name something else would make a second resource."""
        given, name = adoption_fields(obj).get(self.adoption_key), getattr(obj.spec, self.name_field, None)
        if given and name and not self.same(self.name_field, name, given.rpartition("/")[2]):
            raise bad_adoption(f"names {given[:200]!r}, but the spec names {name!r}")

    def key(self, spec: P) -> dict[str, str]:
        return {"id": getattr(spec, self.name_field)}

    def same_place(self, recorded: Site, site: Site) -> bool:
        # Only its name finds a resource whose create had no answer.
        return super().same_place(recorded, site) and recorded.key in ({}, site.key)

    def same(self, field: str, want: object, have: object) -> bool:
        if field == self.name_field and self.ignores_case:
            return str(want).lower() == str(have).lower()
        return super().same(field, want, have)

    async def search(self, aws: Aws, at: Handle[Site], id: str | None) -> Sequence[Found]:
        found = await self.read(aws, self.name_in(id)) if id else None
        return [found] if found else []

    async def create(self, at: Handle[Site], want: Want[P] | None) -> str:
        if want and at.site.key != self.key(want.spec):
            # After a lost reply it would be looked for under the old name. The refusal clears that record.
            raise Refused("the name was edited after the resource had gone; starting afresh")
        return await super().create(at, want)

    async def everything(self, aws: Aws) -> Mapping[str, Listed]:
        return {name: functools.partial(self.read, aws, name) for name in await self.names(aws)}

    async def describe(self, aws: Aws, operation: str, /, **parameters: object) -> Data | None:
        """For a read whose not-found code can only be about this resource."""
        return await aws.unless(self.not_found, operation, **parameters)
