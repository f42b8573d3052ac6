"""The two things that the client needs from HTTP."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol


class Response(NamedTuple):
    status: int
    body: bytes
    retry_after: float | None = None


class Transport(Protocol):
    """Carries requests to one API server. A path is already escaped and includes its query."""

    server: str
    namespace: str
    """The namespace of the kubeconfig context or of the pod; `default` if there is none."""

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
        """Sends a request once, or again with fresh credentials after a 401. Raises Unreachable.

        With `most_bytes`, it may raise TooLarge in place of reading a longer body.
        """

    def stream(
        self, path: str, *, headers: Mapping[str, str], idle: float
    ) -> AbstractAsyncContextManager[AsyncIterator[bytes]]:
        """Opens a GET and yields its complete lines, of any length; a last partial one is dropped.

        Entering raises ApiError unless the status is 200. Unreachable is raised if the connection
        breaks or stays silent for `idle` seconds.
        """

    async def close(self) -> None: ...
