"""Logging in to a grid as seldom as possible.

A grid checks a password with its directory server and writes an audit record at every login, and the
directory may lock an account after a few wrong passwords.
"""

from __future__ import annotations

import functools
import ssl
import time

import aiohttp

from tenure.controllers.ipam.rest import BackendError

_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 600.0


class Session:
    """An aiohttp middleware that every request with the same credentials shares."""

    def __init__(self) -> None:
        self._cookie = ""
        self._pause = 0.0
        self._paused_until = 0.0
        self._refusal = ""

    async def __call__(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        if self._cookie and (response := await self._with_cookie(request, send)):
            return response
        if time.monotonic() < self._paused_until:
            raise BackendError(self._refusal, status=401, sent=False)
        response = await send(request)
        if response.status != 401:
            self._pause = 0.0
            self._keep_cookie(response)
        return response

    def note_refusal(self, error: BackendError) -> None:
        """Pauses logins after a 401, four times as long each time. Changed credentials get a new session."""
        if error.status == 401 and error.sent and time.monotonic() >= self._paused_until:
            self._pause = min(max(self._pause * 4, _FIRST_PAUSE), _LONGEST_PAUSE)
            self._paused_until, self._refusal = time.monotonic() + self._pause, str(error)

    async def _with_cookie(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse | None:
        """None if the cookie has expired. A 401 has no effect, so even a write can then be sent again."""
        password = request.headers.pop("Authorization", None)
        request.headers["Cookie"] = self._cookie
        response = await send(request)
        if response.status != 401:
            self._keep_cookie(response)
            return response
        response.close()
        self._cookie = ""
        del request.headers["Cookie"]
        if password:
            request.headers["Authorization"] = password
        return None

    def _keep_cookie(self, response: aiohttp.ClientResponse) -> None:
        for header in response.headers.getall("Set-Cookie", ()):
            if header.startswith("ibapauth="):
                self._cookie = header.partition(";")[0]


@functools.lru_cache(maxsize=64)
def session_for(endpoint: str, login: str, tls: ssl.SSLContext) -> Session:
    """`tls` stands for the client certificate."""
    return Session()
