"""Reports as lines for a terminal, and as Mermaid. The caller makes terminal lines printable."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime

from tenure.doctor.reports.answers import Link, Object, Root, Stuck, Why

_MOST_SHOWN = 20
_DEEPEST_INDENT = 120
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9 ./,_-]")


def tree(report: Why) -> Iterator[str]:
    start = report.objects[0]
    yield _title(start) if start.terminating_since or report.waits else f"{start} is not being deleted"
    yield from _quote(start.says, "│ " if report.waits else "  ")
    below: dict[int, list[Link]] = defaultdict(list)
    for link in report.waits:
        below[link.waiter].append(link)
    drawn = {0}
    pending = _branches(below[0], "")
    while pending:
        link, first, rest = pending.pop()
        says: tuple[str, ...] = ()
        if link.root is not None:
            root = report.roots[link.root]
            subject = "" if root.subject == link.via else f"{root.subject}: "
            yield f"{first}{link.via}: ROOT {link.root + 1}, {subject}{root.summary}"
        elif link.object in drawn:
            yield f"{first}{link.via}: {report.objects[link.object]}, as above"
        elif link.object is not None:
            drawn.add(link.object)
            yield f"{first}{link.via}: {_title(report.objects[link.object])}"
            pending += _branches(below[link.object], rest[:_DEEPEST_INDENT])
            says = report.objects[link.object].says
        yield from _quote(link.evidence, f"{rest}  ")
        yield from _quote(says, f"{rest}│ ")
    for number, root in enumerate(report.roots, 1):
        yield from ("", *_root(root, f"ROOT {number} "))
    yield from unread(report.unread)


def groups(report: Stuck) -> Iterator[str]:
    for group in report.roots:
        yield from _root(group, "")
        for held in group.objects[:_MOST_SHOWN]:
            yield f"  - {_title(held)}"
            yield from _quote((*held.evidence, *held.says), "      ")
        if len(group.objects) > _MOST_SHOWN:
            yield f"  and {len(group.objects) - _MOST_SHOWN} more; -o json lists them all"
        yield ""


def mermaid(report: Why) -> Iterator[str]:
    yield "flowchart TD"
    for number, obj in enumerate(report.objects):
        yield f'  o{number}["{_label(str(obj))}"]'
    for number, root in enumerate(report.roots):
        yield f'  r{number}(["{_label(f"{root.subject}: {root.summary}")}"])'
    for link in report.waits:
        target = f"o{link.object}" if link.root is None else f"r{link.root}"
        yield f'  o{link.waiter} -->|"{_label(link.via)}"| {target}'
    if report.unread:
        yield f'  unread["{_label("could not read " + ", ".join(report.unread))}"]'


def unread(gaps: Mapping[str, str]) -> Iterator[str]:
    by_reason = defaultdict(list)
    for what, why in gaps.items():
        by_reason[why].append(what)
    if by_reason:
        yield from ("", "This answer is partial. Could not read:")
    yield from (f"  {', '.join(what)}: {why}" for why, what in by_reason.items())


def age(since: datetime) -> str:
    seconds = max(int((datetime.now(UTC) - since).total_seconds()), 0)
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length}{unit}"
    return f"{seconds}s"


def _branches(links: list[Link], indent: str) -> list[tuple[Link, str, str]]:
    """Each link with the start of its first line and of its others, last first."""
    return [
        (link, indent + ("├─ " if number else "└─ "), indent + ("│  " if number else "   "))
        for number, link in enumerate(reversed(links))
    ]


def _quote(texts: Iterable[str], indent: str) -> Iterator[str]:
    """A message's further lines are indented, so that none can pass for a line of the report."""
    for text in texts:
        for number, line in enumerate(text.strip().split("\n")):
            yield f"{indent}{'  | ' if number else ''}{line}"


def _title(obj: Object) -> str:
    return f"{obj}, terminating for {age(obj.terminating_since)}" if obj.terminating_since else str(obj)


def _root(root: Root, prefix: str) -> Iterator[str]:
    yield f"{prefix}[{root.cause}] {root.subject}: {root.summary}"
    yield from _quote(root.evidence, "  ")
    yield f"  next: {root.next_step}"


def _label(text: str) -> str:
    return _NOT_PLAIN.sub(lambda odd: f"#{ord(odd[0])};" if odd[0].isprintable() else " ", text) or " "
