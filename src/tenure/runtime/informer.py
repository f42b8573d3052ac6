"""Lists and watches one kind into a store, for as long as the process runs."""

from __future__ import annotations

import asyncio
import contextlib
import random
import time
from collections.abc import Callable
from typing import Any

import msgspec

from tenure.kube.client.api import Client
from tenure.kube.client.discovery import versions_serving
from tenure.kube.client.versions import candidates
from tenure.kube.errors import ApiError, TenureError, Unreachable
from tenure.kube.model.decoding import decode, decode_metadata, unknown_spec_fields
from tenure.kube.model.deep_json import decode_json
from tenure.kube.model.resource import Kind, Resource
from tenure.runtime.assignment import Assignment
from tenure.runtime.index import Index
from tenure.runtime.interests import Interests
from tenure.runtime.listing import read_all
from tenure.runtime.logs import log
from tenure.runtime.store import Store, key_of, order
from tenure.runtime.store_filter import StoreFilter

_FIRST_DELAY, _MAX_DELAY = 0.25, 15.0
_MAX_DELAY_WHILE_MISSING = 3.0
_ROUTINE_UNTIL_DELAY = 4.0
_HEALTHY_AFTER = 1.0
_MOST_READS = 100
_SILENCE = 75.0  # Bookmarks come about once a minute.


class KindMissing(TenureError):
    """The cluster does not serve this kind at any version, so no such object exists."""


class Unreadable(TenureError):
    """A kind cannot be listed or watched, so nothing is known about its objects."""


class _OtherVersion(TenureError):
    """The cluster serves this kind only at versions that the model does not know."""


class _Event(msgspec.Struct):
    type: str
    object: msgspec.Raw


class _Position(msgspec.Struct, rename="camel"):
    name: str
    resource_version: str
    namespace: str = ""


class _Listed(msgspec.Struct):
    metadata: _Position


_LISTED = msgspec.json.Decoder(_Listed)
_EVENT = msgspec.json.Decoder(_Event)


