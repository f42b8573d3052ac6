"""Logging in to a grid as seldom as possible.

A grid checks a password with its directory server and writes an audit record at every login, and the
directory may lock an account after a few wrong passwords.
"""

from __future__ import annotations

import dataclasses
import functools
import ssl
import time
from collections.abc import Mapping, Sequence
from typing import Any

from tenure import HttpClient, HttpError, HttpReply

_FIRST_PAUSE, _LONGEST_PAUSE = 2.0, 600.0


@dataclasses.dataclass(repr=False)
class Session:
    """What every request with the same credentials shares."""

    login: str
    cookie: str = ""
    pause: float = 0.0
    paused_until: float = 0.0
    refusal: str = ""


class GridClient(HttpClient):
    def __init__(self, url: str, session: Session, *, secrets: Sequence[str], **options: Any) -> None:
        super().__init__(url, secrets=[*secrets, session.login], **options)
        self._session = session

    async def send(
        self,
        method: str,
        path: str | Sequence[str | int],
        *,
        headers: Mapping[str, str] | None = None,
        **parts: Any,
    ) -> HttpReply:
        session, send = self._session, functools.partial(super().send, method, path, **parts)
        if session.cookie:
            reply = await send(headers={**(headers or {}), "Cookie": session.cookie})
            if reply.status != 401:
                return self._keeping_cookie(reply)
            session.cookie = ""  # It has expired. A 401 has no effect, so even a write can be sent again.
        if time.monotonic() < session.paused_until:
            raise HttpError(session.refusal, status=401, sent=False)
        password = {"Authorization": f"Basic {session.login}"} if session.login else {}
        reply = await send(headers={**(headers or {}), **password})
        if reply.status != 401:
            session.pause = 0.0
            return self._keeping_cookie(reply)
        if time.monotonic() >= session.paused_until:
            session.pause = min(max(session.pause * 4, _FIRST_PAUSE), _LONGEST_PAUSE)
            session.paused_until, session.refusal = time.monotonic() + session.pause, str(self.failure(reply))
        return reply

    def _keeping_cookie(self, reply: HttpReply) -> HttpReply:
        for line in reply.headers.get("set-cookie", "").split("\n"):
            if line.startswith("ibapauth="):
                self._session.cookie = line.partition(";")[0]
        return reply


@functools.lru_cache(maxsize=64)
def session_for(endpoint: str, login: str, tls: ssl.SSLContext) -> Session:
    """Changed credentials get a new session. `tls` stands for the client certificate."""
    return Session(login)
