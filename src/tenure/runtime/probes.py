"""The HTTP endpoints for the kubelet's probes and for Prometheus."""

from __future__ import annotations

import contextlib
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Protocol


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
    if health_address == metrics_address == "0":
        yield
        return
    # Importing aiohttp takes a third of the CPU that a start does.
    from aiohttp import web

    from tenure.runtime.serving import serve

    def probe(check: Callable[[], bool]) -> Callable[[web.Request], Awaitable[web.Response]]:
        async def handle(_: web.Request) -> web.Response:
            return web.Response(text="ok") if check() else web.Response(status=503, text="not ok")

        return handle

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=manager.metrics(), headers={"Content-Type": "text/plain; version=0.0.4"})

    probes = {"/healthz": probe(lambda: manager.alive), "/readyz": probe(lambda: manager.serving)}
    async with contextlib.AsyncExitStack() as stack:
        for address, handlers in ((health_address, probes), (metrics_address, {"/metrics": metrics})):
            if bind := parse_bind_address(address):
                routes = [web.get(path, handler) for path, handler in handlers.items()]
                await stack.enter_async_context(serve(" and ".join(handlers), routes, *bind))
        yield