class Informer:
    """With an `assignment`, it watches only those objects. If `filtered`, it stores only what is needed."""

    def __init__(
        self,
        client: Client,
        kind: Kind,
        namespace: str,
        interests: Interests,
        *,
        time_scale: float = 1.0,
        quiet: bool = False,
        assignment: Assignment | None = None,
        filtered: bool = False,
    ) -> None:
        self.kind = kind
        self.namespace = namespace
        self.store = Store(interests)
        self.store.listeners.append(self._drop_notes)
        self.assignment = assignment
        self.store_filter = StoreFilter(self.store) if filtered else None
        self.last_state_listeners: list[Callable[[Resource], None]] = []
        """Told what a deleted object was like at its end, which the store may never have held.

        An object that loses its assignment looks exactly the same."""
        self.inspectors: list[Callable[[Resource, bytes | msgspec.Raw], None]] = []
        """Shown each new object as the server sent it, with the managedFields that the store drops."""
        self.listing = False
        """Whether the changes being announced come from the first list rather than from activity."""
        self.failure: Exception | None = None
        """Why the store cannot be trusted, if it cannot."""
        self.unknown_fields: dict[str, tuple[str, ...]] | None = None
        """If set: by UID, the spec fields that the model lacks, where there are any."""
        self._client = client
        self._interests = interests
        self._scale = time_scale
        self._served = kind
        self._selector = assignment.selector if assignment else ""
        self._resume_at = ""
        self._listed_at: float | None = None
        self._caught_up_at: dict[str, float] = {}
        self._watching: asyncio.Timeout | None = None
        self._one_list = asyncio.Lock()
        self._tried = asyncio.Event()
        self._delay = _FIRST_DELAY
        self._complaint = ""
        self._quiet = quiet
        self._interrupted = False

    async def run(self) -> None:
        while True:
            try:
                if self._resume_at and self._interrupted:
                    await self._check_position()
                if not self._resume_at:
                    async with self._one_list:
                        await self._list(restart=True)
                if await self._watch():
                    continue
            except (TenureError, msgspec.DecodeError) as error:
                complaint = await self._handle(error)
                if complaint and complaint != self._complaint:
                    self._complaint = complaint
                    if not self._quiet:
                        self.complain()
            await asyncio.sleep(self._delay * random.uniform(1, 1.5) * max(self._scale, 0.1))
            missing = isinstance(self.failure, KindMissing)
            self._delay = min(self._delay * 2, _MAX_DELAY_WHILE_MISSING if missing else _MAX_DELAY)

    def complain(self) -> None:
        """Logs what is wrong, if anything, and ends the `quiet` that the informer may have begun with."""
        self._quiet = False
        if self._complaint:
            log.warning(self._complaint, kind=self.kind.name)

    @property
    def synced(self) -> bool:
        return self._listed_at is not None and self.failure is None

    @property
    def refused(self) -> bool:
        """Whether the kind is unreadable until someone changes RBAC or the CRD. An outage does not count."""
        forbidden = isinstance(self.failure, ApiError) and self.failure.code in (401, 403)
        return forbidden or isinstance(self.failure, _OtherVersion)

    async def ready(self) -> Store:
        """The store, once it holds a full list. Raises KindMissing or Unreadable if it cannot."""
        await self._tried.wait()
        if isinstance(self.failure, KindMissing):
            raise KindMissing(str(self.failure))
        if self.failure:
            raise Unreadable(f"cannot read {self.kind.crd_name}") from self.failure
        return self.store

    async def catch_up(self, since: float, namespace: str = "") -> None:
        """Makes the store at least as new as the server was at a `time.monotonic()`, in one namespace or all.

        It lists metadata only, and reads what the watch has yet to bring. One list serves everyone who was
        waiting when it began.
        """
        namespace = self.namespace or (namespace if self.kind.namespaced else "")
        async with self._one_list:
            if self._listed_at is None:
                await self._list(restart=False)
            elif since > max(
                self._listed_at, *(self._caught_up_at.get(scope, 0) for scope in ("", namespace))
            ):
                began = time.monotonic()
                await self._compare(namespace)
                recent = {scope: at for scope, at in self._caught_up_at.items() if at > began - 60}
                self._caught_up_at = recent | {namespace: began}

    def keep(self, index: Index[Any]) -> None:
        """Has the objects that the index files stored. After the first list, call `cover` instead."""
        if self.store_filter:
            self.store_filter.keep(index)

    async def cover(self, index: Index[Any]) -> None:
        """Returns once the store has every object that the index files. The first call may take a list."""
        if not (store_filter := self.store_filter) or store_filter.keep(index):
            return
        async with self._one_list:
            if store_filter.keep(index):
                return
            with store_filter.loading() as load:
                for obj in (await self._read_all(index.keys))[0]:
                    if not load.is_outdated(key_of(obj)):
                        self.store.on_loaded(obj)
            store_filter.indexes[index] = True

    def on_reply(self, obj: Resource) -> None:
        """Takes an object that a write or a live read returned."""
        if self.assignment and not self.assignment.has(obj):
            self.store.on_left(key_of(obj), obj.metadata.resource_version)
        elif self._passes(obj):
            self.store.on_reply(obj)

    def start_over(self) -> None:
        """For when the server shows an older state than the store, as after a restore of etcd."""
        self._resume_at = ""
        if self._watching and not self._watching.expired():
            self._watching.reschedule(0)

    def inspect(self, obj: Resource, data: bytes | msgspec.Raw) -> None:
        """Call it before the store is given an object that someone else may have changed."""
        meta, stored = obj.metadata, self.store.objects.get(key_of(obj))
        if not (stored and stored.metadata.uid == meta.uid):
            for inspector in self.inspectors:
                inspector(obj, data)
        if self.unknown_fields is None:
            return
        if stored and stored.metadata.uid == meta.uid and 0 < meta.generation <= stored.metadata.generation:
            return
        if paths := unknown_spec_fields(self.kind, data):
            self.unknown_fields[meta.uid] = paths
        else:
            self.unknown_fields.pop(meta.uid, None)

    def _drop_notes(self, old: Resource | None, new: Resource | None) -> None:
        if old and not new and self.unknown_fields:
            self.unknown_fields.pop(old.metadata.uid, None)

    def _decode(self, data: bytes | msgspec.Raw) -> Resource:
        if self.kind.metadata_only:
            return decode_metadata(self.kind, data)
        data = self._client.in_model_version(self.kind, data)
        obj = decode(self.kind.model, data)
        self.inspect(obj, data)
        return obj

    def _passes(self, obj: Resource) -> bool:
        return self.store_filter is None or self.store_filter.passes(obj)

    async def _read_all(self, wanted: Callable[[Resource], object]) -> tuple[list[Resource], str]:
        items: list[Resource] = []

        def take(data: msgspec.Raw) -> None:
            if wanted(obj := self._decode(data)):
                items.append(obj)

        only = self.kind.metadata_only
        return items, await read_all(
            self._client, self._served, self.namespace, take, selector=self._selector, metadata_only=only
        )

    async def _list(self, *, restart: bool) -> None:
        began, self._served = time.monotonic(), self._client.served(self.kind)
        items, version = await self._read_all(self._passes)
        if self.store_filter:
            self.store_filter.on_list()
        self.listing = self._listed_at is None
        self.store.on_list(items, version, restart=restart)
        self.listing, self._listed_at = False, began
        if restart:
            self._resume_at = version

    async def _compare(self, namespace: str) -> None:
        before = {key: obj for key, obj in self.store.objects.items() if namespace in ("", key[0])}
        late: list[_Position] = []

        def is_late(meta: _Position) -> bool:
            return not self.store.has((meta.namespace, meta.name), meta.resource_version)

        def take(data: msgspec.Raw) -> None:
            meta = decode_json(_LISTED, data).metadata
            before.pop((meta.namespace, meta.name), None)
            late.extend([meta] if is_late(meta) else ())

        version = await read_all(
            self._client, self._served, namespace, take, selector=self._selector, metadata_only=True
        )
        late = list(filter(is_late, late))
        if len(late) > _MOST_READS:
            await self._list(restart=False)
            return
        for gone in before.values():
            if self.assignment:
                self.store.on_left(key_of(gone), version)
            elif order(gone.metadata.resource_version) <= order(version):
                self.store.on_gone(gone)
        for meta in late:
            if data := await self._client.fetch(self.kind, meta.name, meta.namespace):
                self.on_reply(self._decode(data))

    async def _check_position(self) -> None:
        """A watch from a version that the server has not reached opens without an error, and stays silent."""
        async with contextlib.aclosing(
            self._client.pages(self._served.path(self.namespace), metadata_only=True, page_size=1)
        ) as pages:
            if order((await anext(pages)).metadata.resource_version) < order(self._resume_at):
                self._resume_at = ""
        self._interrupted = False

    async def _watch(self) -> bool:
        try:
            async with asyncio.timeout(None) as self._watching:
                return await self._follow()
        except TimeoutError:
            if not (self._watching and self._watching.expired()):
                raise
            self._resume_at = ""
            return True
        finally:
            self._watching, self._interrupted = None, True

    async def _follow(self) -> bool:
        """Follows one watch to its end. Returns whether it was healthy: it brought something, or lasted."""
        position = self._resume_at
        # A kind that could not be watched is trusted again only once a watch has opened.
        if self.failure is None:
            self._tried.set()
        async with self._client.watch(
            self._served.path(self.namespace),
            position,
            seconds=random.randint(300, 600),
            idle=max(_SILENCE * self._scale, 2.0),
            metadata_only=self.kind.metadata_only,
            selector=self._selector,
        ) as lines:
            opened = time.monotonic()
            self._on_open()
            try:
                async for line in lines:
                    self._take(decode_json(_EVENT, line))
                    del line  # It can be a MiB, and would stay while the next one is read.
            finally:
                # However it ended, or a load balancer that cuts idle connections would pile up backoff.
                if healthy := self._resume_at != position or time.monotonic() - opened > _HEALTHY_AFTER:
                    self._delay = _FIRST_DELAY
        return healthy

    def _on_open(self) -> None:
        if self._complaint and not self._quiet:
            log.info(f"watching {self.kind.crd_name}", kind=self.kind.name)
        self._complaint = ""
        self._set_failure(None)

    def _take(self, event: _Event) -> None:
        if event.type == "ERROR":
            body = bytes(event.object)
            raise ApiError(msgspec.json.decode(body).get("code", 500), body)
        if event.type == "BOOKMARK":
            self._resume_at = msgspec.json.decode(event.object)["metadata"]["resourceVersion"]
            return
        obj, deleted = self._decode(event.object), event.type == "DELETED"
        self._resume_at = obj.metadata.resource_version
        if self.store_filter:
            self.store_filter.on_event(key_of(obj))
        if deleted or self._passes(obj):
            self.store.on_event(obj, deleted=deleted)
        else:
            self.store.skip_event(obj)
        if deleted:
            self._drop_notes(obj, None)
            for listener in self.last_state_listeners:
                listener(obj)

    async def _handle(self, error: Exception) -> str:
        """Decides between resuming and listing again. Returns what to log, if anything."""
        code = error.code if isinstance(error, ApiError) else 0
        if code == 410 or (isinstance(error, ApiError) and "ResourceVersionTooLarge" in error.causes):
            self._resume_at = ""
            return ""
        if code == 404:
            self._resume_at = ""
            if await self._client.find_version(self.kind, self.namespace, self._served):
                version = self._client.served(self.kind).version
                log.info(f"using version {version} of {self.kind.crd_name}", kind=self.kind.name)
                return ""
            # Every server has the core group, so a 404 there comes from something in between.
            error = await self._explain_not_found(error) if self.kind.group else error
        elif isinstance(error, msgspec.DecodeError) or (isinstance(error, Unreachable) and not error.sent):
            # A server that was down may come back from a backup, and overtake our position unnoticed.
            self._resume_at = ""
        # An outage leaves the store merely late, which every reader must allow for anyway.
        if code in (401, 403, 404) or not self.synced:
            self._set_failure(error)
        if isinstance(error, KindMissing):
            self.store.on_list((), "", restart=True)
            return f"{error}; waiting for it"
        # A cut connection is routine, and so is a 429 for a kind whose CRD is new.
        routine = code == 429 or (isinstance(error, Unreachable) and error.sent)
        if routine and self.synced and self._delay < _ROUTINE_UNTIL_DELAY:
            return ""
        return f"cannot watch {self.kind.crd_name}, retrying: {error}"

    async def _explain_not_found(self, error: Exception) -> Exception:
        kind = self.kind
        try:
            versions = await versions_serving(self._client, kind)
        except TenureError:
            return error
        if any(option.version in versions for option in candidates(kind)):
            return error
        if versions:
            return _OtherVersion(f"{kind.crd_name} is served as {', '.join(versions)}, not {kind.version}")
        return KindMissing(f"the CRD {kind.crd_name} is not installed")

    def _set_failure(self, failure: Exception | None) -> None:
        changed = str(failure) != str(self.failure)
        self.failure = failure
        self._tried.set()
        if changed:
            self._interests.notify(self)
