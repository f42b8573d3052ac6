"""A loopback proxy in front of the real API server, which records requests and injects faults.

It runs in a thread of its own, so synchronous tests, asynchronous tests and child processes can use it:

    with ApiProxy(control_plane) as proxy:          # or the `proxy` fixture
        client = await connect(proxy.kubeconfig)
        proxy.lose_reply("POST", "/ipaddresses$")
        late = proxy.hold_events("/ipaddresses$")
        ...
        late.lift()

`method` is a regular expression for the whole method, and a watch has the method WATCH, not GET.
`path` is a regular expression searched for in the path and the query, which are tried apart and joined.
"""

import asyncio
import contextlib
import dataclasses
import json
import re
import ssl
import tempfile
import time
from pathlib import Path

import aiohttp
from aiohttp import web
from yarl import URL

from tenure.local import relay
from tenure.local.relay import status_body

WRITES = "POST|PUT|PATCH|DELETE"


@dataclasses.dataclass
class Request:
    method: str
    path: str
    query: dict
    body: object
    """Decoded JSON, or None."""
    status: int | None = None
    """What the API server or a fault answered; None until then."""
    connection: asyncio.Transport = dataclasses.field(default=None, repr=False, compare=False)

    def matches(self, method, path):
        target = self.path + "?" + "&".join(f"{key}={value}" for key, value in self.query.items())
        return bool(
            re.fullmatch(method, self.method) and any(re.search(path, p) for p in (self.path, target))
        )


class PathFault(relay.Fault):
    release = relay.Fault.lift

    def __init__(self, effect, method, path, times):
        super().__init__(effect, lambda request: request.matches(method, path), times)
        self.path = path


@dataclasses.dataclass(eq=False)
class _Watch:
    request: Request
    lines: asyncio.Queue = dataclasses.field(default_factory=asyncio.Queue)
    silent: bool = False


