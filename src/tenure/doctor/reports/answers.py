"""The answers of `why` and `stuck` as data. Every output is made from these."""

from __future__ import annotations

from collections import defaultdict
from datetime import UTC, datetime
from typing import Any

from tenure.doctor.causes import servers
from tenure.doctor.causes.diagnosis import diagnose
from tenure.doctor.causes.graph import Cause, Edge, Graph
from tenure.doctor.sources.source import Item, Source, Unreadable, find_named
from tenure.kube.errors import TenureError
from tenure.kube.model.base import Model
from tenure.kube.model.resource import Ref

_READING = "reading it"


class Object(Model):
    group: str
    kind: str
    namespace: str
    name: str
    terminating_since: datetime | None
    says: tuple[str, ...]
    """What its status and events say."""

    def __str__(self) -> str:
        return str(Ref(self.group, self.kind, self.namespace, self.name))


class Root(Model):
    cause: str
    subject: str
    summary: str
    evidence: tuple[str, ...]
    next_step: str


class Link(Model):
    """`waiter` is an index into `objects`, and so is `object`. Otherwise `root` is one into `roots`."""

    waiter: int
    via: str
    evidence: tuple[str, ...]
    object: int | None = None
    root: int | None = None


class Why(Model):
    objects: tuple[Object, ...]
    """The one that was asked about comes first."""
    waits: tuple[Link, ...]
    roots: tuple[Root, ...]
    unread: dict[str, str]

    @property
    def stuck(self) -> bool:
        """Whether the object is terminating or cannot be read. One that is merely not ready is not stuck."""
        return bool(self.objects[0].terminating_since) or any(wait.via == _READING for wait in self.waits)


class Held(Object):
    evidence: tuple[str, ...]


class Group(Root):
    objects: tuple[Held, ...]


class Stuck(Model):
    count: int
    roots: tuple[Group, ...]
    unread: dict[str, str]


async def why(source: Source, argument: str, namespace: str, *, quoting: bool = False) -> Why:
    """With `quoting`, a wait's `evidence` repeats its object's latest warning and `Ready` message."""
    try:
        start = await find_named(source, argument, namespace)
    except Unreadable:
        return await _why_unreadable(source, argument, namespace)
    return _flatten(await diagnose(source, [start]), start, source, quoting)


async def stuck(source: Source, namespace: str, older_than: float, *, quoting: bool = False) -> Stuck:
    candidates = list(await source.everything(namespace))
    if namespace:
        try:
            itself = await source.get(Ref("", "Namespace", "", namespace))
            if itself is None and not candidates and source.live:
                raise TenureError(f"there is no namespace {namespace}")
            candidates += filter(None, [itself])
        except Unreadable:
            pass
    now = datetime.now(UTC)
    # A deletionTimestamp lies ahead while a grace period runs. With --older-than 0, that counts too.
    old = [
        item
        for item in candidates
        if (since := item.meta.deletion_timestamp) and max((now - since).total_seconds(), 0) >= older_than
    ]
    old.sort(key=lambda item: (item.meta.deletion_timestamp, item.ref))
    graph = await diagnose(source, old)
    listed = {item.ref for item in old}
    held: dict[Cause, dict[Ref, Held]] = defaultdict(dict)
    for item in old:
        for waiter, edge in graph.reach(item):
            if isinstance(edge.to, Cause) and item.ref not in held[edge.to]:
                evidence = _evidence(edge, quoting)
                if waiter is not item:
                    # A waiter that is terminating too is listed itself, with all that it says.
                    evidence = (
                        f"through {waiter.ref}",
                        *(() if waiter.ref in listed else graph.says[waiter.ref]),
                    )
                held[edge.to][item.ref] = Held(**_fields(_object(graph, item.ref)), evidence=evidence)
    groups = [Group(**_fields(_root(cause)), objects=tuple(each.values())) for cause, each in held.items()]
    groups.sort(key=lambda group: (-len(group.objects), group.subject))
    return Stuck(count=len(old), roots=tuple(groups), unread=_unread(source))


async def _why_unreadable(source: Source, argument: str, namespace: str) -> Why:
    word, _, name = argument.partition("/")
    for kind in source.catalog.named(word):
        if cause := await servers.dead_conversion(source, kind):
            asked = Object(**kind.ref(namespace, name)._asdict(), terminating_since=None, says=())
            link = Link(waiter=0, via=_READING, evidence=(), root=0)
            return Why(objects=(asked,), waits=(link,), roots=(_root(cause),), unread=_unread(source))
    raise TenureError(f"cannot read {argument}: {next(reversed(source.unread.values()))}")


def _flatten(graph: Graph, start: Item, source: Source, quoting: bool) -> Why:
    objects, roots, links = {start.ref: 0}, dict[Cause, int](), []
    for waiter, edge in graph.reach(start):
        to = edge.to
        links.append(
            Link(
                waiter=objects[waiter.ref],
                via=edge.via,
                evidence=_evidence(edge, quoting),
                object=objects.setdefault(to.ref, len(objects)) if isinstance(to, Item) else None,
                root=roots.setdefault(to, len(roots)) if isinstance(to, Cause) else None,
            )
        )
    listed = tuple(_object(graph, ref) for ref in objects)
    return Why(objects=listed, waits=tuple(links), roots=tuple(map(_root, roots)), unread=_unread(source))


def _evidence(edge: Edge, quoting: bool) -> tuple[str, ...]:
    return (*edge.evidence, *edge.quoted) if quoting else edge.evidence


def _object(graph: Graph, ref: Ref) -> Object:
    since = graph.items[ref].meta.deletion_timestamp
    return Object(**ref._asdict(), terminating_since=since, says=graph.says[ref])


def _root(cause: Cause) -> Root:
    return Root(
        cause=cause.code,
        subject=cause.subject,
        summary=cause.summary,
        evidence=cause.evidence,
        next_step=cause.next_step,
    )


def _fields(model: Model) -> dict[str, Any]:
    return {name: getattr(model, name) for name in model.__struct_fields__}


def _unread(source: Source) -> dict[str, str]:
    return dict(sorted(source.unread.items()))
