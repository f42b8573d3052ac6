"""What `tenure run` does: the probes, the webhooks and the controllers, started and stopped in order."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import AsyncIterator, Sequence
from pathlib import Path
from typing import Any

from tenure.kube.client.api import Client
from tenure.kube.client.connect import connect
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.settings import Settings
from tenure.process.manager import Manager
from tenure.runtime.probes import parse_bind_address, serve_probes
from tenure.targets import Options, check_setups, kinds_of


@dataclasses.dataclass(frozen=True, kw_only=True)
class Listeners:
    health: str
    metrics: str
    webhooks: str
    mounted: tuple[Path, Path] | None
    """The webhooks' certificate and key. Without them, one is managed for `service`."""
    service: str
    keep_ledger: bool = False
    refuse_deletes: bool = False


async def serve(
    controllers: Sequence[Controller[Any]],
    options: Options,
    settings: Settings,
    listeners: Listeners,
    kubeconfig: str | None,
    context: str | None,
) -> None:
    await check_setups(options)
    async with await connect(kubeconfig, context=context) as client:
        manager = Manager(controllers, client, settings)
        # Servers first: liveness must hold during a slow start, and a list may need the conversion webhook.
        async with (
            serve_probes(manager, health_address=listeners.health, metrics_address=listeners.metrics),
            _webhooks(controllers, client, manager, listeners),
            manager,
        ):
            await manager.failed()


@contextlib.asynccontextmanager
async def _webhooks(
    controllers: Sequence[Controller[Any]], client: Client, manager: Manager, listeners: Listeners
) -> AsyncIterator[None]:
    if (address := parse_bind_address(listeners.webhooks)) is None:
        yield
        return
    from tenure.webhooks.certificates import Mounted, SelfManaged, rotating
    from tenure.webhooks.migration import migrating
    from tenure.webhooks.registration import Endpoint, kinds_to_protect, kinds_with_resources
    from tenure.webhooks.server import Webhooks

    kinds = [kind for kind in kinds_of(controllers) if kind.origin == "own"]
    keeps = kinds_with_resources(controllers) if listeners.keep_ledger else ()
    protects = kinds_to_protect(controllers) if listeners.refuse_deletes else ()
    endpoint = Endpoint(listeners.service, client.transport.namespace, keeps=keeps, protects=protects)
    source = Mounted(*listeners.mounted) if listeners.mounted else SelfManaged(client, endpoint, kinds)
    webhooks = Webhooks(kinds, client, manager.settings.deletion_policy)
    manager.collectors += webhooks.metrics
    async with (
        rotating(source, time_scale=manager.settings.time_scale) as tls,
        webhooks.serving(*address, tls),
        # A process for one namespace cannot vouch for the objects in others.
        migrating(
            client, [] if manager.settings.namespace else kinds, time_scale=manager.settings.time_scale
        ),
    ):
        yield
