"""Webhooks for the length of one test, on a control plane that other tests share."""

from __future__ import annotations

import contextlib
import dataclasses
import secrets
from collections.abc import AsyncIterator, Callable, Sequence
from pathlib import Path

from tenure.kube.client.api import Client
from tenure.kube.client.apply import apply, install_crds
from tenure.kube.client.connect import connect
from tenure.kube.errors import ApiError
from tenure.kube.model.resource import Kind
from tenure.testing.waiting import eventually_async
from tenure.webhooks.local import local_endpoint
from tenure.webhooks.registration import Endpoint, Json, configurations, crd_with_conversion

_PROBE = "tenure.dev/probe"


@contextlib.asynccontextmanager
async def temporary_webhooks(
    kinds: Sequence[Kind],
    admin_kubeconfig: Path,
    crd_source: Callable[[Kind], Json],
    client: Client,
    *,
    protects: tuple[Kind, ...] = (),
) -> AsyncIterator[None]:
    """The API server calls them throughout the block and never after it. They read with `client`."""
    async with contextlib.AsyncExitStack() as stack:
        if kinds:
            admin = await stack.enter_async_context(await connect(admin_kubeconfig))
            name = f"tenure-test-{secrets.token_hex(4)}"
            endpoint = await stack.enter_async_context(local_endpoint(kinds, client, name))
            endpoint = dataclasses.replace(endpoint, protects=protects)
            for configuration in configurations(kinds, endpoint):
                await stack.enter_async_context(_in_effect(admin, configuration, endpoint))
            converted = [kind for kind in kinds if kind.older]
            stack.push_async_callback(install_crds, admin, [crd_source(kind) for kind in converted])
            await install_crds(admin, [crd_with_conversion(kind, endpoint) for kind in converted])
        yield


@contextlib.asynccontextmanager
async def _in_effect(admin: Client, configuration: Json, endpoint: Endpoint) -> AsyncIterator[None]:
    """The API server notices a configuration late. An entry that refuses one marked dry run shows when."""
    kind = configuration["kind"].lower()
    labels = {f"{_PROBE}-{kind}": endpoint.name}
    probe = {
        "name": f"{endpoint.name}.tenure.dev",
        "admissionReviewVersions": ["v1"],
        "clientConfig": endpoint.client_config("/nothing-answers-here"),
        "rules": [
            {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["configmaps"], "operations": ["CREATE"]}
        ],
        "objectSelector": {"matchLabels": labels},
        "sideEffects": "None",
    }

    async def probe_is(*, refused: bool) -> bool:
        marked = {"metadata": {"name": endpoint.name, "labels": labels}}
        try:
            await admin.send(
                "POST", "/api/v1/namespaces/default/configmaps", marked, params={"dryRun": "All"}
            )
        except ApiError as error:
            if f"{endpoint.name}.tenure.dev" not in str(error):
                raise
            return refused
        return not refused

    await apply(admin, {**configuration, "webhooks": [*configuration["webhooks"], probe]})
    try:
        await eventually_async(lambda: probe_is(refused=True))
        yield
    finally:
        await admin.send("DELETE", f"/apis/{configuration['apiVersion']}/{kind}s/{endpoint.name}")
        await eventually_async(lambda: probe_is(refused=False))