class ApiProxy:
    """Forwards as the administrator, or with `token`. `namespace` goes into its kubeconfig."""

    def __init__(self, control_plane, *, namespace="default", token=""):
        self.requests = []
        self.chunk_size = 0
        """If set, watch lines are sent in pieces of this many bytes."""
        self._plane, self._namespace, self._token = control_plane, namespace, token or control_plane.token
        self._tls = ssl.create_default_context(cafile=control_plane.ca_file)
        self._faults, self._event_faults, self._watches = [], [], set()

    def __enter__(self):
        self._cleanup = contextlib.ExitStack()
        self._loop, self._session, self._listener = self._cleanup.enter_context(
            relay.in_a_thread(
                lambda: relay.new_session(keep_alive=True), lambda: relay.Listener(self._handle)
            )
        )
        self.port = self._listener.port
        self.url = f"http://127.0.0.1:{self.port}"
        self.kubeconfig = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory()), "kubeconfig")
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "proxy", "cluster": {"server": self.url}}],
            "contexts": [{"name": "proxy", "context": {"cluster": "proxy", "namespace": self._namespace}}],
            "current-context": "proxy",
        }
        self.kubeconfig.write_text(json.dumps(config))
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def seen(self, method=".*", path=""):
        return [request for request in list(self.requests) if request.matches(method, path)]

    def writes(self, path=""):
        return self.seen(WRITES, path)

    def open_watches(self, path=""):
        return [watch.request for watch in self._open_watches(path)]

    def answer(self, method, path, status, *, times=1, body=None, headers=None):
        """Answers without forwarding; by default with a Status. `times=None` lasts until `lift`."""

        async def effect(fault, send):
            fault.hits[-1].status = status
            if body and isinstance(body, bytes):
                return web.Response(body=body, status=status, headers=headers)
            return web.json_response(body or status_body(status), status=status, headers=headers)

        return _add(self._faults, effect, method, path, times)

    def lose_reply(self, method, path, *, times=1):
        """Forwards the request, then closes the connection instead of replying."""
        return _add(self._faults, relay.lose_reply, method, path, times)

    def hang(self, method, path, *, times=1, hang_up=False):
        """Forwards the request only on `lift`, even if its sender has gone by then.

        With `hang_up` the sender's connection is closed at once, so the write lands after it has failed.
        """

        async def effect(fault, send):
            if hang_up:
                fault.hits[-1].connection.abort()
            return await relay.hang(fault, send)

        return _add(self._faults, effect, method, path, times)

    drop_reply, hold = lose_reply, hang

    def hold_reply(self, method, path, *, times=1):
        """Forwards the request now, and replies on `lift`."""
        return _add(self._faults, relay.hold_reply, method, path, times)

    def hold_events(self, path=""):
        """Keeps back the events of present and future watches until `lift`."""
        return _add(self._event_faults, lambda fault, arrived: fault.until_lifted(), "WATCH", path, None)

    def delay_events(self, path, seconds):
        """Makes each event of present and future watches late, until `lift`."""

        async def effect(fault, arrived):
            await asyncio.sleep(arrived + seconds - time.monotonic())

        return _add(self._event_faults, effect, "WATCH", path, None)

    def silence_watches(self, path=""):
        """The watches now open stay open and never say anything again, like a half-open connection."""
        for watch in self._open_watches(path):
            watch.silent = True

    def cut_watches(self, path=""):
        """Breaks the connections of the watches now open."""
        for watch in self._open_watches(path):
            self._loop.call_soon_threadsafe(watch.request.connection.abort)

    def end_watches(self, path="", *, last=b""):
        """Ends the watches now open cleanly, after these bytes."""
        for watch in self._open_watches(path):
            self._loop.call_soon_threadsafe(watch.lines.put_nowait, (0, last))
            self._loop.call_soon_threadsafe(watch.lines.put_nowait, None)

    def fail_watches(self, path, status):
        """Ends the watches now open with an ERROR event."""
        event = {"type": "ERROR", "object": status_body(status)}
        self.end_watches(path, last=json.dumps(event).encode() + b"\n")

    def go_down(self):
        """Breaks every connection and refuses new ones."""
        asyncio.run_coroutine_threadsafe(self._listener.stop(), self._loop).result(60)

    def come_back(self):
        asyncio.run_coroutine_threadsafe(self._listener.start(), self._loop).result(60)

    def _open_watches(self, path):
        return [watch for watch in list(self._watches) if watch.request.matches("WATCH", path)]

    async def _handle(self, incoming):
        data = await incoming.read()
        method = "WATCH" if incoming.query.get("watch") in ("true", "1") else incoming.method
        request = Request(method, incoming.path, dict(incoming.query), _json(data), None, incoming.transport)
        self.requests.append(request)
        url = URL(self._plane.server + incoming.raw_path, encoded=True)
        headers = relay.forwarded(incoming.headers)
        headers["Authorization"] = f"Bearer {self._token}"
        # The API server would name the field manager after it.
        headers.popall("User-Agent", None)

        async def send():
            reply = await relay.forward(self._session, method, url, headers, data, self._tls)
            request.status = reply.status
            return reply.response()

        if method == "WATCH":
            return await relay.exchange(
                self._faults, request, lambda: self._watch(incoming, request, url, headers)
            )
        return await asyncio.shield(relay.exchange(self._faults, request, send))

    async def _watch(self, incoming, request, url, headers):
        async with self._session.get(url, headers=headers, ssl=self._tls) as reply:
            response = web.StreamResponse(status=reply.status, headers=relay.forwarded(reply.headers))
            await response.prepare(incoming)
            watch = _Watch(request)
            reader = asyncio.create_task(_read_lines(reply, watch))
            self._watches.add(watch)
            request.status = reply.status
            try:
                while (item := await watch.lines.get()) is not None:
                    arrived, line = item
                    for fault in list(self._event_faults):
                        if fault.strikes(request):
                            await fault.effect(fault, arrived)
                    size = self.chunk_size or len(line) or 1
                    for start in range(0, 0 if watch.silent else len(line), size):
                        await response.write(line[start : start + size])
                        await asyncio.sleep(0)
                if watch.silent:
                    await asyncio.Future()
            finally:
                self._watches.discard(watch)
                reader.cancel()
        return response


def _add(faults, *arguments):
    faults.append(fault := PathFault(*arguments))
    return fault


async def _read_lines(reply, watch):
    try:
        async for line in relay.lines_of(reply):
            watch.lines.put_nowait((time.monotonic(), line))
    except aiohttp.ClientError:
        if not watch.silent:
            watch.request.connection.abort()
    watch.lines.put_nowait(None)


def _json(data):
    try:
        return json.loads(data)
    except ValueError:
        return None
