"""What a controller's pods have logged about an object since its deletion began."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from tenure.doctor.evidence import log_lines, workloads
from tenure.doctor.evidence.events import deleted_at
from tenure.doctor.evidence.liveness import Clue
from tenure.doctor.sources.fields import items, text, time_of, value
from tenure.doctor.sources.source import Item, Source

_MOST_PODS = 3
_MOST_CONTAINERS = 6
_MOST_PARSED = 200
_NAME = re.compile(r"[A-Za-z0-9](?:[-.A-Za-z0-9]*[A-Za-z0-9])?")
_NAMESPACE_FIELD = re.compile(r'(?i)namespace\\?"?[:=] ?\\?"?([-a-z0-9]+)')
_PANICS = ("panic: ", "fatal error: ")
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Quote(NamedTuple):
    """A line of a pod's log."""

    is_error: bool
    at: datetime
    said: str
    pod: Item

    def __str__(self) -> str:
        return f"{self.pod.ref} logged: {log_lines.quotable(self.said)}"


class Log:
    """The end of one container's log. It is indexed, since `stuck` may look for thousands of names."""

    def __init__(self, pod: Item, content: str) -> None:
        self._pod = pod
        self._lines = content.split("\n")
        self._by_word: dict[str, list[str]] = defaultdict(list)
        for line in self._lines:
            for word in set(_NAME.findall(line)):
                self._by_word[word].append(line)

    def about(self, item: Item, since: datetime) -> list[Quote]:
        quotes = []
        # The latest comes first, so that it wins among lines of the same instant.
        for stamped in reversed(self._by_word.get(item.meta.name, [])):
            stamp, _, line = stamped.partition(" ")
            at = time_of(stamp)
            if at is None or at < since or not _is_in_namespace(line, item):
                continue
            parsed = log_lines.parse(line)
            if parsed.kind in ("", item.kind.name):
                quotes.append(Quote(parsed.is_error, at, parsed.said, self._pod))
                if parsed.is_error or len(quotes) == _MOST_PARSED:
                    break
        return quotes

    @functools.cached_property
    def last_error(self) -> Quote | None:
        """About any object. A panic counts before the lines of its stack trace, which may mention errors."""
        end = self._lines[-_MOST_PARSED:]
        panics = [line for line in self._lines if line.partition(" ")[2].startswith(_PANICS)]
        for stamped in reversed(panics or end):
            stamp, _, line = stamped.partition(" ")
            at, parsed = time_of(stamp), log_lines.parse(line)
            if at and parsed.is_error:
                return Quote(True, at, parsed.said, self._pod)
        return None


async def of_controller(source: Source, controllers: Sequence[Item]) -> list[Log]:
    """The logs that can be read. A Lease's holder comes first among `controllers`, so it is always read."""
    pods = {pod.ref: pod for each in controllers for pod in await workloads.pods_of(source, each)}
    logs = []
    for pod in list(pods.values())[:_MOST_PODS]:
        body = await source.body(pod)
        statuses = items(body, "status.containerStatuses")
        restarted = {text(each, "name") for each in statuses if value(each, "restartCount")}
        for container in items(body, "spec.containers")[:_MOST_CONTAINERS]:
            name = text(container, "name")
            logs.append(await _read(source, pod, name, previous=False))
            if name in restarted:
                logs.append(await _read(source, pod, name, previous=True))
    return [log for log in logs if log]


async def why_down(source: Source, controller: Clue) -> list[str]:
    """The last error of a controller that keeps crashing. A crash seldom names the object that caused it."""
    if not (source.reads_logs and controller.state == "down"):
        return []
    errors = [log.last_error for log in await of_controller(source, controller.runs_in) if log.last_error]
    return [str(max(errors, key=lambda quote: quote.at))] if errors else []


async def latest(source: Source, logs: Sequence[Log], item: Item) -> Quote | None:
    """The latest error that names the object, or failing that the latest line."""
    since = deleted_at(item, await source.body(item)) or _LONG_AGO
    quotes = (quote for log in logs for quote in log.about(item, since))
    return max(quotes, key=lambda quote: (quote.is_error, quote.at), default=None)


async def _read(source: Source, pod: Item, container: str, *, previous: bool) -> Log | None:
    async def read() -> Log | None:
        content = await source.log(pod, container, previous=previous)
        return None if content is None else Log(pod, content)

    return await source.once(("log", pod.ref, container, previous), read)


def _is_in_namespace(line: str, item: Item) -> bool:
    """False if the line is about an object of the same name in another namespace."""
    if not item.meta.namespace:
        return True
    prefixes = re.findall(rf"(?<![-./a-z0-9])([-a-z0-9]+)/{re.escape(item.meta.name)}(?![-a-z0-9])", line)
    named = {*prefixes, *_NAMESPACE_FIELD.findall(line)}
    return not named or item.meta.namespace in named
