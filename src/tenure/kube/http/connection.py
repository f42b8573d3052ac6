"""One HTTP/1.1 connection, on llhttp's parser. It carries one exchange at a time.

Only the bytes from a request to the end of its reply count. Any others close the connection, since they would
be taken for the next reply, and a stray 4xx would permit a second create.
"""

from __future__ import annotations

import asyncio
import math
import time
from typing import Any

import httptools

from tenure.kube.errors import TooLarge

_MOST_BUFFERED = 256 << 10
_MOST_REPEATED = 16 << 10


class NotHttp(ConnectionError):
    pass


class Connection(asyncio.Protocol):
    """After `send`, call `wait` until `status` is set or the reply is `complete`, and `take` the body."""

    transport: Any

    def __init__(self) -> None:
        self.status = 0
        self.headers: dict[bytes, bytes] = {}
        self.complete = True
        """Whether no reply is outstanding."""
        self.reusable = False
        self._loop = asyncio.get_running_loop()
        self._parser: Any = self._new_parser()
        self._chunks: list[bytes] = []
        self._buffered = 0
        self._room = math.inf
        self._streaming = False
        # A class, because a raised error refers to its callers' frames, and those refer to this connection.
        self._failure: type[Exception] | None = None
        self._waiter: asyncio.Future[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._give_up_at = self._rings_at = math.inf

    def send(self, request: bytes, *, streaming: bool, most_bytes: int = 0) -> None:
        """With `streaming`, `wait` returns for the head and for each piece of the body too.

        A reply of more than `most_bytes`, head included, fails the connection with TooLarge.
        """
        self.status, self.headers, self.complete, self.reusable = 0, {}, False, False
        self._streaming, self._room = streaming, most_bytes or math.inf
        if self._failure is None:
            self.transport.write(request)

    async def wait(self, seconds: float) -> None:
        """Raises TimeoutError, or an OSError if the connection has broken."""
        if self.complete or (self._streaming and self._chunks):
            return
        if self._failure is None:
            self._waiter = self._loop.create_future()
            self._give_up_at = time.monotonic() + seconds
            # One timer serves many waits: when it fires too early, it is set again.
            if self._give_up_at < self._rings_at:
                self._set_timer()
            await self._waiter
        if self._failure and not (self.complete or (self._streaming and self._chunks)):
            raise self._failure

    def take(self) -> bytes:
        body = b"".join(self._chunks)
        self._chunks.clear()
        if self._streaming and self._buffered > _MOST_BUFFERED and self._failure is None:
            self.transport.resume_reading()
        self._buffered = 0
        return body

    def close(self) -> None:
        self._fail(ConnectionResetError)

    def begin_tunnel(self) -> None:
        """After a proxy's answer to CONNECT, which has no body whatever its head says."""
        self._parser, self.complete = self._new_parser(), True

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = transport

    def connection_lost(self, error: Exception | None) -> None:
        # A body that states no length ends with its connection.
        if self.status and not (
            error or self._failure or self.headers.keys() & {b"content-length", b"transfer-encoding"}
        ):
            self.complete = True
        self._fail(ConnectionResetError)
        # Both refer back to this connection, so their buffers would wait for the garbage collector.
        self.transport = self._parser = None

    def data_received(self, data: bytes) -> None:
        self._room -= len(data)
        try:
            if self.complete:
                self._fail(NotHttp)
            elif self._room < 0:
                self._chunks.clear()
                self._fail(TooLarge)
            else:
                self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._fail(NotHttp)

    def on_message_begin(self) -> None:
        if self.complete:
            raise NotHttp  # This stops the parser, and the reply stays as it is.
        self.headers.clear()  # They are those of a 1xx reply, if any.

    def on_header(self, name: bytes, value: bytes) -> None:
        if self.status:
            return  # A trailer.
        if 0 in value:
            raise NotHttp
        name, value = name.rstrip().lower(), value.strip(b" \t")
        earlier = self.headers.get(name)
        self.headers[name] = earlier[-_MOST_REPEATED:] + b"\n" + value if earlier else value

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self.status = status
            if self._streaming:
                self._wake()

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        if self._streaming:
            if self._buffered <= _MOST_BUFFERED < self._buffered + len(chunk):
                self.transport.pause_reading()
            self._buffered += len(chunk)
            self._wake()

    def on_message_complete(self) -> None:
        if self.status:
            self.complete, self.reusable = True, self._parser.should_keep_alive()
            self._wake()

    def _new_parser(self) -> httptools.HttpResponseParser:
        parser = httptools.HttpResponseParser(self)
        # RFC 9112 has a client unfold folded lines. The setting also lets through NUL in a value and space
        # after a name, which `on_header` deals with.
        parser.set_dangerous_leniencies(lenient_headers=True)
        return parser

    def _fail(self, failure: type[Exception]) -> None:
        self.reusable = False
        if self._failure is None:
            self._failure = failure
            self.transport.abort()
            self._wake()
            if self._timer:
                self._timer.cancel()

    def _set_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._rings_at = self._give_up_at
        self._timer = self._loop.call_later(max(self._give_up_at - time.monotonic(), 0.001), self._ring)

    def _ring(self) -> None:
        self._timer, self._rings_at = None, math.inf
        if self._waiter is None or self._waiter.done():
            return
        if time.monotonic() < self._give_up_at:
            self._set_timer()
        else:
            self._fail(TimeoutError)

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)
