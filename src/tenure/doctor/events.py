"""What controllers have said about an object in events."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime
from typing import NamedTuple

from tenure.doctor.fields import Body, moment, text
from tenure.doctor.source import Item, Source

_TIMES = ("series.lastObservedTime", "lastTimestamp", "eventTime", "metadata.creationTimestamp")


class Note(NamedTuple):
    at: datetime
    reason: str
    message: str
    reporter: str
    warning: bool


async def notes_on(source: Source, item: Item) -> list[Note]:
    """The events since the object's deletion began, newest first."""
    namespace, since = item.meta.namespace or "default", item.meta.deletion_timestamp

    async def by_uid() -> dict[str, list[Note]]:
        notes = defaultdict(list)
        for event in await source.bodies("", "Event", namespace) or ():
            if note := _note(event):
                notes[text(event, "involvedObject.uid")].append(note)
        return notes

    found = (await source.once(("events", namespace), by_uid)).get(item.meta.uid, [])
    return sorted((note for note in found if since is None or note.at >= since), reverse=True)


def _note(event: Body) -> Note | None:
    at = next(filter(None, (moment(event, path) for path in _TIMES)), None)
    reason, message, reporter = (text(event, path) for path in ("reason", "message", "reportingComponent"))
    return Note(at, reason, message, reporter, text(event, "type") == "Warning") if at else None
