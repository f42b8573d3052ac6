"""Kubernetes events: best effort, bounded, and never in the way of a reconcile."""

from __future__ import annotations

import asyncio
import dataclasses
import secrets
import socket
import time
from collections import OrderedDict
from datetime import UTC, datetime

from tenure.kube.client.api import MERGE_PATCH, Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.conditions import truncate
from tenure.kube.model.resource import Ref, Resource
from tenure.runtime.logs import log

_BACKLOG = 50_000
_OBJECTS_REMEMBERED = 4096
_SERIES_WINDOW = 360.0
_SERIES_INTERVAL = 60.0
_BURST, _REFILL = 25, 300.0


@dataclasses.dataclass
class _Series:
    """It may outlive its object, so it holds no more of that than an event needs."""

    ref: Ref
    api_version: str
    uid: str
    deleting: bool
    reason: str
    note: str
    warning: bool
    seen: float
    queued: float
    count: int = 1
    path: str = ""


@dataclasses.dataclass
class _History:
    refilled: float
    allowance: float = _BURST
    series: dict[tuple[str, str], _Series] = dataclasses.field(default_factory=dict)


class Recorder:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._backlog: asyncio.Queue[_Series] = asyncio.Queue(_BACKLOG)
        self._histories: OrderedDict[str, _History] = OrderedDict()
        self._warned = False
        self._instance = truncate(socket.gethostname(), 128)

    def record(
        self, obj: Resource, reason: str, note: str, *, warning: bool = False, each: bool = False
    ) -> None:
        """Queues an event. Unless `each` is set, repeats are counted on the first and a flood is dropped."""
        now = time.monotonic()
        about = obj.ref, obj.__kind__.api_version, obj.metadata.uid, obj.deleting
        if each:
            self._queue(_Series(*about, reason, note, warning, now, now))
            return
        history = self._history(obj.metadata.uid, now)
        series = history.series.get((reason, note))
        if series and now - series.seen < _SERIES_WINDOW:
            series.count, series.seen = series.count + 1, now
            if series.count > 2 and now - series.queued < _SERIES_INTERVAL:
                return
            series.queued = now
        elif history.allowance >= 1:
            history.allowance -= 1
            history.series = {k: s for k, s in history.series.items() if now - s.seen < _SERIES_WINDOW}
            series = history.series[reason, note] = _Series(*about, reason, note, warning, now, now)
        else:
            return
        self._queue(series)

    def _queue(self, series: _Series) -> None:
        if not self._backlog.full():
            self._backlog.put_nowait(series)

    def on_change(self, old: Resource | None, new: Resource | None) -> None:
        """A store's listener: an object that has gone repeats nothing."""
        if old and not new:
            self._histories.pop(old.metadata.uid, None)

    async def run(self) -> None:
        while True:
            series = await self._backlog.get()
            try:
                await self._send(series)
            except TenureError as error:
                series.path = ""
                self._explain(series.ref, error)
            finally:
                self._backlog.task_done()

    async def flush(self) -> None:
        await self._backlog.join()

    def _explain(self, ref: Ref, error: TenureError) -> None:
        # A terminating namespace answers 403 too, but with a cause.
        if isinstance(error, ApiError) and error.code == 403 and not error.causes and not self._warned:
            self._warned = True
            log.warning("events are lost; grant create and patch on events.events.k8s.io", error=str(error))
        else:
            log.debug("an event was not recorded", object=str(ref), error=str(error))

    def _history(self, uid: str, now: float) -> _History:
        history = self._histories.pop(uid, None) or _History(now)
        history.allowance = min(_BURST, history.allowance + (now - history.refilled) / _REFILL)
        history.refilled = now
        self._histories[uid] = history
        if len(self._histories) > _OBJECTS_REMEMBERED:
            self._histories.popitem(last=False)
        return history

    async def _send(self, series: _Series) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        if series.path:
            repeat = {"series": {"count": series.count, "lastObservedTime": now}}
            await self._client.send("PATCH", series.path, repeat, content_type=MERGE_PATCH, timeout=10)
            return
        ref, reason = series.ref, truncate(series.reason, 128)
        # Not derived from the object's name: some kinds allow names that events do not.
        name = f"{ref.kind.lower()}.{secrets.token_hex(10)}"
        collection = f"/apis/events.k8s.io/v1/namespaces/{ref.namespace or 'default'}/events"
        event = {
            "metadata": {"name": name},
            "eventTime": now,
            "reportingController": "tenure.dev/controller",
            "reportingInstance": self._instance,
            "action": "Delete" if series.deleting else "Reconcile",
            "reason": reason,
            "note": truncate(series.note, 1024),
            "type": "Warning" if series.warning else "Normal",
            "regarding": {
                "apiVersion": series.api_version,
                "kind": ref.kind,
                "namespace": ref.namespace,
                "name": ref.name,
                "uid": series.uid,
            },
        }
        await self._client.send("POST", collection, event, timeout=10)
        series.path = f"{collection}/{name}"
