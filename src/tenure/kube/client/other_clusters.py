"""Clients for other clusters, whose kubeconfigs are kept in Secrets."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import hashlib
import time
from collections.abc import AsyncIterator

from tenure.kube.auth.credentials import Credentials
from tenure.kube.auth.kubeconfig import parse_kubeconfig
from tenure.kube.client.api import Client
from tenure.kube.errors import Unreachable
from tenure.kube.http.transport import HttpTransport

_IDLE_SECONDS = 300.0
_ANSWER_WITHIN = 20.0


@dataclasses.dataclass
class _Kept:
    client: Client
    users: int = 0
    last_used: float = 0.0


class OtherClusters:
    """One client for each kubeconfig, so that requests share connections. An idle client is closed."""

    def __init__(self) -> None:
        self._kept: dict[bytes, _Kept] = {}

    @contextlib.asynccontextmanager
    async def client(self, kubeconfig: str) -> AsyncIterator[Client]:
        """The block has a deadline, because the other cluster may be down for good."""
        key = hashlib.sha256(kubeconfig.encode()).digest()
        if key not in self._kept:
            access = parse_kubeconfig(kubeconfig)
            self._kept[key] = _Kept(Client(HttpTransport(access, Credentials(access))))
        kept = self._kept[key]
        kept.users += 1
        try:
            await self._close_idle()
            async with asyncio.timeout(_ANSWER_WITHIN):
                yield kept.client
        except TimeoutError:
            server = kept.client.transport.server
            raise Unreachable(f"the API server at {server} gave no answer in {_ANSWER_WITHIN:g} s") from None
        finally:
            kept.users -= 1
            kept.last_used = time.monotonic()

    async def close(self) -> None:
        while self._kept:
            await self._kept.popitem()[1].client.close()

    async def _close_idle(self) -> None:
        limit = time.monotonic() - _IDLE_SECONDS
        idle = [key for key, kept in self._kept.items() if not kept.users and kept.last_used < limit]
        for kept in [self._kept.pop(key) for key in idle]:
            await kept.client.close()
