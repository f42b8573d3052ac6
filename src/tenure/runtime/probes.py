"""The HTTP endpoints for the kubelet's probes and for Prometheus."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Protocol

from aiohttp import web

from tenure.runtime.serving import serve

_Handler = Callable[[web.Request], Awaitable[web.Response]]


class Observed(Protocol):
    @property
    def alive(self) -> bool: ...

    @property
    def serving(self) -> bool: ...

    def metrics(self) -> bytes: ...


def default_bind_address(port: int) -> str:
    """Every interface in a pod, where the kubelet and Prometheus call from outside; elsewhere loopback."""
    return f":{port}" if os.environ.get("KUBERNETES_SERVICE_HOST") else f"127.0.0.1:{port}"


def parse_bind_address(address: str) -> tuple[str | None, int] | None:
    """`host:port`, `:port` for every interface, or `0` for none. Raises ValueError."""
    if address == "0":
        return None
    host, colon, port = address.rpartition(":")
    if not colon or not port.isdecimal() or int(port) > 65535:
        raise ValueError(f"{address!r} is not a bind address; write HOST:PORT, :PORT, or 0 for none")
    return host.strip("[]") or None, int(port)


@contextlib.asynccontextmanager
async def serve_probes(
    manager: Observed, *, health_address: str, metrics_address: str
) -> AsyncIterator[None]:
    """Serves /healthz and /readyz on one address and /metrics on the other."""

    def probe(check: Callable[[], bool]) -> _Handler:
        async def handle(_: web.Request) -> web.Response:
            return web.Response(text="ok") if check() else web.Response(status=503, text="not ok")

        return handle

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=manager.metrics(), headers={"Content-Type": "text/plain; version=0.0.4"})

    probes = {"/healthz": probe(lambda: manager.alive), "/readyz": probe(lambda: manager.serving)}
    async with _serve(health_address, probes), _serve(metrics_address, {"/metrics": metrics}):
        yield


def _serve(address: str, routes: dict[str, _Handler]) -> contextlib.AbstractAsyncContextManager[object]:
    if (bind := parse_bind_address(address)) is None:
        return contextlib.nullcontext()
    return serve(" and ".join(routes), [web.get(path, handler) for path, handler in routes.items()], *bind)
