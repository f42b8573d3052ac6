"""What any controller has said about an object, in its status or in events, that may explain a wait."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from typing import NamedTuple

from tenure.doctor.evidence.events import all_events, deleted_at
from tenure.doctor.sources.fields import Body, condition, items, moment, text, value
from tenure.doctor.sources.source import Item, Source

# Conditions have no common polarity, so the type's name has to tell whether True or False is good.
_GOOD_IF_FALSE = re.compile(
    r"Not[A-Z]|Un[a-z]|Deleting|DeletionI[sn]|Termina(l|ting)|Error|Fail|Blocked|Stalled|Degraded"
    r"|Recoverable|Paused|Pressure|Remaining|Reconciling|ing(Up|Down|Out)$|Remediating|Updating"
)
_GOOD_IF_TRUE = re.compile(
    r"(Ready|Synced|Healthy|Available|Succeeded|Initialized|Scheduled|Established|Accepted|Resolved|UpToDate"
    r"|Progressing|Launched|Registered|Programmed|Containers)$"
)
_FAILURE = re.compile(r"(?i)error|fail|blocked|stalled|recoverable|terminal|denied|forbidden")
_ERROR_TEXT = re.compile(r"(?i)(error|failed|cannot|could not|couldn't|unable)\b")
# Cluster API keeps a second list while it moves from one API version to the next.
_CONDITIONS = ("status.conditions", "status.v1beta2.conditions", "status.deprecated.v1beta1.conditions")
_EXPLAINING_FIELD = re.compile(
    r"(\.(message|reason|errors?|phase|state)|Message|Reason|Errors?|Phase|State|^status\.(status|\w+Status))$"
)
_READINESS = ("Ready", "Available", "Synced", "ACK.ResourceSynced")
_BAD_PHASES = ("Pending", "Failed", "Failure", "Error", "Lost")
_DEEPEST = 5
_MOST_FIELDS = 12


class Statement(NamedTuple):
    label: str
    message: str
    current: bool = True
    """False if it dates from before the deletion."""
    failure: str = ""
    """Its reason or type, if it reports that something went wrong."""

    def __str__(self) -> str:
        return f"{self.label}{'' if self.current else ' (from before the deletion)'}" + (
            f": {self.message}" if self.message else ""
        )


async def statements(source: Source, item: Item) -> list[Statement]:
    async def read() -> list[Statement]:
        body = await source.body(item)
        since = deleted_at(item, body)
        events: dict[tuple[str, bool], Statement] = {}
        for event in await all_events(source, item):
            current = since is None or event.at >= since
            if event.warning or (since and current):
                label = f"{'warning' if event.warning else 'event'} {event.reason}"
                said = Statement(label, event.message, current, event.reason if event.warning else "")
                events.setdefault((event.reason, event.warning), said)
        return [*in_status(body, since), *events.values()]

    return await source.once(("statements", item.ref), read)


def in_status(body: Body, since: datetime | None = None) -> list[Statement]:
    """Every condition that is not known to be good, and every message, reason, error, phase and state."""
    said: dict[str, Statement] = {}
    for each in (each for path in _CONDITIONS for each in items(body, path)):
        type, status, reason = (text(each, key) for key in ("type", "status", "reason"))
        if type and not _is_good(type, status):
            label = f"{type}{status and '='}{status}" + (f" ({reason})" if reason not in ("", type) else "")
            failure = next((word for word in (type, reason) if _FAILURE.search(word)), "")
            failure = failure or ("an error" if _ERROR_TEXT.match(text(each, "message")) else "")
            current = since is None or not _predates(each, body, since)
            said.setdefault(type, Statement(label, text(each, "message"), current, failure))
    fields = [
        Statement(path, found, failure="an error" if _FAILURE.search(path) else "")
        for path, found in _explaining_fields(value(body, "status"), "status")
        if (path, found) != ("status.phase", "Terminating")
    ]
    fields.sort(key=lambda field: (not field.failure, field.label.count("."), "[" in field.label))
    if len(fields) > _MOST_FIELDS:
        rest = f"and {len(fields) - _MOST_FIELDS} more such fields in its status"
        fields[_MOST_FIELDS:] = [Statement(rest, "")]
    return [*said.values(), *fields]


def unreadiness(body: Body) -> Statement | None:
    """What shows that the object is not ready. None if it is, or if its kind has no such notion."""
    phase = text(body, "status.phase")
    if phase == "Succeeded":
        return None
    for each in (condition(body, type) for type in _READINESS):
        if text(each, "status") in ("False", "Unknown"):
            return Statement(f"{text(each, 'type')}={text(each, 'status')}", text(each, "message"))
    if text(condition(body, "Ready"), "status") == "True":
        return None
    for path in ("status.errorMessage", "status.failureMessage", "status.error.message"):
        if text(body, path):
            return Statement(path, text(body, path))
    for path in ("status.ready", "status.readyToUse"):
        if value(body, path) is False:
            return Statement(f"{path} is false", "")
    have, ready = value(body, "status.replicas"), value(body, "status.readyReplicas") or 0
    if text(body, "apiVersion") == "apps/v1" and isinstance(have, int) and ready != have:
        return Statement(f"{ready} of {have} replicas are ready", "")
    return Statement(f"its phase is {phase}", "") if phase in _BAD_PHASES else None


def _predates(condition: Body, body: Body, deletion: datetime) -> bool:
    """A deletion raises the generation, so a controller that has observed a lower one has not seen it."""
    seen, changed = value(condition, "observedGeneration"), moment(condition, "lastTransitionTime")
    if seen is None and changed and changed < deletion:
        seen = value(body, "status.observedGeneration")
    generation = value(body, "metadata.generation")
    return isinstance(seen, int) and isinstance(generation, int) and seen < generation


def _is_good(type: str, status: str) -> bool:
    if _GOOD_IF_TRUE.search(type) and "Not" not in type:
        return status == "True"
    # Argo CD's conditions have no status: one that is listed holds.
    return status == "False" and bool(_GOOD_IF_FALSE.search(type))


def _explaining_fields(found: object, path: str, depth: int = 0) -> Iterator[tuple[str, str]]:
    if isinstance(found, str) and found and _EXPLAINING_FIELD.search(path.rstrip("[0123456789]")):
        yield path, found
    elif isinstance(found, Mapping) and depth < _DEEPEST:
        for key, inner in found.items():
            yield from _explaining_fields(inner, f"{path}.{key}", depth + 1)
    elif isinstance(found, list) and depth < _DEEPEST and path not in _CONDITIONS:
        for number, inner in enumerate(found):
            yield from _explaining_fields(inner, f"{path}[{number}]", depth + 1)
