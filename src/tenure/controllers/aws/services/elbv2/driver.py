"""What the four kinds share: an ARN for an ID, tags in a request of their own, and twenty IDs a request."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import ClassVar

from tenure import Handle, Refused, Throttled, Wait
from tenure.controllers.aws.connection.cloud import Aws
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.drivers.batches import BatchDriver, without_missing
from tenure.controllers.aws.drivers.changes import AwsFix, difference
from tenure.controllers.aws.drivers.declared import TagCalls
from tenure.controllers.aws.drivers.driver import Want
from tenure.controllers.aws.drivers.kind import Found, P, Site
from tenure.controllers.aws.drivers.named import NamedDriver
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.models.tags import from_pairs, tags_of
from tenure.controllers.aws.services.elbv2.generated import Attribute


class ElbDriver(NamedDriver[P], BatchDriver[P]):
    """One that is under another goes by `parent#port` or `parent#priority` until its ARN is known."""

    service, batch_size = "elbv2", 20
    upserts, can_be_copied = True, False
    tag_calls = TagCalls("AddTags", "RemoveTags", "ResourceArns")
    terminal_codes = (
        "InvalidConfigurationRequest",
        "IncompatibleProtocols",
        "UnsupportedProtocol",
        "ValidationError",
    )
    in_use = ("ResourceInUse",)
    under: ClassVar[tuple[str, str] | None] = None
    """The parameter that names its parent, and the key of what tells it from its siblings."""

    def tag_target(self, data: Data) -> Data:
        return {"ResourceArns": [data[self.arn_key]]}

    async def read(self, aws: Aws, name: str) -> Found | None:
        operation, by_arn, key = self.gets
        parent, _, place = name.partition("#")
        if self.under and place:
            siblings = await aws.all_unless(self.not_found, operation, key, **{self.under[0]: parent})
            listed = [each for each in siblings if str(each.get(self.under[1])) == place]
        else:
            wanted = {by_arn if self.under or name.startswith("arn:") else "Names": [name]}
            listed = await aws.all_unless(self.not_found, operation, key, **wanted)
        return next(iter(await self._tagged(aws, listed)), None)

    async def read_many(self, aws: Aws, ids: Sequence[str]) -> Sequence[Found]:
        operation, by_arn, key = self.gets
        listed: list[Data] = []
        for _, siblings in itertools.groupby(ids, lambda arn: self.under and arn.rpartition("/")[0]):
            listed += await without_missing(
                lambda some: aws.all(operation, key, **{by_arn: some}), list(siblings), self.not_found
            )
        return await self._tagged(aws, listed)

    async def _tagged(self, aws: Aws, listed: Sequence[Data]) -> list[Found]:
        by_arn = {data[self.arn_key]: data for data in listed}
        tags = await aws.all("DescribeTags", "TagDescriptions", ResourceArns=list(by_arn)) if by_arn else []
        by_id = {each["ResourceArn"]: tags_of(each) for each in tags}
        return [Found(arn, by_id.get(arn, {}), data) for arn, data in by_arn.items()]

    async def create(self, at: Handle[Site], want: Want[P] | None) -> str:
        """A gateway's listener or target group may refuse tags in the create.

        The reply then vouches for it, and the runtime sends the marker until that succeeds.
        """
        try:
            return await super().create(at, want)
        except Refused as refusal:
            if want is None or "cannot specify tags on creation" not in str(refusal):
                raise
        arn = await self.send_create(at, want, {})
        # It had not existed a moment ago, so tags that cannot be read are no reason to disown it.
        with contextlib.suppress(AwsError, Throttled):
            [made] = await self._tagged(await self._aws(at), [{self.arn_key: arn}])
            if made.tags:
                raise Wait("NotVisibleYet", f"{arn} has tags, so somebody else has just made it")
        return arn

    def attribute_changes(
        self, operation: str, wanted: Sequence[Attribute], found: Found
    ) -> Iterator[AwsFix]:
        """An attribute that the spec leaves out, or leaves empty, is left alone."""
        have = from_pairs(found.data["Attributes"])
        put = {
            each.key: each.value
            for each in wanted
            if each.key and each.value not in (None, "", have.get(each.key))
        }
        if put:
            differences = [
                difference(f"attributes[{key}]", have.get(key), value) for key, value in put.items()
            ]
            yield AwsFix(differences, self.call(found, operation, Attributes=put))


async def listeners(aws: Aws) -> list[str]:
    """The ARNs of all in the region."""
    return [
        each["ListenerArn"]
        for balancer in await aws.all("DescribeLoadBalancers", "LoadBalancers")
        for each in await aws.all(
            "DescribeListeners", "Listeners", LoadBalancerArn=balancer["LoadBalancerArn"]
        )
    ]
