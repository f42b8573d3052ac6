"""The transport, on aiohttp."""

from __future__ import annotations

import asyncio
import contextlib
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from typing import Any

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from tenure.kube.access import Access
from tenure.kube.credentials import Credentials, Login
from tenure.kube.errors import ApiError, TenureError, Unreachable
from tenure.kube.proxies import environment_proxy, is_loopback
from tenure.kube.transport import Response

_CONNECT_SECONDS = 10.0
_FAILURES = (aiohttp.ClientError, OSError)
_NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


async def _send_once(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """Hides a broken connection from aiohttp, which would answer it by sending the request again."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise aiohttp.ClientConnectionError from error


# The writes that HTTP calls idempotent. aiohttp never repeats a POST or a PATCH.
_MIDDLEWARES = {"PUT": (_send_once,), "DELETE": (_send_once,)}


class HttpTransport:
    """See `Transport`. It must be made on the loop that will use it."""

    def __init__(self, access: Access, credentials: Credentials) -> None:
        self.server = access.server
        self.namespace = access.namespace
        self._credentials = credentials
        url = URL(access.server)
        secure = url.scheme == "https"
        if not secure and not is_loopback(url.host or "") and _has_secret(access):
            raise TenureError(
                f"{access.origin}: credentials are not sent to {self.server} in clear text; use https://"
            )
        self._server_name = access.server_name if secure and access.server_name else None
        self._proxy = URL(access.proxy) if access.proxy else environment_proxy(url)
        self._session = aiohttp.ClientSession(
            # The client bounds its requests. A limit here would let watches take every connection.
            connector=aiohttp.TCPConnector(limit=0),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "tenure", "Accept-Encoding": "gzip" if access.compression else "identity"},
            timeout=aiohttp.ClientTimeout(total=None, connect=_CONNECT_SECONDS),
        )

    async def request(
        self, method: str, path: str, *, headers: Mapping[str, str], body: bytes | None, timeout: float
    ) -> Response:
        try:
            async with asyncio.timeout(timeout):
                reply = await self._open(method, path, headers, body, self._session.timeout)
                # Reading to the end returns the connection to the pool, and a failure closes it.
                content = await reply.read()
        except _FAILURES as error:
            raise self._unreachable(error, timeout) from None
        wait = reply.headers.get("Retry-After", "") if reply.status >= 400 else ""
        return Response(reply.status, content, float(wait) if wait.isdecimal() else None)

    @contextlib.asynccontextmanager
    async def stream(
        self, path: str, *, headers: Mapping[str, str], idle: float
    ) -> AsyncIterator[AsyncIterator[bytes]]:
        limits = aiohttp.ClientTimeout(total=None, connect=_CONNECT_SECONDS, sock_read=idle)
        try:
            reply = await self._open("GET", path, headers, None, limits)
            if reply.status != 200:
                raise ApiError(reply.status, await reply.read())
        except _FAILURES as error:
            raise self._unreachable(error, idle) from None
        try:
            async with contextlib.aclosing(self._lines(reply, idle)) as lines:
                yield lines
        finally:
            reply.close()

    async def close(self) -> None:
        await self._session.close()
        await self._credentials.close()

    async def _open(
        self, method: str, path: str, headers: Mapping[str, str], body: bytes | None, limits: Any
    ) -> aiohttp.ClientResponse:
        login = await self._credentials.login()
        reply = await self._send(login, method, path, headers, body, limits)
        if reply.status == 401:
            # A request that fails authentication has no effect, so even a write can be sent again.
            await reply.read()
            renewed = await self._credentials.login(rejected=login)
            if renewed != login:
                return await self._send(renewed, method, path, headers, body, limits)
        return reply

    async def _send(
        self,
        login: Login,
        method: str,
        path: str,
        headers: Mapping[str, str],
        body: bytes | None,
        limits: Any,
    ) -> aiohttp.ClientResponse:
        merged = CIMultiDict(login.headers)
        merged.extend(headers)
        return await self._session.request(
            method,
            URL(self.server + path, encoded=True),
            headers=merged,
            data=body,
            ssl=login.tls,
            server_hostname=self._server_name,
            proxy=self._proxy,
            allow_redirects=False,
            timeout=limits,
            middlewares=_MIDDLEWARES.get(method),
        )

    async def _lines(self, reply: aiohttp.ClientResponse, idle: float) -> AsyncGenerator[bytes]:
        started: list[bytes] = []
        while True:
            try:
                chunk = await reply.content.readany()
            except _FAILURES as error:
                raise self._unreachable(error, idle) from None
            if not chunk:
                return
            *lines, rest = chunk.split(b"\n")
            if lines and started:
                lines[0] = b"".join([*started, lines[0]])
                started.clear()
            if rest:
                started.append(rest)
            for line in lines:
                if line:
                    yield line

    def _unreachable(self, error: Exception, seconds: float) -> Unreachable:
        # aiohttp's own errors can quote the request's headers and the proxy's password, so they are
        # neither shown nor chained.
        route = f" through the proxy {self._proxy.host}:{self._proxy.port}" if self._proxy else ""
        return Unreachable(
            f"cannot reach the API server at {self.server}{route}: {_cause(error, seconds)}",
            sent=not isinstance(error, _NEVER_SENT),
        )


def _has_secret(access: Access) -> bool:
    return bool(access.token or access.token_file or access.basic or access.plugin)


def _cause(error: Exception, seconds: float) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        detail = getattr(error.certificate_error, "verify_message", "").rstrip(".")
        return f"its certificate is not trusted ({detail}); check certificate-authority and tls-server-name"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return f"the name {error.host} does not resolve"
    if isinstance(error, aiohttp.ClientConnectorError):
        if isinstance(error.os_error, ssl.SSLError):
            return f"the TLS handshake failed ({error.os_error.reason})"
        return os.strerror(error.errno).lower() if error.errno else "no connection could be made"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, aiohttp.ConnectionTimeoutError):
        return f"no connection within {_CONNECT_SECONDS:g} s"
    if isinstance(error, TimeoutError):
        return f"no answer for {seconds:g} s"
    if isinstance(error, aiohttp.ClientResponseError):
        return "the answer is not HTTP"
    return "the connection broke"
