"""Makes an HTTP backend misbehave on demand: error replies, silence, lost replies and late requests."""

from __future__ import annotations

import asyncio
import contextlib
import ssl
from collections.abc import Iterator

import aiohttp
from aiohttp import web
from yarl import URL

from tenure.local import relay
from tenure.local.relay import Effect, Fault, Handler

_WRITES = frozenset({"POST", "PUT", "PATCH", "DELETE"})


class Faults:
    """Stands between clients and a backend. `requests` holds the method and path of all that arrived."""

    def __init__(self) -> None:
        self.requests: list[tuple[str, str]] = []
        self._faults: list[Fault] = []

    @property
    def writes(self) -> list[tuple[str, str]]:
        """The method and path of each request so far that could change something."""
        return [request for request in self.requests if request[0] in _WRITES]

    def answer(self, status: int, text: str, *, writes_only: bool = False, times: int | None = None) -> Fault:
        """Answers in the backend's place, as a proxy in front of it would."""
        reply = relay.Reply(status, {"Content-Type": "text/plain; charset=utf-8"}, text.encode())
        return self._add(relay.answer(reply), writes_only, times)

    def hang(self, *, writes_only: bool = False, times: int | None = None) -> Fault:
        """Holds requests. They reach the backend when the fault is lifted, even if their client is gone."""
        return self._add(relay.hang, writes_only, times)

    def lose_reply(self, *, times: int | None = 1) -> Fault:
        """Lets the backend carry out a write, then cuts the connection."""
        return self._add(relay.lose_reply, True, times)

    def hold_reply(self, *, times: int | None = 1) -> Fault:
        """Lets the backend carry out a write, and keeps its reply until the fault is lifted."""
        return self._add(relay.hold_reply, True, times)

    def _add(self, effect: Effect, writes_only: bool, times: int | None) -> Fault:
        self._faults.append(fault := Fault(effect, lambda sent: sent[0] in _WRITES or not writes_only, times))
        return fault

    @contextlib.contextmanager
    def serve(self, backend: Handler, tls: ssl.SSLContext | None = None) -> Iterator[int]:
        """Serves a simulated backend on loopback from a thread of its own, and gives the port."""

        async def handle(request: web.Request) -> web.StreamResponse:
            await request.read()
            self.requests.append(sent := (request.method, request.path_qs))
            return await asyncio.shield(relay.exchange(self._faults, sent, lambda: backend(request)))

        with relay.in_a_thread(lambda: relay.Listener(handle, tls)) as (_, listener):
            yield listener.port

    def relay(self, url: str, tls: ssl.SSLContext | None = None) -> contextlib.AbstractContextManager[int]:
        """Like `serve`, for a real backend at `url`."""

        async def forward(request: web.Request) -> web.Response:
            headers = relay.forwarded(request.headers)
            # The backend builds its links from this, so that clients that follow them stay behind the relay.
            headers["Host"] = request.host
            target = URL(url + request.raw_path, encoded=True)
            try:
                async with relay.new_session(keep_alive=False) as session:
                    reply = await relay.forward(
                        session, request.method, target, headers, await request.read()
                    )
            except aiohttp.ClientError as error:
                return web.Response(status=500, text=str(error))
            return reply.response()

        return self.serve(forward, tls)
