"""Objects that have disappeared from a shard's watch while they held our finalizer.

The watch shows an object that was given to another shard as deleted. Only the API server's history tells the
two apart. A live read does not: another shard may have retained the object's resources and let it go since.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable

import msgspec

from tenure.kube.client.api import METADATA_LIST, Page
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.decoding import metadata_of
from tenure.kube.model.resource import Meta, Resource
from tenure.lifecycle.ledger.annotation import ledger_text
from tenure.lifecycle.ledger.custody import is_behind
from tenure.lifecycle.outcomes import describe
from tenure.lifecycle.reconcile.opening import restore_ledger
from tenure.lifecycle.state.current import Gone
from tenure.lifecycle.state.memory import Memory
from tenure.lifecycle.state.scope import Scope
from tenure.lifecycle.state.services import Services
from tenure.runtime.cache import Stale
from tenure.runtime.logs import log
from tenure.runtime.queue import Queue
from tenure.runtime.store import key_of, order

_EVENT_COMES_WITHIN = 30.0
_EVENT_IS_AWAITED_FOR = 5.0  # Shorter, because a new object of the same name waits too.
_EVENTS_KEPT = 1000


class Disappearances:
    """`on_deleted` is told of those that really were deleted."""

    def __init__(self, services: Services, on_deleted: Callable[[Resource], None]) -> None:
        self.queue = Queue(self._review, workers=4, time_scale=services.settings.time_scale)
        self._services = services
        self._finalizer = services.controller.finalizer
        self._on_deleted = on_deleted
        # By UID: the last state, and whether its resourceVersion is that of the change which took it away.
        self._objects: dict[str, tuple[Resource, bool]] = {}
        self._lately: dict[str, str] = {}
        """By UID, the version of each recent event."""
        self._event_came = asyncio.Event()

    def on_event(self, last: Resource) -> None:
        self._lately[last.metadata.uid] = last.metadata.resource_version
        if len(self._lately) > _EVENTS_KEPT:
            del self._lately[next(iter(self._lately))]
        self._event_came.set()
        self._objects.pop(last.metadata.uid, None)
        if self._matters(last):
            self._objects[last.metadata.uid] = last, True
            self.queue.add(last.metadata.uid)

    def on_missing(self, last: Resource) -> None:
        """For an object that a request found missing. The watch may never say more."""
        if self._matters(last) and last.metadata.uid not in self._lately:
            self._objects.setdefault(last.metadata.uid, (last, False))
            self.queue.add_after(last.metadata.uid, _EVENT_COMES_WITHIN * self._services.settings.time_scale)

    async def was_deleted(self, last: Resource) -> bool:
        """True also if the history cannot tell, and the object has gone."""
        if await self._now(last):
            return False
        then = None
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_EVENT_IS_AWAITED_FOR):
                # A request may have found the object missing before the watch did.
                while order(self._lately.get(last.metadata.uid, "")) < order(last.metadata.resource_version):
                    self._event_came.clear()
                    await self._event_came.wait()
                version = self._lately[last.metadata.uid]
            then = await self._at(last, version)
        return then is None or then.uid != last.metadata.uid

    def _matters(self, last: Resource) -> bool:
        return self._finalizer in last.metadata.finalizers and not (
            last.deleting or self._services.mover.is_moving(last)
        )

    async def _review(self, uid: str) -> None:
        if (noted := self._objects.get(uid)) is None:
            return
        try:
            await self._explain(*noted)
        except Gone:
            pass
        except TenureError as error:
            if not isinstance(error, Stale):
                where = str(noted[0].ref)
                log.warning("cannot tell where an object went, retrying", object=where, error=describe(error))
            self.queue.retry(uid, cap=60)
            return
        self.queue.forget(uid)
        if self._objects.get(uid) is noted:
            del self._objects[uid]

    async def _explain(self, last: Resource, dated: bool) -> None:
        then = await self._at(last, last.metadata.resource_version) if dated else None
        if then is None:
            if not await self._now(last):
                note = "left this shard or was deleted past its finalizer, and has gone; run tenure sweep"
                log.error(note, object=str(last.ref))
        elif then.uid != last.metadata.uid:
            self._on_deleted(last)
        elif (known := self._ledger(last.metadata)) and is_behind(self._ledger(then), known, then.uid):
            await self._restore(last, known)

    async def _restore(self, last: Resource, ledger: str) -> None:
        """`kubectl replace` has taken the label and the ledger at once, so no other shard has seen it."""
        if obj := await self._now(last):
            memory = Memory(key_of(obj), lambda key, cause: None)
            memory.ledger = ledger
            await restore_ledger(Scope(self._services, obj, memory))

    async def _at(self, last: Resource, version: str) -> Meta | None:
        """What had the name at this version: empty if nothing did, and None if that is forgotten."""
        client = self._services.cache.client
        params = {
            "fieldSelector": f"metadata.name={last.name}",
            "resourceVersion": version,
            "resourceVersionMatch": "Exact",
        }
        path = client.served(last.__kind__).path(last.namespace)
        try:
            reply = await client.send("GET", path, params=params, accept=METADATA_LIST)
        except ApiError as error:
            if error.code in (404, 410):
                return None
            raise
        return next(map(metadata_of, msgspec.json.decode(reply, type=Page).items or ()), Meta())

    async def _now(self, last: Resource) -> Resource | None:
        obj = await self._services.cache.read(last.__kind__, last.namespace, last.name)
        return obj if obj and obj.metadata.uid == last.metadata.uid else None

    def _ledger(self, meta: Meta) -> str | None:
        return ledger_text(meta.annotations, self._finalizer)
