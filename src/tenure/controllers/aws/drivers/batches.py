"""Checking many settled resources with few requests, for the kinds that AWS describes by many IDs."""

from __future__ import annotations

import abc
import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from typing import ClassVar, TypeVar

from tenure import Failure, Handle, Present, Throttled, Wait
from tenure.controllers.aws.connection.cloud import Aws, Login
from tenure.controllers.aws.connection.errors import AwsError
from tenure.controllers.aws.drivers.driver import AwsDriver
from tenure.controllers.aws.drivers.kind import Found, P, Site
from tenure.controllers.aws.models.objects import AckResource
from tenure.controllers.aws.models.shapes import Data
from tenure.controllers.aws.models.tags import marker_in
from tenure.controllers.aws.models.takeover import id_from_ack

T = TypeVar("T")

_SECONDS = 30.0
"""Tenure does not use a listing that is a minute old. So what is not read by then is left to `find`."""
_AT_ONCE = 8


class BatchDriver(AwsDriver[P]):
    batch_size: ClassVar[int]
    """The most IDs in one request."""

    @abc.abstractmethod
    async def read_many(self, aws: Aws, ids: Sequence[str]) -> Sequence[Found]:
        """Those of the resources that exist, as `search` gives them."""

    async def read_more_of(self, aws: Aws, many: Sequence[Found]) -> Sequence[Data] | None:
        """What `read_more` gives for each, if AWS tells that of many at once."""
        return None

    async def find_many(self, ats: Sequence[Handle[Site]]) -> list[Present[Found]]:
        # Objects of one account and region can still have different roles and endpoints.
        owners: defaultdict[Login, dict[str, AckResource]] = defaultdict(dict)
        for at in ats:
            with contextlib.suppress(Failure, Wait):
                owner = await self._owner(at)
                if at.id and not id_from_ack(owner, self.finalizer):
                    owners[await self.login(owner, at, at.site.region)][at.id] = owner
        found, deadline = [], time.monotonic() + _SECONDS
        for login, by_id in owners.items():
            for ids in chunks(sorted(by_id), self.batch_size):
                if time.monotonic() < deadline:
                    aws = Aws(self.cloud, self.service, login)
                    found += await self._read_batch(aws, {id: by_id[id] for id in ids}, deadline)
        return [Present(each.id, each, marker=marker_in(each.tags)) for each in found]

    async def _read_batch(self, aws: Aws, owners: dict[str, AckResource], deadline: float) -> list[Found]:
        many = [each for each in await self.read_many(aws, list(owners)) if each.id in owners]
        more = await self.read_more_of(aws, many) if many else None

        async def is_settled(index: int) -> bool:
            found = many[index]
            if time.monotonic() > deadline:
                return False
            found.data.update(more[index] if more else await self.read_more(aws, found))
            found.data.update(await self.read_for(aws, owners[found.id], found))
            return not (self.busy(found) or self.failure(found))

        settled = []
        for some in chunks(range(len(many)), _AT_ONCE):
            results = await asyncio.gather(*map(is_settled, some), return_exceptions=True)
            for index, result in zip(some, results, strict=True):
                if result is True:
                    settled.append(many[index])
                elif isinstance(result, Throttled):
                    raise result  # Any other error comes up again in `find`, where its object shows it.
        return settled


async def without_missing(
    read: Callable[[Sequence[str]], Awaitable[list[T]]], ids: Sequence[str], not_found: Collection[str]
) -> list[T]:
    """For a request that fails as a whole if one ID is unknown. It asks again by halves."""
    try:
        return await read(ids)
    except AwsError as error:
        if error.code not in not_found:
            raise
    if len(ids) == 1:
        return []
    halves = ids[: len(ids) // 2], ids[len(ids) // 2 :]
    return [each for half in halves for each in await without_missing(read, half, not_found)]


def chunks(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
