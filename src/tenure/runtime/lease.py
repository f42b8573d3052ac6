"""Holding a Lease, as the leader or as one member of a group, with controller-runtime's timings."""

from __future__ import annotations

import asyncio
import contextlib
import math
import secrets
import socket
import time
import types
from collections.abc import AsyncIterator, Coroutine, Generator, Mapping
from datetime import UTC, datetime
from typing import Any, NoReturn

from tenure.kube.client.api import Client
from tenure.kube.errors import ApiError, TenureError
from tenure.kube.model.base import Model, replace, to_json
from tenure.kube.model.resource import Meta, Resource, resource
from tenure.runtime.logs import log

_DURATION, _RENEW_DEADLINE, _RENEW_EVERY = 15, 10.0, 2.0
_LOOK_EVERY = 1.0


class LeaseSpec(Model):
    holder_identity: str | None = None
    lease_duration_seconds: int | None = None
    acquire_time: str | None = None
    renew_time: str | None = None
    lease_transitions: int = 0


@resource("coordination.k8s.io/v1")
class Lease(Resource):
    spec: LeaseSpec = LeaseSpec()


class Deposed(BaseException):
    """Ends a reconcile whose process no longer leads. Like a cancellation, it is not for catching."""


class Election:
    """With `member_labels`, the Lease says that this member is alive. Its holder then has its own name."""

    def __init__(
        self,
        client: Client,
        namespace: str,
        name: str,
        *,
        member_labels: Mapping[str, str] | None = None,
        time_scale: float = 1.0,
    ) -> None:
        self.name = name
        self._ref = Lease.__kind__.ref(namespace, name)
        # A client of its own, so that a renewal never queues behind the reconciles' requests.
        self._client = Client(client.transport)
        self._identity = name if member_labels else f"{socket.gethostname()}_{secrets.token_hex(8)}"
        self._labels = dict(member_labels or {})
        self._acquired: set[str | None] = set()
        self._scale = time_scale
        self._deadline = -math.inf

    @property
    def leading(self) -> bool:
        return time.monotonic() < self._deadline

    def check(self) -> None:
        if not self.leading:
            raise Deposed

    async def check_access(self) -> None:
        """Raises a TenureError if the lease may not be read, which waiting would not fix."""
        try:
            await self._read()
        except ApiError as error:
            if error.code in (401, 403):
                raise TenureError(f"cannot read {self._ref}: {error}") from None

    async def win(self) -> None:
        """Returns as the leader. Expiry is timed on our own clock, from the last change that we saw."""
        seen, since, said = None, 0.0, ""
        while True:
            try:
                lease = await self._read()
                if (spec := lease.spec if lease else LeaseSpec()) != seen:
                    seen, since = spec, time.monotonic()
                vacant = not spec.holder_identity or self._is_ours(spec)
                if vacant or time.monotonic() - since > (spec.lease_duration_seconds or 0):
                    await self._write(lease)
                    log.info("leading", lease=self.name)
                    return
                detail = f"{spec.holder_identity} leads"
            except TenureError as error:
                detail = str(error)
            if detail != said:
                log.info("waiting for the lease", lease=self.name, detail=(said := detail))
            await asyncio.sleep(_LOOK_EVERY * self._scale)

    async def keep(self) -> NoReturn:
        """Renews the lease, and raises a TenureError as soon as that has failed for too long."""
        cause = "this process was held up"
        while True:
            await asyncio.sleep(min(_RENEW_EVERY * self._scale, self._deadline - time.monotonic()))
            if not self.leading:
                raise TenureError(f"lost {self._ref}: {cause}")
            try:
                lease = await self._read()
                if lease and not self._is_ours(lease.spec):
                    self._deadline, cause = (
                        -math.inf,
                        f"{lease.spec.holder_identity or 'nobody'} holds it now",
                    )
                elif self._labels and not lease:
                    # A member without a Lease loses its objects at once, with no time to finish.
                    self._deadline, cause = -math.inf, "it has been deleted"
                elif self.leading:
                    await self._write(lease)
            except TenureError as error:
                cause = str(error)

    async def resign(self) -> None:
        """Hands the lease over at once. Call it only when every reconcile has ended."""
        leading, self._deadline = self.leading, -math.inf
        with contextlib.suppress(TenureError):
            if leading and (lease := await self._read()) and self._is_ours(lease.spec):
                async with self._briefly():
                    await self._client.patch(
                        lease, {"spec": {"holderIdentity": "", "leaseDurationSeconds": 1}}
                    )

    @types.coroutine
    def fence(self, work: Coroutine[Any, Any, None]) -> Generator[Any, None, None]:
        """Runs the work, checking the lease each time that it resumes.

        A process that was frozen wakes up in the middle of its reconciles, before `keep` has run.
        """
        error: BaseException | None = None
        while True:
            try:
                error = error if self.leading else Deposed()
                awaited = work.throw(error) if error else work.send(None)
            except (StopIteration, Deposed):
                return
            try:
                error = yield awaited
            except BaseException as thrown:
                error = thrown

    def _is_ours(self, spec: LeaseSpec) -> bool:
        """Two processes may have been given one member name. The time of acquisition tells them apart."""
        return spec.holder_identity == self._identity and spec.acquire_time in self._acquired

    async def _read(self) -> Lease | None:
        async with self._briefly():
            return await self._client.get(Lease, self.name, self._ref.namespace)

    async def _write(self, lease: Lease | None) -> None:
        began, now = time.monotonic(), datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        spec = lease.spec if lease else LeaseSpec()
        if not self._is_ours(spec):
            self._acquired.add(now)
            transitions = spec.lease_transitions + (lease is not None)
            spec = LeaseSpec(holder_identity=self._identity, acquire_time=now, lease_transitions=transitions)
        spec = replace(spec, renew_time=now, lease_duration_seconds=math.ceil(_DURATION * self._scale))
        async with self._briefly():
            if lease:
                await self._client.patch(lease, {"metadata": {"labels": self._labels}, "spec": to_json(spec)})
            else:
                await self._client.create(
                    Lease(
                        metadata=Meta(name=self.name, namespace=self._ref.namespace, labels=self._labels),
                        spec=spec,
                    )
                )
        self._deadline = began + _RENEW_DEADLINE * self._scale

    @contextlib.asynccontextmanager
    async def _briefly(self) -> AsyncIterator[None]:
        seconds = max(_RENEW_DEADLINE * self._scale / 2, 1)
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            raise TenureError(f"the API server gave no answer for {seconds:g} s") from None
