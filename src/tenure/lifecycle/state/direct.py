"""Requests that a function or a driver makes by itself, to this cluster or to another."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from tenure.kube.client.requests import request
from tenure.kube.model.resource import Resource
from tenure.lifecycle.state.scope import Scope
from tenure.runtime.cache import Stale

R = TypeVar("R", bound=Resource)


def check_patchable(scope: Scope, other: Resource) -> None:
    controller = scope.services.controller
    if other.__kind__ not in controller.patches:
        raise TypeError(f"add {type(other).__name__} to `patches=` of controller {controller.name}")


async def patch(scope: Scope, other: R, changes: Mapping[str, Any]) -> R:
    """Raises Stale, having changed nothing, if the object has changed or gone since it was read."""
    check_patchable(scope, other)
    scope.services.check_lease()
    patched = await scope.current.patch(other, changes)
    if patched is None:
        raise Stale(f"{other.ref} has gone")
    return patched


async def send(
    scope: Scope,
    method: str,
    path: str,
    body: object,
    params: Mapping[str, str | int] | None,
    content_type: str | None,
    kubeconfig: str | None,
) -> Any:
    """A request to this cluster, or to the one that the text of a kubeconfig leads to."""
    cache = scope.services.cache
    if kubeconfig is None:
        return await request(cache.client, method, path, body, params, content_type)
    # A cluster that does not answer must not hold up the objects of other clusters.
    with scope.services.aside():
        async with cache.other_clusters.client(kubeconfig) as client:
            return await request(client, method, path, body, params, content_type)
