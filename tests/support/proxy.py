"""A loopback proxy in front of the real API server, which records requests and injects faults.

It runs in a thread of its own, so synchronous tests, asynchronous tests and child processes can use it:

    with ApiProxy(control_plane) as proxy:          # or the `proxy` fixture
        client = await connect(proxy.kubeconfig)
        proxy.drop_reply("POST", "/ipaddresses$")
        late = proxy.hold_events("/ipaddresses$")
        ...
        late.release()

`method` is a regular expression for the whole method, and a watch has the method WATCH, not GET.
`path` is a regular expression searched for in the path and the query, which are tried apart and joined.
"""

import asyncio
import concurrent.futures
import contextlib
import dataclasses
import json
import re
import socket
import ssl
import tempfile
import threading
import time
from pathlib import Path

import aiohttp
from aiohttp import web
from yarl import URL

WRITES = "POST|PUT|PATCH|DELETE"


@dataclasses.dataclass
class Request:
    method: str
    path: str
    query: dict
    body: object
    """Decoded JSON, or None."""
    status: int | None = None
    """What the API server or a rule answered; None until then."""

    def matches(self, method, path):
        target = self.path + "?" + "&".join(f"{key}={value}" for key, value in self.query.items())
        return bool(
            re.fullmatch(method, self.method) and any(re.search(path, p) for p in (self.path, target))
        )


class Rule:
    """A fault in force. `hits` are the requests that it has caught."""

    def __init__(self, action, method, path, times, detail=None):
        self.action, self.method, self.path, self.times, self.detail = action, method, path, times, detail
        self.hits = []
        self._released = concurrent.futures.Future()
        self._released.set_running_or_notify_cancel()

    def release(self):
        """Ends the rule, and lets through what it holds."""
        if not self._released.done():
            self._released.set_result(None)

    def applies_to(self, request):
        spent = self._released.done() or len(self.hits) == self.times
        return not spent and request.matches(self.method, self.path)

    async def released(self):
        await asyncio.wrap_future(self._released)


@dataclasses.dataclass(eq=False)
class _Watch:
    request: Request
    connection: asyncio.Transport
    lines: asyncio.Queue = dataclasses.field(default_factory=asyncio.Queue)
    silent: bool = False


