"""What controllers have said about an object in events."""

from __future__ import annotations

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from tenure.doctor.sources.fields import Body, moment, text, value
from tenure.doctor.sources.source import Item, Source

_TIMES = ("series.lastObservedTime", "lastTimestamp", "eventTime", "metadata.creationTimestamp")
# The API server's own checks of a Service's cluster IP and ports. They hold no finalizer, and may warn about
# a healthy Service.
_ALLOCATORS = ("ipallocator-repair-controller", "portallocator-repair-controller")


class Event(NamedTuple):
    at: datetime
    reason: str
    message: str
    reporter: str
    warning: bool


async def all_events(source: Source, item: Item) -> list[Event]:
    """The object's events, newest first."""
    namespace = item.meta.namespace or "default"

    async def by_object() -> dict[str, list[Event]]:
        events = defaultdict(list)
        for body in await source.bodies("", "Event", namespace) or ():
            uid, kind, name = (text(body, f"involvedObject.{key}") for key in ("uid", "kind", "name"))
            if event := _event(body):
                # A kubelet gives its node's name as the UID.
                events[f"{kind}/{name}" if uid in ("", name) else uid].append(event)
        return events

    events = await source.once(("events", namespace), by_object)
    keys = item.meta.uid, f"{item.kind.name}/{item.meta.name}"
    return sorted((event for key in keys for event in events.get(key, ())), reverse=True)


async def events_since_deletion(source: Source, item: Item) -> list[Event]:
    """The events since the object's deletion began, newest first."""
    since = deleted_at(item, await source.body(item))
    return [event for event in await all_events(source, item) if since is None or event.at >= since]


async def last_warning(source: Source, item: Item) -> list[str]:
    """The newest warning that may come from the controller that the object waits for."""
    events = [
        event for event in await events_since_deletion(source, item) if event.reporter not in _ALLOCATORS
    ]
    return [f"{event.reason}: {event.message}" for event in events if event.warning][:1]


def deleted_at(item: Item, body: Body) -> datetime | None:
    """When the deletion was asked for. A deletionTimestamp is the end of the grace period."""
    grace, end = value(body, "metadata.deletionGracePeriodSeconds"), item.meta.deletion_timestamp
    try:
        return end - timedelta(seconds=grace) if end and isinstance(grace, int) else end
    except OverflowError:
        return end


def _event(event: Body) -> Event | None:
    at = next(filter(None, (moment(event, path) for path in _TIMES)), None)
    reason, message, reporter = (text(event, path) for path in ("reason", "message", "reportingComponent"))
    return Event(at, reason, message, reporter, text(event, "type") == "Warning") if at else None
