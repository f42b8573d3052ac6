"""The connections to one server. It never repeats a write."""

from __future__ import annotations

import ssl
import time
from collections import deque
from collections.abc import Iterable

from tenure.kube.http.connection import Connection
from tenure.kube.http.dialer import Dialer

_IDLE_SECONDS = 15.0  # Load balancers silently drop idle connections, some after 30 s.


class Pool:
    """It must be used on one loop.

    A write on a connection that the server is closing as idle looks like one whose reply was lost. So writes
    use only connections that have been idle for less than `idle_for_writes` seconds.
    """

    def __init__(self, dialer: Dialer, *, idle_for_writes: float = _IDLE_SECONDS) -> None:
        self._dialer = dialer
        self._idle_for_writes = idle_for_writes
        self._idle: deque[tuple[Connection, float]] = deque()

    async def exchange(
        self,
        method: str,
        path: str,
        header_lines: str,
        body: bytes,
        *,
        tls: ssl.SSLContext | None,
        seconds: float,
        streaming: bool = False,
        most_bytes: int = 0,
    ) -> Connection:
        """Returns once the reply is complete or, if `streaming`, has its head.

        Close the connection afterwards, or `keep` it. Raises Unreachable or TooLarge.
        """
        if not (path.isascii() and path.isprintable()) or " " in path:
            raise ValueError(f"the path {path!r} has not been escaped")
        dialer = self._dialer
        request = (
            f"{method} {dialer.target_prefix}{path} HTTP/1.1\r\n{dialer.header_lines}{header_lines}"
            f"Content-Length: {len(body)}\r\n\r\n"
        ).encode() + body
        while True:
            reused = self._take_idle(_IDLE_SECONDS if method == "GET" else self._idle_for_writes)
            connection = reused or await dialer.dial(tls)
            try:
                connection.send(request, streaming=streaming, most_bytes=most_bytes)
                await connection.wait(seconds)
                return connection
            except BaseException as error:
                connection.close()
                # The server may have been closing the connection as idle. Only a read can be repeated.
                if (
                    reused
                    and method == "GET"
                    and isinstance(error, ConnectionResetError)
                    and not connection.status
                ):
                    self.close()
                    continue
                if isinstance(error, OSError):
                    raise dialer.lost(error, seconds) from None
                raise

    def keep(self, connection: Connection) -> None:
        now = time.monotonic()
        # The newest connection is used first, so those that a burst has left would never be looked at again.
        while self._idle and now - self._idle[0][1] >= _IDLE_SECONDS:
            self._idle.popleft()[0].close()
        if connection.reusable:
            self._idle.append((connection, now))
        else:
            connection.close()

    def close(self) -> None:
        """Closes the idle connections."""
        while self._idle:
            self._idle.pop()[0].close()

    def _take_idle(self, seconds: float) -> Connection | None:
        while self._idle:
            connection, since = self._idle.pop()
            if connection.reusable and time.monotonic() - since < seconds:
                return connection
            connection.close()
        return None


def lines_of(headers: Iterable[tuple[str, str]]) -> str:
    return "".join([f"{name}: {value}\r\n" for name, value in headers])