class ApiProxy:
    """Forwards as the administrator, or with `token`. `namespace` goes into its kubeconfig."""

    def __init__(self, control_plane, *, namespace="default", token=""):
        self.requests = []
        self.chunk_size = 0
        """If set, watch lines are sent in pieces of this many bytes."""
        self._plane, self._namespace, self._token = control_plane, namespace, token or control_plane.token
        self._rules, self._watches, self._runner = [], set(), None

    def __enter__(self):
        self._cleanup = contextlib.ExitStack()
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="api-proxy", daemon=True)
        self._thread.start()
        # This socket never listens. It keeps the port ours while the proxy is down.
        reserved = self._cleanup.enter_context(socket.socket())
        reserved.bind(("127.0.0.1", 0))
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self.port = reserved.getsockname()[1]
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
        self._call(self._open())
        return self

    def __exit__(self, *_):
        with self._cleanup:
            self._call(self._close())
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()
            self._loop.close()

    def seen(self, method=".*", path=""):
        return [request for request in list(self.requests) if request.matches(method, path)]

    def writes(self, path=""):
        return self.seen(WRITES, path)

    def open_watches(self, path=""):
        return [watch.request for watch in self._open_watches(path)]

    def answer(self, method, path, status, *, times=1, body=None, headers=None):
        """Answers without forwarding; by default with a Status. `times=None` lasts until `release`."""
        return self._add("answer", method, path, times, (status, body or status_body(status), headers))

    def drop_reply(self, method, path, *, times=1):
        """Forwards the request, then closes the connection instead of replying."""
        return self._add("drop", method, path, times)

    def hold(self, method, path, *, times=1, hang_up=False):
        """Forwards the request only on `release`, even if its sender has gone by then.

        With `hang_up` the sender's connection is closed at once, so the write lands after it has failed.
        """
        return self._add("hold", method, path, times, hang_up)

    def hold_reply(self, method, path, *, times=1):
        """Forwards the request now, and replies on `release`."""
        return self._add("hold reply", method, path, times)

    def hold_events(self, path=""):
        """Keeps back the events of present and future watches until `release`."""
        return self._add("hold events", "WATCH", path, None)

    def delay_events(self, path, seconds):
        """Makes each event of present and future watches late, until `release`."""
        return self._add("delay events", "WATCH", path, None, seconds)

    def silence_watches(self, path=""):
        """The watches now open stay open and never say anything again, like a half-open connection."""
        for watch in self._open_watches(path):
            watch.silent = True

    def cut_watches(self, path=""):
        """Breaks the connections of the watches now open."""
        for watch in self._open_watches(path):
            self._loop.call_soon_threadsafe(watch.connection.abort)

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
        self._call(self._stop_listening())

    def come_back(self):
        self._call(self._listen())

    def _add(self, *arguments):
        rule = Rule(*arguments)
        self._rules.append(rule)
        return rule

    def _open_watches(self, path):
        return [watch for watch in list(self._watches) if watch.request.matches("WATCH", path)]

    def _call(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(60)

    async def _open(self):
        tls = ssl.create_default_context(cafile=self._plane.ca_file)
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls), timeout=aiohttp.ClientTimeout(total=None)
        )
        await self._listen()

    async def _close(self):
        await self._stop_listening()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._session.close()

    async def _listen(self):
        if self._runner is None:
            server = web.Server(self._handle, handler_cancellation=True, access_log=None)
            self._runner = web.ServerRunner(server, shutdown_timeout=1)
            await self._runner.setup()
            await web.TCPSite(self._runner, "127.0.0.1", self.port, reuse_port=True).start()

    async def _stop_listening(self):
        if runner := self._runner:
            self._runner = None
            for site in list(runner.sites):
                await site.stop()
            for connection in runner.server.connections:
                if connection.transport:
                    connection.transport.abort()
            await runner.cleanup()

    async def _handle(self, incoming):
        data = await incoming.content.read()
        method = "WATCH" if incoming.query.get("watch") in ("true", "1") else incoming.method
        request = Request(method, incoming.path, dict(incoming.query), _json(data))
        self.requests.append(request)
        rules = (rule for rule in list(self._rules) if not rule.action.endswith("events"))
        rule = next((rule for rule in rules if rule.applies_to(request)), None)
        action = rule.action if rule else ""
        if rule:
            rule.hits.append(request)
        if action == "answer":
            request.status, body, headers = rule.detail
            if isinstance(body, bytes):
                return web.Response(body=body, status=request.status, headers=headers)
            return web.json_response(body, status=request.status, headers=headers)
        if action == "hold" and rule.detail:
            incoming.transport.abort()
        try:
            if method == "WATCH":
                if action == "hold":
                    await rule.released()
                return await self._watch(incoming, request)
            reply = await asyncio.shield(self._forward(incoming, request, data, action == "hold" and rule))
        except aiohttp.ClientError:
            reply = None
        if reply is None:
            action, reply = "drop", web.Response(status=502)
        if action == "hold reply":
            await rule.released()
        if action == "drop" and incoming.transport:
            incoming.transport.abort()
        return reply

    def _upstream(self, incoming, data=None):
        kept = ("accept", "content-type", "impersonate-")
        headers = [item for item in incoming.headers.items() if item[0].lower().startswith(kept)]
        headers.append(("Authorization", f"Bearer {self._token}"))
        url = URL(self._plane.server + incoming.raw_path, encoded=True)
        return self._session.request(incoming.method, url, headers=headers, data=data or None)

    async def _forward(self, incoming, request, data, held_by):
        """None if the API server is down. It does not raise, as its sender may be gone."""
        if held_by:
            await held_by.released()
        try:
            async with self._upstream(incoming, data) as reply:
                body = await reply.read()
        except aiohttp.ClientError:
            return None
        request.status = reply.status
        return web.Response(status=reply.status, body=body, headers=_reply_headers(reply))

    async def _watch(self, incoming, request):
        async with self._upstream(incoming) as reply:
            response = web.StreamResponse(status=reply.status, headers=_reply_headers(reply))
            await response.prepare(incoming)
            watch = _Watch(request, incoming.transport)
            reader = asyncio.create_task(_read_lines(reply, watch))
            self._watches.add(watch)
            request.status = reply.status
            try:
                while (item := await watch.lines.get()) is not None:
                    await self._wait_for_rules(request, arrived=item[0])
                    size = self.chunk_size or len(item[1]) or 1
                    for start in range(0, 0 if watch.silent else len(item[1]), size):
                        await response.write(item[1][start : start + size])
                        await asyncio.sleep(0)
                if watch.silent:
                    await asyncio.Future()
            finally:
                self._watches.discard(watch)
                reader.cancel()
        return response

    async def _wait_for_rules(self, request, arrived):
        for rule in list(self._rules):
            if rule.action == "hold events" and rule.applies_to(request):
                rule.hits.append(request)
                await rule.released()
            elif rule.action == "delay events" and rule.applies_to(request):
                rule.hits.append(request)
                await asyncio.sleep(arrived + rule.detail - time.monotonic())


def status_body(code, **details):
    reasons = {401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 409: "Conflict", 410: "Expired"}
    return {
        "apiVersion": "v1",
        "kind": "Status",
        "status": "Failure",
        "code": code,
        "reason": reasons.get(code, ""),
        "message": f"injected {code}",
        "details": details,
    }


async def _read_lines(reply, watch):
    pending = b""
    try:
        async for chunk in reply.content.iter_any():
            *lines, pending = (pending + chunk).split(b"\n")
            for line in lines:
                watch.lines.put_nowait((time.monotonic(), line + b"\n"))
    except aiohttp.ClientError:
        if not watch.silent:
            watch.connection.abort()
    watch.lines.put_nowait(None)


def _reply_headers(reply):
    return {name: reply.headers[name] for name in ("Content-Type", "Retry-After") if name in reply.headers}


def _json(data):
    try:
        return json.loads(data)
    except ValueError:
        return None
