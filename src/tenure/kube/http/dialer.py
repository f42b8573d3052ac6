"""Opening connections to a server, directly or through a proxy, and saying why that failed."""

from __future__ import annotations

import asyncio
import base64
import os
import socket
import ssl
from typing import Any

import aiohappyeyeballs
from yarl import URL

from tenure.kube.errors import Unreachable
from tenure.kube.http.connection import Connection, NotHttp
from tenure.kube.http.proxies import environment_proxy

_CONNECT_SECONDS = 10.0
_HEAD_START = 0.25  # Seconds for one address before the next is tried beside it, as RFC 8305 advises.


class _ProxyRefusal(OSError):
    pass


class Dialer:
    """Errors call the server `name`, and give the `advice` if its certificate is not trusted."""

    def __init__(
        self,
        url: URL,
        name: str,
        *,
        server_name: str | None = None,
        proxy: URL | None = None,
        advice: str = "",
    ) -> None:
        self._url = url
        self._name = name
        self._advice = advice
        self._server_name = server_name or url.raw_host
        self._proxy = proxy = proxy or environment_proxy(url)
        self._proxy_login = ""
        self._socks = proxy is not None and proxy.scheme == "socks5"
        if proxy and proxy.user:
            pair = base64.b64encode(f"{proxy.user}:{proxy.password or ''}".encode()).decode()
            self._proxy_login = f"Proxy-Authorization: Basic {pair}\r\n"
        # Without TLS there is no tunnel: the proxy is sent each request, with the whole URL.
        relayed = proxy is not None and url.scheme == "http" and not self._socks
        self.target_prefix = (str(url.origin()) if relayed else "") + url.raw_path.rstrip("/")
        self.header_lines = f"Host: {url.host_port_subcomponent}\r\n" + (self._proxy_login if relayed else "")

    async def dial(self, tls: ssl.SSLContext | None) -> Connection:
        """Raises Unreachable, with nothing sent."""
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                if self._proxy is None:
                    sock = await _open_socket(self._url.raw_host or "", self._url.port or 0)
                    return await _connect(sock, self._url, tls, self._server_name)
                if self._socks:
                    sock = await self._through_socks(self._proxy)
                    return await _connect(sock, self._url, tls, self._server_name)
                sock = await _open_socket(self._proxy.raw_host or "", self._proxy.port or 0)
                connection = await _connect(sock, self._proxy, None, self._proxy.raw_host)
                if tls and self._url.scheme == "https":
                    await self._tunnel(connection, tls)
                return connection
        except OSError as error:
            raise self._unreachable(self._why_no_connection(error), sent=False) from None

    def lost(self, error: OSError, seconds: float) -> Unreachable:
        """The error for a request that was sent and not answered."""
        if isinstance(error, TimeoutError):
            return self._unreachable(f"no answer for {seconds:g} s", sent=True)
        return self._unreachable(
            "the answer is not HTTP" if isinstance(error, NotHttp) else "the connection broke", sent=True
        )

    async def _through_socks(self, proxy: URL) -> socket.socket:
        from python_socks import ProxyError, ProxyType
        from python_socks.async_.asyncio import Proxy

        host, port = proxy.raw_host or "", proxy.port or 1080
        direct: Any = _Direct()
        via = Proxy(ProxyType.SOCKS5, host, port, proxy.user, proxy.password, rdns=True, forward=direct)
        try:
            return await via.connect(self._url.raw_host or "", self._url.port or 0)
        except ProxyError as error:
            raise _ProxyRefusal(f"the proxy answered: {error}") from None

    async def _tunnel(self, connection: Connection, tls: ssl.SSLContext) -> None:
        place = f"{self._url.host_subcomponent}:{self._url.port}"
        to_proxy = connection.transport
        try:
            connection.send(
                f"CONNECT {place} HTTP/1.1\r\nHost: {place}\r\n{self._proxy_login}\r\n".encode(),
                streaming=True,
            )
            await connection.wait(_CONNECT_SECONDS)
            if connection.status != 200:
                raise _ProxyRefusal(f"the proxy answered {connection.status}")
            # In TLS the client speaks first, so any bytes after the head are the proxy's own.
            if connection.take() or to_proxy.is_closing():
                raise _ProxyRefusal("the proxy did not open a clean tunnel")
            connection.begin_tunnel()
            connection.transport = await asyncio.get_running_loop().start_tls(
                to_proxy, connection, tls, server_hostname=self._server_name
            )
        except BaseException:
            connection.close()
            raise

    def _why_no_connection(self, error: OSError) -> str:
        if isinstance(error, ssl.SSLCertVerificationError):
            detail = error.verify_message.rstrip(".")
            return f"its certificate is not trusted ({detail}){self._advice and '; ' + self._advice}"
        if isinstance(error, ssl.SSLError):
            return f"the TLS handshake failed ({error.reason})"
        if isinstance(error, socket.gaierror):
            return f"the name {(self._proxy or self._url).host} does not resolve"
        if isinstance(error, TimeoutError):
            return f"no connection within {_CONNECT_SECONDS:g} s"
        if isinstance(error, _ProxyRefusal):
            return str(error)
        return os.strerror(error.errno).lower() if error.errno else "no connection could be made"

    def _unreachable(self, cause: str, *, sent: bool) -> Unreachable:
        route = f" through the proxy {self._proxy.host}:{self._proxy.port}" if self._proxy else ""
        return Unreachable(f"cannot reach {self._name}{route}: {cause}", sent=sent)


class _Direct:
    """How python-socks reaches the proxy. Left to itself, it tries only one of the proxy's addresses."""

    async def connect(self, dest_host: str, dest_port: int, timeout: float | None) -> socket.socket:
        return await _open_socket(dest_host, dest_port)


async def _open_socket(host: str, port: int) -> socket.socket:
    """Races the host's addresses, so that an address that drops packets does not use up the time."""
    try:
        # asyncio resolves in a thread, and a numeric address should not wait for one to be free.
        addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM, flags=socket.AI_NUMERICHOST)
    except socket.gaierror:
        addresses = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=_HEAD_START)


async def _connect(sock: socket.socket, url: URL, tls: ssl.SSLContext | None, name: str | None) -> Connection:
    secure: Any = {"ssl": tls or True, "server_hostname": name} if url.scheme == "https" else {}
    _, connection = await asyncio.get_running_loop().create_connection(Connection, sock=sock, **secure)
    return connection
