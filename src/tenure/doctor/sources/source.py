"""The cluster or dump that the doctor reads. A list that cannot be read is reported, not seen as empty."""

from __future__ import annotations

import abc
import asyncio
import dataclasses
from collections import defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypeVar

from tenure.doctor.sources.fields import Body
from tenure.doctor.sources.kinds import Catalog
from tenure.kube.errors import TenureError
from tenure.kube.model.resource import Kind, Meta, Ref

T = TypeVar("T")
Operation = Literal["UPDATE", "DELETE"]


@dataclasses.dataclass(frozen=True, eq=False, slots=True)
class Item:
    """An object's metadata."""

    kind: Kind
    meta: Meta

    @property
    def ref(self) -> Ref:
        return self.kind.ref(self.meta.namespace, self.meta.name)

    @property
    def deleting(self) -> bool:
        return self.meta.deletion_timestamp is not None

    @property
    def argument(self) -> str:
        """The arguments that name the object for kubectl and tenure."""
        where = f" -n {self.meta.namespace}" if self.meta.namespace else ""
        return f"{self.kind.crd_name}/{self.meta.name}{where}"


class Unreadable(TenureError):
    """It is not known whether there is such an object. The reason is in `Source.unread`."""


class Source(abc.ABC):
    """A cluster or a dump. Each thing is read only once. An empty namespace stands for all namespaces."""

    live: bool
    probing = False
    reads_logs = False

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.unread: dict[str, str] = dict(catalog.unavailable)
        """What could not be read, and why."""
        self._reads: dict[Hashable, asyncio.Future[Any]] = {}

    @abc.abstractmethod
    async def list(self, kind: Kind, namespace: str = "") -> Sequence[Item]:
        """The metadata of a kind's objects. Raises Unreadable."""

    @abc.abstractmethod
    async def item(self, kind: Kind, namespace: str, name: str) -> Item | None:
        """One object's metadata, or None if the object does not exist. Raises Unreadable."""

    @abc.abstractmethod
    async def body(self, item: Item) -> Body:
        """The whole object, or only the metadata if it is a Secret. Empty if it cannot be read."""

    @abc.abstractmethod
    async def bodies(self, group: str, kind: str, namespace: str = "") -> Sequence[Body] | None:
        """Whole objects, or None if they cannot be read."""

    async def probe(self, item: Item, operation: Operation) -> str:
        """Why a dry run of deleting the object, or of removing its finalizers, is refused, if it is."""
        return ""

    async def review(self, user: str, groups: Sequence[str], request: Mapping[str, str]) -> bool | None:
        """Whether the API server would let this user make the request. None if it cannot be asked."""
        return None

    async def log(self, pod: Item, container: str, *, previous: bool) -> str | None:
        """The end of a container's log, with the time before each line. None if it cannot be read.

        With `previous`, it is the log from before the container's last restart.
        """
        return None

    async def get(self, ref: Ref) -> Item | None:
        """Like `item`, for a kind that the cluster may not have. Raises Unreadable."""
        if kind := self.catalog.kinds.get((ref.group, ref.kind)):
            return await self.item(kind, ref.namespace if kind.namespaced else "", ref.name)
        if self.live:
            return None
        raise self.mark_unread(f"{ref.kind}.{ref.group}".rstrip("."), "the dump has none")

    async def peek(self, ref: Ref) -> Item | None:
        """Like `get`, for callers that need not tell an absent object from an unreadable one."""
        try:
            return await self.get(ref)
        except Unreadable:
            return None

    async def terminating_namespace(self, item: Item) -> Item | None:
        """The object's namespace, if that is being deleted."""
        name = item.meta.namespace
        namespace = await self.peek(Ref("", "Namespace", "", name)) if name else None
        return namespace if namespace and namespace.deleting else None

    async def everything(self, namespace: str = "") -> Sequence[Item]:
        """Every object that can be read, except events."""

        async def read() -> Sequence[Item]:
            kinds = [k for k in self.catalog.kinds.values() if k.namespaced or not namespace]
            lists = (self.readable(kind, namespace) for kind in kinds if not _is_event(kind))
            return [item for found in await asyncio.gather(*lists) for item in found]

        return await self.once(("everything", namespace), read)

    async def readable(self, kind: Kind, namespace: str = "") -> Sequence[Item]:
        try:
            return await self.list(kind, namespace)
        except Unreadable:
            return ()

    async def all_of(self, group: str, name: str, namespace: str = "") -> Sequence[Item]:
        """The objects of one kind that can be read."""
        kind = self.catalog.kinds.get((group, name))
        return await self.readable(kind, namespace) if kind else ()

    async def indexed(
        self, keys: Callable[[Item], Iterable[Hashable]], key: Hashable, namespace: str
    ) -> Sequence[Item]:
        """The objects of any kind for which `keys` gives this key."""

        async def build() -> dict[Hashable, Sequence[Item]]:
            index = defaultdict(list)
            for item in await self.everything(namespace):
                for each in keys(item):
                    index[each].append(item)
            return dict(index)

        return (await self.once((keys, namespace), build)).get(key, ())

    def cheapest_scope(self, namespace: str) -> str:
        """All namespaces if they have been read already, which saves listing each kind again."""
        return "" if ("everything", "") in self._reads else namespace

    async def once(self, key: Hashable, read: Callable[[], Awaitable[T]]) -> T:
        if key not in self._reads:
            self._reads[key] = asyncio.ensure_future(read())
        result: T = await self._reads[key]
        return result

    def mark_unread(self, what: str, why: str) -> Unreadable:
        self.unread.setdefault(what, why)
        return Unreadable(f"cannot read {what}: {why}")


async def find_named(source: Source, argument: str, namespace: str) -> Item:
    """The object that `KIND/NAME` stands for. If several kinds have that name, each is tried."""
    word, _, name = argument.partition("/")
    kinds = source.catalog.named(word)
    found, failures = [], []
    for kind in kinds:
        try:
            if item := await source.item(kind, namespace if kind.namespaced else "", name):
                found.append(item)
        except Unreadable as error:
            failures.append(error)
    if len(found) > 1 and found[0].kind.group:
        raise TenureError(f"{argument} is ambiguous; write {' or '.join(item.argument for item in found)}")
    if found:
        return found[0]
    if failures:
        raise failures[0]
    kind = next((kind for kind in kinds if kind.namespaced), kinds[0])
    raise TenureError(f"there is no {kind.ref(namespace, name)}" + ("" if source.live else " in the dump"))


def _is_event(kind: Kind) -> bool:
    return kind.name == "Event" and kind.group in ("", "events.k8s.io")
