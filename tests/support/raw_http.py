"""A server that answers with the very bytes it is given, for replies that no HTTP library would write."""

import asyncio
import contextlib
from dataclasses import dataclass, field

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n{}"
HANG_UP = b"<hang up>"


@dataclass
class RawServer:
    port: int = 0
    connections: int = 0
    heads: list[bytes] = field(default_factory=list)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"


@contextlib.asynccontextmanager
async def answering(*replies, tls=None):
    """Answers requests that have no body with `replies` in turn, then with OK. One may end in HANG_UP."""
    seen, left, writers = RawServer(), list(replies), []

    async def serve(reader, writer):
        seen.connections += 1
        writers.append(writer)
        with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            while True:
                seen.heads.append(await reader.readuntil(b"\r\n\r\n"))
                reply = left.pop(0) if left else OK
                writer.write(reply.removesuffix(HANG_UP))
                if reply.endswith(HANG_UP):
                    return

    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server:
        seen.port = server.sockets[0].getsockname()[1]
        try:
            yield seen
        finally:
            for writer in writers:
                writer.transport.abort()
