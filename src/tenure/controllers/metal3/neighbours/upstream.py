"""Upstream's two managers. None of their controllers can be switched off, so their Leases stop ours."""

from __future__ import annotations

from tenure import Context
from tenure.controllers.capi.upstream import UpstreamManager

PROVIDER_LEASE = "controller-leader-election-capm3"
IPAM_LEASE = "controller-leader-election-ipam-capm3"


class Upstream:
    def __init__(self, *, ignored: bool) -> None:
        self._provider = UpstreamManager(
            "cluster-api-provider-metal3", PROVIDER_LEASE, "all but the data kinds", ignored=ignored
        )
        self._ipam = UpstreamManager(
            "Metal3's ip-address-manager", IPAM_LEASE, "IPPools and their claims", ignored=ignored
        )

    async def give_way(self, ctx: Context) -> None:
        """For pause hooks."""
        await self._provider.give_way(ctx)

    async def give_way_on_addresses(self, ctx: Context) -> None:
        await self._provider.give_way(ctx)
        await self._ipam.give_way(ctx)
