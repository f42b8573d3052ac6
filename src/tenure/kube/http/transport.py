"""The transport to the API server: logging in, and the lines of a watch. It follows no redirect."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import AsyncGenerator, AsyncIterator, Mapping

from yarl import URL

from tenure.kube.auth.access import Access
from tenure.kube.auth.credentials import Credentials, Login
from tenure.kube.errors import ApiError, TenureError, TooLarge
from tenure.kube.http.connection import Connection, NotHttp
from tenure.kube.http.dialer import Dialer
from tenure.kube.http.pool import Pool, lines_of
from tenure.kube.http.protocol import Response
from tenure.kube.http.proxies import is_loopback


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
        self._dialer = Dialer(
            url,
            f"the API server at {access.server}",
            server_name=access.server_name,
            proxy=URL(access.proxy) if access.proxy else None,
            advice="check certificate-authority and tls-server-name",
        )
        self._pool = Pool(self._dialer)
        self._compression = "Accept-Encoding: gzip\r\n" if access.compression else ""
        self._login: Login | None = None
        self._header_lines = ""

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
        if login is self._login:
            self._pool.keep(connection)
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
        self._pool.close()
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
        login, renewed = await self._credentials.login(), False
        while True:
            if login is not self._login:
                self._use(login)
            lines = self._header_lines + lines_of(headers.items()) + ("" if streaming else self._compression)
            connection = await self._pool.exchange(
                method,
                path,
                lines,
                body or b"",
                tls=login.tls,
                seconds=seconds,
                streaming=streaming,
                most_bytes=most_bytes,
            )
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
            self._pool.close()
        self._login = login
        self._header_lines = f"User-Agent: tenure\r\n{lines_of(login.headers)}"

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
                # Each is dropped once it is yielded, since one can be a MiB.
                lines = [line for line in reversed(lines) if line]
                while lines:
                    yield lines.pop()
