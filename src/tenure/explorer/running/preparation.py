"""What a control plane needs before the first plan: CRDs, webhook configurations and RBAC rules."""

from __future__ import annotations

import asyncio
import contextlib
import functools
from collections.abc import AsyncIterator, Sequence
from typing import Any

import msgspec

from tenure.explorer.environment.supervisor import controllers_of
from tenure.explorer.environment.world import Servers, World
from tenure.explorer.kubernetes.api_server import CRDS, ApiServer, open_api_server
from tenure.explorer.kubernetes.sources import objects_in
from tenure.explorer.kubernetes.webhooks import (
    CONFIGURATIONS,
    Webhooks,
    hooks_in,
    open_webhooks,
    without_conversion,
)
from tenure.explorer.scenario import Apply, Command, Controllers, Given, Object, Scenario, versions_of
from tenure.install.account import restricted_token
from tenure.kube.client.apply import apply, install_crds
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Kind, Resource
from tenure.kube.model.versions import api_versions
from tenure.kube.schema.crd import crd_for
from tenure.lifecycle.declare.controller import Controller
from tenure.local import ControlPlane
from tenure.targets import kinds_of
from tenure.webhooks.local import local_endpoint
from tenure.webhooks.registration import crd_with_conversion

_CRD = "CustomResourceDefinition"


@contextlib.asynccontextmanager
async def prepared(scenario: Scenario, plane: ControlPlane) -> AsyncIterator[Servers]:
    async def open_prepared(
        plane: ControlPlane, stack: contextlib.AsyncExitStack, *, second: bool
    ) -> ApiServer:
        server = await stack.enter_async_context(open_api_server(plane))
        await _prepare(scenario, server, webhooks, stack, second=second)
        return server

    async def start_another(stack: contextlib.AsyncExitStack, *, second: bool) -> ApiServer:
        plane = ControlPlane()
        stack.callback(plane.stop)
        await asyncio.to_thread(plane.start)
        return await open_prepared(plane, stack, second=second)

    @contextlib.asynccontextmanager
    async def private() -> AsyncIterator[ApiServer]:
        async with one_private_cluster, contextlib.AsyncExitStack() as own:
            yield await start_another(own, second=False)

    async def stand_by() -> None:
        async with contextlib.AsyncExitStack() as own:
            await World(scenario, (), servers).open(own)
            await asyncio.Event().wait()

    one_private_cluster = asyncio.Lock()  # Each takes the memory of a whole control plane.
    async with contextlib.AsyncExitStack() as stack:
        webhooks = await stack.enter_async_context(open_webhooks(plane.folder))
        second = functools.cache(lambda: asyncio.ensure_future(start_another(stack, second=True)))
        servers = Servers(await open_prepared(plane, stack, second=False), second, private, webhooks)
        webhooks.standby = stand_by
        try:
            yield servers
        finally:
            webhooks.standby = None
            await webhooks.end_standby()


async def _prepare(
    scenario: Scenario,
    server: ApiServer,
    webhooks: Webhooks,
    stack: contextlib.AsyncExitStack,
    *,
    second: bool,
) -> None:
    versions = versions_of(scenario)
    given = [obj for manifests in scenario.crds for obj in objects_in(manifests)]
    if stray := next((obj for obj in given if obj.get("kind") not in (_CRD, *CONFIGURATIONS)), None):
        name = f"{stray.get('kind')} {(stray.get('metadata') or {}).get('name', '')}".strip()
        raise TenureError(f"{name} is among the CRDs, but is neither a CRD nor a webhook configuration")
    for obj in given:
        group, _, version = str(obj.get("apiVersion")).rpartition("/")
        if version == "v1beta1":
            raise TenureError(
                f"{obj['kind']} {(obj.get('metadata') or {}).get('name', '')} is {group}/v1beta1, which "
                f"Kubernetes has not served since 1.22; convert it to {group}/v1"
            )
    if all(isinstance(version, Command) for version in versions):
        given = [webhooks.redirected(obj, second=second) for obj in given]
        # The control plane may outlive this exploration, and would go on calling the explorer.
        for obj in filter(hooks_in, given):
            stack.push_async_callback(_unhook, server, obj)
    elif any(obj["kind"] in CONFIGURATIONS for obj in given):
        raise TenureError("a webhook configuration is among the CRDs, but only a Command can serve webhooks")
    declared = [controllers_of(version) for version in versions if isinstance(version, Controllers)]
    # Where two versions have a model for one kind, the later one gives the CRD.
    kinds = {kind.crd_name: kind for controllers in declared for kind in kinds_of(controllers)}
    crds, before = [obj for obj in given if obj["kind"] == _CRD], await _installed(server)
    have = {name for name, _ in before} | {(crd.get("metadata") or {}).get("name") for crd in crds}
    crds += [crd_for(kind) for name, kind in kinds.items() if kind.origin != "builtin" and name not in have]
    supplied = {(crd.get("metadata") or {}).get("name") for crd in given}
    if converted := [
        kind for kind in _needing_conversion(scenario, declared) if kind.crd_name not in supplied
    ]:
        endpoint = await stack.enter_async_context(local_endpoint(converted, server.client, "explorer"))
        with_versions = {kind.crd_name: crd_with_conversion(kind, endpoint) for kind in converted}
        crds = [crd for crd in crds if (crd.get("metadata") or {}).get("name") not in with_versions]
        crds += with_versions.values()
        for crd in with_versions.values():
            stack.push_async_callback(_unhook, server, crd)
    await install_crds(server.client, crds)
    for configuration in (obj for obj in given if obj["kind"] in CONFIGURATIONS):
        await apply(server.client, configuration)
    if await _installed(server) != before:
        server.plane.restart_controller_manager()
    if len(declared) == len(versions):
        everything = [controller for controllers in declared for controller in controllers]
        server.controller_token = await restricted_token(server.client, everything)


def _needing_conversion(scenario: Scenario, declared: Sequence[Sequence[Controller[Any]]]) -> list[Kind]:
    """The kinds that a manifest or an older controller uses in another version than the last model's.

    The explorer converts them itself, since a controller that is down or has been rolled back cannot.
    """
    models = [kind for controllers in declared for kind in kinds_of(controllers) if kind.origin == "own"]
    steps = (step for step in scenario.steps if isinstance(step, Apply | Given))
    applied = {
        (obj.get("apiVersion"), obj.get("kind")) for step in steps for obj in objects_in(step.manifests)
    }
    latest = {kind.crd_name: kind for kind in models}
    for old in models:
        if old.api_version not in api_versions(new := latest[old.crd_name]):
            raise TenureError(
                f"the new {new.name} cannot read {old.version}; add it to the model's `older=` versions"
            )
    used = applied | {(kind.api_version, kind.name) for kind in models}
    return [k for k in latest.values() if any((version, k.name) in used for version in api_versions(k)[1:])]


async def _unhook(server: ApiServer, obj: Object) -> None:
    with contextlib.suppress(TenureError):
        await apply(
            server.client, without_conversion(obj) if obj["kind"] == _CRD else {**obj, "webhooks": []}
        )


async def _installed(server: ApiServer) -> set[tuple[str, int]]:
    found = [
        msgspec.json.decode(item, type=Resource).metadata
        async for page in server.client.pages(CRDS, metadata_only=True)
        for item in page.items or ()
    ]
    return {(meta.name, meta.generation) for meta in found}
