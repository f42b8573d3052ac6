"""Makes an HTTP backend misbehave on demand: error replies, silence, lost replies and late requests."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable, Iterator

import aiohttp
from aiohttp import web
from yarl import URL

Handler = Callable[[web.Request], Awaitable[web.Response]]

_WRITES = frozenset({"POST", "PUT", "PATCH", "DELETE"})


@dataclasses.dataclass
class Fault:
    """A fault that is in force until it is lifted, or has struck `times` requests.

    `struck` counts the requests that met it, and `finished` those that it has let go of.
    """

    act: Callable[[Fault, web.Request, Handler], Awaitable[web.Response]]
    writes_only: bool
    times: int | None
    struck: int = 0
    finished: int = 0
    lifted: threading.Event = dataclasses.field(default_factory=threading.Event)

    def lift(self) -> None:
        self.lifted.set()

    def _strikes(self, request: web.Request) -> bool:
        spent = self.lifted.is_set() or self.struck == self.times
        return not spent and (request.method in _WRITES or not self.writes_only)


class Faults:
    """Stands between clients and a backend. `requests` holds the method and path of all that arrived."""

    def __init__(self) -> None:
        self.requests: list[tuple[str, str]] = []
        self._faults: list[Fault] = []

    @property
    def writes(self) -> list[tuple[str, str]]:
        return [request for request in self.requests if request[0] in _WRITES]

    def answer(self, status: int, text: str, *, writes_only: bool = False, times: int | None = None) -> Fault:
        """Answers in the backend's place, as a proxy in front of it would."""

        async def act(fault: Fault, request: web.Request, backend: Handler) -> web.Response:
            return web.Response(status=status, text=text)

        return self._add(Fault(act, writes_only, times))

    def hang(self, *, writes_only: bool = False, times: int | None = None) -> Fault:
        """Holds requests. They reach the backend when the fault is lifted, even if their client is gone."""

        async def act(fault: Fault, request: web.Request, backend: Handler) -> web.Response:
            await _until(fault.lifted)
            return await backend(request)

        return self._add(Fault(act, writes_only, times))

    def lose_reply(self, *, times: int | None = 1) -> Fault:
        """Lets the backend carry out a write, then cuts the connection."""

        async def act(fault: Fault, request: web.Request, backend: Handler) -> web.Response:
            reply = await backend(request)
            if request.transport:
                request.transport.abort()
            return reply

        return self._add(Fault(act, True, times))

    def hold_reply(self, *, times: int | None = 1) -> Fault:
        """Lets the backend carry out a write, and keeps its reply until the fault is lifted."""

        async def act(fault: Fault, request: web.Request, backend: Handler) -> web.Response:
            reply = await backend(request)
            await _until(fault.lifted)
            return reply

        return self._add(Fault(act, True, times))

    def _add(self, fault: Fault) -> Fault:
        self._faults.append(fault)
        return fault

    @contextlib.contextmanager
    def serve(self, backend: Handler, tls: ssl.SSLContext | None = None) -> Iterator[int]:
        """Serves a simulated backend on loopback from a thread of its own, and gives the port."""

        async def handle(request: web.Request) -> web.Response:
            await request.read()
            self.requests.append((request.method, request.path_qs))
            fault = next((fault for fault in self._faults if fault._strikes(request)), None)
            if fault is None:
                return await backend(request)
            fault.struck += 1
            try:
                return await fault.act(fault, request, backend)
            finally:
                fault.finished += 1

        async def run(listener: socket.socket) -> None:
            app = web.Application()
            app.router.add_route("*", "/{path:.*}", handle)
            runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
            await runner.setup()
            await web.SockSite(runner, listener, ssl_context=tls).start()
            await _until(stop)
            await runner.cleanup()

        stop = threading.Event()
        with socket.create_server(("127.0.0.1", 0)) as listener:
            thread = threading.Thread(target=asyncio.run, args=[run(listener)], daemon=True)
            port = listener.getsockname()[1]
            thread.start()
            try:
                yield port
            finally:
                stop.set()
                thread.join()

    def relay(self, url: str, tls: ssl.SSLContext | None = None) -> contextlib.AbstractContextManager[int]:
        """Like `serve`, for a real backend at `url`."""

        async def forward(request: web.Request) -> web.Response:
            async with (
                aiohttp.ClientSession(auto_decompress=False) as session,
                session.request(
                    request.method,
                    URL(url + request.raw_path, encoded=True),
                    headers=request.headers,
                    data=await request.read() or None,
                    allow_redirects=False,
                ) as reply,
            ):
                headers = reply.headers.copy()
                for hop_by_hop in ("Connection", "Transfer-Encoding"):
                    headers.popall(hop_by_hop, None)
                return web.Response(status=reply.status, headers=headers, body=await reply.read())

        return self.serve(forward, tls)


async def _until(event: threading.Event) -> None:
    while not event.is_set():
        await asyncio.sleep(0.02)
