"""Tombstones for objects that leave with `clusterctl move`. Their resources keep this installation's marker.

This works from watch events: a moving object is paused, and may be gone before a reconcile starts.
"""

from __future__ import annotations

from tenure.kube.client.api import Client
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Ref, Resource
from tenure.lifecycle.ledger.annotation import ledger_text, parse_ledger
from tenure.lifecycle.ledger.format import Entry
from tenure.lifecycle.ledger.tombstones import write_tombstone
from tenure.lifecycle.outcomes import Failure, describe
from tenure.lifecycle.reconcile.moves import is_moving
from tenure.runtime.logs import log
from tenure.runtime.queue import Queue


class MovedAway:
    def __init__(self, client: Client, finalizer: str, time_scale: float) -> None:
        self._client = client
        self._finalizer = finalizer
        self._unrecorded: dict[str, tuple[Ref, Entry]] = {}
        self.queue = Queue(self._record, workers=4, time_scale=time_scale)

    def on_change(self, old: Resource | None, new: Resource | None) -> None:
        obj = new or old
        if obj is None or not is_moving(obj):
            return
        # clusterctl replaces all annotations with its own, so the ledger may be in the earlier version only.
        texts = (ledger_text(each.metadata.annotations, self._finalizer) for each in (obj, old) if each)
        try:
            ledger = parse_ledger(next(filter(None, texts), ""))
        except Failure:
            return
        if ledger.holder.uid not in ("", obj.metadata.uid):
            return
        for entry in ledger.entries:
            if entry.is_for(obj.ref) and entry.may_hold:
                self._unrecorded[entry.marker] = obj.ref, entry
                self.queue.add(entry.marker)

    async def _record(self, marker: str) -> None:
        if marker not in self._unrecorded:
            return
        owner, entry = self._unrecorded[marker]
        try:
            await write_tombstone(self._client, owner, entry, "moved")
        except TenureError as error:
            log.warning("cannot record a move, retrying", object=str(owner), error=describe(error))
            self.queue.retry(marker, cap=60)
        else:
            del self._unrecorded[marker]
            self.queue.forget(marker)
