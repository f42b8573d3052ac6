"""The transport: HTTP/1.1 over a pool of connections. It never repeats a write and follows no redirect."""

from __future__ import annotations

import contextlib
import time
import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Iterable, Mapping

from yarl import URL

from tenure.kube.auth.access import Access
from tenure.kube.auth.credentials import Credentials, Login
from tenure.kube.errors import ApiError, TenureError, TooLarge
from tenure.kube.http.connection import Connection, NotHttp
from tenure.kube.http.dialer import Dialer
from tenure.kube.http.protocol import Response
from tenure.kube.http.proxies import is_loopback

_IDLE_SECONDS = 15.0  # Load balancers silently drop idle connections, some after 30 s.


class HttpTransport:
    """See `Transport`. It must be used on one loop."""

    def __init__(self, access: Access, credentials: Credentials) -> None:
        self.server = access.server
        self.namespace = access.namespace
        url = URL(access.server)
        has_secret = access.token or access.token_file or access.basic or access.plugin
        if url.scheme != "https" and not is_loopback(url.host or "") and has_secret:
            raise TenureError(
                f"{access.origin}: credentials are not sent to {self.server} in clear text; use https://"
            )
        self._credentials = credentials
        self._dialer = Dialer(access)
        self._compression = "Accept-Encoding: gzip\r\n" if access.compression else ""
        self._login: Login | None = None
        self._header_lines = ""
        self._idle: list[tuple[Connection, float]] = []

    async def request(
        self,
        method: str,
        path: str,
        *,
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: float,
        most_bytes: int = 0,
    ) -> Response:
        connection, login = await self._exchange(
            method, path, headers, body, timeout, streaming=False, most_bytes=most_bytes
        )
        status, replied, content = connection.status, connection.headers, connection.take()
        if connection.reusable and login is self._login:
            self._idle.append((connection, time.monotonic()))
        else:
            connection.close()
        if replied.get(b"content-encoding") == b"gzip":
            try:
                content = (unzip := zlib.decompressobj(wbits=31)).decompress(content, most_bytes)
            except zlib.error:
                raise self._dialer.lost(NotHttp(), timeout) from None
            if not unzip.eof:
                raise TooLarge if 0 < most_bytes <= len(content) else self._dialer.lost(NotHttp(), timeout)
        wait = replied.get(b"retry-after", b"")
        return Response(status, content, float(wait) if wait.isdigit() else None)

    @contextlib.asynccontextmanager
    async def stream(
        self, path: str, *, headers: Mapping[str, str], idle: float
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        connection, _ = await self._exchange("GET", path, headers, None, idle, streaming=True)
        with contextlib.closing(connection):
            if connection.status != 200:
                raise ApiError(connection.status, b"".join([c async for c in self._chunks(connection, idle)]))
            async with contextlib.aclosing(self._lines(connection, idle)) as lines:
                yield lines

    async def close(self) -> None:
        self._login = None
        self._close_idle()
        await self._credentials.close()

    async def _exchange(
        self,
        method: str,
        path: str,
        headers: Mapping[str, str],
        body: bytes | None,
        seconds: float,
        *,
        streaming: bool,
        most_bytes: int = 0,
    ) -> tuple[Connection, Login]:
        """Returns once the reply is complete or, if `streaming`, has its head."""
        if not (path.isascii() and path.isprintable()) or " " in path:
            raise ValueError(f"the path {path!r} has not been escaped")
        login, renewed = await self._credentials.login(), False
        while True:
            if login is not self._login:
                self._use(login)
            request = (
                f"{method} {self._dialer.target_prefix}{path} HTTP/1.1\r\n{self._header_lines}"
                f"{_lines_of(headers.items())}{'' if streaming else self._compression}"
                f"Content-Length: {len(body or b'')}\r\n\r\n"
            ).encode() + (body or b"")
            reused = self._take_idle()
            connection = reused or await self._dialer.dial(login.tls)
            try:
                connection.send(request, streaming=streaming, most_bytes=most_bytes)
                await connection.wait(seconds)
            except BaseException as error:
                connection.close()
                # The server may have been closing the connection as idle. Only a read can be repeated.
                if (
                    reused
                    and method == "GET"
                    and isinstance(error, ConnectionResetError)
                    and not connection.status
                ):
                    self._close_idle()
                    continue
                if isinstance(error, OSError):
                    raise self._dialer.lost(error, seconds) from None
                raise
            if connection.status != 401 or renewed:
                return connection, login
            # A request that fails authentication has no effect, so even a write can be sent again.
            try:
                rejected, login, renewed = login, await self._credentials.login(rejected=login), True
            except BaseException:
                connection.close()
                raise
            if login == rejected:
                return connection, rejected
            connection.close()

    def _use(self, login: Login) -> None:
        if self._login and self._login.tls is not login.tls:
            self._close_idle()
        self._login = login
        self._header_lines = f"{self._dialer.header_lines}User-Agent: tenure\r\n{_lines_of(login.headers)}"

    def _take_idle(self) -> Connection | None:
        while self._idle:
            connection, since = self._idle.pop()
            if connection.reusable and time.monotonic() - since < _IDLE_SECONDS:
                return connection
            connection.close()
        return None

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()

    async def _chunks(self, connection: Connection, idle: float) -> AsyncGenerator[bytes]:
        while True:
            try:
                await connection.wait(idle)
            except OSError as error:
                raise self._dialer.lost(error, idle) from None
            ended = connection.complete
            yield connection.take()
            if ended:
                return

    async def _lines(self, connection: Connection, idle: float) -> AsyncGenerator[bytes]:
        started: list[bytes] = []
        async with contextlib.aclosing(self._chunks(connection, idle)) as chunks:
            async for chunk in chunks:
                *lines, rest = chunk.split(b"\n")
                if lines and started:
                    lines[0] = b"".join([*started, lines[0]])
                    started.clear()
                if rest:
                    started.append(rest)
                for line in lines:
                    if line:
                        yield line


def _lines_of(headers: Iterable[tuple[str, str]]) -> str:
    return "".join([f"{name}: {value}\r\n" for name, value in headers])
