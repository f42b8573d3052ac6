"""Webhooks for a local control plane, which calls them on loopback."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
from collections.abc import AsyncIterator, Sequence

from tenure.kube.auth.certificates import Authority
from tenure.kube.client.api import Client
from tenure.kube.client.apply import apply, install_crds
from tenure.kube.model.resource import Kind
from tenure.webhooks.certificates import serving_context
from tenure.webhooks.migration import migrating
from tenure.webhooks.registration import Endpoint, configurations, crd_with_conversion
from tenure.webhooks.server import Webhooks


@contextlib.asynccontextmanager
async def local_endpoint(kinds: Sequence[Kind], client: Client, name: str) -> AsyncIterator[Endpoint]:
    """Serves the webhooks of these kinds on a free port, with a certificate of their own."""
    authority = Authority()
    tls = serving_context(b"".join(authority.issue("webhooks", hosts=["127.0.0.1"])))
    async with Webhooks(kinds, client).serving("127.0.0.1", 0, tls) as port:
        yield Endpoint(name, url=f"https://127.0.0.1:{port}", authority=authority.certificate)


@contextlib.asynccontextmanager
async def local_webhooks(
    kinds: Sequence[Kind], client: Client, *, protects: tuple[Kind, ...] = ()
) -> AsyncIterator[None]:
    """Serves the webhooks of these kinds, and installs their CRDs and configurations to match."""
    async with local_endpoint(kinds, client, "tenure-local") as endpoint:
        endpoint = dataclasses.replace(endpoint, protects=protects)
        # First, because the API server takes a moment to notice them, and the CRDs take longer.
        await asyncio.gather(
            *(apply(client, each) for each in configurations(kinds, endpoint, even_empty=True))
        )
        await install_crds(client, [crd_with_conversion(kind, endpoint) for kind in kinds])
        async with migrating(client, kinds, time_scale=0.2):
            yield
