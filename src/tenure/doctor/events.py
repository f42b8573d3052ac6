"""What controllers have said about an object in events."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from tenure.doctor.fields import Body, moment, text, value
from tenure.doctor.source import Item, Source

_TIMES = ("series.lastObservedTime", "lastTimestamp", "eventTime", "metadata.creationTimestamp")
# The API server's own checks of a Service's cluster IP and ports. They hold no finalizer, and may warn about
# a healthy Service.
_ALLOCATORS = ("ipallocator-repair-controller", "portallocator-repair-controller")


class Note(NamedTuple):
    at: datetime
    reason: str
    message: str
    reporter: str
    warning: bool


async def all_notes(source: Source, item: Item) -> list[Note]:
    """The object's events, newest first."""
    namespace = item.meta.namespace or "default"

    async def by_object() -> dict[str, list[Note]]:
        notes = defaultdict(list)
        for event in await source.bodies("", "Event", namespace) or ():
            uid, kind, name = (text(event, f"involvedObject.{key}") for key in ("uid", "kind", "name"))
            if note := _note(event):
                # A kubelet gives its node's name as the UID.
                notes[f"{kind}/{name}" if uid in ("", name) else uid].append(note)
        return notes

    notes = await source.once(("events", namespace), by_object)
    keys = item.meta.uid, f"{item.kind.name}/{item.meta.name}"
    return sorted((note for key in keys for note in notes.get(key, ())), reverse=True)


async def notes_on(source: Source, item: Item) -> list[Note]:
    """The events since the object's deletion began, newest first."""
    since = deleted_at(item, await source.body(item))
    return [note for note in await all_notes(source, item) if since is None or note.at >= since]


async def last_warning(source: Source, item: Item) -> list[str]:
    """The newest warning that may come from the controller that the object waits for."""
    notes = [note for note in await notes_on(source, item) if note.reporter not in _ALLOCATORS]
    return [f"{note.reason}: {note.message}" for note in notes if note.warning][:1]


def deleted_at(item: Item, body: Body) -> datetime | None:
    """When the deletion was asked for. A deletionTimestamp is the end of the grace period."""
    grace, end = value(body, "metadata.deletionGracePeriodSeconds"), item.meta.deletion_timestamp
    try:
        return end - timedelta(seconds=grace) if end and isinstance(grace, int) else end
    except OverflowError:
        return end


def _note(event: Body) -> Note | None:
    at = next(filter(None, (moment(event, path) for path in _TIMES)), None)
    reason, message, reporter = (text(event, path) for path in ("reason", "message", "reportingComponent"))
    return Note(at, reason, message, reporter, text(event, "type") == "Warning") if at else None
