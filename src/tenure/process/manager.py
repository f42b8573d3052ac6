"""Runs controllers in one process, on one shared cache."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Collection, Coroutine, Sequence
from typing import Any, NoReturn, Self

from prometheus_client.registry import Collector

from tenure.clusterctl import Clusterctl
from tenure.kube.client.api import Client
from tenure.kube.client.definitions import Definitions
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.resource import Kind
from tenure.leaks.audit import Audit
from tenure.lifecycle.declare.controller import Controller
from tenure.lifecycle.ledger.markers import default_installation
from tenure.lifecycle.outcomes import describe
from tenure.lifecycle.running.partition import Partition
from tenure.lifecycle.running.runner import Runner
from tenure.lifecycle.settings import Settings
from tenure.lifecycle.state.backends import Backends
from tenure.lifecycle.state.replacements import Replacements
from tenure.lifecycle.state.users import UserFinder
from tenure.process.metrics import render_metrics
from tenure.process.retired_versions import RetiredVersions
from tenure.process.stalls import reporting_stalls
from tenure.runtime.cache import Cache
from tenure.runtime.events import Recorder
from tenure.runtime.informer import Informer, KindMissing
from tenure.runtime.lease import Election
from tenure.runtime.listing import is_bulky
from tenure.runtime.logs import log
from tenure.runtime.queue import Queue
from tenure.sharding.partition import ShardPartition
from tenure.sharding.ring import check_shardable
from tenure.sharding.selection import SelectedPartition
from tenure.sharding.shard import RING_LABEL, shard_of

_SYNC_WITHIN = 120.0
_IDLE_HORIZON = 1.0


class Manager:
    """`async with Manager(controllers, client):` starts the controllers, and drains them on the way out.

    Entering raises a TenureError if the server is out of reach or no controller may read its kind.
    A kind that is missing or forbidden is reported and tried again, while the others run.
    """

    _scales_lease = True

    def __init__(
        self, controllers: Sequence[Controller[Any]], client: Client, settings: Settings | None = None
    ) -> None:
        names = [controller.name for controller in controllers]
        if twice := {name for name in names if names.count(name) > 1}:
            raise TenureError(f"two controllers are named {min(twice)}; give one of them another `name`")
        self.settings = settings or Settings()
        self.ready = False
        """Whether the caches are warm. A follower is ready too."""
        self.collectors: list[Collector] = []
        """Further metrics to serve."""
        self._controllers = controllers
        self._client = client
        self._cluster = ""
        self._one_lookup = asyncio.Lock()
        self._audit = Audit(())
        self._busy = threading.Event()
        self._runners: list[Runner] = []
        self._tasks: set[asyncio.Task[None]] = set()
        self._recorder = Recorder(client)
        self._death: BaseException | None = None
        self._died = asyncio.Event()
        self._watchers = contextlib.ExitStack()
        self._partition = SelectedPartition() if self.settings.label_flags else Partition()
        self._shard = shard_of(self.settings)
        if self._shard:
            check_shardable(controllers)
        self._election = None
        if lease := self.settings.lease or self.settings.shard:
            namespace = self.settings.lease_namespace or client.transport.namespace
            scale = self.settings.time_scale if self._scales_lease else 1.0
            self._election = Election(
                client,
                namespace,
                lease,
                member_labels={RING_LABEL: self._shard.ring} if self._shard else None,
                time_scale=scale,
            )

    @property
    def alive(self) -> bool:
        return self._death is None

    @property
    def serving(self) -> bool:
        """For /readyz: started, and no controller is refused access to its own kind."""
        return self.ready and not any(runner.informer.refused for runner in self._runners)

    @property
    def idle(self) -> bool:
        """Whether no reconcile is running, queued or about to be."""
        horizon = _IDLE_HORIZON * self.settings.time_scale
        return self.ready and all(queue.is_idle(horizon) for queue in self._queues())

    def metrics(self) -> bytes:
        return render_metrics(self._runners, self._client, self._election, self._audit, self.collectors)

    async def failed(self) -> NoReturn:
        """Raises once the lease is lost, or a watch or another background task has died."""
        await self._died.wait()
        if isinstance(self._death, TenureError):
            raise self._death
        raise RuntimeError("a background task has died") from self._death

    async def __aenter__(self) -> Self:
        try:
            await self._start()
        except BaseException:
            await self._stop()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stop()

    async def _start(self) -> None:
        await self._client.send("GET", "/api", timeout=15)
        settings = self.settings
        cache = Cache(
            self._client,
            self._spawn,
            namespace=settings.namespace,
            time_scale=settings.time_scale,
            quiet=True,
            filtered=self._filtered(),
            assignment=self._shard.assignment if self._shard else None,
        )
        if self._shard:
            self._partition = ShardPartition(self._shard, cache, self._controllers, settings.time_scale)
        user_finder = UserFinder(cache, self._controllers, self._partition.partial_kinds)
        definitions = Definitions(self._client)
        backends, replacements = Backends(settings.time_scale), Replacements()
        peers = {c.kind: c for c in self._controllers if c.serves is None}
        self._runners = [
            self._new_runner(
                controller,
                settings=settings,
                cache=cache,
                recorder=self._recorder,
                backends=backends,
                replacements=replacements,
                installation=self._find_installation,
                cluster=self._find_cluster,
                definitions=definitions,
                peers=peers,
                user_finder=user_finder,
                partition=self._partition,
                mover=Clusterctl(),
                check_lease=self._election.check if self._election else lambda: None,
            )
            for controller in self._controllers
        ]
        for runner in self._runners:
            runner.busy = self._busy
        # Secrets are watched only once a reconcile reads one, unless guards on them may need lifting.
        for c in self._controllers:
            for kind in (*c.reads, *c.uses):
                if kind in c.uses or not (kind.sensitive or kind in c.may_read):
                    cache.informer(kind)
        retired = RetiredVersions(self._client, settings.time_scale)
        for informer in cache.informers():
            if informer.kind.origin == "own":
                retired.watch(informer)
        await self._sync(cache.informers())
        self._spawn(retired.run())
        cache.complain()
        await self._before_reconciles(cache)
        self._spawn(self._recorder.run())
        if self._election:
            await self._election.check_access()
            self._spawn(self._lead(self._election, cache))
        else:
            for runner in self._runners:
                runner.start()
            self._start_audit()
        self._watchers.enter_context(
            reporting_stalls(self._busy, lambda: any(r.queue.running for r in self._runners))
        )
        self.ready = True
        log.info("started", controllers=", ".join(controller.name for controller in self._controllers))

    def _new_runner(self, controller: Controller[Any], **parts: Any) -> Runner:
        return Runner(controller, **parts)

    def _filtered(self) -> Collection[Kind]:
        """The kinds of which most objects are usually other parties'."""
        own = {c.kind for c in self._controllers}
        read = {kind for c in self._controllers for kind in (*c.reads, *c.uses, *c.may_read)}
        if self._shard:
            # A shard has its own objects from another watch. Of the rest it needs only a share.
            return {kind for c in self._controllers for kind in c.kinds}
        others = {kind for c in self._controllers for kind in c.kinds} - own
        return {k for k in others if is_bulky(k) or (k.origin == "builtin" and k not in read)}

    async def _before_reconciles(self, cache: Cache) -> None:
        """For `tenure plan`, which edits its view of the cluster here."""

    async def _lead(self, election: Election, cache: Cache) -> None:
        await election.win()
        self._spawn(election.keep())
        # The last leader's final writes may not have come through the watches yet.
        while True:
            try:
                await cache.catch_up()
                break
            except TenureError as error:
                log.warning("cannot list afresh, retrying", error=describe(error))
                await asyncio.sleep(1)
        for runner in self._runners:
            runner.become_leader()
        for runner in self._runners if self.ready else ():
            runner.start(election.fence)
        for queue in self._partition.queues if self.ready else ():
            queue.start(election.fence)
        self._start_audit()

    def _start_audit(self) -> None:
        if self.settings.audit_every:
            self._audit = Audit([runner.services for runner in self._runners])
            self._spawn(self._audit.run())

    async def _sync(self, informers: Sequence[Informer]) -> None:
        try:
            async with asyncio.timeout(_SYNC_WITHIN):
                await asyncio.gather(*(informer.ready() for informer in informers), return_exceptions=True)
        except TimeoutError:
            late = ", ".join(informer.kind.crd_name for informer in informers if not informer.synced)
            raise TenureError(f"could not list {late} within {_SYNC_WITHIN:g} s") from None
        own = [r.informer for r in self._runners if not isinstance(r.informer.failure, KindMissing)]
        if own and all(isinstance(i.failure, ApiError) and i.failure.code in (401, 403) for i in own):
            forbidden = ", ".join(i.kind.crd_name for i in informers if isinstance(i.failure, ApiError))
            raise TenureError(f"{own[0].failure}. Grant list and watch on {forbidden}")

    async def _stop(self) -> None:
        self.ready = False
        self._watchers.close()
        deposed = self._election and not self._election.leading
        seconds = 0 if deposed else self.settings.drain_seconds
        await asyncio.gather(*(queue.drain(seconds) for queue in self._queues()))
        await asyncio.gather(*(runner.services.tasks.close() for runner in self._runners))
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._recorder.flush(), 2)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        if self._election:
            await self._election.resign()
        for runner in self._runners:
            await runner.services.cache.other_clusters.close()
            for driver in runner.services.drivers.values():
                await driver.close()

    def _queues(self) -> list[Queue[Any]]:
        return [*(queue for runner in self._runners for queue in runner.queues), *self._partition.queues]

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._on_end)

    def _on_end(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and (error := task.exception()):
            if not isinstance(error, TenureError):
                log.error("a background task has died", error=describe(error), exc_info=error)
            self._death = error
            self._died.set()

    async def _find_installation(self) -> str:
        return self.settings.installation or await self._find_cluster()

    async def _find_cluster(self) -> str:
        if not self._cluster:
            async with self._one_lookup:
                named = self.settings.installation
                self._cluster = self._cluster or await default_installation(self._client, named)
        return self._cluster
