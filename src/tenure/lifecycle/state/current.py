"""The object that a reconcile is about, and the guarded writes to it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from tenure.kube.model.base import Model, to_json
from tenure.kube.model.patches import difference
from tenure.kube.model.resource import Resource
from tenure.runtime.cache import Cache, Stale
from tenure.runtime.interests import Cause

R = TypeVar("R", bound=Resource)


class Gone(Exception):
    """The object no longer exists, which ends its reconcile."""


class Current:
    """With `exists=False` it stands for an object that has gone, and writes to it do nothing."""

    def __init__(self, cache: Cache, obj: Resource, *, exists: bool = True) -> None:
        self.obj = obj
        """The newest version that this reconcile has read or written."""
        self.exists = exists
        self.own_changes: set[Cause] = set()
        """The changes that this reconcile made, to any object. They need not wake it again."""
        self._cache = cache
        self._annotations: dict[str, str | None] = {}
        self._spec: Model | None = None

    def amend(self, annotations: Mapping[str, str | None], spec: Model | None = None) -> None:
        self._annotations.update(annotations)
        self._spec = spec or self._spec

    async def write(
        self, annotations: Mapping[str, str | None] | None = None, finalizers: list[str] | None = None
    ) -> None:
        """Sends what differs, amendments included, in one patch that is guarded on this version."""
        amendments, spec, have = self._annotations.copy(), self._spec, self.obj.metadata.annotations
        metadata: dict[str, Any] = {} if finalizers is None else {"finalizers": finalizers}
        if changed := {k: v for k, v in {**amendments, **(annotations or {})}.items() if have.get(k) != v}:
            metadata["annotations"] = changed
        changes: dict[str, Any] = {"metadata": metadata} if metadata else {}
        if spec and (fields := difference(to_json(getattr(self.obj, "spec", None) or {}), to_json(spec))):
            changes["spec"] = fields
        if changes and self.exists:
            self._become(await self.patch(self.obj, changes))
        # Only now: after a failed write, the annotations must not be stored without the spec.
        self._annotations = dict(self._annotations.items() - amendments.items())
        self._spec = None if self._spec is spec else self._spec

    async def write_status(self, changes: Mapping[str, Any], *, subresource: bool) -> None:
        self._become(await self.patch(self.obj, {"status": changes}, status=subresource))

    async def confirm_unchanged(self) -> None:
        """A live read, for a step that no guarded write to this object precedes."""
        obj = self.obj
        live = await self._cache.read(obj.__kind__, obj.namespace, obj.name)
        if live is None or live.metadata.resource_version != obj.metadata.resource_version:
            raise Stale(f"{obj.ref} has changed")

    async def patch(self, obj: R, changes: Mapping[str, Any], *, status: bool = False) -> R | None:
        return self.wrote(obj, await self._cache.patch(obj, changes, status=status))

    def wrote(self, before: R, after: R | None) -> R | None:
        self.own_changes.add(
            (after.metadata.uid, after.metadata.resource_version) if after else (before.metadata.uid, "")
        )
        return after

    def _become(self, obj: Resource | None) -> None:
        if obj is None:
            raise Gone
        self.obj = obj
