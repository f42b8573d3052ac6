"""Keeps claims from undoing each other's changes to a host record.

A change replaces the record's comment and address lists, and the WAPI has no preconditions. A ledger knows
only its own claim's unanswered writes, so those to a shared record are tracked here.
"""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator

from tenure import HttpError, Wait
from tenure.controllers.ipam.infoblox.models import InfobloxInstance
from tenure.controllers.ipam.infoblox.wapi import Entry, Host, Reader, Wapi, connect

SETTLES_WITHIN = 60.0


@dataclasses.dataclass
class _Grid:
    lock: asyncio.Lock = dataclasses.field(default_factory=asyncio.Lock)
    unanswered: dict[str, tuple[str, float]] = dataclasses.field(default_factory=dict)
    """By record: the marker whose change may still take effect, and until when."""


class Writer:
    """One claim's exclusive access to a grid. Read the record while holding it, then change it."""

    def __init__(self, grid: Wapi, marker: str, state: _Grid) -> None:
        self.grid = grid
        self._marker = marker
        self._state = state

    async def change(self, host: Host, fields: Entry) -> str:
        with self._alone_at(host):
            return await self.grid.change(host, fields)

    async def delete(self, host: Host) -> None:
        with self._alone_at(host):
            await self.grid.delete(host)

    @contextlib.contextmanager
    def _alone_at(self, host: Host) -> Iterator[None]:
        state, now = self._state, time.monotonic()
        state.unanswered = {ref: late for ref, late in state.unanswered.items() if late[1] > now}
        marker, until = state.unanswered.get(host.ref, (self._marker, now))
        if marker != self._marker:
            message = (
                f"another claim's change to host record {host.name} got no answer, and may still take effect"
            )
            raise Wait("RecordBusy", message, seconds=until - now)
        try:
            yield
        except BaseException as error:
            if not (isinstance(error, HttpError) and error.changed_nothing):
                state.unanswered[host.ref] = self._marker, time.monotonic() + SETTLES_WITHIN
            raise


class Writers:
    def __init__(self) -> None:
        self._grids = defaultdict[str, _Grid](_Grid)

    @contextlib.asynccontextmanager
    async def exclusive(
        self, reader: Reader, instance: InfobloxInstance, marker: str
    ) -> AsyncIterator[Writer]:
        """One writer at a time, so that no two ask a grid for its next address at once either."""
        state = self._grids[instance.spec.endpoint]
        async with connect(reader, instance) as grid, state.lock:
            yield Writer(grid, marker, state)
