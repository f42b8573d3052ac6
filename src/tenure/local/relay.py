"""An HTTP relay on loopback that can inject faults.

The explorer's proxies, `tenure.testing.faults` and the project's own API proxy are built on it. Each
decides which requests meet a fault. Listening, forwarding and the faults themselves are here.
"""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import socket
import ssl
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

Handler: TypeAlias = Callable[[web.Request], Awaitable[web.StreamResponse]]
Send: TypeAlias = Callable[[], Awaitable[web.StreamResponse]]
Effect: TypeAlias = Callable[["Fault", Send], Awaitable[web.StreamResponse]]

_PER_HOP = {"connection", "expect", "host", "transfer-encoding"}
_OF_THE_ENCODING = {"accept-encoding", "content-encoding", "content-length"}
_REASONS = {
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    409: "Conflict",
    410: "Expired",
    429: "TooManyRequests",
    500: "InternalError",
}


class HangUp(ConnectionError):
    """Raised by a handler: the connection breaks and the client gets no reply."""


class Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes

    def response(self) -> web.Response:
        return web.Response(status=self.status, headers=self.headers, body=self.body)


class Listener:
    """Serves a handler, which is cancelled if its client goes. It keeps its port while it is stopped."""

    def __init__(self, handler: Handler, tls: ssl.SSLContext | None = None) -> None:
        self._handler, self._tls = handler, tls
        self._runner: web.AppRunner | None = None
        self._reserved = socket.socket()
        self._reserved.bind(("127.0.0.1", 0))
        # Set before the bind, this could get it a port that another listener has reserved.
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.port: int = self._reserved.getsockname()[1]

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        with self._reserved:
            await self.stop()

    async def start(self) -> None:
        if self._runner is None:
            app = web.Application(client_max_size=0)
            app.router.add_route("*", r"/{path:[\s\S]*}", self._handle)
            runner = web.AppRunner(app, handler_cancellation=True, access_log=None, shutdown_timeout=0.1)
            await runner.setup()
            self._runner = runner
            await web.TCPSite(runner, "127.0.0.1", self.port, ssl_context=self._tls, reuse_port=True).start()

    async def stop(self) -> None:
        """Breaks every connection and refuses new ones."""
        if runner := self._runner:
            for site in runner.sites:
                await site.stop()
            self.break_connections()
            self._runner = None
            await runner.cleanup()

    def break_connections(self) -> None:
        for connection in self._runner.server.connections if self._runner and self._runner.server else ():
            if connection.transport:
                connection.transport.abort()

    async def _handle(self, request: web.Request) -> web.StreamResponse:
        try:
            return await self._handler(request)
        except (aiohttp.ClientError, ConnectionError):
            if request.transport:
                request.transport.abort()
            return web.Response(status=502)


@contextlib.contextmanager
def in_a_thread(
    *resources: Callable[[], contextlib.AbstractAsyncContextManager[Any]],
) -> Iterator[tuple[Any, ...]]:
    """Opens the resources on a new event loop in its own thread. Gives the loop, then each resource."""

    async def run() -> None:
        async with contextlib.AsyncExitStack() as stack:
            try:
                entered = [await stack.enter_async_context(resource()) for resource in resources]
            except Exception as error:
                opened.set_exception(error)
                return
            opened.set_result((asyncio.get_running_loop(), *entered))
            await asyncio.wrap_future(closing)

    opened, closing = concurrent.futures.Future[tuple[Any, ...]](), concurrent.futures.Future[None]()
    thread = threading.Thread(target=asyncio.run, args=[run()], name="relay", daemon=True)
    thread.start()
    try:
        yield opened.result()
    finally:
        closing.set_result(None)
        thread.join()


def new_session(*, keep_alive: bool) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, force_close=not keep_alive),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        skip_auto_headers=["Accept-Encoding", "Content-Type"],
    )


def forwarded(headers: Mapping[str, str]) -> CIMultiDict[str]:
    dropped = _PER_HOP | _OF_THE_ENCODING
    return CIMultiDict((key, value) for key, value in headers.items() if key.lower() not in dropped)


async def forward(
    session: aiohttp.ClientSession,
    method: str,
    url: URL,
    headers: Mapping[str, str],
    body: bytes,
    tls: ssl.SSLContext | None = None,
) -> Reply:
    async with session.request(
        method, url, headers=headers, data=body or None, ssl=tls or True, allow_redirects=False
    ) as reply:
        return Reply(reply.status, forwarded(reply.headers), await reply.read())


async def lines_of(reply: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    """The events of a watch. aiohttp's own iterator refuses a line as long as an object can be."""
    rest = b""
    async for chunk in reply.content.iter_any():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield line + b"\n"
    if rest:
        yield rest


def status_body(code: int, **details: object) -> dict[str, Any]:
    """The Kubernetes Status of an injected error."""
    fields = {"code": code, "reason": _REASONS.get(code, ""), "message": f"injected {code}"}
    return {"apiVersion": "v1", "kind": "Status", "status": "Failure", **fields, "details": details}


class Fault:
    """In force until it is lifted, or has struck `times` requests.

    `hits` are the requests that it has struck, and `finished` counts those that it is done with.
    """

    def __init__(self, effect: Effect, matches: Callable[[Any], object], times: int | None) -> None:
        self.hits: list[Any] = []
        self.finished = 0
        self.lifted = threading.Event()
        self.effect, self.times, self._matches = effect, times, matches
        self._lifting = concurrent.futures.Future[None]()
        # A running future cannot be cancelled, so one waiter that gives up does not end the others.
        self._lifting.set_running_or_notify_cancel()

    @property
    def struck(self) -> int:
        return len(self.hits)

    def lift(self) -> None:
        """Ends the fault, and lets through what it holds."""
        if not self.lifted.is_set():
            self.lifted.set()
            self._lifting.set_result(None)

    def strikes(self, request: object) -> bool:
        """Whether the request meets this fault. If so, it counts as a hit."""
        if self.lifted.is_set() or self.struck == self.times or not self._matches(request):
            return False
        self.hits.append(request)
        return True

    async def until_lifted(self) -> None:
        await asyncio.wrap_future(self._lifting)


async def exchange(faults: Iterable[Fault], request: object, send: Send) -> web.StreamResponse:
    """Sends the request, under the first fault that strikes it."""
    fault = next((fault for fault in faults if fault.strikes(request)), None)
    if fault is None:
        return await send()
    try:
        return await fault.effect(fault, send)
    finally:
        fault.finished += 1


def answer(reply: Reply) -> Effect:
    """The request goes nowhere, and this is its reply."""

    async def effect(fault: Fault, send: Send) -> web.StreamResponse:
        return reply.response()

    return effect


async def hang(fault: Fault, send: Send) -> web.StreamResponse:
    """The request is sent when the fault is lifted."""
    await fault.until_lifted()
    return await send()


async def hold_reply(fault: Fault, send: Send) -> web.StreamResponse:
    """The request is sent now, and its reply comes when the fault is lifted."""
    reply = await send()
    await fault.until_lifted()
    return reply


async def lose_reply(fault: Fault, send: Send) -> web.StreamResponse:
    """The request takes effect, and then the connection breaks."""
    await send()
    raise HangUp
