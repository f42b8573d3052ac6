"""Leaving to upstream's manager what it serves, for as long as it is installed.

It serves every machine, server and pool, and every cluster without a `managed-by` annotation. Two controllers
would each create a server, and overwrite each other's status. Its Lease outlasts a restart or an outage, so
only the person who deletes it hands them over.
"""

from __future__ import annotations

import asyncio
import time
from datetime import UTC, datetime, timedelta

from tenure import ApiError, Context, Paused, Permission

LEASE = "controller-leader-election-capo"
READ_LEASES = Permission("leases.coordination.k8s.io", ["list"])
UPSTREAM_INSTALLED = "UpstreamInstalled"

_BELIEVED_FOR, _LOOK_AGAIN_AFTER = 5.0, timedelta(seconds=15)
_FLAG = "--ignore-upstream-lease"


class Upstream:
    """One for each process. Its objects share an answer, so more of them make no more requests."""

    def __init__(self, *, ignored: bool) -> None:
        self._ignored = ignored
        self._answer, self._until = "", 0.0
        self._asking = asyncio.Lock()

    async def objection(self, ctx: Context) -> str:
        """Why upstream's objects must be left alone. Empty if Tenure may serve them."""
        if self._ignored:
            return ""
        async with self._asking:
            if time.monotonic() >= self._until:
                self._answer, self._until = await _ask(ctx), time.monotonic() + _BELIEVED_FOR
        if self._answer:
            ctx.wake_at(datetime.now(UTC) + _LOOK_AGAIN_AFTER)
        return self._answer

    async def give_way(self, ctx: Context) -> None:
        """For pause hooks. The object and its status are upstream's to write."""
        if why := await self.objection(ctx):
            raise Paused(why)


async def _ask(ctx: Context) -> str:
    params = {"fieldSelector": f"metadata.name={LEASE}"}
    try:
        leases = (await ctx.request("GET", "/apis/coordination.k8s.io/v1/leases", params=params))["items"]
    except ApiError as error:
        if error.code != 403:
            raise
        return (
            "Tenure may not list Leases, so it cannot tell whether Cluster API Provider OpenStack serves "
            f"objects here; apply the manifests of this release, or pass {_FLAG}"
        )
    if not leases:
        return ""
    return (
        "machines, and clusters that are not annotated cluster.x-k8s.io/managed-by=tenure, are left to "
        "Cluster API Provider OpenStack, which has Lease "
        f"{leases[0]['metadata']['namespace']}/{LEASE}; stop that manager and delete the Lease, "
        f"or pass {_FLAG}"
    )
