"""Leaving to another implementation what it serves, for as long as it is installed.

Two controllers for one object would each act, and overwrite each other's status. A manager's Lease outlasts a
restart or an outage, so only the person who deletes the Lease hands the objects over.
"""

from __future__ import annotations

import asyncio
import time
from datetime import UTC, datetime, timedelta

from tenure import ApiError, Context, Paused, Permission

READ_LEASES = Permission("leases.coordination.k8s.io", ["list"])

_BELIEVED_FOR, _LOOK_AGAIN_AFTER = 5.0, timedelta(seconds=15)
_FLAG = "--ignore-upstream-lease"


class LeftToUpstream(Paused):
    """The object and its status are upstream's to write."""


class UpstreamManager:
    """One for each process. Its objects share an answer, so more of them make no more requests."""

    def __init__(self, project: str, lease: str, objects: str, *, ignored: bool) -> None:
        self._project, self._lease, self._objects, self._ignored = project, lease, objects, ignored
        self._answer, self._until = "", 0.0
        self._asking = asyncio.Lock()

    async def objection(self, ctx: Context) -> str:
        """Why upstream's objects must be left alone. Empty if Tenure may serve them."""
        if self._ignored:
            return ""
        async with self._asking:
            if time.monotonic() >= self._until:
                self._answer, self._until = await self._ask(ctx), time.monotonic() + _BELIEVED_FOR
        if self._answer:
            ctx.wake_at(datetime.now(UTC) + _LOOK_AGAIN_AFTER)
        return self._answer

    async def give_way(self, ctx: Context) -> None:
        """For pause hooks."""
        if why := await self.objection(ctx):
            raise LeftToUpstream(why)

    async def _ask(self, ctx: Context) -> str:
        params = {"fieldSelector": f"metadata.name={self._lease}"}
        try:
            leases = (await ctx.request("GET", "/apis/coordination.k8s.io/v1/leases", params=params))["items"]
        except ApiError as error:
            if error.code != 403:
                raise
            return (
                f"Tenure may not list Leases, so it cannot tell whether {self._project} serves "
                f"objects here; apply the manifests of this release, or pass {_FLAG}"
            )
        if not leases:
            return ""
        return (
            f"{self._objects} are left to {self._project}, which has Lease "
            f"{leases[0]['metadata']['namespace']}/{self._lease}; stop that manager and delete the Lease, "
            f"or pass {_FLAG}"
        )
