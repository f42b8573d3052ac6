"""The HTTP plumbing that the two proxies share."""

from __future__ import annotations

import contextlib
import socket
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from typing import NamedTuple

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from tenure.explorer.traffic import HangUp

_NOT_PASSED_ON = frozenset(
    {
        "accept-encoding",
        "connection",
        "content-encoding",
        "content-length",
        "expect",
        "host",
        "transfer-encoding",
    }
)

Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def response(self) -> web.Response:
        return web.Response(status=self.status, headers=self.headers, body=self.body)


class Listener:
    def __init__(self, server: web.Server, port: int) -> None:
        self.port = port
        self._server = server

    def break_connections(self) -> None:
        for connection in self._server.connections:
            if connection.transport:
                connection.transport.abort()


@contextlib.asynccontextmanager
async def listen(handler: Handler, tls: ssl.SSLContext | None = None) -> AsyncIterator[Listener]:
    """Serves on loopback. A handler that raises HangUp, or loses its upstream, breaks the connection."""

    async def handle(request: web.BaseRequest) -> web.StreamResponse:
        try:
            return await handler(request)
        except (HangUp, aiohttp.ClientError, ConnectionError):
            if request.transport:
                request.transport.abort()
            return web.Response(status=502)

    server = web.Server(handle, handler_cancellation=True, access_log=None)
    runner = web.ServerRunner(server, shutdown_timeout=0.1)
    await runner.setup()
    sock = socket.create_server(("127.0.0.1", 0))
    listener = Listener(server, sock.getsockname()[1])
    try:
        await web.SockSite(runner, sock, ssl_context=tls).start()
        yield listener
    finally:
        listener.break_connections()
        await runner.cleanup()


def new_session(*, keep_alive: bool) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=not keep_alive),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        skip_auto_headers=["Accept-Encoding", "Content-Type"],
    )


def passed_on(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((key, value) for key, value in headers.items() if key.lower() not in _NOT_PASSED_ON)


async def forward(
    session: aiohttp.ClientSession,
    method: str,
    url: URL,
    headers: Mapping[str, str],
    body: bytes,
    tls: ssl.SSLContext | None,
) -> Reply:
    async with session.request(
        method, url, headers=headers, data=body or None, ssl=tls or True, allow_redirects=False
    ) as reply:
        return Reply(reply.status, passed_on(reply.headers), await reply.read())
