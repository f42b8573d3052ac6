"""Finalizer edits on other objects than the one a reconcile is about. Each leaves all other entries alone."""

from __future__ import annotations

from collections.abc import Collection

from tenure.kube.model.resource import Resource
from tenure.runtime.cache import Cache


async def add_finalizer(cache: Cache, obj: Resource, name: str) -> Resource | None:
    return await cache.patch(obj, {"metadata": {"finalizers": [*obj.metadata.finalizers, name]}})


async def remove_finalizers(cache: Cache, obj: Resource, names: Collection[str | None]) -> Resource | None:
    return await cache.patch(obj, {"metadata": {"finalizers": without(obj, names)}})


def without(obj: Resource, names: Collection[str | None]) -> list[str]:
    """The object's finalizers without any copy of these; the server does not merge duplicates."""
    return [name for name in obj.metadata.finalizers if name not in names]
